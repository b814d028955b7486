"""The primitives work along the last axis, so any other is moved there and back."""

import math

from ._call import Call
from ._memory import Shape, Span
from ._moves import transpose


def _transposed(call: Call, span: Span, extents: tuple[int, int, int], shape: Shape) -> Span:
    if min(extents[1:]) <= 1:
        return span.part(0, shape)
    result = call.new(shape, span.dtype)
    transpose(call, span, result, extents)
    return result


def to_rows(call: Call, span: Span, axis: int) -> Span:
    """np.moveaxis(span, axis, -1), made contiguous."""
    before, length, after = span.shape[:axis], span.shape[axis], span.shape[axis + 1 :]
    if not after:
        return span
    return _transposed(call, span, (math.prod(before), length, math.prod(after)), (*before, *after, length))


def from_rows(call: Call, span: Span, axis: int) -> Span:
    """np.moveaxis(span, -1, axis), made contiguous."""
    before, after, length = span.shape[:axis], span.shape[axis:-1], span.shape[-1]
    if not after:
        return span
    return _transposed(call, span, (math.prod(before), math.prod(after), length), (*before, length, *after))


def row_count(span: Span) -> int:
    return math.prod(span.shape[:-1])
