"""Rebuilds the episode of a stored record from what was understood at each step. No reply is parsed again."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from avr_agents.runs.records import Record, RunSettings
from avr_gym import Episode, Session, UserError
from avr_gym.core import references
from avr_gym.core.episode import Step
from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Arguments
from avr_gym.core.settings import as_list
from avr_gym.core.task import Judgement
from avr_gym.registry import shared_env
from avr_gym.replies import json_objects

_REGION = re.compile(r"\[(\d+), (\d+), (\d+), (\d+)\]")
_NUMBER = re.compile(r"\d+")
_MOST_CANDIDATES = 200


def replay_settings(run: RunSettings, folder: Path) -> dict[str, Any]:
    """Import the user's own task and tools that a run names, and return the settings that replay its episodes.

    A tool that cannot be found is left out, which costs only its own pictures. So is the reward: it is on record, and
    computing it again could need torch.
    """
    settings = {name: value for name, value in run["env_settings"].items() if name != "reward"}
    import_recorded(run["env_id"], run, folder)
    if tools := settings.get("tools"):
        named = tools if isinstance(tools, dict) else dict.fromkeys(as_list(tools))
        settings["tools"] = {}
        for name, limit in named.items():
            with suppress(UserError):
                import_recorded(name, run, folder)
                if ":" in name:
                    references.load(name)
                settings["tools"][name] = limit
    return settings


def import_recorded(reference: str, run: RunSettings, folder: Path) -> None:
    """Import the module of `module:Name` from where the run found it. A plain name has none.

    A run may come from anyone, so no code in its folder is run.
    """
    module = reference.rpartition(":")[0]
    if module.endswith(".py"):
        raise UserError(f"{folder} names the file {module}, and a run names only modules")
    if not module or module in sys.modules:
        return
    roots = [Path(root) for root in run.get("code_folders", ()) if Path(root).is_absolute()]
    for root in [Path.cwd(), *roots]:
        path = root.joinpath(*module.split("."))
        found = [place for place in (path, Path(f"{path}.py")) if place.exists()]
        if any(place.resolve().is_relative_to(folder.resolve()) for place in found):
            raise UserError(f"the module {module} lies in the run folder, from which no code is run")
        if found and root == root.resolve() and str(root) not in sys.path:
            sys.path.append(str(root))
    references.import_module(module)


def replay_record(record: Record, env_id: str, env_settings: dict[str, Any]) -> Episode:
    """The episode with its puzzle and pictures. Its steps and its verdict are the recorded ones."""
    session = Session.from_id(record["puzzle_id"], env=shared_env(env_id, env_settings))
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
        judged = episode.judgement or Judgement(False, 0.0, metrics=record["metrics"])
        episode.judgement = judged._replace(correct=record["correct"], mistakes=tuple(record["mistakes"]))
    return episode


def _with_arguments(step: Step, record: Record, session: Session) -> Step:
    """Format 1 stored which tool ran and what it said, but not its arguments.

    They are those, of all that the step holds, for which the tool says the same again.
    """
    if step.status == "answer":
        return step._replace(arguments=record["answer"] or {})
    if step.status != "tool" or step.action not in session.episode.conditions.limits:
        return step
    for _, arguments in zip(range(_MOST_CANDIDATES), _candidates(step, session.env.task.answer_type)):
        with suppress(ActionError, ValidationError):
            text, image = session.peek(step.action, arguments)
            if step.text.startswith(text.partition(". ")[0]):
                return step._replace(arguments=arguments, kept_image=image)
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
