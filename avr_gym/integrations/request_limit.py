"""The limit that the servers put on a request before a framework decodes it."""

import re
from itertools import islice

from avr_gym.core.limits import MAX_REQUEST_VALUES

TOO_MANY_VALUES = f"a request is over the limit of {MAX_REQUEST_VALUES:,} JSON values"

# Possessive, and content with a missing closing quote, so that no input makes the search quadratic.
_VALUE_START = re.compile(r""""(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s"\[\]{},:]++""", re.S)


def has_too_many_values(request: str) -> bool:
    """Decoded and validated, millions of small values take gigabytes. A key counts as one, and so does any text."""
    return any(islice(_VALUE_START.finditer(request), MAX_REQUEST_VALUES, None))
