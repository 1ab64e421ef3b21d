import pytest
from chatting import answer, play

import avr_gym

TEAM = {"specialists": ["shape"], "retries": 0}


def panel(shape="square", size=0.5, color=1, **more):
    objects = [{"position": 0, "shape": shape, "size": size, "color": color, **more}]
    return {"config_type": "singleton_center", "objects": objects}


@pytest.mark.parametrize(
    ("given", "options", "masters", "choice"),
    [
        ([1, 1, 2], {}, 2, 1),
        ([1, 2, 2, 1], {}, 3, 2),
        ([1, 2, 3, 4, 5, 5], {}, 5, 1),
        ([1, 2, 2, 1, 2, 1], {"agree": 3, "tries": 9}, 5, 2),
        ([1, 2, 3, 3, 4], {"agree": 3, "tries": 4}, 4, 3),
        ([7, 1], {"agree": 1}, 1, 7),
        ([0, 0, 0, 0, 6], {}, 5, 6),
    ],
)
def test_masters_are_asked_until_enough_agree(model, given, options, masters, choice):
    model.says("A finding.", *map(answer, given))
    played = play("hybrid", agent_args=TEAM | options)
    assert (played.purposes.count("master"), played.episode.answer.choice) == (masters, choice)
    assert all(chat.varied and "A finding." in chat.turns[-1].text for chat in model.chats[1:])


def test_with_no_agreement_the_answer_between_the_others_wins(model):
    model.says("A finding.", *map(answer, [panel(size=0.9), panel(), panel(color=7)]))
    played = play("hybrid", "RavenFair-v0", agent_args=TEAM | {"tries": 3})
    assert played.episode.steps[-1].reply == answer(panel())


def test_agreement_is_on_the_answer_not_on_its_spelling(model):
    rules = {"rules": [{"attribute": "size", "rule": "constant"}]}
    model.says("A finding.", answer(panel(angle=45)), f"Quite another reason. {answer(panel('Square') | rules)}")
    assert play("hybrid", "RavenFair-v0", agent_args=TEAM).purposes.count("master") == 2


@pytest.mark.parametrize(
    ("box", "features", "share"),
    [([0, 0, 10, 20], ["color"], 1), ([0, 0, 10, 21], ["color"], 0.5), ([0, 0, 10, 21], [], 0)],
)
def test_boxes_agree_from_an_iou_of_one_half(box, features, share):
    task = avr_gym.make("OddOneOut-v0").task
    answers = {"bbox": [0, 0, 10, 10], "features": ["color"]}, {"bbox": box, "features": features}
    assert task.agreement(*map(task.answer_type.model_validate, answers)) == share
