"""Dask's shuffles, made to give their rows in one order.

`set_index`, `merge` and `sort_values` leave a partition's rows in the order in which they arrived.
``frame.x.values`` and ``frame.y.values`` each carry their own copy of the shuffle, and nothing of
the frame that they came from, so their rows do not pair. Here every row is numbered as it enters a
shuffle, and sorted by that number as it leaves. A shuffle is known by its barrier: the one task
that waits for all that enters, and for which all that leaves waits.

Dask may also cut each copy at other rows. A sort is made stable, so that this does not matter.
Any other shuffle's order depends on its number of partitions, which must therefore agree.
"""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from dask._task_spec import Alias, Task, TaskRef, _execute_subgraph, convert_legacy_graph
from dask.core import reverse_dict
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.utils import M

from truefit._errors import DataError

_NUMBER = "truefit-row-"
#: The barriers of shuffles on disk, and between workers.
_BARRIERS = ("barrier-", "shuffle-barrier-")
#: Other tasks that order rows by their number of partitions.
_REGROUPINGS = ("taskshuffle", "simpleshuffle", "broadcastjoin")


def in_one_order(graphs: dict[str, HighLevelGraph]) -> dict[str, HighLevelGraph]:
    """The graph of each named column, with the same results in an order that does not vary."""
    ordered = dict(graphs)
    counts: dict[str, set[int]] = {}
    for name, graph in graphs.items():
        layers = dict(graph.layers)
        for key, layer in graph.layers.items():
            if isinstance(layer, MaterializedLayer) and _is_of_frame(layer):
                tasks = convert_legacy_graph(dict(layer))
                counts.setdefault(name, set()).update(_put_in_order(tasks))
                layers[key] = MaterializedLayer(tasks, layer.annotations)
                ordered[name] = HighLevelGraph(layers, graph.dependencies)
    for (name, ours), (other, theirs) in pairwise(counts.items()):
        if ours != theirs:
            raise DataError(
                f"Dask shuffles {name} and {other} into different partitions, so their rows do not "
                "pair; pass columns of one frame without .values, or persist() that frame first"
            )
    return ordered


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _is_of_frame(layer: Mapping[Any, Any]) -> bool:
    """Whether a layer holds the tasks of a frame, and not those of an independent array."""
    names = set(map(_name, layer))
    return any(
        name.startswith(_BARRIERS) or {"values", "bundle"} & {*name.split("-")} for name in names
    )


def _put_in_order(tasks: dict[Any, Any]) -> set[int]:
    """Change the tasks, and give the numbers of partitions on which the order still depends."""
    sorts = {key: stable for key, task in tasks.items() if (stable := _stable(task)) is not None}
    tasks |= sorts
    exits: dict[Any, list[Any]] = {key: [] for key in tasks if _name(key).startswith(_BARRIERS)}
    dependents = reverse_dict({key: task.dependencies for key, task in tasks.items()})
    for barrier in list(exits):
        if "rechunk" in _name(next(iter(tasks[barrier].dependencies))):
            del exits[barrier]
        else:
            exits[barrier] = list(dependents[barrier])
            _number_rows(tasks, barrier, exits[barrier])
    leaving = set().union(*exits.values())
    for key in leaving:
        arrived = (f"arrived-{key[0]}", *key[1:])
        tasks[arrived] = tasks[key].substitute({}, key=arrived)
        tasks[key] = Task(key, _by_number, TaskRef(arrived))
    leaving |= {key for key in dependents if _name(key).startswith(_REGROUPINGS)}
    sorted_later = {_name(key) for key in leaving if dependents[key] & sorts.keys()}
    return set(
        Counter(name for key in leaving if (name := _name(key)) not in sorted_later).values()
    )


def _stable(task: Any) -> Any:
    """The task with its sorts made stable, or None if it has none."""
    if type(task) is not Task:
        return None
    if task.func is M.sort_index:
        return Task(task.key, task.func, *task.args, **task.kwargs | {"kind": "stable"})
    if task.kwargs.get("sort_function") is M.sort_values:
        options = {"sort_kwargs": task.kwargs["sort_kwargs"] | {"kind": "stable"}}
        return Task(task.key, task.func, *task.args, **task.kwargs | options)
    if task.func is not _execute_subgraph:
        return None
    fused, *rest = task.args
    sorts = {key: stable for key, each in fused.items() if (stable := _stable(each)) is not None}
    return Task(task.key, task.func, fused | sorts, *rest) if sorts else None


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
