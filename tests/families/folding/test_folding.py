"""Holds the verdict and the proof equal to plain versions, which know a puzzle only by the words of its text view."""

import itertools
import math
import re
from functools import partial

import numpy as np
import pytest
from samples import first_puzzles

import avr_gym
from avr_gym.core.bits import packed
from avr_gym.families.folding import bitsets, paper, perception, proof, wording
from avr_gym.families.folding.puzzle import Evidence, Hidden
from avr_gym.families.folding.rules import SHAPES, TURNS, Fold, Hole, all_folds, index_of, moved, opened

DOTS = 5
"""Pixels a cell."""


def bitmap(*rows):
    return np.array([[mark == "#" for mark in row] for row in rows])


TRIANGLE = bitmap(".....", "..#..", ".###.", ".###.", ".....")
P = bitmap(".....", ".##..", ".#...", ".#...", ".....")
BITMAPS = {
    "round": bitmap(".....", "..#..", ".###.", "..#..", "....."),
    "square": bitmap(".....", ".###.", ".###.", ".###.", "....."),
    **{name: np.rot90(TRIANGLE, -turns) for turns, name in enumerate(["up", "right", "down", "left"])},
    **{name: np.rot90(P, -turns) for turns, name in enumerate(["up-right", "right-down", "down-left", "left-up"])},
    **{name: np.rot90(P[:, ::-1], -n) for n, name in enumerate(["up-left", "right-up", "down-right", "left-down"])},
}


def shifted(layers, down, right):
    return np.roll(layers, (down, right), axis=(1, 2))


def fold_pixels(layers, words, size):
    """Layers of numbered pixels after one step, or None if paper leaves the table for the margin around it."""
    side = size * DOTS
    if words.startswith("Turn"):
        return np.rot90(layers, 2 if "half" in words else 1 if "anticlockwise" in words else -1, axes=(1, 2))
    y, x = np.ogrid[-side : 2 * side, -side : 2 * side]
    way, number = words.split()[1], int(re.search(r"-?\d+", words)[0])
    if "rows" in words:
        beyond, mirrored = y + 0.5 - number * DOTS, shifted(layers[:, ::-1], 2 * number * DOTS - side, 0)
    elif "columns" in words:
        beyond, mirrored = x + 0.5 - number * DOTS, shifted(layers[:, :, ::-1], 0, 2 * number * DOTS - side)
    elif "row - column" in words:
        beyond, mirrored = y - x - number * DOTS, shifted(layers.swapaxes(1, 2), number * DOTS, -number * DOTS)
    else:
        shift = (number - 1) * DOTS - side
        beyond, mirrored = y + x + 1 - side - shift, shifted(layers[:, ::-1, ::-1].swapaxes(1, 2), shift, shift)
    beyond = beyond if way.startswith(("down", "right")) else -beyond
    folded = np.concatenate([layers * (beyond >= 0), mirrored * (beyond > 0)])
    on_table = np.count_nonzero(folded[:, side:-side, side:-side])
    return folded[folded.any(axis=(1, 2))] if on_table == side * side else None


def flat_pixels(size):
    side = size * DOTS
    return np.pad(np.arange(1, side * side + 1, dtype=np.int16).reshape(side, side), side)[None]


def punch_pixels(layers, punches, size):
    """The holes of the opened sheet, or None if a punch misses the paper or touches a crease."""
    side, removed = size * DOTS, []
    for row, column, shape in punches:
        top, left = side + (row - 1) * DOTS, side + (column - 1) * DOTS
        under = layers[:, top : top + DOTS, left : left + DOTS]
        under = under[under.any(axis=(1, 2))]
        if not len(under) or not under.all():
            return None
        removed += under[:, BITMAPS[shape]].ravel().tolist()
    sheet = np.isin(np.arange(1, side * side + 1), removed).reshape(size, DOTS, size, DOTS).swapaxes(1, 2)
    return {
        (row + 1, column + 1, next(name for name, look in BITMAPS.items() if (look == sheet[row, column]).all()))
        for row, column in np.argwhere(sheet.any(axis=(2, 3))).tolist()
    }


def folded_pixels(size, steps):
    layers = flat_pixels(size)
    for step in steps:
        layers = fold_pixels(layers, wording.step_words(step), size)
    return layers


def explains(layers, evidence, size):
    """Whether folded pixels give a test sheet."""
    if evidence.kind == "paired":
        holes = {letter: (row, column, "round") for row, column, letter in evidence.holes}
        return all(
            holes[letter] in (punch_pixels(layers, [(row, column, "round")], size) or ())
            for row, column, letter in evidence.punches
        )
    if evidence.kind == "unpaired":
        made = [punch_pixels(layers, [punch], size) or set() for punch in evidence.punches]
        return all(len(holes & set(evidence.holes)) == 1 for holes in made)
    tested = punch_pixels(layers, evidence.punches, size) or set()
    return set(evidence.holes) <= tested if evidence.kind == "patched" else set(evidence.holes) == tested


puzzles = partial(first_puzzles, "Folding-v0", split="test")


def task_with(**settings):
    return avr_gym.make("Folding-v0", **settings).task


def judged(task, puzzle, holes):
    given = [dict(zip(("row", "column", "shape"), hole)) for hole in holes]
    return task.judge(puzzle, task.answer_type.model_validate({"holes": given}))


@pytest.mark.parametrize("difficulty", range(10))
def test_the_verdict_agrees_with_folded_pixels_on_right_answers_and_near_misses(difficulty):
    task = task_with(difficulty=difficulty)
    for puzzle in puzzles(8 if difficulty < 7 else 2, difficulty=difficulty):
        question, size = puzzle.question, puzzle.question.size
        layers = folded_pixels(size, puzzle.steps)
        holes = sorted(punch_pixels(layers, question.punches, size), reverse=True)
        assert judged(task, puzzle, holes)[:2] == (True, 1)
        assert len(holes) <= 12
        (row, column, shape), *rest = holes
        free = next(
            cell for cell in itertools.product(range(1, size + 1), repeat=2) if cell not in [h[:2] for h in holes]
        )
        other = SHAPES[SHAPES.index(shape) ^ 1]
        for miss in (rest, [*holes, (*free, shape)], [*rest, (*free, shape)], [*rest, (row, column, other)]):
            verdict = judged(task, puzzle, miss)
            assert not verdict.correct
            assert verdict.reward <= 0.5
            assert verdict.mistakes
            assert verdict.metrics["iou"] < 1
        assert judged(task, puzzle, question.punches).reward == 0
        if evidence := question.evidence:
            assert explains(layers, evidence, size)
            assert not {hole.cell for hole in evidence.punches} & {hole.cell for hole in question.punches}


def language(words, size):
    """What a step may be, as the prompt tells it."""
    if words == "A hidden turn":
        return ["Turn a quarter clockwise", "Turn by half", "Turn a quarter anticlockwise"]
    if words != "A hidden fold":
        return [words]
    creases = [
        (("up", "down"), [f"rows {n}" for n in range(1, size)]),
        (("left", "right"), [f"columns {n}" for n in range(1, size)]),
        (("up-left", "down-right"), [f"row + column = {n}" for n in range(2, 2 * size + 1)]),
        (("up-right", "down-left"), [f"row - column = {n}" for n in range(1 - size, size)]),
    ]
    return [f"Fold {way} over {line}" for ways, lines in creases for way in ways for line in lines]


def all_foldings(layers, steps, size):
    if not steps:
        yield layers
        return
    for words in language(steps[0], size):
        if (folded := fold_pixels(layers, words, size)) is not None:
            yield from all_foldings(folded, steps[1:], size)


@pytest.mark.parametrize(
    "dials",
    [
        {"size": 5, "folds": 2, "hidden": 2, "turns": 0, "test_sheet": "whole", "test_punches": 1},
        {"size": 5, "folds": 2, "hidden": 2, "turns": 1, "test_sheet": "patched", "test_punches": 3},
        {"size": 6, "folds": 3, "hidden": 1, "turns": 2, "test_sheet": "patched", "shapes": "flags"},
        {"size": 5, "folds": 2, "hidden": 2, "turns": 1, "test_sheet": "paired", "test_punches": 2},
        {"size": 5, "folds": 3, "hidden": 2, "turns": 0, "test_sheet": "paired", "test_punches": 2},
        {"size": 5, "folds": 2, "hidden": 2, "turns": 1, "test_sheet": "unpaired", "test_punches": 2},
        {"size": 5, "folds": 3, "hidden": 2, "turns": 0, "test_sheet": "unpaired", "test_punches": 3},
    ],
)
def test_every_explanation_that_brute_force_finds_gives_the_one_answer(dials):
    for puzzle in puzzles(4, difficulty=5, **dials):
        size, steps, punches, evidence = puzzle.question
        answers = []
        for layers in all_foldings(flat_pixels(size), [wording.step_words(step) for step in steps], size):
            if explains(layers, evidence, size):
                answers.append(punch_pixels(layers, punches, size))
        assert answers
        assert all(answer == set(puzzle.holes) for answer in answers)


def test_the_search_misses_no_explanation_of_weak_evidence():
    for puzzle in puzzles(3, difficulty=5, size=5, folds=2, hidden=2, test_punches=2):
        size, steps, _punches, evidence = puzzle.question
        weak, plain = evidence._replace(holes=evidence.holes[:1]), set()
        for layers in all_foldings(flat_pixels(size), [wording.step_words(step) for step in steps], size):
            tested = punch_pixels(layers, weak.punches, size)
            if tested and weak.holes[0] in tested:
                plain.add(frozenset(tested))
        fast = {frozenset(opened(size, one, weak.punches)) for one in proof.fits(size, steps, weak).sequences()}
        assert len(plain) > 5
        assert plain <= fast


@pytest.mark.parametrize("difficulty", range(10))
def test_no_step_can_be_left_out(difficulty):
    for puzzle in puzzles(10 if difficulty < 7 else 2, difficulty=difficulty):
        for at in range(len(puzzle.steps)):
            rest = puzzle.steps[:at] + puzzle.steps[at + 1 :]
            assert opened(puzzle.level.size, rest, puzzle.question.punches) != puzzle.holes


def test_no_two_holes_of_a_patched_sheet_mirror_each_other_in_the_first_crease():
    for puzzle in puzzles(20, difficulty=6):
        cells = {hole.cell for hole in puzzle.question.evidence.holes}
        assert not cells & {puzzle.steps[0].mirror(cell) for cell in cells}


@pytest.mark.parametrize("difficulty", [7, 8, 9])
def test_one_hole_of_each_punch_gives_no_layer_and_no_crease_away(difficulty):
    for puzzle in puzzles(3, difficulty=difficulty):
        size, depth, evidence = puzzle.level.size, puzzle.level.depth, puzzle.question.evidence
        trips = []
        for start in evidence.holes:
            hole, flaps = start, set()
            for at, step in enumerate(puzzle.steps):
                if puzzle.question.steps[at] == Hidden("fold") and step.past(hole.cell) < 0:
                    flaps.add(at)
                hole = moved(hole, step, size)
            assert len(flaps) >= (3 if difficulty == 7 else 4)
            trips.append((start, hole, flaps))
        assert sorted(end for _, end, _ in trips) == list(evidence.punches)
        for (start, end, flaps), (other, other_end, other_flaps) in itertools.combinations(trips, 2):
            assert 0 < math.dist(end.cell, other_end.cell) < math.dist(start.cell, other.cell) - 1e-9
            assert len(flaps ^ other_flaps) >= depth
        assert len({hole.shape for hole in evidence.holes}) == (1 if difficulty == 9 else len(trips))
        diagonal = [step.diagonal for step in puzzle.steps if isinstance(step, Fold)]
        assert min(diagonal.count(True), diagonal.count(False)) >= 2
        assert set(diagonal[-3:]) == {True, False}


@pytest.mark.parametrize("kind", ["patched", "paired"])
def test_punches_in_every_corner_of_a_folded_sheet_have_no_explanation(kind):
    corners = tuple(Hole(*cell, mark) for cell, mark in zip([(1, 1), (1, 8), (8, 1), (8, 8)], "ABCD"))
    assert not len(proof.fits(8, [Hidden("fold")] * 4, Evidence(corners, corners, kind)).choices)


def test_the_search_of_pairs_drops_only_what_breaks_a_pair():
    for puzzle in puzzles(4, difficulty=7, size=8, folds=3, test_punches=3, depth=1, crossings=1):
        size, steps, _punches, evidence = puzzle.question
        punches, holes = (tuple(hole for hole in part if hole.shape in "AB") for part in evidence[:2])
        weak = evidence._replace(punches=punches, holes=holes)
        unlettered = proof.fits(size, steps, weak._replace(kind="patched")).sequences()
        plain = {one for one in unlettered if set(holes) <= set(opened(size, one, punches))}
        assert 1 < len(plain) < len(unlettered)
        assert set(proof.fits(size, steps, weak).sequences()) == plain


@pytest.mark.parametrize("kind", ["paired", "unpaired"])
def test_the_search_of_pairs_finds_the_sequences_that_brute_force_finds(kind):
    dials = {"size": 6, "folds": 4, "hidden": 4, "test_sheet": kind, "test_punches": 3, "depth": 1, "crossings": 1}
    for puzzle in puzzles(1, difficulty=7, **dials):
        size, evidence = puzzle.question.size, puzzle.question.evidence
        steps = (puzzle.steps[0], *[Hidden("fold")] * 3)
        plain = [((), paper.flat(size), evidence.holes)]
        for options in ([puzzle.steps[0]], *[all_folds(size)] * 3):
            plain = [
                ((*folds, fold), after, [moved(hole, fold, size) for hole in holes])
                for folds, places, holes in plain
                for fold in options
                if all(fold.past(hole.cell) for hole in holes)
                and (after := paper.quarter_map(size, fold)[places]).min() >= 0
            ]
        wanted = {folds for folds, _, holes in plain if sorted(holes) == list(evidence.punches)}
        found = set(proof.fits(size, steps, evidence).sequences())
        assert puzzle.steps in wanted <= found
        assert all(set(evidence.holes) <= set(opened(size, one, evidence.punches)) for one in found)


@pytest.mark.parametrize("kind", ["paired", "unpaired"])
def test_grouping_halves_changes_no_result(kind):
    """The search of a patched sheet compares all halves, and finds all that bring each hole to any punch."""
    dials = {"size": 8, "folds": 4, "hidden": 4, "test_sheet": kind, "test_punches": 6, "depth": 1, "crossings": 1}
    dropped = 0
    for puzzle in puzzles(3, difficulty=7, **dials):
        evidence, steps = puzzle.question.evidence, [Hidden("fold")] * 5
        loose = proof.fits(8, steps, evidence._replace(kind="patched"))
        ends = loose.ends[:, [index_of(hole.cell, 8) for hole in evidence.holes]]
        if kind == "paired":
            goals = {punch.shape: index_of(punch.cell, 8) for punch in evidence.punches}
            kept = (ends == [goals[hole.shape] for hole in evidence.holes]).all(axis=1)
        else:
            kept = (np.sort(ends) == [index_of(punch.cell, 8) for punch in evidence.punches]).all(axis=1)
        assert kept.sum() > 20
        dropped += np.count_nonzero(~kept)
        assert sorted(proof.fits(8, steps, evidence).choices.tolist()) == sorted(loose.choices[kept].tolist())
    assert dropped


@pytest.mark.parametrize("width", [1, 2, 5])
def test_joining_rows_that_begin_alike_finds_what_joining_each_row_finds(width):
    rng = np.random.default_rng(width)
    needs, flags = rng.integers(4, size=(300, width)), rng.random((4, 150)) < 0.6
    found = [pair for rows, bits in bitsets.joined(needs, packed(flags)) for pair in zip(rows, bits)]
    assert np.array_equal(sorted(found), np.argwhere(flags[needs].all(axis=1)))


@pytest.mark.parametrize("size", [5, 6])
def test_an_outline_moves_as_its_quarters_do(size):
    places = paper.stages(size, [Fold("down", 5), Fold("down-right", 10)])[-1]
    outline = paper.outline_of(places)
    for step in (*all_folds(size), *TURNS):
        (moves, falls), after = paper.moving(size, step), paper.quarter_map(size, step)[places]
        assert bool(outline & falls) == (paper.OFF_THE_TABLE in after)
        if not outline & falls:
            assert outline & ~moves | paper.landing(size, outline & moves, step) == paper.outline_of(after)


def test_hidden_steps_leave_no_trace_in_what_is_shown():
    task, (puzzle, other) = task_with(view="both"), puzzles(2, difficulty=7)
    swapped = puzzle._replace(steps=other.steps, holes=other.holes)
    assert np.array_equal(task.picture(puzzle), task.picture(swapped))
    assert task.statement(puzzle) == task.statement(swapped)


@pytest.mark.parametrize(
    "dials",
    [
        {"difficulty": (0, 9)},
        {"difficulty": 3, "size": 16, "folds": 8, "turns": 3, "punches": 1},
        {"difficulty": 5, "size": 16, "folds": 8, "hidden": 2, "turns": 3, "shapes": "flags"},
        {
            "difficulty": 7,
            "size": 16,
            "folds": 7,
            "hidden": 4,
            "turns": 3,
            "test_punches": 8,
            "depth": 1,
            "crossings": 1,
        },
        {"difficulty": 7, "turns": 1, "hidden_turn": True, "test_punches": 12, "depth": 1, "crossings": 1},
        {"difficulty": 7, "folds": 4, "test_sheet": "unpaired", "depth": 1, "crossings": 2, "split": "train"},
        {"difficulty": 3, "size": 7, "folds": 2},
    ],
)
def test_both_views_show_the_whole_question(dials):
    task = task_with(view="both", **dials)
    for puzzle in puzzles(6, **dials):
        assert perception.see(task.picture(puzzle)) == wording.read(task.statement(puzzle)) == puzzle.question


@pytest.mark.parametrize("dials", [{"difficulty": 0}, {"difficulty": 9}, {"difficulty": 6, "folds": 5, "hidden": 2}])
def test_stored_captions_are_those_that_a_zoom_draws(dials):
    task, (puzzle,) = task_with(**dials), puzzles(1, **dials)
    picture = task.picture(puzzle)
    assert np.array_equal(picture, task.detail(puzzle, picture, task.frame.whole))


HELD_OUT = {
    "more_folds": lambda puzzle: sum(isinstance(step, Fold) for step in puzzle.steps) > 4,
    "diagonal": lambda puzzle: any(isinstance(step, Fold) and step.diagonal for step in puzzle.steps),
    "larger_sheet": lambda puzzle: puzzle.question.size > 12,
}


@pytest.mark.parametrize("regime", HELD_OUT)
@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_what_a_regime_holds_out_is_in_every_test_puzzle_and_no_other(regime, split):
    for difficulty in range(10):
        for puzzle in puzzles(2 if difficulty < 7 else 1, regime=regime, split=split, difficulty=difficulty):
            assert HELD_OUT[regime](puzzle) == (split == "test")


def test_level_0_has_a_thousand_test_puzzles():
    assert len({puzzle.digest() for puzzle in puzzles(4000, difficulty=0)}) >= 1000


def test_dials_that_allow_no_puzzle_are_refused():
    with pytest.raises(avr_gym.UserError, match="too much at once"):
        puzzles(1, difficulty=0, folds=8)
