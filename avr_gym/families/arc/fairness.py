"""Whether a rule does to a scene something that a person would read in only one way."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from avr_gym.families.arc import rules, scenes, tracing
from avr_gym.families.arc.rules import EXTREMES, UNDEFINED, VALUE_OF, Action, Ref, Rule, Step, Test, View
from avr_gym.families.arc.scenes import OFFSETS, REACH, Piece, Scene
from avr_gym.families.arc.tracing import Trace

ANY = -1
"""Stands for the culprit of a fault that is no single object's."""
_DIRECTED = ("place", "mark")
_DELICATE = frozenset((*EXTREMES, "commonest", "upper", "left", "touches"))
"""The tests that can be unclear without asking about another object."""


class Fair(NamedTuple):
    """A scene on which the rule is fair."""

    trace: Trace
    output: Scene
    situations: frozenset[Hashable]
    """The branches, values and events that it shows."""


class Trial(NamedTuple):
    """How far a rule got on a scene."""

    progress: int
    culprits: list[int]
    """An object of the input for each fault that stopped it there, or for each situation that a test may not have."""
    fair: Fair | None = None


def trial(rule: Rule, before: Scene, known: Collection[Hashable] | None = None, best: Trial | None = None) -> Trial:
    """Apply a rule, and stop at the first step with a fault.

    Args:
        rule: The true one.
        before: An input whose objects do not overlap, and do not touch any of their colour.
        known: For a test input, the only situations that it may have.
        best: The trial to match. The search for faults ends as soon as this one is worse.
    """
    scene, origins, passed = before, list(range(len(before.pieces))), []
    whole, may_mislead = known is not None or len(rule.steps) == 1, rule.crops
    for number, step in enumerate(rule.steps):
        enough = None
        if best and number <= best.progress:
            enough = len(best.culprits) + 1 if number == best.progress else 1
        view, aspect = View(scene), step.aspect
        faults: list[int] = []
        for term in step.condition.terms:
            faults += _unclear_test(view, term.test)
            if enough and len(faults) >= enough:
                break
        else:
            selected = view.selected(step.condition)
            results = view.applied(step, selected)
            faults += islice(_faults(view, step, selected, results, whole), enough and enough - len(faults))
        if not faults:
            scene = rules.after(scene, aspect, results)
            faults = [] if aspect == "presence" else list(islice(_collisions(scene, aspect), enough))
        if faults:
            return Trial(number, [ANY if index == ANY else origins[index] for index in faults])
        passed.append((view, step, aspect, results, origins))
        may_mislead = may_mislead or aspect in _DIRECTED
        if aspect == "presence":
            origins = [origin for origin, stays in zip(origins, results) if stays]
    finals = dict(zip(origins, scene.pieces))
    trace = Trace(before, tuple(map(finals.get, range(len(before.pieces)))))
    output = scenes.cropped(scene) if rule.crops else scene
    if (rule.crops and output[:2] == before[:2]) or (may_mislead and _read_back(before, output) != trace):
        return Trial(len(rule.steps), [ANY])
    met = [
        (origins[index], (aspect, what))
        for view, step, aspect, results, origins in passed
        for index, what in _situations(view, step, results)
    ]
    new = [] if known is None else [origin for origin, situation in met if situation not in known]
    return Trial(len(rule.steps) + 1, new, Fair(trace, output, frozenset([situation for _, situation in met])))


def _read_back(before: Scene, output: Scene) -> Trace | None:
    """The trace as the grids tell it. It is in doubt only after a move, a mark or cropping."""
    bare = tuple([Piece(*piece[:4]) if piece.mark else piece for piece in output.pieces])
    return tracing.trace(before, Scene(output.height, output.width, bare), scenes.grey_cells(output))


def _faults(view: View, step: Step, selected: int, results: list[Any], whole: bool) -> Iterator[int]:
    """A step must change something. If `whole` is set, it must also show what it does to objects of both kinds."""
    aspect, changed = step.aspect, 0
    for index, value in enumerate(map(VALUE_OF[aspect], view.pieces)):
        if results[index] != value:
            changed |= 1 << index
    rest = view.everything & ~selected
    shows_rest = not step.condition.terms or rest & (changed if step.otherwise else rest)
    if not (changed & selected and shows_rest if whole else changed):
        yield ANY
    if aspect == "presence" and rest.bit_count() < 2:
        yield ANY
    for action, mask in ((step.action, selected), (step.otherwise, rest)):
        if not action or not mask:
            continue
        unclear = _unclear_ref(view, action.ref, _READ_BY.get(aspect, _heading), mask) if action.ref else []
        yield from unclear
        if aspect in _DIRECTED:
            for index, result in enumerate(results):
                if (mask >> index & 1 and index not in unclear) and (
                    result == UNDEFINED or not _is_plain(view, action, index, results, changed)
                ):
                    yield index


def _is_plain(view: View, action: Action, index: int, results: list[Any], changed: int) -> bool:
    """Whether an object's direction is plain to see, and its path is free and depends on no other that moves."""
    piece, pieces = view.pieces[index], view.pieces
    to = view.picked(action.ref)[index] if action.ref and action.way else None
    if to is not None and _heading(piece, pieces[to]) == ANY:
        return False
    if action.name not in ("move", "slide"):
        return True
    direction = view.directions(action)[index]
    assert direction is not None
    distance = abs(results[index][0] - piece.row) + abs(results[index][1] - piece.column)
    if action.name == "move":
        return 0 < distance <= view.free_run(index, direction)
    resting = [other for place, other in enumerate(pieces) if place != index and not changed >> place & 1]
    return distance == scenes.free_run(piece, direction, view.scene, scenes.union(resting))


def _unclear_test(view: View, test: Test) -> list[int]:
    """The objects for which a test hangs on a tie, or on a detail of how it is measured."""
    scene, pieces = view.scene, view.pieces
    if test.ref:
        own = rules.OWN_TESTS.get(test.name)
        reading = (lambda _, other: own(other, test.value, scene)) if own else rules.RELATIONS[test.name]
        unclear = _unclear_ref(view, test.ref, reading, view.everything)
        if test.name in ("higher", "further left"):
            axis = int(test.name != "higher")
            for index, to in enumerate(view.picked(test.ref)):
                # The middles and both ends of two objects must tell the same.
                if to is not None and REACH[pieces[to].shape][axis] != REACH[pieces[index].shape][axis]:
                    unclear += [index] if abs(pieces[to][:2][axis] - pieces[index][:2][axis]) < 2 else []
        return unclear
    if test.name not in _DELICATE:
        return []
    mask = view.passing(test)
    passing = [index for index in range(len(pieces)) if mask >> index & 1]
    if test.name in EXTREMES:
        return passing[1:]
    if test.name == "commonest":
        return [ANY] if len({pieces[index].color for index in passing}) > 1 else []
    if test.name in ("upper", "left"):
        axis = int(test.name == "left")
        middle = (scene.width if axis else scene.height) - 1
        return [
            i for i, piece in enumerate(pieces) if abs(2 * piece[:2][axis] - middle) <= 2 * REACH[piece.shape][axis]
        ]
    occupied, cells = scenes.union(pieces), map(scenes.cells_of, pieces)
    return [i for i, own in enumerate(cells) if i not in passing and scenes.with_corners(own) & occupied & ~own]


def _heading(piece: Piece, other: Piece) -> int:
    """The direction in which the other object mostly lies, or `ANY` if it is close to a diagonal."""
    rows, columns = other.row - piece.row, other.column - piece.column
    if abs(abs(rows) - abs(columns)) < 2:
        return ANY
    return rules.main_direction(rows, columns)


_Reading = Callable[[Piece, Piece], object]
_READ_BY: dict[str, _Reading] = {"color": lambda _, other: other.color, "shape": lambda _, other: other.shape}


def _unclear_ref(view: View, ref: Ref, reading: _Reading, asked: int) -> list[int]:
    """The objects that would read something else if a tie were broken, or distance measured, in another way.

    Args:
        view: The scene.
        ref: What picks.
        reading: What an object takes from the one that it picks.
        asked: The objects that matter.
    """
    pieces, sign, unclear = view.pieces, 1 if ref.name == "nearest" else -1, []
    is_extreme = ref.name in EXTREMES
    for index, candidates in enumerate(view.candidates(ref)):
        if len(candidates) < 2 or not asked >> index & 1:
            continue
        piece, best = pieces[index], pieces[candidates[0]]
        for other in candidates[1:] if is_extreme else _close_behind(pieces, piece, candidates, sign):
            if reading(piece, pieces[other]) != reading(piece, best):
                unclear.append(other if is_extreme else index)
                break
    return list(dict.fromkeys(unclear))


def _close_behind(pieces: Sequence[Piece], piece: Piece, candidates: list[int], sign: int) -> list[int]:
    """The later candidates that the first does not beat by every measure. `sign` is -1 if the farthest wins."""
    row, column, shape, _, _ = piece
    best, close = pieces[candidates[0]], []
    rows, columns = best.row - row, best.column - column
    steps, square = abs(rows) + abs(columns), rows * rows + columns * columns
    for index in candidates[1:]:
        other = pieces[index]
        down, across = other.row - row, other.column - column
        lead = sign * (abs(down) + abs(across) - steps)
        is_ahead = lead > 0 and square != down * down + across * across
        # A gap is at most four steps shorter than the way between the middles.
        if is_ahead and lead < 4:
            is_ahead = sign * (_gap(shape, other.shape, down, across) - _gap(shape, best.shape, rows, columns)) >= 0
        if not is_ahead:
            close.append(index)
    return close


def _gap(shape: int, other: int, rows: int, columns: int) -> int:
    """The fewest steps from a cell of one shape to a cell of another, whose middle is so far off."""
    near_rows = 2 if rows > 2 else -2 if rows < -2 else rows
    near_columns = 2 if columns > 2 else -2 if columns < -2 else columns
    return _near_gap(shape, other, near_rows, near_columns) + abs(rows - near_rows) + abs(columns - near_columns)


@lru_cache(maxsize=65536)
def _near_gap(shape: int, other: int, rows: int, columns: int) -> int:
    return min([abs(rows + c - a) + abs(columns + d - b) for a, b in OFFSETS[shape] for c, d in OFFSETS[other]])


def _collisions(scene: Scene, aspect: str) -> Iterator[int]:
    """The objects that stick out, overlap, merge with one of their colour, or have no room for their mark."""
    if aspect == "mark":
        occupied, grey = scenes.union(scene.pieces), 0
        for index, piece in enumerate(scene.pieces):
            if piece.mark:
                cells = scenes.mark_cells(piece, piece.mark, scene, occupied)
                if not cells or scenes.with_sides(cells) & grey:
                    yield index
                grey |= cells
        return
    occupied, by_color = 0, [0] * 10
    for index, piece in enumerate(scene.pieces):
        if aspect != "color" and min(scenes.edge_gaps(piece, scene)) < 0:
            yield index
            continue
        cells, alike = scenes.cells_of(piece), by_color[piece.color]
        if cells & occupied or (alike and scenes.with_corners(cells) & alike):
            yield index
        occupied |= cells
        by_color[piece.color] = alike | cells


def _situations(view: View, step: Step, results: list[Any]) -> Iterator[tuple[int, Hashable]]:
    """What each object shows: the truth of each term, and the value and the event of its action."""
    selected, scene, aspect = view.selected(step.condition), view.scene, step.aspect
    masks = [view.meeting(term) for term in step.condition.terms]
    for ref in (term.test.ref for term in step.condition.terms if term.test.ref):
        yield from ((index, (ref, "none")) for index, to in enumerate(view.picked(ref)) if to is None)
    for index, piece in enumerate(view.pieces):
        yield index, tuple([mask >> index & 1 for mask in masks])
        action, result = step.action if selected >> index & 1 else step.otherwise, results[index]
        if aspect in ("color", "shape"):
            yield index, result
        if action is None:
            continue
        if action.ref and view.picked(action.ref)[index] is None:
            yield index, (action, "none")
        elif action.name in ("recolor", "reshape"):
            yield index, (action, "done")
        elif action.name == "translate":
            yield index, (action, result != piece.color)
        elif action.name == "outline":
            yield index, (action, scenes.has_hole(piece.shape))
        elif aspect == "shape":
            yield index, (action, piece.shape)
        elif aspect != "presence" and (direction := view.directions(action)[index]) is not None:
            yield index, (action, direction)
            if action.counted:
                yield index, (action, "count", view.counts(action.counted)[index])
            if action.name == "slide":
                stopped = view.free_run(index, direction) < scenes.edge_gaps(piece, scene)[direction]
                yield index, (action, "blocked", stopped)
            if action.name == "ray":
                ends = [scenes.mark_cells(piece, result, scene, cells) for cells in (0, scenes.union(view.pieces))]
                yield index, (action, "blocked", ends[0] != ends[1])
