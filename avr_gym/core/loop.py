"""The rules of an episode: what each reply does, and when and how the episode ends."""

import json
import math
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from avr_gym.core import rewards
from avr_gym.core.episode import Episode, Step
from avr_gym.core.errors import ActionError, UserError, describe, unknown
from avr_gym.core.limits import MAX_PROMPT_CHARS
from avr_gym.core.rewards import Reward
from avr_gym.core.task import Task
from avr_gym.core.tools import Toolbox, ToolChoice
from avr_gym.replies import SUBMIT, Parsed, Parser


class Loop:
    """Plays replies into episodes of one task. It knows nothing of Gymnasium or of where puzzles come from."""

    def __init__(self, task: Task, tools: ToolChoice, max_steps: int, reward: str | Reward, prompt: str | None) -> None:
        if isinstance(max_steps, bool) or not isinstance(max_steps, int) or max_steps < 1:
            raise UserError(f"max_steps must be a whole number from 1, not {max_steps!r}")
        if prompt is not None and not (isinstance(prompt, str) and len(prompt) <= MAX_PROMPT_CHARS):
            raise UserError(f"prompt must be a string of at most {MAX_PROMPT_CHARS:,} characters")
        self.task, self.max_steps = task, max_steps
        self.toolbox = Toolbox(task, tools)
        self.prompt = self._default_prompt() if prompt is None else prompt
        self._parser = Parser(task.answer_type, self.toolbox.names)
        if not callable(reward):
            presets = rewards.PRESETS | dict(task.rewards)
            if not isinstance(reward, str) or reward not in presets:
                raise unknown("reward", reward, [*presets, "or a function of the episode"])
            task.check_reward(reward)
            reward = presets[reward]
        self._reward = reward

    def start(self, puzzle_id: str, puzzle: Any) -> Episode:
        statement = self.task.statement(puzzle)
        return Episode(self.task, puzzle, puzzle_id, f"{self.prompt}\n\n{statement}" if statement else self.prompt)

    def play(self, episode: Episode, reply: str) -> int:
        """Take one step. Returns the number of the reply's actions that were ignored."""
        parsed = self._parser.parse(reply)
        left = self.max_steps - len(episode.steps) - 1
        step = self._act(episode, reply, parsed, left)
        if step.status != "answer":
            budget = {0: "No steps left.", 1: "1 step left: submit your answer now."}.get(left, f"{left} steps left.")
            step = step._replace(text=f"{step.text} {budget}")
        episode.steps.append(step)
        if step.status == "answer" or not left:
            self.finish(episode)
        return parsed.ignored

    def rehearse(self, reply: str) -> Step:
        """What a reply would be as a last step. No tool runs and no puzzle is read, so agents check drafts with it."""
        return self._act(Episode(self.task, None, "", ""), reply, self._parser.parse(reply), left=0)

    def finish(self, episode: Episode) -> None:
        episode.done = True
        if episode.answer is None:
            malformed = bool(episode.steps) and episode.steps[-1].status == "invalid"
            episode.error = "invalid_format" if malformed else "no_answer"
            episode.metrics = dict.fromkeys(self.task.metrics, 0.0)
        else:
            episode.judgement = self.task.judge(episode.puzzle, episode.answer)
            episode.metrics = dict(episode.judgement.metrics)
        earned = self._reward(episode)
        terms = earned if isinstance(earned, Mapping) else {"custom": earned}
        if not all([hasattr(value, "__float__") and math.isfinite(value) for value in terms.values()]):
            raise UserError(f"a reward must be a finite number, or a dict of them, not {earned!r}")
        episode.reward_terms = {name: float(value) for name, value in terms.items()}
        episode.reward = math.fsum(episode.reward_terms.values())

    def outcome(self, episode: Episode) -> dict[str, Any]:
        """The keys that the last `info` adds."""
        return {
            "correct": episode.correct,
            "is_success": episode.correct,
            "error": episode.error,
            "answer": "" if episode.answer is None else json.dumps(episode.steps[-1].arguments),
            "metrics": dict(episode.metrics),
            "reward_terms": dict(episode.reward_terms),
        }

    def _act(self, episode: Episode, reply: str, parsed: Parsed, left: int) -> Step:
        if parsed.call is None:
            return Step(reply, "", {}, "invalid", parsed.problem)
        name, limits = self.toolbox.resolve(parsed.call.name), self.toolbox.limits
        try:
            if name == SUBMIT:
                answer = self.task.answer_type.model_validate(parsed.call.arguments)
                self.task.check(answer)
                episode.answer = answer
                return Step(reply, name, answer.to_json(), "answer", "Answer received.")
            if episode.calls(name) >= limits.get(name, 0):
                usable = ", ".join([*(tool for tool in limits if episode.calls(tool) < limits[tool]), SUBMIT])
                cause = f"{name} is {'used up' if name in limits else 'off'}" if name else "There is no such tool"
                return Step(
                    reply, name or "unknown", {}, "refused" if name else "invalid", f"{cause}. You can use: {usable}."
                )
            tool = self.toolbox.model(name).model_validate(parsed.call.arguments)
            if not left:
                return Step(reply, name, tool.to_json(), "late", "The last step had to be an answer.")
            return Step(reply, name, tool.to_json(), "tool", *tool.run(episode))
        except ValidationError as error:
            return Step(reply, name, {}, "invalid", f"The arguments of {name} are wrong. {describe(error)}.")
        except ActionError as error:
            return Step(reply, name, {}, "invalid", str(error))

    def _default_prompt(self) -> str:
        parts = [self.task.instructions()]
        if self.toolbox.limits:
            parts.append(f"Tools:\n{self.toolbox.describe()}")
        if self.toolbox.takes_boxes:
            parts.append(self.task.frame.describe())
        call = 'call a tool with <tool_call>{"name": "...", "arguments": {...}}</tool_call>, or '
        parts.append(
            f"You have {self.max_steps} step{'s' * (self.max_steps > 1)}; each reply is one step and holds one action. "
            f"Reason first if you like, then {call if self.toolbox.limits else ''}"
            "submit your answer as <answer>{...}</answer>. An answer is final."
        )
        return "\n\n".join(parts)
