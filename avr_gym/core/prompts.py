"""The first text of an episode: ours, or a user's own with what an agent needs in order to answer."""

import re
from pathlib import Path

from avr_gym.core.errors import UserError
from avr_gym.core.files import blame
from avr_gym.core.limits import MAX_PROMPT_CHARS, check_size
from avr_gym.core.task import Task
from avr_gym.core.tools import Toolbox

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


def write_prompt(task: Task, toolbox: Toolbox, max_steps: int, own: str | None = None) -> str:
    """Fill in the placeholders of a prompt, and add the parts that it needs and has no placeholder for."""
    own = "{task}" if own is None else own
    parts = {
        "answer": task.answer_format(),
        "tools": f"Tools:\n{toolbox.describe()}" if toolbox.limits else "",
        "boxes": task.frame.describe() if toolbox.takes_boxes else "",
        "steps": _steps(max_steps, bool(toolbox.limits)),
    }
    placed = set(_PLACEHOLDER.findall(own))
    if "task" in placed:
        placed.add("answer")
    missing = [part for name, part in parts.items() if name not in placed]
    parts["task"] = task.instructions()
    return "\n\n".join(filter(None, [_PLACEHOLDER.sub(lambda found: parts[found[1]], own), *missing]))


def _steps(max_steps: int, has_tools: bool) -> str:
    budget = "1 step" if max_steps == 1 else f"{max_steps} steps"
    call = 'call a tool with <tool_call>{"name": "...", "arguments": {...}}</tool_call>, or ' if has_tools else ""
    return (
        f"You have {budget}; each reply is one step and holds one action. "
        f"Reason first if you like, then {call}submit your answer as <answer>{{...}}</answer>. An answer is final."
    )
