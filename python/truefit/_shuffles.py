"""Dask's shuffles, made to give their rows in one order.

`set_index`, `merge` and `sort_values` leave a partition's rows in the order in which they arrived.
``frame.x.values`` and ``frame.y.values`` each carry their own copy of the shuffle, and nothing of
the frame that they came from, so their rows do not pair. Here every row is numbered as it enters a
shuffle, and sorted by that number as it leaves. A shuffle is known by its barrier: the one task
that waits for all that enters, and for which all that leaves waits.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from dask._task_spec import Alias, Task, TaskRef, convert_legacy_graph
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.utils import key_split

from truefit._errors import DataError

_NUMBER = "truefit-row-"
#: The barriers of shuffles on disk, and between workers.
_BARRIERS = ("barrier-", "shuffle-barrier-")


def in_one_order(graphs: dict[str, HighLevelGraph]) -> dict[str, HighLevelGraph]:
    """The graph of each named column, with the same results in an order that does not vary."""
    ordered = {}
    cuts: dict[str, frozenset[tuple[int, int]]] = {}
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
        _number_rows(tasks, barrier, keys)
    for key in leaving:
        arrived = (f"arrived-{key[0]}", *key[1:])
        tasks[arrived] = tasks[key].substitute({}, key=arrived)
        tasks[key] = Task(key, _by_number, TaskRef(arrived))
    return tasks, frozenset(sizes)


def _number_rows(tasks: dict[Any, Any], barrier: Any, exits: list[Any]) -> None:
    """Make a shuffle carry a column of row numbers."""
    waiting = tasks.pop(barrier)
    column, entries = _NUMBER + next(iter(waiting.dependencies))[0], {}
    for entry in waiting.dependencies:
        task = tasks.pop(entry)
        # What enters a shuffle on disk also depends on the store.
        (rows,) = (key for key in task.dependencies if not key[0].startswith("zpartd"))
        numbered = Task((column, entry[1]), _numbered, TaskRef(rows), column, entry[1])
        tasks[numbered.key] = numbered
        entries[entry] = task.substitute({rows: numbered.key})
    if not hasattr(waiting, "spec"):
        tasks |= entries | {barrier: waiting}
        return

    # Workers check the columns, and may know the shuffle without the new one, so it is renamed.
    old, new = waiting.spec.id, f"{waiting.spec.id}0"
    keys = {barrier: f"{barrier}0"} | {key: (f"{key[0]}0", key[1]) for key in entries}

    def changed(argument: Any) -> Any:
        if isinstance(argument, TaskRef | Alias):
            return TaskRef(keys.get(argument.key, argument.key))
        return new if isinstance(argument, str) and argument == old else argument

    def widened(argument: Any) -> Any:
        return _numbered(argument, column, 0) if hasattr(argument, "assign") else changed(argument)

    for key, task in entries.items():
        tasks[keys[key]] = Task(keys[key], task.func, *map(changed, task.args), **task.kwargs)
    for key in exits:
        tasks[key] = Task(key, tasks[key].func, *map(widened, tasks[key].args), **tasks[key].kwargs)
    spec = dataclasses.replace(waiting.spec, id=new, meta=widened(waiting.spec.meta))
    arguments = map(changed, waiting.args)
    tasks[keys[barrier]] = type(waiting)(keys[barrier], waiting.func, *arguments, spec=spec)


def _numbered(frame: Any, column: str, partition: int) -> Any:
    return frame.assign(**{column: (partition << 32) + np.arange(len(frame))})


def _by_number(frame: Any) -> Any:
    """A join has the numbers of both its sides."""
    numbers = [name for name in frame.columns if str(name).startswith(_NUMBER)]
    return frame.sort_values(numbers).drop(columns=numbers) if numbers else frame
