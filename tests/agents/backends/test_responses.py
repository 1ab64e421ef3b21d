import pytest
from chatting import HELLO, answer, complete, play
from servers import FORMATS, Events, Raw, Reply, ScriptedServer, Status

from avr_agents.backends import ModelSettings
from avr_agents.backends.dialect import IGNORED
from avr_agents.backends.providers import locate
from avr_agents.backends.remote import choose_dialect

pytestmark = pytest.mark.extras

ZOOM = ("zoom", {"bbox": [0, 0, 500, 500]})
whole = FORMATS["responses"][0]


@pytest.fixture(autouse=True)
def sdk():
    pytest.importorskip("openai")


def at(server, **settings):
    return {"model": "openai/x", "base_url": server.openai_url, "model_args": {"api": "responses"}, **settings}


def path_of(model="openai/x", api=None, **given):
    """Nothing is sent."""
    settings = ModelSettings(model=model, **given)
    return choose_dialect(settings, locate(settings), api).path


def test_it_is_the_default_only_at_openais_own_address(monkeypatch):
    local = "http://localhost:1/v1"
    assert path_of() == path_of(base_url=local, api="responses") == "/responses"
    others = [path_of(base_url=local), path_of("groq/x"), path_of(api="chat"), path_of(model_args={"seed": 1})]
    monkeypatch.setenv("OPENAI_BASE_URL", local)
    assert {*others, path_of()} == {"/chat/completions"}


def test_reasoning_goes_back_and_nothing_is_stored():
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    script = [Reply("Two looks.", [("canny", {}), ZOOM], thought=answer(1)), Reply("Hm.", thought="So?"), answer(2)]
    with ScriptedServer(script) as server:
        played = play("foresight", "OddOneOut-v0", **at(server, reasoning_effort="low", max_tokens=99))
    step, request = played.episode.steps[0], server.requests[2]
    assert (step.action, step.status, step.reply.startswith(f"<think>{answer(1)}</think>")) == ("zoom", "tool", True)
    body = request.body
    assert body.keys() <= ResponseCreateParamsStreaming.__annotations__.keys()
    assert (body["store"], body["max_output_tokens"]) == (False, 99)
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert all(tool.keys() == {"type", "name", "description", "parameters", "strict"} for tool in body["tools"])
    items = body["input"]
    assert (items[1:5], items[8:10]) == (whole(script[0])["output"], whole(script[1])["output"])
    assert [(item["call_id"], item["output"]) for item in items[5:7]] == [("call_0", IGNORED), ("call_1", step.text)]
    assert [[part["type"] for part in items[place]["content"]] for place in (0, 7)] == [
        ["input_image", "input_text"]
    ] * 2
    assert len(request.images) == 2


def test_reasoning_that_came_as_a_bare_id_does_not_go_back():
    body = whole(Reply(calls=[ZOOM], thought="Hm."))
    del body["output"][0]["encrypted_content"]
    with ScriptedServer([Raw(body), answer(2)]) as server:
        play("foresight", **at(server))
    call = server.requests[1].body["input"][1]
    assert (call["type"], "id" in call) == ("function_call", False)


@pytest.mark.parametrize(
    ("first", "counter"),
    [
        (Reply(calls=[("submit", {"choice": 1})], ending="cut_off"), "cut_off"),
        (Reply(answer(1), ending="refused"), "refusals"),
        (Raw({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": []}), "refusals"),
        (Events([{"type": "response.failed", "response": {"error": {"code": "invalid_prompt"}}}]), "refusals"),
        (Events([{"type": "response.failed", "response": {"error": {"code": "server_error"}}}]), "service_errors"),
        (Events([{"type": "error", "code": "rate_limit_exceeded", "message": "Later."}]), "service_errors"),
    ],
)
def test_each_way_of_stopping_early_is_told_apart(first, counter):
    with ScriptedServer([first, answer(2)]) as server:
        played = play("single-shot", **at(server))
    assert (played.episode.answer.choice, getattr(played.usage, counter)) == (2, 1)


def test_an_account_that_gets_no_summaries_goes_on_without():
    refusal = Status(400, "Your organization must be verified to generate reasoning summaries.")
    with ScriptedServer(lambda request: refusal if "summary" in request.body["reasoning"] else "Hi.") as server:
        [reply] = complete(HELLO, **at(server, reasoning_effort="low"))
    assert (reply.text, reply.notes) == ("Hi.", ("the service gives no summary of the model's reasoning",))
