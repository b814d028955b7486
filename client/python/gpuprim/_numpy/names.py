"""NumPy's names for what the standard calls otherwise, and those of its names that have nothing to do with elements."""

from typing import Any

import numpy as np

from .. import _core
from .._arguments import unmoved
from .._standard import elementwise, views

ndarray, ufunc = _core.DeviceArray, _core.ufunc

absolute, power, mod, true_divide = _core.abs, _core.pow, _core.remainder, _core.divide
arccos, arcsin, arctan, arctan2 = _core.acos, _core.asin, _core.atan, _core.atan2
arccosh, arcsinh, arctanh = _core.acosh, _core.asinh, _core.atanh
invert = bitwise_not = _core.bitwise_invert
left_shift, right_shift = _core.bitwise_left_shift, _core.bitwise_right_shift
amax, amin, fix = _core.max, _core.min, _core.trunc
around, conjugate, transpose = elementwise.round, elementwise.conj, views.permute_dims

dtype, generic, number, inexact, floating = np.dtype, np.generic, np.number, np.inexact, np.floating
integer, signedinteger, unsignedinteger = np.integer, np.signedinteger, np.unsignedinteger
complexfloating = np.complexfloating  # no array has it, but programs test for it
bool_, int_, intc, intp, uint, uintp = np.bool_, np.int_, np.intc, np.intp, np.uint, np.uintp
byte, ubyte, short, ushort, long, ulong, longlong = np.byte, np.ubyte, np.short, np.ushort, np.long, np.ulong, np.int64
uintc, ulonglong, dtypes, geterr = np.uintc, np.uint64, np.dtypes, np.geterr
half, single, double = np.half, np.single, np.double
True_, False_, euler_gamma = np.True_, np.False_, np.euler_gamma
issubdtype, promote_types, iterable = np.issubdtype, _core.promote, np.iterable
index_exp, s_, ndindex, exceptions = np.index_exp, np.s_, np.ndindex, np.exceptions
get_printoptions, set_printoptions, printoptions = np.get_printoptions, np.set_printoptions, np.printoptions


def isscalar(element: Any) -> bool:
    """Whether it is a number, or an array that stands for one of NumPy's scalars."""
    return bool(element._role) if isinstance(element, _core.DeviceArray) else np.isscalar(element)


def shape(a: Any) -> tuple[int, ...]:
    """The extent of each axis."""
    return tuple(unmoved(a).shape)


def ndim(a: Any) -> int:
    """The number of axes."""
    return int(unmoved(a).ndim)


def size(a: Any, axis: int | None = None) -> int:
    """The number of elements, in all or along an axis."""
    return int(unmoved(a).size if axis is None else shape(a)[axis])


def _require_no_traps(settings: dict[str, Any]) -> None:
    for kind, action in settings.items():
        if action in ("raise", "call", "log", "print"):
            raise ValueError(f"the device reports no floating-point errors, so {kind} cannot be {action!r}")


def errstate(**settings: Any) -> np.errstate:
    """np.errstate, for what the host computes. The device never warns."""
    _require_no_traps(settings)
    return np.errstate(**settings)


def seterr(**settings: Any) -> Any:
    """np.seterr, for what the host computes. The device never warns."""
    _require_no_traps(settings)
    return np.seterr(**settings)
