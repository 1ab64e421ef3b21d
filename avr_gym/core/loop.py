"""The rules of an episode: what each reply does, and when and how the episode ends."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from avr_gym.core import rewards
from avr_gym.core.episode import Conditions, Episode, Step
from avr_gym.core.errors import ActionError, UserError, describe
from avr_gym.core.ids import join_id
from avr_gym.core.limits import MAX_PROMPT_CHARS, MAX_REPLY_CHARS
from avr_gym.core.metrics import of_no_answer
from avr_gym.core.prompts import read_prompt, write_prompt
from avr_gym.core.settings import EpisodeSettings
from avr_gym.core.task import Shown, Task
from avr_gym.core.toolbox import Toolbox
from avr_gym.core.tools import Tool
from avr_gym.imaging.images import fit, is_image
from avr_gym.replies import SUBMIT, Parsed, Parser, cut_off

_KEPT_OF_AN_OVERLONG_REPLY = 2000


class Loop:
    """Plays replies into episodes of one task. It knows nothing of Gymnasium or of where puzzles come from.

    Args:
        task: Shows the puzzles and judges the answers.
        settings: The tools, steps, reward and prompt.
        shown: What a puzzle's id must say of the task's own settings.
    """

    def __init__(self, task: Task, settings: EpisodeSettings, shown: dict[str, str]) -> None:
        self.task, self.settings = task, settings
        self.toolbox = Toolbox(task, settings.tools)
        self.own_prompt = None if settings.prompt is None else read_prompt(settings.prompt)
        self._reward = rewards.choose(task, settings.reward)
        self._parser = Parser(task.answer_type, self.toolbox.names)
        self._conditions: dict[Any, Conditions] = {}
        self.id_suffix = join_id("", shown | self._shown())

    def conditions(self, level: Any) -> Conditions:
        """The prompt and the budget of a level. The user's settings outrank the task's."""
        if level not in self._conditions:
            budget = self.task.budget(level)
            bare = Conditions("", self.settings.max_steps or budget.steps, self.toolbox.calls(budget))
            self._conditions[level] = bare._replace(prompt=self._prompt(level, bare))
        return self._conditions[level]

    def start(self, bare_id: str, puzzle: Any) -> Episode:
        conditions = self.conditions(self.task.level(puzzle))
        text = _joined(conditions.prompt, self.task.statement(puzzle))
        return Episode(self.task, puzzle, bare_id + self.id_suffix, conditions, text)

    def text_without_tools(self, episode: Episode) -> str:
        """The first text as it would be with no tool and one step, for an agent that uses no more."""
        prompt = self._prompt(self.task.level(episode.puzzle), Conditions("", 1, {}))
        return prompt + episode.prompt.removeprefix(episode.conditions.prompt)

    def play(self, episode: Episode, reply: str) -> Step:
        """Take one step."""
        parsed = self._parser.parse(reply)
        if len(reply) > MAX_REPLY_CHARS:
            reply = cut_off(reply[:_KEPT_OF_AN_OVERLONG_REPLY])
        left = episode.steps_left - 1
        step = self._act(episode, reply, parsed, left)
        if step.status != "answer":
            budget = {0: "No steps left.", 1: "1 step left: submit your answer now."}.get(left, f"{left} steps left.")
            step = step._replace(text=f"{step.text} {budget}")
        return self._add(episode, step._replace(ignored=parsed.ignored) if parsed.ignored else step)

    def retrace(self, episode: Episode, step: Step) -> Step:
        """Add a stored step as it was understood then. Its reply is not read again, and its picture is drawn anew."""
        if step.status == "answer":
            episode.answer = self.task.answer_type.model_validate(step.arguments)
        elif step.status == "tool" and step.image is None:
            step = step._replace(kept_image=self.use(episode, step.action, step.arguments).image)
        return self._add(episode, step)

    def rehearse(self, conditions: Conditions, reply: str) -> Step:
        """What a reply would be as a last step. No tool runs and no puzzle is read, so agents check drafts with it."""
        return self._act(Episode(self.task, None, "", conditions, ""), reply, self._parser.parse(reply), left=0)

    def use(self, episode: Episode, name: str, arguments: Any) -> Shown:
        """What a tool returns, at no cost to the episode."""
        return self._run(self.toolbox.model(name).model_validate(arguments), episode)

    def finish(self, episode: Episode) -> None:
        episode.done = True
        if episode.answer is None:
            malformed = bool(episode.steps) and episode.steps[-1].status == "invalid"
            episode.error = "invalid_format" if malformed else "no_answer"
            episode.metrics = of_no_answer(episode)
        else:
            episode.judgement = self.task.judge(episode.puzzle, episode.answer)
            episode.metrics = {name: float(value) for name, value in episode.judgement.metrics.items()}
        earned = self._reward(episode)
        terms = earned if isinstance(earned, Mapping) else {"custom": earned}
        if not all([hasattr(value, "__float__") and math.isfinite(value) for value in terms.values()]):
            raise UserError(f"a reward must be a finite number, or a dict of them, not {earned!r}")
        episode.reward_terms = {name: float(value) for name, value in terms.items()}
        episode.reward = math.fsum(episode.reward_terms.values())

    def _add(self, episode: Episode, step: Step) -> Step:
        episode.steps.append(step)
        if step.status == "answer" or episode.steps_left <= 0:
            self.finish(episode)
        return step

    def _act(self, episode: Episode, reply: str, parsed: Parsed, left: int) -> Step:
        if parsed.call is None:
            return Step(reply, "", {}, "invalid", parsed.problem)
        name = self.toolbox.resolve(parsed.call.name)
        try:
            if name == SUBMIT:
                answer = self.task.answer_type.model_validate(parsed.call.arguments)
                self.task.check(answer)
                episode.answer = answer
                return Step(reply, name, answer.to_json(), "answer", "Answer received.")
            calls_left = episode.calls_left
            if calls_left.get(name, 0) < 1:
                usable = ", ".join([*(tool for tool, calls in calls_left.items() if calls > 0), SUBMIT])
                if not name:
                    return Step(reply, "unknown", {}, "invalid", f"There is no such tool. You can use: {usable}.")
                cause = "used up" if name in calls_left else "off"
                return Step(reply, name, {}, "refused", f"{name} is {cause}. You can use: {usable}.")
            tool = self.toolbox.model(name).model_validate(parsed.call.arguments)
            if not left:
                return Step(reply, name, tool.to_json(), "late", "The last step had to be an answer.")
            return Step(reply, name, tool.to_json(), "tool", *self._run(tool, episode))
        except ValidationError as error:
            return Step(reply, name, {}, "invalid", f"The arguments of {name} are wrong. {describe(error)}.")
        except ActionError as error:
            return Step(reply, name, {}, "invalid", str(error))

    def _run(self, tool: Tool, episode: Episode) -> Shown:
        """A user's tool may return an image of any size, and the observation must stay in its space."""
        text, image = tool.placebo(episode) if self.settings.placebo else tool.run(episode)
        if image is not None:
            if not is_image(image):
                raise UserError(f"the tool {tool.name} must return a uint8 array of shape (H, W) or (H, W, 3), or none")
            image = fit(image, self.task.frame.width, self.task.frame.height) if self.task.shows_image else None
        return Shown(text[:MAX_PROMPT_CHARS], image)

    def _prompt(self, level: Any, conditions: Conditions) -> str:
        if self.own_prompt is not None and self.settings.exact_prompt:
            return self.own_prompt
        return write_prompt(self.task, level, self.toolbox, conditions, self.own_prompt)

    def _shown(self) -> dict[str, str]:
        """What a puzzle's id must say of the loop's settings for `score` to pay what `step` does."""
        settings = self.settings
        shown = {
            "tools": self.toolbox.to_query(),
            "max_steps": str(settings.max_steps or ""),
            "reward": "" if settings.reward == "default" else rewards.name_in_id(self.task, settings.reward),
            "placebo": "true" if settings.placebo else "",
        }
        return {name: value for name, value in shown.items() if value}


def _joined(prompt: str, statement: str) -> str:
    return f"{prompt}\n\n{statement}" if statement else prompt
