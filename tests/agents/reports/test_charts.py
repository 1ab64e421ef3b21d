from xml.etree import ElementTree

import matplotlib
import pytest

from avr_agents.reports import drawing
from avr_agents.reports.boards import Standings
from avr_agents.reports.charts import charts
from avr_agents.reports.report import write_charts


def by_name(runs):
    return {chart.name: chart for chart in charts(Standings(runs).boards[0])}


def bar_lengths(chart):
    axes = chart.draw().axes[0]
    names = [text.get_text() for text in axes.texts[: 2 * len(axes.patches) : 2]]
    return dict(zip(names, (bar.get_width() for bar in axes.patches)))


def test_the_charts_show_the_runs_numbers(study, write_run, tmp_path):
    rival = write_run(tmp_path, "WWWRRRRRRRRR", "embedding", model="m", agent_settings={"agent_args": {"cot": False}})
    found = by_name([study[name] for name in ("good", "base", "bare", "unfinished")] + [rival])
    assert bar_lengths(found["accuracy"]) == pytest.approx(
        {
            "self-reflection": 11 / 12,
            "embedding (cot=false)": 9 / 12,
            "single-shot": 2 / 12,
            "single-shot (cot=false)": 1 / 12,
            "slow [unfinished]": 1,
        }
    )
    ablation = {"single-shot": 2 / 12, "single-shot (cot=false)": 1 / 12}
    assert bar_lengths(found["cot-ablation"]) == pytest.approx(ablation)
    changes = {"self-reflection": 0, "embedding (cot=false)": (3 - 11) / 12}
    assert bar_lengths(found["hallucination"]) == pytest.approx(changes)
    points = [line.get_xydata()[0].tolist() for line in found["tokens"].draw().axes[0].lines]
    assert points == [[900, pytest.approx(11 / 12)], [300, pytest.approx(2 / 12)]]


def test_a_chart_with_nothing_to_go_on_says_what_it_needs(study):
    found = by_name([study["bare"], study["short"]])
    assert {name for name, chart in found.items() if chart.draw is None} == {
        "cot-score",
        "hallucination",
        "cot-ablation",
        "tokens",
    }
    assert "--judge" in found["cot-score"].note


def test_names_stay_text_also_under_a_users_own_style(write_run, tmp_path):
    name = "=$\\x$<script><!--\x1b\ud800猫"
    found = by_name([write_run(tmp_path / "a", "R", name, model="_m"), write_run(tmp_path / "b", "W", "$a$")])
    for chart in (found["accuracy"], found["coverage"]):
        with matplotlib.rc_context({"text.usetex": True}):
            svg = ElementTree.fromstring(drawing.render(chart.draw, "svg"))
        texts = {element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")}
        assert {"=$\\x$<script><!--\ufffd\ufffd猫", "$a$", "_m"} <= texts
        assert not [element for element in svg.iter() if "script" in element.tag]


def test_charts_are_written_as_pdf_with_outline_fonts(study, tmp_path):
    written = write_charts(Standings([study["hostile"], study["short"], study["odd"]]), tmp_path, "pdf")
    assert [path.name for path in written if path.name.startswith("Raven")] == [
        f"RavenFair-v0-{name}.pdf" for name in ("accuracy", "breakdown", "coverage", "rule-accuracy", "tokens")
    ]
    for content in (path.read_bytes() for path in written):
        assert content.startswith(b"%PDF")
        assert b"/Type3" not in content
