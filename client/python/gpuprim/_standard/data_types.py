"""The types are NumPy's scalar types, so `float32(1.5)` is a number, and `x.dtype == float32` a test."""

import builtins
import functools
import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand
from .._connection import Device, check_device
from .._foreign import ForeignArray

bool = np.bool
int8, int16, int32, int64 = np.int8, np.int16, np.int32, np.int64
uint8, uint16, uint32, uint64 = np.uint8, np.uint16, np.uint32, np.uint64
float16, float32, float64 = np.float16, np.float32, np.float64

# NumPy's letters for each kind.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def kind_of(dtype: np.dtype[Any]) -> str:
    """NumPy's letter for the kind, which it does not know for bfloat16."""
    return "f" if dtype.kind == "V" and dtype.name == "bfloat16" else dtype.kind


def _dtype_of(given: Any) -> np.dtype[Any]:
    if given is None:
        raise TypeError("None is neither a type nor an array")
    if _core.is_cuda(given):
        return ForeignArray(given).dtype
    return _core.as_dtype(given.dtype if isinstance(given, _core.DeviceArray | np.ndarray | np.generic) else given)


@numpy_out
def astype(x: Input, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: Device | None = None) -> Result:
    """Converts the elements. A float that an integer type cannot hold becomes its nearest, and NaN becomes 0."""
    check_device(device)
    return operand(x).astype(dtype, copy=copy)


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> builtins.bool:
    """Whether a type, or an array's, is promoted to another. NumPy's other rules of casting can be named."""
    source, target = _dtype_of(from_), _core.as_dtype(to)
    return _core.promote(source, target) == target if casting == "safe" else np.can_cast(source, target, casting)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The type of their sum. A Python number takes the type of the others, unless it is of a higher kind."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs an array or a type")
    numbers = {type(each) for each in arrays_and_dtypes} & {builtins.bool, int, float, complex}
    dtypes = [_dtype_of(each) for each in arrays_and_dtypes if type(each) not in numbers]
    # Floats go first, since two integer types may need a wider float together than each does alone.
    dtypes.sort(key=lambda dtype: kind_of(dtype) != "f")
    result = functools.reduce(_core.promote, dtypes, np.dtype(bool))
    for number, kinds in ((int, "iuf"), (float, "f"), (complex, "c")):
        if number in numbers and kind_of(result) not in kinds:
            result = _core.as_dtype(number)
    return result


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether a type is that type, or of that kind, such as "integral" or "real floating", or any of a tuple."""
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])
    if not isinstance(dtype, np.dtype | type):
        raise TypeError(f"isdtype takes a type, such as x.dtype, not a {type(dtype).__name__}")
    if not isinstance(kind, str):
        return builtins.bool(np.dtype(dtype) == np.dtype(kind))
    if kind not in _KINDS:
        raise ValueError(f"there is no kind {kind!r}, but only {', '.join(map(repr, _KINDS))}")
    return kind_of(np.dtype(dtype)) in _KINDS[kind]


@dataclass(frozen=True)
class FloatInfo:
    """np.finfo's figures, but as Python's numbers, which the standard asks for."""

    dtype: np.dtype[Any]
    bits: int
    nmant: int
    nexp: int
    minexp: int
    maxexp: int
    precision: int
    eps: float
    epsneg: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float


@functools.cache
def _float_info(dtype: np.dtype[Any]) -> FloatInfo:
    if kind_of(dtype) != "f":
        raise ValueError(f"finfo takes a float type, not {dtype}")
    info = (np if dtype.kind == "f" else importlib.import_module("ml_dtypes")).finfo(dtype)
    fields = FloatInfo.__annotations__.items()
    return FloatInfo(dtype, **{name: number(getattr(info, name)) for name, number in fields if name != "dtype"})


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float type, or of an array's."""
    return _float_info(_dtype_of(type))


def iinfo(type: Any, /) -> "np.iinfo[Any]":
    """The limits of an integer type, or of an array's."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo takes an integer type, not {dtype}")
    return np.iinfo(dtype)
