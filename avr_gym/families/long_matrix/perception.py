"""Reads the values of a matrix from its pixels."""

from functools import lru_cache

from avr_gym.families.long_matrix.drawing import Layout, faces_of, layout_of, shown_tokens
from avr_gym.families.long_matrix.levels import Level
from avr_gym.families.long_matrix.rules import Values
from avr_gym.families.long_matrix.wording import by_attribute
from avr_gym.imaging.images import Image


def see_matrix(image: Image, level: Level) -> Values | None:
    """The values in a picture, with 0 in the missing panel, or None if it is not a picture of this level."""
    layout = layout_of(level)
    x1, y1, x2, y2 = layout.window()
    seen = []
    for attribute, _, _, x, y in shown_tokens(layout):
        known = _values_by_face(layout, attribute if layout.style == "pictures" else 0)
        value = known.get(image[y + y1 : y + y2, x + x1 : x + x2].tobytes())
        if value is None:
            return None
        seen.append(value)
    return by_attribute([seen[start : start + layout.tokens] for start in range(0, len(seen), layout.tokens)], level)


@lru_cache(maxsize=24)
def _values_by_face(layout: Layout, attribute: int) -> dict[bytes, int]:
    faces = faces_of(layout, attribute)
    return {faces[value].tobytes(): value for value in range(layout.range)}
