"""An exact search for the steps that fit a puzzle's examples.

Each aspect is changed by one step at most, so the traces tell what every step must do, and what the scene is after
any set of the others. A step is therefore found alone, once for each such set. Within a step, an action is the mask of
the objects that it gets right and a test is the mask of those that pass it, over all examples at once.

If no step of a rule can be replaced by a shorter one, a rule that fits and is no longer has steps of the same lengths.
If all of those also do to the test what the true steps do, the answer is proved.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from operator import eq
from typing import Any, NamedTuple

from avr_gym.families.arc import language, rules
from avr_gym.families.arc.language import Cast
from avr_gym.families.arc.rules import AWAY, TO_EDGE, TOWARDS, VALUE_OF, Action, Condition, Rule, Step, Term, Test, View
from avr_gym.families.arc.tracing import Trace

LONGEST_TEST, LONGEST_ACTION, MOST_TERMS = 3, 4, 3
LONGEST_STEP = MOST_TERMS * LONGEST_TEST + 2 * LONGEST_ACTION
_READ_WAYS = (TO_EDGE, TOWARDS, AWAY)

Done = tuple[str, ...]
"""The aspects that earlier steps have changed, in alphabetical order."""
_Term = tuple[int, int, Test, bool]
"""A term's length, its mask, its test, and whether that must hold."""


class Stage:
    """One trace, after the steps on some aspects."""

    def __init__(self, trace: Trace, done: Done) -> None:
        scene, self.finals = trace
        for aspect in done:
            read = VALUE_OF[aspect]
            shown = (
                final if final or aspect == "presence" else piece for piece, final in zip(scene.pieces, self.finals)
            )
            scene = rules.after(scene, aspect, list(map(read, shown)))
            if aspect == "presence":
                self.finals = tuple(filter(None, self.finals))
        self.view = View(scene)
        self._values: dict[str, tuple[list[Any], list[Any]]] = {}
        self._right: dict[Action, int] = {}
        self._kept = rules.mask_of(self.finals)

    def seen(self, aspect: str) -> int:
        """The objects of which the output shows this aspect."""
        return self.view.everything if aspect == "presence" else self._kept

    def values(self, aspect: str) -> tuple[list[Any], list[Any]]:
        """Each object's value of an aspect at this stage, and in the output."""
        found = self._values.get(aspect)
        if found is None:
            read = VALUE_OF[aspect]
            wanted = [read(final) if final or aspect == "presence" else () for final in self.finals]
            found = self._values[aspect] = self.view.values(aspect), wanted
        return found

    def unchanged(self, aspect: str) -> int:
        return rules.mask_of(map(eq, *self.values(aspect)))

    def right(self, aspect: str, action: Action) -> int:
        """The objects to which an action does what the output shows."""
        mask = self._right.get(action)
        if mask is None:
            values, wanted = self.values(aspect)
            results = self.view.act(action, self.seen(aspect), values)
            mask = self._right[action] = rules.mask_of(map(eq, results, wanted))
        return mask

    def allows(self, step: Step) -> bool:
        _, wanted = self.values(step.aspect)
        return not self.seen(step.aspect) & ~rules.mask_of(map(eq, self.view.results(step), wanted))


class Evidence:
    """The traces of a puzzle's examples, and of its test if the answer is known. Examples can be added."""

    def __init__(self, examples: Sequence[Trace] = ()) -> None:
        self.examples = list(examples)
        self.test: Trace | None = None
        self.settled: set[tuple[Step, Done, bool, Cast]] = set()
        """The searches that found no rival to a step. More examples cannot bring one, unless they add to the cast."""
        self._stages: dict[Done, list[Stage]] = defaultdict(list)
        self._casts: dict[int, Cast] = {}

    def set_test(self, test: Trace) -> None:
        """Give the test, once."""
        self.test = test
        self.settled.clear()
        for done, stages in self._stages.items():
            stages.insert(0, Stage(test, done))

    def stages(self, done: Done) -> list[Stage]:
        """The test's comes first."""
        stages, traces = self._stages[done], [self.test, *self.examples] if self.test else self.examples
        stages += [Stage(trace, done) for trace in traces[len(stages) :]]
        return stages

    def cast(self) -> Cast:
        count = len(self.examples)
        if count not in self._casts:
            pieces = [piece for trace in self.examples for piece in (*trace.before.pieces, *trace.after) if piece]
            colors, shapes = sorted({piece.color for piece in pieces}), sorted({piece.shape for piece in pieces})
            self._casts[count] = Cast(tuple(colors), tuple(shapes), bool(self.examples[0].before.key))
        return self._casts[count]

    def changes(self, aspect: str) -> bool:
        return any(stage.seen(aspect) & ~stage.unchanged(aspect) for stage in self.stages(()))

    def fitting(self, aspect: str, done: Done, longest: int) -> Iterator[tuple[Step, bool]]:
        """The steps up to a length that fit the examples, each with whether it is right on the test.

        A step is left out only if one that is listed is shorter, or is as long and does the same to every scene here.
        """
        return _Search(self, aspect, done, longest).steps()


class _Search:
    def __init__(self, evidence: Evidence, aspect: str, done: Done, longest: int) -> None:
        self.aspect, self.longest, self.cast = aspect, longest, evidence.cast()
        self.stages: list[tuple[Stage, int]] = []
        """Each with the place of its objects in a mask, from the highest."""
        seen = self.kept = offset = 0
        for stage in evidence.stages(done):
            self.stages.append((stage, offset))
            seen |= stage.seen(aspect) << offset
            self.kept |= stage.unchanged(aspect) << offset
            offset += len(stage.finals)
        self.stages.reverse()
        self.everything = (1 << offset) - 1
        self.tested = self.stages[-1][0].seen(aspect) if evidence.test else 0
        self.shown = seen & ~self.tested
        read = VALUE_OF[aspect]
        pairs = (pair for stage, _ in self.stages for pair in zip(stage.view.pieces, stage.finals))
        self._changes = [(piece, to) for piece, to in pairs if to and read(to) != read(piece)]
        self._terms: list[_Term] = []
        self._masks: set[int] = set()
        self._listed = 0

    def steps(self) -> Iterator[tuple[Step, bool]]:
        shown, actions = self.shown, self._actions()
        for _, right, action in actions:
            if not shown & ~right:
                yield Step(Condition(), action), not self.tested & ~right
        others: list[tuple[int, int, Action | None]] = [(0, self.kept, None)]
        for length, right, action in actions:
            for more, other_right, other in others:
                left = self.longest - length - more
                if left > 0 and not shown & ~(right | other_right):
                    for condition, mask in self._conditions(shown & ~other_right, shown & ~right, left):
                        agreeing = mask & right | ~mask & other_right
                        yield Step(condition, action, other), not self.tested & ~agreeing
            # Every condition has a negation of its length, so one order of two actions is enough.
            others.append((length, right, action))

    def _actions(self) -> list[tuple[int, int, Action]]:
        """Those that explain some change, each with its length and the objects that it gets right."""
        found: dict[int, tuple[int, int, Action]] = {}
        for length in range(1, min(self.longest, LONGEST_ACTION) + 1):
            needs = self._needs(length, list(found.values()))
            must_spare = all(needed & self.kept for needed in needs)
            for action in self._plausible(language.actions(self.aspect, self.cast, length), must_spare):
                right = 0
                for stage, offset in self.stages:
                    right |= stage.right(self.aspect, action) << offset
                    for needed in needs:
                        if not (needed & ~right) >> offset:
                            break
                    else:
                        break
                else:
                    if right & self.shown & ~self.kept:
                        found.setdefault(right, (length, right, action))
        return list(found.values())

    def _needs(self, length: int, shorter: list[tuple[int, int, Action]]) -> list[int]:
        """Sets of objects. An action of this length is of use only if it gets all of one set right."""
        room = self.longest - length
        if room > length:
            return [0]
        # A condition leaves room only for a shorter second action, and those are known.
        partners = [self.kept, *(right for more, right, _ in shorter if more < room)] if room else [0]
        return [self.shown & ~right for right in partners]

    def _plausible(self, actions: Sequence[Action], must_spare: bool) -> Sequence[Action]:
        """Without those that name a colour, a shape, a mark or a move which no change shows.

        Args:
            actions: To choose from.
            must_spare: Whether it must leave some object as it is, which no mark and no move by a fixed distance does.
        """
        changes = self._changes
        if self.aspect == "mark":
            if must_spare:
                return []
            marks = {to.mark for _, to in changes if to.mark}
            marks |= {(name, way) for name, _ in marks for way in _READ_WAYS}
            return [action for action in actions if (action.name, action.way) in marks]
        if self.aspect == "place":
            moves = [(to.row - piece.row, to.column - piece.column) for piece, to in changes]
            distances = {0} if must_spare else {0, *(abs(rows) + abs(columns) for rows, columns in moves)}
            ways = {*_READ_WAYS, *(rules.main_direction(*move) for move in moves)}
            return [action for action in actions if action.value in distances and action.way in ways]
        values = {VALUE_OF[self.aspect](to) for _, to in changes}
        return [one for one in actions if one.ref or one.name not in ("recolor", "reshape") or one.value in values]

    def _terms_up_to(self, longest: int) -> list[_Term]:
        """From the shortest, and only the first of those that select the same objects."""
        while self._listed < min(longest, LONGEST_TEST):
            self._listed += 1
            for test in language.tests(self.cast, self._listed):
                mask = 0
                for stage, offset in self.stages:
                    mask |= stage.view.passing(test) << offset
                if mask not in self._masks:
                    opposite = mask ^ self.everything
                    self._masks |= {mask, opposite}
                    self._terms += [(self._listed, mask, test, True), (self._listed, opposite, test, False)]
        return self._terms

    def _conditions(self, inside: int, outside: int, longest: int) -> Iterator[tuple[Condition, int]]:
        """Those that select all objects of `inside` and none of `outside`, each with its mask."""
        terms = [term for term in self._terms_up_to(longest - 1) if term[0] < longest]
        yield from _chains(terms, inside, outside, longest, 1)
        if longest <= LONGEST_TEST:
            yield from self._lone_terms(inside, outside, longest)
        for size in range(2, min(MOST_TERMS, longest) + 1):
            yield from _chains(terms, inside, outside, longest, size)
        if longest >= 3:
            decided, by_mask = inside | outside, defaultdict(list)
            for term in terms:
                by_mask[term[1] & decided].append(term)
            for length, mask, test, _ in terms[::2]:
                for more, other_mask, other, holds in by_mask.get(mask & decided ^ inside, ()):
                    if length + more < longest:
                        yield Condition((Term(test), Term(other, holds)), ("xor",)), mask ^ other_mask

    def _lone_terms(self, inside: int, outside: int, length: int) -> Iterator[tuple[Condition, int]]:
        """A test that fills the whole length must select the objects alone, so one scene rules out nearly all."""
        decided = inside | outside
        for test in language.tests(self.cast, length):
            mask = 0
            for stage, offset in self.stages:
                mask |= stage.view.passing(test) << offset
                chosen = (mask & decided) >> offset
                if chosen != inside >> offset and chosen != outside >> offset:
                    break
            else:
                if chosen == inside:
                    yield Condition((Term(test),)), mask
                if chosen == outside:
                    yield Condition((Term(test, False),)), mask ^ self.everything


def _chains(terms: list[_Term], inside: int, outside: int, longest: int, size: int) -> Iterator[tuple[Condition, int]]:
    """The conditions of `size` terms that are joined by "and" and "or"."""
    if size == 1:
        decided = inside | outside
        for length, mask, test, holds in terms:
            if mask & decided == inside and length <= longest:
                yield Condition((Term(test, holds),)), mask
        return
    # Only a term that covers `inside` can stand before "and", or last after it. Likewise for "or", sparing `outside`.
    useful = [term for term in terms if term[1] & inside == inside or not term[1] & outside]
    later = useful if size == 2 else terms
    for length, mask, test, holds in useful:
        if length + size - 1 > longest:
            return
        # A term that decides no object could be dropped, which gives a shorter condition.
        if mask & inside == inside and outside & ~mask:
            for rest, other in _chains(later, inside, outside & mask, longest - length, size - 1):
                yield Condition((Term(test, holds), *rest.terms), ("and", *rest.joins)), mask & other
        elif not mask & outside and inside & mask:
            for rest, other in _chains(later, inside & ~mask, outside, longest - length, size - 1):
                yield Condition((Term(test, holds), *rest.terms), ("or", *rest.joins)), mask | other


class Rival(NamedTuple):
    """A step that fits the examples and that another example must rule out."""

    step: Step
    done: Done

    def survives(self, trace: Trace) -> bool:
        return Stage(trace, self.done).allows(self.step)


def _histories(aspect: str, aspects: Sequence[str]) -> list[Done]:
    """Each set of steps that might come before the one on an aspect, also in orders that only a person would try."""
    others = sorted(set(aspects) - {aspect, "mark"}) if aspect != "presence" else []
    return [done for size in range(len(others) + 1) for done in combinations(others, size)]


def rivals(rule: Rule, evidence: Evidence, chained: int = 0) -> Iterator[Rival]:
    """A rival for each step and history that has any. With none, every rule that fits and is no longer agrees.

    Args:
        rule: The true one.
        evidence: The examples. Without the test, only steps that are too short or not chained are rivals.
        chained: So many of the last steps must make no sense on the input itself.
    """
    aspects = [step.aspect for step in rule.steps]
    for number, true in enumerate(rule.steps):
        is_chained = number >= len(aspects) - chained
        for done in _histories(true.aspect, aspects):
            search = true, done, is_chained, evidence.cast()
            if search in evidence.settled:
                continue
            for step, agrees in evidence.fitting(true.aspect, done, true.length):
                if not agrees or step.length < true.length or (is_chained and not done):
                    yield Rival(step, done)
                    break
            else:
                evidence.settled.add(search)
