"""Words that cannot take an answer back. One that is missing here costs a second question, and never a wrong score."""

import re

_LINKING = """
    a all an and answer are as at be been both by choice clearly conclusion elimination final for found from get give
    hence here i in is it its leave means mine my now of ok okay on option our overall putting puzzle s selection so
    submit summary taking that the their them then there therefore these they this thus to together ultimately we well
    which will with yes
    """
_DESCRIBING = """
    about across add along also alternate always among analysis appear apply around ask background bar based become
    between big black blue bottom bounding box bright brown cell center centre circle color colour column complete
    constant contain continue corner count cycle dark decrease describe diagonal differ disc distribute dot down each
    empty enclose every expected fall feature figure fill fit five fixed follow four getting goes gray green grey grid
    grow has have hexagon horizontal hue image increase inner inside into item keep large layout left level light line
    low match matrix medium middle move note number object one orange orientation outer pale panel pattern pentagon
    per pink position progress progression purple rectangle red repeat right rise rotate rotation round row rule same
    sequence set shade shape shift show shrink side single six size small square star stay step surround tag texture
    thick thin three through throughout tilt tiny top triangle two type unlike up upper value vary vertical vivid
    where while white within yellow
    """
LINKING = frozenset(_LINKING.split())
DESCRIBING = LINKING | frozenset(_DESCRIBING.split())

_WORD = re.compile(r"[^\W\d_]++")
_ENDINGS = ("s", "es", "d", "ed", "r", "er", "ly", "ing")
_SHORTEST_STEM = 3


def all_known(text: str, words: frozenset[str]) -> bool:
    """Whether each word of a text is one of some words, perhaps with an ending."""
    for word in set(_WORD.findall(text.lower())) - words:
        stems = (word.removesuffix(ending) for ending in _ENDINGS)
        if not any(len(stem) >= _SHORTEST_STEM and stem in words for stem in stems):
            return False
    return True
