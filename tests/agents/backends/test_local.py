import json
import shutil

import pytest
from chatting import HELLO, call, complete, play, started

from avr_agents.backends import Chat, ModelSettings, Reply, connect
from avr_agents.model_folders import recorded_env_settings
from avr_gym import DataError, Turn, UserError

pytestmark = pytest.mark.extras

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
THINKING = (
    "{% for tool in tools or [] %}<tool_call>{{ tool.function.name }}{% endfor %}"
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}"
    "assistant: {% if enable_thinking is not false %}<think>\n{% endif %}"
)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A vision model and a text model with random weights, large enough that their replies depend on the prompt."""
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    root = tmp_path_factory.mktemp("models")
    size = {"longest_edge": 32}
    processor = transformers.AutoProcessor.from_pretrained(
        SMOLVLM, do_image_splitting=False, size=size, max_image_size=size, image_seq_len=1
    )
    text = transformers.LlamaConfig(vocab_size=len(processor.tokenizer), initializer_range=1.0, **SMALL)
    vision = {"image_size": 32, "patch_size": 16, **SMALL}
    config = transformers.Idefics3Config(
        text_config=text.to_dict(), vision_config=vision, image_token_id=processor.image_token_id, pad_token_id=2
    )
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(root / "vision")
    processor.save_pretrained(root / "vision")
    transformers.LlamaForCausalLM(text).save_pretrained(root / "text")
    processor.tokenizer.chat_template = THINKING
    processor.tokenizer.save_pretrained(root / "text")
    return root


def generator(folder, **settings):
    from avr_agents.backends.generation import TextGenerator

    return TextGenerator(str(folder), ModelSettings(model=f"hf/{folder}", **settings))


def prompt(model, chat):
    return model._tokenizer.decode(model.encode([chat])["input_ids"][0])


def test_a_batch_gives_what_its_chats_give_alone(folders):
    image = started()[1]["image"]
    short = Chat((Turn(None, "Hello.", image),))
    chats = [short, short.adding("A much longer text. " * 5), short.then(Reply("Zoom."), "Here.", 255 - image), HELLO]
    settings = {"model": f"hf/{folders / 'vision'}", "max_tokens": 6}
    together = complete(*chats, **settings)
    assert together == complete(*chats, model_args={"batch_size": 1}, **settings)
    assert len({reply.text for reply in together}) == len(chats)
    assert {(reply.ending, reply.output_tokens) for reply in together} == {("cut_off", 6)}


def test_decoding_is_greedy_unless_replies_are_to_be_compared(folders):
    model = generator(folders / "text", max_tokens=20)
    assert len(set(model.generate([HELLO] * 4, bool))) == 1
    assert len(set(model.generate([Chat(HELLO.turns, varied=True)] * 4, bool))) > 1


@pytest.mark.parametrize(
    "narrowing", [{"top_k": 1}, {"top_p": 0.001}, {"top_k": 1, "top_p": 0.001, "temperature": 0.01}]
)
def test_sampling_samples_although_the_folder_leaves_one_token(folders, tmp_path, narrowing):
    shutil.copytree(folders / "text", tmp_path, dirs_exist_ok=True)
    (tmp_path / "generation_config.json").write_text(json.dumps({"do_sample": True} | narrowing))
    assert len(set(generator(tmp_path, temperature=1, max_tokens=20).generate([HELLO] * 4, bool))) > 1
    asked = generator(tmp_path, temperature=1, max_tokens=20, model_args={"top_k": 1})
    assert len(set(asked.generate([HELLO] * 4, bool))) == 1


def test_an_abandoned_batch_stops(folders):
    with pytest.raises(InterruptedError):
        generator(folders / "text").generate([HELLO], lambda: True)


def test_a_batch_that_is_too_large_is_halved(folders, monkeypatch):
    model = generator(folders / "vision", max_tokens=3)
    chats = [Chat((Turn(None, "a" * length, started()[1]["image"]),)) for length in (1, 30, 9)]
    whole, sizes = model.generate(chats, bool), set()
    monkeypatch.setattr("avr_agents.backends.generation._MOST_PIXEL_VALUES_ON_CPU", 2 * 3 * 32 * 32)
    model._model.lm_head.register_forward_pre_hook(lambda _, inputs: sizes.add(len(inputs[0])))
    assert (model.generate(chats, bool), sizes) == (whole, {1, 2})


@pytest.mark.parametrize("thinking", [True, False])
def test_a_thought_that_the_template_opened_is_put_back(folders, thinking):
    model = generator(folders / "text", max_tokens=2, model_args={"enable_thinking": thinking})
    assert model.generate([HELLO], bool)[0].text.startswith("<think>\n") == thinking


def test_a_reply_ends_at_its_stop_and_keeps_its_tags_but_no_placeholder(folders):
    model = generator(folders / "vision")
    tokens = model._tokenizer.encode("<global-img>a<image>b<end_of_utterance>c", add_special_tokens=False)
    reply = model._reply(HELLO, [1], tokens, 1)
    assert (reply.text, reply.ending, reply.output_tokens) == ("<global-img>ab", "stop", 5)


def test_the_folders_record_sets_roles_tools_and_length(folders, tmp_path):
    chat = Chat(HELLO.turns, tools=({"function": {"name": "zoom"}},)).then(Reply("Hm."), "Again.")
    assert prompt(generator(folders / "text"), chat).startswith("<tool_call>zoomuser: Hello.\nassistant: Hm.\nuser:")
    for file in (folders / "text").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    record = {"format": 1, "env_settings": {"view": "text"}, "result_role": "tool", "max_tokens": 3}
    (tmp_path / "avr_gym.json").write_text(json.dumps(record), encoding="utf-8-sig")
    model = generator(tmp_path)
    assert prompt(model, chat).startswith("user: Hello.\nassistant: Hm.\ntool: Again.")
    assert model.generate([chat], bool)[0].output_tokens == 3
    assert recorded_env_settings(f"hf/{tmp_path}") == {"view": "text"}
    (tmp_path / "avr_gym.json").write_text('{"format": 3}')
    with pytest.raises(DataError, match=r"avr_gym\.json: format"):
        recorded_env_settings(f"hf/{tmp_path}")


def test_a_lora_folder_loads_onto_its_base(folders, tmp_path):
    peft = pytest.importorskip("peft")
    base = generator(folders / "text", max_tokens=6)
    before = base.generate([HELLO], bool)[0].text
    config = peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False, lora_alpha=500)
    peft.get_peft_model(base._model, config).save_pretrained(tmp_path)
    base._tokenizer.save_pretrained(tmp_path)
    after = complete(HELLO, model=f"hf/{tmp_path}", max_tokens=6)[0].text
    assert before != after == base.generate([HELLO], bool)[0].text


def test_mistakes_are_named(folders, tmp_path):
    with pytest.raises(UserError, match="does not take images"):
        play("single-shot", model=f"hf/{folders / 'text'}")
    for name, value in {"top_q": 1, "top_p": -1, "dtype": "half8", "device": "abacus"}.items():
        with pytest.raises(UserError, match=name):
            complete(HELLO, model=f"hf/{folders / 'text'}", temperature=1, model_args={name: value})
    with pytest.raises(UserError, match="no such model folder"):
        connect(ModelSettings(model=f"hf/{tmp_path / 'none'}"))
    with pytest.raises(UserError, match="holds no model"):
        connect(ModelSettings(model=f"hf/{tmp_path}"))
    for file in (folders / "text").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes()[: 1000 if file.suffix == ".safetensors" else None])
    with pytest.raises(UserError, match="cannot load"):
        complete(HELLO, model=f"hf/{tmp_path}")


def test_smolvlm_calls_a_tool_and_is_shown_its_image():
    """It is shown a call first: a model of this size does not think of one."""
    pytest.importorskip("transformers")
    env, obs = started("OddOneOut-v0")
    model = generator(SMOLVLM, max_tokens=32, model_args={"do_image_splitting": False})
    chat = Chat((Turn(None, "Find the odd item."), Turn(call("canny"), "Find the odd item.", obs["image"])))
    first = model.generate([chat], bool)[0]
    obs, *_ = env.step(first.action)
    assert env.episode.calls("canny") == 1, first
    chat = chat.then(first, obs["text"], obs["image"])
    assert model.encode([chat])["pixel_values"].shape[:2] == (1, 2)
    assert model.generate([chat], bool)[0].text.strip()
