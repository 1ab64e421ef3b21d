"""What an environment's task and family declare, as tables: for `avr-gym envs`, `--help` and the manual's gallery."""

import ast
import contextlib
import inspect
import json
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from avr_gym.core import references, rewards
from avr_gym.core.env import DiscreteEnv, PuzzleEnv
from avr_gym.core.family import FAMILIES, family_of
from avr_gym.core.metrics import declared
from avr_gym.core.settings import EpisodeSettings, Settings
from avr_gym.export.formats import formats_of
from avr_gym.registry import make, task_type

_PLAIN_TYPES = {bool: "true or false", int: "whole number", float: "number", str: "text", Path: "path"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "below"}
_WIDEST = 120


class Table(NamedTuple):
    """One section of a description. The first cell of a row is a name that a user types or reads."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    remark: str = ""
    as_grid: bool = False
    """Whether a terminal shows it in columns too. Otherwise each row is a name and a paragraph."""


def summary(code: Any) -> str:
    """The first paragraph of an object's own docstring."""
    return " ".join(inspect.cleandoc(code.__doc__ or "").partition("\n\n")[0].split())


def list_ids() -> str:
    """Every registered id, by family."""
    tables = [
        Table(f"{family.title} ({name})", ("id", ""), [(env_id, summary(task_type(env_id))) for env_id in family.tasks])
        for name, family in FAMILIES.items()
    ]
    return "\n\n".join([*map(_as_text, tables), "`avr-gym envs ID` shows the settings, levels and tools of one."])


def describe(env_id: str) -> str:
    """All the tables of an environment, as text for a terminal."""
    heading = f"{env_id}: {summary(task_type(env_id))}".removesuffix(": ")
    return "\n\n".join([textwrap.fill(heading, _width()), *map(_as_text, tables_of(env_id))])


def tables_of(env_id: str) -> list[Table]:
    """The tables of an environment with its default settings. Those with no rows are left out."""
    env = make(env_id)
    tables = [
        Table(
            "Controls",
            _SETTINGS_HEADER,
            _fields(env.task.controls_type),
            "Which puzzles are posed. Give them to `gym.make`, to `reset` as options, or as `--set NAME=VALUE`.",
        ),
        Table(
            "Settings",
            _SETTINGS_HEADER,
            [*_fields(env.task.settings_type), *_fields(EpisodeSettings), *_WHICH_DATA],
            "How they are shown and scored. Give them to `gym.make`, or as `--set NAME=VALUE`.",
        ),
        _ladder(env),
        _dials(env),
        _tools(env),
        _rewards(env),
        _agents(env_id, env),
        _presets(env),
        _metrics(env),
        Table("Export formats", ("format", ""), _formats(env), "For `avr-gym export --format`."),
    ]
    return [table for table in tables if table.rows]


_SETTINGS_HEADER = ("name", "meaning", "type", "default")
_WHICH_DATA = (
    ("split", "generated puzzles are of train if it is not set; evaluation uses test", "train | val | test", ""),
    ("source", "a data set to play in place of generated puzzles", "path", ""),
)


def _fields(model: type[Settings]) -> list[tuple[str, ...]]:
    return [
        (name, field.description or "", _type_in_words(field.annotation, field.metadata), _default(field))
        for name, field in model.model_fields.items()
    ]


def _default(field: FieldInfo) -> str:
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    return "" if value is None or value == () else _value(value)


def _value(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _type_in_words(annotation: Any, constraints: Iterable[Any] = ()) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        words = _type_in_words(parts[0], [found for part in parts[1:] for found in getattr(part, "metadata", [part])])
    elif origin is Literal:
        words = " | ".join(map(_value, parts))
    elif origin in (Union, UnionType):
        words = ", or ".join(_type_in_words(part) for part in parts if part is not NoneType)
    elif annotation == tuple[int, int]:
        words = "whole number, or a range such as 1-3"
    elif origin in (tuple, list, set, frozenset):
        words = f"list of {_type_in_words(parts[0])}"
    elif origin is dict:
        words = f"dict from {_type_in_words(parts[0])} to {_type_in_words(parts[1])}"
    else:
        words = "" if annotation is Any else _PLAIN_TYPES.get(annotation, getattr(annotation, "__name__", ""))
    bounds = [f"{word} {getattr(c, key)}" for c in constraints for key, word in _BOUNDS.items() if hasattr(c, key)]
    return " ".join([words, *bounds])


def _ladder(env: PuzzleEnv) -> Table:
    """The dials of each level. A task with no ladder gives no rows."""
    ladder = env.task.ladder
    if ladder is None:
        return Table("Ladder", (), [])
    rows = [
        (str(difficulty), *("-" if dial is None else _value(dial) for dial in row))
        for difficulty, row in enumerate(ladder.rows)
    ]
    lowest, highest = ladder.default[0], min(ladder.default[1], len(rows) - 1)
    remark = f"Levels {lowest} to {highest} are played unless `difficulty` is set."
    return Table("Ladder", ("difficulty", *ladder.rows[0]._fields), rows, remark, as_grid=True)


def _dials(env: PuzzleEnv) -> Table:
    """The docstrings under the fields of the ladder's rows. Python does not keep them, so the source is read."""
    rows = []
    if env.task.ladder:
        with contextlib.suppress(OSError, TypeError):
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(type(env.task.ladder.rows[0])))).body[0]
            for field, following in pairwise(definition.body):
                if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                    rows.append((ast.unparse(field.target), " ".join(ast.literal_eval(following.value).split())))
    return Table("Dials", ("dial", "meaning"), rows)


def _tools(env: PuzzleEnv) -> Table:
    schemas = {schema["function"]["name"]: schema["function"] for schema in env.tool_schemas}
    rows = [
        (name, schemas[name]["description"], ", ".join(schemas[name]["parameters"].get("properties", ())), str(calls))
        for name, calls in env.tools.items()
    ]
    remark = f"At the default levels, an episode has at most {env.max_steps} steps."
    return Table("Tools", ("tool", "meaning", "arguments", "most calls"), rows, remark)


def _rewards(env: PuzzleEnv) -> Table:
    presets = {**rewards.PRESETS, **env.task.rewards}
    rows = [(name, summary(function)) for name, function in presets.items()]
    rows += [(name, f"From {reference}.") for name, reference in references.installed("rewards").items()]
    return Table("Rewards", ("reward", "meaning"), rows, "For the setting `reward`.")


def _agents(env_id: str, env: PuzzleEnv) -> Table:
    from avr_agents.llm import ARCHITECTURES
    from avr_agents.loading import POLICY, load_agent, model_free_agents

    rows = [(name, summary(load_agent(name, env_id, {}).code)) for name in model_free_agents(env_id)]
    rows += [(name, f"From {reference}.") for name, reference in references.installed("agents").items()]
    if isinstance(env, DiscreteEnv):
        rows.append((POLICY, "A trained network: `--model sb3/PATH`, or the folder of a supervised run."))
    else:
        rows.append((", ".join(ARCHITECTURES), "Ways to ask the language model that `--model` names."))
    return Table("Agents", ("agent", "meaning"), rows, "For `--agent`.")


def _presets(env: PuzzleEnv) -> Table:
    family = family_of(env.task.name)
    presets = {name: family.reference(code) for name, code in family.presets.items()} if family else {}
    rows = [(name, summary(references.load(reference))) for name, reference in presets.items()]
    return Table("Presets", ("preset", "meaning"), rows, "For `--preset`.")


def _metrics(env: PuzzleEnv) -> Table:
    rows = [(one.name, one.label, one.over, _unanswered(one.unanswered)) for one in declared(env.task.metrics)]
    return Table("Metrics", ("metric", "label", "mean over", "with no answer"), rows, "Beside accuracy and reward.")


def _unanswered(value: object) -> str:
    if value is None:
        return "left out"
    return "depends on the episode" if callable(value) else _value(value)


def _formats(env: PuzzleEnv) -> list[tuple[str, str]]:
    return [(name, "" if place else "The default.") for place, name in enumerate(formats_of(type(env.task)))]


def _width() -> int:
    return max(60, min(shutil.get_terminal_size().columns, _WIDEST))


def _as_text(table: Table) -> str:
    title = textwrap.fill(f"{table.title}. {table.remark}" if table.remark else table.title, _width())
    return "\n".join([title, *(_grid_lines(table) if table.as_grid else _paragraph_lines(table))])


def _grid_lines(table: Table) -> list[str]:
    """A column for each row of the table, since a ladder has few levels and may have many dials."""
    columns = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in columns]
    return ["  " + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in zip(*columns)]


def _paragraph_lines(table: Table) -> list[str]:
    indent = " " * (4 + max((len(row[0]) for row in table.rows if len(row[0]) < 26), default=0))
    lines = []
    for name, meaning, *others in table.rows:
        facts = "; ".join(f"{label}: {cell}" for label, cell in zip(table.header[2:], others) if cell)
        text = f"{meaning} [{facts}]".strip() if facts else meaning
        wrapped = textwrap.wrap(text, _width(), initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
        start = f"  {name}  "
        if wrapped and len(start) <= len(indent):
            lines += [start + wrapped[0][len(start) :], *wrapped[1:]]
        else:
            lines += [start.rstrip(), *wrapped]
    return lines
