"""The site that `make docs` builds, read in Chromium."""

import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from browsing import LAPTOP, PHONE, browser, fits_the_window, visit  # noqa: F401

import avr_gym

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.extras
WITHOUT_GALLERY = "import avr_gym, runpy; avr_gym.FAMILIES.clear(); runpy.run_module('website', run_name='__main__')"


def build(root, folder, *how):
    pytest.importorskip("zensical")
    return subprocess.run([sys.executable, *how, folder], cwd=root, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("website")
    done = build(ROOT, folder, "-m", "website")
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "site"


@pytest.fixture(scope="module")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_every_page_of_the_manual_is_in_the_navigation(site):
    links = set(
        re.findall(r'href="(?:\./)?([^"#]+)\.html" class="md-nav__link', (site / "index.html").read_text("utf-8"))
    )
    pages = {str(page.relative_to(ROOT / "docs").with_suffix("")) for page in (ROOT / "docs").rglob("*.md")}
    assert pages | {f"gallery/{name}" for name in avr_gym.FAMILIES} <= links


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["wide", "narrow"])
def test_links_lead_into_the_source(address, visit, viewport):  # noqa: F811
    page = visit(address, viewport)
    page.get_by_role("link", name="examples/", exact=True).click()
    page.get_by_role("link", name="own_agent.py").click()
    page.get_by_text("import avr_agents").or_(page.get_by_text("from avr_agents")).first.wait_for()


def fits_both_windows(page):
    fits = []
    for viewport in (PHONE, LAPTOP):
        page.set_viewport_size(viewport)
        fits.append(fits_the_window(page))
    return all(fits)


def test_pages_fit_the_window_and_ask_no_other_host(address, visit):  # noqa: F811
    page = visit(address, load=False)
    for path in ("index.html", "results.html", "api/avr_gym.html", "gallery/index.html"):
        page.goto(address + path)
        assert fits_both_windows(page), path
    for name, family in avr_gym.FAMILIES.items():
        page.goto(f"{address}gallery/{name}.html")
        drawn = page.eval_on_selector_all("img.puzzle", "images => images.filter(image => image.naturalWidth).length")
        assert drawn == len(avr_gym.make(next(iter(family.tasks))).task.difficulties)
        assert fits_both_windows(page), name


@pytest.mark.parametrize("target", ["../examples/missing.py", "../README.md#missing"])
def test_a_broken_link_fails_the_build(target, tmp_path):
    shutil.copytree(ROOT / "website", tmp_path / "website")
    (tmp_path / "website" / "site.yml").write_text("site_name: a\nnav: [Families: []]\n")
    (tmp_path / "README.md").write_text("# Start\n")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "page.md").write_text(f"# A page\n\n[a link]({target})\n")
    done = build(tmp_path, tmp_path / "build", "-c", WITHOUT_GALLERY)
    assert done.returncode != 0
    assert re.search(r"(missing\.py, which|anchor) does not exist", done.stdout + done.stderr)
