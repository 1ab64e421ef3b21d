"""Thoughts and calls as the chat templates of real models write them."""

import importlib.util
import json
from pathlib import Path

import pytest

from avr_gym.families.odd_one_out.answers import BoxAnswer
from avr_gym.replies import Call, Parser, closed, cut_off, format_action, without_thinking

parse = Parser(BoxAnswer, ["zoom", "color"]).parse
ANSWER = {"bbox": [10, 20, 30, 40], "features": ["color", "size"]}
DECOY = '<answer>{"bbox": [1, 2, 3, 4], "features": ["shape"]}</answer> is one idea'
CALLS = [
    Call("zoom", {"bbox": [10, 20, 30, 40]}),
    Call("color", {}),
    Call("reflect", {"draft": ANSWER, "note": "Is it (really) the one?"}),
    Call("submit", ANSWER),
]
TEMPLATES = [
    "deepseekv3",
    "deepseekv4_1_flash",
    "gemma4",
    "glm4moe",
    "glm5",
    "gptoss",
    "inkling",
    "laguna",
    "lfm2_v2",
    "lfm2_2_5",
    "lfm3",
    "llama3_1",
    "minicpm5",
    "mistral_nemo",
    "mistral_large_4",
    "muse_glimmer",
    "muse_spark",
    "nemotron_3_nano",
    "olmo3_instruct_v2",
    "qwen2_5",
    "qwen3",
    "qwen3_5_think",
    "qwen3_coder_v2",
]


def rendered(name, call):
    """What the model itself writes: the turn, without the prompt that opens it."""
    from transformers.utils.chat_template_utils import render_jinja_template

    folder = Path(importlib.util.find_spec("trl").origin).parent / "chat_templates"
    if name == "deepseekv3":
        call = call._replace(arguments=json.dumps(call.arguments))
    calls = [{"id": "abcdefghi", "type": "function", "function": call._asdict()}]
    turn = {"role": "assistant", "content": "", "tool_calls": calls, "reasoning_content": DECOY, "thinking": DECOY}
    (text,), _ = render_jinja_template(
        [[{"role": "user", "content": "The puzzle."}, turn]],
        chat_template=(folder / f"{name}.jinja").read_text(encoding="utf-8"),
        bos_token="",
        eos_token="</s>",
    )
    return text.partition("The puzzle.")[2]


@pytest.mark.extras
@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.xdist_group("torch")
def test_calls_through_real_templates(name):
    pytest.importorskip("trl")
    for call in CALLS:
        reply = rendered(name, call)
        assert parse(reply).call == call, reply
    draft = rendered(name, CALLS[2])
    for length in range(draft.index("reflect"), len(draft)):
        assert (parse(draft[:length]).call or Call("", {})).name != "submit", draft[:length]


@pytest.mark.parametrize(
    "form",
    [
        "<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>JSON<|tool_call_end|>",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>NAME<｜tool▁sep｜>JSON<｜tool▁call▁end｜>",
        '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "NAME", "parameters": JSON}]<|END_ACTION|>',
        '<minimax:tool_call>\n<invoke name="NAME">JSON</invoke>\n</minimax:tool_call>',
        "<seed:tool_call>\n<function=NAME>JSON</function>\n</seed:tool_call>",
        "<tool_calls><tool_call>NAME\n```json\nJSON\n```</tool_call></tool_calls>",
        "[TOOL_CALLS]NAME[CALL_ID]a1b2c3d4e[ARGS]JSON",
        "<|channel|>analysis to=functions.NAME code<|message|>JSON<|call|>",
        "Thought: look closer.\nAction: NAME\nAction Input: JSON",
    ],
)
@pytest.mark.parametrize("call", CALLS)
def test_calls_of_other_families(form, call):
    arguments = json.dumps(call.arguments)
    assert parse(form.replace("NAME", call.name).replace("JSON", arguments)).call == call


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("◁think▷", "◁/think▷"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|content_thinking|>", "<|end_message|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        (" to=self<|message|>", "<|eom|>"),
        ("analysis", "assistantfinal"),
    ],
)
def test_thoughts(opening, closing):
    action = format_action(ANSWER)
    assert without_thinking(f"{opening}{DECOY}{closing}Said.") == "Said."
    assert parse(opening + DECOY).call is None
    assert parse(closed(opening + DECOY) + action).call == Call("submit", ANSWER)
    assert "cut off" in parse(cut_off(opening + DECOY + closing + action)).problem
