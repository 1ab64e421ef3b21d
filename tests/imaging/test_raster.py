from itertools import pairwise

import numpy as np
import pytest

from avr_gym.imaging.raster import SAMPLES, covered


def plain_cover(edges, width, height):
    """Add up, for every sample, the edges that pass on its left."""
    y, x = np.mgrid[: height * SAMPLES, : width * SAMPLES] + 0.5
    winding = np.zeros(x.shape)
    for x1, y1, x2, y2 in edges * SAMPLES:
        if y1 != y2:
            passes = (min(y1, y2) <= y) & (y < max(y1, y2)) & (x1 + (y - y1) * (x2 - x1) / (y2 - y1) <= x)
            winding += np.sign(y2 - y1) * passes
    return (winding != 0).reshape(height, SAMPLES, width, SAMPLES).sum(axis=(1, 3))


@pytest.mark.parametrize("grain", [1 / 8, 1 / 1024], ids=["corners on the samples", "corners anywhere"])
def test_runs_are_the_samples_that_tangled_paths_wind_around(grain):
    rng = np.random.default_rng(0)
    for _ in range(50):
        outlines, windows = [], []
        for left, top, width, height in rng.integers((-3, -3, 1, 1), (4, 4, 14, 14), (3, 4)).tolist():
            paths = [(rng.uniform(-5, 18, (count, 2)) / grain).round() * grain for count in rng.integers(1, 9, 3)]
            outlines.append(np.concatenate([np.hstack([path, np.roll(path, -1, axis=0)]) for path in paths]))
            windows.append((left, top, left + width, top + height))
        samples, lengths, firsts = covered([edges / 2 for edges in outlines], 2, windows)
        for edges, (x1, y1, x2, y2), (first, end) in zip(outlines, windows, pairwise(firsts), strict=True):
            cover = samples[first:end].repeat(lengths[first:end]).reshape(y2 - y1, x2 - x1)
            assert np.array_equal(cover, plain_cover(edges - (x1, y1) * 2, x2 - x1, y2 - y1))


def test_no_edges_cover_nothing():
    samples, lengths, _ = covered([np.empty((0, 4))], 1, [(0, 0, 3, 2)])
    assert samples.repeat(lengths).tolist() == [0] * 6


def test_a_window_may_have_more_samples_than_32_bits_count():
    """The bar is in the last rows, where the numbers are largest. One through all rows would touch 2 GB."""
    side, top = 20_000, 19_900
    samples, lengths, _ = covered([np.array([[1, top, 1, side], [3, side, 3, top]], float)], 1, [(0, 0, side, side)])
    assert (samples @ lengths, lengths.sum()) == (2 * (side - top) * SAMPLES**2, side * side)
    assert (samples[0], lengths[:2].sum()) == (0, top * side + 1)


def test_more_pixels_than_32_bits_count_are_refused():
    with pytest.raises(OverflowError):
        covered([np.empty((0, 4))] * 2, 1, [(0, 0, 2**15, 2**15)] * 2)
