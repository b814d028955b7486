"""DLPack. An array's memory is the daemon's, which no other library can address, so every exchange is a copy."""

from typing import Any

import numpy as np

from .._array import asarray, method
from .._connection import Device
from .._core import DeviceArray

_CPU, _PINNED = 1, 3  # DLPack's kDLCPU and kDLCUDAHost
_NUMPY_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> DeviceArray:
    """Uploads an array of another library, which must be in host memory."""
    if not isinstance(x, DeviceArray):
        if (kind := x.__dlpack_device__()[0]) not in (_CPU, _PINNED):
            raise BufferError(f"the array is on DLPack's device type {int(kind)}; move it to the CPU first")
        x = np.from_dlpack(x)
    return asarray(x, device=device, copy=copy)


@method
def __dlpack_device__(self: DeviceArray) -> tuple[int, int]:
    """Where the memory is that `__dlpack__` gives."""
    return _CPU, 0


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
    """Waits for the array, and gives a copy in host memory."""
    if copy is False or (dl_device is not None and dl_device[0] != _CPU):
        raise BufferError("a gpuprim array's memory is the daemon's, so it can be exported only as a copy on the CPU")
    options: dict[str, Any] = {"max_version": max_version, "copy": copy} if _NUMPY_HAS_VERSIONS else {}
    return self.numpy().__dlpack__(stream=stream, **options)
