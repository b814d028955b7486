"""The array's methods that the compiled class lacks."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from .._arguments import store
from .._array import method
from .._connection import Device, check_device
from .._core import DeviceArray
from .._types import require_cast
from .constants import REVISIONS
from .linear_algebra import matmul
from .views import matrix_transpose

_OPERANDS = DeviceArray, np.ndarray, np.generic, list, tuple, int, float

method(property(matrix_transpose), "mT")


@method
def __array_namespace__(self: DeviceArray, /, *, api_version: str | None = None) -> ModuleType:
    """The package gpuprim."""
    if api_version is not None and api_version not in REVISIONS:
        raise ValueError(f"gpuprim has the array API standard's revisions {', '.join(REVISIONS)}, not {api_version!r}")
    return sys.modules["gpuprim"]


@method
def to_device(self: DeviceArray, device: Device, /, *, stream: Any = None) -> DeviceArray:
    """The array itself, since a process has one device. `numpy()` brings it to the host."""
    check_device(device)
    if stream is not None:
        raise ValueError("to_device takes no stream; use `with gpuprim.Stream():`")
    return self


@method
def __matmul__(self: DeviceArray, other: Any, /) -> Any:
    return matmul(self, other) if isinstance(other, _OPERANDS) else NotImplemented


@method
def __rmatmul__(self: DeviceArray, other: Any, /) -> Any:
    return matmul(other, self) if isinstance(other, _OPERANDS) else NotImplemented


@method
def __imatmul__(self: DeviceArray, other: Any, /) -> Any:
    if not isinstance(other, _OPERANDS):
        return NotImplemented
    product = matmul(self, other)
    if product.shape != self.shape:
        raise ValueError(f"matmul: a product of the shape {product.shape} cannot replace an array of {self.shape}")
    require_cast("matmul", product.dtype, self.dtype, "same_kind")
    return store(product, self)
