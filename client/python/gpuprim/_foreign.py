"""Other libraries' arrays in the memory of the daemon's GPU, by DLPack or the CUDA Array Interface."""

import math
from typing import Any

import numpy as np

from . import _core
from ._core import DeviceArray
from ._errors import UnsupportedError
from ._types import Shape, dtype_of, type_of

DL_CPU, DL_CUDA = 1, 2
_LEGACY_STREAM = 1  # every library takes it, and PyTorch refuses the per-thread one


def row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _require_daemons_gpu(number: int | None) -> None:
    try:
        ours = _core.cuda_device(_core.current_connection())
    except UnsupportedError as error:
        raise BufferError(f"the array is on a GPU, but {error}") from None
    if ours < 0:
        raise BufferError("the array is on a GPU, but the daemon computes on the CPU: move it to the CPU first")
    if number not in (None, ours):
        raise BufferError(
            f"the array is on CUDA device {number}, but the daemon's GPU is device {ours}: "
            "move it there, or connect to the other GPU's daemon"
        )


class ForeignArray:
    """Where an array's elements lie. Its library puts its queued work before `stream`, and keeps it meanwhile."""

    def __init__(self, array: Any) -> None:
        self.owner, self.stream = array, 0
        if hasattr(array, "__dlpack_device__"):
            self._by_dlpack(array)
        else:
            self._by_interface(array.__cuda_array_interface__)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)

    def _by_dlpack(self, array: Any) -> None:
        kind, number = array.__dlpack_device__()
        if kind == DL_CUDA:
            _require_daemons_gpu(number)
            self.stream = _LEGACY_STREAM
        try:
            self.owner = array.__dlpack__(stream=self.stream or None, max_version=(1, 0))
        except TypeError:  # from before DLPack 1.0
            self.owner = array.__dlpack__(stream=self.stream or None)
        self.address, self.type, self.shape, strides, self.writable = _core.read_dlpack(self.owner)
        self.strides = row_major(self.shape) if strides is None else strides

    def _by_interface(self, interface: dict[str, Any]) -> None:
        _require_daemons_gpu(None)
        dtype, self.shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
        strides = interface.get("strides") or [dtype.itemsize * step for step in row_major(self.shape)]
        if interface.get("mask") is not None or not dtype.isnative or any(step % dtype.itemsize for step in strides):
            raise BufferError("the array has a mask, swapped bytes, or strides that are no whole elements")
        self.address, self.writable = interface["data"][0], not interface["data"][1]
        self.type, self.strides = type_of(dtype), tuple(step // dtype.itemsize for step in strides)
        self.stream = interface.get("stream") or 0

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.type)

    @property
    def elements(self) -> tuple[int, int, Shape, Shape, int]:
        return self.address, self.type, self.shape, self.strides, self.stream

    def in_our_memory(self) -> DeviceArray | None:
        """The same memory, if it came from us."""
        return _core.find_ours(self.elements)

    def take(self) -> DeviceArray:
        """The same memory, or else a copy."""
        ours = self.in_our_memory()
        return _core.from_device(self.elements) if ours is None else ours
