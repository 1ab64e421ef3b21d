"""Every test and action of the language. The generator draws from these lists, and the proof goes through them."""

from functools import cache, lru_cache
from typing import NamedTuple

from avr_gym.families.arc.rules import AWAY, EXTREMES, TO_EDGE, TOWARDS, Action, Ref, Test

DISTANCES = (1, 2, 3, 4)
_HOLE, _EDGE = Test("hole"), Test("edge")


class Cast(NamedTuple):
    """The colours and shapes that a rule may name, and whether there is a key."""

    colors: tuple[int, ...]
    shapes: tuple[int, ...]
    keyed: bool


def own_tests(cast: Cast) -> list[Test]:
    """Those that can be told from an object alone."""
    return [*_color_tests(cast.colors), *map(_shape_test, cast.shapes), _HOLE, _EDGE]


@cache
def _shape_test(shape: int) -> Test:
    return Test("shape", shape)


@lru_cache(maxsize=512)
def _color_tests(colors: tuple[int, ...]) -> tuple[Test, ...]:
    return tuple(Test("color", color) for color in colors)


_SCENE_TESTS = (
    *map(Test, (*EXTREMES, "only color", "only shape", "commonest", "touches", "upper", "left")),
    *(Test("symmetric", axis) for axis in (0, 1)),
    *(Test("faces", direction) for direction in range(4)),
    *(Test("cells", least) for least in (4, 6, 7, 8)),
)
_PLAIN_REFS = tuple(map(Ref, ("nearest", "farthest", *EXTREMES)))
_FILTERS = tuple(map(Test, ("hole", "edge", "same color", "other color", "same shape", "larger", "smaller")))


@lru_cache(maxsize=512)
def refs(colors: tuple[int, ...], length: int) -> tuple[Ref, ...]:
    if length != 2:
        return _PLAIN_REFS if length == 1 else ()
    return tuple(Ref(name, among) for name in ("nearest", "farthest") for among in (*_color_tests(colors), *_FILTERS))


def _says_something(relation: str, ref: Ref) -> bool:
    """False where the way that the other object is picked already settles the relation."""
    basis = ref.among.name if ref.among else ref.name
    settled = {
        "same color": ("color", "same color", "other color"),
        "same shape": ("same shape", "larger", "smaller"),
        "larger": ("same shape", "larger", "smaller", "largest", "smallest"),
        "smaller": ("same shape", "larger", "smaller", "largest", "smallest"),
        "higher": ("topmost", "lowest"),
        "further left": ("leftmost", "rightmost"),
    }
    return basis not in settled[relation]


@lru_cache(maxsize=512)
def _comparisons(colors: tuple[int, ...], length: int) -> tuple[Test, ...]:
    relations = ("same color", "same shape", "larger", "smaller", "higher", "further left")
    return tuple(
        Test(name, 0, ref) for ref in refs(colors, length - 1) for name in relations if _says_something(name, ref)
    )


@lru_cache(maxsize=16)
def tests(cast: Cast, length: int) -> tuple[Test, ...]:
    """All tests of one length, which is 1, 2 or 3."""
    if length == 1:
        return (*own_tests(cast), *_SCENE_TESTS, *(Test("keyed", side) for side in (0, 1) if cast.keyed))
    return (*map(_of_nearest, own_tests(cast) if length == 2 else ()), *_comparisons(cast.colors, length))


@cache
def _of_nearest(test: Test) -> Test:
    return test._replace(ref=Ref("nearest"))


@lru_cache(maxsize=512)
def _ways(colors: tuple[int, ...], length: int) -> tuple[tuple[int, Ref | None], ...]:
    if length == 1:
        return tuple((direction, None) for direction in range(4))
    relative = tuple((way, ref) for ref in refs(colors, length - 1) for way in (TOWARDS, AWAY))
    return ((TO_EDGE, None), *relative) if length == 2 else relative


def actions(aspect: str, cast: Cast, length: int) -> list[Action]:
    """All actions on an aspect that have one length, which is 1 to 4."""
    shapes = cast.shapes if aspect == "shape" and length == 1 else ()
    return [*_actions(aspect, cast.colors, cast.keyed, length), *(Action("reshape", shape) for shape in shapes)]


@lru_cache(maxsize=2048)
def _actions(aspect: str, colors: tuple[int, ...], keyed: bool, length: int) -> list[Action]:
    """Those that name no shape."""
    if aspect == "presence":
        return [Action("delete")] if length == 1 else []
    if aspect == "color":
        if length == 1:
            return [Action("recolor", color) for color in colors]
        read = [None] if length == 2 else refs(colors, length - 2)
        translations = [Action("translate", back, ref=ref) for ref in read for back in (0, 1)] if keyed else []
        return [*(Action("recolor", ref=ref) for ref in refs(colors, length - 1)), *translations]
    if aspect == "shape":
        if length > 1:
            return [Action("reshape", ref=ref) for ref in refs(colors, length - 1)]
        turns = [Action("turn", 1), Action("turn", 2), Action("turn", 3), Action("mirror"), Action("mirror", 1)]
        return [*turns, Action("fill"), Action("hollow")]
    ways = _ways(colors, length)
    if aspect == "mark":
        directed = [Action(name, 0, way, ref) for name in ("ray", "copy") for way, ref in ways]
        return [Action("outline"), *directed] if length == 1 else directed
    moves = [Action("move", distance, way, ref) for way, ref in ways for distance in DISTANCES]
    if length == 2:
        counted = [*_color_tests(colors), *map(Test, ("hole", "edge", "same color", "same shape"))]
        moves += [Action("move", 0, direction, counted=test) for direction in range(4) for test in counted]
    return [*(Action("slide", 0, way, ref) for way, ref in ways), *moves]
