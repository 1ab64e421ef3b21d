"""How an episode's chat begins: the system prompt, the solved examples of `--shots`, and the first observation."""

from typing import Any, NamedTuple

from avr_agents.backends.base import Chat
from avr_agents.llm import prompts
from avr_agents.llm.settings import LLMSettings
from avr_gym import Session
from avr_gym.core.agent import Briefing
from avr_gym.core.env import DiscreteEnv
from avr_gym.core.episode import Turn
from avr_gym.core.errors import UserError
from avr_gym.core.teacher import answer
from avr_gym.imaging.images import Image
from avr_gym.registry import make, path_settings
from avr_gym.replies import SUBMIT

# An evaluation counts its puzzles up from 0, also when it is run on the train split.
_FIRST_GENERATED = 10**12


class SolvedExample(NamedTuple):
    text: str
    image: Image | None
    reply: str


class ChatSetup:
    """What the agents of one evaluation share. What differs by level comes from each episode's `Briefing`.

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
            raise UserError(f"{env_id} has no text, so a language model cannot play it; choose an id with text actions")
        self.task = env.task
        self.hides_tools = not uses_tools and (bool(env.tools) or env.max_steps > 1)
        """Whether the model is told of fewer tools or steps than the environment has."""
        self.wording = prompts.Wording(
            "none" if not cot else "private" if settings.thinks else "written",
            env.task.reasoning_request,
            "default" if env.own_prompt is None else "exact" if env.settings.exact_prompt else "own",
        )
        self._system = settings.system_prompt
        if env.catalog.split in (None, "train"):
            # The source's train split is being evaluated, so the examples are generated.
            env_settings = {name: value for name, value in env_settings.items() if name not in path_settings(env_id)}
        self._examples = self._solve_examples(env_id, env_settings, settings.shots) if settings.shots else []

    def native_tools(self, briefing: Briefing) -> tuple[dict[str, Any], ...]:
        """The tools to offer as native calls. Servers write them into the prompt, so an exact prompt gets none."""
        if self.wording.prompt == "exact":
            return ()
        usable = [SUBMIT] if self.hides_tools else [*briefing.limits, SUBMIT]
        return tuple(tool for tool in briefing.tool_schemas if tool["function"]["name"] in usable)

    def opening(self, briefing: Briefing, obs: dict[str, Any]) -> Chat:
        """The chat up to the first observation, with no tools yet. A model with a fixed seed gets another each run."""
        text = briefing.text_without_tools if self.hides_tools else obs["text"]
        if self._examples:
            text = f"{prompts.AFTER_EXAMPLES}\n\n{text}"
        shown = [*((example.text, example.image) for example in self._examples), (text, obs.get("image"))]
        replies = [None, *(example.reply for example in self._examples)]
        turns = tuple(Turn(reply, *seen) for reply, seen in zip(replies, shown))
        return Chat(turns, (None,) * len(self._examples), self._system, repeat=briefing.run)

    def _solve_examples(self, env_id: str, env_settings: dict[str, Any], count: int) -> list[SolvedExample]:
        """Puzzles of the train split. Each repeats the prompt only if its level has another than the one before."""
        env = make(env_id, **env_settings | {"split": "train"})
        size = env.num_puzzles
        if size is not None and size < count:
            raise UserError(f"shots={count} is more than the {size} puzzles in the train split of the source")
        examples, last_prompt = [], None
        for number in range(count):
            # A source is sorted by folder, so its first puzzles would all be of one kind.
            session = Session(env, _FIRST_GENERATED + number if size is None else number * size // count)
            obs, puzzle = session.observation, session.episode.puzzle
            text = session.briefing(env_id).text_without_tools if self.hides_tools else obs["text"]
            statement = env.task.statement(puzzle)
            prompt = text.removesuffix(statement)
            text = f"{prompts.example(number + 1, count)}\n\n{statement if prompt == last_prompt else text}"
            reasoning = env.task.explain(puzzle) if self.wording.reasoning == "written" else []
            reply = "\n".join([*reasoning, answer(env.task.solution(puzzle))])
            examples.append(SolvedExample(text.strip(), obs.get("image"), reply))
            last_prompt = prompt
        return examples
