"""A child process that cannot hold up a test."""

import os
import signal
import subprocess
import threading
from contextlib import suppress


class Process(subprocess.Popen):
    """It is killed with all that it started when its `with` block fails, or when it has run for `seconds`.

    It leads a group of its own, so `press_ctrl_c` reaches its workers too, as a terminal's would.
    """

    def __init__(self, command, seconds=300, **options):
        super().__init__(command, start_new_session=True, **options)
        self._deadline = threading.Timer(seconds, self._kill_all)
        self._deadline.daemon = True
        self._deadline.start()

    def press_ctrl_c(self):
        os.killpg(self.pid, signal.SIGINT)

    def _kill_all(self):
        with suppress(ProcessLookupError):
            if os.name == "posix":
                os.killpg(self.pid, signal.SIGKILL)
            self.kill()

    def __exit__(self, error_type, *rest):
        if error_type:
            self._kill_all()
        try:
            super().__exit__(error_type, *rest)
        finally:
            self._deadline.cancel()
