"""One environment under check, and what all checks share."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from avr_gym.core.catalog import Generated
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.teacher import answer
from avr_gym.registry import task_type
from avr_gym.session import Session
from avr_gym.testing.measurements import Level, by_level


@dataclass(frozen=True)
class Trial:
    """One environment under check, with the arguments of `check_family`."""

    env_id: str
    settings: dict[str, Any]
    puzzles: int
    sample: int
    min_solver_accuracy: float
    max_blind_accuracy: float
    max_blind_reward: float
    _generated: dict[str, Any] = field(default_factory=dict)
    """The puzzles that the checks have made so far, by id."""

    def by_level(self, settings: dict[str, Any]) -> Iterator[tuple[Level, PuzzleEnv]]:
        """An environment for each level."""
        return ((level, self.sharing(env)) for level, env in by_level(self.env_id, settings))

    def sharing(self, env: PuzzleEnv) -> PuzzleEnv:
        """Let an environment share its puzzles with the other checks, since a proof can take seconds. Returns it."""
        if isinstance(env.catalog, Generated):
            env.catalog = env.catalog.remembering(self._generated)
        return env

    def anew(self) -> "Trial":
        """The same, with no puzzle generated yet."""
        return replace(self, _generated={})

    def views(self) -> list[dict[str, Any]]:
        """The settings of each view."""
        settings_type = task_type(self.env_id).settings_type
        if "view" in self.settings or "view" not in settings_type.model_fields:
            return [self.settings]
        return [self.settings | {"view": view} for view in ("image", "text", "both")]

    def sessions(self, **more: Any) -> Iterator[list[Session]]:
        """For each view and level, a list of new sessions on its first puzzles. `more` are further settings."""
        for settings in self.views():
            for _, env in self.by_level(settings | more):
                yield [Session(env, index) for index in range(self.puzzles)]

    def each_session(self) -> Iterator[Session]:
        return (session for sessions in self.sessions() for session in sessions)


def require(condition: object, problem: str) -> None:
    """An `assert` that `python -O` does not remove."""
    if not condition:
        raise AssertionError(problem)


def at_level(level: Level) -> str:
    return "" if level is None else f" at difficulty {level}"


def solution_of(session: Session) -> dict[str, Any]:
    return session.env.task.solution(session.episode.puzzle)


def answered(session: Session, given: dict[str, Any]) -> Session:
    """A new session on the same puzzle, in which this answer has been given."""
    played = session.restarted()
    played.reply(answer(given))
    return played
