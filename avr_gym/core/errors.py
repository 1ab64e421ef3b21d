"""The errors that are a user's or an agent's to fix. Each message is one line that names the cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(ValueError):
    """A wrong setting or request. The command line prints it without a traceback."""


class DataError(UserError):
    """A damaged or foreign file."""

    def __init__(self, where: object, cause: str) -> None:
        super().__init__(str(where), cause)

    def __str__(self) -> str:
        return ": ".join(self.args)


class ActionError(ValueError):
    """An action that cannot be carried out. The agent reads the message, so it never quotes the agent's own text."""


def checked_count(name: str, value: Any) -> int:
    """An argument that must be a whole number from 1. NumPy's integers are taken, and True is not."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise UserError(f"{name} must be a whole number from 1, not {value!r}")
    return int(value)


def unknown(kind: str, given: object, valid: Iterable[object]) -> UserError:
    return UserError(f"unknown {kind} {given!r}; the valid ones are {', '.join(map(str, valid))}")


def describe(error: "ValidationError", most: int = 3) -> str:
    """Say which fields are wrong and why, without the values that were given."""
    return "; ".join(islice(_problems(error), most))


def _problems(error: "ValidationError") -> Iterator[str]:
    """Pydantic counts a list without its wrong items, and may then call it too short. That is left out."""
    previous: tuple[int | str, ...] = ()
    for problem in error.errors(include_url=False, include_input=False):
        path = problem["loc"]
        follows_an_item = len(previous) > len(path) and previous[: len(path)] == path
        previous = path
        if problem["type"] == "too_short" and follows_an_item:
            continue
        place = ".".join(str(part)[:40] for part in path)
        message = problem["msg"].removeprefix("Value error, ")
        yield f"{place}: {message}" if place else message


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence gives the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{error.name} is not installed; in your avr-gym checkout, run: pip install ".[{extra}]"'
        raise UserError(message) from error
