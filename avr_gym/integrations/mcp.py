"""A run as the tools of an MCP server on standard input and output."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator
from typing import Any, Protocol

from avr_gym import Session, Turn, __version__
from avr_gym.core.episode import Step
from avr_gym.core.errors import needs_extra
from avr_gym.core.limits import MAX_REQUEST_BYTES
from avr_gym.imaging.png import png_base64
from avr_gym.integrations.request_limit import TOO_MANY_VALUES, has_too_many_values

with needs_extra("mcp"):
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

NEXT = "next_puzzle"
_NEXT_TOOL = {
    "name": NEXT,
    "description": "Show the next puzzle, or the one in hand again if it has not ended. This costs no step.",
    "parameters": {
        "type": "object",
        "properties": {"give_up": {"type": "boolean", "description": "leave the puzzle in hand unanswered"}},
    },
}
_HOW_TO_ACT = "Here every action is a call of one of this server's tools, and you answer by calling submit."
_INSTRUCTIONS = f"Solve visual reasoning puzzles. Call {NEXT} to begin, and again after each answer. {_HOW_TO_ACT}"


class Run(Protocol):
    """Puzzles that are played one after another and recorded, as `InteractiveRun` does."""

    session: Session
    index: int | None
    """None once all have been played."""

    def reply(self, action: Any) -> Step: ...

    def give_up(self) -> None: ...

    def advance(self) -> None: ...

    def save(self) -> None: ...


class Player:
    """Turns calls into steps. A call counts only on a puzzle that this client has been shown."""

    def __init__(self, run: Run) -> None:
        self._run, self._shown = run, False

    def call(self, name: str, arguments: dict[str, Any]) -> list[Turn]:
        """What the client sees next."""
        run = self._run
        if name == NEXT and self._shown and arguments.get("give_up") is True:
            self._shown = False
            run.give_up()
            run.advance()
        if run.index is None:
            return [Turn(None, "All puzzles have been played, and the run is saved.")]
        if name == NEXT:
            self._shown = True
            first, *later = run.session.episode.turns
            earlier = [turn._replace(text=f"You called {turn.reply}\n{turn.text}") for turn in later]
            return [first._replace(text=f"{first.text}\n\n{_HOW_TO_ACT}"), *earlier]
        if not self._shown:
            return [Turn(None, f"No puzzle is in hand, so no step was taken. Call {NEXT}.")]
        step = run.reply({"name": name, "arguments": arguments})
        if not run.session.done:
            return [Turn(step.reply, step.text, step.image)]
        self._shown = False
        run.advance()
        then = "That was the last, and the run is saved." if run.index is None else f"Call {NEXT}."
        return [Turn(step.reply, f"{step.text} The puzzle has ended. {then}", step.image)]


def serve(run: Run, tool_schemas: list[dict[str, Any]]) -> None:
    """Serve until the client closes standard input or ends the process, and then write the verdicts.

    Args:
        run: What the calls are played into.
        tool_schemas: The tools of all its levels, in OpenAI's function format.
    """
    player = Player(run)
    tools = [
        types.Tool(name=tool["name"], description=tool["description"], input_schema=tool["parameters"])
        for tool in (_NEXT_TOOL, *(schema["function"] for schema in tool_schemas))
    ]

    async def list_tools(context: Any, request: Any) -> Any:
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, request: Any) -> Any:
        content: list[Any] = []
        for _, text, image in player.call(request.name, request.arguments or {}):
            if image is not None:
                content.append(types.ImageContent(type="image", data=png_base64(image), mime_type="image/png"))
            content.append(types.TextContent(type="text", text=text))
        return types.CallToolResult(content=content)

    def stop() -> None:
        run.save()
        # The thread that waits for standard input would hold up an ordinary exit.
        os._exit(0)

    async def main() -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            # By way of the loop, so that no step is cut in two.
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        server = Server(
            "avr-gym", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server(_requests()) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    try:
        asyncio.run(main())
    finally:
        run.save()


async def _requests() -> AsyncIterator[str]:
    """The lines of standard input. One that is past a limit ends the connection."""
    while line := await asyncio.to_thread(sys.stdin.buffer.readline, MAX_REQUEST_BYTES + 1):
        if len(line) > MAX_REQUEST_BYTES:
            print(f"error: a request is over the limit of {MAX_REQUEST_BYTES:,} bytes", file=sys.stderr)
            return
        request = line.decode(errors="replace")
        if has_too_many_values(request):
            print(f"error: {TOO_MANY_VALUES}", file=sys.stderr)
            return
        yield request
