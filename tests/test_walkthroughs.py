"""The walk-throughs that call a model run against a scripted server."""

import pytest
from evaluations import choice_by_image
from manual import ROOT, run_page
from servers import ScriptedServer

from avr_agents import Run

pytestmark = pytest.mark.extras


def walk(name, folder, ports):
    with ScriptedServer(choice_by_image) as server:
        addresses = {f"http://localhost:{port}/v1": server.openai_url for port in ports}
        run_page(ROOT / "docs/walkthroughs" / name, folder, addresses)
    return {path.parent.name: Run(path.parent).summary for path in folder.glob("runs/*/*/run.json")}


def test_compare_two_models(tmp_path):
    large, small = (summary for _, summary in sorted(walk("compare-models.md", tmp_path, (8000, 8001)).items()))
    assert large["cost"]["dollars"] == pytest.approx(10 * small["cost"]["dollars"])
    text = (tmp_path / "tables/tables.md").read_text(encoding="utf-8")
    assert all(words in text for words in ("maj@3", "Cost", "chance", "solver's ceiling"))


def test_find_out_whether_tools_help(tmp_path):
    summaries = walk("do-tools-help.md", tmp_path, (8000,))
    assert summaries.keys() == {"no-tools", "placebos", "all-tools"}
    assert all(summary["finished"] and summary["cost"]["dollars"] for summary in summaries.values())
