"""Statistics of the rows that have equal keys. docs/groups.md has the rules."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arguments import Input, are_columns, common_shape, operand, require_same_shape, to_numpy
from ._core import DeviceArray
from ._primitives import counted, resolved, split, split_flat
from ._scans import accumulated
from ._types import INDEX, unsigned

STATISTICS = "count", "sum", "mean", "min", "max", "var"  # in the order of gpuprim_statistic
MOST_KEYS, MOST_AGGREGATES = 8, 16


class Aggregate(NamedTuple):
    statistic: str
    values: DeviceArray | None
    dtype: np.dtype[Any]
    ddof: int = 0


COUNT = Aggregate("count", None, INDEX)


def _send(
    keys: Sequence[DeviceArray],
    aggregates: Sequence[Aggregate],
    where: DeviceArray | None,
    outputs: Sequence[DeviceArray | None],
    trusted: bool,
) -> None:
    values = {id(each.values): each.values for each in aggregates}  # each is lent once
    columns = where, *keys, *values.values()
    inputs = split_flat(keys[0])[1], *(None if column is None else split(column)[0] for column in columns)
    places = {identity: place for place, identity in enumerate(values)}
    statistics = tuple((STATISTICS.index(each.statistic), each.ddof, places[id(each.values)]) for each in aggregates)
    _core.group_request(inputs, tuple(outputs), statistics, trusted)


def in_bins(keys: DeviceArray, aggregate: Aggregate, bins: int) -> DeviceArray:
    """Result i is that of the rows whose integer key is i. Other rows are left out."""
    result = _core.empty(bins, aggregate.dtype)
    if bins:
        _send([keys], [aggregate], None, [None, None, result], trusted=True)
    return result


def in_groups(
    keys: Sequence[DeviceArray],
    aggregates: Sequence[Aggregate],
    where: DeviceArray | None = None,
    most: int | None = None,
    trusted: bool = True,
) -> list[DeviceArray]:
    """The keys of the groups, and then the results. `trusted` promises that there are at most `most`."""
    possible = math.prod(2 if key.dtype == bool else 256**key.dtype.itemsize for key in keys)
    possible = min(possible, split(keys[0])[0].size)
    room = possible if most is None else min(most, possible)
    dtypes = [key.dtype for key in keys] + [aggregate.dtype for aggregate in aggregates]
    count, results = _core.empty((), INDEX), [_core.empty(room, dtype) for dtype in dtypes]
    if not possible:
        return results
    _send(keys, aggregates, where, [count, *results], trusted or room == possible)
    return [counted(result, count) for result in results]


def _result_type(statistic: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    if statistic in ("mean", "var") and dtype.kind in "biu":
        return np.dtype(np.float64)
    return accumulated(dtype, statistic)


def _parts(name: object, given: Any) -> tuple[str, Any, int]:
    """The statistic, the values or None, and ddof."""
    parts: list[Any] = [given] if isinstance(given, str) else [*given] if isinstance(given, tuple | list) else []
    if not parts or not isinstance(parts[0], str):
        raise TypeError(f'aggregate {name!r} must be "count" or a pair such as ("sum", x), not {type(given).__name__}')
    statistic = parts[0]
    if statistic not in STATISTICS:
        raise ValueError(f"aggregate {name!r} asks for {statistic!r}, but there are only {', '.join(STATISTICS)}")
    if len(parts) not in {"count": (1,), "var": (2, 3)}.get(statistic, (2,)):
        forms = {"count": '"count"', "var": '("var", x) or ("var", x, ddof)'}
        raise TypeError(f"aggregate {name!r} must be written " + forms.get(statistic, f'("{statistic}", x)'))
    ddof = unsigned(parts[2], 32, "ddof") if len(parts) == 3 else 0
    return statistic, parts[1] if len(parts) > 1 else None, ddof


def _require_one_shape(columns: Mapping[str, DeviceArray]) -> None:
    """It waits only where some columns have a length on the device that the others do not share."""
    first, *others = columns.values()
    if any(common_shape(first, column) is None for column in others):
        for what, column in columns.items():
            require_same_shape(resolved(column), first, what)


def group_by(
    keys: Input | Sequence[Input],
    aggregates: Sequence[Any] | Mapping[Any, Any] = (),
    *,
    where: Input | None = None,
    max_groups: int | None = None,
) -> tuple[Any, Any]:
    """The distinct keys in ascending order, and statistics of each one's rows. It does not wait.

    `keys` is an array, or a tuple or a list of them, and then the first result is a tuple. `aggregates` is a list or a
    dict, and so is the second. Each is "count", or ("sum" | "mean" | "min" | "max" | "var", values), or ("var", values,
    ddof). Only the rows count where `where` is true. `max_groups` saves memory, and more groups than that are an error.
    """
    if hasattr(keys, "columns") or isinstance(keys, Mapping):  # as an array, each of its cells would be a row
        raise TypeError(f"the keys are a {type(keys).__name__}: give a tuple of its columns")
    several = isinstance(keys, tuple) or are_columns(keys)
    given_keys = [*keys] if several and isinstance(keys, Sequence) else [keys]
    if not isinstance(aggregates, Mapping | list | tuple):
        raise TypeError(f"the aggregates must be a list or a dict, not {type(aggregates).__name__}")
    named = aggregates if isinstance(aggregates, Mapping) else dict(enumerate(aggregates))
    if not 1 <= len(given_keys) <= MOST_KEYS:
        raise ValueError(f"there are {len(given_keys)} keys, but there must be 1 to {MOST_KEYS}")
    if len(named) > MOST_AGGREGATES:
        raise ValueError(f"there are {len(named)} aggregates, and the limit is {MOST_AGGREGATES}")
    parts = {name: _parts(name, each) for name, each in named.items()}

    given = {f"key {place}": key for place, key in enumerate(given_keys)}
    given |= {f"aggregate {name!r}": values for name, (statistic, values, _) in parts.items() if statistic != "count"}
    given |= {} if where is None else {"where": where}
    arrays = {identity: operand(each) for identity, each in {id(each): each for each in given.values()}.items()}
    _require_one_shape({what: arrays[id(each)] for what, each in given.items()})
    wanted = [
        COUNT if name == "count" else Aggregate(name, x := arrays[id(values)], _result_type(name, x.dtype), ddof)
        for name, values, ddof in parts.values()
    ]
    flags = None if where is None else arrays[id(where)].astype(bool, copy=False)
    most = None if max_groups is None else unsigned(max_groups, 63, "max_groups")
    results = in_groups([arrays[id(key)] for key in given_keys], wanted, flags, most, trusted=False)

    if not _core.is_resident([*given.values()]):
        results = to_numpy(results)
    distinct, totals = results[: len(given_keys)], results[len(given_keys) :]
    by_name = dict(zip(named, totals, strict=True)) if isinstance(aggregates, Mapping) else totals
    return tuple(distinct) if several else distinct[0], by_name
