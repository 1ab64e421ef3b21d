"""The count of a request's values, which the servers take before a framework decodes it."""

import json
import random

from fuzzing import ATOMS, PIECES, restructured

from avr_gym.integrations import request_limit


def values_in(value):
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(values_in, value.values()))
    return 1 + sum(map(values_in, value)) if isinstance(value, list) else 1


def test_the_values_are_those_that_the_standard_library_reads(monkeypatch):
    rng = random.Random(0)
    for _ in range(200):
        value = restructured(rng, {"".join(rng.sample(PIECES, 5)): rng.sample(ATOMS, 5), "a": ['\\", [', "\\", {}]})
        text = json.dumps(value, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
        for spare in (0, -1):
            monkeypatch.setattr(request_limit, "MAX_REQUEST_VALUES", values_in(value) + spare)
            assert request_limit.has_too_many_values(text) == (spare < 0), text
