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
    for _ in range(150):
        width, height = rng.integers(1, 14, 2).tolist()
        paths = [(rng.uniform(-5, 18, (corners, 2)) / grain).round() * grain for corners in rng.integers(1, 9, 3)]
        edges = np.concatenate([np.hstack([path, np.roll(path, -1, axis=0)]) for path in paths])
        samples, lengths = covered(edges, width, height)
        assert np.array_equal(samples.repeat(lengths).reshape(height, width), plain_cover(edges, width, height))


def test_no_edges_cover_nothing():
    assert [part.tolist() for part in covered(np.empty((0, 4)), 3, 2)] == [[0], [6]]


def test_a_window_may_have_more_samples_than_32_bits_count():
    side = 20_000
    samples, lengths = covered(np.array([[1, 0, 1, side], [3, side, 3, 0]], float), side, side)
    assert (samples @ lengths, lengths.sum()) == (2 * side * SAMPLES**2, side * side)
