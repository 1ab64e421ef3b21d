"""The answer, which is a rule, and the tool `test`, which takes a scene."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from avr_gym.answers import AnswerView, Arguments, Kind, Widget
from avr_gym.core.episode import Episode
from avr_gym.core.errors import ActionError
from avr_gym.core.randomness import pick
from avr_gym.core.task import Shown, Task
from avr_gym.core.tools import Tool
from avr_gym.families.zendo import drawing, wording
from avr_gym.families.zendo.board import (
    ATTRIBUTES,
    CELL_NAMES,
    CELLS,
    MIRRORS,
    MOST_PIECES,
    NO_PIECES,
    VOCABULARY,
    Board,
    Scene,
    read_scene,
)
from avr_gym.families.zendo.equivalence import counterexample
from avr_gym.families.zendo.rules import AND, OR, RICHEST, atoms_at, kinds_at, relations_at
from avr_gym.families.zendo.tables import pool_of, share_of
from avr_gym.imaging.images import MARGIN_GREY
from avr_gym.scene_rules import Rule, holds, rule_from_json, rule_to_json, size_of

DEEPEST_ANSWER = 8
_LONGEST_PIECE = 60
_ANY_BOARD = Board(1, MOST_PIECES)
_BUILDER = (Path(__file__).with_name("builders.js"), Path(__file__).with_name("builders.css"))


def _read(data: dict[str, Any]) -> Rule:
    return rule_from_json(data, VOCABULARY, DEEPEST_ANSWER)


def _checked(data: dict[str, Any]) -> dict[str, Any]:
    rule = _read(data)
    if size_of(rule) > wording.LONGEST_ANSWER:
        raise ValueError(f"a rule may have at most {wording.LONGEST_ANSWER} conditions, and this has {size_of(rule)}")
    return rule_to_json(rule)


def builder_options(vocabulary: int) -> dict[str, list[str]]:
    return {"kinds": kinds_at(vocabulary), "relations": relations_at(vocabulary)}


class RuleKind(Kind):
    """A rule in the notation of `avr_gym.scene_rules`."""

    def sample(self, task: Task, rng: np.random.Generator) -> dict[str, Any]:
        atoms = atoms_at(2, 2, _ANY_BOARD)
        chain = [int(rng.integers(len(atoms.truths)))]
        for _ in range(rng.integers(3)):
            chain += [pick(rng.random, (AND, OR)), int(rng.integers(len(atoms.truths)))]
        return rule_to_json(atoms.rule(chain))

    def agreement(self, first: dict[str, Any], second: dict[str, Any]) -> float:
        """1 for rules that mean the same. For others, below 1: how far they agree on random scenes, beyond half."""
        one, other, pool = _read(first), _read(second), pool_of(_ANY_BOARD)
        differing = share_of(pool.truth(one) ^ pool.truth(other))
        if not differing and counterexample(one, other, _ANY_BOARD) is None:
            return 1.0
        return min(max(1 - 2 * differing, 0.0), 0.99)

    def widget(self, task: Task) -> Widget:
        options = {"attributes": ATTRIBUTES, "axes": list(MIRRORS), "longest": wording.LONGEST_ANSWER}
        return Widget("zendoRule", options | builder_options(RICHEST), _BUILDER)

    def view(self, value: dict[str, Any], task: Task, puzzle: Any) -> AnswerView:
        return AnswerView([wording.say(_read(value))])


class RuleAnswer(Arguments):
    """Submit the hidden rule. This ends the episode."""

    rule: Annotated[dict[str, Any], AfterValidator(_checked), RuleKind()] = Field(
        description='a condition, {"not": RULE}, {"and": [RULE, ...]}, {"or": [RULE, ...]} or {"odd": [RULE, ...]}'
    )

    @classmethod
    def tidied(cls, given: dict[str, Any]) -> dict[str, Any]:
        """What is marked as the answer needs no key `rule`."""
        is_bare = "rule" not in given and not given.keys().isdisjoint({"kind", "not", "and", "or", "odd"})
        return {"rule": given} if is_bare else given

    @cached_property
    def meaning(self) -> Rule:
        return _read(self.rule)


class SceneKind(Kind):
    """A list of pieces, each with its cell."""

    def widget(self, task: Task) -> Widget:
        colors = {name: f"#{bytes(color).hex()}" for name, color in drawing.COLORS.items()}
        options = {"attributes": ATTRIBUTES, "cells": CELL_NAMES, "colors": colors, **_ANY_BOARD._asdict()}
        texts = {"announcement": wording.NEXT_DEAL, "follows": wording.LABELS[True], "breaks": wording.LABELS[False]}
        return Widget("zendoScene", options | texts | {"dealt": []}, _BUILDER)


def _as_pieces(given: Any) -> Any:
    """A scene may also be an object from cells to pieces."""
    return [f"{cell} {piece}" for cell, piece in given.items()] if isinstance(given, dict) else given


def _tidy_pieces(pieces: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(read_scene(pieces).to_json())


class Experiment(Tool):
    """Build a legal scene, and learn whether it follows the hidden rule. An illegal scene costs a step but no test.
    A call reads {"name": "test", "arguments": {"scene": ["a1 large red circle", "c2 small blue square"]}}.
    """

    name = "test"
    needs_image = False
    limits_next_call = True
    scene: Annotated[
        tuple[Annotated[str, Field(max_length=_LONGEST_PIECE)], ...],
        Field(max_length=CELLS, description='the pieces that you place, each like "b2 large red circle"'),
        BeforeValidator(_as_pieces),
        AfterValidator(_tidy_pieces),
        SceneKind(),
    ]

    def run(self, episode: Episode) -> Shown:
        scene, (left, dealt) = self._legal_scene(episode), self._afterwards(episode)
        follows = holds(episode.puzzle.rule, scene)
        picture = drawing.draw_tested(scene, follows, dealt) if episode.task.shows_image else None
        return Shown(f"{wording.TESTED} {wording.LABELS[follows]} {wording.what_is_left(left, dealt)}", picture)

    def placebo(self, episode: Episode) -> Shown:
        self._legal_scene(episode)
        blank = np.full((drawing.HEIGHT, drawing.WIDTH, 3), MARGIN_GREY, np.uint8)
        return Shown(f"{wording.TESTED} {wording.what_is_left(*self._afterwards(episode))}", blank)

    @classmethod
    def sample(cls, task: Task, rng: np.random.Generator) -> dict[str, Any]:
        """A scene that is legal at every level that deals no pieces."""
        return {"scene": Board(MOST_PIECES, MOST_PIECES).random_scene(rng.random).to_json()}

    def _afterwards(self, episode: Episode) -> tuple[int, Scene]:
        """How many tests are left after this one, and what is dealt for the next."""
        left = max(episode.calls_left.get(self.name, 0) - 1, 0)
        return left, episode.puzzle.dealt(episode.calls(self.name) + 1) if left else NO_PIECES

    def _legal_scene(self, episode: Episode) -> Scene:
        """The agent's pieces with the dealt ones."""
        own, dealt = read_scene(self.scene), episode.puzzle.dealt(episode.calls(self.name))
        scene, board = own.beside(dealt), episode.puzzle.level.board
        stays = f"The deal stays. {wording.write_deal(dealt)}"
        if clashes := [CELL_NAMES[cell] for cell in own.taken if own.cells[cell] != scene.cells[cell]]:
            raise ActionError(f"A dealt piece is already in {' and in '.join(clashes)}. {stays}")
        if not board.allows(scene):
            problem = f"{wording.legal(board)} This one has {len(scene)}"
            raise ActionError(f"{problem}, with the dealt ones. {stays}" if len(dealt) else f"{problem}.")
        return scene
