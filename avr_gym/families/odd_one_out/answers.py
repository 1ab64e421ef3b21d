"""The answers that the odd-one-out environments take."""

from typing import Annotated

from pydantic import AliasChoices, Field, WithJsonSchema

from avr_gym.answers import Arguments, BBox, Choice
from avr_gym.core.boxes import BBOX_KEYS
from avr_gym.families.odd_one_out.features import FEATURE_LABELS, Features
from avr_gym.families.odd_one_out.puzzle import GRID

_CELLS = [(x / GRID, y / GRID, (x + 1) / GRID, (y + 1) / GRID) for y in range(GRID) for x in range(GRID)]
_CELL = Choice(GRID**2, first=0, places=_CELLS, noun="Cell", hint="Click the item that differs from the others.")
# Models are shown this, so it belongs to the id and stays word for word.
_CELL_SCHEMA = {"description": "from 0, row by row", "exclusiveMaximum": GRID**2, "minimum": 0, "type": "integer"}


class FeaturesAnswer(Arguments):
    """Give the features in which the odd item differs. This ends the episode."""

    bbox: BBox | None = Field(None, validation_alias=BBOX_KEYS, description="[x1, y1, x2, y2]; only reflect needs it")
    features: Annotated[Features, FEATURE_LABELS] = Field(
        validation_alias=AliasChoices("features", "character", "feature"),
        description="every feature in which the item differs from the others, and no more",
    )


class BoxAnswer(FeaturesAnswer):
    """Give the box of the odd item and the features in which it differs. This ends the episode."""

    bbox: BBox = Field(validation_alias=BBOX_KEYS)


class CellAnswer(Arguments):
    """Give the cell that holds the centre of the odd item. This ends the episode."""

    cell: Annotated[int, _CELL, WithJsonSchema(_CELL_SCHEMA)]
