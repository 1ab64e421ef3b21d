"""The answers that the odd-one-out environments take."""

from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, WithJsonSchema

from avr_gym.core.boxes import BBOX_KEYS, BBox
from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Arguments, Whole
from avr_gym.families.odd_one_out.features import FEATURES, Features, read_features, stated_features
from avr_gym.families.odd_one_out.puzzle import GRID

_FEATURE_KEYS = ("features", "character", "feature")
FeatureNames = Annotated[
    Features,
    BeforeValidator(read_features),
    WithJsonSchema({"type": "array", "items": {"type": "string", "enum": list(FEATURES)}}),
    Field(
        validation_alias=AliasChoices(*_FEATURE_KEYS),
        description="every feature in which the item differs from the others, and no more",
    ),
]


class FeaturesAnswer(Arguments):
    """Give the features in which the odd item differs. This ends the episode."""

    bbox: BBox | None = Field(None, validation_alias=BBOX_KEYS, description="[x1, y1, x2, y2]; only reflect needs it")
    features: FeatureNames

    @classmethod
    def from_bare(cls, value: Any, announced: bool) -> dict[str, Any] | None:
        """Bare words are an answer only if every one of them names a feature."""
        try:
            names = stated_features(value)
        except (ActionError, ValueError):
            return None
        # A remark in brackets is left to the reader, which weighs it like any words after an answer.
        known = names and names[-1] in FEATURES and "(" not in value
        return {"features": names} if known else None

    @classmethod
    def tidied(cls, given: dict[str, Any]) -> dict[str, Any]:
        key = next((key for key in _FEATURE_KEYS if key in given), "")
        names = given.get(key)
        if isinstance(names, list) and all(name in FEATURES for name in names):
            return given
        if isinstance(names, str) or (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            return given | {key: stated_features(names)}
        return given


class BoxAnswer(FeaturesAnswer):
    """Give the box of the odd item and the features in which it differs. This ends the episode."""

    bbox: BBox = Field(validation_alias=BBOX_KEYS)


class CellAnswer(Arguments):
    """Give the cell that holds the centre of the odd item. This ends the episode."""

    cell: Whole = Field(ge=0, lt=GRID**2, description="from 0, row by row")
