"""Functions of elements and reductions, with the arguments that the compiled module leaves to Python."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arguments import as_output, common_shape, numpy_out, operand, store
from ._core import DeviceArray
from ._types import require_cast

_GIVE_BOOL = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "signbit"}
_GIVE_BOOL |= {"logical_and", "logical_or", "logical_xor", "logical_not", "isfinite", "isinf", "isnan"}
_COMBINE = {"sum": _core.add, "prod": _core.multiply, "min": _core.minimum, "max": _core.maximum}
_NEUTRAL = {"sum": False, "prod": True, "all": True, "any": False}


def _converted(name: str, argument: Any, dtype: np.dtype[Any], casting: str) -> DeviceArray:
    if type(argument) is int and dtype.kind != "b":
        return operand(argument, dtype)
    array = operand(argument)
    if type(argument) is not float or dtype.kind in "biu":
        require_cast(name, array.dtype, dtype, casting)
    return array.astype(dtype, copy=False)


def _mask(where: Any) -> DeviceArray:
    mask = operand(where)
    if mask.dtype != bool:
        raise TypeError(f"where must be bool, not {mask.dtype}")
    return mask


@numpy_out
def apply(
    ufunc: _core.ufunc,
    arguments: tuple[Any, ...],
    /,
    *,
    out: Any = None,
    dtype: DTypeLike | None = None,
    where: Any = True,
    casting: str = "same_kind",
) -> Any:
    name = ufunc.__name__
    if len(arguments) == ufunc.nin + 1 and out is None:
        arguments, out = arguments[:-1], arguments[-1]
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    wanted = None if dtype is None else _core.as_dtype(dtype)
    if wanted is not None and name not in _GIVE_BOOL:
        kept = int(ufunc is _core.where)
        arguments = (*arguments[:kept], *(_converted(name, each, wanted, casting) for each in arguments[kept:]))
    result = ufunc._record(*arguments)
    if wanted is not None and result.dtype != wanted:
        raise TypeError(f"{name} gives {result.dtype} here, and cannot give {wanted}")
    if out is None:
        return result if where is True else _core.where(_mask(where), result, False)
    target = as_output(out, "out")
    require_cast(name, result.dtype, _core.as_dtype(target.dtype), casting)
    if where is not True:
        result = _core.where(_mask(where), result.astype(target.dtype, copy=False), target)
    if isinstance(target, DeviceArray) and common_shape(target, result) is not None:
        target[...] = result
        return out
    if not isinstance(target, DeviceArray) or _core.describe(target).room != _core.describe(result).room:
        result = _core.broadcast(result, target.shape)
    return store(result, out)


def _spread(name: str, x: DeviceArray, mask: DeviceArray, ddof: float, **options: Any) -> Any:
    """A mean, a variance or a deviation of the elements that the mask keeps."""
    dtype = _core.as_dtype(options.pop("dtype", None) or (np.float64 if x.dtype.kind in "biu" else x.dtype))
    x = x.astype(np.float32 if dtype.itemsize == 2 else dtype, copy=False)

    def average(values: DeviceArray, less: float, **axes: Any) -> Any:
        count = _core.maximum(mask.sum(**axes) - less, 0).astype(x.dtype)
        return _core.where(mask, values, False).sum(**axes) / count

    if name == "mean":
        return average(x, 0, **options).astype(dtype, copy=False)
    variance = average(_core.square(x - average(x, 0, **options | {"keepdims": True})), ddof, **options)
    return (variance if name == "var" else _core.sqrt(variance)).astype(dtype, copy=False)


@numpy_out
def reduce(name: str, /, a: Any, *, out: Any = None, where: Any = True, initial: Any = None, **options: Any) -> Any:
    known = {"axis", "keepdims"} | ({"dtype"} if name in ("sum", "prod", "mean", "var", "std") else set())
    unknown = options.keys() - known - ({"ddof", "correction"} if name in ("var", "std") else set())
    unknown |= {"initial"} if initial is not None and name not in _COMBINE else set()
    unknown |= {"where"} if where is not True and name in ("argmin", "argmax") else set()
    if unknown:
        raise TypeError(f"{name} has no argument {min(unknown)!r}")
    x = operand(a)
    if out is not None and "dtype" in known and options.get("dtype") is None:
        stored = as_output(out, "out").dtype
        options["dtype"] = stored if np.can_cast(x.dtype, stored) else None  # as in NumPy, it may widen the arithmetic
    if where is not True:
        mask = _core.broadcast(_mask(where), x.shape)
        if name in ("mean", "var", "std"):
            return store(_spread(name, x, mask, options.pop("ddof", 0) + options.pop("correction", 0), **options), out)
        if name not in _NEUTRAL and initial is None:
            raise ValueError(f"{name} needs `initial` with `where`, which may keep no elements")
        x = _core.where(mask, x, _NEUTRAL[name] if name in _NEUTRAL else operand(initial, x.dtype))
    if initial is not None and not x.size:
        empty = x.sum(options.get("axis"), options.get("dtype"), keepdims=options.get("keepdims", False))
        start = operand(initial, empty.dtype if name in _NEUTRAL else x.dtype)
        return store(_core.broadcast(start, empty.shape).copy(), out)
    result = getattr(x, name)(**options)
    return store(result if initial is None else _COMBINE[name](operand(initial, result.dtype), result), out)
