"""Reads the official folders of RAVEN, I-RAVEN and RAVEN-FAIR: pixels in npz files, descriptions in xml files."""

import io
import json
import os
import re
import zipfile
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from avr_gym.core.errors import UserError
from avr_gym.core.limits import MAX_PUZZLE_BYTES, check_size
from avr_gym.core.randomness import Split, split_of, stable_hash
from avr_gym.families.raven.choices import CHOICES
from avr_gym.families.raven.drawing import draw_panels
from avr_gym.families.raven.generator import split_of_context
from avr_gym.families.raven.layouts import ANGLES, GREYS, LAYOUT_OF_FOLDER, LAYOUTS, SHAPES, SIZES, Component
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.puzzle import Label, PixelPuzzle, RavenPuzzle, check_answer, checked_readings, labels_of
from avr_gym.families.raven.rules import RULE_NAMES
from avr_gym.families.raven.sprites import SIDE
from avr_gym.imaging.images import Image
from avr_gym.imaging.similarity import ink_iou
from avr_gym.runtime.files import blame

STRUCTURES = {
    "singleton_center": ("Singleton", (("Grid", "Center_Single"),)),
    "grid_2x2": ("Singleton", (("Grid", "Distribute_Four"),)),
    "grid_3x3": ("Singleton", (("Grid", "Distribute_Nine"),)),
    "left_right": ("Left_Right", (("Left", "Left_Center_Single"), ("Right", "Right_Center_Single"))),
    "up_down": ("Up_Down", (("Up", "Up_Center_Single"), ("Down", "Down_Center_Single"))),
    "out_in": ("Out_In", (("Out", "Out_Center_Single"), ("In", "In_Center_Single"))),
    "out_in_grid": ("Out_In", (("Out", "Out_Center_Single"), ("In", "In_Distribute_Four"))),
}
"""For each layout: the name of its Struct, and of each Component with its Layout."""

LAYOUT_OF_NAMES = {tuple(name for _, name in parts): layout for layout, (_, parts) in STRUCTURES.items()}

ATTRIBUTE_NAMES = {"number": "Number", "position": "Position", "shape": "Type", "size": "Size", "color": "Color"}
CONSTANT_ARRANGEMENT = "Number/Position"
ATTRIBUTE_OF_NAME = {name: ours for ours, name in ATTRIBUTE_NAMES.items()} | {CONSTANT_ARRANGEMENT: "position"}


PANELS = 8 + CHOICES
_NAME = re.compile(r"(?:^|/)raven_\d+_\w+\.\w+$", re.I)
_DIRECTORY_BYTES = 1024
_HEADER_BYTES = 10_000
_LEAST_AGREEMENT = 0.7
"""Ink IoU of a file's pixels and its redrawn xml. Another puzzle's is far below; another OpenCV's lines are above."""


def is_named_as_puzzle(name: str) -> bool:
    return _NAME.search(name) is not None


def layout_of_folder(folder: str) -> str:
    return LAYOUT_OF_FOLDER.get(folder, "")


def checksum(path: str) -> bytes:
    """The CRC of the pixels, as the end of the archive lists it, so that copies are found without unpacking any file.

    It is empty if it is not there; loading the file tells what is wrong.
    """
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            file.seek(-_DIRECTORY_BYTES, os.SEEK_END)
            end = file.read(_DIRECTORY_BYTES)
    except OSError:
        return b""
    name = end.rfind(b"image.npy")
    return end[name - 30 : name - 26] if name >= 30 else b""


def fingerprint(path: Path) -> int:
    return stable_hash(_read_npz(path)[0].tobytes())


def load(root: Path, npz: str, xml: str | None, split: Split | None) -> RavenPuzzle | PixelPuzzle:
    """With no `split`, the puzzle gets the one that the generator would give it."""
    pixels, target = _read_npz(root / npz)
    name = npz[:-4]
    if xml is None:
        plain = PixelPuzzle(name, split or split_of(pixels.tobytes()), pixels, target)
        if split or plain.described is None:
            return plain
        return replace(plain, split=split_of_context(plain.described.context, plain.described.readings))
    with blame(root / xml, "a RAVEN xml file"):
        check_size(root / xml, MAX_PUZZLE_BYTES)
        data = ElementTree.fromstring((root / xml).read_bytes())
        panels = tuple(_panel(element) for element in data.iterfind("Panels/Panel"))
        if len(panels) != PANELS:
            raise UserError(f"it has {len(panels)} elements Data/Panels/Panel, where a RAVEN puzzle has {PANELS}")
        context, choices = panels[:8], panels[8:]
        readings = checked_readings(context)
        if ink_iou(draw_panels(panels).reshape(-1, SIDE), pixels.reshape(-1, SIDE)) < _LEAST_AGREEMENT:
            raise UserError("it describes other panels than its .npz shows")
        rules = _labels(data) or labels_of(readings)
        split = split or split_of_context(context, readings)
        puzzle = RavenPuzzle(name, split, context, choices[target], rules, (choices, target), False, pixels, readings)
        check_answer(puzzle)
        return puzzle


def _read_npz(path: Path) -> tuple[Image, int]:
    with blame(path, "a RAVEN npz file"):
        check_size(path, MAX_PUZZLE_BYTES)
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
            pixels, target = (_read_array(archive, key) for key in ("image", "target"))
        if pixels.shape != (PANELS, SIDE, SIDE) or pixels.dtype != np.uint8:
            raise UserError(f"its image is {pixels.dtype} {pixels.shape}, where RAVEN's is uint8 (16, 160, 160)")
        if target.size != 1 or target.dtype.kind not in "iu" or not 0 <= target.item() < CHOICES:
            raise UserError(f"its target must be one whole number from 0 to {CHOICES - 1}")
        return np.ascontiguousarray(pixels), target.item()


def _read_array(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    """Unlike `np.load`, this never allocates what a damaged header asks for, and cannot run a pickle."""
    if f"{key}.npy" not in archive.namelist():
        raise UserError(f"it has no array {key!r}, so it is no RAVEN puzzle")
    with archive.open(f"{key}.npy") as member:
        data = member.read(MAX_PUZZLE_BYTES + 1)
    if len(data) > MAX_PUZZLE_BYTES:
        raise UserError(f"its array {key!r} is over the limit of {MAX_PUZZLE_BYTES:,} bytes")
    shape, fortran, dtype, start = _header(data[:_HEADER_BYTES].partition(b"\n")[0] + b"\n", key)
    return np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if fortran else "C")


@lru_cache(maxsize=8)
def _header(line: bytes, key: str) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    """What the first line of an array's file says, and where its data start. All files of a data set share it."""
    file, npy = io.BytesIO(line), np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    try:
        return *read(file), file.tell()
    except Exception as error:  # NumPy evaluates the header as Python, which can fail in any way.
        raise UserError(f"the header of its array {key!r} is damaged") from error


def _panel(element: ElementTree.Element) -> Panel:
    parts = element.findall("Struct/Component/Layout")
    layout = LAYOUT_OF_NAMES.get(tuple(part.get("name", "") for part in parts))
    if layout is None:
        raise UserError(f"a panel has the layouts {[part.get('name') for part in parts]}, which RAVEN does not have")
    items = [
        _item(component, *[entity.get(name, "") for name in ("bbox", "Type", "Size", "Color", "Angle")])
        for component, part in zip(LAYOUTS[layout].components, parts)
        for entity in part.findall("Entity")
    ]
    if len({item.position for item in items}) < len(items):
        raise UserError("a panel has two objects in one slot")
    return Panel(layout, tuple(sorted(items)))


@lru_cache(maxsize=256)
def _item(component: Component, bbox: str, shape: str, size: str, color: str, angle: str) -> Item:
    """The choices of a puzzle repeat most of their objects."""
    return Item(
        _position(component, bbox),
        _level("Type", shape, len(SHAPES), first=1),
        _level("Size", size, len(SIZES)),
        _level("Color", color, len(GREYS)),
        ANGLES[_level("Angle", angle, len(ANGLES))],
    )


@lru_cache(maxsize=256)
def _position(component: Component, bbox: str) -> int:
    box = json.loads(bbox or "null")
    for position, slot in zip(component.positions, component.slots):
        if isinstance(box, list) and box[:2] == [slot.y, slot.x]:
            return position
    raise UserError(f"an Entity has the bbox {bbox[:40]!r}, which is no slot of its layout")


def _level(name: str, text: str, levels: int, first: int = 0) -> int:
    if not (text.isdecimal() and first <= int(text) < first + levels):
        raise UserError(f"an Entity has {name}={text[:20]!r}, where RAVEN has {first} to {first + levels - 1}")
    return int(text) - first


def _labels(data: ElementTree.Element) -> tuple[Label, ...]:
    labels = []
    for index, group in enumerate(data.iterfind("Rules/Rule_Group")):
        for rule in group.iterfind("Rule"):
            attribute, name = ATTRIBUTE_OF_NAME.get(rule.get("attr", "")), rule.get("name", "").lower()
            if attribute is None or name not in RULE_NAMES:
                raise UserError(f"it has the Rule {rule.attrib}, which RAVEN does not have")
            labels.append(Label(index, attribute, name))
    return tuple(labels)
