"""The tables for a paper: baselines, pivots, and LaTeX that a real TeX compiles."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from evaluations import lines
from typer.testing import CliRunner

from avr_agents import Run, evaluate
from avr_agents.evaluation.baseline_runs import CEILING, CHANCE
from avr_agents.reports import latex, tables
from avr_agents.reports.baselines import add_baselines
from avr_agents.reports.boards import Standings
from avr_agents.reports.pivots import Pivot
from avr_agents.reports.tables import Cell, Table
from avr_cli.main import build_app
from avr_gym import UserError

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs texlive-latex-base and poppler-utils"
)
NAME = r"[a]_b 5% R&D #1 \input{none} ~x^2 {$} <|> --- Müller é ł β 模型 🙂"


def compiled(path):
    """The text of the PDF, and TeX's log."""
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.run(["pdftotext", "-raw", path.with_suffix(".pdf"), "-"], capture_output=True, text=True).stdout
    return " ".join(text.split()), path.with_suffix(".log").read_text(errors="replace")


@pytest.mark.extras
@needs_tex
def test_the_tables_of_a_report_compile_and_show_any_name_as_it_is(write_run, tmp_path):
    write_run(tmp_path / "runs/a", "RRRW", NAME, "RavenFairChoice-v0", model=NAME, episodes=2, runs=2)
    write_run(tmp_path / "runs/b", "WR", "*plain", "RavenFairChoice-v0")
    write_run(tmp_path / "runs/c", "RR", "*plain", "RavenFairChoice-v0", {"view": "text"})
    arguments = ["report", tmp_path / "runs", "--out", tmp_path / "r.html", "--tables", tmp_path / "t"]
    done = CliRunner().invoke(build_app(), [*map(str, arguments), "--pivot", "agent,view"], catch_exceptions=False)
    assert all(words in done.output for words in (CHANCE, CEILING, "Accuracy by agent and view"))
    assert CHANCE in (tmp_path / "r.html").read_text(encoding="utf-8")
    with (tmp_path / "t/leaderboard.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert float(first["maj@2_low"]) < float(first["maj@2"]) == 0.75 < float(first["maj@2_high"])
    text, log = compiled(tmp_path / "t/tables.tex")
    for part in (
        "5% R&D #1",
        r"\input{none}",
        "{$}",
        "<|>",
        "---",
        "β",
        "[U+6A21][U+578B]",
        "75.0%",
        "maj@2",
        "*plain",
        CHANCE,
    ):
        assert part in text
    assert not [words for words in ("Overfull", "Missing character") if words in log]

    parts = "\n\n".join(rf"\input{{latex/{path.name}}}" for path in (tmp_path / "t/latex").iterdir())
    (tmp_path / "t/mine.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{parts}\end{{document}}")
    assert "R&D" in compiled(tmp_path / "t/mine.tex")[0]
    with (tmp_path / "t/pivot-accuracy-by-agent-and-view.csv").open(encoding="utf-8-sig") as file:
        cells = {(row["agent"], row["view"]): float(row["value"]) for row in csv.DictReader(file)}
    assert cells == {(NAME, "image"): 0.75, ("*plain", "image"): 0.5, ("*plain", "text"): 1}


@pytest.mark.extras
@needs_tex
def test_every_character_compiles_and_a_large_table_loses_no_cell(tmp_path):
    characters = "".join(map(chr, [*range(0x530), *range(0x1E00, 0x2400), 0xD800, 0x1F600]))
    words = [[Cell(characters[start : start + 12]), Cell("", "x")] for start in range(0, len(characters), 12)]
    numbers = [[Cell(f"r{row}c{column}.", "note") for column in range(30)] for row in range(50)]
    shown = [Table("t", rows[0], rows[1:]) for rows in (words, numbers)]
    files = latex.latex_files([latex.Section("s", NAME, NAME, shown)], NAME)
    assert len(files) == 3
    assert all(text.isascii() for text in files.values())
    (tmp_path / "all.tex").write_text(files[latex.DOCUMENT])
    text, log = compiled(tmp_path / "all.tex")
    assert all(cell.text in text for row in numbers for cell in row)
    assert "Overfull \\vbox" not in log


def test_the_baselines_are_those_agents_on_the_runs_own_puzzles(tmp_path):
    given = {"episodes": 8, "layouts": ["grid_2x2", "grid_3x3"], "balance": "layouts", "reward": "exact"}
    evaluate("copy", "RavenFair-v0", out=tmp_path, **given)
    standings = Standings([Run(tmp_path)])
    assert add_baselines(standings) == []
    [board] = standings.boards
    solver = evaluate("solver", "RavenFair-v0", **given)
    assert solver["figures"]["paper_ssim"]["value"] < solver["accuracy"] == 1
    assert board.baselines[CEILING]["figures"] == solver["figures"]
    assert (board.baselines[CHANCE]["puzzles"], board.baselines[CHANCE]["accuracy"]) == (8, 0)
    table = tables.leaderboard(standings, board)
    ceiling = {heading.text: cell.text for heading, cell in zip(table.header, table.foot[0], strict=True)}
    assert ceiling[board.metrics["paper_ssim"]["leaderboard"]] == f"{solver['figures']['paper_ssim']['value']:.1%}"


def test_a_baseline_that_is_on_the_board_or_cannot_be_played_gets_no_row(tmp_path):
    evaluate("solver", "RavenFairChoice-v0", episodes=2, out=tmp_path / "solver")
    evaluate("random", "RavenFairChoice-v0", episodes=2, view="text", name="solver", out=tmp_path / "other")
    path = tmp_path / "other/episodes.jsonl"
    path.write_text(path.read_text().replace("/test/", "/val/"))
    old = Run(Path(__file__).parents[2] / "stored/v1/read-otherwise/choice")
    standings = Standings([Run(tmp_path / "solver"), Run(tmp_path / "other"), old])
    notes = add_baselines(standings)
    assert ["other puzzles today" in note for note in notes] == [True, True]
    assert [list(board.baselines) for board in standings.boards] == [[CHANCE], [], [CEILING, CHANCE]]


def guess(obs, choice):
    return {"choice": choice}


@pytest.fixture(scope="module")
def climbs(tmp_path_factory):
    root = tmp_path_factory.mktemp("climbs")
    for view, choice in (("image", 1), ("text", 1), ("text", 3)):
        given = {"episodes": 20, "difficulty": (3, 4), "balance": "difficulty", "agent_args": {"choice": choice}}
        evaluate(guess, "RavenFairChoice-v0", view=view, out=root / f"{view}-{choice}", **given)
    return [Run(folder) for folder in sorted(root.iterdir())]


def test_a_pivot_splits_a_run_by_a_trait_and_never_averages_two_runs(climbs):
    pivot = Pivot(climbs, "view", "difficulty")
    table = pivot.table()
    assert [cell.text for cell in table.header] == ["view / difficulty", "3", "4"]
    assert [row[0].text for row in table.rows] == ["image, choice=1", "text, choice=1", "text, choice=3"]
    for run, row in zip(climbs, table.rows):
        for level, cell in zip("34", row[1:]):
            right = [line["correct"] for line in lines(run.path) if line["traits"]["difficulty"] == [level]]
            assert (cell.estimate["value"], cell.estimate["n"]) == (sum(right) / 10, 10)
    assert pivot.confounds == []


def test_a_pivot_names_what_else_differs_and_what_it_does_not_know(climbs, tmp_path):
    evaluate(guess, "RavenFairChoice-v0", episodes=20, view="text", agent_args={"choice": 1}, out=tmp_path)
    assert Pivot([climbs[0], Run(tmp_path)], "env", "view").confounds == ["difficulty", "balance"]
    pivot = Pivot([climbs[0], climbs[2]], "env", "view", "reward")
    assert (pivot.confounds, len(pivot.table().rows)) == (["choice"], 1)
    assert Pivot(climbs, "choice", "view").table().rows[1][1].text == ""
    for arguments, cause in (
        (("veiw", "env"), "valid ones.*view"),
        (("env", "env_id"), "twice"),
        (("env", "view", "x"), "metric"),
    ):
        with pytest.raises(UserError, match=cause):
            Pivot(climbs, *arguments)


def test_a_pivot_names_a_prompt_that_only_some_runs_have(tmp_path):
    for name, given in (("a", {}), ("b", {"prompt": "Pick one."}), ("c", {"prompt": "Pick the best."})):
        evaluate("random", "RavenFairChoice-v0", episodes=1, name=name, out=tmp_path / name, **given)
    for names in ("ab", "bc"):
        assert Pivot([Run(tmp_path / name) for name in names], "agent", "env").confounds == ["prompt"]
