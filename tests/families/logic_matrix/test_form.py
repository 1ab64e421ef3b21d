import threading

import pytest
from browsing import PHONE, browser, fits_the_window, visit  # noqa: F401
from logic_matrices import ENV, puzzles

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer

pytestmark = pytest.mark.extras
SETTINGS = {"difficulty": 4, "noise": 0}


@pytest.fixture
def address(tmp_path):
    with PlayServer() as server:
        server.game = Game(InteractiveRun(ENV, SETTINGS, out=tmp_path / "run"))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.url
        server.shutdown()
        server.game.run.close()


def test_members_are_clicked_and_typed(address, visit):  # noqa: F811
    page, answer = visit(address), puzzles(1, **SETTINGS)[0].answer()
    for layer in ("dots", "edges", "lines"):
        for name in answer[layer]:
            page.get_by_label(f"{layer} {name}", exact=True).click(
                position={"x": 8, "y": 6} if layer == "lines" else None
            )
    typed = page.get_by_label("shapes", exact=True)
    typed.fill("e5")
    assert page.is_disabled("#submit")
    typed.fill(", ".join(answer["shapes"]).upper())
    page.click("#tool-reflect")
    page.get_by_text("The matrix with your draft").wait_for()
    page.set_viewport_size(PHONE)
    assert fits_the_window(page)
    page.click("#submit")
    assert page.inner_text("#verdict:not([hidden]) .verdict") == "✓ Right"
