"""Any environment as a taskset of verifiers, with a harness that plays in this process and runs no code."""

import math
import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from avr_gym import Session, UserError
from avr_gym.core.episode import Step
from avr_gym.core.errors import needs_extra
from avr_gym.core.messages import Message, json_part, reply_of
from avr_gym.integrations.puzzles import ONE_STEP, Puzzles, figures

with needs_extra("verifiers"):
    import openai
    import verifiers.v1 as vf
    from verifiers.v1.configs.client import PRIME_INFERENCE_HOST
    from verifiers.v1.harnesses.utils.compaction import is_context_overflow

# By default verifiers uploads each run.
os.environ.setdefault("PRIME_RUNS_MODE", "disabled")

_REPLIES = "replies"
_RETRIES = 6


class PuzzleTasksetConfig(vf.TasksetConfig):
    env_id: str = ""
    """Any environment of avr-gym. `avr-gym envs` lists them."""
    settings: dict[str, Any] = {}  # noqa: RUF012
    """Those of `gym.make`."""
    training: bool = False
    """Endless puzzles of the train split, in place of a fixed set of test puzzles."""
    episodes: int | None = None
    """The size of the fixed set. By default 200, or all of a source."""


class PuzzleData(vf.TaskData):
    """What any worker needs to rebuild a puzzle. The model sees none of it but the prompt."""

    env_id: str
    settings: dict[str, Any]

    def session(self, replies: list[str]) -> Session:
        return Session.from_id(self.id, replies, Puzzles(self.env_id, self.settings).env)


class PuzzleTask(vf.Task[PuzzleData]):
    @vf.reward
    async def reward(self, trace: Any) -> float:
        if _REPLIES not in trace.info:
            raise UserError("only the harness avr-verifiers can play these puzzles")
        numbers = figures(self.data.session(trace.info[_REPLIES]))
        reward = numbers.pop("reward")
        trace.record_metrics({name: value for name, value in numbers.items() if not math.isnan(value)})
        return reward


class PuzzleTaskset(vf.Taskset[PuzzleTask, PuzzleTasksetConfig]):
    def __init__(self, config: PuzzleTasksetConfig) -> None:
        super().__init__(config)
        self.INFINITE = config.training

    def load(self) -> Iterator[PuzzleTask]:
        config = self.config
        puzzles = Puzzles(config.env_id, config.settings, training=config.training)
        for number in puzzles.endless() if config.training else puzzles.sample(config.episodes):
            episode = puzzles.start(number).episode
            data = PuzzleData(
                id=episode.puzzle_id, prompt=episode.prompt, env_id=config.env_id, settings=puzzles.settings
            )
            yield PuzzleTask(data, config.task)


class PuzzleHarnessConfig(vf.HarnessConfig):
    native_tools: bool = True
    """Whether the model gets the tools' schemas. Without them it writes its calls as the prompt describes."""
    prime_inference: bool = False
    """Allow verifiers' default endpoint, which is a hosted service."""


class PuzzleHarness(vf.Harness[PuzzleHarnessConfig]):
    """Hands each reply to the episode. Its requests go through verifiers, which records them and sets the limits."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self, ctx: Any, trace: Any, runtime: Any, endpoint: str, secret: str, mcp_urls: Any, data: PuzzleData
    ) -> Any:
        host = urlsplit(ctx.client.base_url).hostname or ""
        if host.endswith(PRIME_INFERENCE_HOST) and not self.config.prime_inference:
            raise UserError(f"name a server with --client.base-url, or allow {host} with the harness's prime-inference")
        session, trace.info[_REPLIES] = data.session([]), []
        system = [{"role": "system", "content": data.system_prompt}] if data.system_prompt else []
        messages: Any = [*system, *session.messages(json_safe=True)]
        tools: Any = session.tool_schemas if self.config.native_tools else openai.omit
        # The endpoint is verifiers' own server in this process, which no proxy is to see.
        http = openai.DefaultAsyncHttpxClient(trust_env=False, verify=False, timeout=None)
        client = openai.AsyncOpenAI(base_url=endpoint, api_key=secret, http_client=http, max_retries=_RETRIES)
        async with client:
            while not session.done:
                try:
                    response = await client.chat.completions.create(model=ctx.model, messages=messages, tools=tools)
                except openai.APIStatusError as error:
                    # verifiers leaves an error out of its mean, which would drop just the longest episodes.
                    outgrown = bool(session.replies) and is_context_overflow(error)
                    if trace.stop_condition is None and not outgrown:
                        raise
                    break
                message = response.choices[0].message.model_dump(exclude_none=True)
                step = session.reply(reply_of(message | {"finish_reason": response.choices[0].finish_reason}))
                trace.info[_REPLIES] = session.replies
                messages += [message, *_results(message, step)]
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class PuzzleEnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """The player. verifiers' own default would rent a sandbox."""


class PuzzleEnv(vf.Env[PuzzleEnvConfig]):
    async def run(self, task: PuzzleTask, agents: Any) -> None:
        await agents.agent.run(task)


def _results(message: Message, step: Step) -> list[Message]:
    """Each call needs a result, and only a user's message can hold a picture."""
    calls = message.get("tool_calls", [])
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": ONE_STEP if place else step.text}
        for place, call in enumerate(calls)
    ]
    parts = [] if step.image is None else [json_part(step.image)]
    parts += [] if calls else [{"type": "text", "text": step.text}]
    return [*results, {"role": "user", "content": parts}] if parts else results
