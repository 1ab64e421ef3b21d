"""The examples and the code blocks of the README and the manual run. tests/integrations runs the frameworks' pages."""

import re

import pytest
from manual import BLOCK, PAGES, ROOT, name_of, run, run_page, runnable_blocks

NEED_A_MODEL = ("compare-models.md", "do-tools-help.md")
"""test_walkthroughs.py runs these against a scripted server."""

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
RUN_HERE = [
    page
    for page in PAGES
    if page.parent.name != "integrations" and page.name not in NEED_A_MODEL and any(runnable_blocks(page))
]


@pytest.mark.extras
@pytest.mark.parametrize("page", RUN_HERE, ids=name_of)
def test_the_blocks_of_a_page_run_in_order(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.extras
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs(example, tmp_path):
    run(example, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target
