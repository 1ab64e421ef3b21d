"""The settings that choose which puzzles are posed, and what each regime holds out."""

from collections.abc import Sequence
from itertools import permutations
from typing import Literal

from pydantic import Field, field_validator

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.core.settings import Span
from avr_gym.families.bongard.levels import FEWEST_EXAMPLES, MOST_EXAMPLES, Level
from avr_gym.families.bongard.rules import language_of, named_by
from avr_gym.families.bongard.scenes import CELLS, VALUES
from avr_gym.scene_rules import AtLeast, Atom, Exactly

HELD_OUT_PAIRS = (("triangle", "solid"), ("oval", "striped"), ("box", "hollow"))
_EXTRA_OBJECTS = 2


class BongardControls(LadderControls):
    atoms: int | None = Field(None, ge=1, le=3, description="how many atoms the rule joins")
    attributes: int | None = Field(None, ge=2, le=4, description="how many of shape, fill, size and angle vary")
    kinds: int | None = Field(None, ge=1, le=5, description="how many of the five groups of atoms the language has")
    detail: int | None = Field(None, ge=1, le=3, description="the most values that an atom of the language names")
    least_detail: int | None = Field(None, ge=0, le=3, description="the fewest values that an atom of the rule names")
    mixed: bool | None = Field(None, description="whether a rule of three atoms always has both `and` and `or`")
    objects: Span | None = Field(None, description="the objects in a scene: a number or a range, within 1 to 9")
    examples: int | None = Field(None, ge=FEWEST_EXAMPLES, le=MOST_EXAMPLES, description="the examples on each side")
    twins: int | None = Field(
        None, ge=0, le=MOST_EXAMPLES, description="how many negative examples are made by one edit of a positive one"
    )
    decoys: int | None = Field(None, ge=0, le=4, description="how many simple, wrong rules the examples lean towards")
    regime: Literal["conjunction", "attribute", "objects"] | None = Field(
        None, description="what only the test split has: conjunction, attribute or objects"
    )

    @field_validator("objects")
    @classmethod
    def _fit_the_grid(cls, span: tuple[int, int] | None) -> tuple[int, int] | None:
        if span and (span[0] < 1 or span[1] > CELLS):
            raise ValueError(f"a scene holds 1 to {CELLS} objects")
        return span

    def played(self, level: Level, split: Split) -> Level:
        """Under the regime, with as many examples as the language needs."""
        if self.least_detail is not None and self.least_detail > level.detail:
            raise UserError(f"least_detail cannot be above detail, which is {level.detail} at a level that is played")
        level = level._replace(least_detail=min(level.least_detail, level.detail))
        if self.regime == "conjunction":
            if self.atoms == 1:
                raise UserError("the regime conjunction needs rules of at least 2 atoms")
            level = level._replace(atoms=max(level.atoms, 2))
        if self.regime == "objects":
            most = level.objects[1]
            if most + _EXTRA_OBJECTS > CELLS:
                raise UserError(f"the regime objects needs scenes of at most {CELLS - _EXTRA_OBJECTS} objects")
            if split == "test":
                level = level._replace(objects=(most + 1, most + _EXTRA_OBJECTS))
        needed = _examples_needed(level)
        if self.examples is not None and self.examples < needed:
            raise UserError(f"examples: to single out a rule of this language takes at least {needed} on each side")
        return level._replace(examples=max(level.examples, needed))

    def allows(self, atoms: Sequence[Atom], split: Split) -> bool:
        """Whether the regime lets a split have a rule of these atoms.

        Args:
            atoms: Those of the rule.
            split: The split that is played.
        """
        if self.regime not in ("attribute", "conjunction"):
            return True
        named = [{value for _, value in named_by(atom)} for atom in atoms]
        if self.regime == "attribute":
            counted = [values for atom, values in zip(atoms, named) if isinstance(atom, Exactly | AtLeast)]
            return any(values.intersection(VALUES["fill"]) for values in counted) == (split == "test")
        if split == "test":
            return any(a in one and b in other for one, other in permutations(named, 2) for a, b in HELD_OUT_PAIRS)
        return not any(set().union(*named).issuperset(pair) for pair in HELD_OUT_PAIRS)


def _examples_needed(level: Level) -> int:
    """The fewest examples a side with which a proof is found in a few tries.

    A random pair of examples is worth 2 of the bits that it takes to name a rule. Pairs that are chosen against rivals
    save about 14 bits in all, but no pair is worth more than 4.
    """
    literals = 2 * len(language_of(level.attributes, level.kinds, level.detail).atoms)
    bits = (literals**level.atoms).bit_length()
    return max((bits - 13) // 2, (bits + 3) // 4)
