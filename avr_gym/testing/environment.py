"""The checks of a family as Gymnasium sees it."""

import pickle
import warnings
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env, data_equivalence

from avr_gym.registry import make, registered_id
from avr_gym.testing.measurements import levels_of
from avr_gym.testing.trial import Trial, at_level, require


def check_gymnasium(trial: Trial) -> None:
    """Gymnasium's own checker has no warning, in any view."""
    for place, settings in enumerate(trial.views()):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            env = make(trial.env_id, **settings)
            # The checker compares repeated resets, which shared puzzles would pass unseen. One view shows that.
            check_env(env if place == 0 else trial.sharing(env))
        require(not caught, f"Gymnasium's checker warns: {[str(warning.message) for warning in caught]}")


def check_copies(trial: Trial) -> None:
    """A pickled environment goes on as its original does, and a vector environment works."""
    env = make(trial.env_id, **trial.settings)
    env.reset(seed=0)
    try:
        twin = pickle.loads(pickle.dumps(env))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(
            f"the task, its generator and its puzzles must pickle, so use no lambda: {error}"
        ) from error
    same = data_equivalence(_random_play(env, 8), _random_play(twin, 8), exact=True)
    require(same, "a pickled environment goes on otherwise than its original: keep no state outside the episode")
    vector = gym.make_vec(registered_id(trial.env_id), 2, vectorization_mode="sync", **trial.settings)
    vector.reset(seed=0)
    vector.action_space.seed(0)
    for _ in range(8):
        require(vector.step(vector.action_space.sample())[0] in vector.observation_space, "a batch is not in its space")


def check_frame(trial: Trial) -> None:
    """The pictures and observations of every level fit the one frame and the one space."""
    for settings in trial.views():
        env = make(trial.env_id, **settings)
        size = env.task.frame.height, env.task.frame.width
        for level in levels_of(trial.env_id, **settings):
            obs, _ = env.reset(seed=0, options={} if level is None else {"difficulty": level})
            picture = env.episode.picture
            fits = picture.shape[:2] == size and picture.dtype == np.uint8
            require(
                fits, f"the picture{at_level(level)} is {picture.dtype} {picture.shape}, and `frame` needs uint8 {size}"
            )
            seen = [obs, *(returned[0] for returned in _random_play(trial.sharing(env), 4))]
            require(
                all(obs in env.observation_space for obs in seen),
                f"an observation{at_level(level)} is not in its space",
            )


def _random_play(env: gym.Env[Any, Any], steps: int) -> list[Any]:
    """All that an environment returns for sampled actions."""
    env.action_space.seed(0)
    seen: list[Any] = []
    for _ in range(steps):
        seen.append(env.step(env.action_space.sample()))
        if seen[-1][2]:
            seen.append(env.reset())
    return seen
