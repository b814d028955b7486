"""NumPy arrays in host buffers, which the daemon uses where they lie."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import DeviceArray, Handle
from ._types import Shape, unsigned


class Mapping:
    """The base of the NumPy arrays that lie in a host buffer, which it keeps mapped."""

    def __init__(self, buffer: Handle, address: int, size_bytes: int, writable: bool) -> None:
        self.buffer, self.address = buffer, address
        data = address, not writable
        self.__array_interface__ = {"version": 3, "shape": (size_bytes,), "typestr": "|u1", "data": data}


def map_array(buffer: Handle, address: int, shape: Shape, dtype: np.dtype[Any], writable: bool) -> NDArray[Any]:
    mapping = Mapping(buffer, address, math.prod(shape) * dtype.itemsize, writable)
    return np.asarray(mapping).view(dtype).reshape(shape)


def new_host_array(shape: Shape, dtype: np.dtype[Any]) -> NDArray[Any]:
    size_bytes = unsigned(math.prod(shape) * dtype.itemsize, 63, "the array's size in bytes")
    return map_array(*_core.new_host_buffer(max(size_bytes, 1)), shape, dtype, writable=True)


def in_host_buffer(array: NDArray[Any]) -> DeviceArray | None:
    """The same memory, if the daemon can use it where it lies. Each operation on that is waited for."""
    base: object = array
    while isinstance(base, np.ndarray):
        base = base.base
    if not isinstance(base, Mapping) or base.buffer.connection is not _core.current_connection():
        return None
    offset, misalignment = divmod(array.__array_interface__["data"][0] - base.address, array.itemsize)
    if misalignment or not array.size or not array.flags.c_contiguous or not array.dtype.isnative:
        return None
    return _core.wrap(base.buffer, array.dtype, array.shape, offset, array.flags.writeable)
