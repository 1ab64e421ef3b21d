"""Paper folding: a sheet is folded and punched, and higher up the folds must first be inferred."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="folding",
        title="Paper folding",
        puzzles="folding-v0",
        tasks={"Folding-v0": ".task:FoldingTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "copy": ".baselines:CopyAgent",
            "nearest": ".baselines:NearestAgent",
            "guess": ".baselines:GuessAgent",
        },
        teacher=".teacher:FoldingTeacher",
    )
)
