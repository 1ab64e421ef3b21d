"""The tools that are on in one environment, and how often each may be called."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import Field, create_model

from avr_gym.core import references
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.fields import Arguments
from avr_gym.core.settings import as_list
from avr_gym.core.task import Budget, Task
from avr_gym.core.tools import COMMON, Reflect, Tool, Zoom
from avr_gym.replies import SUBMIT

_ALIASES = {"roi": Zoom.name}
_NONE, _OWN = "none", "own"


class Toolbox:
    """Settles the setting `tools` against what a task offers.

    Args:
        task: Its tools are on by default.
        choice: None or true for those; false for none; a list of tools; or a dict from tool to calls an episode. A tool
            is a name, a class, or a reference to one.
    """

    def __init__(self, task: Task, choice: Any) -> None:
        self._task = task
        declared = _declared(type(task)).items()
        self._offered = {name: tool for name, tool in declared if task.shows_image or not tool.needs_image}
        self.tools: dict[str, type[Tool]] = {}
        self._fixed: dict[str, int] = {}
        """The limits that the user set. The others are the level's."""
        if choice is None or isinstance(choice, bool):
            choice = [] if choice is False else list(self._offered)
        elif isinstance(choice, str):
            choice = [] if choice.lower() in ("", _NONE) else as_list(choice)
        if not isinstance(choice, Iterable):
            raise UserError("tools must be a list of names, or a dict from name to calls an episode")
        for wanted in choice:
            tool, limit = self._find(wanted), choice[wanted] if isinstance(choice, Mapping) else None
            if limit is not None and (not isinstance(limit, int) or limit < 0):
                raise UserError(f"tools: the limit of {tool.name} must be a whole number from 0")
            if limit != 0:
                self.tools[tool.name] = tool
            if limit:
                self._fixed[tool.name] = limit

    def _find(self, wanted: Any) -> type[Tool]:
        tool = wanted
        if isinstance(wanted, str):
            reference = wanted if ":" in wanted else references.installed("tools").get(wanted)
            tool = self._offered.get(wanted) or (reference and references.load(reference))
        if not (isinstance(tool, type) and issubclass(tool, Tool)):
            raise unknown("tool", wanted, [*self._offered, *references.installed("tools"), "or my_module:MyTool"])
        name = getattr(tool, "name", "")
        if name in self._task.submit_names or not name.islower():
            raise UserError(f"a tool cannot be called {name!r}: a name is in lower case, and is not {SUBMIT}")
        return tool

    def calls(self, budget: Budget) -> dict[tuple[str, ...], int]:
        """The calls of an episode with this budget. The tools of one tuple share theirs."""
        groups = [((names,) if isinstance(names, str) else names, limit) for names, limit in budget.calls.items()]
        calls: dict[tuple[str, ...], int] = {}
        for name, tool in self.tools.items():
            names, limit = next((group for group in groups if name in group[0]), ((name,), tool.limit))
            sharing = tuple(other for other in self.tools if other in names and other not in self._fixed)
            calls |= {(name,): self._fixed[name]} if name in self._fixed else {sharing: limit}
        return {names: limit for names, limit in calls.items() if limit}

    @property
    def names(self) -> list[str]:
        """Every name that stands for an action, also those of the tools that are off."""
        return list(dict.fromkeys([*self.tools, *self._offered, *COMMON, *_ALIASES, *self._task.submit_names]))

    def resolve(self, name: str) -> str:
        """The action that a name stands for, even a tool that is off; empty if there is none."""
        if name in self._task.submit_names:
            return SUBMIT
        name = name if name in self.tools else _ALIASES.get(name, name)
        return name if name in self.tools or name in self._offered or name in COMMON else ""

    def model(self, name: str) -> type[Tool]:
        tool = self.tools[name]
        return _with_draft(tool, self._task.answer_type) if issubclass(tool, Reflect) else tool

    def schemas(self) -> list[dict[str, Any]]:
        return [*(_schema(name, self.model(name)) for name in self.tools), _schema(SUBMIT, self._task.answer_type)]

    def describe(self, calls: Mapping[tuple[str, ...], int]) -> str:
        """The tool list of the prompt."""
        lines = []
        for names, limit in calls.items():
            for name in names:
                tool, others = self.tools[name], " and ".join(other for other in names if other != name)
                fields = ", ".join(
                    key if field.is_required() else f"{key}?" for key, field in tool.model_fields.items()
                )
                sharing = f" together with {others}" if others else ""
                lines.append(f"- {name}({fields}), at most {limit}x{sharing}: {_help(tool)}")
        return "\n".join(lines)

    def to_setting(self) -> dict[str, int | None]:
        """The setting as JSON for another process. A tool that it could not load is left out."""
        named = {
            name if self._offered.get(name) is tool else references.reference_to(tool): self._fixed.get(name)
            for name, tool in self.tools.items()
        }
        return {name: limit for name, limit in named.items() if name}

    def to_query(self) -> str:
        """The setting as a puzzle's id holds it: empty for the default, and with no name of a user's own tool."""
        if self.tools == self._offered and not self._fixed:
            return ""
        if any(self._offered.get(name) is not tool for name, tool in self.tools.items()):
            return _OWN
        return ",".join(f"{name}:{self._fixed[name]}" if name in self._fixed else name for name in self.tools) or _NONE

    @staticmethod
    def from_query(task_type: type[Task], text: str) -> dict[str, int | None]:
        """The setting from a puzzle's id, which can name only the task's own tools."""
        parts = [part.partition(":") for part in text.split(",") if part != _NONE]
        if not all(name in _declared(task_type) for name, _, _ in parts):
            raise UserError("this puzzle was played with your own tools, so pass tools= as you did to gym.make")
        return {name: int(limit) if limit else None for name, _, limit in parts}


def _declared(task_type: type[Task]) -> dict[str, type[Tool]]:
    tools = (COMMON[tool] if isinstance(tool, str) else tool for tool in task_type.tools)
    return {tool.name: tool for tool in tools}


@cache
def _with_draft(tool: type[Reflect], answer_type: type[Arguments]) -> type[Reflect]:
    draft = (answer_type, Field(description="an answer, in the form that submit takes"))
    return create_model("Reflect", __base__=tool, __doc__=_help(tool), draft=draft)


def _schema(name: str, model: type[Arguments]) -> dict[str, Any]:
    function = {"name": name, "description": _help(model), "parameters": model.parameters()}
    return {"type": "function", "function": function}


def _help(model: type[Arguments]) -> str:
    """A subclass that changes only what a tool does keeps its help."""
    described = (base.__doc__ for base in model.__mro__ if base.__doc__ and base not in (Tool, *Arguments.__mro__))
    return " ".join(inspect.cleandoc(next(described, "")).split())
