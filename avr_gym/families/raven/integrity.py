"""Checks that panels from outside make a puzzle, before anything is judged by them."""

from collections.abc import Sequence

from avr_gym.core.errors import UserError
from avr_gym.families.raven import verdict
from avr_gym.families.raven.choices import CHOICES
from avr_gym.families.raven.layouts import ATTRIBUTES, LAYOUTS
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.puzzle import Label, RavenPuzzle
from avr_gym.families.raven.reading import Readings, read


class NoArrangementError(UserError):
    """No arrangement rule fits a context."""


def checked_readings(context: Sequence[Panel], packed: bool = False) -> Readings:
    if len(context) != 8:
        raise UserError(f"a context has 8 panels, not {len(context)}")
    layout = LAYOUTS[context[0].layout]
    for number, panel in enumerate(context, 1):
        if panel.layout != layout.name:
            raise UserError(f"panel {number} has the layout {panel.layout}, and panel 1 {layout.name}")
        for component in layout.components:
            part = panel.part(component)
            if not part:
                raise UserError(f"panel {number} has an empty component")
            for name, values, scale in zip(ATTRIBUTES, list(zip(*part))[1:], component.scales):
                if not all([value in scale.values for value in values]):
                    raise UserError(f"panel {number} has a {name} that its layout does not allow")
    readings = read(context, packed)
    for index, (component, ways) in enumerate(zip(layout.components, readings)):
        if not ways:
            raise NoArrangementError(f"no rule fits the arrangement of component {index}")
        for name, fits in zip(ATTRIBUTES, ways[0].fits):
            if not fits and not component.is_grid:
                raise UserError(f"no rule fits the {name} of component {index}")
    return readings


def labels_of(readings: Readings) -> tuple[Label, ...]:
    """Labels for a puzzle that came without. Noise is labelled constant, as in the official files."""
    labels = []
    for index, (reading, *_) in enumerate(readings):
        constant = reading.rule.name == "constant"
        labels.append(Label(index, "position" if constant else reading.attribute, reading.rule.name))
        for name, fits in zip(ATTRIBUTES, reading.fits):
            labels.append(Label(index, name, next(iter(fits)).name if fits else "constant"))
    return tuple(labels)


def check_answer(puzzle: RavenPuzzle) -> None:
    layout = puzzle.context[0].layout
    if any(panel.layout != layout for panel in (puzzle.answer, *puzzle.choices)):
        raise UserError(f"the answer and the choices must have the layout of the context, {layout}")
    if puzzle.choices and (len(puzzle.choices) != CHOICES or puzzle.target not in range(CHOICES)):
        raise UserError(f"a puzzle has {CHOICES} choices, and a target from 0 to {CHOICES - 1}")
    if puzzle.choices and puzzle.choices[puzzle.target] != puzzle.answer:
        raise UserError("the choice that target names is not the answer")
    if mistakes := verdict.judge(puzzle.readings, puzzle.answer).mistakes:
        raise UserError(f"the stored answer breaks the rule for the {mistakes[0][1]} of component {mistakes[0][0]}")
