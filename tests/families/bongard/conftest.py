from functools import partial

import pytest
from samples import first_puzzles


@pytest.fixture
def puzzles():
    """The first puzzles of the test split, or of another."""
    return partial(first_puzzles, "Bongard-v0", split="test")
