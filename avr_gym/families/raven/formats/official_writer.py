"""Writes a puzzle as the official generator saves one, so that existing RAVEN code reads it unchanged."""

import io
import json
import zipfile
from functools import cache

import cv2
import numpy as np

from avr_gym.core.errors import UserError
from avr_gym.core.randomness import SPLIT_OF_DIGIT, Split
from avr_gym.core.task import Place
from avr_gym.families.raven.drawing import draw_panels
from avr_gym.families.raven.formats.official import ATTRIBUTE_NAMES, CONSTANT_ARRANGEMENT, STRUCTURES
from avr_gym.families.raven.layouts import ANGLES, GREYS, LAYOUTS, Slot
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.puzzle import Label, PixelPuzzle, RavenPuzzle, described
from avr_gym.families.raven.rules import RULE_NAMES
from avr_gym.families.raven.sprites import SIDE, sprite

_META_COLUMNS = (*(name.title() for name in RULE_NAMES), *ATTRIBUTE_NAMES.values())
_META_STRUCTURE = (
    *("Singleton", "Left_Right", "Up_Down", "Out_In", "Left", "Right", "Up", "Down", "Out", "In", "Grid"),
    *("Center_Single", "Distribute_Four", "Distribute_Nine", "Left_Center_Single", "Right_Center_Single"),
    *("Up_Center_Single", "Down_Center_Single", "Out_Center_Single", "In_Center_Single", "In_Distribute_Four"),
)
_UNIFORM, _MIXED = 3, 0


def files(_: object, loaded: RavenPuzzle | PixelPuzzle, place: Place) -> dict[str, bytes]:
    """The npz and the xml file of a puzzle, by their paths."""
    puzzle = described(loaded)
    if puzzle is None:
        raise UserError(f"{loaded.id} cannot be described without its .xml")
    stem = file_stem(puzzle.layout, place.split, place.rank)
    return {f"{stem}.npz": to_npz(puzzle), f"{stem}.xml": to_xml(puzzle)}


def file_stem(layout: str, split: Split, rank: int) -> str:
    """The path of a layout's rank-th puzzle of a split, numbered so that k mod 10 gives the split."""
    digits = [digit for digit, name in enumerate(SPLIT_OF_DIGIT) if name == split]
    tens, place = divmod(rank, len(digits))
    return f"{LAYOUTS[layout].folder}/RAVEN_{10 * tens + digits[place]}_{split}"


def to_npz(puzzle: RavenPuzzle) -> bytes:
    name, parts = STRUCTURES[puzzle.layout]
    structure = ["Scene", name, *(word for part in parts for word in (*part, "/", "/")), "/", "/"]
    meta_matrix = np.zeros((8, len(_META_COLUMNS)), np.uint8)
    for row, label in zip(meta_matrix, puzzle.rules):
        row[[_META_COLUMNS.index(word) for word in (label.rule.title(), *_attribute(label).split("/"))]] = 1
    arrays = {
        "target": np.array(puzzle.target, np.int64),
        "predict": np.array([puzzle.target], np.int64),
        "image": draw_panels([*puzzle.shown_context, *puzzle.shown_choices]),
        "meta_matrix": meta_matrix,
        "meta_structure": np.array([word in structure for word in _META_STRUCTURE], np.uint8),
        "meta_target": meta_matrix.max(axis=0),
        "structure": np.array(structure, "S"),
    }
    # As np.savez_compressed, but at the fastest level, which takes a third of the time.
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def to_xml(puzzle: RavenPuzzle) -> bytes:
    """Built as text, since every value comes from our own tables and none needs escaping."""
    components = LAYOUTS[puzzle.layout].components
    uniform = [
        all(len({item[1:] for item in panel.part(component)}) == 1 for panel in puzzle.context)
        for component in components
    ]
    panels = "".join(_panel(panel, uniform) for panel in (*puzzle.context, *puzzle.choices))
    groups = ""
    for index in range(len(components)):
        labels = [label for label in puzzle.rules if label.component == index]
        rules = "".join(f'<Rule attr="{_attribute(label)}" name="{label.rule.title()}" />' for label in labels)
        groups += f'<Rule_Group id="{index}">{rules}</Rule_Group>'
    return f"<Data><Panels>{panels}</Panels><Rules>{groups}</Rules></Data>".encode()


def _attribute(label: Label) -> str:
    whole = label.attribute in ("number", "position") and label.rule == "constant"
    return CONSTANT_ARRANGEMENT if whole else ATTRIBUTE_NAMES[label.attribute]


def _panel(panel: Panel, uniform: list[bool]) -> str:
    layout, (name, parts) = LAYOUTS[panel.layout], STRUCTURES[panel.layout]
    text = ""
    for index, (component, (component_name, layout_name)) in enumerate(zip(layout.components, parts)):
        items = panel.part(component)
        entities = "".join([_entity(layout.slots[item.position], item) for item in items])
        text += (
            f'<Component id="{index}" name="{component_name}"><Layout Number="{len(items) - 1}" '
            f'Position="[{", ".join(map(_box, component.slots))}]" '
            f'Uniformity="{_UNIFORM if uniform[index] else _MIXED}" name="{layout_name}">{entities}'
            "</Layout></Component>"
        )
    return f'<Panel><Struct name="{name}">{text}</Struct></Panel>'


def _entity(slot: Slot, item: Item) -> str:
    return (
        f'<Entity Angle="{ANGLES.index(item.angle)}" Color="{item.color}" Size="{item.size}" Type="{item.shape + 1}" '
        f'bbox="{_box(slot)}" {_silhouette(slot, item.shape, item.size, item.angle)} />'
    )


@cache
def _box(slot: Slot) -> str:
    return json.dumps([slot.y, slot.x, slot.width, slot.width])


@cache
def _silhouette(slot: Slot, shape: int, size: int, angle: int) -> str:
    """`mask`: runs of solid pixels, as (start from 1, length). `real_bbox`: their centre y, x, height and width."""
    drawn = sprite(slot, shape, size, angle)
    solid = np.zeros((SIDE, SIDE), np.int8)
    solid[drawn.region] = drawn.shades[len(GREYS) - 1] == 0
    runs = np.flatnonzero(np.diff(solid.ravel(), prepend=0, append=0)) + 1
    runs[1::2] -= runs[::2]
    left, top, width, height = cv2.boundingRect(solid.view(np.uint8))
    box = [round(side / SIDE, 4) for side in (top + (height - 1) / 2, left + (width - 1) / 2, height, width)]
    return f'mask="[{",".join(map(str, runs.tolist()))}]" real_bbox="{box}"'
