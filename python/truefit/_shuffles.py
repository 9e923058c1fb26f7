"""Dask's shuffles, made to give their rows in one order.

`set_index`, `merge` and `sort_values` leave a partition's rows in the order in which they arrived.
``frame.x.values`` and ``frame.y.values`` each carry their own copy of the shuffle, and nothing of
the frame that they came from, so their rows do not pair. Here every row is numbered as it enters a
shuffle, and sorted by that number as it leaves. A shuffle is known by its barrier: the one task
that waits for all that enters, and for which all that leaves waits.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dask._task_spec import Task, TaskRef, convert_legacy_graph
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.utils import key_split

from truefit._errors import DataError

_NUMBER = "truefit-row-"
#: The barriers of shuffles on disk, and between workers.
_BARRIERS = ("barrier-", "shuffle-barrier-")


def in_one_order(graphs: dict[str, HighLevelGraph]) -> dict[str, HighLevelGraph]:
    """The graph of each named column, with the same results in an order that does not vary."""
    ordered, cuts = {}, {}
    for name, graph in graphs.items():
        layers = dict(graph.layers)
        for key, layer in graph.layers.items():
            if layer.is_materialized() and any(map(_is_barrier, layer)):
                tasks, sizes = _ordered(layer)
                layers[key] = MaterializedLayer(tasks, layer.annotations)
                cuts[name] = cuts.get(name, frozenset()) | sizes
        ordered[name] = HighLevelGraph(layers, graph.dependencies) if name in cuts else graph
    shuffled = [(name, sizes) for name, sizes in cuts.items() if sizes]
    for name, sizes in shuffled[1:]:
        if not (sizes <= shuffled[0][1] or sizes >= shuffled[0][1]):
            raise DataError(
                f"Dask shuffles {shuffled[0][0]} and {name} into different partitions, so their "
                "rows do not pair; pass the columns of one frame, without .values"
            )
    return ordered


def _is_barrier(key: Any) -> bool:
    head = key[0] if isinstance(key, tuple) else key
    return isinstance(head, str) and head.startswith(_BARRIERS)


def _ordered(layer: Mapping[Any, Any]) -> tuple[dict[Any, Any], frozenset[tuple[int, int]]]:
    """The tasks, and the partitions that enter and leave each of their shuffles."""
    tasks = convert_legacy_graph(dict(layer))
    exits: dict[Any, list[Any]] = {key: [] for key in tasks if _is_barrier(key)}
    for key, task in tasks.items():
        for barrier in exits.keys() & task.dependencies:
            exits[barrier].append(key)
    sizes, leaving = set(), set()
    for barrier, keys in exits.items():
        entries = tasks[barrier].dependencies
        if any("rechunk" in key_split(entry) for entry in entries):
            continue
        sizes.add((len(entries), len(keys)))
        leaving.update(keys)
        for entry in entries:
            # What enters a shuffle on disk also depends on the store.
            (rows,) = (key for key in tasks[entry].dependencies if key_split(key) != "zpartd")
            column, partition = _NUMBER + entry[0], entry[1]
            numbered = Task((column, partition), _numbered, TaskRef(rows), column, partition)
            tasks[numbered.key] = numbered
            tasks[entry] = tasks[entry].substitute({rows: numbered.key})
    for key in leaving:
        arrived = (f"arrived-{key[0]}", *key[1:])
        tasks[arrived] = tasks[key].substitute({}, key=arrived)
        tasks[key] = Task(key, _by_number, TaskRef(arrived))
    return tasks, frozenset(sizes)


def _numbered(frame: Any, column: str, partition: int) -> Any:
    return frame.assign(**{column: (partition << 32) + np.arange(len(frame))})


def _by_number(frame: Any) -> Any:
    """A join has the numbers of both its sides."""
    numbers = [name for name in frame.columns if str(name).startswith(_NUMBER)]
    return frame.sort_values(numbers).drop(columns=numbers) if numbers else frame
