"""Finds the run folders that a command line names."""

import os
from collections.abc import Iterable
from pathlib import Path

from avr_agents.runs.people import pool_participants
from avr_agents.runs.reader import SETTINGS, Run
from avr_gym import DataError, UserError
from avr_gym.core.sources import natural_key


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> tuple[list[Run], list[Path]]:
    """The run folders at or under these paths, each once; and the paths that hold none, as `runs/*` may bring.

    A study's folder gives one pooled run of its participants. A participant's own folder gives their run.
    """
    found: dict[Path, Run] = {}
    idle = []
    for path in (Path(path).expanduser() for path in paths):
        if not path.exists():
            raise DataError(path, "no such file or folder")
        folders = sorted((file.parent for file in path.rglob(SETTINGS)), key=lambda folder: natural_key(str(folder)))
        for run in [Run(path)] if folders == [path] else pool_participants(map(Run, folders)):
            found.setdefault(run.path.resolve(), run)
        if not folders:
            idle.append(path)
    if not found:
        raise UserError(f"no run folder (one with a {SETTINGS}) is in {', '.join(map(str, idle))}")
    return list(found.values()), idle
