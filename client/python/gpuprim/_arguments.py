"""The way that every function takes: its arguments become DeviceArrays, and its results go where they are wanted."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._core import DeviceArray
from ._foreign import ForeignArray
from ._host import as_numpy, by_dlpack
from ._memory import in_host_buffer
from ._types import Shape


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


Input: TypeAlias = ArrayLike | SupportsDLPack | DeviceArray
Output: TypeAlias = NDArray[Any] | SupportsDLPack | DeviceArray
Result: TypeAlias = Any  # `out`; or else a DeviceArray if any argument is one; or else NumPy's array or scalar

_Parameters = ParamSpec("_Parameters")


def _stacked(rows: Any, dtype: np.dtype[Any] | None) -> DeviceArray:
    """Of a list that holds DeviceArrays, which stay on the device."""
    parts = [operand(row, dtype) for row in rows]
    shape = parts[0].shape
    result = _core.empty((len(parts), *shape), functools.reduce(_core.promote, (part.dtype for part in parts)))
    for place, part in enumerate(parts):
        require_shape(part.shape, shape, f"element {place} of the list")
        result[place] = part
    return result


def operand(value: Any, dtype: DTypeLike | None = None) -> DeviceArray:
    """A DeviceArray as it is, a host buffer where it lies, and a copy of anything else."""
    if isinstance(value, DeviceArray):
        return value if dtype is None else value.astype(dtype, copy=False)
    wanted = None if dtype is None else _core.as_dtype(dtype)
    if wanted is not None and (
        wanted.kind == "f" if type(value) is float else type(value) is int and abs(value) < 2**63
    ):
        return _core.full((), value, wanted)
    if isinstance(value, list | tuple) and _core.is_resident(value):
        return _stacked(value, wanted)
    if isinstance(value, ForeignArray) or _core.is_cuda(value):
        return operand((value if isinstance(value, ForeignArray) else ForeignArray(value)).take(), wanted)
    array = as_numpy(value, wanted)
    if (shared := in_host_buffer(array)) is not None:
        return shared
    return _core.upload(np.asarray(array, _core.as_dtype(array.dtype), order="C"))


def unmoved(value: Any) -> Any:
    """An array on the side where it is. A function that gives a view takes it so, and then works on both kinds."""
    return operand(value) if _core.is_resident(value) else as_numpy(value)


def as_output(value: Any, what: str) -> NDArray[Any] | DeviceArray | ForeignArray:
    if _core.is_cuda(value):
        foreign = ForeignArray(value)
        ours = foreign.in_our_memory() if foreign.writable else None
        value = foreign if ours is None else ours
    if isinstance(value, DeviceArray):
        writable = _core.describe(value).writable
    elif isinstance(value, ForeignArray):
        writable = value.writable
    elif isinstance(value, np.ndarray) or hasattr(value, "__dlpack_device__"):
        # Not by way of __array__, which may give a copy that nobody sees.
        value = as_numpy(value) if isinstance(value, np.ndarray) else by_dlpack(value)
        writable = value.flags.writeable
    else:
        raise TypeError(f"{what} must be an array, not {type(value).__name__}")
    if not writable:
        raise ValueError(f"{what} is read-only")
    return value  # type: ignore[no-any-return]


def in_reach(array: NDArray[Any] | DeviceArray | ForeignArray) -> DeviceArray | None:
    """The same memory, if the daemon can write it."""
    if isinstance(array, ForeignArray):
        return None
    return array if isinstance(array, DeviceArray) else in_host_buffer(array)


def require_shape(shape: Shape, wanted: Shape, what: str) -> None:
    if shape != wanted:
        raise ValueError(f"{what} has the shape {shape}, but must have {wanted}")


def are_columns(keys: Any) -> bool:
    """Whether it is a key of several columns, and not one array. A list of lists is one, as it is to NumPy."""
    return isinstance(keys, tuple | list) and any(
        getattr(item, "ndim", 0) or hasattr(item, "null_count") or (type(keys), type(item)) == (tuple, list)
        for item in keys[:1]
    )


def common_shape(first: DeviceArray, second: DeviceArray) -> Shape | None:
    """The shape or the room of both, if they are known to have one shape without a wait."""
    a, b = _core.describe(first), _core.describe(second)
    return a.room if a.room == b.room and a.length == b.length else None


def require_same_shape(array: DeviceArray, model: DeviceArray, what: str) -> None:
    """Afterwards both have the same length on the device, or neither has any."""
    if common_shape(array, model) is None:
        require_shape(array.shape, model.shape, what)


def store(result: DeviceArray, out: Any) -> Any:
    """Converts the result into `out`, if there is one."""
    if out is None:
        return result
    array = as_output(out, "out")
    if isinstance(array, DeviceArray):
        require_same_shape(array, result, "out")
    else:
        require_shape(array.shape, result.shape, "out")
    if (target := in_reach(array)) is not None:
        target[...] = result
        return out
    assert not isinstance(array, DeviceArray)
    result = result.astype(array.dtype, copy=False)
    if isinstance(array, ForeignArray):
        _core.to_device(result, array.elements)
    elif array.flags.c_contiguous and array.dtype.isnative:
        _core.read(result, array)
    else:
        array[...] = _core.read(result)
    return out


def to_numpy(result: Any) -> Any:
    """Reads an array, or those of a tuple or a list."""
    if isinstance(result, DeviceArray):
        values = _core.read(result)
        return values if values.ndim else values[()]
    if not isinstance(result, tuple | list):
        return result
    _core.evaluate(*(part for part in result if isinstance(part, DeviceArray)))
    return getattr(result, "_make", type(result))(map(to_numpy, result))


def numpy_out(function: Callable[_Parameters, Any]) -> Callable[_Parameters, Any]:
    """Has a function give NumPy's arrays, unless an argument is on the device, or is a list that holds one."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        if _core.is_resident(arguments) or _core.is_resident([*options.values()]):
            return result
        return to_numpy(result)

    return call
