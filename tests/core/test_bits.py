import numpy as np
import pytest

from avr_gym.core.bits import packed, set_bits, unpacked


@pytest.mark.parametrize("columns", [0, 1, 57, 64, 65, 128])
@pytest.mark.parametrize("order", "CF")
def test_rows_come_back_from_their_bits(columns, order):
    numbers = np.array(np.random.default_rng(columns).integers(3, size=(5, columns)), order=order)
    bits = packed(numbers)
    assert bits.shape == (5, -(-columns // 64))
    assert np.array_equal(unpacked(bits, columns), numbers != 0)
    word, bit = set_bits(bits[0])
    assert np.array_equal(64 * word + bit, np.flatnonzero(numbers[0]))
