import csv
import io

import pytest

from avr_agents import suite
from avr_agents.reports.boards import Standings
from avr_agents.reports.exports import table_files
from avr_agents.reports.finding import find_runs
from avr_agents.reports.overview import Overview, ladder_table, section_table
from avr_agents.reports.report import write_charts
from avr_agents.reports.suite import reach_cells
from avr_cli.standings import format_standings

RAVEN, CHOICE, FOLDING = "RavenFair-v0", "RavenFairChoice-v0", "Folding-v0"


@pytest.fixture
def overview_of(write_run, tmp_path):
    def make(*runs):
        written = [
            write_run(tmp_path / str(place), script, agent, env_id, **(more[0] if more else {}))
            for place, (agent, env_id, script, *more) in enumerate(runs)
        ]
        return Overview(Standings(written))

    return make


def texts(section):
    table = section_table(section, list(section.means))
    return [[cell.note if cell.text == "–" else cell.text for cell in row] for row in [table.header, *table.rows]]


def test_each_family_counts_once_and_alike_and_only_whole_rows_have_a_mean(overview_of):
    families, others = overview_of(
        ("a", RAVEN, "RRRW"),
        ("a", FOLDING, "RN"),
        ("a", CHOICE, "WW"),
        ("copy", RAVEN, "RRRR"),
        ("people", RAVEN, "WWWW"),
        ("c", RAVEN, "RRRR"),
        ("c", FOLDING, "R", {"episodes": 2}),
    ).sections
    assert texts(families) == [
        ["Agent", "Mean", FOLDING, RAVEN],
        ["a", "62.5%", "50.0%", "75.0%"],
        ["c", "1 of 2 families", "100.0%", "100.0%"],
        ["copy", "1 of 2 families", "", "100.0%"],
        ["people", "1 of 2 families", "", "0.0%"],
    ]
    assert "unfinished" in section_table(families, list(families.means)).rows[1][2].note
    assert [[player.agent for player in part] for part in families.players] == [["a", "c", "people"], ["copy"]]
    assert texts(others) == [["Agent", CHOICE], ["a", "0.0%"]]


def test_other_options_make_another_row_and_other_seeds_do_not(overview_of):
    cold, hot = ({"model": "m", "agent_settings": {"temperature": value}} for value in (0, 1))
    (section,) = overview_of(
        ("a", RAVEN, "RR", cold), ("a", RAVEN, "RW", cold | {"seed": 1}), ("a", FOLDING, "RR", hot)
    ).sections
    assert {player.variant: mean.estimate for player, mean in section.means.items()} == {
        "temperature=0": None,
        "temperature=1": None,
    }
    (pooled,) = section.columns[1].results.values()
    assert (pooled.estimate["value"], pooled.estimate["n"]) == (0.75, 2)


@pytest.mark.parametrize("middles", [("think", "guess"), ("a b", "a\nb")])
def test_options_that_look_alike_once_shortened_make_two_rows(overview_of, middles):
    one, other = ({"agent_settings": {"system_prompt": f"{'x' * 40} {middle} {'y' * 40}"}} for middle in middles)
    [column] = overview_of(("a", RAVEN, "RR", one), ("a", RAVEN, "WW", other)).columns
    assert [result.estimate["value"] for result in column.results.values()] == [1, 0]
    assert len({entry.label for entry in column.boards[0].entries}) == 2


def test_a_cell_weighs_the_cost_of_its_runs_as_it_weighs_their_accuracy(overview_of):
    thrice = {"dollars": 0.01, "episodes": 2, "runs": 3}
    [column] = overview_of(("a", RAVEN, "RRRRRR", thrice), ("a", RAVEN, "WW", {"dollars": 0.05, "seed": 1})).columns
    [result] = column.results.values()
    assert (result.estimate["value"], result.dollars) == pytest.approx((6 / 8, 0.16 / 8))


def test_the_runs_of_a_suite_give_the_suites_own_numbers(tmp_path):
    result = suite("guess", envs=["LogicMatrix-v0", FOLDING], levels=(0, 1), episodes=4, out=tmp_path / "runs")
    standings = Standings(find_runs([tmp_path / "runs"])[0])
    sections = dict(zip(("image", "text"), Overview(standings).sections, strict=True))
    assert result.score["value"] > 0
    for view, section in sections.items():
        assert [mean.estimate for mean in section.means.values()] == [pytest.approx(result.score_of(view))]
    for climb in result.climbs:
        (column,) = (column for column in sections[climb.view].columns if column.env_id == climb.env_id)
        (row,) = ladder_table(column).rows
        assert row[1].estimate == pytest.approx(climb.score)
        assert (row[-1].text, row[-1].note or row[-1].text) == reach_cells(climb)
    mean = next(csv.DictReader(io.StringIO(table_files(standings)["summary.csv"])))
    assert (mean["environment"], float(mean["value"])) == ("mean", pytest.approx(result.score["value"]))
    assert f"{result.score['value']:.1%}" in format_standings(standings).partition("Accuracy by family: the mean")[2]
    names = [path.name for path in write_charts(standings, tmp_path / "charts")]
    assert {"summary-families.svg", "summary-text-families.svg"} <= set(names)


def test_a_mean_claims_no_more_than_the_interval_of_a_run_with_repeats(write_run, tmp_path):
    ids = RAVEN, FOLDING
    runs = [write_run(tmp_path / env_id, "RRRRRRNNNNNN", "a", env_id, episodes=6, runs=2) for env_id in ids]

    def width():
        (mean,) = Overview(Standings(runs)).sections[0].means.values()
        return mean.estimate["high"] - mean.estimate["low"]

    by_puzzles = width()
    for run in runs:
        # As for two people, one of whom solves all and the other nothing.
        run.summary["figures"]["accuracy"] |= {"low": 0.09, "high": 0.91}
    assert width() > by_puzzles + 0.15


def test_a_ladder_with_a_level_missing_has_no_mean(overview_of):
    levels = [{"settings": {"difficulty": level}} for level in range(2)]
    overview = overview_of(("a", RAVEN, "RR", levels[0]), ("a", RAVEN, "W", levels[1]), ("b", RAVEN, "RR", levels[0]))
    (column,) = overview.columns
    assert overview.sections == []
    assert [row[1][:2] for row in ladder_table(column).rows][1] == ("–", "1 of 2 levels")
    assert ladder_table(column).rows[0][1].text == "50.0%"
