import numpy as np
import pytest
from skimage.metrics import structural_similarity

from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.task import random_panel
from avr_gym.imaging import lpips as perceptual
from avr_gym.imaging.similarity import ink_iou, ssim


def test_ssim_equals_scikit_images():
    rng = np.random.default_rng(0)
    pairs = [[draw_panel(random_panel(rng, layout)) for _ in range(2)] for layout in list(LAYOUTS) * 10]
    pairs += [(a, np.full_like(a, grey)) for (a, _), grey in zip(pairs, [255, 255, 0, 90] * 7)]
    pairs += [rng.integers(low, high, (2, 30, 45), np.uint8) for low, high in [(0, 256), (250, 256), (0, 2)]]
    pairs.append(rng.integers(200, 256, (2, 320, 300), np.uint8))  # Its sums of squares pass 32 bits.
    corner = np.zeros((2, 20, 20), np.uint8)
    corner[0, 0, -1] = 255
    for a, b in [*pairs, corner, (corner[0], corner[0])]:
        assert ssim(a, b) == pytest.approx(structural_similarity(a, b, data_range=255), abs=1e-6)


def test_ink_iou_counts_grey():
    a, b = np.array([[[0, 155, 255]], [[155, 155, 205]]], np.uint8)
    assert ink_iou(a, b) == pytest.approx((100 + 100) / (255 + 100 + 50))


@pytest.mark.extras
@pytest.mark.xdist_group("torch")
def test_lpips_has_the_real_weights_and_gets_minus_one_to_one():
    pytest.importorskip("lpips")
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    black, white = np.zeros((160, 160), np.uint8), np.full((160, 160), 255, np.uint8)
    model, seen = perceptual.network(), []
    hook = model.register_forward_pre_hook(lambda _, inputs: seen.extend(x.unique().tolist() for x in inputs))
    distance = perceptual.lpips_distances(black, [white])[0]
    hook.remove()
    assert seen == [[-1], [1]]
    assert distance > 0.2
    assert perceptual.lpips_distances(white, [white]) == [0]
    with safe_open(hf_hub_download(perceptual.WEIGHTS, "model.safetensors"), "pt") as weights:
        assert model.net.state_dict()["slice5.28.weight"].equal(weights.get_tensor("features.28.weight"))
