"""What a rule means. This is the plain definition, to which a family's tests hold its fast paths."""

from itertools import combinations
from typing import Protocol, assert_never

from avr_gym.scene_rules.rules import (
    AllDifferent,
    AllEqual,
    And,
    AtLeast,
    Even,
    EvenRelated,
    Every,
    Exactly,
    Filter,
    InLine,
    Mirrored,
    More,
    Not,
    Odd,
    Or,
    Related,
    Rule,
)


class Scene(Protocol):
    """What a rule needs to know of a scene, whose objects are numbered from 0."""

    def __len__(self) -> int:
        """The number of objects."""

    def value(self, index: int, attribute: str) -> str:
        """The value that an object has for an attribute."""

    def related(self, first: int, relation: str, second: int) -> bool:
        """Whether an object stands in a relation to another. The two are never the same."""

    def in_line(self, first: int, second: int, third: int) -> bool:
        """Whether three different objects lie in a line."""

    def mirrored(self, axis: str) -> bool:
        """Whether the layout is its own mirror image."""


def picked(scene: Scene, wanted: Filter) -> list[int]:
    """The numbers of the objects that a filter picks.

    Args:
        scene: The scene to look in.
        wanted: The values that an object must have.
    """
    return [index for index in range(len(scene)) if all(scene.value(index, name) == value for name, value in wanted)]


def holds(rule: Rule, scene: Scene) -> bool:
    """Whether a scene follows a rule.

    Args:
        rule: Any rule in the scene's vocabulary.
        scene: The scene to judge.
    """
    match rule:
        case Not(inner):
            return not holds(inner, scene)
        case And(parts):
            return all(holds(part, scene) for part in parts)
        case Or(parts):
            return any(holds(part, scene) for part in parts)
        case Odd(parts):
            return sum(holds(part, scene) for part in parts) % 2 == 1
        case Exactly(of, number):
            return len(picked(scene, of)) == number
        case AtLeast(of, number):
            return len(picked(scene, of)) >= number
        case Even(of):
            return len(picked(scene, of)) % 2 == 0
        case More(of, than):
            return len(picked(scene, of)) > len(picked(scene, than))
        case Every(of, are):
            return set(picked(scene, of)) <= set(picked(scene, are))
        case Related(of, relation, to):
            seconds = picked(scene, to)
            return any(a != b and scene.related(a, relation, b) for a in picked(scene, of) for b in seconds)
        case EvenRelated(of, relation, to):
            seconds = picked(scene, to)
            found = [any(a != b and scene.related(a, relation, b) for b in seconds) for a in picked(scene, of)]
            return sum(found) % 2 == 0
        case AllEqual(of, attribute):
            return len({scene.value(index, attribute) for index in picked(scene, of)}) <= 1
        case AllDifferent(of, attribute):
            values = [scene.value(index, attribute) for index in picked(scene, of)]
            return len(set(values)) == len(values)
        case InLine(of):
            return any(scene.in_line(*three) for three in combinations(picked(scene, of), 3))
        case Mirrored(axis):
            return scene.mirrored(axis)
        case _:
            assert_never(rule)
