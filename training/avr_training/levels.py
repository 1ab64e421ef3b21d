"""The curriculum of a training run: a sampler of levels for each row of its mixture."""

from collections.abc import Sequence

from avr_gym.core.catalog import INDICES, Generated, Stored
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.randomness import Draw
from avr_gym.curriculum import CurriculumSettings, LevelSampler, Tally, levels_of
from avr_gym.mixture import Mixture, Row
from avr_gym.registry import make
from avr_training.puzzles import figure_names, training_settings

State = list[list[Sequence[float]]]
"""For each row, the tally of each of its levels. It is JSON."""


def within_levels(mixture: Mixture, settings: CurriculumSettings) -> Mixture:
    """The mixture with each row's `difficulty` set to the levels that the curriculum draws from."""
    spans = mixture.each(lambda row: settings.span(make(row.env, **training_settings(row.settings))))
    if not any(spans):
        raise UserError(f"curriculum: the puzzles of {', '.join(mixture.names)} have no levels")

    def narrowed(row: Row, span: list[int] | None) -> Row:
        return row if span is None else row.changed(settings=row.settings | {"difficulty": span})

    return Mixture(map(narrowed, mixture, spans))


class Levels:
    """Chooses the level of each puzzle. The rows keep their weights, and one without levels is left as it is.

    Args:
        names: Those of the rows.
        envs: The environment of each row.
        settings: The recipe's `curriculum`.
        grouped: Whether each puzzle has several rollouts.
    """

    def __init__(
        self, names: Sequence[str], envs: Sequence[PuzzleEnv], settings: CurriculumSettings, grouped: bool
    ) -> None:
        self._names, self._catalogs = names, [levels_of(env) for env in envs]
        self.samplers = [LevelSampler(list(catalogs), settings, grouped) for catalogs in self._catalogs]

    def choose(self, row: int, draw: Draw) -> tuple[int, Generated | Stored, int] | None:
        """A level, its puzzles, and the index of one of them; None if the row has no levels."""
        if not self._catalogs[row]:
            return None
        level = self.samplers[row].draw(draw())
        catalog = self._catalogs[row][level]
        return level, catalog, int(draw() * (catalog.size or INDICES))

    def figures(self) -> dict[str, float]:
        """Where each row stands: the `share` of each level, and the mean `level`."""
        figures = {}
        for name, sampler in zip(self._names, self.samplers):
            if shares := sampler.shares():
                figures[figure_names(name, None, "level")[0]] = sum(level * share for level, share in shares.items())
                figures |= {figure_names(name, level, "share")[1]: share for level, share in shares.items()}
        return figures

    @property
    def state(self) -> State:
        return [[list(tally) for tally in sampler.tallies.values()] for sampler in self.samplers]

    @state.setter
    def state(self, state: State) -> None:
        for sampler, tallies in zip(self.samplers, state, strict=True):
            sampler.tallies = {level: Tally(*tally) for level, tally in zip(sampler.tallies, tallies, strict=True)}
