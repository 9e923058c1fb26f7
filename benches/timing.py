"""Timing one call beside its peer."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

Call = Callable[[], object]

BUDGET_SECONDS = 0.3
SLOW_SECONDS = 1.0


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


def seconds(call: Call) -> float:
    """The least time for one call, over batches of at least a millisecond."""
    start, best, batch, batches = time.perf_counter(), math.inf, 1, 0
    while batches < 3 or time.perf_counter() - start < BUDGET_SECONDS:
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
    """Times both on the same data, one after the other."""
    # A peer's BLAS threads spin for a while after a call, and would take a core from the next one.
    time.sleep(0.15)
    return Result(seconds(ours), seconds(peer), peer_name)
