"""eval, export and traces give the same results in one process, in local workers and on a two-node Ray cluster."""

import importlib
import os
import signal
import sys
import time

import pyarrow.parquet as pq
import pytest
from evaluations import played
from ray_cluster import two_nodes

from avr_agents import evaluate
from avr_gym import DataError
from avr_gym.core.teacher import Habits
from avr_gym.export import export
from avr_gym.runtime.parallel import parallel_map
from avr_training.traces.pipeline import make_traces


def run_eval(out, **where):
    evaluate("random", "RavenFair-v0", episodes=50, runs=2, out=out, **where)
    return played(out)


def run_export(out, **where):
    export("RavenFair-v0", out, format="jsonl", size=300, **where)
    return {path.name: path.read_bytes() for path in out.iterdir()}


def run_traces(out, **where):
    make_traces("RavenFair-v0", {"view": "text"}, out, episodes=100, habits=Habits(), **where)
    return pq.read_table(out / "train.parquet").to_pylist()


COMMANDS = {
    "avr_agents.evaluation.playing": run_eval,
    "avr_gym.export": run_export,
    "avr_training.traces.pipeline": run_traces,
}


def check_with_a_killed_worker(module, tmp_path, monkeypatch, **where):
    run, killed = COMMANDS[module], tmp_path / f"{module}.killed"
    alone = run(tmp_path / f"{module}.alone")

    def deadly_map(function, items, **options):
        def deadly(numbered):
            result = function(numbered[1])
            if numbered[0] == 1 and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        assert options["workers"] > 1 or options["ray"]
        return parallel_map(deadly, enumerate(items), **options)

    monkeypatch.setattr(importlib.import_module(module), "parallel_map", deadly_map)
    assert run(tmp_path / f"{module}.spread", **where) == alone
    assert alone
    assert killed.exists()


@pytest.mark.parametrize("module", COMMANDS)
def test_local_workers(module, tmp_path, monkeypatch):
    check_with_a_killed_worker(module, tmp_path, monkeypatch, workers=2)


@pytest.mark.extras
@pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters on Linux only")
def test_a_cluster_of_two_nodes(cli, tmp_path, monkeypatch):
    """One test, so that one cluster is started however the tests are spread over processes."""

    def meet(item):
        import ray

        (tmp_path / f"{item}.here").touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.glob("*.here"))) < 2:
            assert time.monotonic() < deadline, "the two tasks did not run side by side"
            time.sleep(0.01)
        return ray.get_runtime_context().get_node_id()

    def fail(item):
        raise DataError("a.npz", "damaged")

    (tmp_path / "mine.py").write_text("def act(obs): return str(int(obs['image'].sum()) % 8 + 1)")
    command = ["eval", "RavenFairChoice-v0", "--agent", "mine:act", "--episodes", 70]
    with two_nodes() as address:
        cli(*command, "--out", "alone", cwd=tmp_path)
        cli(*command, "--out", "spread", "--ray", address, cwd=tmp_path)
        assert played(tmp_path / "spread") == played(tmp_path / "alone")
        assert len(set(parallel_map(meet, range(2), ray=address))) == 2
        # From here on the caller holds the connection, which also saves starting workers for each call.
        import ray

        with ray.init(address):
            for module in COMMANDS:
                check_with_a_killed_worker(module, tmp_path, monkeypatch, ray=address)
            with pytest.raises(DataError, match=r"^a\.npz: damaged$"):
                list(parallel_map(fail, range(3), ray=address))
            assert ray.is_initialized()
