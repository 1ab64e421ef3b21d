"""The settings that choose the puzzles, and the level that they come to in each split."""

from typing import Literal

from pydantic import Field

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.families.zoom_search.layout import Layout
from avr_gym.families.zoom_search.levels import Level, Link

MOST_COLUMNS = 30
LONGEST_SEEN_CHAIN = 3
WIDEST_SEEN_CANVAS = 16
_TILES_A_LINK = 8
"""With less room, a chain whose tiles must not touch runs into dead ends."""


class ZoomSearchControls(LadderControls):
    columns: int | None = Field(None, ge=6, le=MOST_COLUMNS, description="the width of the canvas in tiles")
    candidates: int | None = Field(None, ge=1, le=12, description="how many tiles look like the clue")
    chain: int | None = Field(None, ge=0, le=30, description="how many tiles the chain has before any matrix")
    link: Link | None = Field(None, description="how a mark leads to the next tile")
    depth: int | None = Field(None, ge=0, le=8, description="the steps of the matrix's rule; 0 for no matrix")
    regime: Literal["longer_chains", "larger_canvas"] | None = Field(
        None, description="a held-out regime, whose test puzzles are of a kind that train and val never have"
    )

    def played(self, level: Level, split: Split) -> Level:
        """Under the regime, on a canvas that has room for the chain."""
        if self.regime == "longer_chains":
            longer = level.chain + LONGEST_SEEN_CHAIN + 1
            level = level._replace(chain=longer if split == "test" else min(level.chain, LONGEST_SEEN_CHAIN))
        if not level.length:
            raise UserError("with chain=0 there must be a matrix, so set depth to 1 or more")
        room = _TILES_A_LINK * (level.length + level.candidates - 1)
        least = next(columns for columns in range(6, MOST_COLUMNS + 1) if Layout(columns).tiles >= room)
        if self.columns is not None and self.columns < least:
            raise UserError(f"columns: a chain of {level.length} tiles needs at least {least}")
        columns = max(level.columns, least)
        if self.regime == "larger_canvas":
            if columns > WIDEST_SEEN_CANVAS:
                raise UserError(
                    f"larger_canvas trains on at most {WIDEST_SEEN_CANVAS} columns, and this takes {columns}"
                )
            columns = max(columns + 6, WIDEST_SEEN_CANVAS + 2) if split == "test" else columns
        return level._replace(columns=columns)
