"""What a library that is written for any namespace can ask of this one."""

from typing import Any

import numpy as np

from .. import _connection, _core
from .._connection import Device, check_device
from .data_types import isdtype

_DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()


class Info:
    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _core.MAX_RANK}

    def default_device(self) -> Device:
        return _connection.device()

    def devices(self) -> tuple[Device, ...]:
        return (_connection.device(),)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, np.dtype[Any]]:
        """The standard wants a complex type here. An array of it is refused, where None would give a real one."""
        check_device(device)
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """The standard allows only its own types here, so float16 and bfloat16 are left out."""
        check_device(device)
        return {name: np.dtype(name) for name in _DTYPES if kind is None or isdtype(np.dtype(name), kind)}


def __array_namespace_info__() -> Info:
    """The devices, types and capabilities of this namespace."""
    return Info()
