from collections import Counter

import pytest

import avr_gym
from avr_gym import UserError
from avr_gym.core.catalog import _spread
from avr_gym.export import export


def ids(env, count, **first):
    return [env.reset(**first)[1]["puzzle_id"], *(env.reset()[1]["puzzle_id"] for _ in range(count - 1))]


def test_neighbouring_seeds_share_no_puzzles():
    env = avr_gym.make("RavenFair-v0", view="text")
    assert len({puzzle_id for seed in range(10) for puzzle_id in ids(env, 50, seed=seed)}) == 500


def test_controls_stay_in_force_and_an_index_does_not():
    env = avr_gym.make("RavenFair-v0")
    first, second = ids(env, 2, seed=0, options={"layouts": ["up_down"], "index": 5})
    assert first == "raven-v0/train/5?layouts=up_down"
    assert second != first
    assert second.endswith("?layouts=up_down")
    with pytest.raises(UserError):
        env.reset(options={"difficulty": 7})
    assert env.reset(options={"difficulty": 2})[1]["puzzle_id"].endswith("?difficulty=2,2&layouts=up_down")
    assert "?" not in env.reset(options={"layouts": None, "difficulty": None})[1]["puzzle_id"]


def test_equal_requests_give_equal_puzzles_which_any_env_rebuilds_from_the_id():
    one = avr_gym.make(
        "RavenFair-v0", split="val", layouts=["up_down", "grid_2x2"], rules={"size": ["arithmetic", "constant"]}
    )
    other = avr_gym.make(
        "RavenFairDiscrete-v0", split="val", layouts="distribute_four,up_down", rules={"Size": "constant, arithmetic"}
    )
    plain = avr_gym.make("RavenFairChoice-v0")
    puzzle_id = one.reset(options={"index": 9})[1]["puzzle_id"]
    other.reset(options={"index": 9})
    plain.reset(options={"puzzle_id": puzzle_id})
    assert one.puzzle.to_dict() == other.puzzle.to_dict() == plain.puzzle.to_dict()


@pytest.mark.parametrize(
    "options",
    [
        {"index": -1},
        {"index": 1.5},
        {"idx": 0},
        {"puzzle_id": "odd-v0/test/0"},
        {"puzzle_id": "raven-v0/dev/0"},
        {"puzzle_id": "raven-v0/test/0?x=1"},
        {"puzzle_id": "raven-v0/file/a#0"},
        {"puzzle_id": "raven-v0/test/0", "index": 0},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(UserError):
        avr_gym.make("RavenFair-v0").reset(options=options)


def test_a_source_is_played_in_whole_passes_and_has_an_end(tmp_path):
    export("RavenFair-v0", tmp_path / "p.jsonl", size=10)
    env = avr_gym.make("RavenFair-v0", source=tmp_path / "p.jsonl")
    played = ids(env, 20, seed=3)
    assert len(set(played[:10])) == len(set(played[10:])) == env.num_puzzles == 10
    assert ids(env, 5, seed=3) == played[:5]
    with pytest.raises(UserError, match="has 10 puzzles"):
        env.reset(options={"index": 10})


def test_every_beginning_of_a_sample_is_spread_over_the_source():
    for size in (1, 2, 3, 7, 64, 700, 1001):
        order = [_spread(number, size) for number in range(size)]
        assert sorted(order) == list(range(size))
    order = [_spread(number, 70_000) for number in range(1000)]
    for count in (7, 20, 100, 350, 1000):
        sevenths = Counter(index // 10_000 for index in order[:count])
        assert all(abs(sevenths[part] - count / 7) < 3 for part in range(7))


@pytest.mark.parametrize("size", [1024, 7000, 70_000])
@pytest.mark.parametrize("period", [2, 7, 8, 10])
def test_a_sample_does_not_fall_into_step_with_a_source_that_cycles(size, period):
    kinds = Counter(_spread(number, size) % period for number in range(500))
    assert all(abs(kinds[kind] - 500 / period) < 4 * (500 / period) ** 0.5 for kind in range(period))


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        ("ZoomSearch-v0", {"difficulty": [1, 2], "chain": 30}),
        ("ZoomSearch-v0", {"difficulty": [1, 2], "regime": "longer_chains", "split": "test"}),
        ("Zendo-v0", {"difficulty": [0, 1], "slack": 8}),
    ],
)
def test_a_source_has_the_conditions_that_its_puzzles_were_made_with(tmp_path, env_id, settings):
    export(env_id, tmp_path / "p.jsonl", size=6, **{"split": "train"} | settings)
    env, made = avr_gym.make(env_id, source=tmp_path / "p.jsonl"), avr_gym.make(env_id, **settings)
    assert (env.conditions, env.max_steps, env.tools) == (made.conditions, made.max_steps, made.tools)
    assert all(avr_gym.Session(env, index).episode.conditions in env.conditions for index in range(6))
    env.reset(options={"difficulty": 1})
    assert env.conditions == [env.episode.conditions]


def test_a_faulty_line_is_named_when_it_is_played_and_not_before(tmp_path):
    export("ZoomSearch-v0", tmp_path / "p.jsonl", size=1, split="test", difficulty=0)
    with (tmp_path / "p.jsonl").open("a") as file:
        file.write('{"id": "zoom-v0/test/0?chain=99", "a": 1}\n{"split": "test"}\n')
    env = avr_gym.make("ZoomSearch-v0", source=tmp_path / "p.jsonl")
    assert env.conditions == [avr_gym.Session(env, 0).episode.conditions]
    for index in (1, 2):
        with pytest.raises(UserError, match=f"line {index + 1}"):
            avr_gym.Session(env, index)
