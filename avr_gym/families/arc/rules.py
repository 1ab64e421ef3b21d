"""The hidden language of rules, and what a rule does to a scene. Generator, proof and solver all use this one meaning.

A rule is a list of steps, each of which changes another aspect of the objects. A step does an action to the objects
that meet its condition, and perhaps another action to the rest. It reads the scene as the step before left it.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from avr_gym.families.arc import scenes
from avr_gym.families.arc.scenes import BLOCK, OFFSETS, REACH, RING, Piece, Scene

ASPECTS = ("presence", "color", "shape", "place", "mark")
"""A step on presence comes first and one on marks last. The others come in any order."""
ASPECT_OF = {
    "delete": "presence",
    **dict.fromkeys(("recolor", "translate"), "color"),
    **dict.fromkeys(("turn", "mirror", "fill", "hollow", "reshape"), "shape"),
    **dict.fromkeys(("move", "slide"), "place"),
    **dict.fromkeys(("outline", "ray", "copy"), "mark"),
}
EXTREMES = ("largest", "smallest", "topmost", "rightmost", "lowest", "leftmost")
TO_EDGE, TOWARDS, AWAY = 4, 5, 6
"""The ways that follow the four fixed directions."""
UNDEFINED = "undefined"
"""The outcome of an action whose direction the scene does not give. With nothing to copy, nothing changes."""


class Test(NamedTuple):
    """Something that is true or false of each object, alone or set against the object that `ref` picks for it."""

    name: str
    value: int = 0
    ref: "Ref | None" = None

    @property
    def length(self) -> int:
        return 1 + (self.ref.length if self.ref else 0)


class Ref(NamedTuple):
    """Picks an object for each object: one of the `EXTREMES`, or its "nearest" or "farthest" other one."""

    name: str
    among: Test | None = None

    @property
    def length(self) -> int:
        return 2 if self.among else 1


class Term(NamedTuple):
    test: Test
    holds: bool = True


class Condition(NamedTuple):
    """Up to three terms, joined from the right by "and" or "or"; or two, joined by "xor". None selects all."""

    terms: tuple[Term, ...] = ()
    joins: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return sum(term.test.length for term in self.terms) + self.joins.count("xor")


class Action(NamedTuple):
    name: str
    value: int = 0
    """A colour, a shape, a distance, quarter turns, or 1 for mirroring upside down or reading the key backwards."""
    way: int = 0
    ref: Ref | None = None
    """The object whose colour, shape or direction is the argument."""
    counted: Test | None = None
    """The objects whose number is the distance."""

    @property
    def length(self) -> int:
        reads = sum((self.way == TO_EDGE, self.name == "translate", self.counted is not None))
        return 1 + reads + (self.ref.length if self.ref else 0)


class Step(NamedTuple):
    condition: Condition
    action: Action
    otherwise: Action | None = None

    @property
    def aspect(self) -> str:
        return ASPECT_OF[self.action.name]

    @property
    def actions(self) -> tuple[Action, ...]:
        return (self.action, self.otherwise) if self.otherwise else (self.action,)

    @property
    def length(self) -> int:
        return self.condition.length + sum(action.length for action in self.actions)


class Rule(NamedTuple):
    steps: tuple[Step, ...]
    crops: bool = False


_EXTREME_TESTS = {name: Test(name) for name in EXTREMES}
_AMONG_ALL = {name: Ref(name) for name in ("nearest", "farthest")}

VALUE_OF: dict[str, Callable[[Any], Any]] = {
    "presence": lambda piece: piece is not None,
    "color": attrgetter("color"),
    "shape": attrgetter("shape"),
    "place": attrgetter("row", "column"),
    "mark": attrgetter("mark"),
}
"""What an aspect of an object is. Only presence can be asked of a deleted one, which is None."""

OWN_TESTS: dict[str, Callable[[Piece, int, Scene], bool]] = {
    "color": lambda piece, value, scene: piece.color == value,
    "shape": lambda piece, value, scene: piece.shape == value,
    "hole": lambda piece, value, scene: scenes.has_hole(piece.shape),
    "symmetric": lambda piece, value, scene: scenes.mirrored(piece.shape, value) == piece.shape,
    "cells": lambda piece, value, scene: piece.shape.bit_count() >= value,
    "edge": lambda piece, value, scene: 0 in scenes.edge_gaps(piece, scene),
    "upper": lambda piece, value, scene: 2 * piece.row + 1 < scene.height,
    "left": lambda piece, value, scene: 2 * piece.column + 1 < scene.width,
    "keyed": lambda piece, value, scene: any(pair[value] == piece.color for pair in scene.key),
}
RELATIONS: dict[str, Callable[[Piece, Piece], bool]] = {
    "same color": lambda piece, other: piece.color == other.color,
    "other color": lambda piece, other: piece.color != other.color,
    "same shape": lambda piece, other: piece.shape == other.shape,
    "larger": lambda piece, other: piece.shape.bit_count() > other.shape.bit_count(),
    "smaller": lambda piece, other: piece.shape.bit_count() < other.shape.bit_count(),
    "higher": lambda piece, other: piece.row < other.row,
    "further left": lambda piece, other: piece.column < other.column,
}


def main_direction(rows: int, columns: int) -> int:
    """That in which an offset mostly points."""
    return (2 if rows > 0 else 0) if abs(rows) > abs(columns) else (1 if columns > 0 else 3)


def _facing(pieces: Sequence[Piece], direction: int) -> list[bool]:
    """For each object, whether a straight line from one of its cells, in a direction, meets another object."""
    (down, across), side = scenes.DIRECTIONS[direction], 1 - direction % 2
    lanes = [(piece.row * down + piece.column * across, piece[:2][side], REACH[piece.shape][side]) for piece in pieces]
    facing = [False] * len(pieces)
    for index, (ahead, lane, reach) in enumerate(lanes):
        for other_ahead, other_lane, other_reach in lanes:
            if other_ahead > ahead and abs(other_lane - lane) <= reach + other_reach:
                facing[index] = True
                break
    return facing


@lru_cache(maxsize=64)
def _by_distance(places: tuple[tuple[int, ...], ...]) -> list[list[int]]:
    """For each place the indices of the others, from the nearest, and in reading order where they are as near."""
    order, rows = sorted(range(len(places)), key=places.__getitem__), []
    for row, column in places:
        far = [(row - down) * (row - down) + (column - across) * (column - across) for down, across in places]
        rows.append(sorted(order, key=far.__getitem__)[1:])
    return rows


class View:
    """Answers what rules ask of one scene, and remembers the answers. A set of objects is a bit mask."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.pieces = scene, scene.pieces
        self.everything = (1 << len(scene.pieces)) - 1
        self._passing: dict[Test, int] = {}
        self._picked: dict[Ref, list[int | None]] = {}
        self._directions: dict[tuple[int, Ref | None], list[int | None]] = {}
        self._runs: dict[tuple[int, int], int] = {}
        self._candidates: dict[Ref, list[list[int]]] = {}

    def passing(self, test: Test) -> int:
        mask = self._passing.get(test)
        if mask is None:
            mask = 0
            for index, truth in enumerate(self._truths(test)):
                if truth:
                    mask |= 1 << index
            self._passing[test] = mask
        return mask

    def _truths(self, test: Test) -> Sequence[object]:
        name, value, ref = test
        pieces, scene = self.pieces, self.scene
        if ref and name in RELATIONS:
            related = RELATIONS[name]
            return [to is not None and related(piece, pieces[to]) for piece, to in zip(pieces, self.picked(ref))]
        if ref:
            mask = self.passing(Test(name, value))
            return [to is not None and mask >> to & 1 for to in self.picked(ref)]
        if own := OWN_TESTS.get(name):
            return [own(piece, value, scene) for piece in pieces]
        if name == "touches":
            occupied = scenes.union(pieces)
            return [scenes.with_sides(cells) & occupied & ~cells for cells in map(scenes.cells_of, pieces)]
        if name == "faces":
            return _facing(pieces, value)
        if name in ("only color", "only shape"):
            return [number == 1 for number in self.counts(Test(name.replace("only", "same")))]
        scores = self.counts(Test("same color")) if name == "commonest" else self._scores(name)
        best = max(scores)
        return [score == best for score in scores]

    def _scores(self, extreme: str) -> list[int]:
        if extreme in ("largest", "smallest"):
            sign = 1 if extreme == "largest" else -1
            return [piece.shape.bit_count() * sign for piece in self.pieces]
        direction = EXTREMES.index(extreme) - 2
        return [-scenes.edge_gaps(piece, self.scene)[direction] for piece in self.pieces]

    def counts(self, test: Test) -> list[int]:
        """For each object, how many pass a test, or share its colour or its shape. It counts itself."""
        if test.name in RELATIONS:
            values = list(map(VALUE_OF[test.name.removeprefix("same ")], self.pieces))
            return [values.count(value) for value in values]
        return [self.passing(test).bit_count()] * len(self.pieces)

    def candidates(self, ref: Ref) -> list[list[int]]:
        """For each object, those that `ref` picks among, from the best. Distances are between middle cells."""
        found = self._candidates.get(ref)
        if found is not None:
            return found
        pieces, among = self.pieces, ref.among
        if ref.name in EXTREMES:
            mask = self.passing(_EXTREME_TESTS[ref.name])
            best = [index for index in range(len(pieces)) if mask >> index & 1]
            found = [sorted(best, key=pieces.__getitem__)] * len(pieces)
        elif among is None:
            nearest = _by_distance(tuple([piece[:2] for piece in pieces]))
            found = nearest if ref.name == "nearest" else [row[::-1] for row in nearest]
        elif related := RELATIONS.get(among.name):
            rows = zip(pieces, self.candidates(_AMONG_ALL[ref.name]))
            found = [[other for other in row if related(pieces[other], piece)] for piece, row in rows]
        else:
            mask = self.passing(among)
            found = [[other for other in row if mask >> other & 1] for row in self.candidates(_AMONG_ALL[ref.name])]
        self._candidates[ref] = found
        return found

    def picked(self, ref: Ref) -> list[int | None]:
        """For each object the index of the one that `ref` picks, if any. No puzzle depends on a tie."""
        found = self._picked.get(ref)
        if found is None:
            found = self._picked[ref] = [row[0] if row else None for row in self.candidates(ref)]
        return found

    def meeting(self, term: Term) -> int:
        test, holds = term
        return self.passing(test) if holds else self.passing(test) ^ self.everything

    def selected(self, condition: Condition) -> int:
        terms, joins = condition
        mask = self.meeting(terms[-1]) if terms else self.everything
        for place in range(len(joins) - 1, -1, -1):
            other, join = self.meeting(terms[place]), joins[place]
            mask = mask & other if join == "and" else mask | other if join == "or" else mask ^ other
        return mask

    def directions(self, action: Action) -> Sequence[int | None]:
        if action.way < TO_EDGE:
            return [action.way] * len(self.pieces)
        key = action.way, action.ref
        if key not in self._directions:
            self._directions[key] = [self._direction(index, *key) for index in range(len(self.pieces))]
        return self._directions[key]

    def _direction(self, index: int, way: int, ref: Ref | None) -> int | None:
        piece = self.pieces[index]
        if ref is None:
            gaps = scenes.edge_gaps(piece, self.scene)
            return gaps.index(min(gaps)) if gaps.count(min(gaps)) == 1 else None
        if (to := self.picked(ref)[index]) is None:
            return None
        rows, columns = self.pieces[to].row - piece.row, self.pieces[to].column - piece.column
        if abs(rows) == abs(columns):
            return None
        towards = main_direction(rows, columns)
        return towards if way == TOWARDS else (towards + 2) % 4

    def free_run(self, index: int, direction: int) -> int:
        if (index, direction) not in self._runs:
            others = scenes.union(self.pieces[:index] + self.pieces[index + 1 :])
            self._runs[index, direction] = scenes.free_run(self.pieces[index], direction, self.scene, others)
        return self._runs[index, direction]

    def outcomes(self, action: Action) -> Sequence[Any]:
        """For each object, what the action would make of the aspect that it changes."""
        name, value, pieces = action.name, action.value, self.pieces
        aspect = ASPECT_OF[name]
        if aspect == "presence":
            return [False] * len(pieces)
        if aspect == "mark":
            return [UNDEFINED if way is None else (name, way) for way in self.directions(action)]
        if aspect == "place":
            distances = self.counts(action.counted) if action.counted else [value] * len(pieces)
            places: list[Any] = []
            for index, way in enumerate(self.directions(action)):
                if way is None:
                    places.append(UNDEFINED)
                    continue
                far = self.free_run(index, way) if name == "slide" else distances[index]
                down, across = scenes.DIRECTIONS[way]
                places.append((pieces[index].row + down * far, pieces[index].column + across * far))
            return places
        read = own = list(map(VALUE_OF[aspect], pieces))
        if action.ref:
            read = [None if to is None else read[to] for to in self.picked(action.ref)]
        if name == "translate":
            key = {pair[value]: pair[1 - value] for pair in self.scene.key}
            return [key.get(color, kept) for color, kept in zip(read, own)]
        if name in ("recolor", "reshape"):
            return [taken or kept for taken, kept in zip(read, own)] if action.ref else [value] * len(pieces)
        return [reshaped(shape, action) for shape in read]

    def results(self, step: Step) -> list[Any]:
        """For each object, the step's aspect after the step."""
        return self.applied(step, self.selected(step.condition))

    def applied(self, step: Step, selected: int) -> list[Any]:
        """The step's results, given the objects that meet its condition."""
        rest = self.outcomes(step.otherwise) if step.otherwise else map(VALUE_OF[step.aspect], self.pieces)
        results = list(rest)
        if selected:
            for index, done in enumerate(self.outcomes(step.action)):
                if selected >> index & 1:
                    results[index] = done
        return results


def reshaped(shape: int, action: Action) -> int:
    """A shape that is turned, mirrored, filled or hollowed."""
    if action.name == "turn":
        return scenes.turned(shape, action.value)
    if action.name == "mirror":
        return scenes.mirrored(shape, action.value)
    if action.name == "fill":
        return BLOCK if len(OFFSETS[shape]) > 3 else shape
    return RING if shape == BLOCK else shape


def changed(piece: Piece, aspect: str, value: Any) -> Piece:
    """An object with another value of an aspect, which is not presence."""
    row, column, shape, color, mark = piece
    if aspect == "place":
        return Piece(value[0], value[1], shape, color, mark)
    if aspect == "mark":
        return Piece(row, column, shape, color, value)
    return Piece(row, column, value, color, mark) if aspect == "shape" else Piece(row, column, shape, value, mark)


def after(scene: Scene, aspect: str, results: Sequence[Any]) -> Scene:
    read, pairs = VALUE_OF[aspect], zip(scene.pieces, results)
    if aspect == "presence":
        pieces = tuple([piece for piece, stays in pairs if stays])
    else:
        pieces = tuple([old if read(old) == value else changed(old, aspect, value) for old, value in pairs])
    return Scene(scene.height, scene.width, pieces, scene.key)


def stages(rule: Rule, scene: Scene) -> list[Scene] | None:
    """The scene after each step and after cropping, or None if an argument is undefined or nothing is left to show."""
    found = []
    for step in rule.steps:
        results = View(scene).results(step)
        if UNDEFINED in results:
            return None
        found.append(scene := after(scene, step.aspect, results))
        if not scene.pieces or any(min(scenes.edge_gaps(piece, scene)) < 0 for piece in scene.pieces):
            return None
    return [*found, scenes.cropped(scene)] if rule.crops else found
