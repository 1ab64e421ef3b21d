import json
from typing import Annotated

import numpy as np
import pytest
from kinds_task import GRID, Painting, PaintTask, Plain, PlainTask, Survey, SurveyTask
from pydantic import ValidationError, create_model

import avr_gym
from avr_gym import Session, UserError
from avr_gym.answers import Arguments, Choice, Flags, Grid, Integers, Labels, NamedIntegers, Quantity
from avr_gym.core.errors import ActionError
from avr_gym.core.settings import Settings
from avr_gym.replies import Parser

TAGS, NAMED = Labels(["red", "dark_red", "Round"]), NamedIntegers(["Type", "Size"], 0, 999)
SURVEY = SurveyTask(Settings())
SURVEYED = SURVEY.solution(None)


def read(kind, reply):
    model = create_model("Answer", __base__=Arguments, it=(Annotated[object, kind], ...))
    call = Parser(model, []).parse(reply).call
    try:
        return call and model.model_validate(call.arguments).to_json()["it"]
    except ValidationError:
        return None


@pytest.mark.parametrize(
    ("kind", "reply", "expected"),
    [
        (Choice(12), "Answer: **Option 11**", 11),
        (Choice(12), '{"it": "(3)"}', 3),
        (Choice(12), '{"it": 13}', None),
        (Choice(12), '{"it": true}', None),
        (Choice(3, first=0), "0", 0),
        (Quantity(-9, 99), '{"it": "**-4**"}', -4),
        (Quantity(0, 99), "Answer: 2.5", None),
        (Quantity(0, 99, whole=False), "Answer: 2.5", 2.5),
        (TAGS, "<answer>round, RED</answer>", ["red", "Round"]),
        (TAGS, '{"it": ["**dark_red**"]}', ["dark_red"]),
        (TAGS, "Answer: dark red", ["dark_red"]),
        (TAGS, '{"it": ["not red"]}', None),
        (TAGS, '{"it": ["blue"]}', ["blue"]),
        (TAGS, '{"it": []}', []),
        (TAGS, "blue", None),
        (Flags(3), "Answer: yes, no, Yes", [True, False, True]),
        (Flags(3), "<answer>001</answer>", [False, False, True]),
        (Flags(3), "<answer>100</answer>", [True, False, False]),
        (Flags(3), "<answer>[yes, no, no]</answer>", [True, False, False]),
        (Flags(3), "[1, 0, 0]", [True, False, False]),
        (Flags(3), '{"it": ["yes", false, "no"]}', [True, False, False]),
        (Flags(3), "Answer: yes, no", None),
        (Flags(3), "Answer: yes, no, maybe", None),
        (Integers(-9, 999, 3), "Answer: 4, -2, 130", [4, -2, 130]),
        (Integers(-9, 999, 3), '{"it": "4 05 6"}', [4, 5, 6]),
        (Integers(-9, 999, 3), "[4, 2]", None),
        (Integers(0, 9, 3, shortest=1), "<answer>4</answer>", [4]),
        (NAMED, '{"it": {"size": "2", "TYPE": 1}}', {"Type": 1, "Size": 2}),
        (NAMED, "<answer>Type = 1, Size: 20</answer>", {"Type": 1, "Size": 20}),
        (NAMED, '{"it": {"Type": 1}}', None),
        (NAMED, '{"it": {"Type": 1, "type": 3, "Size": 2}}', None),
        (NAMED, '{"it": {"Type": 1, "Size": 2, "Angle": 3}}', None),
        (NamedIntegers(["a", "b"], 0, 9, complete=False), '{"it": {"b": 1}}', {"b": 1}),
        (GRID, "[[0, 1], [2, 3]]", [[0, 1], [2, 3]]),
        (GRID, "<answer>\n01\n02\n</answer>", [[0, 1], [0, 2]]),
        (GRID, "<answer>00</answer>", [[0, 0]]),
        (GRID, '{"it": ["01", "2 3"]}', [[0, 1], [2, 3]]),
        (GRID, "12", None),
        (GRID, "<answer>\n012\n34\n</answer>", None),
        (GRID, "<answer>\n10 1\n2 3 4\n</answer>", None),
        (GRID, "Answer:\n0 1\n2 3\n4 x", None),
        (GRID, "Answer:\n01\n23\n\n44", None),
        (GRID, "Answer:\n01\n23 because it is mirrored", None),
        (GRID, "It is mirrored.\n\nAnswer:\n01\n23", [[0, 1], [2, 3]]),
        (GRID, "Answer:\n01\nx3", None),
        (GRID, "[[0, 5]]", None),
        (GRID, "[[]]", None),
        (GRID, json.dumps([[0] * 13]), None),
    ],
)
def test_what_a_reply_means(kind, reply, expected):
    assert read(kind, reply) == expected


@pytest.mark.parametrize("form", ["<answer>\n%s\n</answer>", "Answer:\n%s", "The output is:\n```\n%s\n```"])
@pytest.mark.parametrize("gap", ["", " ", ", "])
def test_rows_of_digits_read_back_as_their_grid(form, gap):
    rng = np.random.default_rng(0)
    for _ in range(60):
        grid = rng.choice([0, 0, 1, 4], (rng.integers(2, 5), rng.integers(1, 5))).tolist()
        assert read(GRID, form % "\n".join(gap.join(map(str, row)) for row in grid)) == grid


@pytest.mark.parametrize("task", [PaintTask(Settings()), SURVEY])
def test_samples_are_well_formed_differ_and_survive_storing(task):
    rng = np.random.default_rng(0)
    answers = [task.answer_type.model_validate(json.loads(json.dumps(task.sample_answer(rng)))) for _ in range(30)]
    for answer in answers:
        task.check(answer)
        assert task.answer_type.model_validate(answer.to_json()) == answer
        assert task.agreement(answer, answer) == 1
    assert all(task.agreement(answers[0], answer) < 1 for answer in answers[1:])


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"remark": "unread"}, 0),
        ({"where": [100, 200, 300, 600]}, 0),
        ({"where": [100, 200, 300, 610]}, 1),
        ({"other": None}, 1),
        ({"half": 1}, 1),
        ({"sides": [True, True, True]}, 1 / 3),
        ({"steps": [-1, 1]}, 1 / 2),
        ({"values": {"Type": 7, "Size": 1}}, 1 / 2),
    ],
)
def test_agreement_is_the_mean_over_the_fields_that_count(change, lost):
    assert SURVEY.agreement(Survey(**SURVEYED), Survey(**SURVEYED | change)) == pytest.approx(1 - lost / 8)


def test_grids_agree_by_their_cells_and_are_drawn():
    task, answer = PaintTask(Settings()), Painting(grid=[[1, 2]])
    assert [task.agreement(answer, Painting(grid=grid)) for grid in ([[1, 0]], [[1, 2], [1, 2]])] == [0.5, 0]
    lines, image, _ = task.view(None, answer)
    assert (lines, image[80, [80, 240]].tolist()) == (["1 × 2", "12"], [[0, 0x74, 0xD9], [0xFF, 0x41, 0x36]])


@pytest.mark.parametrize("field", ["where", "other"])
def test_every_box_is_checked(field):
    with pytest.raises(ActionError, match="inverted"):
        SURVEY.check(Survey(**SURVEYED | {field: [9, 9, 3, 3]}))


def test_bounds_stand_in_the_schema():
    fields = Survey.parameters()["properties"]
    assert fields["number"] == {"type": "integer", "minimum": 0, "maximum": 99}
    assert (fields["steps"]["items"]["minimum"], fields["steps"]["minItems"]) == (-5, 2)
    assert Painting.parameters()["properties"]["grid"]["items"]["items"]["maximum"] == 4


def test_nothing_is_inferred_from_the_name_of_a_field():
    env = avr_gym.make("kinds_task:PlainTask")
    given = env.task.solution(None)
    session = Session(env)
    assert session.reply(json.dumps(given)).arguments == given
    assert "bbox is" not in session.episode.prompt
    assert Survey.takes_boxes()
    for change in ({"rules": [2]}, {"bbox": 1}):
        assert env.task.agreement(Plain(**given), Plain(**given | change)) == 0.8
    shown = env.task.view(None, Plain(**given))
    assert (shown.lines[:2], shown.box) == (['choice: "Option 3"', "rules: [1, 2]"], None)
    assert {field.widget.name for field in env.task.form()} == {"typed"}
    with pytest.raises(UserError, match="random choice: give it a kind"):
        PlainTask(Settings()).sample_answer(np.random.default_rng(0))


@pytest.mark.parametrize(
    "declare", [lambda: Labels(["a", "A"]), lambda: Labels(["a,b"]), lambda: Grid(["red"]), lambda: Choice(2, 1, [()])]
)
def test_a_kind_that_cannot_work_is_refused_when_it_is_declared(declare):
    with pytest.raises(ValueError, match=r"labels must|palette|places"):
        declare()
