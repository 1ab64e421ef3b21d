import json
import math

import pytest

import avr_agents
from avr_training import recipes
from avr_training.traces.stream import trace_sources

pytestmark = pytest.mark.extras


def briefly(name, out, **sizes):
    from avr_training import sft

    recipe = recipes.load(name)
    recipe["scratch"] |= {"tokenizer_traces": 27, "width": 32, "vision_layers": 1, "text_layers": 1, **sizes}
    recipe["sft"] |= {"max_steps": 2, "per_device_train_batch_size": 5, "dataloader_num_workers": 0, "logging_steps": 2}
    recipe["mixture"] = [row | {"weight": 1} for row in recipe["mixture"]]
    sft.train(recipe | {"max_tokens": 4}, out)
    logged = json.loads((out / "log.json").read_text())[0]
    return {row["env"]: logged[f"family/{row['env']}/loss"] for row in recipe["mixture"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("suite")
    briefly("cpu-sft-suite", out)
    return out


def test_the_gpu_recipe_trains_on_all_nine_families(tmp_path):
    losses = briefly("gpu-sft-suite", tmp_path, image_size=112)
    assert len(losses) == 9
    assert all(0 < loss < math.inf for loss in losses.values())


def test_the_grpo_recipe_plays_new_levels_beside_level_0_and_keeps_every_family(folder, tmp_path):
    from avr_training import grpo

    sizes = {"max_steps": 1, "logging_steps": 1, "per_device_train_batch_size": 2, "max_completion_length": 4}
    changes = {f"grpo.{name}": value for name, value in sizes.items()}
    grpo.train(recipes.load("cpu-grpo-suite", changes | {"model": str(folder)}), tmp_path)
    logged = json.loads((tmp_path / "log.json").read_text())[0]
    shares = {tuple(name.split("/")[1:3]) for name in logged if name.endswith("/share")}
    rehearsed = {(row, "level_0") for row in ("RavenFair-v0.2", "Folding-v0", "LongMatrix-v0")}
    assert shares == {("RavenFair-v0", f"level_{level}") for level in (1, 2, 3)} | rehearsed
    assert len({row["env_id"] for row in json.loads((tmp_path / "avr_gym.json").read_text())["rows"]}) == 5


def test_a_model_whose_patches_leave_an_edge_plays(folder, tmp_path):
    settings = {"difficulty": 0}
    avr_agents.evaluate(
        "foresight", "Folding-v0", model=f"hf/{folder}", episodes=1, env_settings=settings, out=tmp_path
    )
    assert avr_agents.Run(tmp_path).settings["env_settings"]["prompt"] == "Unfold the sheet."


def test_the_tokenizer_knows_levels_that_training_does_not_show(folder):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert len(tokenizer.encode(".\nThe mark must start with 2")) == 2
    assert tokenizer.tokenize("F7") == ["F", "7"]
    assert not [name for name in json.loads((folder / "log.json").read_text())[0] if "level_1" in name]


@pytest.mark.parametrize("temperature", [1, 2.5])
def test_scoring_only_the_labels_gives_trls_figures_and_gradient(folder, temperature):
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor
    from trl.trainer.utils import add_fused_lm_head

    from avr_training.vlm import collation
    from avr_training.vlm.head import score_only_labels
    from avr_training.vlm.recipe import VLMRecipe

    model, processor = AutoModelForImageTextToText.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    rows = VLMRecipe.for_stage(recipes.load("cpu-sft-suite"), "sft").rows
    batch = collation.ScratchCollator(processor)([source.near(0).episode for source in trace_sources(rows)])
    batch["pixel_values"] = collation.processed(batch["pixel_values"], processor.image_processor)
    # An untrained model hardly ever ranks a label first, so one row is labelled with its own choices.
    batch["labels"][0, 1:] = model(**batch).logits[0, :-1].argmax(1)

    def figures():
        output = model(**batch, fused_lm_head=True, num_items_in_batch=torch.tensor(1000))
        gradient = torch.autograd.grad(output.loss + output.entropy.mean(), model.get_input_embeddings().weight)
        return dict(output), gradient

    add_fused_lm_head(model, temperature=temperature, outputs=("log_probs", "entropy", "is_top1"))
    theirs = figures()
    score_only_labels(model, temperature)
    torch.testing.assert_close(figures(), theirs, atol=1e-4, rtol=1e-4, check_dtype=False)
