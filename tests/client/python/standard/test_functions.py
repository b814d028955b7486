"""The functions that are not of elements. Each has a way to draw a call, whose result array-api-strict knows."""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    TYPES,
    arrays,
    assert_agree,
    briefly,
    broadcastable,
    in_gpuprim,
    in_strict,
    layouts,
    promotable,
    shapes,
    specials,
)

import gpuprim as gp
from support import Array

Draw = Callable[..., Any]
Call = tuple[list[Any], dict[str, Any]]
CALLS: dict[str, Callable[[Draw], Call]] = {}
# Of two zeros either may be picked, and a sum that starts at no 0 keeps a negative one.
EITHER_ZERO = "min max clip sort unique_all unique_counts unique_inverse sum mean matmul vecdot tensordot".split()

dtypes = st.sampled_from(TYPES)
small = st.integers(-7, 7)


def draws(names: str) -> Callable[[Callable[[Draw], Call]], Callable[[Draw], Call]]:
    def register(function: Callable[[Draw], Call]) -> Callable[[Draw], Call]:
        CALLS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def optional(draw: Draw, **options: st.SearchStrategy[Any]) -> dict[str, Any]:
    return {name: draw(values) for name, values in options.items() if draw(st.booleans())}


def optional_type(draw: Draw, dtype: np.dtype[Any]) -> dict[str, Any]:
    """The default type holds the numbers of any other but one."""
    return {"dtype": dtype} if dtype == np.uint64 or draw(st.booleans()) else {}


def axis_of(rank: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(-rank, rank)) if rank else st.nothing()


def axes_of(rank: int, count: int | None = None) -> st.SearchStrategy[tuple[int, ...]]:
    if not rank:
        return st.just(())
    most = rank if count is None else count
    return st.lists(axis_of(rank), min_size=count or 0, max_size=most, unique_by=lambda axis: axis % rank).map(tuple)


def any_axes(x: Array) -> st.SearchStrategy[Any]:
    return st.none() | axis_of(x.ndim) | axes_of(x.ndim)


def with_extent(shape: tuple[int, ...], axis: int, extent: int) -> tuple[int, ...]:
    return tuple(extent if each == axis % len(shape) else old for each, old in enumerate(shape))


def number(draw: Draw, dtype: np.dtype[Any]) -> Any:
    return draw(st.sampled_from(specials(dtype).tolist()))


def pair(draw: Draw, types: list[np.dtype[Any]] = TYPES) -> Any:
    return draw(st.sampled_from(promotable(types)))


def indices(draw: Draw, extent: int, shape: Any) -> Array:
    return np.asarray(draw(arrays(SIGNED, shape)) % (2 * extent) - extent)


@draws("zeros ones")
def _(draw: Draw) -> Call:
    return [draw(shapes() | st.integers(0, 5))], optional(draw, dtype=dtypes | st.none())


@draws("zeros_like ones_like")
def _(draw: Draw) -> Call:
    return [draw(arrays())], optional(draw, dtype=dtypes | st.none())


@draws("full")
def _(draw: Draw) -> Call:
    dtype = draw(dtypes)
    return [draw(shapes()), number(draw, dtype)], optional_type(draw, dtype)


@draws("full_like")
def _(draw: Draw) -> Call:
    x, options = draw(arrays()), optional(draw, dtype=dtypes)
    return [x, number(draw, options.get("dtype", x.dtype))], options


@draws("asarray")
def _(draw: Draw) -> Call:
    x = draw(arrays(None, shapes(side=1)))
    return [x.tolist()], optional_type(draw, x.dtype)


@draws("arange")
def _(draw: Draw) -> Call:
    dtype = draw(st.sampled_from(NUMBERS))
    if dtype.kind == "f":
        eighths = st.integers(-80, 80).map(lambda count: count / 8) | small
        ends = [draw(eighths), draw(eighths | st.none()), draw(eighths.filter(bool))]
        return ends[: draw(st.integers(1, 3))], optional(draw, dtype=st.just(dtype))
    start, stop = number(draw, dtype), number(draw, dtype)
    step = (stop - start) // draw(st.integers(1, 9)) or 1
    # NumPy counts the steps in floats.
    return ([start, stop, step] if abs(stop) + abs(start) < 2**53 else [100, 3, -7]), {"dtype": dtype}


@draws("linspace")
def _(draw: Draw) -> Call:
    ends = st.floats(-(2.0**60), 2.0**60) | small
    options = optional(draw, dtype=st.sampled_from(FLOATS), endpoint=st.booleans())
    return [draw(ends), draw(ends), draw(st.integers(0, 20))], options


@draws("eye")
def _(draw: Draw) -> Call:
    return list(draw(shapes(1, 2))), optional(draw, k=small | st.just(2**70), dtype=dtypes)


@draws("tril triu")
def _(draw: Draw) -> Call:
    return [draw(arrays(None, shapes(2)))], optional(draw, k=small)


@draws("meshgrid")
def _(draw: Draw) -> Call:
    lines = st.lists(arrays(draw(st.sampled_from(NUMBERS)), shapes(1, 1)), max_size=4)
    return draw(lines), optional(draw, indexing=st.sampled_from(["xy", "ij"]))


@draws("astype")
def _(draw: Draw) -> Call:
    dtype = draw(dtypes)
    return [draw(arrays(TYPES[:-2] if dtype in INTEGERS else TYPES)), dtype], optional(draw, copy=st.booleans())


@draws("clip")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS))
    values = np.sort(specials(x.dtype))
    bounds = {}
    for name, half, shape in zip(
        ["min", "max"], np.array_split(values, 2), draw(broadcastable(2, x.shape)), strict=True
    ):
        bounds[name] = st.sampled_from([None, half[-1].item(), half[0].item(), np.resize(half, shape)])
    return [x], optional(draw, **bounds)


@draws("broadcast_arrays")
def _(draw: Draw) -> Call:
    return [draw(arrays(None, shape)) for shape in draw(st.integers(1, 4).flatmap(broadcastable))], {}


@draws("broadcast_to")
def _(draw: Draw) -> Call:
    own, other = draw(broadcastable(2))
    return [draw(arrays(None, own))], {"shape": np.broadcast_shapes(own, other)}


@draws("concat")
def _(draw: Draw) -> Call:
    shape = draw(shapes())
    axis = draw(st.none() | axis_of(len(shape)))
    own = shapes() if axis is None else st.integers(0, 3).map(lambda extent: with_extent(shape, axis, extent))
    return [draw(st.lists(arrays(list(pair(draw)), own), min_size=1, max_size=4))], {"axis": axis}


@draws("stack")
def _(draw: Draw) -> Call:
    shape = draw(shapes())
    parts = draw(st.lists(arrays(list(pair(draw)), shape), min_size=1, max_size=4))
    return [tuple(parts)], optional(draw, axis=axis_of(len(shape) + 1))


@draws("expand_dims")
def _(draw: Draw) -> Call:
    x, count = draw(arrays()), draw(st.integers(0, 3))
    return [x], {"axis": draw(axis_of(x.ndim + 1) | axes_of(x.ndim + count, count))}


@draws("squeeze")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    axes = draw(axes_of(x.ndim + 2, 2))
    return [np.expand_dims(x, axes), draw(st.sampled_from([axes, axes[0], ()]))], {}


@draws("flip")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    return [x], optional(draw, axis=any_axes(x))


@draws("moveaxis")
def _(draw: Draw) -> Call:
    x = draw(arrays(None, shapes(1)))
    axes = draw(st.sampled_from([axis_of(x.ndim), *(axes_of(x.ndim, count) for count in range(x.ndim + 1))]))
    return [x, draw(axes), draw(axes)], {}


@draws("permute_dims")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    return [x], {"axes": draw(axes_of(x.ndim, x.ndim))}


@draws("matrix_transpose")
def _(draw: Draw) -> Call:
    return [draw(arrays(None, shapes(2)))], {}


@draws("reshape")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    extents = draw(st.permutations(x.shape))
    cut = draw(st.integers(0, x.ndim))
    shape = draw(st.sampled_from([tuple(extents), (-1,), (*extents[:cut], -1 if x.size else math.prod(extents[cut:]))]))
    return [x, shape], optional(draw, copy=st.sampled_from([None, True]))


@draws("repeat")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    axis = draw(st.none() | axis_of(x.ndim))
    shape = st.sampled_from([(1,), (x.size if axis is None else x.shape[axis],)])
    return [x, draw(st.integers(0, 3) | arrays(INTEGERS, shape).map(lambda counts: counts % 4))], {"axis": axis}


@draws("roll")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    axis = draw(any_axes(x).filter(lambda axis: axis != ()))
    return [x, draw(small | st.tuples(*[small] * len(axis)) if isinstance(axis, tuple) else small)], {"axis": axis}


@draws("tile")
def _(draw: Draw) -> Call:
    return [draw(arrays()), draw(shapes(0, 5))], {}


@draws("unstack")
def _(draw: Draw) -> Call:
    x = draw(arrays(None, shapes(1)))
    return [x], optional(draw, axis=axis_of(x.ndim))


@draws("take")
def _(draw: Draw) -> Call:
    x = draw(arrays(None, shapes(1, side=1)))
    options = optional(draw, axis=axis_of(1)) if x.ndim == 1 else {"axis": draw(axis_of(x.ndim))}
    return [x, indices(draw, x.shape[options.get("axis", 0)], shapes(1, 1))], options


@draws("take_along_axis")
def _(draw: Draw) -> Call:
    x = draw(arrays(None, shapes(1, side=1)))
    options = optional(draw, axis=axis_of(x.ndim))
    axis, shape = (
        options.get("axis", -1),
        tuple(draw(st.sampled_from([each, 1, each if each > 1 else 3])) for each in x.shape),
    )
    return [x, indices(draw, x.shape[axis], with_extent(shape, axis, draw(st.integers(0, 4))))], options


@draws("argmin argmax")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS, shapes(side=1)))
    return [x], optional(draw, axis=st.none() | axis_of(x.ndim), keepdims=st.booleans())


@draws("min max")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS, shapes(side=1)))
    return [x], optional(draw, axis=any_axes(x), keepdims=st.booleans())


@draws("all any count_nonzero")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    return [x], optional(draw, axis=any_axes(x), keepdims=st.booleans())


def accumulator(x: Array) -> st.SearchStrategy[Any]:
    return st.sampled_from([None, *(FLOATS if x.dtype in FLOATS else INTEGERS)])


@draws("sum prod")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS, exact=True))
    return [x], optional(draw, axis=any_axes(x), keepdims=st.booleans(), dtype=accumulator(x))


@draws("mean")
def _(draw: Draw) -> Call:
    x = draw(arrays(FLOATS, exact=True))
    return [x], optional(draw, axis=any_axes(x), keepdims=st.booleans())


@draws("var std")
def _(draw: Draw) -> Call:
    arguments, options = CALLS["mean"](draw)
    return arguments, options | optional(draw, correction=st.sampled_from([0, 1, 1.5, 9]))


@draws("cumulative_sum cumulative_prod")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS, shapes(1), exact=True))
    axis = draw(axis_of(x.ndim) | (st.none() if x.ndim == 1 else st.nothing()))
    return [x], {"axis": axis} | optional(draw, dtype=accumulator(x), include_initial=st.booleans())


@draws("diff")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS, shapes(1)))
    axis = draw(axis_of(x.ndim))
    edge = arrays(x.dtype, st.integers(0, 2).map(lambda extent: with_extent(x.shape, axis, extent)))
    return [x], {"axis": axis} | optional(draw, n=st.integers(1, 6), prepend=edge, append=edge)


@draws("nonzero")
def _(draw: Draw) -> Call:
    return [draw(arrays(None, shapes(1)))], {}


@draws("where")
def _(draw: Draw) -> Call:
    types = [TYPES[0], *pair(draw)]
    arguments = [draw(arrays(dtype, shape)) for dtype, shape in zip(types, draw(broadcastable(3)), strict=True)]
    if side := draw(st.integers(0, 2)):
        arguments[side] = number(draw, types[3 - side])
    return arguments, {}


@draws("searchsorted")
def _(draw: Draw) -> Call:
    a, b = pair(draw, NUMBERS)
    table, options = draw(arrays(a, shapes(1, 1))), optional(draw, side=st.sampled_from(["left", "right"]))
    wanted = draw(arrays(b)) if draw(st.booleans()) else number(draw, a)
    if draw(st.booleans()):
        return [table, wanted], options | {"sorter": np.argsort(table)}
    return [np.sort(table), wanted], options


@draws("sort argsort")
def _(draw: Draw) -> Call:
    x = draw(arrays(NUMBERS, shapes(1)))
    options = optional(draw, axis=axis_of(x.ndim), descending=st.booleans(), stable=st.just(True))
    # The standard does not say where a NaN goes, and the oracle's descending sort turns equal elements round.
    return [np.where((x != x) | (x == 0), 1, x) if options.get("descending") else x], options


@draws("unique_all unique_counts")
def _(draw: Draw) -> Call:
    return [draw(arrays())], {}


@draws("unique_inverse")
def _(draw: Draw) -> Call:
    x = draw(arrays())
    return [np.where(x != x, x.dtype.type(1), x)], {}  # here the oracle has its NaNs in any order


@draws("isin")
def _(draw: Draw) -> Call:
    a, b = pair(draw, NUMBERS)
    arguments = [draw(arrays(a)), draw(arrays(b, shapes(0, 2)))]
    if side := draw(st.integers(0, 3)) % 3:
        arguments[side - 1] = number(draw, arguments[2 - side].dtype)
    return arguments, optional(draw, invert=st.booleans())


def factors(draw: Draw, *both: tuple[int, ...]) -> list[Array]:
    return [draw(arrays(dtype, shape, exact=True)) for dtype, shape in zip(pair(draw, NUMBERS), both, strict=True)]


@draws("matmul")
def _(draw: Draw) -> Call:
    (rows, shared, columns), (a, b) = draw(shapes(3, 3)), draw(broadcastable(2))
    both = itertools.product([(*a, rows, shared), (shared,)], [(*b, shared, columns), (shared,)])
    return factors(draw, *draw(st.sampled_from(list(both)))), {}


@draws("vecdot")
def _(draw: Draw) -> Call:
    last = draw(shapes(1, 2))
    return factors(draw, *(shape + last for shape in draw(broadcastable(2)))), {"axis": -len(last)}


@draws("tensordot")
def _(draw: Draw) -> Call:
    rows, shared, columns = (draw(shapes(0, 2)) for _ in range(3))
    a, b = factors(draw, rows + shared, shared + columns)
    if draw(st.booleans()):
        return [a, b], {"axes": len(shared)}
    a_axes, b_axes = draw(axes_of(a.ndim, len(shared))), draw(axes_of(b.ndim, len(shared)))
    moved = [np.moveaxis(a, range(len(rows), a.ndim), a_axes), np.moveaxis(b, range(len(shared)), b_axes)]
    return moved, {"axes": (a_axes, b_axes)}


@pytest.mark.parametrize("name", CALLS)
@briefly
@given(st.data())
def test_a_function_gives_what_the_standard_says(name: str, data: st.DataObject) -> None:
    arguments, options = CALLS[name](data.draw)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if name == "isin":  # array-api-strict's takes no floats, and ignores `invert`
            expected = np.isin(*arguments, **options)
        else:
            expected = getattr(strict, name)(*in_strict(arguments), **in_strict(options))
    arguments, options = in_gpuprim([arguments, options], data.draw(layouts))
    result = getattr(gp, name)(*arguments, **options)
    assert_agree(result, expected, 32 * (name in ("var", "std")), signed_zeros=name not in EITHER_ZERO)


@briefly
@given(st.data())
def test_the_distinct_values_are_sorted(data: st.DataObject) -> None:
    a = data.draw(arrays())
    expected = np.sort(np.unique_values(a))
    assert_agree(gp.unique_values(data.draw(layouts)(a)), expected, signed_zeros=False)


@briefly
@given(arrays(), dtypes | st.none())
def test_an_empty_array_has_the_shape_and_type_that_were_asked_for(a: Array, dtype: Any) -> None:
    for ours, theirs in [
        (gp.empty(a.shape, dtype=dtype), np.empty(a.shape, dtype)),
        (gp.empty_like(gp.asarray(a), dtype=dtype), np.empty_like(a, dtype)),
    ]:
        assert (ours.shape, ours.numpy().dtype) == (theirs.shape, theirs.dtype)


def test_a_range_of_large_integers_is_exact() -> None:
    for dtype, ends in [("int64", (-(2**63), 2**63 - 1, 2**63 - 1)), ("uint64", (2**64 - 1, 0, -(2**62) - 1))]:
        assert gp.arange(*ends, dtype=dtype).numpy().tolist() == list(range(*ends))
    assert gp.arange(2**62, 2**62 + 3).numpy().tolist() == [2**62, 2**62 + 1, 2**62 + 2]
