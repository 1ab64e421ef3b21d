import base64
import io
import json

import numpy as np
import PIL.Image
import pytest
from chatting import HELLO, answer, complete, play, started
from hypothesis import given
from hypothesis import strategies as st
from servers import Events, Raw, Reply, ScriptedServer, Status

from avr_agents import backends
from avr_agents.backends import ModelSettings, dialect
from avr_agents.backends.anthropic_dialect import AnthropicDialect
from avr_agents.backends.context import ESTIMATED
from avr_agents.backends.openai_dialect import READ_FROM_REASONING, OpenAIDialect
from avr_gym import UserError
from avr_gym.imaging import png
from avr_gym.replies import Call, Parser

ZOOM = ("zoom", {"bbox": [0, 0, 500, 500]})
SUMMARIZED = {"type": "adaptive", "display": "summarized"}
PARSER = Parser(started()[0].task.answer_type, ["zoom"])


def decoded(text):
    return np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB"))


def foresight(server, api, env_id="RavenFairChoice-v0"):
    return play("foresight", env_id, model=f"{api}/x", base_url=server.url(api))


@pytest.mark.parametrize("channels", [1, 3])
def test_png_is_lossless_and_is_forgotten_with_its_image(channels):
    image = np.random.default_rng(0).integers(0, 256, (20, 30, channels), np.uint8).repeat(3 // channels, 2)
    assert np.array_equal(decoded(png.png_base64(image)), image)
    place = id(image)
    del image
    assert place not in png._encoded


PROSE = st.lists(
    st.sampled_from(["<think>", "</think>", "<verify>", "</verify>", "<answer>", "<tool_call>", answer(1), "{", "a"])
)


@given(PROSE.map("".join), PROSE.map("".join))
def test_no_prose_hides_or_outranks_a_native_call(thought, content):
    assert PARSER.parse(dialect.as_text(thought, content, [ZOOM])).call == Call(*ZOOM)


@given(PROSE.map("".join), st.sampled_from(["cut_off", "refused"]))
def test_no_reply_that_stopped_early_holds_an_action(text, ending):
    assert PARSER.parse(backends.Reply(text, ending).action).call is None


@pytest.mark.parametrize(
    ("model", "url", "expected"),
    [
        ("openai/x", None, {"max_completion_tokens": 9, "reasoning_effort": "low"}),
        ("openai/x", "http://localhost:1/v1", {"max_tokens": 9, "reasoning_effort": "low"}),
        ("ollama/x", None, {"max_tokens": 9, "reasoning_effort": "low"}),
        ("openrouter/x", None, {"max_tokens": 9, "reasoning": {"effort": "low"}}),
        ("anthropic/x", None, {"max_tokens": 9, "thinking": SUMMARIZED, "output_config": {"effort": "low"}}),
    ],
)
def test_each_provider_gets_its_own_parameters(model, url, expected):
    settings = ModelSettings(model=model, base_url=url, max_tokens=9, reasoning_effort="low", temperature=0)
    body = (AnthropicDialect if settings.provider == "anthropic" else OpenAIDialect)(settings).request(HELLO)
    assert body == {"model": "x", "messages": [{"role": "user", "content": "Hello."}], "temperature": 0, **expected}


@pytest.mark.extras
def test_parallel_calls_are_one_step_and_each_gets_a_result(api):
    with ScriptedServer([Reply("Two looks.", [("canny", {}), ZOOM]), "Hm.", answer(1)]) as server:
        played = foresight(server, api, "OddOneOut-v0")
    zoom = played.episode.steps[0]
    assert (zoom.action, zoom.status) == ("zoom", "tool")
    messages = server.requests[1].body["messages"]
    if api == "openai":
        assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", "user"]
        ids = [call["id"] for call in messages[1]["tool_calls"]]
        results = [(message["tool_call_id"], message["content"]) for message in messages[2:4]]
    else:
        assert [part["type"] for part in messages[2]["content"]] == ["tool_result", "tool_result", "image"]
        ids = [part["id"] for part in messages[1]["content"][1:]]
        results = [(part["tool_use_id"], part["content"]) for part in messages[2]["content"][:2]]
    assert results == list(zip(ids, [dialect.IGNORED, zoom.text]))
    first, second = server.requests[2].images
    assert np.array_equal(decoded(first), played.episode.picture)
    assert np.array_equal(decoded(second), zoom.image)


@pytest.mark.extras
@pytest.mark.parametrize("ending", ["cut_off", "refused"])
def test_a_call_in_a_reply_that_stopped_early_is_not_run(api, ending):
    with ScriptedServer([Reply("", [("submit", {"choice": 1})], ending), answer(2)]) as server:
        played = foresight(server, api)
    assert (played.statuses, played.episode.answer.choice) == (["invalid", "answer"], 2)
    assert (played.usage.cut_off, played.usage.refusals) == (ending == "cut_off", ending == "refused")
    assert isinstance(server.requests[1].body["messages"][1]["content"], str)


def openai_body(finish="tool_calls", **message):
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 30}
    return Raw({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})


@pytest.mark.extras
def test_signatures_go_back_with_their_calls(api):
    call = {"id": "", "function": {"name": "canny", "arguments": ""}, "extra_content": {"signature": "signed"}}
    blocks = [
        {"type": "thinking", "thinking": answer(1), "signature": "signed"},
        {"type": "text", "text": ""},
        {"type": "tool_use", "id": "a", "name": "canny", "input": {}},
    ]
    first = openai_body(reasoning=answer(1), tool_calls=[call]) if api == "openai" else Raw({"content": blocks})
    with ScriptedServer([first, answer(2)]) as server:
        played = foresight(server, api)
    assert played.statuses == ["tool", "answer"]
    assert played.episode.steps[0].reply.startswith(f"<think>{answer(1)}</think>")
    _, said, result = server.requests[1].body["messages"][:3]
    assert "signed" in json.dumps(said)
    if api == "openai":
        assert said["tool_calls"][0]["id"] == result["tool_call_id"] != ""
        assert played.usage.output_tokens == 25 + 10
    else:
        assert said["content"] == blocks[::2]


@pytest.mark.extras
@pytest.mark.parametrize(
    "broken",
    [
        openai_body(tool_calls=[{"id": "a", "function": {"name": "submit", "arguments": '{"choice": '}}]),
        openai_body("function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_broken_call_is_the_models_mistake_and_goes_back_as_text(broken):
    pytest.importorskip("openai")
    with ScriptedServer([broken, answer(2)]) as server:
        played = foresight(server, "openai")
    assert (played.statuses, played.usage.service_errors) == (["invalid", "answer"], 0)
    assert [list(message) for message in server.requests[1].body["messages"]] == [["role", "content"]] * 3


@pytest.mark.extras
def test_half_a_surrogate_pair_cannot_spoil_a_transcript(api):
    with ScriptedServer([Reply("\ud83d", [ZOOM]), answer(2)]) as server:
        played = foresight(server, api)
    assert played.episode.steps[0].reply.encode().startswith(b"?")
    assert played.episode.answer.choice == 2


@pytest.mark.extras
def test_cached_input_is_counted():
    pytest.importorskip("anthropic")
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": None, "output_tokens": 3}
    with ScriptedServer([Raw({"content": [{"type": "text", "text": "Hi."}], "usage": usage})]) as server:
        assert complete(HELLO, model="anthropic/x", base_url=server.openai_url)[0].input_tokens == 21
    assert server.requests[0].path == "/v1/messages"


@pytest.mark.parametrize(
    ("name", "effort", "limit", "thinking"),
    [
        ("claude-haiku-4-5", None, 8192, None),
        ("claude-haiku-5-5", None, 64_000, SUMMARIZED),
        ("claude-haiku-5-5", "none", 8192, {"type": "disabled"}),
        ("claude-opus-4-8", "low", 16_000, SUMMARIZED),
        ("claude-opus-4-8", "medium", 32_000, SUMMARIZED),
        ("claude-opus-4-8", "max", 128_000, SUMMARIZED),
    ],
)
def test_claudes_token_limit_grows_with_the_effort(name, effort, limit, thinking):
    body = AnthropicDialect(ModelSettings(model=f"anthropic/{name}", reasoning_effort=effort)).request(HELLO)
    assert (body["max_tokens"], body.get("thinking")) == (limit, thinking)


@pytest.mark.extras
def test_only_a_default_limit_is_lowered_to_the_models_own():
    pytest.importorskip("anthropic")
    refusal = Status(400, "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens for x")
    with ScriptedServer(lambda request: refusal if request.body["max_tokens"] > 64_000 else "Hi.") as server:
        settings = {"model": "anthropic/x", "base_url": server.anthropic_url, "reasoning_effort": "max"}
        assert complete(HELLO, **settings)[0].notes == ("max_tokens was lowered to the model's limit of 64,000",)
        with pytest.raises(UserError, match="128000 > 64000"):
            complete(HELLO, max_tokens=128_000, **settings)


@pytest.mark.extras
@pytest.mark.parametrize("stream", [True, False])
def test_a_finished_reply_with_no_content_is_read_from_its_reasoning(stream):
    pytest.importorskip("openai")
    script = [Reply(thought=answer(1), ending="cut_off"), Reply(thought=f"Row by row. {answer(2)}")]
    with ScriptedServer(script) as server:
        played = play("single-shot", base_url=server.openai_url, model_args={"stream": stream})
    assert (played.episode.answer.choice, played.usage.calls) == (2, 2)
    assert played.usage.notes == [READ_FROM_REASONING]


@pytest.mark.extras
@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize(
    ("choice", "counter", "notes"),
    [
        ({"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}, "malformed", []),
        (
            {"finish_reason": "error", "error": {"code": 502, "message": "MALFORMED_FUNCTION_CALL"}},
            "malformed",
            [ESTIMATED],
        ),
        ({"finish_reason": "content_filter"}, "refusals", ["refused: content_filter"]),
        ({"finish_reason": "content_filter: RECITATION"}, "refusals", ["refused: content_filter: RECITATION"]),
        ({"finish_reason": "length"}, "cut_off", []),
    ],
)
def test_a_choice_with_no_message_is_the_models_own_failure(streamed, choice, counter, notes):
    pytest.importorskip("openai")
    body = {"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 2}}
    with ScriptedServer([Events([body]) if streamed else Raw(body), answer(3)]) as server:
        usage = play("single-shot", base_url=server.openai_url).usage
    assert (getattr(usage, counter), usage.service_errors, usage.notes) == (1, 0, notes)
