import pytest

import avr_gym


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        ("ZoomSearch-v0", {"regime": "longer_chains", "difficulty": 3}),
        ("LongMatrix-v0", {"regime": "wider_range", "difficulty": 2}),
        ("LogicMatrix-v0", {"regime": "larger_lattice", "difficulty": 1}),
        ("LogicMatrix-v0", {"operands": 4, "difficulty": 3}),
        ("Bongard-v0", {"regime": "conjunction", "difficulty": 0}),
        ("Zendo-v0", {"regime": "pieces", "difficulty": 1}),
        ("Folding-v0", {"regime": "more_folds", "difficulty": 0}),
    ],
)
def test_an_environment_states_the_prompt_and_the_budget_that_its_episodes_have(env_id, settings):
    env = avr_gym.make(env_id, split="test", **settings)
    env.reset(seed=0)
    played = env.episode.conditions
    assert (env.prompt, env.max_steps, env.tools) == (played.prompt, played.max_steps, played.limits)
    assert env.prompt != avr_gym.make(env_id, difficulty=settings["difficulty"]).prompt
