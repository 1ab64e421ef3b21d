"""A two-node Ray cluster that stays on loopback. As a script, it prints its address and lasts until stdin closes."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

_SETTINGS = {
    # Makes each process listen on 127.0.0.1, and not look for the machine's outside address by way of 8.8.8.8.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # With reports off, the head still posts one that says so. It cannot post to an empty address.
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_enable_metrics_collection": "0",
    # By default workers yield to every other process, and starve beside other tests.
    "RAY_worker_niceness": "0",
    "OMP_NUM_THREADS": "1",
}


@contextmanager
def two_nodes():
    """Gives the address, and sets the variables that let this process and its children join."""
    # Ray's socket paths must be short.
    parent = "/tmp" if os.name == "posix" else None
    with tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as home:
        # With dashboard and usage reports off, the head still asks three clouds' metadata addresses where it is,
        # unless this file is in its home.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        shared = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": home}
        settings = os.environ | _SETTINGS | shared | {"HOME": home}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            subprocess.Popen([sys.executable, __file__], env=settings, **pipes) as keeper,
            patch.dict(os.environ, shared),
        ):
            address = keeper.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), address
            yield address


def _serve():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        for _ in range(2):
            cluster.add_node(
                num_cpus=1,
                num_gpus=0,
                resources={"TPU": 0},  # Or Ray may ask Google's metadata address about them.
                node_ip_address="127.0.0.1",
                include_dashboard=False,
                no_monitor=True,
                object_store_memory=100_000_000,
            )
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
