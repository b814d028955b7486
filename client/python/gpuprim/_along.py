"""Gathers and scatters along one axis, straight from and to the memory that the arrays lie in.

The requests take three axes with any strides. So the other axes are put in their order in memory, and merged. Where
more than two are left, or a length is on the device, these functions decline, and the caller works out each place.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from . import _core
from ._core import DeviceArray
from ._primitives import MOST_SCATTERED
from ._types import Shape

Strides = tuple[int, ...]


class _Walk(NamedTuple):
    order: tuple[int, ...]  # of all axes, from the outermost
    outer: int
    inner: int
    strides: tuple[Strides, ...]  # three for each array


@lru_cache(256)
def _walk(shape: Shape, axis: int, *strides: Strides) -> _Walk | None:
    """The first strides decide the order, where they are not 0."""

    def distance(i: int) -> int:
        return next((abs(each[i]) for each in strides if each[i]), 0)

    groups: list[list[int]] = []
    for i in sorted((i for i, extent in enumerate(shape) if i != axis and extent > 1), key=distance, reverse=True):
        if not groups or any(each[groups[-1][-1]] != each[i] * shape[i] for each in strides):
            groups.append([])
        groups[-1].append(i)
    if len(groups) > 2:
        return None
    is_inner = len(groups) == 1 and distance(groups[0][-1]) < distance(axis)
    outer, inner = ([], groups[0]) if is_inner else [*groups, [], []][:2]
    order = [*outer, axis, *inner]
    for i in sorted(set(range(len(shape))) - set(order)):
        order.insert(i, i)
    extents = (math.prod(shape[i] for i in group) for group in (outer, inner))
    kept = tuple((s[outer[-1]] if outer else 0, s[axis], s[inner[-1]] if inner else 0) for s in strides)
    return _Walk(tuple(order), next(extents), next(extents), kept)


@lru_cache(256)
def _reach(extents: Shape, strides: Strides) -> tuple[int, tuple[int, ...]]:
    """How many elements lie from the lowest to the highest, and where the array lies among those."""
    reaches = [stride * (extent - 1) for extent, stride in zip(extents, strides, strict=True)]
    return sum(map(abs, reaches)) + 1, (-sum(reach for reach in reaches if reach < 0), *extents, *strides)


def _span(x: DeviceArray, offset: int, extents: Shape, strides: Strides) -> tuple[DeviceArray, tuple[int, ...]]:
    """A flat view of all memory that the array reaches, and where it lies in that."""
    size, within = _reach(extents, strides)
    return _core.strided(x, (size,), (1,), offset - within[0]), within


def _prepare(
    axis: int, table: DeviceArray, *others: DeviceArray
) -> tuple[_Walk, list[tuple[DeviceArray, Shape]]] | None:
    arrays = table, *others
    described = [_core.describe(array) for array in arrays]
    if any(each.length or 0 in each.room for each in described):
        return None
    if not (walk := _walk(described[1].room, axis, *(each.strides for each in described))):
        return None
    return walk, [
        _span(array, each.offset, (walk.outer, each.room[axis], walk.inner), strides)
        for array, each, strides in zip(arrays, described, walk.strides, strict=True)
    ]


def gather(x: DeviceArray, indices: DeviceArray, axis: int, *, trusted: bool = False) -> DeviceArray | None:
    """np.take_along_axis, for arrays whose other extents are equal. The result's axes lie in the order of x's."""
    if not (prepared := _prepare(axis, x, indices)):
        return None
    walk, ((table, of_table), (places, of_places)) = prepared
    shape = indices.shape
    result = _core.empty([shape[i] for i in walk.order], x.dtype)
    of_result = 0, walk.outer, shape[axis], walk.inner, shape[axis] * walk.inner, walk.inner, 1
    _core.along_axis("gather", (table, places), (result,), of_table, of_places, of_result, trusted)
    back = sorted(range(len(shape)), key=walk.order.__getitem__)
    return result if back == sorted(back) else _core.permute(result, back)


def scatter(x: DeviceArray, indices: DeviceArray, values: DeviceArray, axis: int, *, trusted: bool = False) -> bool:
    """np.put_along_axis, likewise, with a value of x's type for each index. It says whether it has done that."""
    if not (prepared := _prepare(axis, x, indices, values)) or indices.size > MOST_SCATTERED:
        return False
    _, ((target, of_target), (places, of_places), (given, of_given)) = prepared
    _core.along_axis("scatter", (given, places), (target,), of_given, of_places, of_target, trusted)
    return True


def spread(indices: DeviceArray, shape: Shape, axis: int) -> DeviceArray:
    """The same flattened indices for each line along the axis of such an array."""
    strides = [0] * len(shape)
    flat = indices if indices.ndim == 1 else indices.reshape(-1)
    described = _core.describe(flat)
    strides[axis] = described.strides[0]
    return _core.strided(flat, (*shape[:axis], flat.size, *shape[axis + 1 :]), strides, described.offset)
