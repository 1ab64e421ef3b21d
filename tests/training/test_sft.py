import json
from itertools import islice

import pytest
import tiny_vlm

import avr_agents
from avr_gym import UserError
from avr_gym.core.teacher import Habits
from avr_gym.runtime.locks import locked
from avr_training import recipes
from avr_training.traces.pipeline import make_traces
from avr_training.traces.stream import TraceSource

pytestmark = pytest.mark.extras
BRIEF = {
    "sft__max_steps": 6,
    "sft__save_steps": 2,
    "sft__per_device_train_batch_size": 2,
    "scratch__tokenizer_traces": 20,
}


@pytest.fixture
def folder(tmp_path_factory):
    return tiny_vlm.trained(tmp_path_factory)


@pytest.fixture
def processor(folder):
    return pytest.importorskip("transformers").AutoProcessor.from_pretrained(folder)


def episodes(env_id, **settings):
    habits = Habits(tools="always", reflect=0.5)
    return [trace.episode for trace in islice(TraceSource(env_id, settings, habits), 4)]


def test_the_loss_falls_and_is_logged(folder):
    losses = [line["loss"] for line in json.loads((folder / "log.json").read_text()) if "loss" in line]
    assert losses[-1] < losses[0] / 4
    assert (folder / "curve.png").stat().st_size > 5000
    assert list(folder.glob("tensorboard/events.*"))


def test_the_folder_plays_like_any_model_and_on_every_layout(folder, tmp_path):
    summary = avr_agents.evaluate("foresight", "RavenFair-v0", model=f"hf/{folder}", episodes=8, out=tmp_path)
    run = avr_agents.Run(tmp_path)
    assert summary["figures"]["coverage"]["value"] > 0.5
    assert run.settings["env_settings"]["prompt"] == "Give the missing panel."
    assert len({record["traits"]["layout"][0] for record in run.episodes()}) > 1


@pytest.mark.parametrize("kind", ["ScratchCollator", "TemplateCollator"])
def test_only_the_assistants_tokens_carry_loss(processor, kind):
    from avr_training.vlm import collation

    played = episodes("RavenFair-v0", prompt="Look.")
    batch = getattr(collation, kind)(processor)(played)
    for episode, ids, labels in zip(played, batch["input_ids"], batch["labels"], strict=True):
        assert len(episode.steps) > 1
        learned = labels != collation.IGNORED
        assert (ids[learned] == labels[learned]).all()
        assert processor.decode(labels[learned]) == "".join(f"{step.reply}<|end|>" for step in episode.steps)


@pytest.mark.parametrize("env_id", ["RavenFair-v0", "OddOneOut-v0"])
def test_the_quick_collator_gives_what_the_processor_does(processor, env_id):
    from avr_training.vlm import collation

    played = episodes(env_id, prompt="Look.")
    quick, plain = collation.ScratchCollator(processor)(played), collation.TemplateCollator(processor)(played)
    assert (quick["input_ids"][:, : plain["input_ids"].shape[1]] == plain["input_ids"]).all()
    error = (collation.processed(quick["pixel_values"], processor.image_processor) - plain["pixel_values"]).abs().max()
    assert error * processor.image_processor.image_std[0] * 255 < 1.01


def test_the_tokenizer_has_a_token_a_value_and_loses_nothing(processor):
    tokenizer = processor.tokenizer
    assert len(tokenizer.encode(" hexagon 0.8 3")) == 3
    assert len(tokenizer.encode('circle", "size": 0.4, "color": 2')) == 5
    assert tokenizer.decode(tokenizer.encode("Ünseen 🙂 12345.678 text")) == "Ünseen 🙂 12345.678 text"


def test_trl_reads_the_stored_traces_as_they_are(folder, tmp_path):
    import datasets
    from trl import SFTConfig, SFTTrainer

    make_traces(
        "RavenFair-v0", {"prompt": "Look.", "exact_prompt": True}, tmp_path / "traces", episodes=4, habits=Habits()
    )
    data = datasets.load_dataset("parquet", data_dir=tmp_path / "traces", split="train", cache_dir=tmp_path / "cache")
    assert data[0]["images"][0].size == (480, 480)
    config = SFTConfig(
        tmp_path / "out", max_steps=1, assistant_only_loss=True, use_cpu=True, bf16=False, max_length=None
    )
    assert SFTTrainer(str(folder), config, train_dataset=data).train().training_loss > 0


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from safetensors.numpy import load_file

    from avr_training import sft

    sft.train(tiny_vlm.recipe(**BRIEF), tmp_path / "whole")
    seen, near = [], TraceSource.near

    def interrupted(self, index):
        seen.extend([index] * (index > 10**6))
        if len(seen) == 11:
            seen.append(index)
            raise KeyboardInterrupt
        return near(self, index)

    monkeypatch.setattr(TraceSource, "near", interrupted)
    with pytest.raises(UserError, match="same command again"):
        sft.train(tiny_vlm.recipe(**BRIEF), tmp_path / "parts")
    assert not (tmp_path / "parts/avr_gym.json").exists()
    (tmp_path / "parts/checkpoints/checkpoint-5").mkdir()
    with pytest.raises(UserError, match=r"sft.learning_rate was 0.01 and is now 0.5"):
        sft.train(tiny_vlm.recipe(**BRIEF, sft__learning_rate=0.5), tmp_path / "parts")
    sft.train(tiny_vlm.recipe(**BRIEF), tmp_path / "parts")
    assert seen.count(seen[0]) == 1
    whole, parts = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "parts"))
    assert all((whole[name] == parts[name]).all() for name in whole)


def test_lora_on_stored_traces_leaves_an_ordinary_folder(folder, tmp_path):
    from safetensors.numpy import load_file

    from avr_training import sft

    make_traces(
        "RavenFair-v0", {"layouts": "singleton_center"}, tmp_path / "traces", episodes=3, habits=Habits(tools="never")
    )
    lora = {"r": 2, "target_modules": ["up_proj"]}
    changes = {"model": f"hf/{folder}", "lora": lora, "optimizer": "adamw", "traces": str(tmp_path / "traces")}
    sft.train(tiny_vlm.recipe(**BRIEF, **changes), tmp_path / "out")
    before, after = (load_file(path / "model.safetensors") for path in (folder, tmp_path / "out"))
    assert {name.split(".")[-2] for name in before if (before[name] != after[name]).any()} == {"up_proj"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sft__max_step": 1}, "sft.max_step is no argument"),
        ({"sft__output_dir": "x"}, "is set by avr-gym"),
        ({"sft": None}, "no `sft` section"),
        ({"env_settings__split": "test"}, "train split only"),
        ({"model": "./nowhere"}, "is no folder"),
        ({"scratch__patch_size": 17}, "multiple of patch_size"),
        ({"epochs": 3}, "unknown setting 'epochs'"),
    ],
)
def test_a_wrong_recipe_is_refused_before_anything_is_written(tmp_path, changes, cause):
    with pytest.raises(UserError, match=cause):
        pytest.importorskip("avr_training.sft").train(tiny_vlm.recipe(**changes), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_traces_of_held_out_puzzles_are_refused_before_anything_is_written(tmp_path):
    make_traces("RavenFair-v0", {"layouts": "singleton_center"}, tmp_path / "traces", episodes=8, habits=Habits())
    recipe = tiny_vlm.recipe(**BRIEF, traces=str(tmp_path / "traces"), env_settings__regime="color")
    with pytest.raises(UserError, match=r"does not meet the recipe's .*regime=color"):
        pytest.importorskip("avr_training.sft").train(recipe, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("stage", ["sft", "grpo"])
def test_a_second_command_on_one_folder_is_refused(stage, tmp_path):
    trainer = pytest.importorskip(f"avr_training.{stage}")
    with locked(tmp_path), pytest.raises(UserError, match="another process"):
        trainer.train(tiny_vlm.recipe(**BRIEF, grpo={"max_steps": 1}), tmp_path)
    assert not (tmp_path / "training.json").exists()


def test_a_foreign_folder_is_left_alone(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(UserError, match="is not empty"):
        pytest.importorskip("avr_training.sft").train(tiny_vlm.recipe(), tmp_path)


@pytest.mark.parametrize("name", ["gpu-sft", "gpu-sft-odd"])
def test_the_gpu_recipes_take_steps_on_a_cpu(name, tmp_path):
    brief = {"max_steps": 2, "per_device_train_batch_size": 1, "dataloader_num_workers": 0, "logging_steps": 1}
    changes = {f"sft.{key}": value for key, value in brief.items()} | {"scratch.tokenizer_traces": 20}
    pytest.importorskip("avr_training.sft").train(recipes.load(name, changes), tmp_path)
    assert json.loads((tmp_path / "log.json").read_text())[1]["grad_norm"] > 0


def test_muon_steps_as_torchs_own_does():
    torch = pytest.importorskip("torch")
    from avr_training.vlm.muon import Muon

    torch.manual_seed(0)
    model = torch.nn.ModuleList([torch.nn.Linear(8, 24, bias=False), torch.nn.Linear(8, 4)])
    model.get_output_embeddings = lambda: model[1]
    ours, start = model[0].weight, model[0].weight.detach().clone()
    theirs = torch.nn.Parameter(start.clone())
    optimizers = Muon(model, 0.1, 0.1), torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = torch.randn(24, 8)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
