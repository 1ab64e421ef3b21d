import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The datasets library would report each load of a local file to its makers.
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

REFERENCE = Path(os.environ.get("AVR_GYM_REFERENCE", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party files (`data/`) and known hard inputs (`cases/`), which is not in the repository."""
    if not (REFERENCE / "data").is_dir():
        pytest.skip("the third-party reference files are absent; AVR_GYM_REFERENCE names their folder")
    return REFERENCE


@pytest.fixture(scope="session")
def cli():
    """Runs the avr-gym command in a new process."""

    def run(*arguments, check=True, **options):
        command = [sys.executable, "-m", "avr_cli", *map(str, arguments)]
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
