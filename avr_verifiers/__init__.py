"""The taskset `avr-verifiers`. verifiers imports an id as a top-level module, and looks into its `__all__`."""

from avr_gym.integrations.verifiers import PuzzleEnv, PuzzleHarness, PuzzleTaskset

__all__ = ["PuzzleEnv", "PuzzleHarness", "PuzzleTaskset"]
