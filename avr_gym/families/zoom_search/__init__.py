"""Zoom search: tiles whose marks can be read only by zooming."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="zoom_search",
        title="Zoom search",
        puzzles="zoom-v0",
        tasks={"ZoomSearch-v0": ".task:ZoomSearchTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "copy": ".baselines:CopyAgent",
            "guess": ".baselines:GuessAgent",
            "any-tile": ".baselines:AnyTileAgent",
        },
        teacher=".teacher:ZoomSearchTeacher",
    )
)
