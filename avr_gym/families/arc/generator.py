"""Makes a puzzle: a rule, scenes on which it is fair, and more examples until the proof holds."""

from collections.abc import Collection, Hashable, Sequence
from itertools import islice
from math import floor
from operator import attrgetter

from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.arc import invention, proof, scenes
from avr_gym.families.arc.controls import MOST_EXAMPLES
from avr_gym.families.arc.fairness import ANY, Fair, Trial, trial
from avr_gym.families.arc.language import Cast
from avr_gym.families.arc.levels import Level
from avr_gym.families.arc.puzzle import ArcPuzzle, Pair
from avr_gym.families.arc.rules import Rule
from avr_gym.families.arc.scenes import BOXES, CELLS, REACH, STRIDE, Piece, Scene

LARGER_BY = 4
"""What the regime `size` adds to each side of a test puzzle's grids."""
MOST_ATTEMPTS = 20_000
_ADDED_EXAMPLES = 4
_FREE_EXAMPLES = 3
_TRIES_A_PLACE = 20
_KEY_PAIRS = 3
_READING_ORDER = attrgetter("row", "column")


def attempt(order: Order) -> ArcPuzzle | None:
    level, regime, is_test = order.level, order.controls.regime, order.split == "test"
    cast = invention.draw_cast(order.draw, level)
    rule = invention.draw_rule(order.draw, level, cast, regime if is_test else "")
    if rule is None or (not is_test and invention.has_held_out(rule, regime)):
        return None
    if not order.takes(repr(rule if regime == "size" else (rule, cast))):
        return None
    if regime == "size" and is_test:
        level = level._replace(side=level.side + LARGER_BY)
    found = _prove(rule, level, _SceneMaker(order.draw, rule, cast, level))
    if found is None:
        return None
    *examples, (test, output) = map(_grids, found)
    return ArcPuzzle(order.split, tuple(examples), test, output, "", rule, order.difficulty)


def _grids(fair: Fair) -> Pair:
    return scenes.render(fair.trace.before), scenes.render(fair.output)


def _prove(rule: Rule, level: Level, maker: "_SceneMaker") -> list[Fair] | None:
    """Examples and, last, a test whose answer they prove. From the fourth on, each is made to rule out rivals."""
    most = min(level.examples + _ADDED_EXAMPLES, MOST_EXAMPLES)
    chained = min(level.chained, len(rule.steps) - 1)
    examples: list[Fair] = []
    evidence, test = proof.Evidence(), None
    once: set[Hashable] = set()
    known: set[Hashable] = set()
    while True:
        rivals: list[proof.Rival] = []
        example = None
        if test is None and len(examples) >= level.examples:
            # A scene that has situations which are too new for a test makes a good example.
            example = maker.fair_scene(known=known)
            if example and example.situations <= known:
                test, example = example, None
                evidence.set_test(test.trace)
        if example is None and (test or _FREE_EXAMPLES <= len(examples) < level.examples):
            # With no room for another example, one rival ends it.
            rivals = list(islice(proof.rivals(rule, evidence, chained), 1 if len(examples) == most else None))
            if test and not rivals:
                return [*examples, test]
        if len(examples) == most:
            return None
        example = example or maker.fair_scene(rivals=rivals)
        if example is None:
            return None
        examples.append(example)
        evidence.examples.append(example.trace)
        if test is None:
            # A test may have only the situations that two examples show.
            situations = example.situations
            known |= once & situations
            once |= situations


class _SceneMaker:
    """Draws scenes for one rule. Few random scenes are fair, so it replaces the objects at fault one by one."""

    def __init__(self, draw: Draw, rule: Rule, cast: Cast, level: Level) -> None:
        self.draw, self.rule, self.cast, self.level = draw, rule, cast, level
        self.may_touch = any("touches" in invention.words_in(step) for step in rule.steps)
        self.patience = 4 * len(rule.steps) * sum(step.length for step in rule.steps) + 10
        self.made: set[Scene] = set()

    def fair_scene(self, known: Collection[Hashable] | None = None, rivals: Sequence[proof.Rival] = ()) -> Fair | None:
        """A new scene without a fault.

        Args:
            known: For a test, the situations to which it keeps if it can.
            rivals: Steps of which it rules out as many as it can, and at least one.
        """
        draw, level = self.draw, self.level
        colors = pick_distinct(draw, self.cast.colors, len(self.cast.colors)) if self.cast.keyed else []
        key = tuple(pick_distinct(draw, list(zip(colors, colors[1:] + colors[:1])), _KEY_PAIRS)) if colors else ()
        empty = Scene(level.side - floor(draw() * 2), level.side - floor(draw() * 2 * (level.side > 8)), (), key)
        pieces: tuple[Piece, ...] = ()
        while len(pieces) < level.objects:
            piece = self._new_piece(empty, pieces)
            pieces = (*pieces, piece) if piece else ()
        scene = Scene(empty.height, empty.width, pieces, key)
        best, spare = self._try(scene, known, rivals), self.patience // 4
        for _ in range(self.patience):
            culprits = best.culprits
            # Once it rules out some rivals, the rest may wait for the next example.
            if best.fair and len(culprits) < len(rivals):
                spare -= 1
            if not culprits or not spare:
                break
            index = pick(draw, culprits)
            if index == ANY or draw() < 0.25:
                index = floor(draw() * len(pieces))
            others = pieces[:index] + pieces[index + 1 :]
            if piece := self._new_piece(empty, others, pieces[index]):
                others += (piece,)
                other = self._try(Scene(empty.height, empty.width, others, key), known, rivals, best)
                if other.is_as_good_as(best):
                    pieces, best = others, other
        scene = Scene(empty.height, empty.width, tuple(sorted(pieces, key=_READING_ORDER)), key)
        if (rivals and len(best.culprits) >= len(rivals)) or scene in self.made:
            return None
        self.made.add(scene)
        return best.fair

    def _try(
        self, scene: Scene, known: Collection[Hashable] | None, rivals: Sequence[proof.Rival], best: Trial | None = None
    ) -> Trial:
        """A trial in which each rival that a fair scene does not rule out is a fault."""
        found = trial(self.rule, scene, known, best)
        if found.fair and rivals:
            return Trial(found.progress, [ANY for rival in rivals if rival.survives(found.fair.trace)], found.fair)
        return found

    def _new_piece(self, scene: Scene, others: tuple[Piece, ...], old: Piece | None = None) -> Piece | None:
        """An object at a free place. It may keep the look of an old one, or stay near its place, or both."""
        draw, shapes, colors = self.draw, self.cast.shapes, self.cast.colors
        shape = old.shape if old and draw() < 0.5 else pick(draw, shapes)
        color = old.color if old and draw() < 0.5 else pick(draw, colors)
        top, left = REACH[shape]
        bottom, right = scene.height - top, scene.width - left
        if old and draw() < 0.4:
            top, bottom = max(old.row - 1, top), min(old.row + 2, bottom)
            left, right = max(old.column - 1, left), min(old.column + 2, right)
        apart = boxes = 0
        for other in others:
            boxes |= BOXES[other.shape] << other.row * STRIDE + other.column
            if not self.may_touch or other.color == color:
                apart |= other.cells
        taken, cells, box = scenes.with_corners(apart), CELLS[shape], BOXES[shape]
        for _ in range(_TRIES_A_PLACE):
            row, column = top + floor(draw() * (bottom - top)), left + floor(draw() * (right - left))
            place = row * STRIDE + column
            if not (cells << place & taken or box << place & boxes):
                return Piece(row, column, shape, color)
        return None
