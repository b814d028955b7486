"""DLPack. Other libraries map the daemon's memory, while theirs has to be copied, unless it came from us."""

from typing import Any

import numpy as np

from .. import _core
from .._array import asarray, method
from .._connection import Device
from .._core import DeviceArray
from .._errors import ForbiddenError, UnsupportedError
from .._foreign import DL_CPU, DL_CUDA, ForeignArray

_PINNED, _MANAGED = 3, 13  # DLPack's kDLCUDAHost and kDLCUDAManaged
_ALIGNMENT = 16  # that JAX's kernels demand
_NUMPY_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> DeviceArray:
    """Another library's array. It is copied, on the device or from the host, unless its memory came from gpuprim."""
    if not isinstance(x, DeviceArray) and (kind := x.__dlpack_device__()[0]) != DL_CUDA:
        if kind not in (DL_CPU, _PINNED, _MANAGED):
            raise BufferError(f"the array is on DLPack's device type {int(kind)}; move it to the CPU first")
        ours = ForeignArray(x).in_our_memory() if kind == DL_CPU else None  # with the CPU back end
        x = np.from_dlpack(x) if ours is None else ours
    return asarray(x, device=device, copy=copy)


@method
def __dlpack_device__(self: DeviceArray) -> tuple[int, int]:
    """The daemon's GPU, as CUDA numbers it here. For the CPU back end, or without CUDA in this process, the CPU."""
    try:
        number = _core.cuda_device(self._connection)
    except UnsupportedError:
        return DL_CPU, 0
    return (DL_CPU, 0) if number < 0 else (DL_CUDA, number)


def _obstacle(x: DeviceArray, is_versioned: bool) -> str | None:
    """To sharing. PyTorch aborts on a negative stride, and JAX, which gives no version, takes no gaps."""
    if x._role:
        return "it is a scalar, which nothing may change"
    shape, place = x.shape, _core.describe(x)
    if 0 in shape:
        return None
    span = 1
    steps = sorted((stride, extent) for stride, extent in zip(place.strides, shape, strict=True) if extent > 1)
    for stride, extent in steps:
        if not 0 <= stride < 2**63:
            return "it has a negative stride"
        if stride != span and not is_versioned:
            return "its elements have gaps or repeat, and the consumer gave no max_version"
        span *= extent
    if place.offset * x.itemsize % _ALIGNMENT and not is_versioned:
        return f"it is not aligned to {_ALIGNMENT} bytes, and the consumer gave no max_version"
    return None


def _on_host(x: DeviceArray, max_version: tuple[int, int] | None, copy: bool | None, why: str) -> Any:
    if copy is False:
        raise BufferError(f"the array can be given only as a copy: {why}")
    options: dict[str, Any] = {"max_version": max_version, "copy": copy} if _NUMPY_HAS_VERSIONS else {}
    return x.numpy().__dlpack__(**options)


@method
def __dlpack__(
    self: DeviceArray,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Waits for the array, so that any stream may use it, and gives its own memory where that is possible."""
    own = self.__dlpack_device__()
    if dl_device is not None and tuple(dl_device) != own:
        if dl_device[0] != DL_CPU:
            raise BufferError(f"the array is on DLPack's device {own}, and cannot be given on {tuple(dl_device)}")
        return _on_host(self, max_version, copy, "it is on the GPU")
    try:
        number = _core.cuda_device(self._connection)
    except UnsupportedError as error:
        return _on_host(self, max_version, copy, str(error))
    is_versioned = max_version is not None and max_version[0] >= 1
    obstacle = None if copy else _obstacle(self, is_versioned)
    if not copy and not obstacle:
        try:
            return _core.to_dlpack(self, number, is_versioned, False)
        except ForbiddenError:
            obstacle = "this user may not write it"
    if copy is False:
        raise BufferError(f"the array can be given only as a copy: {obstacle}")
    return _core.to_dlpack(self.copy(), number, is_versioned, True)
