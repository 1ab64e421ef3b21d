"""LPIPS with the published VGG16 weights. Needs the extra `lpips`, and a download of 550 MB on first use."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from avr_gym.core.errors import UserError, needs_extra
from avr_gym.imaging.images import Image, fresh_rgb

WEIGHTS = "timm/vgg16.tv_in1k"


@cache
def network() -> Any:
    with needs_extra("lpips"):
        import lpips
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open
    try:
        path = hf_hub_download(WEIGHTS, "model.safetensors")
    except OSError as error:
        raise UserError(f"LPIPS needs the weights {WEIGHTS} from huggingface.co, which could not be had") from error
    with warnings.catch_warnings():
        # lpips asks torchvision for its backbone through a deprecated argument.
        warnings.simplefilter("ignore", UserWarning)
        model = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
    with safe_open(path, "pt") as weights:
        # lpips cuts torchvision's layers into slices and keeps their numbers. The load is strict, so none stays random.
        names = model.net.state_dict()
        model.net.load_state_dict({name: weights.get_tensor(f"features.{name.partition('.')[2]}") for name in names})
    return model.eval().requires_grad_(False)


def to_input(images: Sequence[Image]) -> Any:
    """A batch with black at -1 and white at +1."""
    import torch

    return torch.from_numpy(np.stack([fresh_rgb(image) for image in images])).permute(0, 3, 1, 2) / 127.5 - 1


def lpips_distances(image: Image, others: Sequence[Image]) -> list[float]:
    """The distance from one image to each of the others."""
    model = network()
    return model(to_input([image]), to_input(others)).flatten().tolist()
