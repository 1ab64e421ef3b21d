import pytest


@pytest.fixture(scope="module", autouse=True)
def _short_list_of_puzzles():
    """GRPO takes longer to list all its puzzles than these runs take to train. The manual's runs list them all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("avr_training.rollouts._GENERATED_ROWS", 5000)
        yield
