"""The methods and attributes of NumPy's arrays that the standard leaves out."""

import builtins
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import GenericAlias
from typing import Any

from .. import _core, _scans, _sorting
from .._arguments import unmoved
from .._array import method
from .._core import DeviceArray
from .._primitives import flat as flattened
from .._primitives import layout
from .._standard import elementwise, manipulation, searching, views
from . import arranging, diagonals, elements, ordering, picking, products
from .common import lacking

# These take the array first, and then the method's arguments.
for _function in (
    arranging.ravel,
    arranging.swapaxes,
    diagonals.diagonal,
    diagonals.trace,
    elements.choose,
    elementwise.clip,
    elementwise.conj,
    elementwise.round,
    manipulation.repeat,
    ordering.argpartition,
    picking.put,
    picking.take,
    products.dot,
    searching.nonzero,
    views.squeeze,
    _scans.cumprod,
    _scans.cumsum,
    _sorting.argsort,
    _sorting.searchsorted,
):
    method(_function)

method(elementwise.conj, "conjugate")
method(property(elementwise.real), "real")
method(property(elementwise.imag), "imag")


@method
def transpose(self: DeviceArray, *axes: Any) -> Any:
    """A view with the axes in another order, or reversed."""
    order = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes or None
    return views.permute_dims(self, order)


@method
def flatten(self: DeviceArray, order: str = "C") -> Any:
    """A copy with one axis."""
    return (flattened(self) if order == "C" else arranging.ravel(self, order)).copy()


@method
def compress(self: DeviceArray, condition: Any, axis: int | None = None, out: Any = None) -> Any:
    """The slices along an axis where the condition is not zero."""
    return picking.compress(condition, self, axis, out)


@method
def fill(self: DeviceArray, value: Any) -> None:
    """Sets every element to one number."""
    if type(value) not in (int, float) and unmoved(value).ndim:
        raise ValueError("fill takes one number; x[...] = values takes an array")
    self[...] = value


@method
def sort(self: DeviceArray, axis: int = -1, kind: Any = None, **options: Any) -> None:
    """Sorts in place."""
    self[...] = _sorting.sort(self, axis, kind, **options)


@method
def partition(self: DeviceArray, kth: Any, axis: int = -1, kind: str = "introselect") -> None:
    """Partitions in place."""
    self[...] = ordering.partition(self, kth, axis, kind)


@method
def view(self: DeviceArray, dtype: Any = None) -> DeviceArray:
    """Another array with the same elements, which sees every write to this one."""
    if dtype is not None and _core.as_dtype(dtype) != self.dtype:
        raise lacking(f"view of {self.dtype} as {_core.as_dtype(dtype)}", "astype converts the values")
    return self[...]


@method
def tolist(self: DeviceArray) -> Any:
    """Reads the elements into nested lists."""
    return self.numpy().tolist()


@method
def tobytes(self: DeviceArray, order: Any = "C") -> bytes:
    """Reads the elements' bytes."""
    return self.numpy().tobytes(order)


@method
def tofile(self: DeviceArray, fid: Any, sep: str = "", format: str = "%s") -> None:
    """Reads the elements, and writes them to a file as NumPy does."""
    self.numpy().tofile(fid, sep, format)


@method
def __contains__(self: DeviceArray, value: Any, /) -> bool:
    return bool(_core.any(self == value))


@method
def __round__(self: DeviceArray, digits: int | None = None, /) -> Any:
    """An array with no axes stands for NumPy's scalars, so it rounds as they do."""
    if self.ndim:
        raise TypeError("round() is for one number; x.round() rounds an array")
    return builtins.round(self.item()) if digits is None else elementwise.round(self, digits)


def _of_item(function: Callable[[Any], Any]) -> Callable[[DeviceArray], Any]:
    return lambda self: function(self.item())


for _name, _rounding in (("__floor__", math.floor), ("__ceil__", math.ceil), ("__trunc__", math.trunc)):
    method(_of_item(_rounding), _name)
method(_of_item(lambda number: number % 1 == 0), "is_integer")
DeviceArray.__class_getitem__ = classmethod(GenericAlias)  # type: ignore[method-assign, assignment]


@dataclass(frozen=True)
class Flags:
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    @property
    def contiguous(self) -> bool:
        return self.c_contiguous

    def __getitem__(self, name: str) -> bool:
        attribute = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}.get(name, name.lower())
        if not hasattr(self, attribute):
            raise KeyError(name)
        return bool(getattr(self, attribute))


class Flat:
    """`x.flat`: the elements in row-major order, to read and to assign."""

    def __init__(self, base: DeviceArray) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[DeviceArray]:
        return iter(flattened(self.base))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return flattened(self.base).__array__(dtype, copy)

    def __getitem__(self, key: Any) -> DeviceArray:
        return flattened(self.base)[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        line = arranging.ravel(self.base)
        if type(values) not in (int, float) and unmoved(values).ndim:
            values = arranging.resize(values, line[key].shape)
        line[key] = values
        if not arranging.may_share_memory(line, self.base):
            self.base[...] = line.reshape(self.base.shape)


def _flags(self: DeviceArray) -> Flags:
    """How the view lies in the array that it is of, and whether it can be assigned to."""
    return Flags(arranging.is_contiguous(self), arranging.is_contiguous(self.T), _core.describe(self).writable)


def _strides(self: DeviceArray) -> tuple[int, ...]:
    """The step along each axis, in bytes."""
    return tuple(stride * self.itemsize for stride in layout(self)[1])


method(property(Flat, lambda self, values: Flat(self).__setitem__(slice(None), values)), "flat")
method(property(_flags), "flags")
method(property(_strides), "strides")
