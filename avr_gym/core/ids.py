"""The two parts of a puzzle id: which puzzle it is and, after an `@`, how it was shown if not in the default way."""

from urllib.parse import parse_qsl, quote

from avr_gym.core.errors import UserError
from avr_gym.core.limits import MAX_ID_CHARS


def join_id(puzzle: str, shown: dict[str, str]) -> str:
    query = "&".join(f"{name}={quote(value, safe=',:')}" for name, value in shown.items())
    return f"{puzzle}@{query}" if query else puzzle


def bare_id(puzzle_id: str) -> str:
    """The part that is the same in every view and environment of a task. Runs are paired by it."""
    # A file's path may hold an `@` too, but it ends at the `#` before the hash of the content.
    at = puzzle_id.find("@", puzzle_id.rfind("#") + 1)
    return puzzle_id if at < 0 else puzzle_id[:at]


def check_id(puzzle_id: str) -> None:
    if len(puzzle_id) > MAX_ID_CHARS:
        raise UserError(f"a puzzle id of {len(puzzle_id):,} characters is over the limit of {MAX_ID_CHARS:,}")


def shown_by(puzzle_id: str) -> dict[str, str]:
    check_id(puzzle_id)
    return dict(parse_qsl(puzzle_id[len(bare_id(puzzle_id)) + 1 :]))
