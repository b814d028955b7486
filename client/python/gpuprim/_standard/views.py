"""Functions that give another view of the same elements, so that a write through either is seen in both."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, ParamSpec, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._arguments import common_shape, unmoved
from .._array import asarray
from .._core import DeviceArray
from .._host import as_numpy

Axes: TypeAlias = int | Sequence[int]
_Parameters = ParamSpec("_Parameters")


def _view(numpy_function: Callable[..., Any]) -> Callable[[Callable[_Parameters, Any]], Callable[_Parameters, Any]]:
    """A view of host memory is a NumPy array, which no trip to the device and back could make."""

    def decorate(function: Callable[_Parameters, Any]) -> Callable[_Parameters, Any]:
        @functools.wraps(function)
        def dispatch(*arguments: Any, **options: Any) -> Any:
            if not arguments or isinstance(arguments[0], DeviceArray):
                return function(*arguments, **options)
            x = unmoved(arguments[0])
            return (function if isinstance(x, DeviceArray) else numpy_function)(x, *arguments[1:], **options)

        return dispatch

    return decorate


def _reshape_on_host(x: Any, shape: Axes, order: Any = "C", *, copy: bool | None = None) -> Any:
    """NumPy 2.0 has no `copy`, and another name for `shape`."""
    result = (x.copy() if copy else x).reshape(shape, order=order)
    if copy is False and x.size and not np.may_share_memory(x, result):
        raise ValueError(f"no view of this array has the shape {result.shape}, and copy is False")
    return result


@_view(_reshape_on_host)
def reshape(x: Any, /, shape: Axes, order: Literal["C", "F"] = "C", *, copy: bool | None = None) -> Any:
    """The elements in another shape, one extent of which may be -1. It is a view if strides can express that."""
    if order == "F":
        return reshape(x.T, shape[::-1] if isinstance(shape, Sequence) else shape, copy=copy).T
    stays_flat = x.ndim == 1 and isinstance(shape, int | tuple) and shape in (-1, (-1,)) and order == "C"
    result = x if stays_flat else x.reshape(shape, order=order)  # which would wait for a length
    if copy is False and _core.describe(result).base != _core.describe(x).base and x.size and not x._role:
        raise ValueError(f"no view of this array has the shape {result.shape}, and copy is False")
    return result.copy() if copy else result


@_view(np.permute_dims)
def permute_dims(x: Any, /, axes: Sequence[int] | None = None) -> Any:
    """Axis i of the view is axis axes[i] of x. By default the axes are reversed."""
    return x.T if axes is None else _core.permute(x, axes)


@_view(np.matrix_transpose)
def matrix_transpose(x: Any, /) -> Any:
    """Swaps the last two axes."""
    if x.ndim < 2:
        raise ValueError(f"a matrix has two axes, but the array has {x.ndim}")
    return _core.permute(x, (*range(x.ndim - 2), -1, -2))


@_view(np.moveaxis)
def moveaxis(x: Any, /, source: Axes, destination: Axes) -> Any:
    """Moves some axes to new places. The others keep their order."""
    sources = normalize_axis_tuple(source, x.ndim, "source")
    places = normalize_axis_tuple(destination, x.ndim, "destination")
    if len(sources) != len(places):
        raise ValueError(f"there are {len(sources)} axes to move, but {len(places)} destinations")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return _core.permute(x, order)


@_view(lambda x, axis=0: np.expand_dims(x, axis))
def expand_dims(x: Any, /, axis: Axes = 0) -> Any:
    """Adds axes of extent 1, at these places of the result."""
    axes = axis if isinstance(axis, Sequence) else (axis,)
    for place in sorted(normalize_axis_tuple(axes, x.ndim + len(axes))):
        x = _core.expand(x, place)
    return x


@_view(np.squeeze)
def squeeze(x: Any, /, axis: Axes | None = None) -> Any:
    """Drops some axes of extent 1, or all."""
    shape = x.shape
    ones = [each for each, extent in enumerate(shape) if extent == 1]
    axes = ones if axis is None else normalize_axis_tuple(axis, x.ndim)
    if not set(axes) <= set(ones):
        raise ValueError(f"only an axis of extent 1 can be squeezed, not axis {axis} of the shape {shape}")
    return x.reshape([extent for each, extent in enumerate(shape) if each not in axes])


@_view(lambda x, *, axis=0: tuple(np.moveaxis(x, axis, 0)))
def unstack(x: Any, /, *, axis: int = 0) -> Any:
    """A tuple with a view for each index along the axis."""
    before = (slice(None),) * normalize_axis_index(axis, x.ndim)
    return tuple(x[(*before, index, ...)] for index in range(x.shape[axis]))


@_view(np.broadcast_to)
def broadcast_to(x: Any, /, shape: Axes) -> Any:
    """Repeats x to a shape. A view in which elements repeat cannot be assigned to."""
    return _core.broadcast(x, shape)


def broadcast_shapes(*shapes: Axes) -> tuple[int, ...]:
    """The shape that arrays of these shapes are broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    """Views of the arrays, repeated to one shape."""
    if arrays and not _core.is_resident(arrays):
        return np.broadcast_arrays(*map(as_numpy, arrays))
    views = tuple(map(asarray, arrays))
    if all(common_shape(views[0], view) is not None for view in views[1:]):
        return views
    shape = broadcast_shapes(*(view.shape for view in views))
    return tuple(_core.broadcast(view, shape) for view in views)
