"""Whether a rule does to a scene something that a person would read in only one way."""

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import ne
from typing import Any

from avr_gym.families.arc import rules, scenes, tracing
from avr_gym.families.arc.rules import EXTREME_TESTS, EXTREMES, Action, Ref, Rule, Step, Test, View, mask_of, members
from avr_gym.families.arc.scenes import OFFSETS, REACH, Piece, Scene
from avr_gym.families.arc.tracing import Trace

ANY = -1
"""Stands for the culprit of a fault that is no single object's."""
_DIRECTED = ("place", "mark")
_DELICATE = frozenset((*EXTREMES, "commonest", "upper", "left", "touches"))
"""The tests that can be unclear without asking about another object."""


_Applied = tuple[View, Step, int, list[Any]]
"""A step with the scene that it met, the objects that it selected and its results."""


@dataclass(slots=True)
class Fair:
    """A scene on which the rule is fair."""

    trace: Trace
    output: Scene
    steps: list[_Applied]

    @property
    def situations(self) -> frozenset[Hashable]:
        """The branches, values and events that it shows."""
        return frozenset([situation for step in self.steps for _, situation in _situations(*step)])


@dataclass(slots=True)
class Trial:
    """How far a rule got on a scene."""

    progress: int
    culprits: list[int]
    """An object of the input for each fault that stopped it there, or for each situation that a test may not have."""
    fair: Fair | None = None

    def is_as_good_as(self, other: "Trial") -> bool:
        if self.progress == other.progress:
            return len(self.culprits) <= len(other.culprits)
        return self.progress > other.progress


_GIVEN_UP = Trial(-1, [])


def trial(rule: Rule, before: Scene, known: Collection[Hashable] | None = None, best: Trial | None = None) -> Trial:
    """Apply a rule, and stop at the first step with a fault.

    Args:
        rule: The true one.
        before: An input whose objects do not overlap, and do not touch any of their colour.
        known: For a test input, the only situations that it may have.
        best: The trial to match. The search for faults ends as soon as this one is worse.
    """
    steps, scene, passed = rule.steps, before, []
    whole, may_mislead = known is not None or len(steps) == 1, rule.crops
    # Only the first step can delete, so all later ones meet the same objects.
    origins = members((1 << len(before.pieces)) - 1)
    for number, step in enumerate(steps):
        most = math.inf
        if best and number <= best.progress:
            most = len(best.culprits) if number == best.progress else 0
        view, aspect, condition = View(scene), step.aspect, step.condition
        faults: list[int] = []
        for term in condition.terms:
            if term.test.ref or term.test.name in _DELICATE:
                faults += _unclear_test(view, term.test)
                if len(faults) > most:
                    return _GIVEN_UP
        selected, values = view.selected(condition), view.values(aspect)
        results = view.applied(step, selected, values)
        changed, rest = mask_of(map(ne, values, results)), view.everything ^ selected
        if not (_shows_both_kinds(step, selected, rest, changed) if whole else changed):
            faults.append(ANY)
        if aspect == "presence" and rest.bit_count() < 2:
            faults.append(ANY)
        for action, chosen in ((step.action, selected), (step.otherwise, rest)):
            if action and chosen and len(faults) <= most and (action.ref or aspect in _DIRECTED):
                faults += _unclear_action(view, action, chosen, results, changed)
        if not faults:
            scene = rules.after(scene, aspect, results)
            faults = _collisions(scene, aspect)
        if len(faults) > most:
            return _GIVEN_UP
        if faults:
            return Trial(number, [ANY if index == ANY else origins[index] for index in faults])
        passed.append((view, step, selected, results))
        may_mislead = may_mislead or aspect in _DIRECTED
        if aspect == "presence":
            origins = members(rest)
    finals: list[Piece | None] = [None] * len(before.pieces)
    for origin, piece in zip(origins, scene.pieces):
        finals[origin] = piece
    trace, output = Trace(before, tuple(finals)), scenes.cropped(scene) if rule.crops else scene
    if rule.crops and (output.height, output.width) == (before.height, before.width):
        return Trial(len(steps), [ANY])
    if may_mislead and _read_back(before, output) != trace:
        return Trial(len(steps), [ANY])
    new = []
    if known is not None:
        for applied in passed:
            unknown = [index for index, situation in _situations(*applied) if situation not in known]
            new += unknown if applied[0].scene is before else [origins[index] for index in unknown]
    return Trial(len(steps) + 1, new, Fair(trace, output, passed))


def _read_back(before: Scene, output: Scene) -> Trace | None:
    """The trace as the grids tell it. It is in doubt only after a move, a mark or cropping."""
    bare = rules.after(output, "mark", [None] * len(output.pieces))
    return tracing.trace(before, bare, scenes.grey_cells(output))


def _shows_both_kinds(step: Step, selected: int, rest: int, changed: int) -> bool:
    """Whether a step shows what it does to the objects that meet its condition, and to the rest."""
    shows_rest = not step.condition.terms or (rest & changed if step.otherwise else rest)
    return bool(selected & changed and shows_rest)


def _unclear_action(view: View, action: Action, chosen: int, results: list[Any], changed: int) -> list[int]:
    """The objects whose argument is not plain to see, or whose path is blocked or depends on another that moves."""
    name, ref, pieces = action.name, action.ref, view.pieces
    aspect = rules.ASPECT_OF[name]
    if aspect not in _DIRECTED:
        assert ref
        alike = view.related("same color" if aspect == "color" else "same shape")
        return _unclear_ref(view, ref, chosen, lambda _, to: ~alike[to])
    unclear = _unclear_ref(view, ref, chosen, lambda index, to: _other_headings(pieces, index, to)) if ref else []
    directions, faults = view.directions(action), unclear.copy()
    for index in members(chosen):
        if index in unclear:
            continue
        piece, direction = pieces[index], directions[index]
        to = view.picked(ref)[index] if ref else None
        if direction is None or (to is not None and _heading(*_offset(piece, pieces[to])) is None):
            faults.append(index)
        elif aspect == "place":
            row, column = results[index]
            distance = abs(row - piece.row) + abs(column - piece.column)
            if name == "move":
                is_plain = 0 < distance <= view.free_run(index, direction)
            else:
                resting = [pieces[other] for other in members(view.everything & ~changed & ~(1 << index))]
                is_plain = distance == scenes.free_run(piece, direction, view.scene, scenes.union(resting))
            if not is_plain:
                faults.append(index)
    return faults


def _unclear_test(view: View, test: Test) -> list[int]:
    """The objects for which a test hangs on a tie, or on a detail of how it is measured."""
    name, ref, scene, pieces = test.name, test.ref, view.scene, view.pieces
    if ref:
        readings = view.readings(test)

        def differing(index: int, to: int) -> int:
            return ~readings[index] if readings[index] >> to & 1 else readings[index]

        unclear = _unclear_ref(view, ref, view.everything, differing)
        if name in ("higher", "further left"):
            axis = int(name != "higher")
            for index, to in enumerate(view.picked(ref)):
                # The middles and both ends of two objects must tell the same.
                if to is not None and REACH[pieces[to].shape][axis] != REACH[pieces[index].shape][axis]:
                    unclear += [index] if abs(_offset(pieces[index], pieces[to])[axis]) < 2 else []
        return unclear
    if name == "upper":
        middle = scene.height - 1
        return [i for i, piece in enumerate(pieces) if abs(2 * piece.row - middle) <= 2 * REACH[piece.shape][0]]
    if name == "left":
        middle = scene.width - 1
        return [i for i, piece in enumerate(pieces) if abs(2 * piece.column - middle) <= 2 * REACH[piece.shape][1]]
    passing = view.passing(test)
    if name == "commonest":
        return [] if passing in view.related("same color") else [ANY]
    if name == "touches":
        occupied, apart = scenes.union(pieces), members(view.everything ^ passing)
        return [i for i in apart if scenes.with_corners(pieces[i].cells) & occupied & ~pieces[i].cells]
    return list(members(passing)[1:])


def _offset(piece: Piece, other: Piece) -> tuple[int, int]:
    return other.row - piece.row, other.column - piece.column


@cache
def _heading(rows: int, columns: int) -> int | None:
    """The direction in which an offset mostly points, unless it is close to a diagonal."""
    return rules.main_direction(rows, columns) if abs(abs(rows) - abs(columns)) >= 2 else None


def _other_headings(pieces: tuple[Piece, ...], index: int, to: int) -> int:
    """The objects that lie in another direction from one than the one that it picks."""
    row, column = pieces[index].row, pieces[index].column
    headings = [_heading(other.row - row, other.column - column) for other in pieces]
    return mask_of([heading != headings[to] for heading in headings])


def _unclear_ref(view: View, ref: Ref, asked: int, differing: Callable[[int, int], int]) -> list[int]:
    """The objects that would read something else if a tie were broken, or distance measured, in another way.

    Args:
        view: The scene.
        ref: What picks.
        asked: The objects that matter.
        differing: Given an object and the one that it picks, those from which it would read something else.
    """
    pieces, unclear = view.pieces, []
    if ref.name in EXTREME_TESTS:
        tied = members(view.passing(EXTREME_TESTS[ref.name]))
        if len(tied) == 1:
            return []
        # Here the culprit is the object that ties with the one that is picked.
        first, *others = sorted(tied, key=pieces.__getitem__)
        for index in members(asked):
            doubtful = differing(index, first)
            unclear += [other for other in others if doubtful >> other & 1][:1]
        return list(dict.fromkeys(unclear))
    picked, allowed, by_distance = view.picked(ref), view.among(ref.among), view.by_distance()
    sign = 1 if ref.name == "nearest" else -1
    for index in members(asked):
        to = picked[index]
        if to is not None and (doubtful := allowed[index] & differing(index, to)):
            for other in by_distance[index]:
                if doubtful >> other & 1 and _is_close_behind(pieces[index], pieces[to], pieces[other], sign):
                    unclear.append(index)
                    break
    return unclear


def _is_close_behind(piece: Piece, best: Piece, other: Piece, sign: int) -> bool:
    """Whether some measure of distance does not put `best` ahead of `other`. `sign` is -1 if the farthest wins."""
    rows, columns = best.row - piece.row, best.column - piece.column
    down, across = other.row - piece.row, other.column - piece.column
    lead = sign * (abs(down) + abs(across) - abs(rows) - abs(columns))
    if lead <= 0 or rows * rows + columns * columns == down * down + across * across:
        return True
    # A gap is at most four steps shorter than the way between the middles.
    shape = piece.shape
    return lead < 4 and sign * (_gap(shape, other.shape, down, across) - _gap(shape, best.shape, rows, columns)) < 0


def _gap(shape: int, other: int, rows: int, columns: int) -> int:
    """The fewest steps from a cell of one shape to a cell of another, whose middle is so far off."""
    near_rows = 2 if rows > 2 else -2 if rows < -2 else rows
    near_columns = 2 if columns > 2 else -2 if columns < -2 else columns
    return _near_gap(shape, other, near_rows, near_columns) + abs(rows - near_rows) + abs(columns - near_columns)


@lru_cache(maxsize=65536)
def _near_gap(shape: int, other: int, rows: int, columns: int) -> int:
    return min([abs(rows + c - a) + abs(columns + d - b) for a, b in OFFSETS[shape] for c, d in OFFSETS[other]])


def _collisions(scene: Scene, aspect: str) -> list[int]:
    """The objects that stick out, overlap, merge with one of their colour, or have no room for their mark."""
    found: list[int] = []
    if aspect == "mark":
        occupied, grey = scenes.union(scene.pieces), 0
        for index, piece in enumerate(scene.pieces):
            if piece.mark:
                cells = scenes.mark_cells(piece, piece.mark, scene, occupied)
                if not cells or (grey and scenes.with_sides(cells) & grey):
                    found.append(index)
                grey |= cells
    elif aspect != "presence":
        area, occupied, by_color = scenes.area(scene.height, scene.width), 0, [0] * 10
        for index, piece in enumerate(scene.pieces):
            cells, alike = piece.cells, by_color[piece.color]
            if cells & area != cells:
                found.append(index)
                continue
            if cells & occupied or (alike and scenes.with_corners(cells) & alike):
                found.append(index)
            occupied |= cells
            by_color[piece.color] = alike | cells
    return found


def _situations(view: View, step: Step, selected: int, results: list[Any]) -> list[tuple[int, Hashable]]:
    """What each object shows: the truth of each term, and the value and the event of its action."""
    scene, aspect, masks = view.scene, step.aspect, [0, 0, 0]
    shown: list[tuple[int, Hashable]] = []
    for place, term in enumerate(step.condition.terms):
        masks[place] = view.passing(term.test)
        if ref := term.test.ref:
            shown += [(index, (aspect, ref)) for index, to in enumerate(view.picked(ref)) if to is None]
    first, second, third = masks
    for index, piece in enumerate(view.pieces):
        shown.append((index, (aspect, first >> index & 1, second >> index & 1, third >> index & 1)))
        action, result = step.action if selected >> index & 1 else step.otherwise, results[index]
        if aspect in ("color", "shape"):
            shown.append((index, (aspect, result)))
        if action is None or aspect == "presence":
            continue
        name = action.name
        if action.ref and view.picked(action.ref)[index] is None:
            shown.append((index, (action, "none")))
        elif name in ("recolor", "reshape"):
            shown.append((index, (action, "done")))
        elif name == "translate":
            shown.append((index, (action, result != piece.color)))
        elif name == "outline":
            shown.append((index, (action, scenes.has_hole(piece.shape))))
        elif aspect == "shape":
            shown.append((index, (action, piece.shape)))
        elif (direction := view.directions(action)[index]) is not None:
            shown.append((index, (action, direction)))
            if action.counted:
                shown.append((index, (action, "count", view.among(action.counted)[index].bit_count())))
            if name == "slide":
                stopped = view.free_run(index, direction) < scenes.edge_gaps(piece, scene)[direction]
                shown.append((index, (action, "blocked", stopped)))
            if name == "ray":
                ends = [scenes.mark_cells(piece, result, scene, cells) for cells in (0, scenes.union(view.pieces))]
                shown.append((index, (action, "blocked", ends[0] != ends[1])))
    return shown
