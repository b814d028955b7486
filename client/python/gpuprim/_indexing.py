"""Selecting, gathering and scattering. A negative index counts from the end; one out of range is a BadIndexError."""

from typing import Any

import numpy as np

from . import _abi
from ._array import DeviceArray
from ._call import Call, Input, Output, Result, as_numpy, as_output, matched, require_shape
from ._memory import INDEX, Count, Span
from ._rows import from_rows, row_count, to_rows
from ._sorting import along


def compress(condition: Input, a: Input) -> Result:
    """`a[condition]`, for a condition of the same shape and of any type: the elements where it is not zero, flat.

    On the device the result's length stays there too, so the next operation needs no wait.
    """
    with Call() as call:
        flags, source = matched(call.input(condition), call.input(a))
        if flags.shape != (source.size,):
            require_shape(flags.shape, source.shape, "the condition")
        count = shared = call.new_count()
        # Columns that one mask selects are equally long, which a sort or a group-by of them needs to know.
        if isinstance(condition, DeviceArray) and flags.buffer.made:
            written = flags.buffer.written
            if condition._true_count and condition._true_count[0] is written and _stands(condition._true_count[1]):
                shared = condition._true_count[1]
                call.reads(shared.span)
            condition._true_count = written, shared
        result = call.new((source.size,), source.dtype, shared)
        call.send("select", source.view, flags.view, result.view, count.span.view, _abi.SelectOptions(source.length))
        return call.result(result)


def _stands(count: Count) -> bool:
    made = count.span.buffer.made
    return made is not None and not made._run.error


def _indices(call: Call, indices: Input) -> Span:
    span = call.input(np.empty(0, INDEX) if isinstance(indices, list | tuple) and not indices else indices)
    if span.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {span.dtype}")
    return span


def _values(call: Call, values: Any, indices: Span, dtype: np.dtype[Any]) -> tuple[Span, Span]:
    """Returns a value of `dtype` for each index, and the indices."""
    if not isinstance(values, DeviceArray) or values.ndim < len(indices.shape):
        values = as_numpy(values, dtype)
        if not values.ndim:
            span = call.new(indices.shape, dtype, indices.count)
            call.send("fill", _abi.scalar(values, "the value"), span.view)
            return span, indices
        values = np.broadcast_to(values, indices.resolved().shape)
    span, indices = matched(call.input(values), indices)
    require_shape(span.shape, indices.shape, "values")
    return call.convert(span, dtype), indices


def _index_rows(call: Call, indices: Span, array: Span, axis: int) -> Span:
    shape = array.shape
    if len(indices.shape) != len(shape):
        raise ValueError(f"indices has the shape {indices.shape}, but must have as many axes as the array, {shape}")
    require_shape(indices.shape, (*shape[:axis], indices.shape[axis], *shape[axis + 1 :]), "indices")
    return to_rows(call, indices, axis)


def _gather(call: Call, source: Span, indices: Span, rows: int) -> Span:
    result = call.new(indices.shape, source.dtype, indices.count)
    call.send("gather", source.view, indices.view, result.view, _abi.GatherOptions(indices.length, rows))
    return result


def take(a: Input, indices: Input) -> Result:
    """np.take, of the flattened array."""
    with Call() as call:
        return call.result(_gather(call, call.input(a).resolved(), _indices(call, indices), 1))


def take_along_axis(a: Input, indices: Input, axis: int | None = -1) -> Result:
    """np.take_along_axis, without broadcasting: the shapes differ only along the axis."""
    with Call() as call:
        source, axis = along(call.input(a).resolved(), axis)
        places = _index_rows(call, _indices(call, indices), source, axis)
        taken = _gather(call, to_rows(call, source, axis), places, row_count(places))
        return call.result(from_rows(call, taken, axis))


def put(a: Output, indices: Input, values: Input) -> None:
    """`a.flat[indices] = values`. Of equal indices the last wins."""
    with Call() as call:
        given, places = _values(call, values, _indices(call, indices), as_output(a, "`a`").dtype.newbyteorder("="))
        target = call.inout(a, "`a`")
        call.send("scatter", given.view, places.view, target.view, _abi.ScatterOptions(places.length))
        call.result(target, a)


def put_along_axis(a: Output, indices: Input, values: Input, axis: int | None) -> None:
    """np.put_along_axis, with the shapes of `take_along_axis`. Of equal indices the last wins."""
    with Call() as call:
        given, places = _values(call, values, _indices(call, indices), as_output(a, "`a`").dtype.newbyteorder("="))
        target = call.inout(a, "`a`")
        shaped, axis = along(target, axis)
        places, given = _index_rows(call, places, shaped, axis), to_rows(call, given, axis)
        rows = to_rows(call, shaped, axis)
        call.send("scatter", given.view, places.view, rows.view, _abi.ScatterOptions(places.length, row_count(rows)))
        if rows.buffer is not target.buffer:
            call.copy(from_rows(call, rows, axis), target)
        call.result(target, a)
