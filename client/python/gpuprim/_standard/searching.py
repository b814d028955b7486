"""Choosing and finding by a condition. How many are found stays on the device."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arguments import Input, Result, numpy_out, operand
from .._primitives import places

_ABSENT: Any = object()


def where(condition: Input, x1: Any = _ABSENT, x2: Any = _ABSENT, /) -> Any:
    """x1 where the condition holds, and elsewhere x2. With only a condition it is `nonzero`."""
    if x2 is not _ABSENT:
        return _core.where(condition, x1, x2)
    if x1 is not _ABSENT:
        raise ValueError("where takes both values or neither")
    return nonzero(condition)


@numpy_out
def nonzero(x: Input, /) -> tuple[Result, ...]:
    """The indices of the elements that are not zero, in row-major order, as an array for each axis."""
    x = operand(x)
    if not x.ndim:
        raise ValueError("an array with no axes has no indices")
    found, inner = _core.select(places(x), x.astype(bool)), []
    for extent in reversed(_core.describe(x).room[1:]):
        found, index = divmod(found, extent)
        inner.append(index)
    return (found, *reversed(inner))


@numpy_out
def count_nonzero(x: Input, /, axis: int | Sequence[int] | None = None, *, keepdims: bool = False) -> Result:
    """How many elements are not zero, along some axes or all."""
    return operand(x).astype(bool).sum(axis, keepdims=keepdims)
