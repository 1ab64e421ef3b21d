"""Makes a puzzle: a rule, scenes on which it is fair, and more examples until the proof holds."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from itertools import islice

from avr_gym.core.generation import Order
from avr_gym.core.randomness import Draw, pick, pick_distinct
from avr_gym.families.arc import invention, proof, scenes
from avr_gym.families.arc.controls import MOST_EXAMPLES
from avr_gym.families.arc.fairness import ANY, Fair, Trial, trial
from avr_gym.families.arc.language import Cast
from avr_gym.families.arc.levels import Level
from avr_gym.families.arc.puzzle import ArcPuzzle, Pair
from avr_gym.families.arc.rules import Rule
from avr_gym.families.arc.scenes import REACH, Piece, Scene

LARGER_BY = 4
"""What the regime `size` adds to each side of a test puzzle's grids."""
MOST_ATTEMPTS = 20_000
_ADDED_EXAMPLES = 4
_FREE_EXAMPLES = 3
_TRIES_A_PLACE = 20
_KEY_PAIRS = 3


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
    while True:
        rivals: list[proof.Rival] = []
        example = None
        if test is None and len(examples) >= level.examples:
            shown = Counter(situation for example in examples for situation in example.situations)
            known = {situation for situation, times in shown.items() if times >= 2}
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

        def tried(scene: Scene, best: Trial | None = None) -> Trial:
            found = trial(self.rule, scene, known, best)
            if found.fair and rivals:
                return found._replace(culprits=[ANY for rival in rivals if rival.survives(found.fair.trace)])
            return found

        draw, level = self.draw, self.level
        colors = pick_distinct(draw, self.cast.colors, len(self.cast.colors)) if self.cast.keyed else []
        key = tuple(pick_distinct(draw, list(zip(colors, colors[1:] + colors[:1])), _KEY_PAIRS)) if colors else ()
        empty = Scene(level.side - int(draw() * 2), level.side - int(draw() * 2 * (level.side > 8)), (), key)
        pieces: tuple[Piece, ...] = ()
        while len(pieces) < level.objects:
            piece = self._new_piece(empty, pieces)
            pieces = (*pieces, piece) if piece else ()
        scene = Scene(empty.height, empty.width, pieces, key)
        best, spare = tried(scene), self.patience // 4
        for _ in range(self.patience):
            # Once it rules out some rivals, the rest may wait for the next example.
            spare -= bool(best.fair and len(best.culprits) < len(rivals))
            if not best.culprits or not spare:
                break
            index = pick(draw, best.culprits)
            if index == ANY or draw() < 0.25:
                index = int(draw() * level.objects)
            others = scene.pieces[:index] + scene.pieces[index + 1 :]
            if piece := self._new_piece(scene, others, scene.pieces[index]):
                other_scene = Scene(scene.height, scene.width, (*others, piece), key)
                other = tried(other_scene, best)
                if (other.progress, -len(other.culprits)) >= (best.progress, -len(best.culprits)):
                    scene, best = other_scene, other
        scene = scene._replace(pieces=tuple(sorted(scene.pieces)))
        if (rivals and len(best.culprits) >= len(rivals)) or scene in self.made:
            return None
        self.made.add(scene)
        return best.fair

    def _new_piece(self, scene: Scene, others: tuple[Piece, ...], old: Piece | None = None) -> Piece | None:
        """An object at a free place. It may keep the look of an old one, or stay near its place, or both."""
        draw = self.draw
        shape = old.shape if old and draw() < 0.5 else pick(draw, self.cast.shapes)
        color = old.color if old and draw() < 0.5 else pick(draw, self.cast.colors)
        apart = boxes = 0
        for other in others:
            cells, box = scenes.cells_and_box(other.row, other.column, other.shape)
            boxes |= box
            if other.color == color or not self.may_touch:
                apart |= cells
        taken = scenes.with_corners(apart)
        top, left = REACH[shape]
        bottom, right = scene.height - top, scene.width - left
        if old and draw() < 0.4:
            top, bottom = max(old.row - 1, top), min(old.row + 2, bottom)
            left, right = max(old.column - 1, left), min(old.column + 2, right)
        for _ in range(_TRIES_A_PLACE):
            row, column = top + int(draw() * (bottom - top)), left + int(draw() * (right - left))
            cells, box = scenes.cells_and_box(row, column, shape)
            if not cells & taken and not box & boxes:
                return Piece(row, column, shape, color)
        return None
