"""The checks of a family's puzzles: their declaration, their generator, their splits and their files."""

import json
import math
import os
import pickle
import re
import subprocess
import sys
import tempfile
from itertools import chain, combinations, product
from pathlib import Path
from typing import Any

import numpy as np

from avr_gym.core import references
from avr_gym.core.family import FAMILIES, Family
from avr_gym.core.randomness import SPLITS, short_hash
from avr_gym.core.task import NO_TARGET, DiscreteTask
from avr_gym.export import export
from avr_gym.export.formats import formats_of
from avr_gym.registry import make, task_type
from avr_gym.session import Session
from avr_gym.testing.measurements import earned_blindly
from avr_gym.testing.trial import Trial, answered, at_level, require, solution_of

_CHANCE_OF_A_FALSE_ALARM = 0.001

_OTHER_PROCESS = """
import importlib, json, pickle, sys
importlib.import_module(sys.argv[1])
from avr_gym.testing.generation import fingerprints
print(json.dumps(fingerprints(*pickle.load(sys.stdin.buffer))))
"""


def check_declaration(trial: Trial) -> None:
    """The task's name is well formed, and every reference of its family loads."""
    task = make(trial.env_id, **trial.settings).task
    require(re.fullmatch(r"[\w-]+-v\d+", task.name), f"the task's name must read like `name-v0`, not {task.name!r}")
    if family := _declaring(trial.env_id):
        require(family.puzzles == task.name, f"the family's `puzzles` must be the task's name, {task.name!r}")
        for reference in filter(None, [*family.agents.values(), family.teacher, *family.presets.values()]):
            references.load(family.reference(reference))


def _declaring(env_id: str) -> Family | None:
    return next((family for family in FAMILIES.values() if env_id in family.tasks), None)


def check_dials(trial: Trial) -> None:
    """Each dial of the ladder is a control."""
    task = task_type(trial.env_id)
    if task.ladder:
        missing = sorted({"difficulty", *task.ladder.rows[0]._fields} - task.controls_type.model_fields.keys())
        require(not missing, f"`controls_type` needs a field for the difficulty and each dial; it lacks {missing}")


def fingerprints(trial: Trial, indices: list[int]) -> dict[str, str]:
    """For each puzzle's id in each view, a hash of its content, its first text and its picture."""
    found = {}
    for _, env in chain.from_iterable(map(trial.by_level, trial.views())):
        for index in indices:
            episode = Session(env, index).episode
            content = json.dumps([episode.puzzle.to_dict(), episode.puzzle.digest(), episode.prompt], sort_keys=True)
            found[episode.puzzle_id] = short_hash(content.encode() + episode.picture.tobytes())
    return found


def check_determinism(trial: Trial) -> None:
    """An id gives the same puzzle, text and picture in any order and in another process."""
    advice = "draw only from `stream(puzzle_id)`, keep no state, and never depend on the order of a set"
    indices = list(range(trial.puzzles))
    first = fingerprints(trial, indices)
    require(first == fingerprints(trial.anew(), indices[::-1]), f"one id gives two puzzles or pictures: {advice}")
    family = _declaring(trial.env_id)
    module = family.package if family else task_type(trial.env_id).__module__
    require(module != "__main__", "another process must import the task, so move it from the script into a module")
    # With another seed, a set of strings has another order.
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    done = subprocess.run(
        [sys.executable, "-c", _OTHER_PROCESS, module],
        input=pickle.dumps((trial.anew(), indices[::-1])),
        env=os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
    )
    require(not done.returncode, f"another process cannot play it: {done.stderr.decode(errors='replace')[-500:]}")
    require(first == json.loads(done.stdout.splitlines()[-1]), f"another process gets other puzzles: {advice}")


def check_splits(trial: Trial) -> None:
    """The splits share no digest and no picture, and most puzzles of a level differ."""
    seen: dict[str, set[str | int]] = {split: set() for split in SPLITS}
    for split in SPLITS:
        for level, env in trial.by_level(trial.settings | {"split": split}):
            drawn = [env.catalog.get(index)[1] for index in range(trial.sample)]
            require(
                {puzzle.split for puzzle in drawn} == {split}, f"asked for {split}, it gives another split's puzzle"
            )
            digests = {puzzle.digest() for puzzle in drawn}
            require(
                2 * len(digests) > trial.sample,
                f"only {len(digests)} of {trial.sample} puzzles differ{at_level(level)}",
            )
            # A digest that holds the id or the split would hide a shared puzzle, and a picture does not.
            seen[split] |= digests | {hash(env.task.picture(puzzle).tobytes()) for puzzle in drawn}
    for one, other in combinations(SPLITS, 2):
        require(
            not seen[one] & seen[other], f"{one} and {other} share a puzzle: take the split from `split_of(content)`"
        )


def check_blind(trial: Trial) -> None:
    """Answers that ignore the puzzle earn no more than the limits allow, but for luck."""
    from scipy.special import bdtrc  # Slow to import, and `determinism` starts a process that has no use for it.

    task, chance = make(trial.env_id, **trial.settings).task, 0.0
    if task.shows_choices or isinstance(task, DiscreteTask):
        rng = np.random.default_rng(0)
        chance = 1 / len({json.dumps(task.sample_answer(rng)) for _ in range(1000)})
    limits = {"accuracy": max(trial.max_blind_accuracy, chance), "reward": max(trial.max_blind_reward, chance)}
    for level, env in trial.by_level(trial.settings):
        for way, earned in earned_blindly(env, trial.sample).items():
            for name, limit in limits.items():
                mean = getattr(earned, name)
                # No reward between 0 and 1 varies more than one that is 0 or 1, so the binomial test serves both.
                luck = bdtrc(math.floor(mean * earned.puzzles + 1e-9) - 1, earned.puzzles, min(limit, 1))
                problem = (
                    f"a {way} answer has a mean {name} of {mean:.2f}{at_level(level)}, and the limit is {limit:.2f}"
                )
                require(luck > _CHANCE_OF_A_FALSE_ALARM, f"{problem}: spread the answers, or pay less for wrong ones")


def check_targets(trial: Trial) -> None:
    """The targets for supervised networks are the declared ones, with one shape and within their classes."""
    shapes: dict[str, tuple[int, ...]] = {}
    for _, env in trial.by_level(trial.settings):
        declared = env.task.target_classes
        for index in range(trial.puzzles):
            arrays = env.task.targets(env.catalog.get(index)[1])
            require(arrays.keys() == declared.keys(), f"`targets` must return {list(declared)}, as in `target_classes`")
            for name, array in arrays.items():
                require(shapes.setdefault(name, array.shape) == array.shape, f"the target {name} changes its shape")
                require(
                    array.dtype == np.int64 and np.isin(array, [NO_TARGET, *range(len(declared[name]))]).all(),
                    f"the target {name} must be int64, and hold numbers of its classes or {NO_TARGET}",
                )


def check_export(trial: Trial) -> None:
    """Each format reads back with the same pictures, splits and answers."""
    controls = task_type(trial.env_id).controls_type.model_fields
    shown = {name: value for name, value in trial.settings.items() if name not in (*controls, "split")}
    # The rows for verl are prompts to train on, which nothing reads back.
    formats = [name for name in formats_of(task_type(trial.env_id)) if not name.startswith("verl")]
    for name, split in product(formats, SPLITS):
        settings: dict[str, Any] = trial.settings | {"split": split}
        with tempfile.TemporaryDirectory() as folder:
            export(trial.env_id, Path(folder, "out"), format=name, size=trial.puzzles, **settings)
            original = trial.sharing(make(trial.env_id, **settings))
            read = make(trial.env_id, source=Path(folder, "out"), **shown)
            copies = [Session(read, index) for index in range(read.num_puzzles or 0)]
            require(len(copies) == trial.puzzles, f"{trial.puzzles} were written as {name}, and {len(copies)} read")
            for before in (Session(original, index) for index in range(trial.puzzles)):
                where = f"{before.puzzle_id} is read back from {name}"
                after = next(
                    (one for one in copies if np.array_equal(one.episode.picture, before.episode.picture)), None
                )
                if after is None:
                    raise AssertionError(f"{where} with another picture")
                require(after.episode.puzzle.split == split, f"{where} in another split")
                require(answered(after, solution_of(before)).episode.correct, f"{where} with another answer")
