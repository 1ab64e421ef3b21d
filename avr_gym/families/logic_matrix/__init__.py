"""Set logic on a matrix of panels, after PGM."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="logic_matrix",
        title="Logic matrices",
        puzzles="logic-v0",
        tasks={"LogicMatrix-v0": ".task:LogicMatrixTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "copy": ".baselines:CopyAgent",
            "nearest": ".baselines:NearestAgent",
            "guess": ".baselines:GuessAgent",
        },
        teacher=".teacher:LogicMatrixTeacher",
    )
)
