"""The stated limits on input. Each is far above what real use brings; docs/limits.md lists them."""

from pathlib import Path

from avr_gym.core.errors import DataError

MAX_REPLY_CHARS = 2_000_000
MAX_ACTION_CHARS = 300_000
MAX_REQUEST_BYTES = 16_000_000
MAX_REQUEST_VALUES = 100_000
MAX_JSON_DEPTH = 32
MAX_PROMPT_CHARS = 40_000
MAX_TEXT_CHARS = 65_536
MAX_IMAGE_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 200_000_000
MAX_PUZZLE_BYTES = 4_000_000
MAX_PUZZLE_LISTS = 100_000
MAX_TASK_CHARS = 2_000_000
MAX_ID_CHARS = 10_000
MAX_TABLE_BYTES = 200_000_000
MAX_NAME_CHARS = 250
MAX_ROWS = 2_000_000


def check_size(path: Path, limit: int) -> None:
    size = path.stat().st_size
    if size > limit:
        raise DataError(path, f"{size:,} bytes is over the limit of {limit:,} for this kind of file")
