"""Which puzzles an export holds, and in which order."""

from collections import Counter
from collections.abc import Iterable
from itertools import count, groupby

from avr_gym.core.catalog import Generated, Handout, Stored, check_split, place_in
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import SPLIT_OF_DIGIT, SPLITS, Split
from avr_gym.core.task import Place
from avr_gym.datasets import checked_size

_BATCH = 50


Batch = list[Place]


def select(
    env: PuzzleEnv, size: int | None, split: str | None, handout: Handout, *, numbered_by: str, balanced: bool
) -> list[Place]:
    """Generated puzzles 0, 1, 2 ... of each split, or a sample of a source in its own order.

    With `balanced`, the puzzles that would overfill their group are passed over. With `numbered_by`, which names a
    trait, each puzzle is ranked within its group. What an earlier row has taken of `handout` is passed over too.
    """
    catalog = env.catalog
    wanted = None if split in (None, "all") else check_split(split, (*SPLITS, "all"))
    if isinstance(catalog, Stored):
        if balanced:
            raise UserError("only generated puzzles can be balanced")
        env.catalog = catalog = catalog.in_split(wanted)
        size = checked_size(env, size)
        return _of_source(catalog, handout.take(catalog, size), size, numbered_by)
    tens, rest = divmod(checked_size(env, size), len(SPLIT_OF_DIGIT))
    sizes = Counter({name: tens * SPLIT_OF_DIGIT.count(name) + SPLIT_OF_DIGIT[:rest].count(name) for name in SPLITS})
    sizes = Counter({wanted: sizes.total()}) if wanted else sizes
    chosen = []
    for name in filter(sizes.get, SPLITS):
        part = catalog.in_split(name)
        first = handout.next_place(part)
        chosen += _generated(part, name, first, sizes[name], bool(numbered_by) or balanced, balanced)
        handout.take(part, chosen[-1].index + 1 - first)
    return chosen


def _of_source(catalog: Stored, first: int, size: int, numbered_by: str) -> list[Place]:
    numbers = (place_in(catalog, first + number) for number in range(size))
    sample = range(size) if size == catalog.size else set(map(catalog.sampled, numbers))
    chosen = []
    for split in SPLITS:
        members = [place for place, entry in enumerate(catalog.entries) if entry.split == split]
        groups = (
            (index, str(catalog.entries[place].load().traits().get(numbered_by)) if numbered_by else "")
            for index, place in enumerate(members)
            if place in sample
        )
        chosen += _ranked(split, groups, size, size)
    return chosen


def _generated(catalog: Generated, split: Split, first: int, size: int, grouped: bool, balanced: bool) -> list[Place]:
    if not grouped:
        return [Place(split, first + rank, rank) for rank in range(size)]
    groups, group_of = catalog.task.export_groups(split, catalog.controls)
    most, rest = divmod(size, len(groups)) if balanced else (size, 0)
    if rest:
        raise UserError(f"{size} {split} puzzles cannot be shared equally by the {len(groups)} of {', '.join(groups)}")
    return _ranked(split, ((index, group_of(catalog.id_of(index))) for index in count(first)), size, most)


def _ranked(split: Split, groups: Iterable[tuple[int, str]], size: int, most: int) -> list[Place]:
    """Up to `size` of the indices, and up to `most` of one group."""
    ranks: Counter[str] = Counter()
    chosen: list[Place] = []
    for index, group in groups:
        if ranks[group] < most:
            chosen.append(Place(split, index, ranks[group]))
            ranks[group] += 1
        if len(chosen) == size:
            break
    return chosen


def batches(chosen: list[Place]) -> list[Batch]:
    """Units of work, each within one split."""
    splits = [list(items) for _, items in groupby(chosen, lambda item: item.split)]
    return [items[start : start + _BATCH] for items in splits for start in range(0, len(items), _BATCH)]
