import os
from pathlib import Path

import pytest
from servers import Reply, ScriptedServer

import avr_gym
from avr_cli.options import env_settings, read_pairs
from avr_gym.registry import with_absolute_paths


def test_masks_is_a_list_of_paths():
    for text in ("masks=P3,O3", "masks=[P3, O3]"):
        assert with_absolute_paths("OddOneOut-v0", read_pairs([text])) == {
            "masks": [str(Path.cwd() / name) for name in ("P3", "O3")]
        }


def test_an_empty_tools_setting_means_no_tools():
    assert avr_gym.make("RavenFair-v0", **env_settings(None, ["tools="])).tools == {}


def test_a_prompt_comes_from_a_file_unless_its_at_sign_is_doubled(tmp_path):
    (tmp_path / "a.txt").write_text("Look.")
    assert [env_settings(None, [f"prompt={text}"])["prompt"] for text in (f"@{tmp_path}/a.txt", "@@a")] == [
        "Look.",
        "@a",
    ]


def test_the_version_is_shown_without_heavy_imports(cli):
    done = cli("--version", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout == f"avr-gym {avr_gym.__version__}\n"
    assert "numpy" not in done.stderr


@pytest.mark.extras
def test_the_temperature_of_the_preset_can_be_unset(cli, tmp_path):
    with ScriptedServer(lambda request: Reply("No idea.")) as server:
        for name, option in {"preset": [], "unset": ["--temperature", "none"]}.items():
            arguments = "eval RavenFair-v0 --agent single-shot --model openai/a --preset paper --episodes 1 --runs 1"
            cli(*arguments.split(), "--base-url", server.openai_url, "--out", tmp_path / name, *option)
    assert [request.body.get("temperature") for request in server.requests] == [0.1, None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval Raven-v0 --agent random", "RavenFair-v0"),
        ("eval RavenFair-v0 --agent random --set env_id=3", "unknown setting"),
        ("eval RavenFair-v0 --agent random --set view=text --set view=both", "set twice"),
        ("eval RavenFair-v0 --agent random --set tools={zoom,zoom}", "zoom is set twice"),
        ("export RavenFair-v0 --out a --set size=3", "no setting"),
        ("export RavenFair-v0 --out a.json --size 3", ".jsonl"),
        ("export RavenFair-v0 --out a --size 3 --set difficulty=3-1", "lowest value comes first"),
    ],
)
def test_a_mistake_gives_its_cause_and_writes_nothing(arguments, cause, cli, tmp_path):
    done = cli(*arguments.split(), check=False, cwd=tmp_path)
    assert done.returncode != 0
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []
