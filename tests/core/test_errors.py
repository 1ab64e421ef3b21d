import pytest
from pydantic import Field, ValidationError, create_model

import avr_gym
from avr_gym.core.errors import describe


@pytest.mark.parametrize("grid", [[[11]], [["x"]], [[1], [-1]], [[]]])
def test_one_fault_in_a_grid_is_told_once(grid):
    step = avr_gym.Session("Arc-v0", difficulty=0).reply({"name": "submit", "arguments": {"grid": grid}})
    assert (step.status, step.text.count("grid")) == ("invalid", 1)


def test_a_list_is_called_too_short_only_if_it_is():
    pair = tuple[int, ...], Field(min_length=2)
    with pytest.raises(ValidationError) as raised:
        create_model("Pairs", a=pair, b=pair, c=pair, d=pair)(a=[1, "x"], b=[1], c=["x", 2], d=[])
    assert [problem.partition(":")[0] for problem in describe(raised.value).split("; ")] == ["a.1", "b", "c.0"]
