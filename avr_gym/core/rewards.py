"""The rewards that every task has. A reward maps a finished episode to a number, or to named terms that are summed."""

from collections.abc import Callable, Mapping

from avr_gym.core.episode import Episode
from avr_gym.replies import REFLECT, SUBMIT

Reward = Callable[[Episode], float | Mapping[str, float]]

FORESIGHT_WEIGHTS = {"format": 0.2, "iou": 1.2, "f1": 1.0, "tool": 0.8, "verify": 1.2}
GOOD_ENOUGH_OVERLAP = 0.5


def outcome_terms(episode: Episode, value: float) -> dict[str, float]:
    """Book a reward as earned by a right answer, or as partial credit."""
    return {"correct": value, "partial": 0.0} if episode.correct else {"correct": 0.0, "partial": value}


def default(episode: Episode) -> dict[str, float]:
    return outcome_terms(episode, episode.judgement.reward if episode.judgement else 0.0)


def exact(episode: Episode) -> dict[str, float]:
    return {"correct": float(episode.correct)}


def foresight(episode: Episode) -> dict[str, float]:
    """The five terms of ForeSight, with its weights. It pays for a tool call even if the call was of no use."""
    if episode.judgement is None:
        return dict.fromkeys(FORESIGHT_WEIGHTS, 0.0)
    looks = [step.status for step in episode.steps if step.action not in ("", REFLECT, SUBMIT)]
    drafts = [step.status for step in episode.steps if step.action == REFLECT]
    good_enough = episode.judgement.overlap >= GOOD_ENOUGH_OVERLAP
    terms = {
        "format": all(step.status != "invalid" for step in episode.steps),
        "iou": episode.judgement.overlap,
        "f1": episode.judgement.attributes,
        "tool": -1.0 if set(looks) - {"tool"} else bool(looks) and good_enough,
        # Keeping a right draft and mending a wrong one are, together, any right answer that follows a draft.
        "verify": -0.5 if set(drafts) - {"tool"} else bool(drafts) and episode.correct,
    }
    return {name: weight * terms[name] for name, weight in FORESIGHT_WEIGHTS.items()}


PRESETS: dict[str, Reward] = {"default": default, "exact": exact, "foresight": foresight}
