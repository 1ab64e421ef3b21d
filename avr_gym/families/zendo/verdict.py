"""Judges a rule. Right and wrong are exact; only the partial credit is measured on a sample."""

from avr_gym.core.task import Judgement
from avr_gym.families.zendo import wording
from avr_gym.families.zendo.board import Board, Scene
from avr_gym.families.zendo.equivalence import counterexample
from avr_gym.families.zendo.puzzle import ZendoPuzzle
from avr_gym.families.zendo.tables import pool_of, share_of
from avr_gym.scene_rules import Rule, holds

MOST_PARTIAL_CREDIT = 0.5


def refutation(truth: Rule, answer: Rule, board: Board) -> Scene | None:
    """A legal scene on which two rules differ, or None if there is none. The pool has a small one for most answers."""
    if answer == truth:
        return None
    pool = pool_of(board)
    scene = pool.first(pool.truth(truth) ^ pool.truth(answer))
    return counterexample(truth, answer, board) if scene is None else scene


def judge(puzzle: ZendoPuzzle, answer: Rule) -> Judgement:
    scene = refutation(puzzle.rule, answer, puzzle.level.board)
    if scene is None:
        return Judgement(True, 1.0, metrics={"scenes_right": 1.0})
    pool = pool_of(puzzle.level.board)
    truth, given = pool.truth(puzzle.rule), pool.truth(answer)
    # Both labels weigh the same, so a rule that ignores the scene gets a half, which earns nothing.
    right = (share_of(given & truth) / share_of(truth) + share_of(~given & ~truth) / share_of(~truth)) / 2
    sides = "follows the hidden rule, but not the answer's", "follows the answer's rule, but not the hidden one"
    mistake = f"this scene {sides[holds(answer, scene)]}: {wording.say_scene(scene)}"
    reward = MOST_PARTIAL_CREDIT * max(2 * right - 1, 0) ** 2
    return Judgement(False, reward, metrics={"scenes_right": right}, mistakes=(mistake,))
