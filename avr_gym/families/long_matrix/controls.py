"""The settings that choose among the puzzles: the dials, and the held-out regimes."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.core.settings import as_list
from avr_gym.families.long_matrix.levels import MOST_COLUMNS, NAMES, RULE_NAMES, Level, RuleName
from avr_gym.families.long_matrix.proof import check_provable
from avr_gym.families.long_matrix.rules import possible_rules

RuleNames = Annotated[
    tuple[RuleName, ...],
    Field(min_length=1),
    BeforeValidator(as_list),
    AfterValidator(lambda names: tuple(name for name in RULE_NAMES if name in names)),
]
Regime = Literal["longer_rows", "wider_range", "more_confounders"]
_DIAL_OF_REGIME = {"longer_rows": "columns", "wider_range": "range", "more_confounders": "confounders"}


class LongMatrixControls(LadderControls):
    columns: int | None = Field(None, ge=3, le=MOST_COLUMNS, description="the panels in a row")
    range: int | None = Field(None, ge=10, le=1000, description="values are whole numbers from 0 and below this")
    attributes: int | None = Field(None, ge=1, le=8, description="how many attributes follow a rule")
    confounders: int | None = Field(None, ge=0, le=30, description="how many further attributes follow none")
    rules: RuleNames | None = Field(None, description="the row rules that may occur: " + ", ".join(RULE_NAMES))
    wrap: bool | None = Field(None, description="whether row rules count modulo the range, as links always do")
    links: int | None = Field(None, ge=0, le=8, description="how many of the rules compute a value from others")
    terms: int | None = Field(None, ge=2, le=6, description="the signed terms of a link")
    reach: int | None = Field(None, ge=0, le=4, description="how many panels to the left a term may lie")
    regime: Regime | None = Field(None, description="a held-out regime: test lies beyond all of train and val")

    @model_validator(mode="after")
    def _leaves_the_regime_its_dial(self) -> Self:
        if self.regime and getattr(self, dial := _DIAL_OF_REGIME[self.regime]) is not None:
            raise ValueError(f"the regime {self.regime} sets {dial} itself, so give only one of the two")
        return self

    def played(self, level: Level, split: Split) -> Level:
        """Under the regime. No level of the ladder has more than 10 columns or 11 confounders."""
        level = level._replace(links=min(level.links, level.attributes))
        if self.regime == "wider_range":
            level = level._replace(range=997 if split == "test" else 97)
        if self.regime == "longer_rows" and split == "test":
            level = level._replace(columns=level.columns + 8)
        if self.regime == "more_confounders" and split == "test":
            level = level._replace(confounders=level.confounders + 12)
        _check(level)
        return level


def _check(level: Level) -> None:
    if (count := level.attributes + level.confounders) > len(NAMES):
        raise UserError(f"attributes and confounders make {count}, and a panel holds at most {len(NAMES)}")
    if level.row_rules and not any(possible_rules(kind, level) for kind in level.rules):
        raise UserError(f"{level.columns} steps leave a range of {level.range}: raise it, or set wrap or other rules")
    if level.links and level.reach * count + level.attributes - level.links < level.terms:
        raise UserError(f"a link has fewer than {level.terms} values to choose its terms from: raise reach")
    check_provable(level)
