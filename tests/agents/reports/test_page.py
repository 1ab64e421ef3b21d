import csv
import io
import json
import shlex

import pytest
from browsing import HOSTILE, LAPTOP, PHONE, fits_the_window

from avr_agents.reports.boards import Standings
from avr_agents.reports.exports import table_files
from avr_agents.reports.naming import board_key, run_keys
from avr_agents.reports.report import write_page
from avr_agents.reports.single import SingleEpisode
from avr_agents.runs.people import PARTICIPANT, PooledRun

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def report(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("page") / "report.html"
    write_page(Standings(list(study.values())), out)
    return out.as_uri()


def page_of(runs, out, **options):
    write_page(Standings(runs), out, **options)
    return out.as_uri()


def downloaded(page, name):
    with page.expect_download() as download:
        page.locator(f"[data-file='{name}']:visible").click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8"))))


def follow(page, link):
    page.evaluate("(link) => new Promise((done) => ((onhashchange = () => done()), (location.hash = link)))", link)


def open_episode(page):
    return page.inner_text(".puzzle h3"), page.locator(".attempt h3").all_inner_texts()


def listed(page):
    return [int(text) for text in page.locator("#list .item b").all_inner_texts()]


@pytest.mark.parametrize(("viewport", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_every_view_of_every_board_shows_and_fits(visit, report, viewport, scheme):
    page = visit(report, viewport, color_scheme=scheme)
    assert page.get_attribute("html", "data-theme") == scheme
    for board in page.evaluate("data.boards.map((board) => board.key)"):
        for view in page.evaluate("VIEWS"):
            page.evaluate("(hash) => (location.hash = hash)", f"view={view}&board={board}")
            page.wait_for_selector(f"[data-view={view}]")
            assert len(page.inner_text(f"[data-view={view}]")) > 40
            assert fits_the_window(page), (view, board)
    page.evaluate("Promise.all(findAll('img').map((image) => ((image.loading = 'eager'), image.decode())))")
    assert page.locator(f"[data-board='0'] .charts img.{scheme}").count() == 9


def test_the_leaderboard_marks_what_is_not_comparable(visit, report, study):
    page = visit(f"{report}#view=leaderboard")
    raven, choice, _ = page.locator("[data-view=leaderboard] .card").all_text_contents()
    assert raven.index("91.7%") < raven.index("Not ranked") < raven.index("unfinished: 2 of 12")
    assert ("choices shown" in raven, "choices shown" in choice) == (False, True)
    with page.expect_download() as download:
        page.click("[data-file='leaderboard.csv']")
    expected = table_files(Standings(list(study.values())))["leaderboard.csv"]
    assert download.value.path().read_text(encoding="utf-8") == expected


def test_hostile_names_and_replies_stay_text(visit, report, study, tmp_path):
    page = visit(f"{report}#view=leaderboard")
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
    page = visit(f"{report}#view=episodes&board={board_key(study['odd'])}")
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


def test_a_link_to_an_episode_outlasts_new_runs_and_one_to_none_says_so(visit, report, study, tmp_path):
    page = visit(f"{page_of([study['base']], tmp_path / 'first.html')}#view=episodes")
    links = [page.url.partition("#")[2]]
    page.locator("#list .item").nth(5).click()
    links.append(page.url.partition("#")[2])
    page = visit(report)
    for link, puzzle in zip(links, ("Puzzle 0", "Puzzle 5")):
        follow(page, link)
        assert (open_episode(page), page.is_visible("#lost")) == ((puzzle, ["single-shot m"]), False)
    for link in (f"{links[1]}99", "view=episodes&episode=0.0.5", "view=episodes&run=1"):
        follow(page, link)
        assert "is not in this report" in page.inner_text("#lost")
        assert not page.locator(".attempt").count()
    page.locator("#list .item").first.click()
    assert (open_episode(page)[0], page.is_visible("#lost")) == ("Puzzle 0", False)
    # A page that has no room for the episode still knows which one is meant.
    small = visit(f"{page_of([study['base']], tmp_path / 'small.html', megabytes=0)}#{links[1]}")
    assert shlex.split(small.inner_text(".command"))[3] == "5"


def test_a_link_to_a_participants_episode_outlasts_new_participants(visit, write_run, tmp_path):
    settings = {"agent_settings": {"played_by": PARTICIPANT, "study": "people"}}
    early, late = (write_run(tmp_path / "study" / name, "R", name, say=name, **settings) for name in ("p2", "p1"))
    late.settings["created"] = "2100-01-01T00:00:00+00:00"
    link = visit(f"{page_of([PooledRun([early])], tmp_path / 'a.html')}#view=episodes").url.partition("#")[2]
    page = visit(f"{page_of([PooledRun([late, early])], tmp_path / 'b.html')}#{link}")
    assert ("episode=" in link, page.inner_text(".steps pre")[:2]) == (True, "p2")


def test_the_puzzle_stays_when_a_second_agent_is_chosen(visit, report):
    page = visit(f"{report}#view=episodes")
    page.locator("#list .item[title='single-shot m']").nth(7).click()
    for other, first in [
        ("self-reflection m", "single-shot m"),
        ("person", "single-shot m"),
        ("single-shot m", "self-reflection m"),
    ]:
        page.select_option("[name=against]", label=other)
        assert open_episode(page) == ("Puzzle 7", [first, other])
        assert ("did not play" in page.inner_text("#detail")) == (other == "person")
    page.select_option("[name=against]", "")
    assert open_episode(page) == ("Puzzle 7", ["self-reflection m"])


def test_a_search_says_what_it_has_read(visit, study, tmp_path):
    held = write_page(Standings([study["base"]]), tmp_path / "r.html", megabytes=0.15)
    page = visit(f"{(tmp_path / 'r.html').as_uri()}#view=episodes&text=answer")
    assert 0 < held < 12
    assert page.inner_text("#matches").startswith(f"Found in {len(listed(page))} of the {held} episode")
    assert f"Not searched: {12 - held} that" in page.inner_text("#matches")


def test_an_f1_cell_opens_every_episode_that_lowers_it(visit, write_run, tmp_path):
    run = write_run(tmp_path / "run", "RFFFFN", "spotter", "OddOneOut-v0")
    figures = [record["figures"] for record in run.episodes()]
    label = next(
        name
        for name in run.summary["f1_by_feature"]
        if all(any(one[f"{kind}/{name}"] for one in figures) for kind in ("fp", "fn"))
    )
    page = visit(f"{page_of([run], tmp_path / 'r.html')}#view=breakdowns")
    page.click(f"[aria-label='F1 by feature'] a[href$='={label}']")
    page.wait_for_selector("#list .item")
    assert listed(page) == [index for index, one in enumerate(figures) if one[f"fp/{label}"] or one[f"fn/{label}"]]


def test_seven_runs_keep_the_chart_by_layout_and_that_of_cost_names_the_unpriced(visit, report):
    page = visit(f"{report}#view=charts")
    page.get_by_text("Not drawn: 5 whose cost is not measured").click()
    assert "single-shot m" in page.locator("[data-view=charts] details[open] li").all_inner_texts()
    assert page.locator("[data-view=charts] figure:visible", has_text="Accuracy by layout").count() == 1


def test_the_downloads_say_what_the_page_says(visit, report):
    page = visit(f"{report}#view=leaderboard")
    written = downloaded(page, "leaderboard.csv")
    columns = {"Against the first": "against_first", "Tokens": "tokens_per_episode", "Cost": "dollars_per_episode"}
    shown = page.evaluate("""findAll(".leaderboard tbody tr:not(.divider)").map((row) => {
        const cells = [...row.cells].filter((cell) => !cell.matches(".gauge"));
        const texts = cells.map((cell) => (cell.firstElementChild ?? cell).textContent);
        return [...row.closest("table").rows[0].cells].map((heading, at) => [heading.textContent, texts[at]]);
    })""")
    assert {"IoU", "Macro F1", "Cost"} <= {heading for row in shown for heading, _ in row}
    for row, cells in zip(written, shown, strict=True):
        for heading, text in cells[2:]:
            value = row[columns.get(heading, heading.lower().replace(" ", "_"))]
            if text.strip() not in ("", "not measured"):
                digits = text.strip("$%").replace("−", "-").replace(",", "")
                scale = 100 if "%" in text or heading == "Against the first" else 1
                assert round(scale * float(value), len(digits.partition(".")[2])) == float(digits), heading
    page.click("[data-tab=paired]")
    tests = {row["first"]: row for row in downloaded(page, "paired-tests.csv") if row["second"] == "self-reflection m"}
    on_page = page.locator("#paired tbody tr", has_text="−75.0").locator("td small").inner_text()
    value, low, high = (100 * float(tests["single-shot m"][name]) for name in ("difference", "low", "high"))
    assert (value, f"{low:.1f} to {high:.1f}") == (-75, on_page.replace("−", "-"))


def test_a_link_lands_on_its_episode_on_a_phone(visit, report, study):
    page = visit(f"{report}#view=episodes&episode={run_keys([study['base']])[0]}.0.5", PHONE)
    assert page.inner_text(".puzzle h3") == "Puzzle 5"
    assert 0 < page.locator(".puzzle h3").bounding_box()["y"] < 120


def test_a_judges_tag_is_marked_and_a_refusal_is_called_one(visit, write_run, tmp_path):
    run = write_run(tmp_path / "run", "RX")
    grade = {"cot_score": 3, "hallucination": True, "misquote": True}
    (run.path / "judge.jsonl").write_text(json.dumps({"run": 0, "index": 0, "judge": grade}) + "\n")
    page = visit(f"{page_of([run], tmp_path / 'r.html')}#view=episodes")
    tags = page.locator(".attempt > .row > .tag")
    assert tags.all_inner_texts() == [
        f"{tag} (model-labelled)" for tag in ("semantic hallucination", "numeric misperception")
    ]
    page.press("#list", "j")
    assert (page.inner_text(".verdict"), tags.all_inner_texts()) == ("Refusal", ["refusal"])


def test_tab_reaches_every_cell_of_a_breakdown(visit, report, study):
    page = visit(f"{report}#view=breakdowns&board={board_key(study['choice'])}")
    table = page.locator("[data-view=breakdowns] .scroller:visible").first
    links, reached = table.locator("a").evaluate_all("(links) => links.map((link) => link.href)"), []
    table.focus()
    for _ in links:
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.href"))
    assert len(links) > 2
    assert reached == links


def test_several_environments_open_on_the_summary_which_leads_to_each_leaderboard(visit, report, study, tmp_path):
    page = visit(report)
    assert page.inner_text("[aria-current]") == "Summary"
    page.locator("[data-view=summary] tr", has_text="self-reflection").get_by_role("link", name="91.7%").click()
    page.wait_for_selector("[data-view=leaderboard]")
    assert page.locator("[data-view=leaderboard] h2:visible").all_inner_texts() == ["RavenFair-v0"]
    page.go_back()
    page.locator("[data-view=summary]").get_by_role("link", name="OddOneOut-v0").click()
    page.wait_for_selector("[data-view=leaderboard]")
    assert page.locator("[data-view=leaderboard] h2:visible").all_inner_texts() == ["OddOneOut-v0"]


def test_a_ladder_shows_its_levels_and_one_levels_leaderboard(visit, write_run, tmp_path):
    runs = [write_run(tmp_path / str(n), script, settings={"difficulty": n}) for n, script in enumerate(("RR", "WW"))]
    page = visit(page_of(runs, tmp_path / "r.html"))
    assert page.inner_text("[aria-current]") == "Leaderboard"
    assert page.inner_text("[data-ladder] .mean span") == "50.0%"
    page.get_by_role("link", name="Level 1").click()
    page.wait_for_selector("[data-leaderboard='1']")
    assert page.locator("[data-leaderboard]:visible .accuracy span").all_inner_texts() == ["0.0%"]


def test_every_view_works_in_firefox(visit_in_firefox, report):
    page = visit_in_firefox(report)
    page.click("[data-view=summary] thead th:last-child a")
    assert "91.7%" in page.inner_text("[data-leaderboard]")
    for view in page.evaluate("VIEWS"):
        page.click(f"[data-tab={view}]")
        assert len(page.inner_text(f"[data-view={view}]")) > 40
        assert fits_the_window(page), view
    page.evaluate("Promise.all(findAll('img').map((image) => ((image.loading = 'eager'), image.decode())))")
    page.click("[data-tab=paired]")
    page.click("#paired tbody a")
    first = page.inner_text(".puzzle h3")
    page.press("j")
    page.wait_for(f"find('.puzzle h3').textContent !== '{first}'")
    second = page.inner_text(".puzzle h3")
    page.reload()
    assert (page.inner_text(".puzzle h3"), page.evaluate("findAll('.attempt').length")) == (second, 2)
