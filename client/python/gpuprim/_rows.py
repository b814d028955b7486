"""The primitives work along the last axis, so any other is moved there and back by a kernel."""

import math
from functools import cache

import numpy as np

from . import _abi
from ._call import Call
from ._kernels import Kernel
from ._memory import Shape, Span

_SOURCE = """
kernel void move_axis(long n, long h, long w, const T in[n][h][w], T out[n][w][h]) {
  forall (long i = 0; i < n; i++)
    forall (long x = 0; x < w; x++)
      forall (long y = 0; y < h; y++)
        out[i][x][y] = in[i][y][x];
}
"""


@cache
def _kernel(item_size: int) -> Kernel:
    return Kernel(f"#define T uint{8 * item_size}_t{_SOURCE}")


def _transposed(call: Call, span: Span, extents: tuple[int, int, int], shape: Shape) -> Span:
    if min(extents[1:]) <= 1:
        return span.part(0, shape)
    result, bits = call.new(shape, span.dtype), np.dtype(f"u{span.dtype.itemsize}")
    args = (_abi.Arg * 5)(*(_abi.Arg(scalar=_abi.scalar(extent, "an extent")) for extent in extents))
    source, target = (Span(each.buffer, bits, each.offset, each.shape) for each in (span, result))
    _kernel(bits.itemsize)._launch(call, args, {3: source, 4: target})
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
