import csv
import io
import re

import pytest
from browsing import HOSTILE
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from avr_agents.reports.boards import Standings
from avr_agents.reports.exports import markdown, table_files, to_csv
from avr_agents.reports.tables import Cell, Table
from avr_agents.reports.text import one_line

TRICKY = st.text("=+-@;,\"' \t\r\n\\`*_[]()<>&|!#$~a1é\0", min_size=1, max_size=12)


@pytest.fixture(scope="module")
def files(study):
    return table_files(Standings(list(study.values())))


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_leaderboard_holds_the_runs_numbers(files):
    by_agent = {(row["agent"], row["variant"]): row for row in rows(files["leaderboard.csv"])}
    base = by_agent["single-shot", ""]
    numbers = [float(base[name]) for name in ("rank", "accuracy", "coverage", "against_first", "tokens_per_episode")]
    assert numbers == pytest.approx([3, 2 / 12, 10 / 12, -9 / 12, 300])
    assert float(base["accuracy_low"]) < 2 / 12 < float(base["accuracy_high"])
    assert by_agent["single-shot", "cot=false"]["tokens_per_episode"] == "not measured"
    assert (by_agent["idle", ""]["accuracy"], by_agent["idle", ""]["finished"]) == ("not measured", "False")
    assert (by_agent["picker", ""]["choices_shown"], by_agent["picker", ""]["best_of_n"]) == ("True", "1.0")
    assert (f"'{HOSTILE}", "") in by_agent


def test_what_is_not_measured_is_never_zero_and_a_judges_labels_are_marked(files):
    metrics = {(row["agent"], row["variant"], row["metric"]): row for row in rows(files["metrics.csv"])}
    assert metrics["self-reflection", "", "lpips"]["value"] == "not measured"
    assert metrics["person", "", "cot_score"]["value"] == "not measured"
    assert metrics["person", "", "invalid_format"]["value"] == "0.0"
    assert metrics["self-reflection", "", "cot_score"]["model_labelled"] == "True"
    assert re.search(r"\| LPIPS \(over right answers\)( \| not measured){7} \|", files["tables.md"])
    assert "model-labelled" in next(line for line in files["tables.md"].splitlines() if line.startswith("| CoT score"))


def test_no_file_holds_a_formula_or_markup(files):
    sheets = ("summary", "leaderboard", "metrics", "breakdowns", "paired-tests")
    assert files.keys() == {"tables.md", *(f"{name}.csv" for name in sheets)}
    for name in files.keys() - {"tables.md"}:
        for cell in (cell for row in rows(files[name]) for cell in row.values() if cell.startswith(tuple("=+-@"))):
            assert float(cell) < 0
    page = MarkdownIt().enable("table").render(files["tables.md"])
    assert set(re.findall(r"<(!--|\w+)", page)) == {"p", "h2", "h3", "table", "thead", "tbody", "tr", "th", "td"}


@given(TRICKY)
def test_any_text_is_inert_whichever_separator_a_spreadsheet_takes(text):
    written = to_csv([{"first": 1, "text": text}, {"first": text, "text": 1}])
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(written), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    assert rows(written)[0]["text"].replace("'", "") == one_line(text).replace("'", "")


@given(TRICKY.map(one_line).filter(bool))
def test_any_text_comes_back_from_markdown_as_it_was(text):
    source = markdown(Table("T", [Cell("a"), Cell("b")], [[Cell(text), Cell("end")]]))
    parser = MarkdownIt().enable(["table", "strikethrough"])
    cell, end = [token.children for token in parser.parse(source) if token.type == "inline"][-2:]
    assert [(part.type, part.content) for part in cell + end] == [("text", text), ("text", "end")]
