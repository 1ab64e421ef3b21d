"""Text for tables and terminals: numbers written out, and other people's text made safe to show."""

import re

from avr_agents.analysis.statistics import Estimate

NOT_MEASURED = "not measured"
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """No control characters, which steer terminals and break XML, and no lone surrogates, which UTF-8 lacks."""
    return _UNPRINTABLE.sub("\ufffd", str(text).replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return " ".join(printable(text).split())


def shortened(text: str, most: int) -> str:
    """Both ends are kept: paths and model names differ at the end as often as at the start."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def cells(estimate: Estimate | None, share: bool = True) -> tuple[str, str, str]:
    """The value, its interval and the number of episodes behind it."""
    if estimate is None:
        return NOT_MEASURED, "", ""
    style = ".1%" if share else ".3f"
    value, low, high = (format(number, style) for number in (estimate["value"], estimate["low"], estimate["high"]))
    return value, f"{low} to {high}", f"{estimate['n']:,}"
