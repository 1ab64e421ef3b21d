from functools import cache

import pytest

import avr_gym


@cache
def _puzzles(count, **settings):
    env = avr_gym.make("Bongard-v0", **{"split": "test"} | settings)
    return [env.catalog.get(index)[1] for index in range(count)]


@pytest.fixture
def puzzles():
    """The first puzzles of the test split, or of another."""
    return _puzzles
