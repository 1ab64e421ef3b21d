"""The agent `solver`, which halves the rules that fit with each test."""

from typing import Any

from avr_gym.core.agent import Agent
from avr_gym.core.randomness import pick, stream
from avr_gym.families.zendo import wording
from avr_gym.families.zendo.answers import Experiment
from avr_gym.families.zendo.board import Scene
from avr_gym.families.zendo.levels import LADDER, Language
from avr_gym.families.zendo.perception import see
from avr_gym.families.zendo.proof import Example, Survivors, survivors, tests_allowed
from avr_gym.scene_rules import rule_to_json


class SolverAgent(Agent):
    """Tests until the rules that fit agree on every legal scene. If it gets no labels, it guesses one that fits."""

    def __init__(self) -> None:
        self._known: Survivors | None = None
        self._asked: Scene | None = None
        self._tests = 0

    def act(self, obs: dict[str, Any]) -> dict[str, Any]:
        if self._known is None or self._asked is None:
            self._known = self._start(obs)
        else:
            follows = next((side for side, label in wording.LABELS.items() if label in obs["text"]), None)
            known = None if follows is None else self._known.after(Example(self._asked, follows))
            if known is None or not known.count:
                return self._answer(self._known)
            self._known = known
        dealt = wording.read_deal(obs["text"])
        self._asked = self._known.best_test(dealt) if self._tests < self._most_tests() else None
        if self._asked is None:
            return self._answer(self._known)
        self._tests += 1
        return {"name": Experiment.name, "arguments": {"scene": self._asked.without(dealt).to_json()}}

    def _most_tests(self) -> int:
        return min(self.briefing.limits.get(Experiment.name, 0), self.briefing.max_steps - 1)

    def _language(self, prompt: str) -> Language:
        """A user's own prompt may not state the language. The budget then tells the level, unless it is theirs too."""
        budget = self.briefing.limits.get(Experiment.name)
        level = next((row for row in LADDER.rows if tests_allowed(row) == budget), LADDER.rows[0])
        return wording.read_language(prompt) or level.language

    def _start(self, obs: dict[str, Any]) -> Survivors:
        positive, negative = see(obs["image"]) if "image" in obs else wording.read_examples(obs["text"])
        language = self._language(obs["text"])
        known = survivors(language, (Example(positive, True), Example(negative, False)))
        return known if known.count else survivors(language, ())

    def _answer(self, known: Survivors) -> dict[str, Any]:
        index = pick(stream(f"zendo guess {self.briefing.seed}"), range(len(known.chains)))
        return {"rule": rule_to_json(known.rule(index))}
