"""What each tool gains a fixed observer on hard scenes: python -m benchmarks.tool_gains [EPISODES]"""

import dataclasses
import sys
import tempfile

import cv2
import numpy as np

import avr_agents
from avr_agents.runs.comparison import compare
from avr_agents.runs.reader import Run
from avr_gym.core.boxes import Frame
from avr_gym.families.odd_one_out.solver import SaliencyAgent
from avr_gym.imaging.images import resize
from benchmarks.tables import table

HARD = {"features": "all", "feature_count": 1, "difficulty": (3, 4)}
TOOLS = ("zoom", "canny", "color", "reflect")
EYE_SIZE, EYE_NOISE, HAND_ERROR = 224, 2, 10


class LimitedObserver(SaliencyAgent):
    """`saliency` with three limits, the same for every picture and whichever tools are on.

    It sees 224 px, with noise of 2 levels, and the boxes that it drafts and submits all land off its aim by one offset
    an episode, with a standard deviation of 10 thousandths along each axis.
    """

    def act(self, obs):
        self.briefing = dataclasses.replace(self.briefing, frame=Frame(EYE_SIZE, EYE_SIZE))
        seen = resize(obs["image"], EYE_SIZE, EYE_SIZE)
        noise = np.random.default_rng([self.briefing.seed, self._steps]).normal(0, EYE_NOISE, seen.shape)
        return super().act({"image": (seen + noise).round().clip(0, 255).astype(np.uint8)})

    def play(self, image):
        answer = (yield from super().play(image))["arguments"]
        aim = np.array(answer["bbox"])
        landed = aim + np.tile(np.random.default_rng(self.briefing.seed).normal(0, HAND_ERROR, 2), 2)
        masked = yield from self.use("reflect", draft=answer | {"bbox": landed.tolist()})
        if masked is not None:
            x, y, width, height = cv2.boundingRect(
                (cv2.absdiff(masked, image).max(axis=2) > 10 * EYE_NOISE).view(np.uint8)
            )
            seen = np.array(self.briefing.frame.from_pixels((x, y, x + width, y + height)))
            landed -= np.tile((seen - aim).reshape(2, 2).mean(axis=0), 2)
        return {"name": "submit", "arguments": answer | {"bbox": landed.tolist()}}


def gains(observer, tool_sets, episodes):
    """For each set of tools: the accuracy, and its paired comparison with no tools."""
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for number, tools in enumerate([(), *tool_sets]):
            out = f"{folder}/{number}"
            avr_agents.evaluate(observer, "OddOneOut-v0", episodes=episodes, out=out, tools=list(tools), **HARD)
            runs.append(Run(out))
        accuracies = [run.summary["accuracy"] for run in runs]
        return list(zip(accuracies, [None, *(compare([run, runs[0]])[0] for run in runs[1:])]))


def main(episodes=400):
    tool_sets = [*((tool,) for tool in TOOLS), TOOLS]
    columns = [
        [
            f"{accuracy:.1%}"
            + (f" ({100 * gain.difference:+.1f}; {100 * gain.low:+.1f} to {100 * gain.high:+.1f})" if gain else "")
            for accuracy, gain in gains(observer, tool_sets, episodes)
        ]
        for observer in (LimitedObserver, SaliencyAgent)
    ]
    table(["tools", "limited observer", "`saliency`"], zip(["none", *(f"`{t}`" for t in TOOLS), "all four"], *columns))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
