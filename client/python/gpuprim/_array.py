"""The methods of DeviceArray that are written in Python, and the ways to make arrays."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arguments import Input, operand, store
from ._connection import Device, check_device, device
from ._core import DeviceArray
from ._foreign import ForeignArray
from ._host import as_numpy, cast
from ._memory import new_host_array
from ._primitives import split_flat
from ._tickets import Ticket
from ._types import INDEX, ShapeLike, as_shape, check_order

_Member = TypeVar("_Member")


def method(member: _Member, name: str | None = None) -> _Member:
    """Adds a function or a property to DeviceArray. _core.pyi declares it."""
    function: Any = getattr(member, "fget", member)
    setattr(DeviceArray, name or function.__name__, member)
    return member


method(100.0, "__array_priority__")  # NumPy's operators then leave the work to ours
method(property(lambda self: device(), doc="The daemon's device."), "device")


@method
def ticket(self: DeviceArray) -> Ticket:
    """Sends the work that writes the array, and stands for it."""
    return Ticket(*_core.array_ticket(self))


@method
def numpy(self: DeviceArray, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """Reads the array into a new NumPy array, as np.asarray does, or into `out`."""
    return _core.read(self) if out is None else store(self, out)


@method
def padded(self: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """For kernels, without a wait: a flat view that starts with the elements, and an int64 that counts them."""
    room, length = split_flat(self)
    return room.reshape(-1), _core.full((), room.size, INDEX) if length is None else length


@method
def __array__(self: DeviceArray, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    if copy is False:
        raise ValueError("a DeviceArray cannot become a NumPy array without a copy")
    return _core.read(self) if dtype is None else cast(_core.read(self), np.dtype(dtype))


@method
def __iter__(self: DeviceArray) -> Iterator[DeviceArray]:
    return map(self.__getitem__, range(len(self)))


@method
def __complex__(self: DeviceArray) -> complex:
    return complex(self.item())


@method
def __copy__(self: DeviceArray) -> DeviceArray:
    return self.copy()


@method
def __deepcopy__(self: DeviceArray, memo: object) -> DeviceArray:
    return self.copy()


def asarray(
    a: Input,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
) -> DeviceArray:
    """Copies an array to the device, unless it is there already and has the type. `copy` demands or forbids a copy."""
    check_order(order)
    check_device(device)
    if _core.is_cuda(a):
        ours = ForeignArray(a).in_our_memory() if copy is False else operand(a)
        if ours is None:
            raise ValueError("the array is in another library's memory, and copy is False")
        a = ours
    if not isinstance(a, DeviceArray):
        if copy is False:
            raise ValueError("the array is not on the device, and copy is False")
        x = operand(a, dtype)
        return x.copy() if _core.describe(x).shared else x
    if dtype is None or _core.as_dtype(dtype) == a.dtype:
        if not copy and (not a._role or copy is False):
            return a
        dtype = a.dtype
    elif copy is False:
        raise ValueError(f"the array has the type {a.dtype}, and copy is False")
    return a.astype(dtype)[...] if a._role else a.astype(dtype)  # a scalar becomes an array, as in NumPy


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str | None = None, *, device: Device | None = None
) -> DeviceArray:
    """A new array on the device, of float64 unless told otherwise. It takes no memory until it has to."""
    check_order(order)
    check_device(device)
    return _core.full(shape, 0, np.float64 if dtype is None else dtype)


def host_zeros(shape: ShapeLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A NumPy array in a host buffer. The GPU reads and writes it, and its contiguous views, where they lie."""
    return new_host_array(as_shape(shape), _core.as_dtype(dtype))


def host_array(a: Input) -> NDArray[Any]:
    """Copies an array into a new host buffer."""
    if isinstance(a, DeviceArray):
        return a.numpy(host_zeros(a.shape, a.dtype))
    values = as_numpy(a)
    result = host_zeros(values.shape, values.dtype)
    result[...] = values
    return result
