"""Raven on the episode loop: the open task, whose answer is a panel, and the one with choices."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, StrictBool, model_serializer

from avr_gym.core.boxes import Frame
from avr_gym.core.episode import Episode
from avr_gym.core.errors import DataError, UserError
from avr_gym.core.fields import Arguments
from avr_gym.core.randomness import Split
from avr_gym.core.rewards import outcome_terms
from avr_gym.core.settings import Settings, ViewSettings
from avr_gym.core.sources import Entry, Header
from avr_gym.core.task import DiscreteTask, FolderFormat, Judgement, Place, Shown, Targets, Task
from avr_gym.core.tools import Color, Tool
from avr_gym.families.raven import drawing, feedback, legend, scoring, targets, verdict, wording
from avr_gym.families.raven.answers import ChoiceAnswer, PanelAnswer
from avr_gym.families.raven.choices import CHOICES
from avr_gym.families.raven.controls import RavenControls
from avr_gym.families.raven.generator import Generator
from avr_gym.families.raven.layouts import ANGLES, LAYOUTS
from avr_gym.families.raven.levels import LADDER
from avr_gym.families.raven.metrics import CHOICE_METRICS, PANEL_METRICS, QUESTION_METRICS
from avr_gym.families.raven.panels import Item, Panel
from avr_gym.families.raven.puzzle import PixelPuzzle, RavenPuzzle, described
from avr_gym.families.raven.sprites import SIDE
from avr_gym.imaging.images import Image, resize
from avr_gym.imaging.lpips import network
from avr_gym.replies import SUBMIT

A = TypeVar("A", bound=Arguments)
AnyPuzzle = RavenPuzzle | PixelPuzzle


class RavenSettings(ViewSettings):
    legend: StrictBool = Field(False, description="add scales of greys and sizes to the picture, and thick borders")

    @model_serializer(mode="wrap")
    def _legend_only_if_on(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A stored run that does not name the setting has the same set-up as one with no legend."""
        return {name: value for name, value in dump(self).items() if name != "legend" or value}


class DiscreteSettings(Settings):
    image_size: int = Field(80, ge=36, le=SIDE, description="the side of one panel in pixels, from 36 to 160")


class Greys(Color):
    remark = " Its greys are changed, so compare them here, but read their values in the first image."


def _official_files(task: Any, puzzle: AnyPuzzle, place: Place) -> Mapping[str, bytes]:
    from avr_gym.families.raven.formats import official_writer  # Generated puzzles need none of the formats.

    return official_writer.files(task, puzzle, place)


class _Raven(Task[Any, A]):
    name = "raven-v0"
    settings_type: ClassVar[type[Settings]] = RavenSettings
    controls_type = RavenControls
    tools: ClassVar[tuple[str | type[Tool], ...]] = ("zoom", "canny", Greys, "reflect")
    ladder = LADDER
    made_ahead = 7  # More at once would set off Python's garbage collector.
    reasoning_request = wording.REASONING_REQUEST
    plain_words = wording.PLAIN_WORDS
    export_formats = (FolderFormat("npz", _official_files, "layout"), "jsonl", "jsonl.gz", "parquet", "verl")
    target_classes = targets.CLASSES
    frame = Frame(drawing.MATRIX_SIDE, drawing.MATRIX_SIDE)

    def __init__(self, settings: Settings) -> None:
        self.has_legend = isinstance(settings, RavenSettings) and settings.legend and settings.view != "text"
        if self.has_legend:
            self.frame = legend.FRAME_WITH_CHOICES if self.shows_choices else legend.FRAME
        super().__init__(settings)

    def _draw(self, panels: Sequence[drawing.Drawable], choices: Sequence[drawing.Drawable] = ()) -> Image:
        if self.has_legend:
            return legend.draw(panels, choices)
        return drawing.draw_sheet(panels, choices) if choices else drawing.draw_matrix(panels)

    def generator(self, split: Split, controls: RavenControls) -> Callable[[str], RavenPuzzle]:
        return Generator(split, controls)

    def open(self, source: Path) -> Sequence[Entry]:
        from avr_gym.families.raven.formats import list_puzzles

        entries = list_puzzles(source, self.list_file, need_descriptions=not self.shows_choices or self.shows_text)
        if self.shows_choices and _lacks_choices(entries):
            raise DataError(source, "its puzzles have no choices, so they can be played in RavenFair-v0 only")
        return entries

    def read_header(self, line: bytes) -> Header:
        from avr_gym.families.raven.formats import json_lines

        return json_lines.read_header(line)

    def from_dict(self, data: dict[str, Any], split: Split | None) -> RavenPuzzle:
        from avr_gym.families.raven.formats import json_lines

        return json_lines.from_dict(data, split)

    def export_groups(self, split: Split, controls: RavenControls) -> tuple[Sequence[str], Callable[[str], str]]:
        generator = Generator(split, controls)
        return generator.layouts, generator.layout_of

    def admits(self, entry: Entry, controls: RavenControls) -> bool:
        if entry.group and controls.layouts:
            if entry.group not in controls.layouts:
                return False
            if controls.model_dump(exclude_defaults=True).keys() == {"layouts"}:
                return True
        return self.meets(entry.load(), controls)

    def meets(self, puzzle: AnyPuzzle, controls: RavenControls) -> bool:
        known = described(puzzle)
        if known is None:
            raise DataError(puzzle.id, f"its .xml is needed to tell whether it meets {controls.to_query()}")
        return (
            known.layout in (controls.layouts or LAYOUTS)
            and all(controls.allows(known.split, label.attribute, label.rule) for label in known.rules)
            and controls.allows_difficulty(sum(label.rule != "constant" for label in known.rules))
        )

    def instructions(self) -> str:
        return wording.instructions(self.shows_image, self.shows_text, self.shows_choices, self.has_legend)

    def answer_format(self) -> str:
        return wording.answer_format(self.shows_choices)

    def statement(self, puzzle: Any) -> str:
        parts = [wording.context_text(puzzle.context)] if self.shows_text else []
        if parts and self.shows_choices:
            parts.append(wording.choices_text(puzzle.choices))
        if not self.shows_choices and puzzle.packed:
            parts.append(wording.PACKED_NOTE)
        return "\n\n".join(parts)

    def describe(self, puzzle: AnyPuzzle) -> dict[str, Any]:
        hidden = () if self.shows_choices else ("choices", "target")
        return {name: value for name, value in super().describe(puzzle).items() if name not in hidden}

    def explain(self, puzzle: AnyPuzzle) -> list[str]:
        known = described(puzzle)
        return wording.explain(known.layout, known.readings) if known else []

    def targets(self, puzzle: AnyPuzzle) -> Targets:
        return targets.targets_of(described(puzzle), self.shows_choices)

    def feedback(self, puzzle: AnyPuzzle, judgement: Judgement | None) -> tuple[list[str], list[str]]:
        known = described(puzzle)
        reasons = feedback.reasons(known.layout, known.readings) if known else []
        return feedback.mistakes(judgement.mistakes if judgement else ()), reasons


def _lacks_choices(entries: Sequence[Entry]) -> bool:
    first = entries[0].load()
    return isinstance(first, RavenPuzzle) and not first.choices


def _perceptual(episode: Episode) -> dict[str, float]:
    if episode.answer is None:
        return outcome_terms(episode, 0.0)
    judged = scoring.judge_panel(episode.puzzle, episode.answer.panel, perceptual=True)
    episode.metrics |= judged.metrics
    return outcome_terms(episode, judged.reward)


def _paper(episode: Episode) -> dict[str, float]:
    return {"paper": episode.answer is not None and scoring.right_by_paper(episode.puzzle, episode.answer.panel)}


class RavenTask(_Raven[PanelAnswer]):
    """The matrix with its last panel missing. The answer is that panel, as JSON."""

    answer_type = PanelAnswer
    aspects = wording.ASPECTS
    submit_names = (SUBMIT, "generate_visual_panel")
    rewards = {"perceptual": _perceptual, "paper": _paper}  # noqa: RUF012
    metrics = PANEL_METRICS

    def for_source(self, entries: Sequence[Entry]) -> "RavenTask":
        return QuestionTask(self.settings) if _lacks_choices(entries) else self

    def check_reward(self, name: str) -> None:
        if name in self.rewards:
            network()

    def picture(self, puzzle: RavenPuzzle) -> Image:
        return self._draw(puzzle.shown_context)

    def show_draft(self, puzzle: RavenPuzzle, picture: Image, draft: PanelAnswer) -> Shown:
        return Shown("Your draft is in the last cell.", self._draw([*puzzle.shown_context, draft.panel]))

    def recite_draft(self, draft: PanelAnswer) -> str:
        return f"Your draft, to check against the rows above. Row 3, column 3: {wording.panel_text(draft.panel)}"

    def judge(self, puzzle: RavenPuzzle, answer: PanelAnswer) -> Judgement:
        return scoring.judge_panel(puzzle, answer.panel)

    def sample_answer(self, rng: np.random.Generator) -> dict[str, Any]:
        return random_panel(rng, list(LAYOUTS)[rng.integers(len(LAYOUTS))]).to_dict()

    def solution(self, puzzle: RavenPuzzle, near: PanelAnswer | None = None) -> dict[str, Any]:
        if near is None or near.panel.layout != puzzle.layout or not near.panel.objects:
            return puzzle.answer.to_dict()
        return verdict.complete(puzzle.readings, puzzle.layout, near.panel).to_dict()


class QuestionTask(RavenTask):
    """For a source whose puzzles have no choices."""

    metrics = QUESTION_METRICS

    def check_reward(self, name: str) -> None:
        if name == "paper":
            raise UserError('reward="paper" compares with the eight choices, and this source has none')
        super().check_reward(name)


def random_panel(rng: np.random.Generator, layout: str) -> Panel:
    """A legal panel. The objects of a component are alike, as most rules ask."""
    items = []
    for component in LAYOUTS[layout].components:
        scales = (component.slot_sets.values, *(scale.values for scale in component.scales), ANGLES)
        mask, shape, size, color, angle = (values[int(u * len(values))] for values, u in zip(scales, rng.random(5)))
        items += [Item(position, shape, size, color, angle) for position in component.slot_sets.positions[mask]]
    return Panel(layout, tuple(items))


class RavenChoiceTask(_Raven[ChoiceAnswer]):
    """The matrix with eight numbered choices. The answer is a number."""

    answer_type = ChoiceAnswer
    shows_choices = True
    aspects = wording.CHOICE_ASPECTS
    metrics = CHOICE_METRICS
    frame = Frame(drawing.SHEET_WIDTH, drawing.SHEET_HEIGHT)

    def picture(self, puzzle: AnyPuzzle) -> Image:
        return self._draw(puzzle.shown_context, puzzle.shown_choices)

    def show_draft(self, puzzle: AnyPuzzle, picture: Image, draft: ChoiceAnswer) -> Shown:
        choices = puzzle.shown_choices
        sheet = self._draw([*puzzle.shown_context, choices[draft.choice - 1]], choices)
        return Shown(f"Choice {draft.choice} is in the last cell.", sheet)

    def judge(self, puzzle: AnyPuzzle, answer: ChoiceAnswer) -> Judgement:
        """All or nothing: partial credit would pay for a blind pick. In a file, a second choice may be valid."""
        mistakes: tuple[str, ...] = ()
        if answer.choice - 1 != puzzle.target:
            mistakes = ("choice",)
            if known := described(puzzle):
                judged = verdict.judge(known.readings, known.choices[answer.choice - 1])
                mistakes = scoring.describe_mistakes(known.layout, judged.mistakes)
        earned = float(not mistakes)
        return Judgement(not mistakes, earned, earned, earned, {}, mistakes)

    def solution(self, puzzle: AnyPuzzle, near: ChoiceAnswer | None = None) -> dict[str, Any]:
        return {"choice": near.choice if near and self.judge(puzzle, near).correct else puzzle.target + 1}


class RavenDiscreteTask(RavenChoiceTask, DiscreteTask[Any, ChoiceAnswer]):
    """Sixteen stacked panels, context then choices. The action is a choice, from 0."""

    settings_type = DiscreteSettings
    tools = ()

    def actions(self) -> list[dict[str, Any]]:
        return [{"name": SUBMIT, "arguments": {"choice": choice + 1}} for choice in range(CHOICES)]

    def observation_shape(self) -> tuple[int, ...]:
        return 8 + CHOICES, self.settings.image_size, self.settings.image_size

    def observation(self, episode: Episode) -> Image:
        if "stack" not in episode.drawn:
            panels = [*episode.puzzle.shown_context, *episode.puzzle.shown_choices]
            episode.drawn["stack"] = drawing.draw_panels(panels, self.settings.image_size)
        return episode.drawn["stack"].copy()

    def picture_of(self, observation: Image) -> Image:
        panels = [resize(panel, SIDE, SIDE) for panel in observation]
        return drawing.draw_sheet(panels[:8], panels[8:])
