"""The first text of an episode: ours, or a user's own with what an agent needs in order to answer."""

import re
from pathlib import Path
from typing import Any

from avr_gym.core.episode import Conditions
from avr_gym.core.errors import UserError
from avr_gym.core.limits import MAX_PROMPT_CHARS, check_size
from avr_gym.core.task import Task
from avr_gym.core.toolbox import Toolbox
from avr_gym.core.tools import RegionTool
from avr_gym.runtime.files import blame

_PLACEHOLDER = re.compile(r"\{(task|answer|tools|boxes|steps)\}")
_MOST_BYTES_A_CHARACTER = 4


def read_prompt(prompt: str | Path) -> str:
    """The text of a prompt that is given as text or as a file."""
    if isinstance(prompt, Path):
        with blame(prompt, "a prompt in UTF-8"):
            check_size(prompt.expanduser(), _MOST_BYTES_A_CHARACTER * MAX_PROMPT_CHARS)
            prompt = prompt.expanduser().read_text(encoding="utf-8-sig").rstrip("\n")
    if not isinstance(prompt, str) or len(prompt) > MAX_PROMPT_CHARS:
        raise UserError(f"prompt must be a Path, or a string of at most {MAX_PROMPT_CHARS:,} characters")
    return prompt


def write_prompt(task: Task, level: Any, toolbox: Toolbox, conditions: Conditions, own: str | None) -> str:
    """Fill in the placeholders of a prompt, and add the parts that it needs and has no placeholder for."""
    own = "{task}" if own is None else own
    parts = {"answer": task.answer_format(), **_protocol(task, toolbox, conditions)}
    placed = set(_PLACEHOLDER.findall(own))
    if "task" in placed:
        placed.add("answer")
    missing = [part for name, part in parts.items() if name not in placed]
    parts["task"] = "\n\n".join(filter(None, [task.instructions(), task.level_instructions(level)]))
    return "\n\n".join(filter(None, [_PLACEHOLDER.sub(lambda found: parts[found[1]], own), *missing]))


def without_protocol(task: Task, toolbox: Toolbox, conditions: Conditions) -> str:
    """The prompt of `conditions` without the answer's schema, and without how to write calls, boxes and replies."""
    prompt = conditions.prompt
    for part in (Task.answer_format(task), *_protocol(task, toolbox, conditions).values()):
        prompt = prompt.replace(part, "")
    return prompt


def _protocol(task: Task, toolbox: Toolbox, conditions: Conditions) -> dict[str, str]:
    return {
        "tools": f"Tools:\n{toolbox.describe(conditions.calls)}" if conditions.calls else "",
        "boxes": _boxes(task, toolbox, conditions),
        "steps": _steps(conditions),
    }


def _boxes(task: Task, toolbox: Toolbox, conditions: Conditions) -> str:
    tools = [toolbox.model(name) for name in conditions.limits]
    if any(issubclass(tool, RegionTool) for tool in tools):
        return f"{task.frame.describe()} That holds also after a tool has enlarged a region."
    return task.frame.describe() if any(model.takes_boxes() for model in (task.answer_type, *tools)) else ""


def _steps(conditions: Conditions) -> str:
    budget = "1 step" if conditions.max_steps == 1 else f"{conditions.max_steps} steps"
    call = 'call a tool with <tool_call>{"name": "...", "arguments": {...}}</tool_call>, or '
    return (
        f"You have {budget}; each reply is one step and holds one action. Reason first if you like, then "
        f"{call if conditions.calls else ''}submit your answer as <answer>{{...}}</answer>. An answer is final."
    )
