"""The settings that narrow the distribution of Raven puzzles."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.core.settings import as_list
from avr_gym.families.raven.answers import LayoutName, Name
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.rules import RULE_NAMES

ARRANGEMENTS = ("position", "number")

REGIMES = {
    "position": {"position": "constant"},
    "shape": {"shape": "constant"},
    "size": {"size": "constant"},
    "color": {"color": "constant"},
    "color_size": {"color": "constant", "size": "constant"},
    "color_shape": {"color": "constant", "shape": "constant"},
    "size_shape": {"size": "constant", "shape": "constant"},
    "color_progression": {"color": "progression"},
    "color_arithmetic": {"color": "arithmetic"},
    "color_distribute_three": {"color": "distribute_three"},
}
"""After A-I-RAVEN: in train and val these attributes follow only the rule named, and in test only the others."""

Attribute = Annotated[Literal["position", "number", "shape", "size", "color"], Name]
RuleName = Annotated[Literal[*RULE_NAMES], Name]  # type: ignore[valid-type]
RegimeName = Annotated[Literal[*REGIMES], Name]  # type: ignore[valid-type]
RuleNames = Annotated[
    tuple[RuleName, ...],
    BeforeValidator(as_list),
    AfterValidator(lambda names: tuple(name for name in RULE_NAMES if name in names)),
]


class RavenControls(LadderControls):
    layouts: Annotated[tuple[LayoutName, ...], BeforeValidator(as_list)] | None = Field(
        None, description="the layouts that may occur: " + ", ".join(LAYOUTS)
    )
    rules: dict[Attribute, RuleNames] | None = Field(None, description="for an attribute, the only rules it may follow")
    exclude: dict[Attribute, RuleNames] | None = Field(None, description="for an attribute, the rules it never follows")
    regime: RegimeName | None = Field(
        None, description="a held-out regime, whose test rules never occur in train or val"
    )

    @field_validator("layouts")
    @classmethod
    def _in_table_order(cls, layouts: Any) -> Any:
        if layouts is None or set(layouts) == set(LAYOUTS):
            return None
        if not layouts:
            raise ValueError("name at least one layout")
        return tuple(name for name in LAYOUTS if name in layouts)

    @field_validator("rules")
    @classmethod
    def _some_rule_each(cls, rules: Any) -> Any:
        if rules and not all(rules.values()):
            raise ValueError("name at least one rule for each attribute")
        return rules or None

    @field_validator("exclude")
    @classmethod
    def _without_empty_entries(cls, exclude: Any) -> Any:
        return {attribute: names for attribute, names in (exclude or {}).items() if names} or None

    def allows(self, split: Split, attribute: str, rule: str) -> bool:
        """Whether a component may have this rule.

        It has one arrangement rule, so `position` and `number` together list what that may be, and a constant
        arrangement goes by either name.
        """
        group = ARRANGEMENTS if attribute in ARRANGEMENTS else (attribute,)
        names = group if rule == "constant" else (attribute,)
        rules: dict[Any, Any] = self.rules or {}
        exclude: dict[Any, Any] = self.exclude or {}
        if any(name in rules for name in group) and not any(rule in rules.get(name, ()) for name in names):
            return False
        if any(rule in exclude.get(name, ()) for name in names):
            return False
        seen = REGIMES[self.regime].get(group[0]) if self.regime else None
        return seen is None or (rule == seen) == (split != "test")

    def allows_difficulty(self, difficulty: int) -> bool:
        return self.difficulty is None or self.difficulty[0] <= difficulty <= self.difficulty[1]
