"""What repeated answers to one puzzle add up to: pass@k, and the vote of maj@N and `self-consistency`."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from avr_gym.core.task import Task

Answer = Mapping[str, Any]


def pass_at(k: int, right: int, played: int) -> float:
    """The chance that k of a puzzle's repeats, drawn without replacement, hold a right one. It is unbiased.

    Args:
        k: How many are drawn; at most `played`.
        right: How many of the repeats were right.
        played: How many there are.
    """
    return 1 - math.comb(played - right, k) / math.comb(played, k)


def winners(task: Task[Any, Any], answers: Sequence[Answer | None], level: Any = None) -> list[int]:
    """The places of the answers that the most answers wholly agree with. Several may, and none if there is no answer.

    Agreement need not divide answers into classes: a box may overlap two others that do not overlap each other. So
    each answer has its own count. Where it does, tied classes have as many members, and a random winner favours none.

    Args:
        task: Its `agreement_at` says which answers mean the same.
        answers: As they were submitted. None stands for a repeat with no answer, which has no vote.
        level: That of the puzzle. The vote knows nothing else of it.
    """
    places: dict[str, list[int]] = {}
    for place, answer in enumerate(answers):
        if answer is not None:
            places.setdefault(json.dumps(answer, sort_keys=True), []).append(place)
    read = {text: task.answer_type.model_validate(answers[same[0]]) for text, same in places.items()}
    votes = {text: len(same) for text, same in places.items()}
    for one, other in combinations(places, 2):
        if task.agreement_at(level, read[one], read[other]) == 1:
            votes[one] += len(places[other])
            votes[other] += len(places[one])
    most = max(votes.values(), default=0)
    return sorted(place for text, count in votes.items() if count == most for place in places[text])
