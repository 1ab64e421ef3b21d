"""`avr-gym envs`, the help of the commands that take an id, and contact sheets."""

import os
import re

import numpy as np
import pytest
from PIL import Image

import avr_gym
from avr_cli.contact_sheet import level_examples, write_sheet
from avr_cli.describing import describe, list_ids, tables_of
from avr_gym.core.metrics import declared
from avr_gym.core.settings import EpisodeSettings
from avr_gym.export.formats import formats_of


def rows_of(env_id, title):
    return {row[0]: row[1:] for table in tables_of(env_id) if table.title == title for row in table.rows}


def test_every_id_is_listed_under_its_family():
    for family, part in zip(avr_gym.FAMILIES.values(), list_ids().split("\n\n")):
        assert part.startswith(family.title)
        assert re.findall(r"^  (\S+)", part, re.M) == list(family.tasks)


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_all_that_a_task_declares_is_shown(env_id):
    env, words = avr_gym.make(env_id), set(describe(env_id).split())
    task, family = env.task, avr_gym.ENV_IDS[env_id]
    settings = [
        name for model in (task.controls_type, task.settings_type, EpisodeSettings) for name in model.model_fields
    ]
    metrics = [metric.name for metric in declared(task.metrics)]
    assert {*settings, *env.tools, *task.rewards, *metrics, *formats_of(type(task)), *family.presets} <= words
    assert len(rows_of(env_id, "Ladder")) == len(task.difficulties)


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_every_setting_says_what_it_means(env_id):
    rows = rows_of(env_id, "Controls") | rows_of(env_id, "Settings")
    assert [name for name, (meaning, *_) in rows.items() if not meaning] == []


def test_types_defaults_and_dials_are_given_in_words():
    assert rows_of("RavenFair-v0", "Settings")["view"][1:] == ("image | text | both", "image")
    assert rows_of("OddOneOut-v0", "Settings")["image_size"][1:] == ("whole number from 56 up to 4096", "672")
    assert "not constant" in rows_of("RavenFair-v0", "Dials")["varying_rules"][0]


def test_only_agents_that_play_the_id_are_shown():
    assert "copy" in rows_of("RavenFair-v0", "Agents")
    assert list(rows_of("OddOneOutDiscrete-v0", "Agents")) == ["random", "solver", "saliency", "policy"]


@pytest.mark.parametrize(
    "command",
    ["eval OddOneOut-v0 --help", "eval --agent random --help OddOneOut-v0", "export OddOneOut-v0 --help"],
)
def test_help_describes_the_id_that_is_given(command, cli):
    assert re.search(r"(?s)--source.*feature_count", cli(*command.split()).stdout)


@pytest.mark.parametrize("command", ["eval --help", "eval --agent random --help", "eval study.yaml --help"])
def test_help_with_no_id_imports_nothing_heavy(command, cli):
    done = cli(*command.split(), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "avr-gym envs" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("envs Raven", "RavenFair-v0"),
        ("envs --sheet a.png", "needs an environment id"),
        ("envs OddOneOut-v0 --sheet a.txt", ".png"),
        ("envs OddOneOut-v0 --sheet a.png --set difficulty=9", "valid values"),
    ],
)
def test_a_mistake_gives_its_cause(command, cause, cli, tmp_path):
    done = cli(*command.split(), check=False, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines()), list(tmp_path.iterdir())) == (1, 1, [])
    assert cause in done.stderr


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_a_sheet_shows_every_level_pixel_for_pixel(env_id, tmp_path, puzzles_made_once):
    examples = level_examples(env_id, 2, {"split": "test"})
    assert list(examples) == list(avr_gym.make(env_id).task.difficulties)
    write_sheet(examples, tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    height = (sheet.shape[0] - 16) // len(examples)
    for row, (first, _) in enumerate(examples.values()):
        top, picture = 16 + row * height, np.atleast_3d(first.picture)
        assert (sheet[top : top + picture.shape[0], 16 : 16 + picture.shape[1]] == picture).all()


def test_a_sheet_can_be_narrowed_to_some_levels():
    examples = level_examples("OddOneOut-v0", 1, {"difficulty": "2-3"})
    assert {level: [e.puzzle.traits()["difficulty"] for e in found] for level, found in examples.items()} == {
        2: [["2"]],
        3: [["3"]],
    }
