"""Addresses are compared here, and never connected to."""

import pytest

from avr_agents.backends import ModelSettings
from avr_agents.backends.providers import PROVIDERS, locate
from avr_agents.backends.settings import public_url
from avr_gym import UserError
from avr_gym.runtime.hosts import is_loopback


def endpoint(model, url=None):
    return locate(ModelSettings(model=model, base_url=url))


@pytest.mark.parametrize(
    ("model", "url", "host", "variable"),
    [
        ("openai/x", None, "api.openai.com", "OPENAI_API_KEY"),
        ("Anthropic/x", None, "api.anthropic.com", "ANTHROPIC_API_KEY"),
        ("gemini/x", None, "generativelanguage.googleapis.com", "GEMINI_API_KEY"),
        ("groq/x", None, "api.groq.com", "GROQ_API_KEY"),
        ("openrouter/openai/x", None, "openrouter.ai", "OPENROUTER_API_KEY"),
        ("ollama/x", None, "localhost:11434", "OLLAMA_API_KEY"),
        ("vllm/x", "http://127.0.0.1:1/v1", "127.0.0.1:1", "VLLM_API_KEY"),
        ("openai/x", "https://api.groq.com/openai/v1", "api.groq.com", "GROQ_API_KEY"),
        ("anthropic/x", "https://openrouter.ai/api", "openrouter.ai", "OPENROUTER_API_KEY"),
        ("openai/x", "https://llm.example/v1", "llm.example", "AVR_GYM_API_KEY"),
        ("openai/x", "https://api.openai.com.example/v1", "api.openai.com.example", "AVR_GYM_API_KEY"),
        ("openai/x", "http://api.openai.com/v1", "api.openai.com", "AVR_GYM_API_KEY"),
    ],
)
def test_a_key_goes_to_its_own_host_only(model, url, host, variable):
    found = endpoint(model, url)
    assert (found.host, found.key_variable) == (host, variable)


def test_the_sdks_address_variable_moves_the_key_with_it(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    assert (endpoint("openai/x").host, endpoint("openai/x").key_variable) == ("gateway.example", "OPENAI_API_KEY")
    assert endpoint("openai/x", "https://api.openai.com/v1").key_variable == "AVR_GYM_API_KEY"
    assert endpoint("groq/x").host == "api.groq.com"


def test_a_missing_or_mangled_key_is_named_and_not_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-providers")
    with pytest.raises(UserError, match="set the environment variable GROQ_API_KEY"):
        endpoint("groq/x").key()
    assert endpoint("ollama/x").key() == ""
    monkeypatch.setenv("GROQ_API_KEY", "secret\r\n")
    assert endpoint("groq/x").key() == "secret"
    monkeypatch.setenv("GROQ_API_KEY", "Bearer secret")
    with pytest.raises(UserError, match=r"^GROQ_API_KEY holds a space or another character that no key has$"):
        endpoint("groq/x").key()


@pytest.mark.parametrize(
    "given",
    [
        {"base_url": "https://me:secret@llm.example/v1"},
        {"base_url": "https://llm.example/v1?key=secret"},
        {"base_url": "http://me:secret/v1"},
        {"base_url": "localhost:8000/secret"},
        {"model_args": {"api_key": "secret"}},
        {"model_args": {"extra_headers": {"Authorization": "secret"}}},
    ],
)
def test_settings_refuse_a_key_without_repeating_it(given):
    with pytest.raises(ValueError, match=next(iter(given))) as caught:
        ModelSettings(model="openai/x", **given)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["eos_token", "sort_key", "stop_token_ids"])
def test_a_name_that_only_sounds_secret_is_taken(name):
    assert ModelSettings(model="vllm/x", model_args={name: 3}).model_args == {name: 3}


def test_a_public_url_tells_servers_apart_without_their_tokens():
    first, second = (ModelSettings(model="vllm/x", base_url=f"https://llm.example/secret{n}/v1/") for n in (1, 2))
    assert first.public_url != second.public_url
    assert "secret" not in first.public_url + repr(first)
    assert first.public_url.startswith("https://llm.example/")
    assert public_url(first.public_url) == first.public_url
    assert all(public_url(provider.url) == provider.url for provider in PROVIDERS.values())


@pytest.mark.parametrize(
    ("model", "settings", "thinks"),
    [
        ("openai/gpt-6-luna", {}, True),
        ("openai/gpt-6-luna", {"reasoning_effort": "none"}, False),
        ("openai/gpt-5.6-sol", {}, True),
        ("openai/gpt-5.4-mini", {}, False),
        ("openai/gpt-5.4-mini", {"reasoning_effort": "low"}, True),
        ("openai/gpt-4o", {}, False),
        ("anthropic/claude-opus-5-6", {}, True),
        ("anthropic/claude-haiku-4-5", {}, False),
        ("anthropic/claude-3-5-haiku-latest", {}, False),
        ("anthropic/claude-haiku-4-5", {"model_args": {"thinking": {"type": "enabled", "budget_tokens": 2000}}}, True),
        ("openrouter/anthropic/claude-sonnet-5.5", {}, True),
        ("vllm/Qwen/Qwen3-VL-8B-Thinking", {}, True),
        ("vllm/Qwen/Qwen3-VL-8B-Instruct", {}, False),
        ("vllm/x", {"model_args": {"chat_template_kwargs": {"enable_thinking": True}}}, True),
    ],
)
def test_which_models_think_by_themselves(model, settings, thinks):
    assert ModelSettings(model=model, **settings).thinks is thinks


def test_which_hosts_are_this_machine():
    assert all(map(is_loopback, ["localhost", "LocalHost.", "127.0.0.1", "127.8.0.2", "::1", "::ffff:127.0.0.1"]))
    assert not any(map(is_loopback, [None, "", "0.0.0.0", "localhost.example", "127.0.0.1.example", "192.0.2.1"]))
