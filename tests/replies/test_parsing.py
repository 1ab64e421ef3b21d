import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avr_gym.core.limits import MAX_ACTION_CHARS, MAX_REPLY_CHARS
from avr_gym.families.raven.answers import ChoiceAnswer
from avr_gym.replies import Call, Parser, closed, format_action, lenient_json, statements

parse = Parser(ChoiceAnswer, ["zoom", "canny"]).parse
ONE, TWO = '{"choice": 1}', '{"choice": 2}'
ZOOM = '{"name": "zoom", "arguments": {"bbox": [1, 2, 3, 4]}}'


@pytest.mark.parametrize(
    ("reply", "ignored"),
    [
        (TWO, 0),
        (f"{ONE} no: {TWO}", 1),
        (f"It's the set {{a, b}}, isn't it?\n```json\n{TWO}\n```", 0),
        (f'{TWO} as in {{"shape": "square"}}', 0),
        (f"an open {{ brace, then {TWO}", 0),
        (f'{{"choice": 1, oh wait: {TWO}', 1),
        (f"{ONE}</think>{TWO}", 0),
        (f"<think>{ONE}</think>{TWO}<think>{ONE}", 0),
        (f"{TWO}<verify><answer>{ONE}</answer></verify>", 0),
        (f"{TWO}<verify>{ONE}", 0),
        (f"<answer>{TWO}</answer> {ONE}", 1),
        (f"<answer>{TWO}", 0),
        (f"<tool_call>{ZOOM}</tool_call><answer>```json\n{TWO}\n```</answer>", 1),
        (f"I will use <answer> tags. <answer>{TWO}</answer>", 0),
        ("{'choice': 2, // it's the second\n}", 0),
        (f'{{"answer": {TWO}}}', 0),
        (f'{{"rules": [], "answer": {TWO}}}', 0),
        (f'{TWO} with {{"rules": []}}', 0),
        (f'{{"name": "functions.submit", "arguments": {{"answer": {TWO}}}}}', 0),
        (f"<Answer>{TWO}</ANSWER> unlike {ONE}", 1),
        (f"{TWO}<VERIFY>{ONE}</VERIFY>", 0),
        (f"[THINK]{ONE}[/THINK]{TWO}", 0),
        (f"I need no <verify> step. <answer>{TWO}</answer> It is in <answer> tags, as `<answer>` asks.", 0),
        (f"The form is <answer>{{...}}</answer>, so: {TWO}", 0),
        ('{"Choice": 2 // not "1\n}', 0),
        (json.dumps({"type": "function", "function": {"name": "Submit", "arguments": TWO}}), 0),
        (f'{{"name": "submit", "parameters": {TWO}}}', 0),
    ],
)
def test_the_action_that_counts(reply, ignored):
    assert parse(reply) == (Call("submit", {"choice": 2}), "", ignored)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I would pick choice 2.",
        f"<think>{ONE}",
        f"{ONE}</think>",
        f'{ONE} no: {{"cho',
        f"{ONE} no: {{",
        f'{ONE} no: {{"choice": two}}',
        f'<answer>{ONE}</answer><answer>{{"choice":',
        f'{{"name": "reflect", "arguments": {{"draft": {ONE}, "note": "cut',
        f"{{name: reflect, arguments: {{draft: {ONE}}}}}",
        "<tool_call><function=zoom><parameter=bbox>[1, 2, 3, 4]",
        '{"name": ["zoom"]}',
        f"<THINK>maybe {ONE} but",
        f"<thinking>maybe {ONE} but",
        f'{{name: "reflect", arguments: {{draft: {ONE}',
        f'{{"name": "reflect", "arguments": {{"draft": // first try\n{ONE}',
        f"<answer>{ONE}</answer><answer>",
        "<tool_call>zoom(1, 2, 3, 4)</tool_call>",
        '{"choice": ' + "[" * 40 + "]" * 40 + "}",
        '{"choice": ' + "9" * 5000 + "}",
        TWO + " " * MAX_REPLY_CHARS,
    ],
    ids=lambda reply: reply[:60],
)
def test_nothing_is_guessed(reply):
    parsed = parse(reply)
    assert parsed.call is None
    assert parsed.problem


def test_drafts_and_qwens_xml_form():
    assert parse(f"<draft_answer>{ONE}</draft_answer>").call == Call("reflect", {"draft": {"choice": 1}})
    parameters = f"<parameter=draft>\n{ONE}\n</parameter>\n<parameter=note>\n[sure?\n</parameter>"
    xml = f"<function=reflect>\n{parameters}\n</function>"
    assert parse(f"<tool_call>\n{xml}\n</tool_call>").call == Call(
        "reflect", {"draft": {"choice": 1}, "note": "[sure?"}
    )


@pytest.mark.parametrize(
    ("reply", "call"),
    [
        (f"<reflect>{ONE}</reflect>", Call("reflect", {"draft": {"choice": 1}})),
        (f"<DRAFT_ANSWER>{ONE}</DRAFT_ANSWER>", Call("reflect", {"draft": {"choice": 1}})),
        (f"<function=reflect><parameter=draft>{ONE}</parameter></function>", Call("reflect", {"draft": {"choice": 1}})),
        ("<tool_call><function=canny><parameter=bbox>null</parameter></function>", Call("canny", {"bbox": None})),
        ("Edges first. <CANNY>", Call("canny", {})),
        ("<ROI>[1, 2, 3, 4]</ROI>", Call("roi", {"bbox": [1, 2, 3, 4]})),
        ("So it is $\\boxed{3}$.", Call("submit", {"choice": 3})),
        (f"{ONE} no: {{choice: 2}}", Call("submit", {"choice": 2})),
        (f"{ONE} <answer>2", Call("submit", {"choice": 2})),
        (f"reflect({ONE})", Call("reflect", {"draft": {"choice": 1}})),
        (f"<tool_call>reflect(draft={ONE})</tool_call>", Call("reflect", {"draft": {"choice": 1}})),
        (
            f"<tool_call>reflect\n<arg_key>draft</arg_key><arg_value>{ONE}</arg_value></tool_call>",
            Call("reflect", {"draft": {"choice": 1}}),
        ),
    ],
)
def test_other_forms_that_models_write(reply, call):
    assert parse(reply).call == call


@pytest.mark.parametrize(
    "opened", ["<think>", "<Thinking>", "[THINK]", "<VERIFY>", "<verify><think>", "<think></think>"]
)
def test_an_action_after_a_closed_text_is_found(opened):
    assert parse(f"{closed(opened + ' hmm')}<answer>{TWO}</answer>").call == Call("submit", {"choice": 2})


TAGS = st.sampled_from(["</think>", "<think>", "<answer>", "</tool_call>", "<verify>", "}", '"', "'", "\\", "//"])
TEXT = st.lists(TAGS | st.text(max_size=5), max_size=5).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_a_dict_action_survives_being_written_as_a_reply(arguments):
    assert parse(format_action({"name": "reflect", "arguments": arguments})).call == Call("reflect", arguments)


def test_numpy_values_are_numbers():
    reply = format_action({"name": "zoom", "arguments": {"bbox": np.arange(4), "k": np.float32(2)}})
    assert parse(reply).call.arguments == {"bbox": [0, 1, 2, 3], "k": 2}


@given(st.recursive(st.none() | st.booleans() | st.text(" ,]}'\"/\\a", max_size=6), st.lists, max_leaves=8))
def test_python_literals_read_as_json(value):
    assert lenient_json.loads(repr(value)) == value


def test_the_short_ways_to_a_tagged_answer_read_what_the_long_way_does():
    long_way = Parser(ChoiceAnswer, ["zoom", "canny"])
    long_way._after_prose = long_way._plain_json = lambda text: None
    leads = ["", "It fits. ", "So:\n", "For example ", "If it were 3, ", "It is not ", 'I said "', "Answer: 3. ", "`"]
    leads += [f"{ONE} or ", "<think>1</think>", "<think>", "3 < 4, so ", "\\boxed{1} ", "<answer>1</answer> No: "]
    bodies = [TWO, f" {TWO}\n", "2", "2 or 3", "99", ZOOM, f"{ONE} {TWO}", '{"choice": 1, "choice": 2}', '{"a": 1}']
    bodies += ['{"choice": 2', '{"choice": 2,}', '{"choice": 2, "why": "the answer is {3}"}', '{"name": 5}', "..."]
    for lead, body, end in product(leads, bodies, ["", "\n", " Wait, no.", " is wrong"]):
        reply = f"{lead}<answer>{body}</answer>{end}"
        assert parse(reply) == long_way.parse(reply), reply


def test_an_overlong_object_is_refused_undecoded_and_prose_between_two_is_no_object(monkeypatch):
    padding = " " * MAX_ACTION_CHARS
    assert parse(f"{ONE}{padding}no: {TWO}").call == Call("submit", {"choice": 2})
    monkeypatch.delattr(lenient_json, "strict_loads")
    assert "longer than the limit" in parse(f'{{"choice": 2,{padding}"note": "<answer>1</answer>"}}').problem


def test_skipping_the_places_where_no_statement_starts_finds_the_same(monkeypatch):
    quick = statements.Finder(["choice"], ["zoom"])
    monkeypatch.setattr(statements, "_MAY_START", "")
    plain = statements.Finder(["choice"], ["zoom"])
    starts = ["to=a{}", "functions.a{}", "[TOOL_CALLS]a{}", "call:a{}", "▁sep｜>a{}", "call▁begin｜>a{}", "zoom{}"]
    starts += [' "zoom": {}', ">zoom{}", "use zoom{}", "1<arg_key>", "zoom(1)", "7({})", "\\boxed{1}", "\\a{b: 1}", ONE]
    starts += ["<|begin_of_box|>", "```\n1```", "answer:", "final:", "my choice is", "# Answer", "**answer**", "I pick"]
    starts += ["best fit is option 1", "option 1 is correct", "答案是", "正解は", "정답은", "réponse :", "ответ:"]
    for start in starts:
        assert list(quick.in_prose(start, 0, len(start))) or start == "\\a{b: 1}"
        for text in (before + start for before in [*"\n _*1[,>▁是", "1 ", "a ", "a_"]):
            assert list(quick.in_prose(text, 0, len(text))) == list(plain.in_prose(text, 0, len(text))), text
