"""The hidden language of rules, and what a rule does to a scene. Generator, proof and solver all use this one meaning.

A rule is a list of steps, each of which changes another aspect of the objects. A step does an action to the objects
that meet its condition, and perhaps another action to the rest. It reads the scene as the step before left it.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import compress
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


EXTREME_TESTS = {name: Test(name) for name in EXTREMES}
_BITS = [1 << index for index in range(scenes.MOST_PIECES)]

VALUE_OF: dict[str, Callable[[Any], Any]] = {
    "presence": lambda piece: piece is not None,
    "color": attrgetter("color"),
    "shape": attrgetter("shape"),
    "place": attrgetter("row", "column"),
    "mark": attrgetter("mark"),
}
"""What an aspect of an object is. Only presence can be asked of a deleted one, which is None."""


@lru_cache(maxsize=4096)
def _equal(*values: int) -> list[int]:
    """For each value, the set of those that equal it."""
    having, bit = dict.fromkeys(values, 0), 1
    for value in values:
        having[value] |= bit
        bit += bit
    return [having[value] for value in values]


@lru_cache(maxsize=4096)
def _greater(*values: int) -> list[int]:
    """For each value, the set of those that are greater."""
    above, seen = {}, 0
    for index in sorted(range(len(values)), key=values.__getitem__, reverse=True):
        if values[index] not in above:
            above[values[index]] = seen
        seen |= 1 << index
    return [above[value] for value in values]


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
RELATIONS: dict[str, Callable[[Sequence[Piece]], list[int]]] = {
    "same color": lambda pieces: _equal(*[piece.color for piece in pieces]),
    "other color": lambda pieces: [~same for same in RELATIONS["same color"](pieces)],
    "same shape": lambda pieces: _equal(*[piece.shape for piece in pieces]),
    "larger": lambda pieces: _greater(*[-piece.shape.bit_count() for piece in pieces]),
    "smaller": lambda pieces: _greater(*[piece.shape.bit_count() for piece in pieces]),
    "higher": lambda pieces: _greater(*[piece.row for piece in pieces]),
    "further left": lambda pieces: _greater(*[piece.column for piece in pieces]),
}
"""For each object, the set of those that it has the same colour as, is larger than, and so on."""
_CONVERSE = {"larger": "smaller", "smaller": "larger"}
_SCORES: dict[str, Callable[[Sequence[Piece]], list[int]]] = {
    "largest": lambda pieces: [piece.shape.bit_count() for piece in pieces],
    "smallest": lambda pieces: [-piece.shape.bit_count() for piece in pieces],
    "topmost": lambda pieces: [REACH[piece.shape][0] - piece.row for piece in pieces],
    "rightmost": lambda pieces: [REACH[piece.shape][1] + piece.column for piece in pieces],
    "lowest": lambda pieces: [REACH[piece.shape][0] + piece.row for piece in pieces],
    "leftmost": lambda pieces: [REACH[piece.shape][1] - piece.column for piece in pieces],
}
"""For each extreme, the numbers of which it has the greatest."""


def mask_of(truths: Iterable[object]) -> int:
    """A set of objects is a bit mask. This is the set of those for which something is true."""
    return sum(compress(_BITS, truths))


@cache
def members(mask: int) -> tuple[int, ...]:
    """The indices of the objects in a set."""
    return tuple(index for index in range(mask.bit_length()) if mask >> index & 1)


@cache
def main_direction(rows: int, columns: int) -> int | None:
    """That in which an offset mostly points. A diagonal has none."""
    if abs(rows) == abs(columns):
        return None
    return (2 if rows > 0 else 0) if abs(rows) > abs(columns) else (1 if columns > 0 else 3)


def _facing(pieces: Sequence[Piece], direction: int) -> int:
    """The objects from one of whose cells a straight line in a direction meets another object."""
    sign, facing = 1 if direction in (1, 2) else -1, 0
    if direction % 2:
        lanes = [(sign * piece.column, piece.row, REACH[piece.shape][0]) for piece in pieces]
    else:
        lanes = [(sign * piece.row, piece.column, REACH[piece.shape][1]) for piece in pieces]
    for index, (ahead, lane, reach) in enumerate(lanes):
        for other_ahead, other_lane, other_reach in lanes:
            if other_ahead > ahead and abs(other_lane - lane) <= reach + other_reach:
                facing |= 1 << index
                break
    return facing


@lru_cache(maxsize=64)
def _by_distance(places: tuple[tuple[int, int], ...]) -> list[list[int]]:
    order, rows = sorted(range(len(places)), key=places.__getitem__), []
    for row, column in places:
        far = [(row - down) * (row - down) + (column - across) * (column - across) for down, across in places]
        rows.append(sorted(order, key=far.__getitem__)[1:])
    return rows


class View:
    """Answers what rules ask of one scene, and remembers the answers."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.pieces = scene, scene.pieces
        self.everything = (1 << len(scene.pieces)) - 1
        self._passing: dict[Test, int] = {}
        self._related: dict[str, list[int]] = {}
        self._picked: dict[Ref, Sequence[int | None]] = {}
        self._directions: dict[tuple[int, Ref | None], list[int | None]] = {}
        self._runs: dict[tuple[int, int], int] = {}
        self._by_distance: list[list[int]] = []

    def values(self, aspect: str) -> list[Any]:
        return list(map(VALUE_OF[aspect], self.pieces))

    def passing(self, test: Test) -> int:
        """The objects of which a test is true."""
        mask = self._passing.get(test)
        if mask is not None:
            return mask
        mask, bit = 0, 1
        if test.ref:
            for to, readings in zip(self.picked(test.ref), self.readings(test)):
                if to is not None and readings >> to & 1:
                    mask |= bit
                bit += bit
        elif own := OWN_TESTS.get(test.name):
            value, scene = test.value, self.scene
            for piece in self.pieces:
                if own(piece, value, scene):
                    mask |= bit
                bit += bit
        else:
            mask = self._passing_among_all(test.name, test.value)
        self._passing[test] = mask
        return mask

    def _passing_among_all(self, name: str, value: int) -> int:
        pieces = self.pieces
        if name in _SCORES:
            scores = _SCORES[name](pieces)
        elif name == "commonest":
            scores = [same.bit_count() for same in self.related("same color")]
        elif name == "faces":
            return _facing(pieces, value)
        elif name == "touches":
            occupied = scenes.union(pieces)
            return mask_of([scenes.with_sides(piece.cells) & occupied & ~piece.cells for piece in pieces])
        else:
            return sum([same for same in self.related(name.replace("only", "same")) if same.bit_count() == 1])
        best = max(scores)
        return 1 << scores.index(best) if scores.count(best) == 1 else mask_of([score == best for score in scores])

    def related(self, relation: str) -> list[int]:
        found = self._related.get(relation)
        if found is None:
            found = self._related[relation] = RELATIONS[relation](self.pieces)
        return found

    def readings(self, test: Test) -> list[int]:
        """For each object, those that would make a test true of it if they were picked for it."""
        if test.name in RELATIONS:
            return self.related(test.name)
        return [self.passing(Test(test.name, test.value))] * len(self.pieces)

    def among(self, test: Test | None) -> list[int]:
        """For each object, those that pass a test, or that have its colour, are larger than it, and so on."""
        if test and test.name in RELATIONS:
            return self.related(_CONVERSE.get(test.name, test.name))
        return [self.passing(test) if test else self.everything] * len(self.pieces)

    def by_distance(self) -> list[list[int]]:
        """For each object the others, from the nearest middle cell, and in reading order where they are as near."""
        if not self._by_distance:
            self._by_distance = _by_distance(tuple([(piece.row, piece.column) for piece in self.pieces]))
        return self._by_distance

    def picked(self, ref: Ref) -> Sequence[int | None]:
        """For each object the index of the one that `ref` picks, if any. No puzzle depends on a tie."""
        found = self._picked.get(ref)
        if found is None:
            found = self._picked[ref] = self._pick(ref.name, ref.among)
        return found

    def _pick(self, name: str, among: Test | None) -> Sequence[int | None]:
        if name in EXTREME_TESTS:
            tied = members(self.passing(EXTREME_TESTS[name]))
            return [min(tied, key=self.pieces.__getitem__) if len(tied) > 1 else tied[0]] * len(self.pieces)
        found: list[int | None] = []
        for others, allowed in zip(self.by_distance(), self.among(among)):
            for other in others if name == "nearest" else others[::-1]:
                if allowed >> other & 1:
                    found.append(other)
                    break
            else:
                found.append(None)
        return found

    def meeting(self, term: Term) -> int:
        return self.passing(term.test) if term.holds else self.passing(term.test) ^ self.everything

    def selected(self, condition: Condition) -> int:
        terms, joins = condition.terms, condition.joins
        mask, place = self.meeting(terms[-1]) if terms else self.everything, len(joins)
        while place:
            place -= 1
            other, join = self.meeting(terms[place]), joins[place]
            mask = mask & other if join == "and" else mask | other if join == "or" else mask ^ other
        return mask

    def directions(self, action: Action) -> Sequence[int | None]:
        """For each object, the direction of an action, if the scene gives one."""
        way, ref, pieces = action.way, action.ref, self.pieces
        if way < TO_EDGE:
            return [way] * len(pieces)
        found = self._directions.get((way, ref))
        if found is not None:
            return found
        found = self._directions[way, ref] = []
        if ref is None:
            for piece in pieces:
                gaps = scenes.edge_gaps(piece, self.scene)
                found.append(gaps.index(least) if gaps.count(least := min(gaps)) == 1 else None)
            return found
        for piece, to in zip(pieces, self.picked(ref)):
            start, end = piece, piece if to is None else pieces[to]
            if way == AWAY:
                start, end = end, start
            found.append(main_direction(end.row - start.row, end.column - start.column))
        return found

    def free_run(self, index: int, direction: int) -> int:
        run = self._runs.get((index, direction))
        if run is None:
            others = scenes.union(self.pieces[:index] + self.pieces[index + 1 :])
            run = self._runs[index, direction] = scenes.free_run(self.pieces[index], direction, self.scene, others)
        return run

    def act(self, action: Action, chosen: int, values: list[Any]) -> list[Any]:
        """Given each object's value of an action's aspect, what they are when it is done to the chosen objects."""
        name, value, pieces, indices = action.name, action.value, self.pieces, members(chosen)
        aspect, results = ASPECT_OF[name], values.copy()
        if not chosen:
            return results
        if aspect == "place":
            directions, counted = self.directions(action), action.counted and self.among(action.counted)
            for index in indices:
                if (direction := directions[index]) is None:
                    results[index] = UNDEFINED
                    continue
                if counted:
                    value = counted[index].bit_count()
                elif name == "slide":
                    value = self.free_run(index, direction)
                (row, column), (down, across) = values[index], scenes.DIRECTIONS[direction]
                results[index] = row + down * value, column + across * value
        elif aspect == "mark":
            directions = self.directions(action)
            for index in indices:
                results[index] = UNDEFINED if directions[index] is None else (name, directions[index])
        elif name == "translate":
            key = {pair[value]: pair[1 - value] for pair in self.scene.key}
            sources = self.picked(action.ref) if action.ref else range(len(pieces))
            for index in indices:
                if (source := sources[index]) is not None:
                    results[index] = key.get(pieces[source].color, values[index])
        elif action.ref:
            sources, read = self.picked(action.ref), VALUE_OF[aspect]
            for index in indices:
                if (source := sources[index]) is not None:
                    results[index] = read(pieces[source])
        elif name in ("delete", "recolor", "reshape"):
            for index in indices:
                results[index] = value
        else:
            for index in indices:
                results[index] = reshaped(values[index], action)
        return results

    def results(self, step: Step) -> list[Any]:
        """For each object, the step's aspect after the step."""
        return self.applied(step, self.selected(step.condition), self.values(step.aspect))

    def applied(self, step: Step, selected: int, values: list[Any]) -> list[Any]:
        """The step's results, given the objects that meet its condition and each one's value of its aspect."""
        results = self.act(step.action, selected, values)
        return self.act(step.otherwise, self.everything ^ selected, results) if step.otherwise else results


def reshaped(shape: int, action: Action) -> int:
    """A shape that is turned, mirrored, filled or hollowed."""
    if action.name == "turn":
        return scenes.turned(shape, action.value)
    if action.name == "mirror":
        return scenes.mirrored(shape, action.value)
    if action.name == "fill":
        return BLOCK if len(OFFSETS[shape]) > 3 else shape
    return RING if shape == BLOCK else shape


def after(scene: Scene, aspect: str, results: Sequence[Any]) -> Scene:
    """The scene whose objects have these values of an aspect."""
    if aspect == "presence":
        return Scene(scene.height, scene.width, tuple(compress(scene.pieces, results)), scene.key)
    read, pieces = VALUE_OF[aspect], []
    for old, value in zip(scene.pieces, results):
        if read(old) == value:
            pieces.append(old)
        elif aspect == "color":
            pieces.append(Piece(old.row, old.column, old.shape, value, old.mark))
        elif aspect == "shape":
            pieces.append(Piece(old.row, old.column, value, old.color, old.mark))
        elif aspect == "place":
            pieces.append(Piece(value[0], value[1], old.shape, old.color, old.mark))
        else:
            pieces.append(Piece(old.row, old.column, old.shape, old.color, value))
    return Scene(scene.height, scene.width, tuple(pieces), scene.key)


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
