"""x[key] and x[key] = value, for keys with arrays in them. The compiled module makes the views of all others.

A mask of the first axes is a selection, which fuses. One array of indices among slices is a gather or a scatter along
its axis. For any other key, one fused pass works out each element's place in the memory that x lies in, and a flat
gather or scatter follows. So no view is copied first, and no index comes to the host. Indices that are on the host
already are checked there, before anything changes.
"""

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arguments import common_shape, operand
from ._core import DeviceArray
from ._errors import make_error
from ._host import as_numpy
from ._primitives import as_result, flat, gather, join, layout, scatter, split
from ._types import INDEX, Shape

_ALL = slice(None)
_LARGE = 1 << 20  # elements


def index_array(indices: Any) -> Any:
    """A DeviceArray, or else a NumPy array. An empty list has no type of its own."""
    if isinstance(indices, DeviceArray) or _core.is_resident(indices):
        return operand(indices)
    array = as_numpy(indices)
    return array.astype(INDEX) if isinstance(indices, list | tuple | range) and not array.size else array


def fitted(value: DeviceArray, model: DeviceArray) -> DeviceArray:
    """The value as NumPy would assign it to the model. If that has a length on the device, it fills the room."""
    if common_shape(value, model) is not None:
        return value
    room, _ = split(model)
    shape = room.shape if value.ndim < model.ndim and not _core.describe(value).length else model.shape
    extra = max(value.ndim - len(shape), 0)
    given = value.shape[extra:]
    if math.prod(value.shape[:extra]) != 1 or any(
        a not in (1, b) for a, b in zip(given[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"the value has the shape {value.shape}, which does not broadcast to {model.shape}")
    return _core.broadcast(value.reshape(given), shape)


def _is_array(part: Any) -> bool:
    return isinstance(part, DeviceArray | np.ndarray)


def _is_mask(part: Any) -> bool:
    return _is_array(part) and part.dtype == bool


def _as_part(part: Any) -> Any:
    """None, an ellipsis, a slice, an int, or an array of integers or of bools."""
    if part is None or part is ... or isinstance(part, slice):
        return part
    if isinstance(part, np.integer) or (
        hasattr(part, "__index__") and not hasattr(part, "__array__") and type(part) is not bool
    ):
        return operator.index(part)
    array = index_array(part)
    if array.dtype.kind not in "biu":
        raise IndexError(f"an index must be an integer, a slice, None, ..., or integers or bools, not {array.dtype}")
    return array


def _axes_of(part: Any) -> int:
    return 0 if part is None or part is ... else part.ndim if _is_mask(part) else 1


def _as_parts(x: DeviceArray, key: Any) -> list[Any]:
    parts = [*map(_as_part, key if isinstance(key, tuple) else (key,))]
    if sum(part is ... for part in parts) > 1:
        raise IndexError("a key may have only one ellipsis")
    if sum(map(_axes_of, parts)) > x.ndim:
        raise IndexError(f"too many indices for an array with {x.ndim} axes")
    while parts[-1] is ... or (isinstance(parts[-1], slice) and parts[-1] == _ALL and all(p is not ... for p in parts)):
        parts.pop()
    return parts


def _require_match(mask: Any, extents: Shape) -> None:
    """As in NumPy, an extent of 0 matches any."""
    if any(given not in (0, wanted) for given, wanted in zip(mask.shape, extents, strict=False)):
        raise IndexError(f"the mask has the shape {mask.shape}, which does not match the array's axes, {extents}")


def _leading_mask(x: DeviceArray, parts: list[Any]) -> DeviceArray | None:
    """The key, if it is only a mask with the shape of the first axes."""
    if len(parts) > 1 or not _is_mask(parts[0]):
        return None
    mask = operand(parts[0])
    ours, theirs = _core.describe(x), _core.describe(mask)
    matches = ours.length == theirs.length and ours.room[: mask.ndim] == theirs.room
    return mask if matches or mask.shape == x.shape[: mask.ndim] else None


def _rows_at(x: DeviceArray, indices: DeviceArray, *, trusted: bool = False) -> DeviceArray | None:
    """For flat indices, whose number may stay on the device."""
    room, count = split(indices)
    rows = _core.gather_along(x, room, 0, trusted, count)
    return None if rows is None else join(rows, count)


def _kept_rows(x: DeviceArray, mask: DeviceArray) -> DeviceArray | None:
    """The rows of a large stored array are gathered, which is quicker than judging each element."""
    described = _core.describe(x)
    room = described.room
    if mask.ndim != 1 or math.prod(room) < max(_LARGE, 2 * room[0]) or described.length or _core.explain(x):
        return None
    return _rows_at(x, _core.select(_core.arange(0, 1, room[0], INDEX), mask), trusted=True)


class _Index(NamedTuple):
    """What an array of a key adds to the places."""

    steps: Any  # times the stride
    stride: int
    extent: int | None  # for steps that have yet to be checked, and may be negative


def _offsets(axes: Iterable[tuple[int, int]], dtype: np.dtype[Any]) -> Any:
    """Of each element of a view with these extents and strides. They take no memory."""
    total = _core.full((), 0, dtype)
    for extent, stride in axes:
        total = total[..., None] + _core.arange(0, stride, extent, dtype)
    return total


def _out_of_bounds(index: int, axis: int, extent: int) -> Exception:
    return make_error("bad_index", f"index {index} is out of bounds for axis {axis} with size {extent}")


def _checked(part: Any, axis: int, extent: int) -> Any:
    for extreme in (part,) if isinstance(part, int) else (int(part.min()), int(part.max())) if part.size else ():
        if not -extent <= extreme < extent:
            raise _out_of_bounds(extreme, axis, extent)
    steps = np.asarray(part, INDEX)
    return np.where(steps < 0, steps + extent, steps)


def _rooms(arrays: list[DeviceArray], come_first: bool) -> tuple[list[DeviceArray], DeviceArray | None]:
    """A length stays on the device if it is that of the result's first axis. Any other is waited for."""
    shaped = [array for array in arrays if array.ndim]
    if come_first and shaped and all(common_shape(array, shaped[0]) is not None for array in shaped):
        return [split(array)[0] for array in arrays], split(shaped[0])[1]
    return arrays, None


class _Places:
    """`indices` says where in `memory` each element of x[key] lies."""

    def __init__(self, x: DeviceArray, parts: list[Any]) -> None:
        shape, strides, offset = layout(x)
        reaches = [stride * (extent - 1) for extent, stride in zip(shape, strides, strict=True)] if x.size else []
        span = sum(map(abs, reaches)) + 1 if x.size else 0
        self._start = -sum(reach for reach in reaches if reach < 0)
        self.memory = _core.strided(x, (span,), (1,), offset - self._start)
        self._dtype = np.dtype(np.int32 if span < 2**31 else np.int64)
        self._kept: list[tuple[int, int]] = []  # the extents and strides of the axes that no array indexes
        self._indices: list[_Index] = []

        picking = [i for i, part in enumerate(parts) if _is_array(part) or isinstance(part, int)]
        axis = before = 0
        for i, part in enumerate(parts):
            # NumPy puts the arrays' axes where the arrays stand, or first if anything stands between them.
            if picking and i == picking[0] and len(picking) == picking[-1] - i + 1:
                before = len(self._kept)
            end = axis + (x.ndim - sum(map(_axes_of, parts)) if part is ... else _axes_of(part))
            self._add(part, axis, shape[axis:end], strides[axis:end])
            axis = end
        self._kept += zip(shape[axis:], strides[axis:], strict=True)

        self.trusted = all(index.extent is None for index in self._indices)
        self.distinct = not any(_is_array(part) and part.ndim and not _is_mask(part) for part in parts)
        self.indices = self._combine(self._kept[:before], self._kept[before:])

    def _add(self, part: Any, axis: int, extents: Shape, strides: tuple[int, ...]) -> None:
        if part is None or part is ...:
            self._kept += [(1, 0)] if part is None else zip(extents, strides, strict=True)
        elif isinstance(part, slice):
            steps = range(extents[0])[part]
            self._start += steps.start * strides[0] if steps else 0
            self._kept.append((len(steps), steps.step * strides[0] if len(steps) > 1 else 0))
        elif _is_mask(part):
            _require_match(part, extents)
            offsets = _offsets(zip(part.shape, strides, strict=True), self._dtype)
            self._indices.append(_Index(_core.select(offsets, operand(part)), 1, None))
        elif isinstance(part, DeviceArray):
            if not extents[0] and part.size:
                raise make_error("bad_index", f"axis {axis} has no elements to index")
            self._indices.append(_Index(part, strides[0], extents[0]))
        else:
            self._indices.append(_Index(operand(_checked(part, axis, extents[0]), self._dtype), strides[0], None))

    def _combine(self, before: list[tuple[int, int]], after: list[tuple[int, int]]) -> DeviceArray:
        arrays, length = _rooms([index.steps for index in self._indices], not before)
        try:
            picked = np.broadcast_shapes(*(array.shape for array in arrays))
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in arrays)
            raise IndexError(f"indices of the shapes {shapes} do not broadcast together") from None
        total, valid = _core.full((), self._start, self._dtype), _core.full((), True, bool)
        for steps, (_, stride, extent) in zip(arrays, self._indices, strict=True):
            if extent is not None:
                valid = valid & (steps >= -extent) & (steps < extent)
                steps = steps.astype(self._dtype, copy=False)
                steps = _core.where(steps < 0, steps + min(extent, 2 ** (8 * self._dtype.itemsize - 1) - 1), steps)
            total = total + steps * stride
        behind = (..., *[None] * len(after))
        total = total[behind] + _offsets([*before, *[(1, 0)] * len(picked), *after], self._dtype)
        if not self.trusted:  # the request then fails
            total = _core.where(valid[behind], total, self.memory.size)
        return join(total, length)


def locate(x: DeviceArray, key: Any) -> tuple[DeviceArray, DeviceArray, bool]:
    """A flat view of the array's memory, the indices of x[key] in it, and whether those are sure to be in bounds.

    No index is negative, and one that is out of bounds is the view's size.
    """
    places = _Places(x, _as_parts(x, key))
    return places.memory, places.indices, places.trusted


def _is_flat_lookup(x: DeviceArray, parts: list[Any]) -> bool:
    """Then the indices are the places, and the request checks them."""
    is_one = x.ndim == len(parts) == 1 and isinstance(parts[0], DeviceArray) and not _is_mask(parts[0])
    return is_one and _core.describe(x).strides == (1,)


class _Lookup(NamedTuple):
    """A key of slices and one array of indices."""

    view: DeviceArray  # that the slices give
    axis: int
    indices: DeviceArray  # flat
    shape: Shape  # of the result
    trusted: bool


def _as_lookup(x: DeviceArray, parts: list[Any]) -> _Lookup | None:
    others = [i for i, part in enumerate(parts) if part is not ... and not isinstance(part, slice)]
    if len(others) != 1 or not _is_array(part := parts[place := others[0]]) or _is_mask(part) or not part.ndim:
        return None
    on_device = isinstance(part, DeviceArray)
    if on_device and _core.describe(part).length:
        return None
    axis = place + x.ndim - len(parts) if any(each is ... for each in parts[:place]) else place
    key = (*parts[:place], _ALL, *parts[place + 1 :])
    view = x if key.count(_ALL) == len(key) else x[key]
    shape = view.shape
    if not part.size or 0 in shape:
        return None
    indices = flat(part if on_device else operand(_checked(part, axis, shape[axis])))
    return _Lookup(view, axis, indices, (*shape[:axis], *part.shape, *shape[axis + 1 :]), not on_device)


def _is_scalar_index(part: Any) -> bool:
    return isinstance(part, DeviceArray) and bool(part._role) and not _is_mask(part)


def _gives_view(x: DeviceArray, key: tuple[Any, ...], parts: list[Any]) -> bool:
    """With NumPy's scalars for its arrays, the key is basic, and gives more than an element."""
    if any(_is_array(part) and not _is_scalar_index(part) for part in parts):
        return False
    return not len(key) == sum(isinstance(part, int | DeviceArray) for part in parts) == x.ndim


def get(x: DeviceArray, key: Any) -> DeviceArray:
    parts, given = _as_parts(x, key), key if isinstance(key, tuple) else (key,)
    if _gives_view(x, given, parts):  # only the host can make one, so it waits
        return x[tuple(int(part) if _is_scalar_index(part) else part for part in given)]
    if (mask := _leading_mask(x, parts)) is not None:
        return _core.select(x, mask) if (rows := _kept_rows(x, mask)) is None else rows
    if _is_flat_lookup(x, parts):
        return as_result(gather(x, parts[0]))
    is_list = len(parts) == 1 and isinstance(parts[0], DeviceArray) and parts[0].ndim == 1 and not _is_mask(parts[0])
    if is_list and (rows := _rows_at(x, parts[0])) is not None:
        return rows
    if lookup := _as_lookup(x, parts):
        if (taken := _core.gather_along(lookup.view, lookup.indices, lookup.axis, lookup.trusted)) is not None:
            return taken if taken.ndim == len(lookup.shape) else taken.reshape(lookup.shape)
    places = _Places(x, parts)
    return as_result(gather(places.memory, places.indices, trusted=places.trusted))


def _fill(x: DeviceArray, mask: DeviceArray, value: DeviceArray) -> bool:
    """Gives every masked row the same value, lazily. It says whether that is what the value asks for."""
    row = _core.describe(x).room[mask.ndim :]
    extra = max(value.ndim - len(row), 0)
    if _core.describe(value).length or math.prod(value.shape[:extra]) != 1:
        return False
    value = fitted(value, _core.empty(row, x.dtype))
    x[...] = _core.where(mask[(..., *[None] * len(row))], value, x)
    return True


def assign(x: DeviceArray, key: Any, value: Any) -> None:
    parts, described = _as_parts(x, key), _core.describe(x)
    if not described.writable:
        raise ValueError("the array is read-only")
    given = operand(value, x.dtype)
    # Writing the other rows back could undo what another process writes to them meanwhile.
    if not described.shared and (mask := _leading_mask(x, parts)) is not None and _fill(x, mask, given):
        return
    if _is_flat_lookup(x, parts):
        scatter(x, parts[0], fitted(given, parts[0]))
        return
    if lookup := _as_lookup(x, parts):
        view, axis, indices, shape, trusted = lookup
        values = fitted(given, _core.full(shape, False, bool)).reshape((*shape[:axis], -1, *view.shape[axis + 1 :]))
        if _core.scatter_along(view, indices, values, axis, trusted):
            return
    places = _Places(x, parts)
    given = fitted(given, places.indices)
    scatter(places.memory, places.indices, given, trusted=places.trusted, distinct=places.distinct)
