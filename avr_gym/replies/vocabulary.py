"""Words that cannot take an answer back. One that is missing here costs a second question, and never a wrong score."""

import re

_LINKING = """
    a all an and answer are as at be been both by choice clearly conclusion elimination final for found from get give
    hence here i in is it its leave means mine my now of ok okay on option our overall putting puzzle s selection so
    submit summary taking that the their them then there therefore these they this thus to together ultimately we well
    which will with yes
    """
_DESCRIBING = """
    about above across add along also alternate always among analysis angle appear apply around ask attribute
    background bar based become below between big black blue bottom bounding box bright brown cell center centre chain
    circle clockwise color colour column combine complete condition constant contain continue copy corner count crease
    crop cyan cycle dark decrease delete describe diagonal diamond differ difference digit direction disc distribute
    dot down each edge eight empty enclose equal even every exactly expected fall farthest feature figure fill fit
    five fixed flag flap flip fold follow four getting goes gray green grey grid grow has have hexagon hole hollow
    horizontal hue image increase inner input inside intersection into item keep label large largest lattice layer
    layout lead least left level light line link low magenta mark maroon match matrix medium middle minus mirror
    modulo move nearest negative nine noise note number object one opened orange orientation outer outline output oval
    pale panel paper pattern pentagon per piece pink place plus point position positive progress progression punch
    purple query ray recolor recolour rectangle red relation remove repeat right rise rotate rotation round row rule
    same scene sequence set seven shade shape sheet shift show shrink side single six size slide small smallest solid
    square star stay step stripe sum surround symmetric tag texture thick thin three through throughout tile tilt tiny
    top touch transformation triangle turn two type unchanged unfold union unlike up upper upright use value vary
    vertical vivid where while white within xor yellow zero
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
