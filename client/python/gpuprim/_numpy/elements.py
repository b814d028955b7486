"""Functions of elements that are formulas of others, and comparisons of whole arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store, unmoved
from .._core import DeviceArray
from .._standard.creation import full_like, zeros_like
from .._standard.data_types import finfo, result_type
from .._standard.views import broadcast_arrays, broadcast_shapes
from .common import floats, integers, is_float, operands, widened
from .picking import wrapped
from .ufuncs import Formula


def _inexact(*given: Any) -> list[DeviceArray]:
    """In the narrowest float that holds them all, as NumPy's ufuncs have it."""
    dtype = _core.promote(result_type(*given), np.float16)
    return [operand(each, dtype) for each in given]


def _scaled(x: DeviceArray, factor: float) -> Any:
    if x.dtype.kind == "f" and x.itemsize > 2:
        return x * factor
    (x,) = _inexact(x)
    return (widened(x) * factor).astype(x.dtype, copy=False)


@Formula
def radians(x: DeviceArray) -> Any:
    """Degrees as radians."""
    return _scaled(x, math.pi / 180)


@Formula
def degrees(x: DeviceArray) -> Any:
    """Radians as degrees."""
    return _scaled(x, 180 / math.pi)


deg2rad, rad2deg = radians, degrees


@Formula
def fabs(x: DeviceArray) -> Any:
    """The absolute value, as a float."""
    return _core.abs(*_inexact(x))


@Formula
def rint(x: DeviceArray) -> Any:
    """The nearest whole number, as a float. A tie goes to the even one."""
    return _core.round(*_inexact(x))


@Formula
def float_power(x1: Any, x2: Any) -> Any:
    """The power, in float64."""
    return operand(x1, np.float64) ** (x2 if isinstance(x2, int | float) else operand(x2, np.float64))


@Formula
def heaviside(x1: Any, x2: Any) -> Any:
    """0 below zero, 1 above it, and x2 at zero."""
    x, at_zero = _inexact(x1, x2)
    return _core.where(x == 0, at_zero, _core.maximum(_core.sign(x), 0))


@Formula
def logaddexp2(x1: Any, x2: Any) -> Any:
    """log2(2**x1 + 2**x2), which does not overflow."""
    narrow = _inexact(x1, x2)
    a, b = map(widened, narrow)
    rest = _core.log1p(_core.exp2(-abs(a - b))) / math.log(2)
    return _core.where(a == b, a + 1, _core.maximum(a, b) + rest).astype(narrow[0].dtype, copy=False)


@numpy_out
def divmod(x1: Any, x2: Any, /, *, out: tuple[Any, Any] = (None, None)) -> tuple[Result, Result]:
    """The quotient, rounded down, and the remainder."""
    a, b = operands(x1, x2)
    quotient, remainder = a // b, a % b
    return store(quotient, out[0]), store(remainder, out[1])


@numpy_out
def modf(x: Input, /, *, out: tuple[Any, Any] = (None, None)) -> tuple[Result, Result]:
    """The fraction and the whole part, each with the sign of x."""
    (real,) = _inexact(operand(x))
    whole = _core.trunc(real)
    fraction = _core.copysign(_core.where(_core.isinf(real), 0, real - whole), real)
    return store(fraction, out[0]), store(whole, out[1])


@numpy_out
def sinc(x: Input) -> Result:
    """sin(pi x) / (pi x), and 1 at zero."""
    real = floats(x)
    angle = widened(real) * math.pi
    return _core.where(real == 0, 1, _core.sin(angle) / angle).astype(real.dtype, copy=False)


@numpy_out
def isposinf(x: Input, out: Any = None) -> Result:
    """Whether each element is the positive infinity."""
    return store(operand(x) == math.inf, out)


@numpy_out
def isneginf(x: Input, out: Any = None) -> Result:
    """Whether each element is the negative infinity."""
    return store(operand(x) == -math.inf, out)


@numpy_out
def isreal(x: Input) -> Result:
    """True for each element, since every type is real."""
    return full_like(operand(x), True, bool)


@numpy_out
def iscomplex(x: Input) -> Result:
    """False for each element, since every type is real."""
    return zeros_like(operand(x), bool)


def iscomplexobj(x: Any) -> bool:
    """Whether the type is complex, which that of a DeviceArray never is."""
    return bool(unmoved(x).dtype.kind == "c")


def isrealobj(x: Any) -> bool:
    """Whether the type is not complex."""
    return not iscomplexobj(x)


@numpy_out
def nan_to_num(x: Input, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Result:
    """Replaces NaN, and the infinities, by default with the type's extremes. Without `copy` it changes x."""
    result = given = operand(x)
    if is_float(given):
        greatest = finfo(given.dtype).max
        for found, value in (
            (_core.isnan(given), nan),
            (given == math.inf, greatest if posinf is None else posinf),
            (given == -math.inf, -greatest if neginf is None else neginf),
        ):
            result = _core.where(found, operand(value, given.dtype), result)
    return (
        result.copy() if copy or not (isinstance(x, DeviceArray | np.ndarray) or _core.is_cuda(x)) else store(result, x)
    )


def _close(a: Any, b: Any, rtol: Any, atol: Any, equal_nan: bool) -> Any:
    x, y, rtol, atol = operands(a, b, rtol, atol)
    x = x if isinstance(x, DeviceArray) or isinstance(y, DeviceArray) else operand(x)
    y = floats(y) if isinstance(y, DeviceArray) else float(y)
    finite = _core.isfinite(y) if isinstance(y, DeviceArray) else math.isfinite(y)
    close = ((abs(x - y) <= atol + rtol * abs(y)) & finite) | (x == y)
    return close | ((x != x) & (y != y)) if equal_nan else close


@numpy_out
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Result:
    """Whether each pair differs by at most atol + rtol * |b|."""
    return _close(a, b, rtol, atol, equal_nan)


def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds for all. It waits."""
    return bool(_close(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Input, a2: Input, equal_nan: bool = False) -> bool:
    """Whether the shapes and all elements are the same. It waits."""
    a, b = operand(a1), operand(a2)
    return a.shape == b.shape and bool(((a == b) | ((a != a) & (b != b)) if equal_nan else a == b).all())


def array_equiv(a1: Input, a2: Input) -> bool:
    """Whether the two broadcast together, and are then equal. It waits."""
    a, b = operand(a1), operand(a2)
    try:
        broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return False
    return bool((a == b).all())


@numpy_out
def select(condlist: Sequence[Input], choicelist: Sequence[Any], default: Any = 0) -> Result:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(f"select needs a choice for each condition, but has {len(choicelist)} for {len(condlist)}")
    choices = [each if type(each) in (int, float) else operand(each) for each in (*choicelist, default)]
    dtype = result_type(*choices)
    result = operand(choices.pop(), dtype)
    for condition in reversed([*map(operand, condlist)]):
        if condition.dtype != bool:
            raise TypeError(f"the conditions of select must be bool, not {condition.dtype}")
        result = _core.where(condition, operand(choices.pop(), dtype), result)
    return result


@numpy_out
def piecewise(x: Input, condlist: Any, funclist: Sequence[Any], *arguments: Any, **options: Any) -> Result:
    """A function or a number where each condition holds, the last winning, and perhaps one more for the rest."""
    at, conditions = operand(x), operand(condlist, bool)
    masks = [conditions] if conditions.ndim == at.ndim else [*conditions]
    if len(funclist) == len(masks) + 1:
        masks.append(~operand(masks).any(0))
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions need as many functions or one more, not {len(funclist)}")
    result = zeros_like(at)
    for mask, function in zip(masks, funclist, strict=True):
        result[mask] = function(at[mask], *arguments, **options) if callable(function) else function
    return result


@numpy_out
def choose(a: Input, choices: Sequence[Any], out: Any = None, mode: str = "raise") -> Result:
    """For each element i of a, that of choices[i]. With the mode "raise" it waits, to check them."""
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    which = wrapped(integers(a, "the indices of choose"), len(choices), mode)
    if mode == "raise" and ((which < 0) | (which >= len(choices))).any():
        raise ValueError(f"an index of choose is not one of 0 to {len(choices) - 1}")
    which, _ = broadcast_arrays(which, operand(choices[0]))
    return store(select([which == index for index in range(len(choices))], choices, False), out)


@numpy_out
def polyval(p: Input, x: Input) -> Result:
    """The polynomial with the coefficients p, the highest first, by Horner's rule."""
    result = zeros_like(at := operand(x))
    for coefficient in operand(p):
        result = result * at + coefficient
    return result
