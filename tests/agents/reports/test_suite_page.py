import pytest
import skill
from browsing import HOSTILE, LAPTOP, PHONE, browser, fits_the_window, visit  # noqa: F401

from avr_agents import suite
from avr_agents.analysis.ladders import Reach, Tally
from avr_agents.evaluation.suite import Climb
from avr_agents.reports.suite import reach_cells, write_suite


@pytest.mark.parametrize(
    ("reach", "words"),
    [
        (Reach(2.04, 1.5, 2.62, "within"), ("2.0", "1.5 to 2.6")),
        (Reach(3.8, 3.1, 4, "within"), ("3.8", "at least 3.1")),
        (Reach(4, 3.5, 4, "above"), ("above 4", "at least 3.5")),
        (Reach(4, 4, 4, "above"), ("above 4", "above 4")),
        (Reach(0, 0, 0.4, "below"), ("below 0", "at most 0.4")),
        (Reach(2, 0, 4, "within"), ("2.0", "any level")),
    ],
)
def test_an_end_of_the_ladder_is_never_given_as_a_bound(reach, words):
    assert reach_cells(Climb("", "image", [Tally(level, 1, 2) for level in range(5)], reach, None)) == words


@pytest.mark.extras
@pytest.mark.parametrize(("viewport", "budget"), [(LAPTOP, None), (PHONE, None), (PHONE, 250)])
def test_the_page(visit, tmp_path, own_registry, viewport, budget):  # noqa: F811
    result = suite(skill.Climber, envs=[skill.ID], name=HOSTILE, episodes=8, budget=budget)
    write_suite(result, tmp_path)
    page = visit((tmp_path / "suite.html").as_uri(), viewport)
    assert fits_the_window(page)
    assert HOSTILE in page.inner_text("h1")
    assert ("Unfinished" if budget else "NOT the preset standard-v1") in page.inner_text("#standing")
    assert page.locator("circle > title").count() == (3 if budget else 20)
    scores = [] if budget else [f"{result.score_of(view)['value']:.1%}" for view in ("image", "text")]
    assert page.locator(".total").all_inner_texts() == scores
