"""The result of the suite in words, as one page, and as JSON."""

from pathlib import Path
from typing import NamedTuple

import avr_gym
from avr_agents.analysis.ladders import Reach, Tally
from avr_agents.evaluation.suite import Climb, SuiteResult
from avr_agents.reports import pages
from avr_agents.reports.text import cells, one_line
from avr_gym.runtime.files import write_json

PAGE, DATA = "suite.html", "suite.json"
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 344, 10, 150
"""The plot in a chart of 360 by 200."""


def reach_cells(climb: Climb) -> tuple[str, str]:
    """The `reach_words` of a climb, if it is finished."""
    return ("unfinished", "") if climb.reach is None else reach_words(climb.reach, climb.tallies)


def reach_words(reach: Reach, tallies: list[Tally]) -> tuple[str, str]:
    """The level at which accuracy falls to 50%, and its interval. An end of the ladder is not given as a bound."""
    value, low, high, where = reach
    lowest, highest = tallies[0].level, tallies[-1].level
    level = {"below": f"below {lowest}", "above": f"above {highest}", "within": f"{value:.1f}"}[where]
    if low == high and where != "within":
        return level, level
    if low == lowest:
        return level, "any level" if high == highest else f"at most {high:.1f}"
    return level, f"at least {low:.1f}" if high == highest else f"{low:.1f} to {high:.1f}"


def standing(result: SuiteResult) -> str:
    """Whether the result can be compared with others under its preset's name."""
    if not result.finished:
        return "Unfinished: the budget ran out, so there is no score."
    if result.deviations:
        return f"This is NOT the preset {result.preset}: {one_line('; '.join(result.deviations))}."
    return f"This is the preset {result.preset}, unchanged."


def scores(result: SuiteResult) -> list[tuple[str, str, str]]:
    """Each score that was measured: its title, its value and its interval."""
    paired = result.score_of("image", beside="text")
    found = {
        "Suite score": result.score,
        "Image view, families that have a text view": None if paired == result.score else paired,
        "Text view": result.score_of("text"),
    }
    return [(title, *cells(estimate)[:2]) for title, estimate in found.items() if estimate]


class _Mark(NamedTuple):
    x: float
    y: float
    low: float
    high: float
    probe: bool
    words: str


class _Curve(NamedTuple):
    view: str
    marks: list[_Mark]
    reach: list[float]
    """The x of the level and of its bounds; empty if accuracy does not cross 50%."""
    level: tuple[str, str]
    score: tuple[str, str, str]
    tallies: list[Tally]


class _Chart(NamedTuple):
    env_id: str
    ticks: dict[int, float]
    curves: list[_Curve]


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def _chart(result: SuiteResult, env_id: str) -> _Chart:
    lowest, highest = result.protocol.envs[env_id].levels
    climbs = [climb for climb in result.climbs if climb.env_id == env_id]

    def x(level: float) -> float:
        return round(_LEFT + (level - lowest) / max(highest - lowest, 1) * (_RIGHT - _LEFT), 1)

    curves = []
    for place, climb in enumerate(climbs):
        aside, marks = 4 * place - 2 * (len(climbs) - 1), []
        for tally in climb.tallies:
            accuracy = tally.accuracy
            heights = _y(accuracy["value"]), _y(accuracy["low"]), _y(accuracy["high"])
            words = f"{climb.view}, level {tally.level}: {tally.right} of {tally.played}"
            marks.append(_Mark(x(tally.level) + aside, *heights, tally.played < result.protocol.counts.episodes, words))
        reach = [x(level) for level in climb.reach[:3]] if climb.reach and climb.reach.where == "within" else []
        curves.append(_Curve(climb.view, marks, reach, reach_cells(climb), cells(climb.score), climb.tallies))
    return _Chart(one_line(env_id), {level: x(level) for level in range(lowest, highest + 1)}, curves)


def write_suite(result: SuiteResult, folder: Path) -> None:
    """Write suite.html, which needs no other file, and suite.json with the same numbers.

    Args:
        result: What `avr_agents.suite` returned.
        folder: Where the two files go.
    """
    page = pages.fill(
        "reports/suite.html",
        data=None,
        result=result,
        label=one_line(" ".join(filter(None, [result.agent, result.model]))),
        standing=standing(result),
        scores=scores(result),
        notes=list(map(one_line, result.notes)),
        charts=[_chart(result, env_id) for env_id in result.protocol.envs],
        heights={f"{share:.0%}": _y(share) for share in (0, 0.5, 1)},
        episodes=sum(tally.played for climb in result.climbs for tally in climb.tallies),
    )
    pages.save(folder / PAGE, page)
    climbs = [
        climb._asdict()
        | {"tallies": [tally._asdict() for tally in climb.tallies], "reach": climb.reach and climb.reach._asdict()}
        for climb in result.climbs
    ]
    found = {"finished": result.finished, "score": result.score, "text_score": result.score_of("text")}
    rest = {"protocol": result.protocol.model_dump(mode="json"), "climbs": climbs}
    write_json(folder / DATA, {"format": 1, "avr_gym_version": avr_gym.__version__} | found | vars(result) | rest)
