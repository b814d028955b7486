"""NumPy's further products. Like matmul, each lines its arguments up with views, and is then a sum of products."""

import itertools
import math
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store
from .._core import DeviceArray
from .._primitives import as_result, flat, layout
from .._standard.data_types import result_type
from .._standard.linear_algebra import matmul, tensordot, vecdot
from .._standard.manipulation import stack
from .._standard.views import moveaxis
from .._types import require_cast


@numpy_out
def dot(a: Input, b: Input, out: Any = None) -> Result:
    """The sum of products along the last axis of a and the last but one of b, or its only one."""
    x, y = operand(a), operand(b)
    if not x.ndim or not y.ndim:
        return store(x * y, out)
    return store(matmul(x, y) if y.ndim <= 2 else tensordot(x, y, (-1, -2)), out)


@numpy_out
def inner(a: Input, b: Input, /) -> Result:
    """The sum of products along the last axis of each."""
    x, y = operand(a), operand(b)
    return as_result(tensordot(x, y, (-1, -1))) if x.ndim and y.ndim else x * y


@numpy_out
def vdot(a: Input, b: Input, /) -> Result:
    """The dot product of the flattened arrays."""
    return vecdot(flat(operand(a)), flat(operand(b)))


@numpy_out
def outer(a: Input, b: Input, out: Any = None) -> Result:
    """The matrix of every product of an element of a and one of b."""
    return store(flat(operand(a))[:, None] * flat(operand(b)), out)


@numpy_out
def matvec(x1: Input, x2: Input, /, out: Any = None) -> Result:
    """Matrices in the last two axes times vectors in the last."""
    return store(matmul(operand(x1), operand(x2)[..., None])[..., 0], out)


@numpy_out
def vecmat(x1: Input, x2: Input, /, out: Any = None) -> Result:
    """Vectors in the last axis times matrices in the last two."""
    return store(matmul(operand(x1)[..., None, :], operand(x2))[..., 0, :], out)


@numpy_out
def kron(a: Input, b: Input) -> Result:
    """The Kronecker product: a block for each element of a, which is b times that element."""
    x, y = operand(a), operand(b)
    rank = max(x.ndim, y.ndim)
    pairs = list(zip(*((1,) * (rank - each.ndim) + each.shape for each in (x, y)), strict=True))
    left = x.reshape([extent for blocks, _ in pairs for extent in (blocks, 1)])
    right = y.reshape([extent for _, within in pairs for extent in (1, within)])
    return (left * right).reshape([math.prod(pair) for pair in pairs])


@numpy_out
def cross(a: Input, b: Input, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Result:
    """The cross products of vectors of three elements."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    u, v = moveaxis(operand(a), axisa, 0), moveaxis(operand(b), axisb, 0)
    if len(u) != 3 or len(v) != 3:
        raise ValueError(f"cross takes vectors of 3 elements, not of {len(u)} and {len(v)}")
    return stack([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], axisc)


class _Term(NamedTuple):
    """An array with a label for each axis. Those that an ellipsis stands for are digits, counted from the last."""

    array: DeviceArray
    labels: str


def _as_text(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """From the form in which each array is followed by a list of numbers, and the last list is the result's."""

    def text(numbers: Sequence[Any]) -> str:
        letters = string.ascii_uppercase + string.ascii_lowercase
        if not all(number is ... or 0 <= number < len(letters) for number in numbers):
            raise ValueError(f"einsum: a subscript is not one of 0 to {len(letters) - 1}")
        return "".join("..." if number is ... else letters[number] for number in numbers)

    result = "->" + text(arguments[-1]) if len(arguments) % 2 else ""
    return ",".join(map(text, arguments[1::2])) + result, arguments[:-1:2]


def _labels(written: str, spare: int) -> str:
    """`spare` is the number of axes that an ellipsis stands for."""
    if not set(written.replace("...", "", 1)) <= set(string.ascii_letters):
        raise ValueError(f"einsum: the subscripts {written!r} must be letters, and at most one ellipsis")
    return written.replace("...", string.digits[: max(spare, 0)][::-1])


def _parse(subscripts: str, arrays: Sequence[DeviceArray]) -> tuple[list[_Term], str]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(parts := inputs.split(",")) != len(arrays):
        raise ValueError(f"einsum: there are subscripts for {len(parts)} arrays, but {len(arrays)} arrays")
    terms = [_Term(x, _labels(part, x.ndim - len(part) + 3)) for part, x in zip(parts, arrays, strict=True)]
    for part, term in zip(parts, terms, strict=True):
        if len(term.labels) != term.array.ndim:
            raise ValueError(f"einsum: the subscripts {part!r} do not fit the shape {term.array.shape}")
    uses = Counter("".join(term.labels for term in terms))
    spare = sum(map(str.isdigit, uses))
    if not arrow:
        output = "..." + "".join(sorted(label for label in uses if label.isalpha() and uses[label] == 1))
    result = _labels(output, spare)
    if len(set(result)) != len(result) or not set(result) <= set(uses) or (spare and "..." not in output):
        raise ValueError(f"einsum: the result's subscripts {output!r} repeat one, add one, or lack the ellipsis")
    return terms, result


def _extents(terms: Sequence[_Term]) -> dict[str, int]:
    extents: dict[str, int] = {}
    for array, labels in terms:
        own = dict(zip(labels, array.shape, strict=True))
        for label, extent in zip(labels, array.shape, strict=True):
            if extent != own[label] or (extent != 1 and extents.get(label, 1) not in (1, extent)):
                raise ValueError(f"einsum: the axes of the subscript {label!r} differ in their extents")
            extents[label] = extents.get(label, 1) if extent == 1 else extent
    return extents


def _lined_up(term: _Term, labels: str) -> DeviceArray:
    """A view with an axis for each label: of extent 1 if the term lacks it, and a diagonal if it has it twice."""
    shape, strides, offset = layout(term.array)
    axes = [[axis for axis, own in enumerate(term.labels) if own == label] for label in labels]
    extents = [shape[some[0]] if some else 1 for some in axes]
    return _core.strided(term.array, extents, [sum(strides[axis] for axis in some) for some in axes], offset)


def _distinct(labels: str) -> str:
    return "".join(dict.fromkeys(labels))


def _summed(term: _Term, needed: str) -> _Term:
    labels = _distinct(term.labels)
    array, axes = _lined_up(term, labels), [axis for axis, label in enumerate(labels) if label not in needed]
    return _Term(array.sum(axes, array.dtype) if axes else array, "".join(filter(needed.__contains__, labels)))


def _product(a: _Term, b: _Term, needed: str) -> _Term:
    """The axes are ordered as in matmul: the rows of a, then those to sum along, then the columns of b."""
    rows = "".join(filter(needed.__contains__, a.labels))
    columns = "".join(label for label in b.labels if label not in a.labels)
    labels = _distinct(rows + a.labels + columns)
    left, right, axes = _lined_up(a, labels), _lined_up(b, labels), range(len(rows), len(labels) - len(columns))
    return _Term(_core.contract(left, right, axes) if axes else left * right, rows + columns)


def _needed(terms: Sequence[_Term], result: str, *but: int) -> str:
    return result + "".join(term.labels for place, term in enumerate(terms) if place not in but)


def _next_pair(terms: Sequence[_Term], result: str, extents: dict[str, int]) -> tuple[int, int]:
    """The pair whose product is smallest, and of those the one that takes the least work."""

    def cost(pair: tuple[int, int]) -> list[int]:
        labels = set(terms[pair[0]].labels + terms[pair[1]].labels)
        kept = labels & set(_needed(terms, result, *pair))
        return [math.prod(extents[label] for label in some) for some in (kept, labels)]

    return min(itertools.combinations(range(len(terms)), 2), key=cost)


@numpy_out
def einsum(
    *arguments: Any, out: Any = None, dtype: DTypeLike | None = None, casting: str = "safe", optimize: Any = False
) -> Result:
    """Sums of products in Einstein's notation. Whatever `optimize` is, it multiplies two arrays at a time."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one array")
    subscripts, given = (arguments[0], arguments[1:]) if isinstance(arguments[0], str) else _as_text(arguments)
    arrays = [operand(each) for each in given]
    common = result_type(*arrays) if dtype is None else _core.as_dtype(dtype)
    for x in arrays:
        require_cast("einsum", x.dtype, common, casting)
    terms, result = _parse(subscripts, [x.astype(common, copy=False) for x in arrays])
    extents = _extents(terms)
    terms = [_summed(term, _needed(terms, result, place)) for place, term in enumerate(terms)]
    while len(terms) > 1:
        first, second = _next_pair(terms, result, extents)
        terms[first] = _product(terms[first], terms[second], _needed(terms, result, first, second))
        del terms[second]
    return store(as_result(_lined_up(terms[0], result)), out)
