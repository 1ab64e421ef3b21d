"""The reader knows no family: what a value means is up to the type of the answer."""

import pytest
from pydantic import Field

from avr_gym.core.fields import Arguments, Whole
from avr_gym.families.odd_one_out.answers import BoxAnswer, FeaturesAnswer
from avr_gym.families.raven.answers import PanelAnswer
from avr_gym.replies import Call, Parser, format_action, json_objects


class Grid(Arguments):
    grid: list[list[Whole]]


class Count(Arguments):
    count: Whole


class Word(Arguments):
    answer: str


class Rule(Arguments):
    name: str
    arguments: list[str] = Field(default_factory=list)


def read(answer_type, reply):
    call = Parser(answer_type, ["zoom", "color"]).parse(reply).call
    return call and (answer_type.model_validate(call.arguments).to_json() if call.name == "submit" else call)


@pytest.mark.parametrize(
    "form",
    ["%s", "<answer>%s</answer>", "The output:\n```json\n%s\n```", "Answer: %s.", "\\boxed{%s}", '{"answer": %s}'],
)
def test_a_bare_grid(form):
    assert read(Grid, form % "[[0, 1],\n [2, 3]]") == {"grid": [[0, 1], [2, 3]]}
    assert read(Grid, form % "[[0, 1],\n [2, 3") is None


@pytest.mark.parametrize(
    ("answer_type", "reply", "expected"),
    [
        (Grid, "<answer>\n0 1\n2 3\n</answer>", {"grid": [[0, 1], [2, 3]]}),
        (Grid, "The input:\n```\n[[5]]\n```\nSo the output is:\n```\n[[7]]\n```", {"grid": [[7]]}),
        (Grid, "The first input is:\n```\n[[5]]\n```\nIt has one cell, and", None),
        (Grid, "Answer:\n0 1\n2 3\n4 x", None),
        (Count, "The answer is 12.", {"count": 12}),
        (Count, "The answer is 1,200.", None),
        (Count, "The answer is 12 - 3.", None),
        (Word, "<answer>blue</answer>", {"answer": "blue"}),
        (Word, "<answer>7</answer>", {"answer": "7"}),
        (Word, '<answer>So: {"answer": "blue"}</answer>', {"answer": "blue"}),
        (Word, "Answer: blue. It is the only cold one.", {"answer": "blue"}),
        (Word, "Sorry, I cannot see it.", None),
        (Rule, '{"name": "color"}', {"name": "color", "arguments": []}),
        (Rule, '{"name": "color", "arguments": ["red"]}', {"name": "color", "arguments": ["red"]}),
        (Rule, '{"name": "submit", "arguments": {"name": "zoom"}}', {"name": "zoom", "arguments": []}),
        (Rule, '{"name": "zoom", "arguments": {"bbox": [1, 2, 3, 4]}}', Call("zoom", {"bbox": [1, 2, 3, 4]})),
        (FeaturesAnswer, "Size, Color", {"features": ["color", "size"]}),
        (FeaturesAnswer, "<answer>size, color</answer>", {"features": ["color", "size"]}),
        (FeaturesAnswer, "Answer:\n- size\n- colour", {"features": ["color", "size"]}),
        (FeaturesAnswer, "Answer: color (its hue)", {"features": ["color"]}),
        (FeaturesAnswer, "Answer: color (its hue), size", None),
        (FeaturesAnswer, "Answer: color. It also differs in size.", None),
        (FeaturesAnswer, "Answer: color\nsize\nas it is large", None),
        (FeaturesAnswer, "<answer>color or size</answer>", None),
        (FeaturesAnswer, "Sorry, I cannot see it.", None),
        (FeaturesAnswer, '{"features": ["not color"]}', None),
        (FeaturesAnswer, '{"features": ["weight"]}', {"features": ["weight"]}),
        (BoxAnswer, '{"box_2d": [2, 1, 4, 3], "features": "size"}', {"bbox": [1, 2, 3, 4], "features": ["size"]}),
    ],
)
def test_what_a_reply_means_to_a_type(answer_type, reply, expected):
    assert read(answer_type, reply) == expected


@pytest.mark.parametrize("name", ["zoom", "reflect"])
def test_box_2d_is_y_first_for_tools(name):
    given = read(BoxAnswer, format_action({"name": name, "arguments": {"box_2d": [2, 1, 4, 3], "features": []}}))
    assert given.arguments.get("draft", given.arguments)["bbox"] == [1, 2, 3, 4]


def test_any_angle_will_do():
    dot = {"shape": "circle", "size": 0.5, "color": 3, "angle": "any"}
    assert read(PanelAnswer, format_action({"config_type": "grid_2x2", "objects": [dot]}))["objects"][0]["angle"] == 0


class Awkward(Arguments):
    kind: str = Field(alias="type")
    limit: int | None = 3


@pytest.mark.parametrize(
    "answer", [Awkward(type="a", limit=None), BoxAnswer(bbox=[1, 2, 3, 4], features=["**color**", "color (its hue)"])]
)
def test_a_stored_answer_validates_back_to_itself(answer):
    assert type(answer).model_validate(answer.to_json()) == answer


def test_json_objects():
    assert json_objects('<think>{"a": {"b": 1}}</think> {x} {\'c\': 2} {"d": {"e": 3}') == [{"a": {"b": 1}}, {"c": 2}]
