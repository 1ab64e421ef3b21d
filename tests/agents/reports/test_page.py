import shlex

import pytest
from browsing import HOSTILE, LAPTOP, PHONE, fits_the_window

from avr_agents.reports.boards import Standings
from avr_agents.reports.exports import table_files
from avr_agents.reports.report import write_page
from avr_agents.reports.single import SingleEpisode

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def report(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("page") / "report.html"
    write_page(Standings(list(study.values())), out)
    return out.as_uri()


def listed(page):
    return [int(text) for text in page.locator("#list .item b").all_inner_texts()]


@pytest.mark.parametrize(("viewport", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_every_view_of_every_board_shows_and_fits(visit, report, viewport, scheme):
    page = visit(report, viewport, color_scheme=scheme)
    assert page.get_attribute("html", "data-theme") == scheme
    for board in range(3):
        for view in page.evaluate("VIEWS"):
            page.evaluate("(hash) => (location.hash = hash)", f"view={view}&board={board}")
            page.wait_for_selector(f"[data-view={view}]")
            assert len(page.inner_text(f"[data-view={view}]")) > 40
            assert fits_the_window(page), (view, board)
    page.evaluate("Promise.all(findAll('img').map((image) => ((image.loading = 'eager'), image.decode())))")
    assert page.locator(f"[data-board='0'] .charts img.{scheme}").count() == 8


def test_the_leaderboard_marks_what_is_not_comparable(visit, report, study):
    page = visit(report)
    raven, choice, _ = page.locator("[data-view=leaderboard] .card").all_inner_texts()
    assert raven.index("91.7%") < raven.index("Not ranked") < raven.index("unfinished: 2 of 12")
    assert ("choices shown" in raven, "choices shown" in choice) == (False, True)
    with page.expect_download() as download:
        page.click("[data-file='leaderboard.csv']")
    expected = table_files(Standings(list(study.values())))["leaderboard.csv"]
    assert download.value.path().read_text(encoding="utf-8") == expected


def test_hostile_names_and_replies_stay_text(visit, report, study, tmp_path):
    page = visit(report)
    page.get_by_role("link", name=HOSTILE).click()
    assert page.inner_text(".attempt h3") == f"{HOSTILE} {HOSTILE}"
    assert page.inner_text(".steps pre").startswith(HOSTILE)
    page.click("[data-tab=runs]")
    page.get_by_text(str(study["hostile"].path)).wait_for()
    SingleEpisode(study["hostile"], 0).write_page(tmp_path / "episode.html")
    single = visit((tmp_path / "episode.html").as_uri())
    assert single.inner_text(".steps pre").startswith(HOSTILE)
    assert single.title().startswith(HOSTILE)
    assert [one.evaluate("document.scripts.length") for one in (page, single)] == [2, 2]


def test_filters_pick_the_right_episodes(visit, report, study):
    page, records = visit(f"{report}#view=episodes"), list(study["base"].episodes())
    page.select_option("[name=run]", label="single-shot m")
    page.select_option("[name=outcome]", "wrong")
    assert listed(page) == list(range(2, 10))
    for kind in ("layout", "rule"):
        group = records[2]["traits"][kind][0]
        page.select_option(f"[name=by-{kind}]", group)
        assert listed(page) == [record["index"] for record in records[2:10] if group in record["traits"][kind]]
        page.select_option(f"[name=by-{kind}]", "")
    page.select_option("[name=error]", "invalid format")
    assert (listed(page), page.inner_text("#detail")) == ([], "No episode matches.")
    page.select_option("[name=outcome]", "")
    assert listed(page) == [10, 11]
    page.select_option("[name=error]", "")
    page.fill("[name=text]", "CANNOT tell")
    assert listed(page) == [10, 11]


def test_two_agents_stand_side_by_side_and_keys_move_through_the_list(visit, report):
    page = visit(f"{report}#view=paired")
    page.locator("#paired tbody tr", has_text="−75.0").get_by_role("link").click()
    page.wait_for_selector("#list .item")
    assert listed(page) == list(range(2, 11))
    assert page.locator(".attempt h3").all_inner_texts() == ["single-shot m", "self-reflection m"]
    assert page.locator(".attempt .verdict").all_inner_texts() == ["✕ Wrong", "✓ Right"]
    for key in ("j", "ArrowDown", "ArrowDown", "k"):
        page.press("#list", key)
    page.reload()
    assert page.inner_text(".puzzle h3") == "Puzzle 4"


def test_an_episode_shows_its_steps_and_its_box_where_it_belongs(visit, report, study):
    page = visit(f"{report}#view=episodes&board=2")
    assert page.locator(".steps .tag").all_inner_texts() == ["zoom", "reflect", "submit"]
    assert page.locator(".steps img").count() == 2
    frame, box = (page.locator(part).bounding_box() for part in (".puzzle .picture", ".puzzle .box.first"))
    corner = [1000 * (box[axis] - frame[axis]) / frame["width"] for axis in "xy"]
    assert corner == pytest.approx(next(study["odd"].episodes())["answer"]["bbox"][:2], abs=2)


def test_an_episode_that_is_not_held_gives_the_command_that_shows_it(visit, study, tmp_path):
    write_page(Standings([study["hostile"]]), tmp_path / "small.html", megabytes=0)
    page = visit(f"{(tmp_path / 'small.html').as_uri()}#view=episodes&outcome=wrong")
    assert "holds 0 of 12 episodes" in page.inner_text("#holds")
    page.get_by_role("button", name="List them").click()
    assert shlex.split(page.inner_text(".command"))[:4] == ["avr-gym", "show", str(study["hostile"].path), "4"]
