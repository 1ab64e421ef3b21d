from xml.etree import ElementTree

import matplotlib
import pytest

from avr_agents.reports import drawing
from avr_agents.reports.boards import Standings
from avr_agents.reports.charts import charts, summary_charts
from avr_agents.reports.overview import Overview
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
        "cost",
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


def keys_and_marks(chart):
    axes = chart.draw().axes[0]
    looks = [(line.get_color(), line.get_marker(), line.get_markerfacecolor()) for line in axes.lines]
    return [text.get_text() for text in axes.get_legend().get_texts() if text.get_text()], looks


@pytest.mark.parametrize("ending", ["", "-Vision-Instruct-Turbo-with-a-long-ending"])
def test_long_names_that_differ_in_one_place_are_told_apart(write_run, tmp_path, ending):
    models = [f"together/meta-llama/a-long-beginning/Llama-3.2-{size}{ending}" for size in ("11b", "90b")]
    found = by_name([write_run(tmp_path / str(place), "R", model=model) for place, model in enumerate(models)])
    for names in (keys_and_marks(found["coverage"])[0], [t.get_text() for t in found["accuracy"].draw().axes[0].texts]):
        assert [sum(size in name for name in names) for size in ("11b", "90b")] == [1, 1]


@pytest.mark.parametrize("differing", ["temperature", "model"])
def test_each_of_many_runs_has_its_own_key_and_number(write_run, tmp_path, differing):
    runs = [
        write_run(tmp_path / str(n), "R", model=f"m{n}")
        if differing == "model"
        else write_run(tmp_path / str(n), "R", model="m", agent_settings={"temperature": n})
        for n in range(13)
    ]
    chart = by_name(runs)["coverage"]
    keys, looks = keys_and_marks(chart)
    assert keys == [f"{n}  {entry.label}" for n, entry in enumerate(Standings(runs).entries, 1)]
    assert len(set(looks[:12])) == 12
    # All the points lie on one spot.
    assert len({text.xyann for text in chart.draw().axes[0].texts}) == 13


def test_too_many_bars_become_a_shaded_table(write_run, tmp_path):
    runs = [write_run(tmp_path / str(n), "R" * n + "W" * (24 - n), f"agent {n}") for n in range(7)]
    axes = by_name(runs)["breakdown"].draw().axes[0]
    layouts = [label.get_text() for label in axes.get_xticklabels()]
    expected = [[run.summary["breakdowns"]["layout"][name]["value"] for name in layouts] for run in reversed(runs)]
    assert len(layouts) == 7
    assert axes.collections[0].get_array().tolist() == expected


def test_the_cost_chart_marks_the_frontier_and_names_what_it_cannot_place(write_run, tmp_path):
    played = {
        "free": ("WWWW", 0.0),
        "cheap": ("RRWW", 0.25),
        "worse": ("RWWW", 0.25),
        "dearer": ("RRWW", 0.5),
        "best": ("RRRW", 2.0),
        "unfinished": ("R", 0.125),
        "unpriced": ("RRRR", None),
    }
    chart = by_name(
        [
            write_run(tmp_path / name, script, name, episodes=4, tokens=9, dollars=dollars)
            for name, (script, dollars) in played.items()
        ]
    )["cost"]
    axes = chart.draw().axes[0]
    *points, _, rings = (line.get_xydata().tolist() for line in axes.lines)
    assert sorted(x for ((x, _),) in points) == [0, 0.125, 0.25, 0.25, 0.5, 2]
    assert rings == [[0, 0], [0.25, 0.5], [2, 0.75]]
    assert axes.get_xlim()[0] == 0
    assert chart.unpriced == ["unpriced"]
    assert b"not drawn: unpriced." in drawing.render(chart.draw, "svg")


def test_a_mean_has_a_cost_only_if_every_family_has_one(write_run, tmp_path):
    costs = {"a": (1.0, 3.0), "b": (0.5, None)}
    runs = [
        write_run(tmp_path / agent / env_id, "R", agent, env_id, tokens=9, dollars=dollars)
        for agent, own in costs.items()
        for env_id, dollars in zip(("RavenFair-v0", "Folding-v0"), own)
    ]
    *_, chart = summary_charts(Overview(Standings(runs)).sections[0])
    assert chart.draw().axes[0].lines[0].get_xydata().tolist() == [[2, 1]]
    assert chart.unpriced == ["b"]
