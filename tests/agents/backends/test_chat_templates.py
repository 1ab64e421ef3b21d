"""Round trips on the chat templates that TRL ships: each writes a reply itself, which is read and handed back."""

import copy
from importlib.resources import files

import pytest
from chatting import CHOICE, answer, call, started

from avr_agents.backends import Chat, Reply
from avr_agents.model_folders import ModelRecord
from avr_gym import Session, Turn

pytestmark = pytest.mark.extras

STOPS = {
    "qwen3": "<|im_end|>",
    "qwen3_vl": "<|im_end|>",
    "qwen3_5_think": "<|im_end|>",
    "qwen3_5_nothink": "<|im_end|>",
    "qwen3_6": "<|im_end|>",
    "gemma4": "<|tool_response>",
    "gemma4_v10": "<|tool_response>",
    "glm4moe": "<|observation|>",
    "glm4_7": "<|observation|>",
    "glm5": "<|observation|>",
    "lfm2_2_5_vl": "<|im_end|>",
    "gptoss": "<|call|>",
}
THINKING = {"enable_thinking": True}
THOUGHT = f"Perhaps {answer(1)}"
ZOOM = {"type": "function", "function": {"name": "zoom", "arguments": {"bbox": [11, 22, 333, 444]}}}


@pytest.fixture(scope="module")
def smolvlm():
    pytest.importorskip("trl")
    return pytest.importorskip("transformers").AutoProcessor.from_pretrained("HuggingFaceTB/SmolVLM-256M-Instruct")


def source_of(name):
    return (files("trl") / "chat_templates" / f"{name}.jinja").read_text(encoding="utf-8")


class Model:
    """A real template on SmolVLM's tokenizer. With `own_parser`, the tokenizer comes with a response parser."""

    def __init__(self, smolvlm, name, own_parser=False, sees=False, record=None):
        from trl.chat_template_utils import add_response_schema

        from avr_agents.backends.chat_templates import ChatTemplate

        self.processor = copy.copy(smolvlm)
        self.processor.tokenizer = self.tokenizer = copy.copy(smolvlm.tokenizer)
        self.processor.chat_template = self.tokenizer.chat_template = source_of(name)
        if own_parser:
            add_response_schema(self.tokenizer)
        self.name = name
        self.template = ChatTemplate(name, self.processor if sees else self.tokenizer, THINKING, True, record)

    def prompt(self, chat):
        return self.template._apply(self.template._messages(chat), chat, tokenize=False)

    def zooms(self, chat):
        """What a model generates to think and call zoom, as its template writes that."""
        said = {"role": "assistant", "content": "", "reasoning_content": THOUGHT, "thinking": THOUGHT}
        messages = [{"role": "user", "content": chat.turns[0].text}, said | {"tool_calls": [ZOOM]}]
        prompt = self.prompt(chat)
        whole = self.tokenizer.apply_chat_template(messages, tools=list(chat.tools), tokenize=False, **THINKING)
        if not whole.startswith(prompt):
            # The generation prompt has closed the thought.
            messages[1] = {"role": "assistant", "content": "", "tool_calls": [ZOOM]}
            whole = self.tokenizer.apply_chat_template(messages, tools=list(chat.tools), tokenize=False, **THINKING)
        assert whole.startswith(prompt)
        return whole.removeprefix(prompt).partition(STOPS[self.name])[0]

    def read(self, chat, text, finished=True):
        tokens = [self.tokenizer.encode(part, add_special_tokens=False) for part in (self.prompt(chat), text)]
        text, native = self.template.read(chat, *tokens, finished)
        return Reply(text, "stop" if finished else "cut_off", native)


def rehearse(env, reply):
    return Session(env).briefing(CHOICE).rehearse(reply)


def opening():
    env, _ = started()
    return env, Chat((Turn(None, "Solve it."),), tools=tuple(env.tool_schemas))


@pytest.mark.parametrize("name", STOPS)
@pytest.mark.parametrize("own_parser", [False, True])
def test_a_call_in_the_templates_form_runs_and_is_handed_back(smolvlm, name, own_parser):
    model, (env, chat) = Model(smolvlm, name, own_parser), opening()
    assert "canny" in model.prompt(chat)
    written = model.zooms(chat)
    reply = model.read(chat, written)
    env.step(reply.action)
    [step] = env.episode.steps
    assert (step.status, step.action, step.arguments["bbox"]) == ("tool", "zoom", [11, 22, 333, 444])

    later = model.prompt(chat.then(reply, "Here it is."))
    assert later.startswith(model.prompt(chat) + written)
    assert later.count("Here it is.") == 1


@pytest.mark.parametrize("name", STOPS)
def test_a_turn_that_goes_back_as_text_holds_no_thought(smolvlm, name):
    model, (_, chat) = Model(smolvlm, name), opening()
    later = model.prompt(chat.then(Reply(model.read(chat, model.zooms(chat)).text), "Rate it."))
    assert ("333" in later, "Perhaps" in later, "Rate it." in later) == (True, False, True)


@pytest.mark.parametrize("name", ["qwen3_vl", "qwen3_5_think", "gemma4", "gemma4_v10", "lfm2_2_5_vl"])
def test_the_image_of_a_result_is_shown(smolvlm, name):
    model, (_, chat) = Model(smolvlm, name, sees=True), opening()
    reply = model.read(chat, model.zooms(chat))
    later = model.prompt(chat.then(reply, "Here it is.", started()[1]["image"]))
    assert sum(later.count(mark) for mark in ("<|image_pad|>", "<|image|>", "<image>")) == 1
    assert later.count("333") == later.count("Here it is.") == 1


@pytest.mark.parametrize("name", ["qwen3_5_think", "glm4_7", "deepseek_r1_distill", "nemotron_3_nano"])
@pytest.mark.parametrize("own_parser", [False, True])
def test_an_answer_in_a_thought_that_the_prompt_opened_is_not_taken(smolvlm, name, own_parser):
    model, (env, chat) = Model(smolvlm, name, own_parser), opening()
    assert rehearse(env, model.read(chat, THOUGHT).action).status == "invalid"
    assert rehearse(env, model.read(chat, f"{THOUGHT}</think>{answer(2)}").action).arguments["choice"] == 2


def test_gemmas_thought_that_opens_after_a_result_is_known(smolvlm):
    model, (env, chat) = Model(smolvlm, "gemma4_v10"), opening()
    chat = chat.then(model.read(chat, "<|tool_call>call:canny{}<tool_call|>"), "Here it is.")
    assert model.prompt(chat).endswith("<|channel>thought\n")
    assert rehearse(env, model.read(chat, THOUGHT).action).status == "invalid"


def test_a_call_that_the_template_would_drop_goes_back_as_text(smolvlm):
    model, (_, chat) = Model(smolvlm, "deepseek_r1_distill"), opening()
    later = model.prompt(chat.then(Reply("I zoom.", native={"tool_calls": [ZOOM]}), "Here it is."))
    assert "I zoom." in later


@pytest.mark.parametrize("own_parser", [False, True])
def test_gpt_oss_may_name_the_tool_after_the_channel(smolvlm, own_parser):
    model, (env, chat) = Model(smolvlm, "gptoss", own_parser), opening()
    usual = model.zooms(chat)
    other = usual.replace(
        " to=functions.zoom<|channel|>commentary ", "<|channel|>commentary to=functions.zoom <|constrain|>"
    )
    assert other != usual
    reply = model.read(chat, other)
    assert rehearse(env, reply.action).arguments == ZOOM["function"]["arguments"]
    assert model.prompt(chat.then(reply, "Here it is.")).startswith(model.prompt(chat) + usual)
    as_text = model.prompt(chat.then(Reply(reply.text), "Rate it.")).removeprefix(model.prompt(chat))
    assert as_text.startswith(f"<|channel|>final<|message|>{call('zoom', bbox=[11, 22, 333, 444])}<|end|>")


def test_no_parser_completes_a_call_that_was_cut_off(smolvlm):
    model, (env, chat) = Model(smolvlm, "qwen3_5_think", own_parser=True), opening()
    reply = model.read(chat, model.zooms(chat).removesuffix("</tool_call>"), finished=False)
    assert (reply.native, rehearse(env, reply.action).status) == (None, "invalid")


def test_a_trained_folder_gets_its_turns_back_as_it_wrote_them(smolvlm):
    model, (_, chat) = Model(smolvlm, "qwen2_5", own_parser=True, record=ModelRecord(format=1)), opening()
    written = '<think>So</think> <tool_call>{"name":"canny","arguments":{}}</tool_call> '
    assert f"assistant\n{written}<|im_end|>" in model.prompt(chat.then(model.read(chat, written), "Here it is."))
