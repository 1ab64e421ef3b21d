import threading
from contextlib import ExitStack

import pytest
from browsing import browser, visit  # noqa: F401

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer


@pytest.fixture
def serve(tmp_path):
    """Starts a server on loopback that writes to tmp_path/run."""
    with ExitStack() as stack:

        def start(env_id, settings=None, **options):
            server = stack.enter_context(PlayServer())
            server.game = Game(InteractiveRun(env_id, settings, out=tmp_path / "run", **options))
            stack.callback(server.game.run.close)
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start
