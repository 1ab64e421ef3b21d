import threading
from contextlib import ExitStack

import pytest
from browsing import browser, visit  # noqa: F401

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer, StudyServer
from avr_agents.play.study import Study
from avr_agents.play.study_file import StudyFile


@pytest.fixture
def serve(tmp_path):
    """Starts a server on loopback that writes to tmp_path/run. An earlier one is stopped first, as by Ctrl-C."""
    with ExitStack() as stack:

        def start(env_id, settings=None, port=0, **options):
            stack.close()
            server = stack.enter_context(PlayServer(port=port))
            server.game = Game(InteractiveRun(env_id, settings, **{"out": tmp_path / "run"} | options))
            stack.callback(server.game.run.close)
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def serve_study():
    """Serves the study of a file on loopback. An earlier server is stopped first."""
    with ExitStack() as stack:

        def start(path, port=0):
            stack.close()
            server = stack.enter_context(StudyServer(port=port))
            server.study = stack.enter_context(Study(StudyFile(path)))
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start
