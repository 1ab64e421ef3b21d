"""Runs the examples, and the code blocks of the README and the manual, as a user would: in an empty folder.

A comment on the lines before a block says why it is `not run: ...`, or shrinks it: `in CI: OLD => NEW`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^((?:<!--.*-->\n)*)```(\w*)\n((?s:.*?))^```$", re.M)
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "AVR_GYM_QUICK": "1",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def runnable_blocks(page):
    for comments, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        assert language not in ("bash", "shell", "console", "py"), f"{page.name}: a {language} block would not be run"
        if language in ("python", "sh") and "<!-- not run: " not in comments:
            for old, new in re.findall(r"<!-- in CI: (.*?) => ?(.*?) -->", comments):
                assert old in code, f"{page.name}: {old!r} is not in the block"
                code = code.replace(old, new)
            yield language, code


def run(script, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    done = subprocess.run([sys.executable, script], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]


@pytest.mark.extras
@pytest.mark.parametrize("page", [page for page in PAGES if any(runnable_blocks(page))], ids=name_of)
def test_the_blocks_of_a_page_run_in_order(page, tmp_path):
    parts = [
        code if language == "python" else f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)\n"
        for language, code in runnable_blocks(page)
    ]
    (tmp_path / "page.py").write_text("\n".join(parts), encoding="utf-8")
    run("page.py", tmp_path)


@pytest.mark.extras
@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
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
