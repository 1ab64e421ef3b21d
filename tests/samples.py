"""The puzzles that an environment plays, as lists."""

from collections import defaultdict

import avr_gym

_slow_to_make = defaultdict(dict)


def first_puzzles(env_id, count, **settings):
    """The first generated ones. Tests that ask with the same settings share those that are slow to make."""
    kept = _slow_to_make[env_id, repr(sorted(settings.items()))]
    catalog = avr_gym.make(env_id, **settings).catalog.remembering(kept)
    return [catalog.get(index)[1] for index in range(count)]


def stored_puzzles(env_id, source, **settings):
    """All those of a file or a folder."""
    catalog = avr_gym.make(env_id, source=source, **settings).catalog
    return [catalog.get(index)[1] for index in range(catalog.size)]
