"""Element types, and checks of the plain values that users give."""

import importlib
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _core

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

INDEX = np.dtype(np.int64)

_WORDS = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}
# NumPy's names for the library's, such as f32. ml_dtypes teaches it bfloat16.
NAMES = tuple(
    _WORDS[kind] + name[len(kind) :] if (kind := name.rstrip("0123456789")) in _WORDS else name for name in _core.TYPES
)


@cache
def _number_of(dtype: np.dtype[Any]) -> int:
    if dtype.name not in NAMES:
        raise TypeError(f"gpuprim has no type {dtype}; it has {', '.join(NAMES[1:])}")
    return NAMES.index(dtype.name)


def type_of(dtype: DTypeLike) -> int:
    is_bfloat16 = isinstance(dtype, str) and dtype == "bfloat16"  # NumPy knows the name only after an import
    return NAMES.index("bfloat16") if is_bfloat16 else _number_of(np.dtype(dtype))


def dtype_of(element_type: int) -> np.dtype[Any]:
    if NAMES[element_type] == "bfloat16":
        importlib.import_module("ml_dtypes")  # only now, since few programs need it
    return np.dtype(NAMES[element_type])


def is_half(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "biu" and dtype.itemsize == 2


def require_cast(name: str, given: np.dtype[Any], wanted: np.dtype[Any], casting: Any) -> None:
    if casting in ("safe", "same_kind") and _core.promote(given, wanted) == wanted:
        return
    # NumPy takes bfloat16 for a kind of its own.
    source, target = (
        np.dtype(np.float16) if each.name == "bfloat16" and casting == "same_kind" else each for each in (given, wanted)
    )
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{name} cannot convert {given} to {wanted} by the rule {casting!r}")


def choice(word: object, table: Sequence[Any], what: str) -> int:
    if not isinstance(word, str | int | np.integer) or word not in table:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, table))}, not {word!r}")
    return table.index(word)


def number(value: object, what: str) -> float:
    plain = value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value
    if not isinstance(plain, int | float):
        raise TypeError(f"{what} must be a real number, not {type(value).__name__}")
    if isinstance(plain, int) and not -(2**63) <= plain < 2**64:
        raise OverflowError(f"{what}, {plain}, does not fit in 64 bits")
    return plain


def unsigned(value: SupportsIndex, bits: int, what: str) -> int:
    if not 0 <= (whole := operator.index(value)) < 1 << bits:
        raise ValueError(f"{what} must be from 0 to 2**{bits} - 1, not {whole}")
    return whole


def text(value: str, what: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{what} holds a null character")
    return value.encode(errors="surrogateescape")


def as_shape(shape: ShapeLike) -> Shape:
    extents: Any = shape if np.iterable(shape) else (shape,)
    return tuple(unsigned(extent, 63, "an extent") for extent in extents)


def check_order(order: str | None) -> None:
    """NumPy's `order` says how a new array lies in memory, which changes no value. Ours are always row-major."""
    if order is not None:
        choice(order, ("C", "F", "A", "K"), "order")
