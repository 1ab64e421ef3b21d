"""verl cuts a prompt at 512 tokens unless it is told otherwise. This needs no verl, which cannot stand beside TRL."""

import re
from pathlib import Path

import pytest

import avr_gym

ROOT = Path(__file__).parents[2]
PIXELS_A_TOKEN = 28 * 28


@pytest.mark.parametrize(
    ("path", "env_id", "settings"),
    [
        ("docs/integrations/verl.md", "RavenFair-v0", {"tools": [], "max_steps": 1}),
        ("examples/verl/grpo.yaml", "ZoomSearch-v0", {}),
    ],
)
def test_the_manual_leaves_room_for_the_prompt_even_at_a_token_a_byte(path, env_id, settings):
    (limit,) = re.findall(r"max_prompt_length[=:] ?(\d+)", (ROOT / path).read_text(encoding="utf-8"))
    obs, _ = avr_gym.make(env_id, **settings).reset(seed=0)
    height, width, *_ = obs["image"].shape
    assert len(obs["text"].encode()) + height * width / PIXELS_A_TOKEN < int(limit)
