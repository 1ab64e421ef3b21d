"""Which puzzles an export holds, and in which order."""

from collections import Counter
from collections.abc import Iterable
from itertools import count, groupby
from typing import NamedTuple

from avr_gym.core.catalog import Generated, Stored, check_split
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import SPLIT_OF_DIGIT, SPLITS, Split
from avr_gym.datasets import checked_size
from avr_gym.families.raven.controls import RavenControls
from avr_gym.families.raven.generator import Generator

_BATCH = 50


class Chosen(NamedTuple):
    split: Split
    index: int  # type: ignore[assignment]
    rank: int
    """How many of its split and layout come before it."""


Batch = list[Chosen]


def select(env: PuzzleEnv, size: int | None, split: str | None, *, grouped: bool, balanced: bool) -> list[Chosen]:
    """Generated puzzles 0, 1, 2 ... of each split, or a sample of a source in its own order.

    With `balanced`, the puzzles that would overfill their layout are passed over.
    """
    catalog = env.catalog
    wanted = None if split in (None, "all") else check_split(split, (*SPLITS, "all"))
    if isinstance(catalog, Stored):
        if balanced:
            raise UserError("only generated puzzles can be balanced")
        env.catalog = catalog = catalog.in_split(wanted)
        return _of_source(catalog, checked_size(env, size), grouped)
    tens, rest = divmod(checked_size(env, size), len(SPLIT_OF_DIGIT))
    sizes = Counter({name: tens * SPLIT_OF_DIGIT.count(name) + SPLIT_OF_DIGIT[:rest].count(name) for name in SPLITS})
    sizes = Counter({wanted: sizes.total()}) if wanted else sizes
    chosen = []
    for name in filter(sizes.get, SPLITS):
        chosen += _generated(catalog.in_split(name), name, sizes[name], grouped or balanced, balanced)
    return chosen


def _of_source(catalog: Stored, size: int, grouped: bool) -> list[Chosen]:
    sample = range(size) if size == catalog.size else {catalog.sampled(number) for number in range(size)}
    chosen = []
    for split in SPLITS:
        members = [place for place, entry in enumerate(catalog.entries) if entry.split == split]
        layouts = (
            (index, str(catalog.entries[place].load().traits().get("layout")) if grouped else "")
            for index, place in enumerate(members)
            if place in sample
        )
        chosen += _ranked(split, layouts, size, size)
    return chosen


def _generated(catalog: Generated, split: Split, size: int, grouped: bool, balanced: bool) -> list[Chosen]:
    if not grouped:
        return [Chosen(split, index, index) for index in range(size)]
    if not isinstance(catalog.controls, RavenControls):
        raise UserError("only Raven puzzles have layouts to balance")
    generator = Generator(split, catalog.controls)
    most, rest = divmod(size, len(generator.layouts)) if balanced else (size, 0)
    if rest:
        raise UserError(f"{size} {split} puzzles cannot be shared equally by {len(generator.layouts)} layouts")
    return _ranked(split, ((index, generator.layout_of(catalog.id_of(index))) for index in count()), size, most)


def _ranked(split: Split, layouts: Iterable[tuple[int, str]], size: int, most: int) -> list[Chosen]:
    """Up to `size` of the indices, and up to `most` of one layout."""
    ranks: Counter[str] = Counter()
    chosen: list[Chosen] = []
    for index, layout in layouts:
        if ranks[layout] < most:
            chosen.append(Chosen(split, index, ranks[layout]))
            ranks[layout] += 1
        if len(chosen) == size:
            break
    return chosen


def batches(chosen: list[Chosen]) -> list[Batch]:
    """Units of work, each within one split."""
    splits = [list(items) for _, items in groupby(chosen, lambda item: item.split)]
    return [items[start : start + _BATCH] for items in splits for start in range(0, len(items), _BATCH)]
