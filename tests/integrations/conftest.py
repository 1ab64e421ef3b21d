"""A framework's tests run only in its own environment, which `.ci/integrations` makes. They stay on loopback."""

import os
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FRAMEWORKS = ("inspect", "mcp", "openenv", "verifiers", "verl")
collect_ignore = [f"test_{name}.py" for name in FRAMEWORKS if name != os.environ.get("AVR_GYM_FRAMEWORK")]


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """Guards this process and those that it starts, and gives the file of their attempts to reach outside."""
    attempts = tmp_path_factory.mktemp("outside") / "attempts.txt"
    attempts.touch()
    os.environ["AVR_GYM_OUTSIDE"] = str(attempts)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE / "offline"), os.environ.get("PYTHONPATH")]))
    # A proxy on loopback would carry a request out.
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    runpy.run_path(str(HERE / "offline/sitecustomize.py"))
    return attempts


@pytest.fixture
def offline(guarded):
    yield
    assert guarded.read_text() == ""
