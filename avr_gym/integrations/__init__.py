"""Adapters for other frameworks. Each has an extra of its own, and plays through `Session`."""
