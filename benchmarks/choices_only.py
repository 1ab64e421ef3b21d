"""What the choices of `singleton_center` tell to someone who knows how they are made: python -m benchmarks.choices_only

Each wrong choice is an earlier one with one attribute changed that is still the answer's. So the chance of these eight
can be computed for each of them as the answer, by summing over the orders in which the others could have come.
"""

import numpy as np

import avr_gym
from avr_agents.analysis import statistics
from avr_agents.reports.text import cells

PUZZLES = 5000
CHOICES = 8
ATTRIBUTES = ("shape", "size", "color")


def likelihood(values: np.ndarray, levels: np.ndarray, answer: int) -> np.ndarray:
    """For each puzzle, the chance of its choices (`values`: puzzle, choice, attribute) if this one is the answer."""
    unchanged = values == values[:, [answer]]
    differs = values[:, :, None] != values[:, None]
    per_value = unchanged / np.maximum(unchanged.sum(2, keepdims=True), 1) / (levels - 1)
    # The chance that a draw from one choice gives another; and, for each, that a draw from it gives anything.
    step = (differs * per_value[:, :, None]).sum(3) * (differs.sum(3) == 1)
    fertile = unchanged.any(2)
    chance = np.zeros((1 << CHOICES, len(values)))
    chance[1 << answer] = 1
    for made in range((1 << CHOICES) - 1):
        if made >> answer & 1:
            members = [choice for choice in range(CHOICES) if made >> choice & 1]
            reached = step[:, members].sum(1)
            new = fertile[:, members].sum(1) - reached[:, members].sum(1)  # A repeat is drawn again.
            for choice in set(range(CHOICES)) - set(members):
                chance[made | 1 << choice] += chance[made] * reached[:, choice] / new
    return chance[-1]


def main() -> None:
    settings = {"layouts": "singleton_center", "image_size": 40}
    data = avr_gym.dataset("RavenFairDiscrete-v0", split="test", size=PUZZLES, targets=ATTRIBUTES, **settings)
    values, answers = [], []
    for item in data:
        values.append(np.stack([item["targets"][name][-CHOICES:, 0] for name in ATTRIBUTES], 1))
        answers.append(item["target"])
    levels = np.array([len(data.target_classes[name]) for name in ATTRIBUTES])
    picked = np.argmax([likelihood(np.array(values), levels, answer) for answer in range(CHOICES)], 0)
    value, interval, _ = cells(statistics.mean((picked == answers).astype(float), np.arange(PUZZLES)))
    print(f"The likeliest answer, given the choices alone, is right in {value} ({interval}) of {PUZZLES:,} puzzles")


if __name__ == "__main__":
    main()
