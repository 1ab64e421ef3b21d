import os
import socket
import time
import traceback

import pytest
from chatting import HELLO, complete
from servers import DROP, HALF, HANG, TRICKLE, Events, Raw, ScriptedServer, Status

from avr_agents import ServiceError, Usage
from avr_gym import UserError

pytestmark = pytest.mark.extras

KEY = "sk-test-4fJq9ZtX0bLm7Rw2VcYd"
SOON = {"retry-after-ms": "1"}


def ask(server, provider, usage=None, **model_args):
    return complete(HELLO, usage=usage, model=f"{provider}/x", base_url=server.url(provider), model_args=model_args)[0]


@pytest.mark.parametrize(
    "fault",
    [
        DROP,
        HALF,
        Raw({}, 500, SOON),
        Raw(b"<html>Bad gateway</html>", 502, SOON),
        Raw(b"", 200, SOON),
        Raw(b"\xff[", 200, SOON),
        Raw({"error": {"code": 502, "message": "upstream"}}, 200, SOON),
        Raw({"choices": [], "content": None}, 200, SOON),
        Raw({"choices": [{"message": {"content": "It is"}, "finish_reason": "error"}]}, 200, SOON),
    ],
)
def test_a_passing_fault_is_retried_and_counted(api, fault):
    usage = Usage()
    with ScriptedServer([fault, "Hi."]) as server:
        assert ask(server, api, usage).text == "Hi."
    assert (usage.calls, usage.service_errors, usage.input_tokens, usage.output_tokens) == (1, 1, 50, 10)


@pytest.mark.parametrize("fault", [HANG, TRICKLE])
def test_a_reply_that_never_ends_times_out_and_is_retried(api, fault):
    with ScriptedServer([fault]) as server, pytest.raises(ServiceError, match=r"no reply in time \(try 2 of 2\)"):
        ask(server, api, timeout=0.1, max_retries=1)


def test_retry_after_is_waited_for(api):
    times = []

    def script(request):
        times.append(time.monotonic())
        return Status(429, retry_after=1) if len(times) == 1 else "Hi."

    with ScriptedServer(script) as server:
        ask(server, api)
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("status", "words", "error", "requests", "message"),
    [
        (503, "busy", ServiceError, 3, "answered 503: busy"),
        (401, "bad key", UserError, 1, "refused the key in"),
        (403, "not allowed", UserError, 1, "answered 403: not allowed"),
        (404, "no model x", UserError, 1, "/x: .* answered 404: no model x"),
        (429, "insufficient_quota", UserError, 1, "out of credit"),
        (200, "upstream", ServiceError, 3, "answered 200: upstream"),
    ],
)
def test_a_lasting_fault_is_raised_without_the_key(api, monkeypatch, status, words, error, requests, message):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", KEY)
    fault = Raw({"error": {"message": f"{words}: {KEY}"}}, status, SOON)
    with ScriptedServer([fault], key=KEY) as server, pytest.raises(error, match=message) as caught:
        ask(server, api, max_retries=2)
    assert server.count == requests
    assert KEY[8:] not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_key_in_a_reply_is_taken_out(api, monkeypatch):
    monkeypatch.setenv(f"{api.upper()}_API_KEY", KEY)
    with ScriptedServer([f"You sent {KEY}."]) as server:
        assert ask(server, api).text == "You sent [key]."


@pytest.mark.parametrize("provider", ["groq", "vllm", "anthropic"])
def test_no_other_providers_secret_is_sent(monkeypatch, provider):
    pytest.importorskip("openai")
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "foreign")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Authorization: Bearer foreign\nX-Gateway-Key: foreign")
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    with ScriptedServer(["Hi."]) as server:
        ask(server, provider)
    assert "foreign" not in str(server.requests[0])
    assert (KEY in str(server.requests[0])) == (provider == "groq")


def test_a_redirect_is_not_followed(api):
    with ScriptedServer(["Hi."]) as other:
        moved = Raw(b"", 307, {"location": f"{other.openai_url}/chat/completions"})
        with ScriptedServer([moved]) as server, pytest.raises(UserError, match="307"):
            ask(server, api)
    assert other.count == 0


def test_a_local_server_that_is_not_running_is_named_at_once(api):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="no server is running at 127"):
            complete(HELLO, model=f"{api}/x", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize(
    ("error", "message"),
    [
        ({"code": 402, "message": "Insufficient credits"}, "out of credit.*Insufficient credits"),
        ({"code": 401, "message": "No auth"}, "wants a key"),
        (
            {
                "code": 400,
                "message": "Provider returned error",
                "metadata": {"raw": '{"error": {"message": "No top_k"}}'},
            },
            "Provider returned error: No top_k$",
        ),
    ],
)
def test_an_error_with_status_200_is_told_by_its_code(at, streamed, error, message):
    fault = Events([{"error": error}]) if streamed else Raw({"error": error}, 200, SOON)
    with ScriptedServer([fault]) as server, pytest.raises(UserError, match=message):
        complete(HELLO, **at(server))
    assert server.count == 1


def test_a_spend_limit_is_not_waited_out(api):
    error = {
        "type": "rate_limit_error",
        "message": "Until May.",
        "details": {"error_code": "enforced_spend_limit_reached"},
    }
    with ScriptedServer([Raw({"error": error}, 429, SOON)]) as server, pytest.raises(UserError, match="Until May"):
        ask(server, api)
    assert server.count == 1


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_no_proxy_comes_between_us_and_this_machine(api, monkeypatch, variable, host):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ScriptedServer(["The proxy."]) as proxy, ScriptedServer(["The model."]) as server:
        monkeypatch.setenv(variable, proxy.anthropic_url)
        [reply] = complete(HELLO, model=f"{api}/x", base_url=server.url(api).replace("127.0.0.1", host))
    assert (reply.text, proxy.count) == ("The model.", 0)


@pytest.mark.parametrize("token", ["tok3n", "gw-8Hq2Lm5Zx7Vb1Nc4"])
def test_a_token_in_the_path_is_in_no_message(api, token):
    with (
        ScriptedServer(lambda request: Status(404, f"Cannot POST {request.path}")) as server,
        pytest.raises(UserError, match="Cannot POST") as caught,
    ):
        complete(HELLO, model=f"{api}/x", base_url=f"{server.anthropic_url}/{token}/v1")
    assert server.requests[0].path.startswith(f"/{token}/v1/")
    assert token not in str(caught.value)
