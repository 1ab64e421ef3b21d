"""Reads the files of I-RAVEN-X, and our own exports of their puzzles."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import isqrt
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.fields import Whole
from avr_gym.core.randomness import Split, split_of
from avr_gym.core.sources import Entry, SourceFile, fingerprint, natural_key
from avr_gym.families.long_matrix.drawing import SMALLEST_NUMERAL, layout_of
from avr_gym.families.long_matrix.levels import LARGEST_VALUE, MOST_COLUMNS, NAMES, ROWS, RULE_NAMES, Level, RuleName
from avr_gym.families.long_matrix.puzzle import LongMatrixPuzzle, Matrix
from avr_gym.families.long_matrix.rules import RowRule, fits, missing_value, variants
from avr_gym.runtime.files import blame
from avr_gym.runtime.json_files import read_members

_CHOICES = 8
_RULED = ("Type", "Size", "Color")
_SIZE = _RULED.index("Size")
_LANGUAGE = RULE_NAMES[:5]
_KINDS: dict[str, tuple[RuleName, ...]] = {
    "Constant": ("constant",),
    "Progression": ("step",),
    "Distribute_Three": ("rotation",),
    "Arithmetic": ("sum", "difference"),
}


def _few(given: Any) -> Any:
    """pydantic would first check every value, and keep an error for each bad one."""
    if isinstance(given, dict) and len(given) > len(NAMES):
        raise ValueError(f"it has {len(given)} attributes, and the limit is {len(NAMES)}")
    return given


_Value = TypeVar("_Value")
_ByAttribute = Annotated[dict[str, _Value], BeforeValidator(_few)]
_Several = Annotated[list[_Value], Field(fail_fast=True)]


class _Official(BaseModel):
    """One puzzle of a file. Most of its panels are never shown, so only the others are read in full."""

    rules: tuple[_ByAttribute[str]]
    rpm: list[Any]
    target: Whole = Field(ge=0, lt=_CHOICES)


class _Panels(BaseModel):
    rpm: dict[int, tuple[_ByAttribute[Annotated[int, Field(ge=-1, le=LARGEST_VALUE)]]]]


class _Record(NamedTuple):
    values: Matrix
    kinds: list[tuple[RuleName, ...]]
    """For Type, Size and Color, the kinds of rule that the file's name for its rule stands for."""


def list_official(file: SourceFile) -> list[Entry]:
    """The puzzles in a file of I-RAVEN-X, each as its last three rows with the target as the last panel."""
    records = {}
    for key, given in read_members(file.path, "an I-RAVEN-X file"):
        with blame(f"{file.path}, puzzle {key[:40]!r}", "an I-RAVEN-X puzzle"):
            records[key] = _read_record(given)
    if not records:
        raise DataError(file.path, "it is no I-RAVEN-X file, which is an object {id: {rules, rpm, target}}")
    if _stores_sizes_less_one(list(records.values())):
        records = {key: record._replace(values=_with_larger_sizes(record.values)) for key, record in records.items()}
    # One range for the whole file, since a puzzle's own would tell of its answer.
    size = max(_range_of(record.values) for record in records.values())
    entries = []
    for key in sorted(records, key=natural_key):
        with blame(f"{file.path}, puzzle {key[:40]!r}"):
            puzzle = _checked(records[key], size, file.split)
        entries.append(
            Entry(
                f"{file.name}:{key}",
                puzzle.split,
                partial(LongMatrixPuzzle, *puzzle),
                None,
                fingerprint(puzzle.to_dict()),
            )
        )
    return entries


class _ExportedLevel(BaseModel):
    range: int


class _ExportedRule(BaseModel):
    kind: RuleName


class _Exported(BaseModel):
    level: _ExportedLevel
    matrix: _ByAttribute[_Several[_Several[int]]]
    rules: _ByAttribute[_ExportedRule]
    answer: Any


def read_exported(data: Mapping[str, Any], split: Split | None) -> LongMatrixPuzzle:
    """A puzzle of I-RAVEN-X from what its `to_dict` gave."""
    line = _Exported.model_validate(data)
    if set(line.matrix) != set(NAMES[: len(line.matrix)]) or set(line.rules) != set(NAMES[: len(_RULED)]):
        raise UserError("its attributes must be A, B, C and so on, of which the first three have rules")
    values = tuple(tuple(map(tuple, line.matrix[name])) for name in NAMES[: len(line.matrix)])
    kinds = [(line.rules[name].kind,) for name in NAMES[: len(_RULED)]]
    if any(kind not in _LANGUAGE for (kind,) in kinds):
        raise UserError(f"its rules must be among {', '.join(_LANGUAGE)}")
    puzzle = _checked(_Record(values, list(kinds)), line.level.range, split)
    if line.answer != {"values": puzzle.answer}:
        raise UserError("its answer is not the last panel of its matrix")
    return puzzle


def _read_record(given: Any) -> _Record:
    if not isinstance(given, dict):
        raise UserError("it is no I-RAVEN-X puzzle, which is an object with rules, rpm and target")
    official = _Official.model_validate(given)
    cells = len(official.rpm) - _CHOICES + 1
    side = isqrt(max(cells, 0))
    if side * side != cells or side < ROWS:
        raise UserError(f"rpm has {len(official.rpm)} panels, and must have n × n - 1 and then {_CHOICES} choices")
    _check_columns(side)
    places = [*range(cells - ROWS * side, cells - 1), cells - 1 + official.target]
    panels = [panel for (panel,) in _Panels(rpm={place: official.rpm[place] for place in places}).rpm.values()]
    names = [*_RULED, *sorted(panels[0].keys() - _RULED)]
    for place, panel in zip(places, panels):
        if odd := panel.keys() ^ names:
            raise UserError(f"rpm.{place}: {min(odd)[:40]!r} must be in every panel")
    for name in _RULED:
        if official.rules[0].get(name) not in _KINDS:
            raise UserError(f"the rule of {name} must be one of {', '.join(_KINDS)}")
    rows = [panels[start : start + side] for start in range(0, len(panels), side)]
    values = tuple(tuple(tuple(panel[name] for panel in row) for row in rows) for name in names)
    # So that a large file of such puzzles is refused at the first.
    _check_fits_picture(_level_of(values, _range_of(values)))
    return _Record(values, [_KINDS[official.rules[0][name]] for name in _RULED])


def _stores_sizes_less_one(records: Sequence[_Record]) -> bool:
    """The first release of the official generator writes each Size less one, and its loader adds the one again."""
    sums = [record for record in records if "sum" in record.kinds[_SIZE]]
    if not sums:
        return any(-1 in row for record in records for row in record.values[_SIZE])
    return all(_rule_of(record._replace(values=_with_larger_sizes(record.values)), _SIZE) for record in sums)


def _with_larger_sizes(values: Matrix) -> Matrix:
    sizes = tuple(tuple(value + 1 for value in row) for row in values[_SIZE])
    return (*values[:_SIZE], sizes, *values[_SIZE + 1 :])


def _range_of(values: Matrix) -> int:
    return max(max(map(max, rows)) for rows in values) + 1


def _level_of(values: Matrix, size: int) -> Level:
    return Level(len(values[0][0]), size, len(_RULED), len(values) - len(_RULED), _LANGUAGE)


def _rule_of(record: _Record, attribute: int) -> RowRule | None:
    """The rule of the stated kind that holds in all three rows, the target included."""
    values, level = record.values, _level_of(record.values, LARGEST_VALUE + 1)
    for rule in variants(record.kinds[attribute]):
        gives_target = missing_value(rule, values, attribute, level) == values[attribute][-1][-1]
        if gives_target and fits(rule, values, attribute, level):
            return rule
    return None


def _check_columns(columns: int) -> None:
    if not ROWS <= columns <= MOST_COLUMNS:
        raise UserError(f"its rows have {columns} panels, and the limits are {ROWS} and {MOST_COLUMNS}")


def _check_fits_picture(level: Level) -> None:
    if layout_of(level).numeral < SMALLEST_NUMERAL:
        shape = f"rows of {level.columns} panels with {len(level.names)} values up to {level.range - 1}"
        raise UserError(f"{shape} do not fit the picture")


def _checked(record: _Record, size: int, split: Split | None) -> LongMatrixPuzzle:
    values = record.values
    if not len(_RULED) <= len(values) <= len(NAMES):
        raise UserError(f"it has {len(values)} attributes, and the limits are {len(_RULED)} and {len(NAMES)}")
    if {len(rows) for rows in values} != {ROWS} or len({len(row) for rows in values for row in rows}) > 1:
        raise UserError(f"each attribute must have {ROWS} rows of one length")
    level = _level_of(values, size)
    _check_columns(level.columns)
    if size > LARGEST_VALUE + 1 or not all(min(row) >= 0 and max(row) < size for rows in values for row in rows):
        raise UserError(f"its values must run from 0 to {min(size - 1, LARGEST_VALUE)}")
    _check_fits_picture(level)
    rules = []
    for attribute, name in enumerate(_RULED):
        if (rule := _rule_of(record, attribute)) is None:
            raise UserError(f"{name} does not follow its stated rule through the last three rows and the target")
        rules.append((attribute, rule))
    puzzle = LongMatrixPuzzle("test", None, level, values, tuple(rules))
    return puzzle._replace(split=split or split_of(puzzle.digest()))
