"""Regular expressions that are compiled when they are first used. Making an environment needs none of them."""

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)  # `copy` and `pickle` ask an empty instance for such names.
        self.__dict__[name] = getattr(re.compile(*self._source), name)
        return self.__dict__[name]


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Stands in for `re.compile`."""
    return cast(re.Pattern[str], _Uncompiled(pattern, flags))
