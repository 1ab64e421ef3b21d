"""The rewards that every task has. A reward maps a finished episode to a number, or to named terms that are summed."""

from collections.abc import Callable, Mapping
from typing import Any

from avr_gym.core import references
from avr_gym.core.episode import Episode
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.task import Task
from avr_gym.replies import REFLECT, SUBMIT

Reward = Callable[[Episode], float | Mapping[str, float]]

FORESIGHT_WEIGHTS = {"format": 0.2, "iou": 1.2, "f1": 1.0, "tool": 0.8, "verify": 1.2}
GOOD_ENOUGH_OVERLAP = 0.5


def outcome_terms(episode: Episode, value: float) -> dict[str, float]:
    """Book a reward as earned by a right answer, or as partial credit."""
    return {"correct": value, "partial": 0.0} if episode.correct else {"correct": 0.0, "partial": value}


def default(episode: Episode) -> dict[str, float]:
    """1 for a right answer, and the task's partial credit, at most 0.5, for a wrong one."""
    return outcome_terms(episode, episode.judgement.reward if episode.judgement else 0.0)


def exact(episode: Episode) -> dict[str, float]:
    """1 for a right answer, and 0 for any other."""
    return {"correct": float(episode.correct)}


def foresight(episode: Episode) -> dict[str, float]:
    """The five terms of ForeSight, with its weights. It pays for a tool call even if the call was of no use."""
    if episode.judgement is None:
        return dict.fromkeys(FORESIGHT_WEIGHTS, 0.0)
    looks = [step.status for step in episode.steps if step.action not in ("", REFLECT, SUBMIT)]
    drafts = [step.status for step in episode.steps if step.action == REFLECT]
    judged = episode.judgement
    overlap, attributes = (judged.reward if part is None else part for part in (judged.overlap, judged.attributes))
    good_enough = overlap >= GOOD_ENOUGH_OVERLAP
    terms = {
        "format": all(step.status != "invalid" for step in episode.steps),
        "iou": overlap,
        "f1": attributes,
        "tool": -1.0 if set(looks) - {"tool"} else bool(looks) and good_enough,
        # Keeping a right draft and mending a wrong one are, together, any right answer that follows a draft.
        "verify": -0.5 if set(drafts) - {"tool"} else bool(drafts) and episode.correct,
    }
    return {name: weight * terms[name] for name, weight in FORESIGHT_WEIGHTS.items()}


PRESETS: dict[str, Reward] = {"default": default, "exact": exact, "foresight": foresight}
_OWN = "own"


def choose(task: Task, reward: Any) -> Reward:
    """The function that the setting `reward` stands for: a preset, a function, or a reference to one."""
    presets = {**PRESETS, **task.rewards}
    if isinstance(reward, str) and reward in presets:
        task.check_reward(reward)
        return presets[reward]
    reference = isinstance(reward, str) and (reward if ":" in reward else references.installed("rewards").get(reward))
    function = references.load(reference) if reference else reward
    if not callable(function):
        raise unknown("reward", reward, [*presets, *references.installed("rewards"), "or a function of the episode"])
    return function


def name_in_id(task: Task, reward: Any) -> str:
    """A puzzle's id names a preset. Of any other reward it says only that there was one."""
    return reward if isinstance(reward, str) and reward in {**PRESETS, **task.rewards} else _OWN


def from_id(task_type: type[Task], name: str) -> str:
    if name not in PRESETS and name not in task_type.rewards:
        raise UserError("this puzzle was played with your own reward, so pass reward= as you did to gym.make")
    return name
