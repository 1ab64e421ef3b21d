"""The puzzles that an environment plays, as lists."""

import avr_gym

_catalogs = {}


def first_puzzles(env_id, count, **settings):
    """The first generated ones. Tests that ask with the same settings share them."""
    key = env_id, repr(sorted(settings.items()))
    if key not in _catalogs:
        _catalogs[key] = avr_gym.make(env_id, **settings).catalog.remembering({})
    return [_catalogs[key].get(index)[1] for index in range(count)]


def stored_puzzles(env_id, source, **settings):
    """All those of a file or a folder."""
    catalog = avr_gym.make(env_id, source=source, **settings).catalog
    return [catalog.get(index)[1] for index in range(catalog.size)]
