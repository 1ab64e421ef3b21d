"""Imports go one way: avr_cli, avr_training, avr_agents, avr_gym, and inside that from a task to the core."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ABOVE_GYM = ("avr_agents", "avr_training", "avr_cli")


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this check cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [("avr_gym", ABOVE_GYM), ("agents/avr_agents", ABOVE_GYM[1:]), ("training/avr_training", ABOVE_GYM[2:])],
)
def test_no_package_imports_one_above_it(folder, forbidden):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [(path.name, name) for path in files for name in imported(path) if name.startswith(forbidden)] == []


@pytest.mark.parametrize("part", ["raven", "odd_one_out"])
def test_the_core_imports_no_task_and_a_task_only_the_core(part):
    names = {name for path in (ROOT / "avr_gym" / part).rglob("*.py") for name in imported(path)}
    assert {name.split(".")[1] for name in names if name.startswith("avr_gym.")} == {"core", "replies", part}


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, avr_cli.main; avr_cli.main.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "gymnasium", "pydantic", "torch"}.isdisjoint(loaded)
