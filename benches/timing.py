"""Timing one call beside its peer."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

Call = Callable[[], object]

ROUNDS = 3
BUDGET_SECONDS = 0.1
#: A peer that takes longer than this is timed once.
SLOW_SECONDS = 3.0


@dataclass(frozen=True)
class Result:
    """The seconds that one call took, here and in the peer."""

    ours: float
    peer: float
    peer_name: str


@dataclass(frozen=True)
class Workload:
    """A row of the table. `measure` makes its own data, so that only one row's is in memory."""

    name: str
    measure: Callable[[], Result]
    must: float = 1
    aim: float | None = None


def seconds(call: Call, settle: bool = False) -> float:
    """The least time for one call, over batches of at least a millisecond.

    A peer's BLAS threads spin for a while after a call and take a core, unless left to `settle`.
    """
    time.sleep(0.15 * settle)
    start, best, batch, batches = time.perf_counter(), math.inf, 1, 0
    while batches < 2 or time.perf_counter() - start < BUDGET_SECONDS:
        before = time.perf_counter()
        for _ in range(batch):
            call()
        elapsed = time.perf_counter() - before
        best = min(best, elapsed / batch)
        if elapsed > SLOW_SECONDS:
            break
        batch *= 2 if elapsed < 1e-3 else 1
        batches += 1
    return best


def race(ours: Call, peer: Call, peer_name: str) -> Result:
    """Times both on the same data, in turns, so that a busy spell cannot fall on one alone."""
    ours_best = peer_best = math.inf
    for _ in range(ROUNDS):
        ours_best = min(ours_best, seconds(ours, settle=True))
        peer_best = min(peer_best, seconds(peer))
        if peer_best > SLOW_SECONDS:
            break
    return Result(ours_best, peer_best, peer_name)
