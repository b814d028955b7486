"""What Dask asks of a chunk: its size, a name for its contents, and a pickle. Dask itself is never imported."""

import math
import sys
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import _core
from ._array import asarray, method
from ._core import DeviceArray
from ._errors import Error
from ._standard.data_types import kind_of

_SEEDS = 0x243F6A8885A308D3, 0x9E3779B97F4A7C15
_BEYOND_EXPONENTS = 1100  # of a float64


def _is_called_from(package: str) -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_globals.get("__name__", "").startswith(package) for frame, _ in frames)


@method
def __sizeof__(self: DeviceArray) -> int:
    """With the elements, or the room for them if their number is still on the device."""
    # A worker asks as each task ends, on the task's thread. Waiting here makes the work that task's own, and keeps its
    # failure from skipping the next task's. The array goes on raising it.
    if _is_called_from("distributed.worker"):
        with suppress(Error):
            self.ticket().wait()
    return object.__sizeof__(self) + math.prod(_core.describe(self).room) * self.itemsize


def _mixed(word: DeviceArray) -> DeviceArray:
    """SplitMix64's permutation."""
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9
    word = (word ^ word >> 27) * 0x94D049BB133111EB
    return word ^ word >> 31


def _as_integers(x: DeviceArray) -> tuple[DeviceArray, Any]:
    """A word and a tag below 2**13, which together tell any two values apart. No view gives a float's bits."""
    if kind_of(x.dtype) != "f":
        return x.astype(np.uint64), 0
    size = abs(x.astype(np.float64))
    exponent = _core.floor(_core.log2(size)).clip(-_BEYOND_EXPONENTS, _BEYOND_EXPONENTS)
    half = _core.floor(exponent / 2)  # the whole factor may be too large for a float
    digits = size * _core.exp2(-half) * _core.exp2(half - exponent + 60)
    tag = 2 * (exponent + _BEYOND_EXPONENTS + 1) + _core.signbit(x)  # only NaN becomes 0
    return digits.astype(np.uint64), tag.astype(np.uint64)


@method
def __dask_tokenize__(self: DeviceArray) -> tuple[Any, ...]:
    """A hash of 128 bits, made on the device. Dask's own would pickle the array twice, and load it twice."""
    digest: list[DeviceArray] = []
    if self.size:
        word, tag = _as_integers(self)
        place = _core.arange(0, 1 << 13, self.size, np.uint64).reshape(self.shape) + tag
        digest = [_mixed(_mixed(place ^ seed) ^ word).sum() for seed in _SEEDS]
        del word, tag, place  # or they would be stored
        _core.evaluate(*digest)
    return "gpuprim", self.dtype.name, self.shape, *map(int, digest)


class FailedArray(NDArrayOperatorsMixin):
    """An array whose work failed in another process of a cluster. Like that array, it raises the error when used."""

    def __init__(self, error: Error) -> None:
        self._error = error

    def _fail(self, *arguments: Any, **options: Any) -> NoReturn:
        raise self._error

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else self._error

    __array__ = __array_ufunc__ = __array_function__ = __getitem__ = __setitem__ = __len__ = _fail
    __bool__ = __int__ = __float__ = __index__ = __str__ = _fail

    def __repr__(self) -> str:
        return f"FailedArray({self._error!r})"


def _as_scalar(values: Any) -> DeviceArray:
    return asarray(values)[()]


@method
def __reduce__(self: DeviceArray) -> Any:
    try:
        return _as_scalar if self._role else asarray, (_core.read(self),)
    except Error as error:
        # The task that made the array has succeeded, and a cluster waits forever for a result that does not
        # pickle. So the failure travels in its place. Everyone else gets it now.
        if _is_called_from("distributed.protocol"):
            return FailedArray, (error,)
        raise
