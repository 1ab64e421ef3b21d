"""The start-up of each command, and `eval`, `traces` and `demo` as a user runs them."""

import pkgutil
import shutil
import tempfile
from pathlib import Path

from avr_cli import commands
from benchmarks.files import families, run
from benchmarks.tables import table


def work():
    """Each command with its usual number of episodes."""
    for env_id, solver, _ in families():
        is_raven = env_id == "RavenFair-v0"
        yield f"eval {env_id} --agent {solver}", 500 if is_raven else 200
        if is_raven:
            yield f"eval {env_id} --agent {solver} --set view=text", 500
        yield f"traces {env_id}", 300 if is_raven else 100


def help_rows():
    for name in ["", *(module.name for module in pkgutil.iter_modules(commands.__path__))]:
        words = [*name.split(), "--help"]
        yield f"`avr-gym {' '.join(words)}`", f"{min(run('-m', 'avr_cli', *words)[1] for _ in range(3)):.2f} s"


def work_rows(out):
    for command, usual in work():
        cells = []
        for size in (1, usual, 10 * usual):
            _, seconds, peak = run("-m", "avr_cli", *command.split(), "--episodes", size, "--out", out)
            cells.append(f"{size:,}: {seconds:.1f} s, {peak:.0f} MB")
            shutil.rmtree(out)
        yield f"`avr-gym {command}`", *cells
    _, seconds, peak = run("-m", "avr_cli", "demo", "--out", out)
    yield "`avr-gym demo`", "", f"{seconds:.1f} s, {peak:.0f} MB", ""


def main():
    table(("command", "time"), help_rows())
    with tempfile.TemporaryDirectory() as folder:
        table(("command", "start-up", "usual size", "ten times that"), work_rows(Path(folder) / "out"))


if __name__ == "__main__":
    main()
