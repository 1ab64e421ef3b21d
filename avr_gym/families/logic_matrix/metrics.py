"""What runs on logic matrices record, beside the common metrics."""

from avr_gym.answers.drawn import IOU, SSIM
from avr_gym.core.episode import Episode
from avr_gym.core.metrics import Declaration, Metric, Trait
from avr_gym.families.logic_matrix.lattice import LAYERS


def _every_ruled_layer_wrong(episode: Episode) -> dict[str, float]:
    return dict.fromkeys(episode.puzzle.rules, 0.0)


METRICS: tuple[Declaration, ...] = (
    Metric("layers", "layers right", share=True),
    *(
        Metric(layer, f"{layer} right", True, _every_ruled_layer_wrong, over=f"episodes whose {layer} have a rule")
        for layer in LAYERS
    ),
    IOU,
    SSIM,
    *map(Trait, ("difficulty", "layer", "operation", "along")),
)
