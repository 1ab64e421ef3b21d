"""An environment behind OpenEnv's WebSocket protocol. Each connection has an episode of its own."""

import os
import socket
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from avr_gym import Session, UserError
from avr_gym.core.catalog import Draws
from avr_gym.core.errors import needs_extra, unknown
from avr_gym.core.limits import MAX_NAME_CHARS, MAX_REQUEST_BYTES
from avr_gym.imaging.png import png_base64
from avr_gym.integrations.puzzles import Puzzles
from avr_gym.integrations.request_limit import TOO_MANY_VALUES, has_too_many_values
from avr_gym.replies import cut_off

# OpenEnv imports both libraries, which would else report to their makers.
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("FASTMCP_CHECK_FOR_UPDATES", "off")

with needs_extra("openenv"):
    import uvicorn
    from openenv.core.env_server.http_server import create_fastapi_app
    from openenv.core.env_server.interfaces import Environment
    from openenv.core.env_server.types import Action, Observation, State

# The other routes make a new environment for each request, or open one that no connection's end would close.
_ROUTES = ("/ws", "/health", "/metadata", "/schema")


class PuzzleAction(Action):
    """One step."""

    reply: str | dict[str, Any] = Field("", description="A model's text, its chat message, or an action as JSON.")
    cut_off: bool = Field(False, description="Whether the reply stopped at a token limit.")
    give_up: bool = Field(False, description="End the episode with no answer, in place of a reply.")


class PuzzleObservation(Observation):
    """What the model is to see next. `outcome` is for the caller, and is empty until the episode has ended."""

    text: str
    image: str | None = Field(description="A PNG in base64, if there is a new picture.")
    tools: list[dict[str, Any]] = Field(default_factory=list, description="After a reset, in OpenAI's format.")
    outcome: dict[str, Any] = Field(default_factory=dict)


class PuzzleEnvironment(Environment):
    """The episodes of one client, who chooses the puzzle and its level and nothing else."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, env_id: str, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self._env_id, self._settings = env_id, settings
        self._draws, self._chance = Draws(), np.random.default_rng()
        self._session: Session | None = None
        self._episode_id: str | None = None

    def reset(
        self,
        seed: int | None = None,
        episode_id: str | None = None,
        index: int | None = None,
        difficulty: int | None = None,
        **others: Any,
    ) -> PuzzleObservation:
        for name in others:
            raise unknown("argument of reset", name[:40], ["seed", "episode_id", "index", "difficulty"])
        numbers = [value for value in (seed, index, difficulty) if value is not None]
        if not all(type(value) is int and 0 <= value < 2**64 for value in numbers):
            raise UserError("seed, index and difficulty are whole numbers from 0 and below 2**64")
        is_name = isinstance(episode_id, str) and len(episode_id) <= MAX_NAME_CHARS and episode_id.isprintable()
        if episode_id is not None and not is_name:
            raise UserError(f"episode_id is a text of at most {MAX_NAME_CHARS} printable characters")
        level = {} if difficulty is None else {"difficulty": difficulty}
        env = Puzzles(self._env_id, {**self._settings, **level}, training=True).env
        if seed is not None:
            self._draws, self._chance = Draws(), np.random.default_rng(seed)
        session = Session(env, self._draws.index(env.catalog, self._chance) if index is None else index)
        self._session, self._episode_id = session, episode_id
        _, text, image = session.episode.turns[0]
        return PuzzleObservation(
            text=text, image=None if image is None else png_base64(image), tools=session.tool_schemas
        )

    def step(self, action: PuzzleAction, timeout_s: float | None = None, **_: Any) -> PuzzleObservation:
        session = self._session
        if session is None:
            raise UserError("call reset first")
        paid, text, image = session.reward, "The episode is over.", None
        if action.give_up:
            session.give_up()
        else:
            step = session.reply(cut_off(session.env.as_reply(action.reply)) if action.cut_off else action.reply)
            text, image = step.text, step.image
        return PuzzleObservation(
            text=text,
            image=None if image is None else png_base64(image),
            reward=session.reward - paid,
            done=session.done,
            outcome=session.outcome if session.done else {},
        )

    @property
    def state(self) -> State:
        return State(episode_id=self._episode_id, step_count=len(self._session.replies) if self._session else 0)


def create_app(env_id: str, settings: Mapping[str, Any], max_episodes: int = 256) -> Any:
    """The ASGI application.

    Args:
        env_id: The environment.
        settings: Those of `gym.make`.
        max_episodes: How many clients may be connected at once.
    """
    Puzzles(env_id, settings, training=True).start(0)
    factory = partial(PuzzleEnvironment, env_id, settings)
    app = create_fastapi_app(factory, PuzzleAction, PuzzleObservation, max_episodes, env_name=env_id, mode="simulation")
    app.router.routes[:] = [route for route in app.router.routes if route.path in _ROUTES]

    async def without_browsers(scope: dict[str, Any], receive: Any, send: Any) -> None:
        """Any web page may open a WebSocket to loopback. Browsers say where they come from, and programs do not."""
        if scope["type"] == "websocket" and b"origin" in dict(scope["headers"]):
            await send({"type": "websocket.close"})
        else:
            await app(scope, partial(_within_limit, receive), send)

    return without_browsers


async def _within_limit(receive: Any) -> Any:
    """The next event of a connection. OpenEnv tells the client of an error that is raised here, and closes."""
    event = await receive()
    if has_too_many_values(event.get("text") or ""):
        raise UserError(TOO_MANY_VALUES)
    return event


def serve(app: Any, listener: socket.socket) -> None:
    """Serve on a socket that is bound already, until the process is told to stop."""
    # A picture is compressed already, and doing so again would take most of a step's time.
    config = uvicorn.Config(app, ws_max_size=MAX_REQUEST_BYTES, ws_per_message_deflate=False, log_level="warning")
    uvicorn.Server(config).run([listener])
