import gc
import multiprocessing.util
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import warm
from hypothesis import HealthCheck, settings

pytest_plugins = ["schedule"]

# So that a failed assertion in a helper shows its values too.
pytest.register_assert_rewrite(*{path.stem for path in Path(__file__).parent.glob("*.py")} - set(sys.modules))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ.update(warm.NO_TELEMETRY)

# A shell that runs the tests in the background has them ignore Ctrl-C, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Thousands of tests and the libraries that they import are lasting objects, which the default would sweep too often.
gc.set_threshold(50_000, 50)
_modules_frozen = 0
_puzzles = {}

REFERENCE = Path(os.environ.get("AVR_GYM_REFERENCE", Path(__file__).parents[2] / "shared"))


def _freeze():
    """Training asks for full collections, each of which would sweep all libraries and cached tables again."""
    global _modules_frozen
    _modules_frozen = len(sys.modules)
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def _frozen_caches():
    _freeze()


@pytest.fixture(autouse=True)
def _frozen_libraries():
    """After a test that has imported a large library."""
    if len(sys.modules) > _modules_frozen + 100:
        _freeze()


@pytest.fixture(scope="session", autouse=True)
def _nothing_left_in_tmp(tmp_path_factory):
    """Stable-Baselines3, torch and wandb make temporary folders that they never remove."""
    tmp_path_factory.getbasetemp()  # Settled first, so that the files of a failed test stay.
    multiprocessing.util.get_temp_dir()  # Likewise, since it removes its own at exit, and complains if that is gone.
    # Not under the tests' folder, since the paths of sockets must be short.
    with (
        tempfile.TemporaryDirectory(prefix="avr", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("TMPDIR", folder)
        patch.setattr(tempfile, "tempdir", folder)
        yield


@pytest.fixture(autouse=True)
def _no_real_keys_or_proxies(monkeypatch):
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, f"127.0.0.1,localhost,{os.environ.get(name, '')}")


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party files (`data/`) and known hard inputs (`cases/`), which is not in the repository."""
    if not (REFERENCE / "data").is_dir():
        pytest.skip("the third-party reference files are absent; AVR_GYM_REFERENCE names their folder")
    return REFERENCE


@pytest.fixture(scope="session")
def cli():
    """Runs the avr-gym command in a new process, which is a warm one unless `fresh` is asked for."""

    def run(*arguments, check=True, fresh=False, **options):
        # Neither the interpreter's own variables nor the limits that `preexec_fn` sets would reach a fork.
        fresh = fresh or "env" in options or "preexec_fn" in options
        command = [sys.executable if fresh else warm.python(warm.COMMANDS), "-m", "avr_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def own_registry():
    """Whatever the test registers is forgotten afterwards."""
    import gymnasium as gym

    from avr_gym import ENV_IDS, FAMILIES, registry

    before = [(table, dict(table)) for table in (FAMILIES, ENV_IDS, gym.registry, registry._shared)]
    yield
    for table, content in before:
        table.clear()
        table.update(content)


@pytest.fixture
def puzzles_made_once(monkeypatch):
    """For tests that come back to costly puzzles through code of their own. They share each one that any has made."""
    from avr_gym.core.generation import LadderGenerator

    generate = LadderGenerator.__call__

    def once(generator, puzzle_id):
        if puzzle_id not in _puzzles:
            _puzzles[puzzle_id] = generate(generator, puzzle_id)
        return _puzzles[puzzle_id]

    monkeypatch.setattr(LadderGenerator, "__call__", once)
