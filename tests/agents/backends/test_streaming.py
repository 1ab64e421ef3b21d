import asyncio
from itertools import repeat

import pytest
from chatting import HELLO, answer, complete, play
from hypothesis import given
from hypothesis import strategies as st
from servers import FORMATS, Events, Raw, Reply, ScriptedServer, Status

from avr_agents import ServiceError, Usage
from avr_agents.backends import ModelSettings, connect
from avr_agents.backends.anthropic_dialect import AnthropicDialect
from avr_agents.backends.openai_dialect import OpenAIDialect
from avr_agents.backends.remote import NOT_STREAMED
from avr_agents.backends.responses_dialect import ResponsesDialect

pytestmark = pytest.mark.extras

DIALECTS = {"completions": OpenAIDialect, "messages": AnthropicDialect, "responses": ResponsesDialect}
CALLS = st.lists(
    st.tuples(st.sampled_from(["zoom", "submit"]), st.dictionaries(st.text(), st.integers(), max_size=2)), max_size=3
)
REPLIES = st.builds(
    Reply, st.text(), CALLS, st.sampled_from(["stop", "cut_off", "refused"]), st.text(), piece=st.integers(1, 9)
)


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


@pytest.mark.parametrize("name", FORMATS)
@given(REPLIES)
def test_a_stream_reads_as_the_whole_reply_does(name, reply):
    dialect, (whole, streamed) = DIALECTS[name](ModelSettings(model="openai/x")), FORMATS[name]
    events = [event for event in streamed(reply) if isinstance(event, dict)]
    assert dialect.read(dialect.assemble(events)) == dialect.read(whole(reply))


def test_the_sdks_read_the_scripted_streams_alike():
    openai, anthropic = pytest.importorskip("openai"), pytest.importorskip("anthropic")
    with ScriptedServer([Reply("A look at the corner.", [("zoom", {"bbox": [0, 0, 5, 5]})], thought="Hm.")]) as server:
        with (
            openai.OpenAI(api_key="none", base_url=server.openai_url) as client,
            client.chat.completions.stream(model="x", messages=[]) as stream,
        ):
            message = stream.get_final_completion().choices[0].message
        with (
            anthropic.Anthropic(api_key="none", base_url=server.anthropic_url) as client,
            client.messages.stream(model="x", messages=[], max_tokens=9) as stream,
        ):
            thought, text, call = stream.get_final_message().content
    assert message.content == text.text == "A look at the corner."
    assert message.tool_calls[0].function.arguments == '{"bbox": [0, 0, 5, 5]}'
    assert (thought.signature, call.input) == ("signed", {"bbox": [0, 0, 5, 5]})


def test_a_slow_reply_is_not_sent_again_while_it_arrives(at, monkeypatch):
    monkeypatch.setattr("avr_agents.backends.connection._TIMEOUTS_OF_THOUGHT", 1)
    with ScriptedServer([Reply("a" * 200, piece=1, pause=0.01)]) as server:
        assert complete(HELLO, **at(server, timeout=1.7, max_retries=0))[0].text == "a" * 200


def test_signs_of_life_alone_do_not_hold_a_request_for_ever(at):
    with (
        ScriptedServer([Events(repeat(b": working\n\n"), 0.005)]) as server,
        pytest.raises(ServiceError, match="in time"),
    ):
        complete(HELLO, **at(server, timeout=0.05, max_retries=0))


def test_a_stream_that_breaks_off_is_never_read(at, wire):
    events = FORMATS[wire][1](Reply(f"{answer(1)} But the context length"))
    broken = events[: {"completions": -3, "messages": -2, "responses": -1}[wire]]
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    with ScriptedServer([Events(broken), Events([*broken, overloaded]), answer(2)]) as server:
        played = play("single-shot", **at(server))
    assert (played.episode.answer.choice, played.usage.calls, played.usage.service_errors) == (2, 1, 2)


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
def test_plain_json_may_answer_a_request_for_a_stream(at, wire, kind):
    with ScriptedServer([Raw(FORMATS[wire][0](Reply("Hi.")), headers={"content-type": kind})]) as server:
        assert complete(HELLO, **at(server))[0].text == "Hi."
    assert [request.body["stream"] for request in server.requests] == [True]


def test_a_key_that_arrives_in_pieces_is_taken_out(at, monkeypatch):
    key = "sk-test-4fJq9ZtX0bLm7Rw2VcYd"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    with ScriptedServer([Reply(f"You sent {key}.", piece=3)]) as server:
        assert complete(HELLO, **at(server))[0].text == "You sent [key]."


def test_events_as_servers_really_write_them():
    pytest.importorskip("openai")
    events = [
        b": OPENROUTER PROCESSING\r\n\r\n",
        {"choices": []},
        b'data:{"choices": [{"delta": {"content": "a\xe2\x80',
        b'\xa8b"}}]}\r\n\r\n',
        chunk(content="\ud83d"),
        chunk(content="\ude00"),
        chunk("stop") | {"x_groq": {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}},
    ]
    with ScriptedServer([Events(events)]) as server:
        [reply] = complete(HELLO, model="groq/x", base_url=server.openai_url)
    assert (reply.text, reply.input_tokens, reply.notes) == ("a\u2028b\U0001f600", 5, ())


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_without_indices_and_reasoning_in_pieces_go_back_whole(index):
    calls = [
        {"id": name, "function": {"name": name, "arguments": "{}"}, "extra_content": name, **index} for name in "ab"
    ]
    pieces = [{"text": "Row "}, {"text": "one."}, {"signature": "signed"}]
    events = [chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, **piece}]) for piece in pieces]
    events += [*(chunk(tool_calls=[call]) for call in calls), chunk("stop")]
    dialect = OpenAIDialect(ModelSettings(model="openrouter/x"))
    native = dialect.read(dialect.assemble(events)).native
    assert [(call["id"], call["extra_content"]) for call in native["tool_calls"]] == [("a", "a"), ("b", "b")]
    assert native["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "Row one.", "signature": "signed"}
    ]


def test_a_server_that_refuses_to_stream_is_noted_in_each_later_episode(at):
    refusal = Status(400, "Streaming is not supported")
    usages = [Usage(), Usage()]
    with ScriptedServer(lambda request: refusal if "stream" in request.body else "Hi.") as server:
        backend = connect(ModelSettings(**at(server)))

        async def episodes():
            for usage in usages:
                await backend.complete(HELLO, usage)
            await backend.aclose()

        asyncio.run(episodes())
    assert (server.count, [usage.notes for usage in usages]) == (3, [[NOT_STREAMED]] * 2)


def test_an_error_that_ollama_hides_in_a_stream_is_brought_out():
    pytest.importorskip("openai")
    hidden = Events([chunk(content="Let me look.") | {"system_fingerprint": "fp_ollama"}])
    with ScriptedServer([hidden, Status(500, "XML syntax error on line 2: unexpected EOF"), answer(3)]) as server:
        usage = play("single-shot", model="ollama/x", base_url=server.openai_url).usage
    assert ["stream" in request.body for request in server.requests] == [True, False, False]
    assert (usage.malformed, usage.service_errors, NOT_STREAMED in usage.notes) == (1, 0, True)
