"""An array's text is NumPy's, under NumPy's print options. Only the elements that it shows are fetched."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._array import method
from .._core import DeviceArray

_IMPLIED = tuple(map(np.dtype, (bool, np.int64, np.float64)))


def _corners(x: DeviceArray, edge: int) -> NDArray[Any]:
    """Each long axis keeps its two ends, and between them one element, in whose place NumPy prints the dots."""
    ends = [
        [slice(edge + 1), slice(-max(edge, 1), None)] if extent > 2 * edge + 1 else [slice(None)] for extent in x.shape
    ]
    corners = _core.empty([min(extent, 2 * edge + 1) for extent in x.shape], x.dtype)
    for block in itertools.product(*ends):
        corners[block] = x[block]
    return corners.numpy()


def array2string(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    **options: Any,
) -> str:
    """np.array2string."""
    if isinstance(a, DeviceArray):
        chosen: Any = np.get_printoptions() | {name: value for name, value in options.items() if value is not None}
        if a.ndim and a.size > chosen["threshold"]:
            a, options = _corners(a, chosen["edgeitems"]), options | {"threshold": 0}
        else:
            a = a.numpy()
    return np.array2string(a, max_line_width, precision, suppress_small, separator, prefix, **options)


def array_str(
    a: Any, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """The text of `str`."""
    return array2string(a, max_line_width, precision, suppress_small) if a.ndim else str(np.asarray(a))


def array_repr(
    arr: Any, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """The text of `repr`: the values, and the shape and the type where those do not show them."""
    if not isinstance(arr, DeviceArray):
        return np.array_repr(arr, max_line_width, precision, suppress_small)
    options, prefix, extras = np.get_printoptions(), "DeviceArray(", []
    text = prefix + array2string(arr, max_line_width, precision, suppress_small, ", ", prefix, suffix=")")
    if arr.size > options["threshold"] or (not arr.size and arr.ndim > 1):
        extras.append(f"shape={arr.shape}")
    if arr.dtype not in _IMPLIED or not arr.size:
        extras.append(f"dtype={arr.dtype}")
    if not extras:
        return text + ")"
    ending = ", ".join(extras) + ")"
    fits = len(text.rpartition("\n")[2]) + 2 + len(ending) <= (max_line_width or options["linewidth"])
    return text + (", " if fits else ",\n" + " " * len(prefix)) + ending


@method
def __repr__(self: DeviceArray) -> str:
    return array_repr(self)


@method
def __str__(self: DeviceArray) -> str:
    return array_str(self)


@method
def __format__(self: DeviceArray, specification: str, /) -> str:
    if not self.ndim:
        return format(self.numpy()[()], specification)
    if specification:
        raise TypeError(f"the format {specification!r} is for one number, not for an array of the shape {self.shape}")
    return str(self)
