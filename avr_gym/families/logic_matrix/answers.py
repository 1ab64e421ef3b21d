"""A panel as an answer: how it is read, sampled, compared and entered."""

import re
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, model_validator

from avr_gym.answers import Arguments, Kind, Widget
from avr_gym.core.errors import ActionError
from avr_gym.core.task import Task
from avr_gym.families.logic_matrix.lattice import LATTICES, LAYERS, mask_of, members, names

_FORM = Path(__file__).with_name("form.js"), Path(__file__).with_name("form.css")
_LONGEST_LAYER = 2000
_DASH = re.compile(r" ?[-–—] ?")
_SEPARATOR = re.compile(r"[\s,;*`]+")
_LINE_WORDS = re.compile(r"\b(?:column|col|row) ?")
_EXAMPLES = {"dots": "b2", "shapes": "b2", "edges": "a1-b1, between neighbouring points", "lines": "b or 2"}
_OTHER_KEYS = {"dot": "dots", "shape": "shapes", "diamonds": "shapes", "edge": "edges", "line": "lines"}


@cache
def _spellings(layer: str) -> dict[str, str]:
    """An edge may be written from either end, and without its dash."""
    ends = {name: name.split("-") for name in names(layer, LATTICES[-1])}
    return {dash.join(order): name for name in ends for order in (ends[name], ends[name][::-1]) for dash in ("-", "")}


def _read(layer: str, given: Any) -> tuple[str, ...]:
    """The members in a list or a text, each once and in the lattice's order."""
    items = given if isinstance(given, list | tuple) else [] if given is None else [given]
    if len(items) > _LONGEST_LAYER or not all(isinstance(item, str | int) for item in items):
        raise ValueError(f"must be a list of names such as {_EXAMPLES[layer]}")
    text = ",".join(map(str, items)).lower()
    if len(text) > _LONGEST_LAYER:
        raise ValueError(f"is longer than {_LONGEST_LAYER} characters")
    text = _LINE_WORDS.sub("", text) if layer == "lines" else _DASH.sub("-", text)
    words = [] if text == "none" else [word for word in _SEPARATOR.split(text) if word]
    for number, word in enumerate(words, 1):
        if word not in _spellings(layer):
            raise ValueError(f"item {number} is not a name such as {_EXAMPLES[layer]}")
    found = {_spellings(layer)[word] for word in words}
    return tuple(name for name in names(layer, LATTICES[-1]) if name in found)


class PanelKind(Kind):
    """Its values are whole `PanelAnswer`s."""

    def tidied(self, given: Any) -> Any:
        keys = [_OTHER_KEYS.get(key.lower(), key.lower()) for key in given]
        if any(keys.count(layer) > 1 for layer in LAYERS):
            raise ActionError("Give each layer once.")
        return dict(zip(keys, given.values()))

    def sample(self, task: Task, rng: np.random.Generator) -> dict[str, list[str]]:
        layer = LAYERS[rng.integers(len(LAYERS))]
        return {layer: [name for name in names(layer, LATTICES[0]) if rng.random() < 0.5]}

    def agreement(self, first: Any, second: Any) -> float:
        """The share of equal layers, among those that either fills."""
        filled = first.layers() | second.layers()
        same = [getattr(first, layer) == getattr(second, layer) for layer in filled]
        return sum(same) / len(same) if same else 1.0

    def widget(self, task: Task) -> Widget:
        return Widget("lattice", form_options(LAYERS, LATTICES[0]), _FORM)


def form_options(layers: Iterable[str], lattice: int) -> dict[str, Any]:
    """For the form: each member of each layer with its name, and its first and last point."""
    boards = {
        layer: [[name, on[0], on[-1]] for name, on in zip(names(layer, lattice), members(layer, lattice))]
        for layer in layers
    }
    return {"lattice": lattice, "boards": boards}


class PanelAnswer(Arguments):
    """Submit the members of the missing panel, layer by layer. This ends the episode."""

    answer_kind = PanelKind()

    dots: Annotated[tuple[str, ...], BeforeValidator(partial(_read, "dots"))] = ()
    shapes: Annotated[tuple[str, ...], BeforeValidator(partial(_read, "shapes"))] = ()
    edges: Annotated[tuple[str, ...], BeforeValidator(partial(_read, "edges"))] = ()
    lines: Annotated[tuple[str, ...], BeforeValidator(partial(_read, "lines"))] = ()

    @model_validator(mode="after")
    def _names_a_layer(self) -> "PanelAnswer":
        if not self.model_fields_set:
            raise ValueError(f"give at least one of {', '.join(LAYERS)}")
        return self

    @classmethod
    def keys(cls) -> set[str]:
        return {*LAYERS, *_OTHER_KEYS}

    def layers(self) -> dict[str, tuple[str, ...]]:
        """Those that have members."""
        return {layer: getattr(self, layer) for layer in LAYERS if getattr(self, layer)}

    def masks(self, lattice: int) -> dict[str, int]:
        """Its layers, without the members that lie off a lattice."""
        return {layer: mask_of(given, layer, lattice) for layer, given in self.layers().items()}
