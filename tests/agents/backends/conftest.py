import pytest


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
