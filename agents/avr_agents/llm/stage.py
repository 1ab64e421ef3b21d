"""What the agents of one evaluation know of their environment: its rules and solved examples, never the puzzle."""

from typing import Any

from avr_agents.backends.base import Chat
from avr_agents.llm import prompts
from avr_agents.llm.examples import solved_examples
from avr_agents.llm.settings import LLMSettings
from avr_gym import Session
from avr_gym.core.env import DiscreteEnv
from avr_gym.core.episode import Turn
from avr_gym.core.errors import UserError
from avr_gym.registry import make


class Stage:
    """The environment as one architecture shows it to its model.

    Args:
        settings: The model, its system prompt and the number of examples.
        env_id: The environment that is evaluated.
        env_settings: Its settings, as for `gym.make`.
        cot: Whether the model may reason before it answers.
        uses_tools: If false, the model is shown the prompt of the same environment with no tools and one step.
            The environment itself stays as it is, so that the run can be compared with one that uses tools.
    """

    def __init__(
        self, settings: LLMSettings, env_id: str, env_settings: dict[str, Any], cot: bool, uses_tools: bool
    ) -> None:
        # No reward is given here, and some load a network.
        env_settings = {name: value for name, value in env_settings.items() if name != "reward"}
        env = make(env_id, **env_settings)
        if isinstance(env, DiscreteEnv):
            raise UserError(f"{env_id} has no text, so a language model cannot play it; use an id without Discrete")
        self.rehearse = Session(env).briefing(env_id).rehearse
        self._env_prompt = env.prompt
        if not uses_tools:
            env_settings |= {"tools": [], "max_steps": 1}
            env = make(env_id, **env_settings)
        self._prompt = env.prompt
        self.max_steps = env.max_steps
        self.tools = tuple(env.tool_schemas)
        self.answer_fields: dict[str, Any] = self.tools[-1]["function"]["parameters"]["properties"]
        self.wording = prompts.Wording(
            "none" if not cot else "private" if settings.thinks else "written",
            "rules" in self.answer_fields,
            "default" if env.own_prompt is None else "exact" if env.settings.exact_prompt else "own",
        )
        self._system = settings.system_prompt
        explained = self.wording.reasoning == "written"
        self._examples = solved_examples(env, env_id, env_settings, settings.shots, explained)

    @property
    def shows_env_prompt(self) -> bool:
        """Whether the model reads the environment's prompt as it is."""
        return self._prompt == self._env_prompt

    @property
    def native_tools(self) -> tuple[dict[str, Any], ...]:
        """The tools to offer as native calls. Servers write them into the prompt, so an exact prompt gets none."""
        return () if self.wording.prompt == "exact" else self.tools

    def opening(self, obs: dict[str, Any]) -> Chat:
        """The chat up to the first observation, with no tools yet."""
        text = self._prompt + obs["text"].removeprefix(self._env_prompt)
        if self._examples:
            text = f"{prompts.AFTER_EXAMPLES}\n\n{text}"
        shown = [*((example.text, example.image) for example in self._examples), (text, obs.get("image"))]
        replies = [None, *(example.reply for example in self._examples)]
        turns = tuple(Turn(reply, *seen) for reply, seen in zip(replies, shown))
        return Chat(turns, (None,) * len(self._examples), self._system)
