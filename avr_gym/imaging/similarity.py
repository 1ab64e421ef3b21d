"""Image metrics that need no torch."""

import cv2
import numpy as np

from avr_gym.imaging.images import Image

_WINDOW = 7
_KERNEL = _WINDOW, _WINDOW
_AREA = _WINDOW**2
_REACH = _WINDOW // 2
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
    windows = (a.shape[0] - 2 * _REACH) * (a.shape[1] - 2 * _REACH)
    margin = 2 * _REACH
    box = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    a, b, difference = a[box], b[box], difference[box]

    # In the images' difference d, SSIM is (1 - mean(d)² / (mean(a)² + mean(b)² + C1)) (1 - var(d) / (var(a) + var(b)
    # + C2)). Window sums, and 49 times those of squares, fit 32-bit integers, so all before the division is exact.
    lowest, highest, _, _ = cv2.minMaxLoc(b)
    flat = lowest == highest
    sum_a, sum_b = _sums(a), np.int32(lowest * _AREA) if flat else _sums(b)
    gap = np.square(sum_a - sum_b)
    means = np.square(sum_a, out=sum_a)
    means += sum_b * sum_b
    variances = gap_variance = _AREA * _sums(np.square(difference, dtype=np.int32)) - gap
    if not flat:
        squares = np.square(a, dtype=np.int32)
        squares += np.square(b, dtype=np.int32)
        variances = _AREA * _sums(squares) - means
    scores = _closeness(gap, means, _C1)
    scores *= _closeness(gap_variance, variances, _C2)
    scores = scores[_REACH:-_REACH, _REACH:-_REACH]
    # OpenCV's sum of floats is quicker, but its last digits depend on where the array happens to lie in memory.
    return 1.0 - (scores.size - float(scores.sum(dtype=np.float64))) / windows


def _sums(values: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(values, cv2.CV_32S, _KERNEL, normalize=False)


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
