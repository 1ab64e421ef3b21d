"""Takes the manual's screenshots of the report and the play page: python docs/images/draw_pages.py"""

import sys
import tempfile
import threading
from pathlib import Path

from PIL import Image

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer
from avr_agents.reports.boards import Standings
from avr_agents.reports.demo import demo_runs
from avr_agents.reports.report import write_page

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "tests"))

from browsing import chromium  # noqa: E402


def save(page, name, height):
    page.wait_for_timeout(500)
    page.screenshot(path=HERE / name, clip={"x": 0, "y": 0, "width": 1280, "height": height})
    Image.open(HERE / name).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
        HERE / name, optimize=True
    )


with tempfile.TemporaryDirectory() as scratch, chromium() as browser, PlayServer() as server:
    page, report = browser.new_page(viewport={"width": 1280, "height": 960}), Path(scratch, "report.html")
    standings = Standings(list(demo_runs(Path(scratch))))
    copier = next(entry for entry in standings.entries if entry.run.path.name == "RavenFair-v0-copy")
    write_page(standings, report)
    page.goto(report.as_uri())
    save(page, "report.png", 533)
    page.goto(f"{report.as_uri()}#view=episodes&run={copier.key}&outcome=wrong")
    save(page, "viewer.png", 912)

    server.game = Game(InteractiveRun("RavenFair-v0", out=Path(scratch, "person")))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    page.goto(server.url)
    for key in ("layout grid_2x2", "slots 0", "slots 1", "slots 2", "slots 3", "shape triangle", "size 0.9", "color 8"):
        page.get_by_label(key, exact=True).click()
    save(page, "play.png", 704)
    server.shutdown()
