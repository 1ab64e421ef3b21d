"""Fixtures for tests in headless Chromium. Every test also checks the console and where requests went."""

import os
import shutil
from contextlib import contextmanager

import pytest

CHROMIUMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
"""The shell is the same engine without the browser's own windows, and loads a page with a third of the work."""
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LAPTOP, PHONE = {"width": 1366, "height": 800}, {"width": 375, "height": 740}

HOSTILE = '=HYPERLINK("x")</script><script>window.hacked=1</script><!--<img src=x onerror=hacked=1> $\\frac$ | *b*'

COUNT_REQUESTS = """{
  const send = fetch;
  window.unanswered = 0;
  window.fetch = (...request) => (unanswered++, send(...request).finally(() => unanswered--));
}"""


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the browser tests need {what}")


@contextmanager
def chromium():
    """The first of CHROMIUMS on PATH, with the flags that keep it from reaching out."""
    path = next(filter(None, map(shutil.which, CHROMIUMS)), None) or missing("chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ModuleNotFoundError:
        missing("playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*FLAGS, "--disable-gpu", "--no-first-run"])


# Playwright keeps an event loop running in this thread, which must be gone before other modules start theirs.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def visitor(browser):
    """Gives a function that opens an address. Only that file, or that server, may be asked for anything."""
    pages, errors, strays = [], [], []

    def open_page(url, viewport=LAPTOP, load=True, **options):
        home = (url.partition("#")[0], "data:", "blob:")
        page = browser.new_page(viewport=viewport, **options)
        page.set_default_timeout(60_000)
        page.add_init_script(COUNT_REQUESTS)
        page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: request.url.startswith(home) or strays.append(request.url))
        pages.append(page)
        if load:
            page.goto(url)
        return page

    yield open_page
    hacked = [page.evaluate("window.hacked") for page in pages]
    for page in pages:
        page.close()
    assert (errors, strays, any(hacked)) == ([], [], False)


@pytest.fixture
def visit(browser):
    with visitor(browser) as open_page:
        yield open_page


def wait_for_answers(page):
    """Before a server is stopped. A page asks for previews unseen, and a request that is cut off is a console error."""
    page.wait_for_function("() => unanswered === 0")


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
