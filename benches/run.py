"""Times truefit beside its peers and prints the tables of docs/benchmarks.md.

Each argument is a regular expression that picks workloads by name; without any, all are run.
"""

import re
import sys
import warnings

import batches
import engine
import neighbours
import targets


def duration(seconds: float) -> str:
    """Three digits and a unit."""
    unit, scale = next(
        ((unit, scale) for unit, scale in (("s", 1), ("ms", 1e-3)) if seconds >= scale),
        ("µs", 1e-6),
    )
    return f"{seconds / scale:.3g} {unit}"


def main(patterns: list[str]) -> None:
    """Prints each row as soon as it is measured."""
    warnings.simplefilter("ignore")
    for table in (targets, engine, batches, neighbours):
        print("\n| Workload | truefit | Peer | Peer's time | Ratio | Floor | Aim |")
        print("| --- | ---: | --- | ---: | ---: | ---: | ---: |")
        for workload in table.workloads():
            if patterns and not any(re.search(pattern, workload.name) for pattern in patterns):
                continue
            result = workload.measure()
            ratio = result.peer / result.ours
            floor = f"{workload.must:.2g}{' (missed)' * (ratio < workload.must)}"
            aim = f"{workload.aim}{' (missed)' * (ratio < workload.aim)}" if workload.aim else ""
            times = duration(result.ours), result.peer_name, duration(result.peer)
            print(
                "|",
                " | ".join((workload.name, *times, f"{ratio:.3g}", floor, aim)),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
