"""Reads the files of I-RAVEN-X, and our own exports of their puzzles."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from math import isqrt
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from avr_gym.core.errors import UserError
from avr_gym.core.limits import MAX_TABLE_BYTES, check_size
from avr_gym.core.randomness import Split, split_of
from avr_gym.core.sources import Entry, SourceFile, fingerprint, natural_key
from avr_gym.families.long_matrix.drawing import SMALLEST_NUMERAL, layout_of
from avr_gym.families.long_matrix.levels import LARGEST_VALUE, MOST_COLUMNS, NAMES, ROWS, RULE_NAMES, Level, RuleName
from avr_gym.families.long_matrix.puzzle import Matrix, Puzzle
from avr_gym.families.long_matrix.rules import RowRule, fits, missing_value, variants
from avr_gym.runtime.files import blame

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


class _Official(BaseModel):
    """One puzzle of a file. Most of its panels are never shown, so only the others are read in full."""

    rules: list[dict[str, str]] = Field(min_length=1, max_length=1)
    rpm: list[Any]
    target: int = Field(ge=0, lt=_CHOICES)


class _Panels(BaseModel):
    rpm: dict[int, tuple[dict[str, Annotated[int, Field(ge=-1, le=LARGEST_VALUE)]]]]


class _Record(NamedTuple):
    values: Matrix
    kinds: list[tuple[RuleName, ...]]
    """For Type, Size and Color, the kinds of rule that the file's name for its rule stands for."""


def list_official(file: SourceFile) -> list[Entry]:
    """The puzzles in a file of I-RAVEN-X, each as its last three rows with the target as the last panel."""
    with blame(file.path, "an I-RAVEN-X file"):
        check_size(file.path, MAX_TABLE_BYTES)
        data = json.loads(file.path.read_bytes(), object_pairs_hook=_without_repeats)
        if not isinstance(data, dict) or not data:
            raise UserError("it is no I-RAVEN-X file, which is an object {id: {rules, rpm, target}}")
    records = {}
    for key in sorted(data, key=natural_key):
        with blame(f"{file.path}, puzzle {key[:40]!r}", "an I-RAVEN-X puzzle"):
            records[key] = _read_record(data[key])
    if _stores_sizes_less_one(list(records.values())):
        records = {key: record._replace(values=_with_larger_sizes(record.values)) for key, record in records.items()}
    # One range for the whole file, since a puzzle's own would tell of its answer.
    size = max(max(map(max, rows)) for record in records.values() for rows in record.values) + 1
    entries = []
    for key, record in records.items():
        with blame(f"{file.path}, puzzle {key[:40]!r}"):
            puzzle = _checked(record, size, file.split)
        entries.append(
            Entry(f"{file.name}:{key}", puzzle.split, partial(Puzzle, *puzzle), None, fingerprint(puzzle.to_dict()))
        )
    return entries


class _ExportedLevel(BaseModel):
    range: int


class _ExportedRule(BaseModel):
    kind: RuleName


class _Exported(BaseModel):
    level: _ExportedLevel
    matrix: dict[str, tuple[tuple[int, ...], ...]]
    rules: dict[str, _ExportedRule]
    answer: dict[str, dict[str, int]]


def read_exported(data: Mapping[str, Any], split: Split | None) -> Puzzle:
    """A puzzle of I-RAVEN-X from what its `to_dict` gave."""
    line = _Exported.model_validate(data)
    if set(line.matrix) != set(NAMES[: len(line.matrix)]) or set(line.rules) != set(NAMES[: len(_RULED)]):
        raise UserError("its attributes must be A, B, C and so on, of which the first three have rules")
    values = tuple(line.matrix[name] for name in NAMES[: len(line.matrix)])
    kinds = [(line.rules[name].kind,) for name in NAMES[: len(_RULED)]]
    puzzle = _checked(_Record(values, list(kinds)), line.level.range, split)
    if line.answer != {"values": puzzle.answer}:
        raise UserError("its answer is not the last panel of its matrix")
    return puzzle


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise UserError(f"the key {key[:40]!r} occurs twice in one object")
    return found


def _read_record(given: Any) -> _Record:
    if not isinstance(given, dict):
        raise UserError("it is no I-RAVEN-X puzzle, which is an object with rules, rpm and target")
    official = _Official.model_validate(given)
    cells = len(official.rpm) - _CHOICES + 1
    side = isqrt(max(cells, 0))
    if side * side != cells or side < ROWS:
        raise UserError(f"rpm has {len(official.rpm)} panels, and must have n × n - 1 and then {_CHOICES} choices")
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


def _checked(record: _Record, size: int, split: Split | None) -> Puzzle:
    values = record.values
    if not len(_RULED) <= len(values) <= len(NAMES):
        raise UserError(f"it has {len(values)} attributes, and the limits are {len(_RULED)} and {len(NAMES)}")
    if {len(rows) for rows in values} != {ROWS} or len({len(row) for rows in values for row in rows}) > 1:
        raise UserError(f"each attribute must have {ROWS} rows of one length")
    level = _level_of(values, size)
    if not ROWS <= level.columns <= MOST_COLUMNS:
        raise UserError(f"its rows have {level.columns} panels, and the limits are {ROWS} and {MOST_COLUMNS}")
    if size > LARGEST_VALUE + 1 or not all(min(row) >= 0 and max(row) < size for rows in values for row in rows):
        raise UserError(f"its values must run from 0 to {min(size - 1, LARGEST_VALUE)}")
    if layout_of(level).numeral < SMALLEST_NUMERAL:
        raise UserError(
            f"rows of {level.columns} panels with {len(values)} values up to {size - 1} do not fit the picture"
        )
    rules = []
    for attribute, name in enumerate(_RULED):
        if (rule := _rule_of(record, attribute)) is None:
            raise UserError(f"{name} does not follow its stated rule through the last three rows and the target")
        rules.append((attribute, rule))
    puzzle = Puzzle("test", None, level, values, tuple(rules))
    return puzzle._replace(split=split or split_of(puzzle.digest()))
