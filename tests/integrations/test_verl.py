"""verl's own data set and worker, with a tiny Qwen3-VL processor and a scripted generator."""

import asyncio
import json

import numpy as np
import pytest
import tokenizers
import transformers
from games import FAMILIES, digest, games, in_words
from hydra import compose, initialize_config_dir
from manual import ROOT, run_page
from verl import DataProto
from verl.experimental.agent_loop.agent_loop import AgentLoopWorker
from verl.utils.config import validate_config
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn
from verl.workers.rollout.replica import TokenOutput

import avr_gym
from avr_gym.export import export

pytestmark = pytest.mark.usefixtures("offline")
EXAMPLE = ROOT / "examples/verl"
SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}{% else %}{% for part in message.content %}"
    "{% if part.type == 'image' %}<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}{% endif %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
REPLY_TOKENS = 2048


@pytest.fixture(scope="module")
def model(tmp_path_factory, guarded):
    """A folder with a configuration and a processor whose tokens are bytes. The worker needs no weights."""
    folder = tmp_path_factory.mktemp("model")
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({sign: place for place, sign in enumerate(alphabet)}, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|im_end|>", pad_token="<|pad|>", extra_special_tokens=SPECIAL
    )
    tokenizer.chat_template = TEMPLATE
    images = transformers.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 64**2, "longest_edge": 128**2})
    processor = transformers.Qwen3VLProcessor(images, tokenizer, transformers.Qwen3VLVideoProcessor(), TEMPLATE)
    processor.save_pretrained(folder)
    ids = zip(("vision_start", "vision_end", "image", "video"), tokenizer.convert_tokens_to_ids(SPECIAL[2:]))
    tokens = {f"{name}_token_id": number for name, number in ids}
    transformers.Qwen3VLConfig(architectures=["Qwen3VLForConditionalGeneration"], **tokens).save_pretrained(folder)
    return folder


def configuration(model, *overrides):
    given = [f"actor_rollout_ref.model.path={model}", "data.max_prompt_length=12000", *overrides]
    given.append(f"actor_rollout_ref.rollout.agent.agent_loop_config_path={EXAMPLE / 'loops.yaml'}")
    with initialize_config_dir(str(EXAMPLE), version_base=None):
        return compose("grpo", given)


class Generator:
    """Stands in for vLLM. It knows a game by its first picture, and keeps each game's last request."""

    def __init__(self, played):
        self.games, self.last = {game.pictures[0]: game for game in played}, {}

    async def generate(self, request_id, prompt_ids, sampling_params, image_data, **_):
        game, text = self.games[digest(image_data[0])], self.tokenizer.decode(prompt_ids)
        self.last[game.puzzle_id] = text, [digest(image) for image in image_data]
        reply = game.replies[text.count("<|im_start|>assistant") - 1]
        written = in_words(reply).text + (" " * REPLY_TOKENS if reply.ending == "cut_off" else "<|im_end|>")
        ids = self.tokenizer.encode(written)[: sampling_params["max_tokens"]]
        return TokenOutput(token_ids=ids, log_probs=[-1.0] * len(ids), stop_reason="completed")


def roll_out(config, files, generator):
    worker = AgentLoopWorker(config, generator)
    generator.tokenizer = worker.tokenizer
    rows = RLHFDataset(list(map(str, files)), worker.tokenizer, config.data, worker.processor)
    batch = DataProto.from_single_dict(collate_fn([rows[index] for index in range(len(rows))]))
    return asyncio.run(worker.generate_sequences(batch))


def exported(folder, env_id, size, **settings):
    export(env_id, folder / env_id, format="verl-agent", size=size, split="test", **settings)
    return folder / env_id / "test.parquet"


def test_games_of_four_families_in_one_batch_cost_and_pay_what_they_do_in_gymnasium(model, tmp_path):
    by_family = {env_id: games(env_id, native=False) for env_id in FAMILIES}
    files = [exported(tmp_path, env_id, len(played)) for env_id, played in by_family.items()]
    played = [game for family in by_family.values() for game in family]
    generator = Generator(played)
    out = roll_out(configuration(model, f"+data.cache_dir={tmp_path}"), files, generator)
    assert out.batch["rm_scores"].sum(1).tolist() == pytest.approx([game.reward for game in played])
    assert out.non_tensor_batch["acc"].tolist() == [game.correct for game in played]
    assert out.non_tensor_batch["steps"].tolist() == [len(game.replies) for game in played]
    tokenizer = generator.tokenizer
    for row, game in enumerate(played):
        text, pictures = generator.last[game.puzzle_id]
        assert pictures == game.pictures
        assert all(result in text for result in game.results[:-1])
        assert '"name": "submit"' in text.partition("<|im_end|>")[0]
        assert not any(secret in text for secret in game.secrets)
        trained = out.batch["response_mask"][row].bool()
        written = tokenizer.decode(out.batch["responses"][row][trained], skip_special_tokens=True)
        assert written.replace(" ", "") == "".join(reply.text for reply in game.replies).replace(" ", "")
        assert np.array_equal(out.batch["rollout_log_probs"][row] == -1, trained)
        grids = out.non_tensor_batch["multi_modal_inputs"][row]["image_grid_thw"]
        places = (out.batch["input_ids"][row] == tokenizer.convert_tokens_to_ids("<|image_pad|>")).sum()
        assert (len(grids), grids.prod(1).sum() // 4) == (len(game.pictures), places)


@pytest.mark.parametrize(("room", "calls"), [(20, 0), (30, 1)], ids=["in a reply", "before a result"])
def test_a_rollout_that_runs_out_of_tokens_is_unanswered(model, tmp_path, room, calls):
    played = games("ZoomSearch-v0", native=False)[:1]
    room += calls * len(played[0].replies[0].text)
    config = configuration(model, f"+data.cache_dir={tmp_path}", f"data.max_response_length={room}")
    out = roll_out(config, [exported(tmp_path, "ZoomSearch-v0", 1)], Generator(played))
    logged = [out.non_tensor_batch[name][0] for name in ("answered", "ran_out", "tool_calls")]
    assert (out.batch["rm_scores"].sum(), logged) == (0, [0, 1, calls])
    assert len(out.non_tensor_batch["multi_modal_inputs"][0]["image_grid_thw"]) == 1


def test_the_text_view_and_a_prompt_that_does_not_fit(model, tmp_path):
    class Solving:
        async def generate(self, image_data, **_):
            assert image_data is None
            answer = avr_gym.Session("Zendo-v0", split="test").episode.puzzle.to_dict()["answer"]
            return TokenOutput(token_ids=self.tokenizer.encode(f"{json.dumps(answer)}<|im_end|>"))

    files, cache = [exported(tmp_path, "Zendo-v0", 1, view="text")], f"+data.cache_dir={tmp_path}"
    assert roll_out(configuration(model, cache), files, Solving()).batch["rm_scores"].sum() == 1
    with pytest.raises(avr_gym.UserError, match="max_prompt_length"):
        roll_out(configuration(model, cache, "data.max_prompt_length=512"), files, Solving())


def test_verl_accepts_the_example_which_reports_to_nobody(model):
    config = configuration(model)
    validate_config(config, use_reference_policy=False, use_critic=False)
    assert config.trainer.logger == ["console"]
    assert config.ray_kwargs.ray_init.runtime_env.env_vars.HF_UPDATE_DOWNLOAD_COUNTS == "0"


def test_the_page(tmp_path):
    run_page(ROOT / "docs/integrations/verl.md", tmp_path)
    assert (tmp_path / configuration("none").data.train_files).exists()
