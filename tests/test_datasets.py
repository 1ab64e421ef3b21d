import pickle

import numpy as np
import pytest

import avr_gym
from avr_gym.export import export


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_an_item_is_the_envs_puzzle_with_a_right_answer(env_id):
    data = pickle.loads(pickle.dumps(avr_gym.dataset(env_id, split="val", size=4)))
    env = avr_gym.make(env_id, split="val")
    assert len(list(data)) == len(data) == 4
    obs, info = env.reset(options={"index": 3})
    item = data[-1]
    assert item["puzzle_id"] == info["puzzle_id"]
    assert np.array_equal(item["image"], obs if "Discrete" in env_id else obs["image"])
    assert env.step(item["target"] if "Discrete" in env_id else item["answer"])[1] == 1


def test_sizes(tmp_path):
    export("RavenFair-v0", tmp_path, format="jsonl", size=10)
    assert len(avr_gym.dataset("RavenFair-v0", source=tmp_path)) == 6
    for settings in ({"source": tmp_path, "size": 7}, {}, {"size": 0}):
        with pytest.raises(avr_gym.UserError, match="size"):
            avr_gym.dataset("RavenFair-v0", **settings)


@pytest.mark.extras
@pytest.mark.xdist_group("torch")
def test_spawned_workers_give_no_puzzle_twice():
    torch = pytest.importorskip("torch")
    data = avr_gym.dataset("RavenFairDiscrete-v0", size=400)
    batches = list(torch.utils.data.DataLoader(data, 50, shuffle=True, num_workers=2, multiprocessing_context="spawn"))
    images = torch.cat([batch["image"] for batch in batches]).numpy()
    assert images.shape == (400, 16, 80, 80)
    assert len({image.tobytes() for image in images}) == 400
    assert batches[0]["target"][0] == data[int(batches[0]["index"][0])]["target"]
