"""A released id never changes: these hashes hold its puzzles and its pixels at every level, and in every regime."""

import hashlib
import json

import pytest

import avr_gym
from avr_gym.registry import task_type

GOLDEN = {
    "Arc-v0": ("3e7bcf2088e45b4f", "35c3c1475dce0729"),
    "Bongard-v0": ("6eb80cb0c3412251", "994bacb37f5a082d"),
    "Folding-v0": ("872bf6e751b8dc86", "340f4099bc8cefe9"),
    "LogicMatrix-v0": ("a5ec850d7410f868", "c9c369bae04b28a4"),
    "LongMatrix-v0": ("9f88a49f46d92047", "c52c41b975c5dfe9"),
    "Zendo-v0": ("b1dd481fba15ec5f", "58e550ae07b45090"),
    "ZoomSearch-v0": ("ae25f065ea880701", "c8e99465b04bcf27"),
}


def digest(parts):
    whole = hashlib.sha256()
    for part in parts:
        whole.update(part)
    return whole.hexdigest()[:16]


def hashes(env_id):
    """Of the descriptions and of the first pictures."""
    regimes = task_type(env_id).controls_type.model_json_schema()["properties"]["regime"]
    names = [name for choice in regimes.get("anyOf", [regimes]) for name in choice.get("enum", ())]
    assert len(names) >= 2
    settings = [{"difficulty": level, "split": "test"} for level in range(10)] + [{}, {"split": "val"}]
    settings += [{"regime": name, "split": split} for name in names for split in ("train", "test")]
    episodes = [avr_gym.Session(env_id, index, **given).episode for given in settings for index in range(3)]
    described = (json.dumps(episode.puzzle.to_dict()).encode() for episode in episodes)
    return digest(described), digest(episode.picture.tobytes() for episode in episodes)


@pytest.mark.parametrize("env_id", GOLDEN)
def test_puzzles_and_pixels_never_change(env_id, puzzles_made_once):
    assert hashes(env_id) == GOLDEN[env_id]


def test_the_pieces_that_zendo_deals_never_change():
    puzzles = [avr_gym.Session("Zendo-v0", 0, difficulty=level).episode.puzzle for level in (7, 8, 9)]
    assert digest(bytes(puzzle.dealt(tests).cells) for puzzle in puzzles for tests in range(5)) == "7faf2e897936532d"
