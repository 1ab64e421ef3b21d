"""Rows of truth values as bits, 64 to a number, so that a proof works on many of them at once."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]


def packed(truths: NDArray[np.bool_] | NDArray[np.integer]) -> Bits:
    """The last axis as bits, set where it is not 0, and filled up with zeros."""
    data = np.packbits(truths.astype(np.bool_, copy=False), axis=-1)
    if data.shape[-1] % 8 or not data.flags.c_contiguous:
        given, data = data, np.zeros((*data.shape[:-1], -(-data.shape[-1] // 8) * 8), np.uint8)
        data[..., : given.shape[-1]] = given
    return data.view(np.uint64)


def unpacked(bits: Bits, columns: int | None = None) -> NDArray[np.bool_]:
    """The reverse of `packed`. Without `columns`, the filling stays."""
    return np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), axis=-1, count=columns).view(np.bool_)


def set_bits(words: Bits) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each bit that is set in a flat array, the place of its word and its column in that."""
    return np.divmod(np.flatnonzero(unpacked(words)), 64)
