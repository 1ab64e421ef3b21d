"""Logging with the real wandb library, offline. Every address that it knows is that of a server of the test's."""

import importlib.util
import json
import os
import socket

import pytest

from avr_agents import Run

pytestmark = [pytest.mark.extras, pytest.mark.skipif(not importlib.util.find_spec("wandb"), reason="needs wandb")]

AGENT = """
def agent(obs, api_key, token):
    print("thinking with", api_key)
    return {"choice": 3}
"""


def records(path):
    """Those of a log that fits one block of 32 KB: after a header, each has a checksum, a length and a kind."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, start = path.read_bytes(), 7
    assert len(data) < 32_768
    while start < len(data):
        length = int.from_bytes(data[start + 4 : start + 6], "little")
        yield Record.FromString(data[start + 7 : start + 7 + length])
        start += 7 + length


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_the_settings_progress_and_summary_are_logged_and_no_key(cli, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
        environment |= {
            "HOME": str(tmp_path),
            "WANDB_MODE": "offline",
            "WANDB_ERROR_REPORTING": "false",
            "WANDB_BASE_URL": address,
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": address,
            "OPENAI_API_KEY": "sk-secret-in-the-environment",
        }
        secrets = ["--agent-arg", "api_key=sk-secret-on-the-line", "--agent-arg", "token=secret-1234"]
        command = ["eval", "RavenFairChoice-v0", "--agent", "mine:agent", "--episodes", 6, "--out", "run"]
        cli(*command, *secrets, "--wandb", "team/puzzles", cwd=tmp_path, env=environment)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    [log] = tmp_path.glob("wandb/offline-*/*.wandb")
    logged, summary = list(records(log)), Run(tmp_path / "run").summary
    begun = next(record.run for record in logged if record.HasField("run"))
    assert (begun.entity, begun.project, values(begun.config.update)["agent"]) == ("team", "puzzles", "mine:agent")
    history = [values(record.history.item) for record in logged if record.HasField("history")]
    assert [point["episodes"] for point in history] == [1, 2, 3, 4, 5, 6]
    assert history[-1]["so_far/accuracy"] == summary["accuracy"]
    final = values(item for record in logged for item in record.summary.update)
    assert (final["accuracy"], final["accuracy/high"]) == (summary["accuracy"], summary["figures"]["accuracy"]["high"])
    assert not {record.WhichOneof("record_type") for record in logged} & {"stats", "output", "output_raw"}
    files = [path for path in (tmp_path / "wandb").rglob("*") if path.is_file()]
    assert not [path for path in files if b"secret-" in path.read_bytes()]
