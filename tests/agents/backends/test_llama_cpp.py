"""SmolLM2-135M behind a real llama.cpp server. Its calls are dictated: a model of this size does not think of one."""

import asyncio
import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from chatting import play, started

from avr_agents import Usage
from avr_agents.backends import Chat, ModelSettings, connect
from avr_gym import Turn, UserError

pytestmark = pytest.mark.extras

TOOLS = Path(__file__).parents[3] / ".tools"
SERVER, MODEL = TOOLS / "llama.cpp/bin/llama-server", TOOLS / "smollm2-135m.gguf"
# On a CPU, flash attention and a 16-bit cache are several times slower.
OPTIONS = "--host 127.0.0.1 --offline --no-webui --jinja -t 1 -np 1 -c 2048 -fa off -ctk f32 -ctv f32"


@contextmanager
def llama_server(*options):
    if not (SERVER.exists() and MODEL.exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama.cpp is not installed; run .ci/llama-server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [SERVER, "-m", MODEL, "--port", str(port), *OPTIONS.split(), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, "llama-server stopped"
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            else:
                pytest.fail("llama-server did not come up")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url():
    with llama_server("--chat-template-file", Path(__file__).with_name("tool_template.jinja")) as address:
        yield address


def dictate(api, url, env, calls):
    """Have the model make each call in one conversation, and play its replies."""
    backend = connect(ModelSettings(model=f"{api}/smollm2", base_url=url, temperature=0, max_tokens=60))
    orders = [
        f"Say: <tool_call>\n{json.dumps({'name': name, 'arguments': given})}\n</tool_call>" for name, given in calls
    ]

    async def converse():
        chat, replies = Chat((Turn(None),), tools=tuple(env.tool_schemas)), []
        for order in orders:
            chat = chat.adding(order)
            replies.append(await backend.complete(chat, Usage()))
            chat = chat.then(replies[-1], env.step(replies[-1].action)[0]["text"])
        await backend.aclose()
        return replies

    return asyncio.run(converse())


def test_native_calls_are_played_and_answered(api, url):
    env, _ = started("OddOneOut-v0", tools=["zoom"])
    zooms = [("zoom", {"bbox": [0, 0, 500, 500]})] * 2
    first, second = dictate(api, url, env, zooms)
    assert first.native, first
    assert (env.episode.steps[0].status, env.episode.steps[0].arguments) == ("tool", zooms[0][1])
    assert second.input_tokens > first.input_tokens + first.output_tokens


def test_a_text_model_is_refused_on_images(api, url):
    with pytest.raises(UserError, match="does not take images"):
        play("single-shot", model=f"{api}/smollm2", base_url=url)


def test_calls_work_as_text_where_the_template_drops_tools():
    pytest.importorskip("openai")
    env, _ = started()
    with llama_server() as url:
        [reply] = dictate("openai", url, env, [("submit", env.task.solution(env.puzzle))])
    assert (reply.native, reply.input_tokens < 100) == (None, True)
    assert env.episode.correct, reply
