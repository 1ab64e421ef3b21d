"""Timing as users run the code, with nothing pinned or set, beside the yardstick.

Times are CPU times of the whole process, so the threads that OpenCV or BLAS start are counted.
"""

import sys
import time
from functools import cache
from pathlib import Path
from statistics import harmonic_mean

PEER = Path(__file__).parents[1] / ".tools/peer"
PEER_PUZZLES = 350


def rate(work, count, clock=time.process_time):
    """Calls of `work(i)` a second. Work that other processes do needs the wall clock, `time.perf_counter`."""
    start = clock()
    for i in range(count):
        work(i)
    return count / (clock() - start)


def _peer():
    """Makes a puzzle with raven-gen 0.3.2: `Matrix.make` and one 480 px `generate_matrix`, over RAVEN's layouts.

    The costs of its puzzles vary widely, so each new maker makes the same ones.
    """
    if not PEER.exists():
        sys.exit("the yardstick raven-gen is not installed; run `make bench`")
    sys.path.append(str(PEER))
    import numpy as np
    from raven_gen import Matrix, MatrixType

    kinds = [kind for kind in MatrixType if kind is not MatrixType.FIVE_SHAPE]

    def make(i):
        matrix = Matrix.make(kinds[i % len(kinds)])
        matrix.generate_matrix(matrix.answer, 255, 480, 3, 2)

    np.random.seed(0)
    rate(make, 2 * len(kinds))
    return make


@cache
def peer_rate():
    """Its puzzles a second."""
    return rate(_peer(), PEER_PUZZLES)


def against_peer(per_second, peers_per_second=None):
    return f"{per_second:,.0f}/s, {per_second / (peers_per_second or peer_rate()):.0f}×"


def in_turns_with_peer(measure, rounds=10):
    """`against_peer` for the rate that `measure()` gives. The two take turns, since a machine's speed drifts."""
    make = _peer()
    rates = [(measure(), rate(make, PEER_PUZZLES // rounds)) for _ in range(rounds)]
    return against_peer(*map(harmonic_mean, zip(*rates)))
