"""What import-linter cannot see: the names of families in text, and what an import loads."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import avr_gym
from avr_cli.main import build_app

ROOT = Path(__file__).parents[1]
PACKAGES = ("avr_gym", "avr_cli", "agents/avr_agents", "training/avr_training")


def sources():
    for package in PACKAGES:
        for path in (ROOT / package).rglob("*"):
            if path.suffix in (".py", ".js", ".html", ".css") and not path.is_relative_to(ROOT / "avr_gym/families"):
                yield path


def naming(family):
    """A family's name in any spelling, the start of its puzzle ids, and its environments."""
    name = "[ _-]?".join(family.name.split("_"))
    return rf"(?i:(?<![a-z]){name}(?![a-z]))|{re.escape(family.puzzles)}|{'|'.join(family.tasks)}"


def prose_of(path, text):
    """The docstrings and help texts of a file, in which an environment's id may stand as an example."""
    return re.findall(r'""".*?"""|help=\(?\s*(?:f?"[^"\n]*"\s*)+', text, re.S) if path.suffix == ".py" else []


def test_nothing_outside_the_families_names_one():
    built_in = [family for family in avr_gym.FAMILIES.values() if family.package.startswith("avr_gym.")]
    names, ids = re.compile("|".join(map(naming, built_in))), re.compile("|".join(avr_gym.ENV_IDS))
    assert all(map(names.search, ["is_raven", "RavenFair-v0", "Odd-one-out", "OddOneOut", "odd-v0/test/1"]))
    found = []
    for path in sources():
        text = path.read_text(encoding="utf-8")
        for prose in prose_of(path, text):
            text = text.replace(prose, ids.sub("", prose))
        found += [f"{path.relative_to(ROOT)}: {line.strip()}" for line in text.splitlines() if names.search(line)]
    assert not found, "\n".join(found)


def test_only_the_core_and_the_session_reach_into_the_loop():
    inner = [path for path in sources() if path.parent.name != "core" and path != ROOT / "avr_gym/session.py"]
    reaching = re.compile(r"(?:env|unwrapped)\.loop\b")
    assert [path.name for path in inner if reaching.search(path.read_text(encoding="utf-8"))] == []


def loaded_by(script):
    return subprocess.check_output(
        [sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"], text=True
    ).split()


def test_importing_the_suite_loads_only_the_declarations_of_the_families():
    loaded = loaded_by("import avr_gym")
    assert {"torch", "scipy", "pyarrow", "matplotlib", "PIL", "yaml", "pydantic", "cv2"}.isdisjoint(loaded)
    assert not [name for name in loaded if name.startswith("avr_gym.families.") and name.count(".") > 2]


def test_the_public_names_and_the_modules_are_there_when_asked_for():
    script = "import avr_gym; assert {*avr_gym.__all__} <= {*dir(avr_gym)}; avr_gym.verl; from avr_gym import *"
    assert {"avr_gym.verl", "avr_gym.session", "avr_gym.curriculum"} <= set(loaded_by(script))
    assert not hasattr(avr_gym, "nothing")


def test_the_command_line_starts_without_the_heavy_libraries():
    loaded = loaded_by("import avr_cli.main; avr_cli.main.build_app()")
    assert {"numpy", "gymnasium", "pydantic", "torch"}.isdisjoint(loaded)


def test_a_module_of_a_family_is_the_same_under_both_names():
    short = importlib.import_module("avr_gym.raven.formats.json_lines")
    assert short is importlib.import_module("avr_gym.families.raven.formats.json_lines")
    assert short.__name__ == short.__spec__.name == "avr_gym.families.raven.formats.json_lines"
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("avr_gym.raven.nothing")


@pytest.mark.parametrize("arguments", [[], ["--help"], ["--help", "eval"], ["eval", "--help"], ["evl"], ["score"]])
def test_building_only_what_the_arguments_need_prints_the_same(arguments):
    whole, part = (CliRunner().invoke(app, arguments) for app in (build_app(), build_app(arguments)))
    assert (part.exit_code, part.output) == (whole.exit_code, whole.output)
    assert "Usage" in part.output
