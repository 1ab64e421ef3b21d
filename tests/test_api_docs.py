"""The API reference holds every public name, and what it shows documents its arguments."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import avr_agents
import avr_gym
import avr_training

PAGES = (Path(__file__).parents[1] / "docs" / "api").glob("*.md")
SHOWN = sorted(name for page in PAGES for name in re.findall(r"^::: (\S+)", page.read_text(encoding="utf-8"), re.M))
PUBLIC = [f"{package.__name__}.{name}" for package in (avr_gym, avr_agents, avr_training) for name in package.__all__]


def undocumented(function, docstring):
    """The arguments that a docstring neither lists under Args nor names in backticks."""
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    return [name for name in names if not re.search(rf"^ +\**{name}:|`{name}`", docstring or "", re.M)]


def test_an_argument_that_is_left_out_is_found():
    assert undocumented(lambda a, b, c, **d: None, "Uses `a`.\n\nArgs:\n    b: c: no.\n    **d: More.") == ["c"]


def test_every_public_name_is_in_the_reference():
    assert set(PUBLIC) - set(SHOWN) == set()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.extras if ".supervised." in name else ()) for name in SHOWN]
)
def test_a_function_or_a_constructor_documents_its_arguments(name):
    code = pkgutil.resolve_name(name)
    if inspect.isfunction(code):
        assert code.__doc__
        assert undocumented(code, code.__doc__) == []
    elif inspect.isclass(code):
        assert code.__doc__
        is_written = "__init__" in vars(code) and code.__init__.__code__.co_filename == inspect.getfile(code)
        if is_written and not issubclass(code, Exception):
            assert undocumented(code.__init__, f"{code.__doc__}\n{code.__init__.__doc__}") == []
