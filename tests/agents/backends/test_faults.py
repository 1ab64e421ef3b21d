import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avr_agents.backends.faults import Cause, diagnose

KEY = "sk-proj-4fJq9ZtX0bLm7Rw2VcYd"


@pytest.mark.parametrize(
    ("status", "error", "cause"),
    [
        (400, {"code": "tool_use_failed", "message": "Failed to call a function."}, Cause.BROKEN_CALL),
        (400, "json parser could not parse region as JSON.\nContent: '{image unsupported'", Cause.BROKEN_CALL),
        (500, "Failed to parse input at pos 12: <tool_call>", Cause.BROKEN_CALL),
        (500, "error parsing tool call: raw='{'", Cause.BROKEN_CALL),
        (500, "image input is not supported - hint: you may need to provide the mmproj", Cause.NO_IMAGES),
        (400, "Invalid content type. image_url is only supported by certain models.", Cause.NO_IMAGES),
        (400, "messages[0].content must be a string", Cause.NO_IMAGES),
        (400, "Qwen/Qwen3-8B is not a multimodal model", Cause.NO_IMAGES),
        (404, "No endpoints found that support image input", Cause.NO_IMAGES),
        (404, "No endpoints found that support tool use.", Cause.NO_TOOLS),
        (400, "library/gemma3:latest does not support tools", Cause.NO_TOOLS),
        (400, "library/llama3.2-vision:11b does not support tools", Cause.NO_TOOLS),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', Cause.NO_TOOLS),
        (400, "Function tools with reasoning_effort are not supported for this model", Cause.NO_TOOLS),
        (400, {"code": "context_length_exceeded", "message": "Too many."}, Cause.TOO_LONG),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)", Cause.TOO_LONG),
        (403, "This model requires moderation. Your input was flagged", Cause.REFUSAL),
        (400, "API key not valid. Please pass a valid API key.", Cause.KEY),
        (429, {"code": "insufficient_quota", "message": "Check your plan."}, Cause.CREDIT),
        (429, "You exceeded your current quota, please retry in 20s", Cause.SERVICE),
        (500, "Context size has been exceeded.", Cause.SERVICE),
        (500, "XML syntax error on line 8: element <function> closed by </parameter>", Cause.BROKEN_CALL),
        (500, "expected element type <function> but have <parameter>", Cause.BROKEN_CALL),
        (500, "invalid character 'c' looking for beginning of value", Cause.BROKEN_CALL),
        (500, "invalid character '<' looking for beginning of value", Cause.SERVICE),
        (500, "model runner has unexpectedly stopped", Cause.SERVICE),
        (400, "Too many images provided.  This model supports up to 5 images", Cause.TOO_MANY_IMAGES),
        (400, "At most 1 image(s) may be provided in one prompt.", Cause.TOO_MANY_IMAGES),
        (400, "At most 0 image(s) may be provided in one prompt.", Cause.NO_IMAGES),
        (500, "Cannot use tools with stream", Cause.NO_STREAM),
        (400, "Unrecognized request argument supplied: stream_options", Cause.NO_STREAM),
        (400, "Unsupported value from the upstream provider", Cause.REQUEST),
        (429, {"message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}, Cause.CREDIT),
        (429, {"message": "No.", "code": "project_spend_limit_exceeded"}, Cause.CREDIT),
        (400, "You have reached your specified workspace API usage limits.", Cause.CREDIT),
        (200, {"code": 402, "message": "Insufficient credits"}, Cause.CREDIT),
        (200, {"code": 429, "message": "Slow down."}, Cause.SERVICE),
        (200, {"code": 400, "message": "Error", "metadata": {"raw": "prompt is too long"}}, Cause.TOO_LONG),
        (200, {"code": "context_length_exceeded", "message": "Too many."}, Cause.TOO_LONG),
        (200, {"type": "overloaded_error", "message": "Overloaded"}, Cause.SERVICE),
        (200, {"type": "invalid_request_error", "message": "No."}, Cause.REQUEST),
        (529, "Overloaded", Cause.SERVICE),
        (400, "Unsupported value: 'temperature' does not support 0.1 with this model.", Cause.REQUEST),
        (404, "The model `vision-9` does not exist", Cause.REQUEST),
    ],
)
def test_errors_as_services_word_them(status, error, cause):
    for body in ({"error": error}, [{"error": error}], error if isinstance(error, dict) else {"detail": error}):
        assert diagnose(status, json.dumps(body), "").cause is cause


@pytest.mark.parametrize("echo", [KEY, f"'Bearer {KEY}'", f"{KEY[:14]}...", f"{KEY[:5]}*****{KEY[-4:]}", KEY[-10:]])
def test_no_part_of_an_echoed_key_is_kept(echo):
    message = diagnose(400, json.dumps({"error": f"Bad key {echo} here"}), KEY).message
    assert message.startswith("Bad key")
    assert message.endswith("[key] here")


@given(st.integers(300, 599), st.text() | st.recursive(st.none() | st.text(), st.lists).map(json.dumps))
def test_any_body_gives_one_short_line(status, body):
    message = diagnose(status, body, KEY).message
    assert len(message.splitlines()) <= 1
    assert len(message) <= 400
