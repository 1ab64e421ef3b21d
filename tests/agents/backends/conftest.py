import os

import pytest


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture(params=["openai", "anthropic"])
def api(request):
    pytest.importorskip(request.param)
    return request.param


@pytest.fixture(params=["completions", "messages", "responses"])
def wire(request):
    """One of the three APIs, as its key in `servers.FORMATS`."""
    pytest.importorskip("anthropic" if request.param == "messages" else "openai")
    return request.param


@pytest.fixture
def at(wire):
    """The settings of a model that a server serves in that API."""

    def settings(server, **model_args):
        provider = "anthropic" if wire == "messages" else "openai"
        model_args |= {"api": "responses"} if wire == "responses" else {}
        return {"model": f"{provider}/x", "base_url": server.url(provider), "model_args": model_args}

    return settings
