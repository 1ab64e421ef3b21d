import gzip
import json

import pytest
from samples import first_puzzles


@pytest.fixture(scope="session")
def official(reference):
    """3,500 puzzles of the official generator, as dicts."""
    with gzip.open(reference / "data/raven-fair/puzzles.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="session")
def generated():
    return first_puzzles("RavenFair-v0", 2100, split="test")
