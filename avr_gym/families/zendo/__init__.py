"""Zendo: find a hidden rule by building scenes and having them labelled."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="zendo",
        title="Zendo",
        puzzles="zendo-v0",
        tasks={"Zendo-v0": ".task:ZendoTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "no-tests": ".baselines:NoTestsAgent",
            "guess": ".baselines:GuessAgent",
        },
        teacher=".teacher:ZendoTeacher",
    )
)
