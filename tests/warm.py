"""New Python processes that need not import the large libraries, since they are forked from one that has.

Nothing of avr-gym is imported beforehand, except with `COMMANDS`. Use `sys.executable` where a test is about what a
start loads, about Ctrl-C, or about two processes with different hash seeds.
"""

import atexit
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

SERVER = Path(__file__).with_name("fork_server.py")
SCRIPTS = Path(sys.executable).parent
NO_TELEMETRY = {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
"""datasets and TRL would report each use to their makers."""
# Libraries read variables on import. A server starts within some test, whose own variables must not reach the others.
_PATHS = [str(Path(path).absolute()) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
ENVIRONMENT = os.environ | NO_TELEMETRY | {"PYTHONPATH": os.pathsep.join(_PATHS)}

BASE = (
    *("asyncio", "cloudpickle", "cv2", "filelock", "gymnasium", "jinja2", "loky", "numpy.random", "PIL.Image", "yaml"),
    *("pydantic.main", "pydantic.fields", "pydantic.type_adapter", "rich.progress", "rich.table", "typer.main"),
    *("pyarrow.parquet", "scipy.special", "scipy.ndimage", "scipy.optimize", "matplotlib.figure"),
)
COMMANDS = (*BASE, "avr_cli.evaluating", "avr_agents.reports.report", "avr_gym.export", "avr_gym.families.raven.task")
"""For the avr-gym command, where no further package is installed: entry points are read on import."""
CLIENTS = (*BASE, "anthropic", "genai_prices", "openai", "openai.resources")
TRAINING = (
    *BASE,
    *("torch", "torchvision", "torch.utils.tensorboard", "stable_baselines3", "datasets", "peft"),
    *("transformers.trainer", "trl.trainer.grpo_trainer", "trl.trainer.sft_trainer"),
)


def python(libraries=BASE):
    """The path of a program that takes `-m MODULE`, `-c CODE` or a script, as `python` does."""
    return str(scripts(libraries) / "python") if _may_fork(libraries) else sys.executable


def _may_fork(libraries):
    """The system libraries of macOS do not survive a fork, and neither does CUDA."""
    return sys.platform == "linux" and not ("torch" in libraries and shutil.which("nvidia-smi"))


@cache
def scripts(libraries):
    """A folder for PATH, with `python` and `avr-gym`."""
    if not _may_fork(libraries):
        return SCRIPTS
    folder = Path(tempfile.mkdtemp(prefix="warm"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = str(folder / "socket")
    server = subprocess.Popen(
        [sys.executable, SERVER, "serve", address, *libraries],
        env=ENVIRONMENT | {"TMPDIR": tempfile.gettempdir()},
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    atexit.register(lambda: (server.stdin.close(), server.wait()))
    assert server.stdout.readline() == b"ready\n"
    client = [sys.executable, "-IS", str(SERVER), "run", address]
    for name, command in {"python": client, "avr-gym": [*client, str(SCRIPTS / "avr-gym")]}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / name).chmod(0o700)
    return folder
