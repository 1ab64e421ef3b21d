import threading

import pytest
from browsing import browser, visit  # noqa: F401
from zoom_searches import ENV, searches

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer

pytestmark = pytest.mark.extras


@pytest.fixture
def address(tmp_path):
    with PlayServer() as server:
        server.game = Game(InteractiveRun(ENV, {"difficulty": 1}, out=tmp_path / "run"))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.url
        server.shutdown()
        server.game.run.close()


def test_a_tile_is_zoomed_on_clicked_and_submitted(address, visit):  # noqa: F811
    page, (search,) = visit(address), searches(1, 1)
    page.wait_for_function("document.querySelector('#stage img')?.naturalWidth")
    stage = page.locator("#stage").bounding_box()

    def spot(x, y):
        return stage["x"] + x * stage["width"], stage["y"] + y * stage["height"]

    x1, y1, x2, y2 = (side / 672 for side in search.level.layout.box(search.path[0]))
    page.mouse.move(*spot(x1, y1))
    page.mouse.down()
    page.mouse.move(*spot(x2, y2))
    page.mouse.up()
    page.click("#tool-zoom")
    page.get_by_text("Zoom on").wait_for()
    page.mouse.click(*spot(0.5, 0.5))
    assert page.get_by_label("tile", exact=True).input_value() == search.answer()["tile"]
    for field, digit in zip(page.locator("#fields input[type=number]").all(), search.last_mark, strict=True):
        field.fill(str(digit))
    page.click("#submit")
    assert page.inner_text("#verdict:not([hidden]) .verdict") == "✓ Right"
