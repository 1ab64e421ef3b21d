"""Bongard problems: some scenes follow a hidden rule and some do not, and eight more are to be labelled."""

from avr_gym.core.family import Family, register

FAMILY = register(
    Family(
        __name__,
        name="bongard",
        title="Bongard problems",
        puzzles="bongard-v0",
        tasks={"Bongard-v0": ".task:BongardTask"},
        agents={
            "solver": ".solver:SolverAgent",
            "nearest": ".baselines:NearestAgent",
            "nearest-pixels": ".baselines:NearestPixelsAgent",
            "ink": ".baselines:InkAgent",
            "count": ".baselines:CountAgent",
            "guess": ".baselines:GuessAgent",
        },
        teacher=".teacher:BongardTeacher",
    )
)
