"""What a user asks to have evaluated, and the plan made of it: the agent, the puzzles and the run's settings."""

import copy
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt

import avr_gym
from avr_agents.analysis.conventions import usual_coordinates
from avr_agents.analysis.costs import Prices
from avr_agents.loading import load_agent
from avr_agents.runs.records import Order
from avr_agents.runs.redaction import public
from avr_agents.runs.settings import describe_run
from avr_gym import Session
from avr_gym.core import references
from avr_gym.core.catalog import EVALUATED, Stored, evaluated_split
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import DataError, UserError, unknown
from avr_gym.core.family import Preset, family_of
from avr_gym.core.ladder import LadderControls
from avr_gym.core.settings import Settings
from avr_gym.registry import task_type

DEFAULT_CONCURRENCY = 16
DEFAULT_BATCH = 64
MODEL_SETTINGS = (
    "model",
    "base_url",
    "temperature",
    "max_tokens",
    "reasoning_effort",
    "system_prompt",
    "shots",
    "model_args",
    "agent_args",
)


class EvalOptions(Settings):
    """The options of an evaluation: the same from Python, from the command line and in a study.

    docs/evaluation.md describes each. None stands for the default, but as a temperature it unsets a preset's.
    """

    agent: Any
    env: str
    env_settings: dict[str, Any] = Field(default_factory=dict)
    episodes: PositiveInt | None = None
    runs: PositiveInt | None = None
    seed: NonNegativeInt = 0
    balance: str | None = None
    preset: str | None = None
    name: str | None = None
    out: Path | None = None

    model: str | None = None
    base_url: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    system_prompt: str | None = None
    shots: int | None = None
    model_args: dict[str, Any] | None = None
    agent_args: dict[str, Any] | None = None

    concurrency: PositiveInt | None = None
    budget: PositiveInt | None = None
    budget_usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    prices: Prices | None = None
    wandb: str | None = Field(None, pattern=r"^([^/]+/)?[^/]+$")
    workers: PositiveInt = 1
    ray: str | None = None

    @property
    def env_id(self) -> str:
        return self.env.removeprefix("avr_gym:")

    def model_settings(self) -> dict[str, Any]:
        return {name: value for name in MODEL_SETTINGS if (value := getattr(self, name)) not in (None, {})}

    def with_preset(self) -> Self:
        """These options, with the family's preset filling in what the user has not set."""
        if self.preset is None:
            return self
        family = family_of(task_type(self.env_id).name)
        if family is None or not family.presets:
            raise UserError(f"{self.env_id} has no presets, so it takes no preset {self.preset}")
        if self.preset not in family.presets:
            raise unknown("preset", self.preset, family.presets)
        make_preset = references.load(family.reference(family.presets[self.preset]))
        preset: Preset = make_preset(self.env_id, dict(self.env_settings))
        defaults = {"env_settings": preset.env_settings, **preset.options}
        if self.model is not None:
            defaults |= preset.model_options
        changes = {}
        for name, default in defaults.items():
            given = getattr(self, name)
            if isinstance(given, dict):
                changes[name] = {**default, **given}
            elif name not in self.model_fields_set or (given is None and name != "temperature"):
                changes[name] = default
        return self.model_copy(update=changes)


class PuzzleList:
    """The puzzles of an evaluation, by index.

    Args:
        env_id: The environment.
        env_settings: Its settings, as for `gym.make`.
        balance: A control whose values take turns, so that each gets the same share.
        order: How a source is played.
    """

    def __init__(
        self, env_id: str, env_settings: dict[str, Any], balance: str | None = None, order: Order = "sampled"
    ) -> None:
        self.env_id, self.order = env_id, order
        self.arguments = env_id, env_settings, balance, order
        """What makes the same list in a worker."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            self.env = avr_gym.make(env_id, **env_settings)
        self.notes = list(dict.fromkeys(str(note.message) for note in caught if issubclass(note.category, UserWarning)))
        """What the environment warned of, such as the puzzles of a source that it left out."""
        if order == "natural" and isinstance(self.env.catalog, Stored):
            self.env.catalog = self.env.catalog.with_copies()
        self._strata = [self.env] if balance is None else _strata(self.env, balance)

    @property
    def size(self) -> int | None:
        """How many there are; None if they are generated."""
        sizes = [env.num_puzzles for env in self._strata if env.num_puzzles is not None]
        return min(sizes) * len(sizes) if sizes else None

    def remember(self) -> None:
        """From now on, keep the puzzles that are slow to make, since each will be played several times."""
        for env in self._strata:
            env.catalog = env.catalog.remembering()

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
    """A copy of the environment for each value of the control."""
    controls, ladder = env.catalog.controls, env.task.ladder
    if balance not in type(controls).model_fields:
        raise unknown("setting to balance", balance, type(controls).model_fields)
    values = controls.shares(balance)
    if not values and balance == "difficulty" and ladder and isinstance(controls, LadderControls):
        values = list(ladder.levels(controls))
    if not values:
        raise UserError(f"to balance {balance}, also set the {balance} to balance over, as a list or a range")
    strata = [copy.copy(env) for _ in values]
    for stratum, value in zip(strata, values):
        stratum.catalog = env.catalog.narrowed(controls.changed({balance: value}))
    return strata


class EvalPlan:
    """An evaluation with every default filled in and checked, before anything is played or written.

    Args:
        options: What the user asked for.
        start: The index of the first puzzle.

    Attributes:
        options: Those options, with their preset applied.
        agent: The agent with its settings.
        env_settings: The settings of `gym.make`: the user's, a checkpoint's, and the split.
        puzzles: The puzzles by index.
        settings: The run.json of a new run.
    """

    def __init__(self, options: EvalOptions, start: int = 0) -> None:
        self.options = options = options.with_preset()
        self.agent = agent = load_agent(options.agent, options.env_id, options.model_settings())
        at_once = DEFAULT_BATCH if agent.is_policy else DEFAULT_CONCURRENCY if agent.is_async else 1
        self.concurrency = options.concurrency or at_once
        recorded = agent.recorded_env_settings(options.env_id, options.env_settings)
        self.env_settings = recorded | options.env_settings
        self._notes = _notes_on(recorded, options.env_settings)
        trained_on = agent.training_split()
        holds_out = trained_on is not None and not options.env_settings.get("split")
        self.env_settings["split"] = evaluated_split(self.env_settings)
        if holds_out:
            self._hold_out(str(trained_on))
        try:
            self.puzzles = PuzzleList(options.env_id, self.env_settings, options.balance)
        except DataError as error:
            if not holds_out or "split=" not in str(error):
                raise
            raise UserError(f"{error}. A checkpoint plays only held-out puzzles, unless you --set split=all") from None
        if trained_on is None and "coordinates" not in self.env_settings:
            self._pick_coordinates()
        size = self.puzzles.size
        self.settings = describe_run(
            self.puzzles.env,
            options.env_id,
            self.env_settings,
            agent=options.name or agent.name,
            model=agent.model,
            agent_settings=public(agent.settings()) | ({"played_by": agent.name} if options.name else {}),
            seed=options.seed,
            balance=options.balance,
            notes=self.puzzles.notes + self._notes,
            episodes=options.episodes or (EVALUATED if size is None else max(size - start, 1)),
            runs=options.runs or 1,
            start=start,
        )
        if options.prices:
            self.settings["prices"] = options.prices.model_dump(exclude_none=True)

    def _hold_out(self, trained_on: str) -> None:
        if trained_on == "all":
            raise UserError(f"{self.agent.model} was trained on every split; name one to play, as in --set split=test")
        split = "val" if trained_on == "test" else "test"
        if split != self.env_settings["split"]:
            self.env_settings["split"] = split
            self._notes.append(
                f"Only the {split} split was played, since the model was trained on the {trained_on} split. "
                "--set split=... names another, or all of a source."
            )

    def _pick_coordinates(self) -> None:
        """Ask for boxes in the units that the model was trained on."""
        env, model = self.puzzles.env, self.agent.model
        usual = model and usual_coordinates(model)
        if usual and env.task.frame.describe() in env.prompt and "coordinates" in env.task.settings_type.model_fields:
            self.env_settings["coordinates"] = usual
            self.puzzles = PuzzleList(self.options.env_id, self.env_settings, self.options.balance)
            self._notes.append(
                f"Boxes are in {usual} (coordinates={usual}), as {model} was trained to give them. "
                "--set coordinates=relative asks for 0-1000."
            )


def _notes_on(recorded: dict[str, Any], given: dict[str, Any]) -> list[str]:
    """Say which of a checkpoint's settings were applied, and which the user overrode."""

    def listed(names: Iterable[str]) -> str:
        shown = {name: str(recorded[name]) for name in names}
        return ", ".join(f"{name}={text if len(text) <= 60 else text[:59] + '…'}" for name, text in shown.items())

    notes = {
        "Settings taken from the model": listed(name for name in recorded if name not in given),
        "Settings of the model that were overridden": listed(
            name for name in recorded if given.get(name, recorded[name]) != recorded[name]
        ),
    }
    return [f"{title}: {names}" for title, names in notes.items() if names]
