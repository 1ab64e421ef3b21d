"""The rules of an episode: what each reply does, and when and how the episode ends."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from avr_gym.core import rewards
from avr_gym.core.episode import Episode, Step
from avr_gym.core.errors import ActionError, UserError, describe, unknown
from avr_gym.core.images import fit, is_image
from avr_gym.core.limits import MAX_PROMPT_CHARS, MAX_REPLY_CHARS
from avr_gym.core.prompts import read_prompt, write_prompt
from avr_gym.core.rewards import Reward
from avr_gym.core.task import Shown, Task
from avr_gym.core.tools import Tool, Toolbox, ToolChoice
from avr_gym.replies import SUBMIT, Parsed, Parser, cut_off

_KEPT_OF_AN_OVERLONG_REPLY = 2000


class Loop:
    """Plays replies into episodes of one task. It knows nothing of Gymnasium or of where puzzles come from."""

    def __init__(
        self,
        task: Task,
        tools: ToolChoice,
        max_steps: int,
        reward: str | Reward,
        prompt: str | Path | None,
        exact_prompt: bool = False,
    ) -> None:
        if isinstance(max_steps, bool) or not isinstance(max_steps, int) or max_steps < 1:
            raise UserError(f"max_steps must be a whole number from 1, not {max_steps!r}")
        if not isinstance(exact_prompt, bool) or (exact_prompt and prompt is None):
            raise UserError("exact_prompt is true or false, and goes with a prompt of your own")
        self.task, self.max_steps = task, max_steps
        self.toolbox = Toolbox(task, tools)
        self.own_prompt, self.exact_prompt = None if prompt is None else read_prompt(prompt), exact_prompt
        self.prompt = (
            self.own_prompt or "" if exact_prompt else write_prompt(task, self.toolbox, max_steps, self.own_prompt)
        )
        self.id_suffix = ""
        """What a puzzle's id says of how it is shown."""
        self._parser = Parser(task.answer_type, self.toolbox.names)
        if not callable(reward):
            presets = rewards.PRESETS | dict(task.rewards)
            if not isinstance(reward, str) or reward not in presets:
                raise unknown("reward", reward, [*presets, "or a function of the episode"])
            task.check_reward(reward)
            reward = presets[reward]
        self._reward = reward

    def shown_id(self, bare_id: str) -> str:
        return bare_id + self.id_suffix

    def start(self, bare_id: str, puzzle: Any) -> Episode:
        statement = self.task.statement(puzzle)
        prompt = f"{self.prompt}\n\n{statement}" if statement else self.prompt
        return Episode(self.task, puzzle, bare_id + self.id_suffix, prompt)

    def play(self, episode: Episode, reply: str) -> int:
        """Take one step. Returns the number of the reply's actions that were ignored."""
        parsed = self._parser.parse(reply)
        if len(reply) > MAX_REPLY_CHARS:
            reply = cut_off(reply[:_KEPT_OF_AN_OVERLONG_REPLY])
        left = self.max_steps - len(episode.steps) - 1
        step = self._act(episode, reply, parsed, left)
        if step.status != "answer":
            budget = {0: "No steps left.", 1: "1 step left: submit your answer now."}.get(left, f"{left} steps left.")
            step = step._replace(text=f"{step.text} {budget}")
        episode.steps.append(step)
        if step.status == "answer" or not left:
            self.finish(episode)
        return parsed.ignored

    def retrace(self, episode: Episode, step: Step) -> None:
        """Add a stored step as it was understood then. Its reply is not read again, and its picture is drawn anew."""
        if step.status == "answer":
            episode.answer = self.task.answer_type.model_validate(step.arguments)
        elif step.status == "tool" and step.image is None:
            step = step._replace(image=self.use(episode, step.action, step.arguments).image)
        episode.steps.append(step)
        if step.status == "answer" or len(episode.steps) >= self.max_steps:
            self.finish(episode)

    def use(self, episode: Episode, name: str, arguments: Any) -> Shown:
        """What a tool returns, at no cost to the episode."""
        return self._run(self.toolbox.model(name).model_validate(arguments), episode)

    def _run(self, tool: Tool, episode: Episode) -> Shown:
        """A user's tool may return an image of any size, and the observation must stay in its space."""
        text, image = tool.run(episode)
        if image is not None:
            if not is_image(image):
                raise UserError(f"the tool {tool.name} must return a uint8 array of shape (H, W) or (H, W, 3), or none")
            image = fit(image, self.task.frame.width, self.task.frame.height)
        return Shown(text[:MAX_PROMPT_CHARS], image)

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
            return Step(reply, name, tool.to_json(), "tool", *self._run(tool, episode))
        except ValidationError as error:
            return Step(reply, name, {}, "invalid", f"The arguments of {name} are wrong. {describe(error)}.")
        except ActionError as error:
            return Step(reply, name, {}, "invalid", str(error))
