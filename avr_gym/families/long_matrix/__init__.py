"""Long matrices: three rows of many panels with wide ranges, after I-RAVEN-X."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="long_matrix",
        title="Long matrices",
        puzzles="long-matrix-v0",
        tasks={"LongMatrix-v0": ".task:LongMatrixTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "copy": ".baselines:CopyAgent",
            "nearest": ".baselines:NearestAgent",
            "guess": ".baselines:GuessAgent",
        },
        teacher=".teacher:LongMatrixTeacher",
    )
)
