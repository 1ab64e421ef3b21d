import gzip
import json

import pytest

import avr_gym


@pytest.fixture(scope="session")
def official(reference):
    """3,500 puzzles of the official generator, as dicts."""
    with gzip.open(reference / "data/raven-fair/puzzles.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="session")
def generated():
    catalog = avr_gym.make("RavenFair-v0", split="test").catalog
    return [catalog.get(index)[1] for index in range(2100)]
