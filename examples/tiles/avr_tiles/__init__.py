"""Tiles: a wall repeats one square tile, and a piece of it is missing."""

from avr_gym import Family, register

FAMILY = register(
    Family(
        __name__,
        name="tiles",
        title="Tiled walls",
        puzzles="tiles-v0",
        tasks={"Tiles-v0": ".task:TilesTask"},
        agents={"solver": ".solver:SolverAgent"},
        teacher=".teacher:TilesTeacher",
    )
)
