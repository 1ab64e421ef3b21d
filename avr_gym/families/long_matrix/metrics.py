"""What runs report beside accuracy."""

from avr_gym.answers.drawn import IOU, SSIM
from avr_gym.core.metrics import Metric, Trait

METRICS = (Metric("values", "values right", share=True), IOU, SSIM, Trait("difficulty"), Trait("rule"))
