import pytest

from avr_gym import UserError
from avr_gym.families.raven.answers import PanelAnswer, as_panel

DOT = {"shape": "circle", "size": 0.5, "color": 3}
NONE = {"shape": "none"}


@pytest.mark.parametrize(
    ("extra", "slots"),
    [
        ({"objects": [DOT, DOT]}, [0, 1]),
        ({"objects": [NONE, DOT, {"type": "None"}, DOT]}, [1, 3]),
        ({"objects": [NONE, DOT]}, [1]),
        ({"objects": [DOT, DOT], "positions": [3, 1]}, [1, 3]),
        ({"objects": [DOT, DOT], "empty_positions": [0, 2]}, [1, 3]),
        ({"objects": [DOT] * 4, "empty_positions": [0, 2]}, [1, 3]),
        ({"objects": [DOT] * 4, "positions": [2]}, [2]),
        ({"objects": [DOT, DOT, NONE, NONE], "positions": [1, 2], "empty_positions": [0, 3]}, [1, 2]),
        ({"objects": [DOT | {"position": "2"}, DOT | {"position": 0}]}, [0, 2]),
    ],
)
def test_the_forms_of_the_papers_tool_give_their_slots(extra, slots):
    panel = as_panel({"config_type": "Distribute_Four"} | extra)
    assert (panel.layout, [item.position for item in panel.objects]) == ("grid_2x2", slots)


@pytest.mark.parametrize(
    "extra",
    [
        {"objects": [DOT] * 5},
        {"objects": [DOT | {"position": -1}]},
        {"objects": [DOT | {"position": True}]},
        {"objects": [DOT | {"color": 2.5}]},
        {"objects": [DOT | {"size": 1.1}]},
        {"objects": [DOT | {"angle": float("inf")}]},
        {"objects": [DOT | {"shape": "star"}]},
        {"objects": [DOT], "positions": [1, 2]},
        {"objects": [DOT], "positions": [1], "empty_positions": [1]},
    ],
)
def test_malformed_panels_are_refused(extra):
    with pytest.raises(UserError):
        as_panel({"config_type": "grid_2x2"} | extra)


@pytest.mark.parametrize(("size", "is_level"), [(0.6, True), (0.601, True), (0.599, True), (0.602, False)])
def test_a_size_within_a_thousandth_is_the_level(size, is_level):
    assert (as_panel({"config_type": "grid_2x2", "objects": [DOT | {"size": size}]}).objects[0].size == 2) == is_level


@pytest.mark.parametrize("rules", ["it grows", [1, None], [{"rule": "constant"}], {"a": 1}])
def test_unreadable_rules_do_not_spoil_an_answer(rules):
    assert PanelAnswer.model_validate({"config_type": "grid_2x2", "objects": [DOT], "rules": rules}).rules is None
