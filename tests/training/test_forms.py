"""Round trips on each chat template of TRL's that has tools: SFT's tokens are played in TRL's own tool loop."""

import copy
import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import pytest

import avr_gym
from avr_gym.core.teacher import Habits
from avr_gym.replies import format_action
from avr_training import grpo_inputs
from avr_training.traces.pipeline import make_traces
from avr_training.traces.stream import TraceSource

pytestmark = pytest.mark.extras
pytest.importorskip("trl")

SOURCES = {
    path.name.removesuffix(".jinja"): path.read_text(encoding="utf-8")
    for path in sorted((files("trl") / "chat_templates").iterdir())
    if path.name.endswith(".jinja") and "training" not in path.name and "tool_calls" in path.read_text(encoding="utf-8")
}
STOPS = [
    *("<|im_end|>", "<|endoftext|>", "<turn|>", "<|tool_response>", "<|observation|>", "<|user|>", "<|call|>"),
    *("<|return|>", "<|eot_id|>", "</assistant>", "<｜end▁of▁sentence｜>", "</s>"),
]
MAIN = ["qwen3_vl", "qwen3_5_think", "qwen3_5_nothink", "gemma4_v10", "glm4_7", "lfm2_2_5_vl", "gptoss"]
SETTINGS = {"view": "text", "prompt": "Solve it.", "layouts": "singleton_center", "reward": "foresight"}
HABITS = Habits(tools="always", reflect=1)


@cache
def letters():
    """A tokenizer with a token for each byte, and for each of the templates' ends of a turn."""
    import tokenizers
    import transformers

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    made = tokenizers.Tokenizer(tokenizers.models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    made.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    made.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=made, bos_token="<s>", eos_token="</s>", pad_token="<pad>", extra_special_tokens=STOPS
    )


def tokenizer_of(name):
    tokenizer = copy.copy(letters())
    tokenizer.chat_template = SOURCES[name]
    return tokenizer


def taught(tokenizer, episode, tools, **variables):
    """SFT's tokens, and the stretches of them that carry loss."""
    from avr_training.vlm.collation import IGNORED, TemplateCollator

    collator = TemplateCollator(tokenizer, tokenizer.convert_tokens_to_ids(STOPS), **variables)
    batch = collator.batch([collator.example(episode, tools)])
    ids, learned = batch["input_ids"][0].tolist(), (batch["labels"][0] != IGNORED).tolist()
    turns = []
    for place, token in enumerate(ids):
        if learned[place]:
            turns += [] if learned[place - 1] else [[]]
            turns[-1].append(token)
    return ids, learned, turns


def played(tokenizer, turns, env_id, puzzle_id, settings, variables):
    """What GRPO makes of a model that writes these turns: its tokens, which of them are its own, messages, reward."""
    from trl import GRPOTrainer
    from trl import chat_template_utils as utils

    inputs = grpo_inputs(env_id, size=1, **settings)
    row, rollout = inputs["train_dataset"][0] | {"puzzle_id": puzzle_id}, inputs["environment_factory"]()
    prompt = [{"role": "user", "content": rollout.reset(**row)}]
    tools = {schema["function"]["name"]: schema for schema in avr_gym.make(env_id, **settings).tool_schemas}
    stops, left = tokenizer.convert_tokens_to_ids(STOPS), iter(turns)

    def generate(*_, **__):
        turn = next(left)
        return [turn[: 1 + next(place for place, token in enumerate(turn) if token in stops)]], None, None

    # The loop is TRL's own, on a trainer that has no model.
    trainer = object.__new__(GRPOTrainer)
    keeps_prefixes = utils.is_chat_template_prefix_preserving(tokenizer)
    vars(trainer).update(
        processing_class=tokenizer,
        _tokenizer=tokenizer,
        _is_vlm=False,
        chat_template=None if keeps_prefixes else utils.get_training_chat_template(tokenizer),
        chat_template_kwargs=variables,
        eos_token_ids=stops,
        use_vllm=False,
        max_tool_calling_iterations=9,
        max_completion_length=10**6,
        model=SimpleNamespace(config=SimpleNamespace(max_position_embeddings=10**6)),
        environment_factories=None,
        tools=list(tools.values()),
        _sync_tool_dicts=[{name: getattr(rollout, name) for name in tools}],
        _async_tool_dicts=[{}],
        _generate_single_turn=generate,
    )
    start = tokenizer.apply_chat_template(
        prompt,
        tools=trainer.tools,
        chat_template=trainer.chat_template,
        add_generation_prompt=True,
        return_dict=False,
        **variables,
    )
    first = generate()[0]
    messages = [[utils.parse_response(tokenizer, first[0], prefix=start, tools=trainer.tools)]]
    (own,), messages, ids, *_ = trainer._tool_call_loop([prompt], [start], first, messages, None, None, None)
    (reward,) = inputs["reward_funcs"][0](messages, **{name: [value] for name, value in row.items()})
    return start + ids[0], [False] * len(start) + list(map(bool, own)), messages[0], reward


def check_round_trip(name, episode, env_id, settings, **variables):
    """Gives the messages that TRL's parser made of the assistant's turns."""
    from trl.chat_template_utils import add_response_schema

    tokenizer = add_response_schema(tokenizer_of(name))
    ids, learned, turns = taught(tokenizer, episode, avr_gym.make(env_id, **settings).tool_schemas, **variables)
    tokens, own, messages, reward = played(tokenizer, turns, env_id, episode.puzzle_id, settings, variables)
    assert tokenizer.decode(tokens) == tokenizer.decode(ids)
    assert own == learned
    said = [message for message in messages if message["role"] == "assistant"]
    assert [len(message.get("tool_calls", ())) for message in said] == [1] * (len(episode.steps) - 1) + [0]
    as_taught, as_read = (
        avr_gym.replay(episode.puzzle_id, replies, **settings)
        for replies in ([step.reply for step in episode.steps], said)
    )
    assert [step[1:5] for step in as_read.steps] == [step[1:5] for step in as_taught.steps]
    assert as_taught.correct
    assert reward == as_taught.reward
    return said


def has_tools(name):
    from trl.chat_template_utils import supports_tool_calling

    return supports_tool_calling(tokenizer_of(name))


def has_parser(name):
    from trl.chat_template_utils import add_response_schema

    with suppress(ValueError):
        return bool(add_response_schema(tokenizer_of(name)))
    return False


def first_thought(episode):
    return re.match("<think>(.*)</think>", episode.steps[0].reply, re.S)[1]


@pytest.fixture(scope="module")
def episode():
    """A thought and a call with a nested draft, and then an answer with no thought."""
    return next(iter(TraceSource("RavenFair-v0", SETTINGS, HABITS))).episode


@pytest.mark.parametrize("name", SOURCES)
def test_grpo_reads_back_what_sft_taught_and_pays_for_it(name, episode):
    if not has_tools(name):
        assert name not in MAIN
        pytest.skip("the template has no tools")
    if has_parser(name):
        first = json.dumps(check_round_trip(name, episode, "RavenFair-v0", SETTINGS)[0])
        assert json.dumps(first_thought(episode))[1:-1] in first or name.startswith(("llama", "gemma4"))
        return
    tokenizer = tokenizer_of(name)
    call, answer = map(tokenizer.decode, taught(tokenizer, episode, None)[2])
    assert first_thought(episode) in call
    assert "reflect" in call
    assert episode.steps[1].reply in answer
    assert episode.steps[0].text not in call + answer


@pytest.mark.parametrize("name", ["qwen3_5_think", "qwen3_5_nothink", "gemma4_v10", "glm4_7", "lfm2_2_5_vl", "gptoss"])
def test_a_thought_goes_into_the_templates_own_channel(name, episode):
    first = check_round_trip(name, episode, "RavenFair-v0", SETTINGS, enable_thinking=True)[0]
    assert (first.get("reasoning_content") or first["thinking"]).strip() == first_thought(episode)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A trace of many calls from `avr-gym traces`, and one that release 0.1 stored."""
    folder, settings = tmp_path_factory.mktemp("traces"), {"view": "text", "prompt": "Solve it."}
    make_traces("Zendo-v0", settings, folder, episodes=1, habits=HABITS)
    old = Path(__file__).parents[1] / "stored/v1/traces"
    return [
        (TraceSource(env_id, settings, HABITS, path).near(0).episode, env_id, settings)
        for env_id, path in (("Zendo-v0", folder), ("RavenFair-v0", old))
    ]


@pytest.mark.parametrize("name", MAIN)
def test_stored_traces_make_the_round_trip(name, stored):
    assert len(stored[0][0].steps) > 3
    for trace in stored:
        check_round_trip(name, *trace)


@pytest.mark.parametrize("name", MAIN)
def test_a_trace_that_is_not_replayed_or_is_worded_otherwise_is_taught_alike(name, episode):
    tokenizer, (drafting, answering) = tokenizer_of(name), episode.steps
    unread = replace(episode, steps=[step._replace(action="", arguments={}) for step in episode.steps])
    assert taught(tokenizer, unread, None) == taught(tokenizer, episode, None)
    replies = [
        f"<think>So.</think><draft_answer>{json.dumps(drafting.arguments['draft'])}</draft_answer>",
        format_action({"name": "submit", "arguments": answering.arguments}),
    ]
    check_round_trip(name, avr_gym.replay(episode.puzzle_id, replies, **SETTINGS), "RavenFair-v0", SETTINGS)


@pytest.mark.parametrize(("name", "shows"), [("gemma4", False), ("gemma4_v10", True), ("qwen3_vl", True)])
def test_a_template_that_drops_the_image_of_a_result_is_known(name, shows):
    from avr_training.vlm.forms import ChatForm

    tokenizer = tokenizer_of(name)
    processor = SimpleNamespace(
        tokenizer=tokenizer, chat_template=SOURCES[name], apply_chat_template=tokenizer.apply_chat_template
    )
    assert ChatForm(processor).shows_images_of_results() == shows


def test_rows_with_other_tools_share_a_batch_and_each_result_has_its_image():
    import transformers

    from avr_training.vlm.collation import IGNORED, TemplateCollator

    tokenizer = copy.deepcopy(letters())
    tokenizer.add_tokens(["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"], special_tokens=True)
    images = transformers.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 4096, "longest_edge": 4096})
    processor = transformers.Qwen3VLProcessor(
        images, tokenizer, transformers.Qwen3VLVideoProcessor(), SOURCES["qwen3_5_think"]
    )
    collator = TemplateCollator(processor, tokenizer.convert_tokens_to_ids(STOPS))
    sources = [TraceSource("OddOneOut-v0", {"image_size": 64, "tools": tools}, HABITS) for tools in (["zoom"], [])]
    examples = [collator.example(source.near(0).episode, source.env.tool_schemas) for source in sources]
    batch = collator.batch(examples)
    assert len(batch["image_grid_thw"]) == 3
    for example, labels in zip(examples, batch["labels"], strict=True):
        assert tokenizer.decode(labels[labels != IGNORED]) == "".join(example.encoded[1::2])
    assert "<function=zoom>" in examples[0].encoded[1]


@pytest.mark.parametrize("name", MAIN)
def test_evaluation_shows_a_trained_model_the_tokens_of_its_training(name, episode):
    from avr_agents.backends import Chat, Reply
    from avr_agents.backends.chat_templates import ChatTemplate
    from avr_agents.model_folders import ModelRecord

    tokenizer, tools = tokenizer_of(name), avr_gym.make("RavenFair-v0", **SETTINGS).tool_schemas
    variables = {"enable_thinking": True} if name.startswith("gemma") else {}
    ids, learned, (call, answer) = taught(tokenizer, episode, tools, **variables)
    record = ModelRecord(format=2, pass_tools=True, result_role="tool")
    template, chat = ChatTemplate(name, tokenizer, variables, True, record), Chat(episode.turns[:1], tools=tuple(tools))
    text, native = template.read(chat, ids[: learned.index(True)], call[:-1], finished=True)
    later = template.encode([chat.then(Reply(text, "stop", native), episode.steps[0].text)])
    assert tokenizer.decode(later["input_ids"][0]) == tokenizer.decode(ids[: -len(answer)])
