"""Odd-one-out for the episode loop: answered with a box and features, or with a cell."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from pydantic import Field

from avr_gym.core import sources
from avr_gym.core.boxes import Coordinates, Frame, Region
from avr_gym.core.errors import ActionError, UserError
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.randomness import Split
from avr_gym.core.settings import Paths, Settings
from avr_gym.core.sources import Entry
from avr_gym.core.task import DiscreteTask, FolderFormat, Judgement, Shown, Task
from avr_gym.families.odd_one_out import verdict, wording
from avr_gym.families.odd_one_out.answers import BoxAnswer, CellAnswer, FeaturesAnswer
from avr_gym.families.odd_one_out.controls import SceneControls
from avr_gym.families.odd_one_out.features import Features, in_order
from avr_gym.families.odd_one_out.formats import fingerprints_of, holds_descriptions, image_files, list_records
from avr_gym.families.odd_one_out.formats.photos import load_photo
from avr_gym.families.odd_one_out.generator import SceneGenerator
from avr_gym.families.odd_one_out.levels import LADDER
from avr_gym.families.odd_one_out.metrics import BOX_METRICS, CELL_METRICS, FEATURE_METRICS
from avr_gym.families.odd_one_out.puzzle import GRID, SCENE_SIZE, TASK_NAME, OddPuzzle, Scene, cell_of
from avr_gym.imaging.images import Image
from avr_gym.replies import SUBMIT

A = TypeVar("A", bound=Arguments)
ImageSize = Annotated[Whole, Field(ge=56, le=4096)]

_NO_BOXES = "This source has none; for SalBench, name the P3 and O3 folders in masks"


class Labels(NamedTuple):
    """What a data set's table says of an image. It is the `group` of its entry."""

    features: Features
    has_box: bool


class SceneSettings(Settings):
    image_size: ImageSize = Field(672, description="the side of the picture in pixels")
    coordinates: Coordinates = Field("relative", description="boxes in 0-1000 over the image, or in its pixels")
    masks: Paths = Field((), description="the P3 and O3 folders, whose masks give boxes to a source that has none")


class CellSettings(SceneSettings):
    image_size: ImageSize = Field(112, description="the side of the picture in pixels")


class SceneTask(Task[OddPuzzle, A]):
    """The puzzles and their pictures, whatever the form of the answer."""

    name = TASK_NAME
    controls_type = SceneControls
    has_boxes = True
    ladder = LADDER
    plain_words = wording.PLAIN_WORDS
    export_formats = (FolderFormat("images", image_files), "parquet", "jsonl", "jsonl.gz", "verl")

    def __init__(self, settings: SceneSettings) -> None:
        super().__init__(settings)
        self.frame = Frame(settings.image_size, settings.image_size, settings.coordinates)

    def generator(self, split: Split, controls: SceneControls) -> Callable[[str], OddPuzzle]:
        if self.settings.masks or not self.has_boxes:
            raise UserError("generated scenes have their own boxes: they go with neither masks nor data without boxes")
        return SceneGenerator(split, controls, self.frame)

    def open(self, source: Path) -> Sequence[Entry]:
        if not self.settings.masks and holds_descriptions(source):
            return super().open(source)
        records = list_records(source, self.settings.masks)
        vocabulary = in_order(name for names in {r.vocabulary or r.features for r in records} for name in names)
        return [
            Entry(
                record.name,
                record.split,
                partial(load_photo, record, self.frame, vocabulary),
                Labels(record.features, record.target is not None),
                fingerprint,
            )
            for record, fingerprint in zip(records, fingerprints_of(records))
        ]

    def from_dict(self, data: dict[str, Any], split: Split | None) -> OddPuzzle:
        scene: Scene = sources.generate_again(self, data, split, unchecked=("bbox", "cell"))
        return scene

    def admits(self, entry: Entry, controls: SceneControls) -> bool:
        if entry.group is None or controls.difficulty:
            return self.meets(entry.load(), controls)
        return controls.allows(entry.group.features)

    def meets(self, puzzle: OddPuzzle, controls: SceneControls) -> bool:
        if controls.difficulty:
            if not isinstance(puzzle, Scene):
                raise UserError("difficulty applies to generated scenes only, not to a source of images")
            if not controls.difficulty[0] <= puzzle.difficulty <= controls.difficulty[1]:
                return False
        return controls.allows(puzzle.features)

    def picture(self, puzzle: OddPuzzle) -> Image:
        return puzzle.draw(self.frame.whole)

    def detail(self, puzzle: OddPuzzle, picture: Image, region: Region) -> Image:
        return puzzle.draw(region)

    def export_columns(self, puzzle: OddPuzzle) -> dict[str, Any]:
        box = {} if puzzle.box is None else {"bbox": list(map(float, puzzle.box))}
        return box | {"features": list(puzzle.features)}

    def explain(self, puzzle: OddPuzzle) -> list[str]:
        if puzzle.bbox is None:
            return puzzle.differences()
        return [f"The odd item is at {[round(side) for side in puzzle.bbox]}.", *puzzle.differences()]

    def feedback(self, puzzle: OddPuzzle, judgement: Judgement | None) -> tuple[list[str], list[str]]:
        return wording.plain_mistakes(judgement.mistakes if judgement else ()), wording.plain_reasons(puzzle.features)


class BoxTask(SceneTask[FeaturesAnswer]):
    """Find the item that differs, and give its box and the features in which it does."""

    answer_type: ClassVar[type[FeaturesAnswer]] = BoxAnswer
    settings_type = SceneSettings
    aspects = wording.ASPECTS
    metrics = BOX_METRICS

    def for_source(self, entries: Sequence[Entry]) -> "BoxTask":
        return self if _has_boxes(entries) else FeaturesTask(self.settings)

    def instructions(self) -> str:
        return wording.instructions(self.has_boxes)

    def answer_format(self) -> str:
        return wording.answer_format(self.has_boxes)

    def show_draft(self, puzzle: OddPuzzle, picture: Image, draft: FeaturesAnswer) -> Shown:
        if draft.bbox is None:
            raise ActionError("The draft needs a bbox to black out.")
        x1, y1, x2, y2 = self.frame.to_pixels(draft.bbox)
        masked = picture.copy()
        masked[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = 0
        return Shown("The drafted box is blacked out. If something odd is still there, change the draft.", masked)

    def judge(self, puzzle: OddPuzzle, answer: FeaturesAnswer) -> Judgement:
        return verdict.judge(puzzle, answer)

    def solution(self, puzzle: OddPuzzle, near: FeaturesAnswer | None = None) -> dict[str, Any]:
        return ({} if puzzle.box is None else {"bbox": puzzle.bbox}) | {"features": list(puzzle.features)}


class FeaturesTask(BoxTask):
    """For a source with no boxes: only the features are asked for."""

    answer_type = FeaturesAnswer
    metrics = FEATURE_METRICS
    has_boxes = False

    def check_reward(self, name: str) -> None:
        if name == "foresight":
            raise UserError(f"the reward foresight needs boxes. {_NO_BOXES}")


def _has_boxes(entries: Sequence[Entry]) -> bool:
    return entries[0].group is None or entries[0].group.has_box


class CellTask(SceneTask[CellAnswer], DiscreteTask[OddPuzzle, CellAnswer]):
    """Name the cell of a 7×7 grid that holds the odd item."""

    answer_type = CellAnswer
    settings_type = CellSettings
    metrics = CELL_METRICS
    tools = ("canny", "color")

    def for_source(self, entries: Sequence[Entry]) -> "CellTask":
        if not _has_boxes(entries):
            raise UserError(f"a cell cannot be judged without boxes. {_NO_BOXES}")
        return self

    def actions(self) -> list[dict[str, Any]]:
        cells = [{"name": SUBMIT, "arguments": {"cell": cell}} for cell in range(GRID**2)]
        return [*cells, *({"name": tool, "arguments": {}} for tool in self.tools)]

    def instructions(self) -> str:
        return wording.CELL_INSTRUCTIONS

    def answer_format(self) -> str:
        return wording.CELL_FORMAT

    def show_draft(self, puzzle: OddPuzzle, picture: Image, draft: CellAnswer) -> Shown:
        raise ActionError("A cell cannot be drafted.")

    def judge(self, puzzle: OddPuzzle, answer: CellAnswer) -> Judgement:
        right = answer.cell == puzzle.cell
        mistakes = () if right else (f"The odd item is in cell {puzzle.cell}, not {answer.cell}.",)
        return Judgement(right, float(right), float(right), float(right), {}, mistakes)

    def solution(self, puzzle: OddPuzzle, near: CellAnswer | None = None) -> dict[str, Any]:
        return {"cell": puzzle.cell}

    def form_options(self, puzzle: OddPuzzle) -> dict[str, dict[str, Any]]:
        """An item that is out of line reaches into other cells, so a click goes to the cell of the nearest item."""
        if not isinstance(puzzle, Scene):
            return {}
        size = self.frame.width
        cells = [cell_of((x, y, x, y), Frame(SCENE_SIZE, SCENE_SIZE)) for x, y in puzzle.centres]
        cells[puzzle.content.odd_cell] = puzzle.cell
        # Whole pixels of the picture, which is all that can be seen.
        centres = [[round(side * size / SCENE_SIZE) / size for side in centre] for centre in puzzle.centres]
        return {"cell": {"items": sorted([*centre, cell] for centre, cell in zip(centres, cells))}}
