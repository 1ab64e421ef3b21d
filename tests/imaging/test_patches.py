import cv2
import numpy as np

from avr_gym.imaging import patches


def drawings():
    """Faint and strong blots, which come near each other and the image's edges in every way."""
    rng = np.random.default_rng(0)
    for _ in range(400):
        height, width = rng.integers(1, 50), patches.BLOCK * rng.integers(1, 10)
        image = np.full((height, width, 3), rng.integers(50, 200, 3), np.uint8)
        for _ in range(rng.integers(7)):
            y, x, high, wide = rng.integers([height, width, 8, 8])
            blot = image[y : y + high + 1, x : x + wide + 1, rng.integers(3) :]
            blot += rng.integers(rng.choice([2, 3, 9]), size=blot.shape, dtype=np.uint8)
        yield image[::-1] if rng.integers(2) else image


def test_edges_of_the_patches_are_those_of_the_whole():
    def canny(image):
        return cv2.Canny(image, 3.5, 7)

    for image in drawings():
        assert np.array_equal(patches.traced(image, canny), canny(image))


def test_new_colours_of_the_ink_are_those_of_the_whole():
    def recolor(image):
        return image * np.array([3, 5, 7], np.uint8)

    for image in drawings():
        assert np.array_equal(patches.recolored(image, recolor), recolor(image))
