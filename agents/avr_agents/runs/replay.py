"""Rebuilds the episode of a stored record from what was understood at each step. No reply is parsed again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from avr_agents.runs.records import Record
from avr_gym import Episode, Session
from avr_gym.core.episode import Step
from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Arguments
from avr_gym.core.task import Judgement
from avr_gym.registry import shared_env
from avr_gym.replies import json_objects

_REGION = re.compile(r"\[(\d+), (\d+), (\d+), (\d+)\]")
_NUMBER = re.compile(r"\d+")
_MOST_CANDIDATES = 200


def replay_record(record: Record, env_id: str, env_settings: dict[str, Any]) -> Episode:
    """The episode with its puzzle and pictures. Its steps and its verdict are the recorded ones."""
    # The reward is on record, and computing it again could need torch.
    env = shared_env(env_id, {name: value for name, value in env_settings.items() if name != "reward"})
    session = Session.from_id(record["puzzle_id"], env=env)
    episode = session.episode
    for stored in record["steps"]:
        step = Step(stored["reply"], stored["action"], stored.get("arguments", {}), stored["status"], stored["text"])
        if "arguments" not in stored:
            step = _with_arguments(step, record, session)
        try:
            session.retrace([step])
        except (ActionError, KeyError, ValidationError):
            # The tool is a user's own and not at hand, or the action would be refused today.
            episode.steps.append(step)
    episode.done, episode.puzzle_id, episode.error = True, record["puzzle_id"], record["error"]
    episode.reward, episode.reward_terms, episode.metrics = record["reward"], record["reward_terms"], record["metrics"]
    if record["answer"] is not None:
        judged = episode.judgement or Judgement(False, 0.0, 0.0, 0.0, record["metrics"])
        episode.judgement = judged._replace(correct=record["correct"], mistakes=tuple(record["mistakes"]))
    return episode


def _with_arguments(step: Step, record: Record, session: Session) -> Step:
    """Format 1 stored which tool ran and what it said, but not its arguments.

    They are those, of all that the step holds, for which the tool says the same again.
    """
    if step.status == "answer":
        return step._replace(arguments=record["answer"])
    if step.status != "tool" or step.action not in session.episode.conditions.limits:
        return step
    for _, arguments in zip(range(_MOST_CANDIDATES), _candidates(step, session.env.task.answer_type)):
        with suppress(ActionError, ValidationError):
            text, image = session.peek(step.action, arguments)
            if step.text.startswith(text.partition(". ")[0]):
                return step._replace(arguments=arguments, image=image)
    return step


def _candidates(step: Step, answer_type: type[Arguments]) -> Iterator[dict[str, Any]]:
    """The last call in the reply comes first. The tool's own words give a region or a number if the reply does not."""
    objects = json_objects(step.reply)[::-1]
    calls = [found for found in objects if str(found.get("name", "")).strip().lower().endswith(step.action)]
    for found in [*calls, *objects]:
        for inner in _objects_in(found):
            yield from (inner, {"draft": inner})
    if region := _REGION.search(step.text):
        # Its sides are rounded, and a tool grows a box, so the box may have been a little smaller.
        x1, y1, x2, y2 = map(int, region.groups())
        yield from ({"bbox": [x1 + inset, y1 + inset, x2 - inset, y2 - inset]} for inset in (0, 0.5))
    elif number := _NUMBER.search(step.text):
        yield {"draft": answer_type.from_bare(number[0], announced=True)}


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    """An object and all that it holds, also as strings of JSON."""
    for found in json_objects(value) if isinstance(value, str) else [value] if isinstance(value, dict) else ():
        yield found
        for inner in found.values():
            yield from _objects_in(inner)
