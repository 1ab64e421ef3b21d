"""Runs the code blocks of a page as a user would: in an empty folder.

A comment on the lines before a block says why it is `not run: ...`, or shrinks it: `in CI: OLD => NEW`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import warm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^((?:<!--.*-->\n)*)```(\w*)\n((?s:.*?))^```$", re.M)
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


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


def needs_torch(code):
    return bool(re.search(r"avr-gym train|\bhf/|import torch|from (torch|trl|stable_baselines3)", code))


def run(script, folder, fresh=False):
    """Unless `fresh` is asked for, the script and the commands that it calls run in warm processes."""
    (folder / "examples").symlink_to(ROOT / "examples")
    python, path = sys.executable, PATH
    if not fresh:
        # A page's own Python must import what it uses, so only its commands may find avr-gym imported.
        is_heavy = needs_torch((folder / script).read_text(encoding="utf-8"))
        own, commands = (warm.TRAINING, warm.TRAINING) if is_heavy else (warm.BASE, warm.COMMANDS)
        python, path = warm.python(own), f"{warm.scripts(commands)}{os.pathsep}{PATH}"
    environment = os.environ | {"PATH": path, "AVR_GYM_QUICK": "1"}
    done = subprocess.run([python, script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]


def run_page(page, folder, replaced=None):
    """`replaced` maps text of the page to what only the test knows, such as the address of its server."""
    parts = [
        code if language == "python" else f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)\n"
        for language, code in runnable_blocks(page)
    ]
    script = "\n".join(parts)
    for old, new in (replaced or {}).items():
        assert old in script, f"{page.name}: {old!r} is in no block"
        script = script.replace(old, new)
    (folder / "page.py").write_text(script, encoding="utf-8")
    # The README starts as it does for a newcomer. The frameworks' pages need a guard that is set up at the start.
    run("page.py", folder, fresh=page.name == "README.md" or page.parent.name == "integrations")
