"""The puzzles of an evaluation, by index."""

import copy
import warnings
from typing import Any, Literal

import avr_gym
from avr_gym import Session
from avr_gym.core.catalog import Stored
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError, unknown

Order = Literal["sampled", "natural"]
"""How a source is played: as a sample of all of it or, as in format 1, from its first file on, copies included."""


class Puzzles:
    """With `balance`, indices take turns among the values of that setting, so that each gets the same share."""

    def __init__(
        self, env_id: str, env_settings: dict[str, Any], balance: str | None = None, order: Order = "sampled"
    ) -> None:
        self.env_id, self.order = env_id, order
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            self.env = avr_gym.make(env_id, **env_settings)
        self.notes = list(dict.fromkeys(str(note.message) for note in caught if issubclass(note.category, UserWarning)))
        """What the environment warned of, such as the puzzles of a source that it left out."""
        if order == "natural" and isinstance(self.env.catalog, Stored):
            self.env.catalog = self.env.catalog.with_copies()
        self._strata = [self.env] if balance is None else _strata(self.env, balance)
        self._tool_schemas = self.env.tool_schemas

    @property
    def size(self) -> int | None:
        sizes = [env.num_puzzles for env in self._strata if env.num_puzzles is not None]
        return min(sizes) * len(sizes) if sizes else None

    def start(self, index: int) -> Session:
        return Session(*self._locate(index))

    def name_of(self, index: int) -> str | None:
        """The puzzle's id up to the hash of its content, so that it need not be loaded. None past a source's end."""
        if self.size is not None and index >= self.size:
            return None
        env, place = self._locate(index)
        if isinstance(env.catalog, Stored):
            return f"{env.task.name}/file/{env.catalog.entries[place].name}"
        return env.catalog.id_of(place)

    def _locate(self, index: int) -> tuple[PuzzleEnv, int]:
        turn, stratum = divmod(index, len(self._strata))
        env = self._strata[stratum]
        return env, env.catalog.sampled(turn) if self.order == "sampled" else turn


def _strata(env: PuzzleEnv, balance: str) -> list[PuzzleEnv]:
    controls = env.catalog.controls
    valid = [name for name in ("layouts", "features", "difficulty") if name in type(controls).model_fields]
    if balance not in valid:
        raise unknown("setting to balance", balance, valid)
    values = getattr(controls, balance)
    if not values:
        raise UserError(f"to balance {balance}, also set the {balance} to balance over")
    strata = []
    for value in range(values[0], values[1] + 1) if balance == "difficulty" else values:
        strata.append(copy.copy(env))
        strata[-1].reset(options={balance: [value], "index": 0})
    return strata
