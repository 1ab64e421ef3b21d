import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import pytest
from evaluations import wait_until
from processes import Process

from avr_gym import DataError, UserError
from avr_gym.runtime.parallel import parallel_map

UNGUARDED_SCRIPT = """
import os, time
from avr_gym.runtime.parallel import parallel_map
for pid in parallel_map(lambda item: time.sleep(600 * item) or os.getpid(), [0, 1, 1], workers=2):
    print(pid, flush=True)
"""


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_workers_keep_the_order_their_state_and_one_thread_and_stop_when_closed():
    seen, taken = [], count()

    def work(item):
        import cv2

        seen.append(item)
        time.sleep(0.02 * (item % 3))
        return item, len(seen), os.getpid(), (os.environ["OMP_NUM_THREADS"], cv2.getNumThreads())

    with closing(parallel_map(work, taken, workers=2)) as results:
        items, lengths, pids, threads = zip(*islice(results, 12))
    assert (items, set(threads)) == (tuple(range(12)), {("1", 1)})
    assert max(lengths) >= 6
    assert next(taken) <= 12 + 4
    assert not any(map(alive, pids))


def test_a_killed_workers_items_are_run_again_and_errors_pass_through(tmp_path):
    def work(item):
        if item == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if item == 9:
            raise DataError("a.npz", "damaged")
        return item

    results = parallel_map(work, range(20), workers=2)
    assert list(islice(results, 9)) == list(range(9))
    with pytest.raises(DataError, match=r"^a\.npz: damaged$"):
        next(results)


def test_an_item_that_always_kills_its_worker_ends_the_work():
    with pytest.raises(ChildProcessError, match="died 4 times"):
        list(parallel_map(os._exit, [1], workers=2))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_die_with_their_parent(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    with Process([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        assert alive(worker)
        parent.kill()
    wait_until(lambda: not alive(worker))


def test_work_that_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(UserError, match=r"cannot be sent.*lock"):
        next(parallel_map(lambda item: lock, [1], workers=2))


@pytest.mark.parametrize("address", ["local", "", "head", "head:port"])
def test_no_address_starts_a_cluster(address):
    with pytest.raises(UserError, match="HOST:PORT of a running cluster"):
        next(parallel_map(abs, [1], ray=address))


@pytest.mark.extras
def test_an_address_with_no_cluster_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"cannot join a Ray cluster at 127\.0\.0\.1"):
            next(parallel_map(abs, [1], ray=f"127.0.0.1:{closed.getsockname()[1]}"))
