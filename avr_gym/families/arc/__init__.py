"""Grid transformations: endless generated rules, and the files of ARC-AGI."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="arc",
        title="Grid transformations",
        puzzles="arc-v0",
        tasks={"Arc-v0": ".task:ArcTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "copy": ".baselines:CopyAgent",
            "blank": ".baselines:BlankAgent",
            "nearest": ".baselines:NearestAgent",
            "guess": ".baselines:GuessAgent",
        },
        teacher=".teacher:ArcTeacher",
    )
)
