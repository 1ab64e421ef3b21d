"""Whether this release would play a stored run as it was played, so that it may go on."""

from collections.abc import Mapping
from typing import Any

import avr_gym
from avr_agents.evaluation.puzzles import Puzzles
from avr_agents.runs.reader import FORMAT, Run
from avr_agents.runs.records import Record
from avr_agents.runs.redaction import HIDDEN
from avr_agents.runs.settings import decisive
from avr_gym.core.errors import UserError
from avr_gym.core.ids import bare_id
from avr_gym.registry import path_settings
from avr_gym.runtime.resume import flatten

_FOLLOW_FROM_THE_RELEASE = (
    "split",
    "coordinates",
    "exact_prompt",
    "prompt_hash",
    "order",
    "max_steps",
    "tools",
)


def is_from_another_release(settings: Mapping[str, Any]) -> bool:
    return (settings["format"], settings.get("avr_gym_version")) != (FORMAT, avr_gym.__version__)


def asks_the_same(earlier: Mapping[str, Any], now: Mapping[str, Any], picked: set[str]) -> bool:
    """Whether one command could have made both run.json, under two releases.

    Args:
        earlier: The stored one.
        now: That of this command.
        picked: The settings of the environment that `eval` chose and the user did not.
    """

    def asked(settings: Mapping[str, Any]) -> dict[str, Any]:
        left_out = {*picked, *path_settings(earlier["env_id"]), "exact_prompt"}
        given = {name: value for name, value in settings["env_settings"].items() if name not in left_out}
        rest = decisive(settings)
        return flatten({"given": given}) | {
            name: rest[name] for name in rest if name.partition(".")[0] not in _FOLLOW_FROM_THE_RELEASE
        }

    before, after = asked(earlier), asked(now)
    if "agent_code" not in after:
        before.pop("agent_code", None)  # It could not be hashed as it was then, so it may well be the same.
    return all(before.get(name) in (after.get(name), HIDDEN) for name in before | after)


def check_puzzles(run: Run, puzzles: Puzzles) -> int:
    """Refuse if a stored episode is of another puzzle than would be played in its place. Returns how many there are."""
    stored = 0
    for record in run.episodes():
        stored += 1
        if not isinstance(record["index"], int) or record["index"] < 0:
            continue  # The writer names this damage.
        was = bare_id(record["puzzle_id"])
        now = puzzles.name_of(record["index"])
        if now not in (was, was.rpartition("#")[0]):
            raise UserError(
                f"{run.path} holds a run on other puzzles: episode {record['index']} was {was} and would now be "
                f"{now or 'past the end of the source'}. The source's puzzles or their splits are not listed as "
                "they were. Name another folder"
            )
    return stored


def check_verdicts(run: Run, puzzles: Puzzles) -> None:
    """Refuse if a stored reply would be read or judged otherwise today, since one score would then mix two rules."""
    for record in run.episodes():
        if change := _change_in(record, puzzles):
            raise UserError(
                f"{run.path} was begun by avr-gym {run.settings.get('avr_gym_version')}, and this release reads or "
                f"judges its replies otherwise: in episode {record['index']}, {change}. Name another folder"
            )


def _change_in(record: Record, puzzles: Puzzles) -> str:
    session = puzzles.start(record["index"])
    for number, step in enumerate(record["steps"], 1):
        session.reply(step["reply"])
        was, now = (
            (step["action"], step["status"]),
            (session.episode.steps[-1].action, session.episode.steps[-1].status),
        )
        if was[1] != now[1] or (was[1] == "tool" and was != now):
            return f"step {number} was {' '.join(was).strip()!r} and is now {' '.join(now).strip()!r}"
    episode = session.give_up()
    if episode.correct != record["correct"]:
        return f"the answer was {'right' if record['correct'] else 'wrong'} and is now not"
    if abs(episode.reward - record["reward"]) > 1e-6:
        return f"the reward was {record['reward']:.3f} and is now {episode.reward:.3f}"
    return ""
