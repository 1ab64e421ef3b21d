from collections import Counter

import pytest

pytestmark = pytest.mark.extras

IMAGE, END, PAD, TOKENS = 1, 2, 0, 9


@pytest.fixture
def model():
    from types import SimpleNamespace

    import torch

    from avr_training.vlm.recipe import Scratch
    from avr_training.vlm.scratch import make_model

    class Tokenizer(SimpleNamespace):
        def __len__(self):
            return TOKENS

    torch.manual_seed(0)
    sizes = Scratch(image_size=16, patch_size=8, width=64, vision_layers=1, text_layers=2)
    made = make_model(sizes, Tokenizer(pad_token_id=PAD, eos_token_id=END, image_token_id=IMAGE)).eval()
    for weights in made.parameters():
        weights.requires_grad_(False)
        weights *= 3 if weights.dim() == 2 else 1  # So that the image and every earlier token matter.
    return made


def prompts(copies):
    """Each differs from the one before it in its image, in its text or in how many images it has."""
    import torch

    image, (first, second) = [IMAGE] * 4, torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(1))
    rows = [([*image, 3], [first]), ([*image, 3], [second]), ([*image, 4, 5], [second]), ([6, 7], [])]
    rows = [row for row in [*rows, ([*image, 8, *image], [first, second])] for _ in range(copies)]
    ids = torch.tensor([[PAD] * (9 - len(text)) + text for text, _ in rows])
    pixels = torch.stack([pixels for _, images in rows for pixels in images])
    return {"input_ids": ids, "attention_mask": (ids != PAD).long(), "pixel_values": pixels}


def replies(model, copies, **settings):
    from transformers import GenerationConfig

    config = GenerationConfig(pad_token_id=PAD, eos_token_id=[END], suppress_tokens=[IMAGE], **settings)
    written = model.generate(**prompts(copies), generation_config=config)
    return [tuple(row) for row in written[:, 9:].tolist()]


def test_cold_sampling_by_branch_gives_transformers_greedy_replies(model):
    from avr_training.vlm.sampling import sample_by_branch

    theirs = replies(model, 2, max_new_tokens=12)
    assert len(set(theirs)) == 5
    assert len({reply.count(PAD) for reply in theirs}) > 1
    sample_by_branch(model)
    assert replies(model, 2, max_new_tokens=12, do_sample=True, temperature=1e-5) == theirs


def test_sampling_by_branch_gives_each_reply_its_chance(model):
    from scipy.stats import chi2_contingency

    from avr_training.vlm.sampling import sample_by_branch

    def counts(temperature):
        drawn = replies(model, 400, max_new_tokens=3, do_sample=True, temperature=temperature, top_k=0)
        return Counter((number // 400, reply) for number, reply in enumerate(drawn))

    def p_value(first, second):
        common = [key for key, count in (first + second).items() if count >= 10]
        return chi2_contingency([[found[key] for key in common] for found in (first, second)]).pvalue

    theirs = counts(1.3)
    sample_by_branch(model)
    ours = counts(1.3)
    assert p_value(theirs, ours) > 0.01
    assert p_value(theirs, counts(0.8)) < 1e-4
    assert not any(IMAGE in reply for _, reply in ours)


@pytest.mark.parametrize(
    "change",
    [{"top_k": 5}, {"top_p": 0.9}, {"min_p": 0.1}, {"repetition_penalty": 1.1}, {"generation_kwargs": {"a": 1}}],
)
def test_other_ways_to_draw_a_token_are_left_to_transformers(change, tmp_path):
    from trl import GRPOConfig

    from avr_training.vlm.sampling import samples_plainly

    assert samples_plainly(GRPOConfig(tmp_path, use_cpu=True, temperature=2))
    assert not samples_plainly(GRPOConfig(tmp_path, use_cpu=True, **change))
