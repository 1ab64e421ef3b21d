import asyncio
from dataclasses import replace

import pytest
from chatting import HELLO, answer, complete, play, started
from servers import MODEL_VERSION, Raw, Reply, ScriptedServer, Status

from avr_agents import ServiceError, Usage
from avr_agents.backends import Chat, ModelSettings, connect
from avr_agents.backends.remote import TOOLS_IN_TEXT
from avr_gym import Turn, UserError

pytestmark = pytest.mark.extras


@pytest.fixture(autouse=True)
def sdk():
    pytest.importorskip("openai")


def at(server, provider="openai"):
    return {"model": f"{provider}/x", "base_url": server.url(provider)}


def test_an_empty_reply_is_asked_for_again_as_it_was(api):
    with ScriptedServer(["", " ", answer(3)]) as server:
        played = play("single-shot", agent_args={"retries": 0}, **at(server, api))
    assert played.episode.answer.choice == 3
    assert (played.usage.calls, played.usage.service_errors, played.usage.input_tokens) == (1, 2, 150)
    assert played.usage.model_version == MODEL_VERSION
    assert server.requests[0].body == server.requests[2].body


def test_replies_that_stay_empty_are_the_services_failure(api):
    with ScriptedServer([""]) as server, pytest.raises(ServiceError, match="3 empty replies in a row"):
        play("single-shot", **at(server, api))
    assert server.count == 3


def test_no_empty_message_is_sent(api):
    with ScriptedServer([Reply(ending="cut_off"), answer(3)]) as server:
        play("single-shot", **at(server, api))
    assert [bool(message["content"]) for message in server.requests[-1].body["messages"]] == [True] * 3


@pytest.mark.parametrize(
    ("fault", "counter"),
    [
        (Raw({"error": {"code": "tool_use_failed", "failed_generation": "<function=submit>{"}}, 400), "malformed"),
        (Status(500, "Failed to parse input at pos 3"), "malformed"),
        (Status(500, "XML syntax error on line 8: element <function> closed by </parameter>"), "malformed"),
        (Status(400, "Output blocked by content filtering policy"), "refusals"),
    ],
)
def test_an_error_of_the_models_making_is_its_reply(fault, counter):
    with ScriptedServer([fault, answer(3)]) as server:
        played = play("single-shot", **at(server))
    assert (played.episode.answer.choice, getattr(played.usage, counter), played.usage.service_errors) == (3, 1, 0)


def test_a_full_context_stops_the_run_only_if_the_first_request_fills_it():
    full = Status(400, "This model's maximum context length is 4096 tokens")
    with ScriptedServer([full]) as server, pytest.raises(UserError, match="4096 tokens"):
        play("single-shot", **at(server))
    with ScriptedServer(["Hm.", full]) as server:
        assert play("single-shot", agent_args={"retries": 1}, **at(server)).usage.cut_off == 1


def test_a_400_after_requests_that_worked_is_neither_wrong_nor_the_end_of_the_run():
    with ScriptedServer(["Hm.", Status(400)]) as server, pytest.raises(ServiceError):
        play("single-shot", **at(server))


def test_a_server_without_tools_is_played_in_text(api):
    replies = iter(["Hm.", answer(3)])
    refusal = Status(400, "x does not support tools")
    with ScriptedServer(lambda request: refusal if "tools" in request.body else next(replies)) as server:
        played = play("foresight", **at(server, api))
    assert (played.episode.answer.choice, played.usage.notes) == (3, [TOOLS_IN_TEXT])
    assert ["tools" in request.body for request in server.requests] == [True, False, False]


def test_the_token_limit_is_renamed_where_the_server_asks_for_it():
    refusal = Status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with ScriptedServer(lambda request: refusal if "max_tokens" in request.body else "Hi.") as server:
        assert [reply.text for reply in complete(HELLO, HELLO, max_tokens=9, **at(server))] == ["Hi.", "Hi."]
    assert server.requests[-1].body["max_completion_tokens"] == 9


def test_model_args_are_ours_or_go_into_the_request():
    with ScriptedServer([answer(1)]) as server:
        play("single-shot", model_args={"top_p": 0.5, "native_tools": False, "timeout": 99}, **at(server))
        assert server.requests[0].body.keys() == {"model", "messages", "stream", "stream_options", "top_p"}
        with pytest.raises(UserError, match="cannot set messages"):
            play("single-shot", model_args={"messages": []}, **at(server))


def test_a_model_that_refuses_images_is_an_error(api):
    with ScriptedServer([Status(500, "image input is not supported")]) as server:
        with pytest.raises(UserError, match=r"does not take images.*view=text"):
            play("single-shot", **at(server, api))
        assert server.count == 1


def counting(image_tokens):
    def script(request):
        usage = {"prompt_tokens": len(request.text) // 4 + image_tokens * len(request.images)}
        return Raw({"choices": [{"message": {"content": answer(1)}}], "usage": usage})

    return ScriptedServer(script)


def test_a_server_that_drops_images_in_silence_is_an_error():
    obs = started()[1]
    chats = [Chat((Turn(None, obs["text"], obs["image"]),))] * 4
    with counting(0) as server:
        with pytest.raises(UserError, match="same tokens with and without"):
            complete(*chats, **at(server))
        assert len(complete(*chats, model_args={"check_images": False}, **at(server))) == 4
    with counting(64) as server:
        assert len(complete(*chats, **at(server))) == 4
    assert server.count == 4 + 1


def test_ask_gives_the_words_alone_also_on_a_second_event_loop():
    with ScriptedServer(["<think>9?</think> 7", Reply("It is 8, or", ending="cut_off")]) as server:
        backend = connect(ModelSettings(**at(server)))

        async def ask():
            text = await backend.ask("How many?")
            await backend.aclose()
            return text

        assert [asyncio.run(ask()), asyncio.run(ask())] == ["7", ""]


def test_embeddings_from_an_api():
    def script(request):
        return Raw({"data": [{"embedding": [3, 4]}]}) if request.path == "/v1/embeddings" else answer(3)

    with ScriptedServer(script) as server:
        options = {"embedding_model": "ollama/small", "embedding_base_url": server.openai_url}
        played = play("embedding", agent_args=options, **at(server))
    assert played.usage.exchanges[-1]["purpose"] == "answer (similarity 1.000)"
    assert [request.body for request in server.requests].count({"model": "small", "input": answer(3)}) == 2


def test_the_connection_pool_does_not_hold_requests_back():
    with ScriptedServer(["Hi."]) as server:
        # The server answers nobody until all have asked.
        server.delay, server.script = 60, lambda request: (server.count == 150 and server.closing.set()) or "Hi."
        usage = Usage()
        complete(*[HELLO] * 150, usage=usage, **at(server))
    assert (server.most_at_once, usage.calls) == (150, 150)


@pytest.mark.parametrize(("seed", "sent"), [(0, [0, 1, 2]), (7, [7, 8, 9]), (-1, [-1, -1, -1])])
def test_a_fixed_seed_moves_with_each_repeat(seed, sent):
    with ScriptedServer(["Hi."]) as server:
        complete(*[replace(HELLO, repeat=repeat) for repeat in range(3)], model_args={"seed": seed}, **at(server))
    assert sorted(request.body["seed"] for request in server.requests) == sent


@pytest.mark.parametrize("stream", [True, False])
def test_a_refusals_category_is_noted_and_one_about_reasoning_stops_the_run(stream):
    pytest.importorskip("anthropic")
    script = [Reply(ending="refused", category=name) for name in ("bio", "bio", "reasoning_extraction")]
    with ScriptedServer([*script[:2], answer(3), script[2]]) as server:
        settings = at(server, "anthropic") | {"model_args": {"stream": stream}}
        usage = play("single-shot", **settings).usage
        assert (usage.refusals, usage.notes) == (2, ["refused: bio"])
        with pytest.raises(UserError, match=r"reasoning_extraction.*--reasoning-effort"):
            play("single-shot", **settings)
    assert server.count == 4


def test_a_limit_on_images_stops_the_run():
    limit = Status(400, "Too many images provided.  This model supports up to 2 images")
    look = Reply(calls=[("zoom", {"bbox": [0, 0, 500, 500]})])
    with (
        ScriptedServer(lambda request: limit if len(request.images) > 2 else look) as server,
        pytest.raises(UserError, match=r"up to 2 images.*max_steps"),
    ):
        play("foresight", **at(server))
    assert server.count == 3
