"""The settings that narrow which scenes are posed."""

from collections.abc import Iterable
from itertools import combinations
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.settings import Span, as_list
from avr_gym.families.odd_one_out.features import FEATURES, P3_FEATURES, Features, known_features
from avr_gym.families.odd_one_out.levels import LEVELS

_COMBINED_BY_DEFAULT = (1, 3)


def _terms(value: Any) -> Any:
    """Normalise names, and combinations written as "color+size"."""
    if value is None:
        return None
    given = FEATURES if value == "all" else as_list(value)
    if not isinstance(given, Iterable) or isinstance(given, dict):
        raise ValueError('must be a list of features, such as ["color", "shape+size"]')
    return tuple(sorted({"+".join(known_features(term)) for term in given}))


def _within(valid: range) -> AfterValidator:
    def check(span: tuple[int, int]) -> tuple[int, int]:
        if span[0] not in valid or span[1] not in valid:
            raise ValueError(f"the valid values are {', '.join(map(str, valid))}")
        return span

    return AfterValidator(check)


class SceneControls(LadderControls):
    features: Annotated[tuple[str, ...] | None, BeforeValidator(_terms)] = Field(
        None, description="features that occur alone and combined, fixed combinations such as color+size, or all"
    )
    exclude: Annotated[tuple[str, ...] | None, BeforeValidator(lambda value: _terms(value) or None)] = Field(
        None, description="features, or combinations of them, in which no scene differs"
    )
    feature_count: Annotated[Span, _within(range(1, len(FEATURES) + 1))] | None = Field(
        None, description="in how many features the odd item differs: a number or a range"
    )
    difficulty: Annotated[Span, _within(range(len(LEVELS)))] | None = Field(
        None, description="how slight the difference is: a level of the ladder, or a range of levels"
    )

    def allows(self, label: Features) -> bool:
        """Whether a scene that differs in just these features meets the settings that were given."""
        if self.feature_count and not self.feature_count[0] <= len(label) <= self.feature_count[1]:
            return False
        if any(set(term.split("+")) <= set(label) for term in self.exclude or ()):
            return False
        return self.features is None or "+".join(label) in self.features or set(label) <= set(self.features)

    def labels(self) -> list[Features]:
        """Every set of features that a generated scene may differ in."""
        terms = P3_FEATURES if self.features is None else self.features
        fewest, most = self.feature_count or ((1, 1) if self.features is None else _COMBINED_BY_DEFAULT)
        alone = [name for name in FEATURES if name in terms]
        labels = [label for count in range(fewest, most + 1) for label in combinations(alone, count)]
        labels += [tuple(term.split("+")) for term in terms if "+" in term]
        allowed = [label for label in dict.fromkeys(labels) if self.allows(label)]
        if not allowed:
            raise UserError(f"no scene meets {self.to_query()}; the features are {', '.join(FEATURES)}")
        return allowed
