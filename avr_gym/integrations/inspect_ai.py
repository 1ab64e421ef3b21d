"""Every environment as a task of inspect_ai, which imports this module through its entry point."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageTool, ChatMessageUser, ContentImage, ContentText, get_model
from inspect_ai.scorer import Score, mean, scorer, stderr
from inspect_ai.solver import TaskState, solver
from inspect_ai.tool import ToolInfo

from avr_gym import ENV_IDS, Session, Turn, UserError
from avr_gym.core.messages import reply_of
from avr_gym.imaging.png import data_uri, to_png
from avr_gym.integrations.puzzles import ONE_STEP, Puzzles, figures
from avr_gym.registry import env_settings_from_yaml

_REPLIES = "avr_gym:replies"
_NOT_JSON = "{"


@solver
def play(env_id: str, settings: dict[str, Any], native_tools: bool = True) -> Any:
    """Hands each reply of the model to the episode, until that ends or inspect stops the sample."""
    puzzles = Puzzles(env_id, settings)

    async def solve(state: TaskState, generate: Any) -> TaskState:
        session = Session.from_id(state.metadata["puzzle_id"], env=puzzles.env)
        tools = [ToolInfo(**schema["function"]) for schema in session.tool_schemas] if native_tools else []
        state.user_prompt.content = _content(session.episode.turns[0])
        while not session.done:
            state.output = await get_model().generate(state.messages, tools)
            if state.output.stop_reason == "model_length":
                if not session.replies:
                    raise UserError("the first prompt does not fit in the model's context")
                break
            state.messages.append(state.output.message)
            step = session.reply(_reply(state.output))
            state.store.set(_REPLIES, session.replies)
            if not session.done:
                state.messages.extend(_results(state.output.message, Turn(step.reply, step.text, step.image)))
        return state

    return solve


@scorer(metrics={"*": [mean(), stderr()]})
def verdict(env_id: str, settings: dict[str, Any]) -> Any:
    """Plays the stored replies again, so that `inspect score` works on a log too."""
    puzzles = Puzzles(env_id, settings)

    async def score(state: TaskState, target: Any) -> Score:
        session = Session.from_id(state.metadata["puzzle_id"], state.store.get(_REPLIES, []), puzzles.env)
        value, outcome = figures(session), session.outcome
        return Score(value=value, answer=outcome["answer"], explanation=outcome["error"] or None)

    return score


def _content(turn: Turn) -> list[Any]:
    picture = [] if turn.image is None else [ContentImage(image=data_uri(to_png(turn.image)))]
    return [*picture, ContentText(text=turn.text)]


def _reply(output: Any) -> str:
    # inspect gives a call whose arguments are no JSON the arguments {}, with which some tools would run.
    calls = [
        {"name": call.function, "arguments": _NOT_JSON if call.parse_error else call.arguments}
        for call in output.message.tool_calls or ()
    ]
    return reply_of({"content": output.message.text, "tool_calls": calls, "stop_reason": output.stop_reason})


def _results(message: Any, turn: Turn) -> list[ChatMessage]:
    if not message.tool_calls:
        return [ChatMessageUser(content=_content(turn))]
    return [
        ChatMessageTool(content=ONE_STEP if place else _content(turn), tool_call_id=call.id, function=call.function)
        for place, call in enumerate(message.tool_calls)
    ]


def _register(env_id: str) -> None:
    @task(name=env_id)
    def environment(episodes: int | None = None, native_tools: bool = True, **given: Any) -> Task:
        settings = env_settings_from_yaml(given)
        puzzles = Puzzles(env_id, settings)
        samples = []
        for number in puzzles.sample(episodes):
            episode = puzzles.start(number).episode
            traits = {name: ", ".join(groups) for name, groups in episode.puzzle.traits().items()}
            about = traits | {"puzzle_id": episode.puzzle_id}
            samples.append(Sample(episode.prompt, id=number + 1, metadata=about))
        return Task(samples, solver=play(env_id, settings, native_tools), scorer=verdict(env_id, settings))


for _env_id in ENV_IDS:
    _register(_env_id)
