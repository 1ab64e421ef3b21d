"""What answers earn that are given without looking, and what the choices alone give away.

python -m benchmarks.farming [official RAVEN-FAIR puzzles, as a folder or JSON Lines]
"""

import sys

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

import avr_gym
from avr_gym.families.odd_one_out import FEATURES
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.task import random_panel
from benchmarks.tables import table

PUZZLES = 5000
FOLDS = 5


def puzzles_of(env, count):
    return [env.catalog.get(index)[1] for index in range(count)]


def earned(env, puzzles, answer):
    """Mean reward and accuracy of an answer, or of a function from a puzzle to one."""
    read = env.task.answer_type.model_validate
    fixed = None if callable(answer) else read(answer)
    judged = [env.task.judge(puzzle, fixed or read(answer(puzzle))) for puzzle in puzzles]
    return np.mean([j.reward for j in judged]), np.mean([j.correct for j in judged])


def best(env_id, candidates, count, **settings):
    """The candidate that earns most on train puzzles. It is then measured on test puzzles."""
    env = avr_gym.make(env_id, **settings)
    puzzles = puzzles_of(env, count)
    return max(candidates, key=lambda answer: earned(env, puzzles, answer)[0])


def best_panels():
    rng, panels = np.random.default_rng(0), {}
    for layout in LAYOUTS:
        candidates = [random_panel(rng, layout).to_dict() for _ in range(100)]
        panels[layout] = best("RavenFair-v0", candidates, 150, layouts=[layout])
    return panels


def best_box():
    centres = [(cell + 0.5) * 1000 / 7 for cell in range(7)]
    boxes = [[x - r, y - r, x + r, y + r] for x in centres for y in centres for r in (30, 40, 55, 70)]
    answer = best("OddOneOut-v0", [{"bbox": box, "features": ["color"]} for box in boxes], 2000)
    return best("OddOneOut-v0", [answer | {"features": [feature]} for feature in FEATURES], 2000)


def gain_from_tools(env_id, answer, count=200):
    """The largest change of reward, over the puzzles, from first calling every tool."""
    env, gains = avr_gym.make(env_id, split="test"), []
    arguments = {"zoom": {"bbox": [0, 0, 500, 500]}, "reflect": {"draft": answer}}
    calls = [{"name": name, "arguments": arguments.get(name, {})} for name in env.tools]
    for index in range(count):
        puzzle_id, puzzle = env.catalog.get(index)
        for final in (answer, env.task.solution(puzzle)):
            gains.append(avr_gym.score(puzzle_id, [*calls, final], env_id) - avr_gym.score(puzzle_id, [final], env_id))
    return max(gains)


def blind_rows():
    panels, box = best_panels(), best_box()
    choice = best("RavenFairChoice-v0", [{"choice": n} for n in range(1, 9)], 2000)
    cell = best("OddOneOutDiscrete-v0", [{"cell": n} for n in range(49)], 2000)
    strategies = {
        "RavenFair-v0": {
            "best constant answer": best("RavenFair-v0", panels.values(), 1400),
            "best constant answer for each layout": lambda puzzle: panels[puzzle.layout],
            "blank panel": lambda puzzle: {"config_type": puzzle.layout, "objects": []},
        },
        "RavenFairChoice-v0": {"best constant answer (chance: 12.5%)": choice},
        "RavenFairDiscrete-v0": {"best constant answer (chance: 12.5%)": choice},
        "OddOneOut-v0": {
            "best constant answer": box,
            "whole-image box": box | {"bbox": [0, 0, 1000, 1000]},
            "best box, every feature": box | {"features": list(FEATURES)},
        },
        "OddOneOutDiscrete-v0": {"best constant answer (chance: 2.0%)": cell},
    }
    for env_id, answers in strategies.items():
        env = avr_gym.make(env_id, split="test")
        puzzles = puzzles_of(env, PUZZLES)
        for name, answer in answers.items():
            reward, right = earned(env, puzzles, answer)
            margin = 1.96 * np.sqrt(right * (1 - right) / PUZZLES)
            yield f"`{env_id}`", name, f"{reward:.3f}", f"{right:.1%} ± {100 * margin:.1f}"
        if env.tools:
            gain = gain_from_tools(env_id, next(iter(answers.values())))
            yield f"`{env_id}`", "every tool before the answer: largest gain", f"{gain:+.3f}", ""


def agreement(puzzle):
    """For each pair of choices, whether they share each attribute of each component."""
    described = [
        [
            value
            for part in map(choice.part, LAYOUTS[puzzle.layout].components)
            for value in (len(part), *(frozenset(item[field] for item in part) for field in range(4)))
        ]
        for choice in puzzle.choices
    ]
    return np.array([[[x == y for x, y in zip(a, b)] for b in described] for a in described])


def choice_features(puzzle):
    """How central each choice is among the others, and how it stands out in itself."""
    same = agreement(puzzle)
    distance = (~same).sum(axis=2)
    total = distance.sum(axis=1)
    own = [
        [len(choice.objects), *(len({item[field] for item in choice.objects}) for field in range(1, 5))]
        for choice in puzzle.choices
    ]
    by_count = [(same.sum(axis=1) == n).sum(axis=1) for n in range(1, 8)]
    by_distance = [(distance == d).sum(axis=1) for d in range(1, 6)]
    central = [total / 8, total == total.min(), distance.max(axis=1), np.eye(8)[np.minimum(by_distance[0], 7)]]
    return np.column_stack([*by_count, *by_distance, *central, own]).astype(float)


def giveaway(puzzles):
    """Accuracy from the choices alone: by majority of attributes, and by a cross-validated conditional logit."""
    targets, features = np.array([p.target for p in puzzles]), np.array([choice_features(p) for p in puzzles])
    majority = np.mean([agreement(p).sum(axis=(1, 2)).argmax() == p.target for p in puzzles])
    right = 0
    for fold in range(FOLDS):
        held = np.arange(len(puzzles)) % FOLDS == fold
        x, y = features[~held], np.eye(8)[targets[~held]]

        def loss(weights, x=x, y=y):
            logs = log_softmax(x @ weights, axis=1)
            return weights @ weights - (y * logs).sum(), 2 * weights + np.einsum("pc,pcf->f", np.exp(logs) - y, x)

        weights = minimize(loss, np.zeros(x.shape[2]), jac=True, method="L-BFGS-B").x
        right += ((features[held] @ weights).argmax(axis=1) == targets[held]).sum()
    return majority, right / len(puzzles)


def main():
    table(("id", "strategy", "mean reward", "right"), blind_rows())
    sets = {"ours": puzzles_of(avr_gym.make("RavenFairChoice-v0", split="test"), 3500)}
    for source in sys.argv[1:]:
        env = avr_gym.make("RavenFairChoice-v0", source=source)
        sets["official"] = puzzles_of(env, min(env.num_puzzles, 3500))
    rows = [
        (name, f"{len(puzzles):,}", *(f"{share:.1%}" for share in giveaway(puzzles))) for name, puzzles in sets.items()
    ]
    table(("choices", "puzzles", "attribute majority", "trained classifier"), rows)


if __name__ == "__main__":
    main()
