"""Every check of `check_family` passes on a sound task, and fails on one that is broken in the way it looks for."""

import itertools
import pickle
from functools import partial

import numpy as np
import pytest
from counting import Counter, CountTask, Peek, generate

import avr_gym
from avr_gym import Family, UserError, testing
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import stream
from avr_gym.core.task import Budget, Judgement, Shown
from avr_gym.core.teacher import Teacher
from avr_gym.testing import CHECKS, CheckError, check_family

pytestmark = pytest.mark.usefixtures("own_registry")


def family(task=CountTask, **changes):
    declared = {"agents": {"solver": "counting:Counter"}, "puzzles": "count-v0"} | changes
    name = f"{task.__module__}:{task.__name__}"
    return Family("counting", name="count", title="Count", tasks={"Count-v0": name}, **declared)


def broken(**members):
    """A task that differs from the sound one in these members, and that a reference can name."""
    task = globals()["Broken"] = type("Broken", (CountTask,), members | {"__module__": __name__})
    return task


def judging(**changes):
    def judge(self, puzzle, answer):
        verdict = CountTask.judge(self, puzzle, answer)
        return verdict._replace(**{name: change(verdict) for name, change in changes.items()})

    return judge


def generating(function):
    return lambda self, split, controls: partial(function, split, self.ladder.levels(controls))


def in_turn(split, levels, puzzle_id, turns=itertools.count()):  # noqa: B008
    return generate(split, levels, f"{puzzle_id}/{next(turns)}")


def whatever_the_split(split, levels, puzzle_id):
    return generate("train", levels, puzzle_id)


def relabelled(split, levels, puzzle_id):
    return generate("train", levels, puzzle_id.replace(split, ""))._replace(split=split)


def few(split, levels, puzzle_id):
    return generate(split, levels, str(int(stream(puzzle_id)() * 3)))


def mostly_alike(split, levels, puzzle_id):
    return generate(split, levels, puzzle_id if stream(puzzle_id)() < 0.6 else "")


def pointing_out(self, puzzle, picture, draft):
    return Shown("Right." if self.judge(puzzle, draft).correct else "Wrong.")


def scribbling(self, puzzle, picture, draft):
    picture[0, 0] = 7
    return Shown("Noted.", picture)


class Telling(Peek):
    def placebo(self, episode):
        return self.run(episode)


class Careless(Teacher):
    def follow(self, puzzle, approach, draw):
        return ['<answer>{"cells": [0]}</answer>']


class Blinkered(Counter):
    def act(self, obs):
        return super().act(obs) if "image" in obs else None


def too_large(self, puzzle):
    return CountTask.picture(self, puzzle).repeat(1 + puzzle.difficulty, axis=0)


FAULTS = [
    ("declaration", {"name": "count"}, "name-v0"),
    ("declaration", {"name": "other-v0"}, "`puzzles` must be"),
    ("dials", {"controls_type": LadderControls}, "lacks ['black', 'looks']"),
    ("gymnasium", {"generator": generating(in_turn)}, ""),
    (
        "copies",
        {"generator": lambda self, split, controls: lambda key: generate(split, {0: self.ladder.rows[0]}, key)},
        "lambda",
    ),
    ("copies", {"generator": generating(in_turn)}, "keep no state"),
    ("determinism", {"generator": generating(in_turn)}, "one id gives two"),
    ("splits", {"generator": generating(whatever_the_split)}, "another split's"),
    ("splits", {"generator": generating(relabelled)}, "share a puzzle"),
    ("splits", {"generator": generating(few)}, "puzzles differ"),
    ("frame", {"picture": too_large}, "at difficulty 1"),
    ("answers", {"judge": judging(reward=lambda verdict: verdict.reward / 2)}, "must be right and earn 1"),
    ("answers", {"judge": judging(reward=lambda verdict: max(verdict.reward, 0.6))}, "earns 0.6"),
    ("answers", {"judge": lambda self, puzzle, answer: Judgement(True, 1)}, "every answer for right"),
    ("answers", {"sample_answer": lambda self, rng: {"other": 1}}, "malformed"),
    ("blind", {"generator": generating(mostly_alike)}, "a constant answer has a mean accuracy"),
    ("blind", {"judge": judging(reward=lambda verdict: max(verdict.reward, 0.4))}, "a random answer has a mean reward"),
    ("leaks", {"statement": lambda self, puzzle: str(len(puzzle.cells) + sum(puzzle.cells))}, "image view"),
    (
        "leaks",
        {"statement": lambda self, puzzle: f'{{"cells": {list(puzzle.cells)}}}' if self.shows_text else ""},
        "spells",
    ),
    (
        "leaks",
        {
            "level": lambda self, puzzle: puzzle.cells,
            "level_instructions": lambda self, level: "",
            "budget": lambda self, level: Budget(2 + sum(level)),
        },
        "level alone",
    ),
    ("leaks", {"show_draft": pointing_out}, "`reflect` tells"),
    ("tools", {"tools": (Telling,)}, "`placebo` of peek"),
    ("tools", {"show_draft": scribbling}, "on a copy"),
    ("targets", {"target_classes": {"parity": ("even", "odd")}}, "must return ['parity']"),
    ("targets", {"target_classes": {"a": "xy"}, "targets": lambda *_: {"a": np.array(2)}}, "numbers of its classes"),
    ("metrics", {"metrics": ()}, "does not declare: ['found']"),
    ("metrics", {"metrics": ("found", "speed")}, "must return ['speed']"),
    ("metrics", {"judge": judging(metrics=lambda verdict: {"found": np.nan})}, "finite"),
    ("score", {"generator": generating(in_turn)}, "gives another puzzle"),
    ("export", {"from_dict": lambda self, data, split: generate(split, {0: self.ladder.rows[0]}, "")}, "is read back"),
]
FAMILY_FAULTS = [
    ("declaration", {"teacher": "counting:Absent"}, "defines no Absent"),
    ("solver", {"agents": {}}, "must start with a solver"),
    ("solver", {"agents": {"solver": f"{__name__}:Blinkered"}}, "'view': 'text'"),
    ("teacher", {"teacher": f"{__name__}:Careless"}, "right answer"),
]


def problem(declared, check):
    with pytest.raises(CheckError) as caught:
        check_family(declared, only=[check])
    [(name, _, message)] = caught.value.problems
    assert name == check
    return message


def test_a_sound_task_passes_with_no_family():
    check_family("counting:CountTask")


def test_a_sound_family_passes_the_checks_of_its_declaration():
    check_family(family(), only=["declaration", "solver", "teacher"])


@pytest.mark.parametrize(("check", "members", "words"), FAULTS, ids=[f"{check}-{words}" for check, _, words in FAULTS])
def test_a_fault_of_the_task_is_named(check, members, words):
    assert words in problem(family(broken(**members)), check)


@pytest.mark.parametrize(("check", "changes", "words"), FAMILY_FAULTS)
def test_a_fault_of_the_family_is_named(check, changes, words):
    assert words in problem(family(**changes), check)


def test_puzzles_that_differ_between_processes_are_found():
    assert "another process gets other puzzles" in problem("counting:HashedTask", "determinism")


def test_every_check_is_shown_to_fail():
    assert {check for check, *_ in FAULTS + FAMILY_FAULTS} == CHECKS.keys()


def test_all_problems_are_reported_at_once_unless_skipped():
    declared = family(broken(metrics=(), tools=(Telling,)))
    with pytest.raises(CheckError, match=r"Count-v0 fails `tools`.*\nCount-v0 fails `metrics`") as caught:
        check_family(declared, only=["tools", "metrics", "frame"])
    assert pickle.loads(pickle.dumps(caught.value)).problems == caught.value.problems
    check_family(declared, only=["tools", "frame"], skip=["tools"])
    with pytest.raises(UserError, match="determinism"):
        check_family(declared, skip=["determinsm"])


def test_the_measurements_are_by_level():
    avr_gym.register(family(broken(generator=generating(few))))
    assert testing.solver_accuracy("Count-v0", 5) == {0: 1, 1: 1, 2: 1}
    assert testing.solver_accuracy("Count-v0", 5, difficulty=1, view="text") == {None: 1}
    assert testing.distinct_puzzles("Count-v0", 50) == {0: 3, 1: 3, 2: 3}
    blind = testing.blind_answers("Count-v0", 300)[2]
    assert blind["constant"].accuracy == pytest.approx(1 / 3, abs=0.08)
    assert blind["random"] == (0, 0, 300)
