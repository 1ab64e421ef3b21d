"""Supervised training of small networks on the discrete environments."""

from avr_training.supervised.networks import MatrixNetwork
from avr_training.supervised.trainer import train

__all__ = ["MatrixNetwork", "train"]
