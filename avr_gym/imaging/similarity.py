"""Image metrics that need no torch."""

import cv2
import numpy as np

from avr_gym.imaging.images import Image

_WINDOW = 7
_AREA = _WINDOW**2
_MARGIN = _WINDOW - 1
# The stabilising constants of SSIM, scaled to go with window sums in place of means and sample variances.
_C1 = np.float32((0.01 * 255) ** 2 * _AREA**2)
_C2 = np.float32((0.03 * 255) ** 2 * _AREA * (_AREA - 1))


def ssim(a: Image, b: Image) -> float:
    """SSIM of two grey images, equal to scikit-image's with `data_range=255` within 1e-6.

    A window in which the images are equal scores exactly 1, so only the box around their differences is computed.
    """
    difference = cv2.absdiff(a, b)
    left, top, width, height = cv2.boundingRect(difference)
    if not width:
        return 1.0
    windows = (a.shape[0] - _MARGIN) * (a.shape[1] - _MARGIN)
    rows = slice(max(top - _MARGIN, 0), top + height + _MARGIN)
    columns = slice(max(left - _MARGIN, 0), left + width + _MARGIN)
    a, b = a[rows, columns], b[rows, columns]
    lowest, highest, _, _ = cv2.minMaxLoc(b)
    scores = _scores_on_grey(a, int(lowest)) if lowest == highest else _scores(a, b, difference[rows, columns])
    height, width = a.shape
    step = scores.itemsize
    whole = np.ndarray((height - _MARGIN, width - _MARGIN), np.float32, scores, strides=((width + 1) * step, step))
    # OpenCV's sum of floats is quicker, but its last digits depend on where the array happens to lie in memory.
    return 1.0 - (whole.size - float(np.add.reduce(whole, None, np.float64))) / windows


def _scores(a: Image, b: Image, difference: np.ndarray) -> np.ndarray:
    """The SSIM of each window, in the order of `_window_sums`.

    In the images' difference d, it is (1 - mean(d)² / (mean(a)² + mean(b)² + C1)) (1 - var(d) / (var(a) + var(b) +
    C2)). Window sums, and 49 times those of squares, fit 32-bit integers, so all before the division is exact. Arrays
    are reused and dropped early, since the time goes to memory.
    """
    (totals_a, squares), (totals_b, squares_b) = _integrals(a), _integrals(b)
    squares += squares_b
    sums_a, sums_b = _window_sums(totals_a), _window_sums(totals_b)
    gap = np.subtract(sums_a, sums_b, out=squares_b.ravel()[: len(sums_a)])
    gap *= gap
    means = np.square(sums_a, out=sums_a)
    means += np.square(sums_b, out=sums_b)
    del totals_b, sums_b
    variances, scores = _variances(squares, means), _closeness(gap, means, _C1)
    del totals_a, sums_a, means
    scores *= _closeness(_variances(_integrals(difference)[1], gap), variances, _C2)
    return scores


def _scores_on_grey(a: Image, grey: int) -> np.ndarray:
    """`_scores` where the second image is all of one grey, so that the difference varies as the first image does."""
    totals, squares = _integrals(a)
    sums = _window_sums(totals)
    gap = sums - grey * _AREA
    gap *= gap
    means = np.square(sums, out=sums)
    variances = _variances(squares, means)
    means += (grey * _AREA) ** 2
    scores = _closeness(gap, means, _C1)
    del totals, sums, means, gap
    scores *= _closeness(variances, variances, _C2)
    return scores


def _integrals(image: Image) -> tuple[np.ndarray, np.ndarray]:
    """Of the values and of their squares. Those of a large image wrap around, which leaves their differences right."""
    return cv2.integral2(image, None, None, cv2.CV_32S, cv2.CV_32S)


def _window_sums(integral: np.ndarray) -> np.ndarray:
    """Overwrites an integral image with its window sums, in one long row. The last 7 of each row are no windows."""
    below, cells = _WINDOW * integral.shape[1], integral.ravel()
    strips = cells[below:] - cells[:-below]
    return np.subtract(strips[_WINDOW:], strips[:-_WINDOW], out=cells[: len(strips) - _WINDOW])


def _variances(integral_of_squares: np.ndarray, squared_sums: np.ndarray) -> np.ndarray:
    variances = _window_sums(integral_of_squares)
    variances *= _AREA
    variances -= squared_sums
    return variances


def _closeness(gap: np.ndarray, scale: np.ndarray, constant: np.float32) -> np.ndarray:
    ratio = scale.astype(np.float32)
    ratio += constant
    np.divide(gap.astype(np.float32), ratio, out=ratio)
    return np.subtract(1, ratio, out=ratio)


def ink_iou(a: Image, b: Image) -> float:
    """Σ min / Σ max of the ink of two grey images on white, so that a wrong grey counts as well as a wrong outline."""
    paper = 255 * a.size
    union = paper - cv2.sumElems(cv2.min(a, b))[0]
    return (paper - cv2.sumElems(cv2.max(a, b))[0]) / union if union else 1.0
