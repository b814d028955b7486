"""Makes one call in gpuprim and in a library that is known to be right, and compares the two."""

from collections.abc import Callable
from typing import Any

import array_api_strict as strict
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuprim as gp
from support import Array, Form

SIGNED = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype("float32"), np.dtype("float64")]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = INTEGERS + FLOATS
TYPES = [np.dtype(bool), *NUMBERS]

# There are many functions, so each gets a part of the usual number of examples.
briefly = settings(max_examples=max(settings().max_examples // 4, 1))


def shapes(least: int = 0, most: int = 4, side: int = 0) -> st.SearchStrategy[tuple[int, ...]]:
    """Few have no elements, since those show the least."""
    extents = st.sampled_from([2, 3, 1, 4, 5, 2, 3, 1, side])
    return st.lists(extents, min_size=least, max_size=most).map(tuple)


def specials(dtype: np.dtype[Any]) -> Array:
    """The values at which functions change their behaviour."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = np.array([0, limits.smallest_subnormal, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 100, limits.max, np.inf], dtype)
        return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array(sorted({least, least + 1, max(-7, least), max(-1, least), 0, 1, 2, 7, 64, most - 1, most}), dtype)


@st.composite
def arrays(draw: st.DrawFn, dtype: Any = None, shape: Any = None, *, exact: bool = False) -> Array:
    """With ties and special values. If they are `exact`, sums and products do not depend on their order."""
    dtype = dtype if isinstance(dtype, np.dtype) else draw(st.sampled_from(dtype or TYPES))
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    if exact and dtype.kind == "f":
        pool = np.array([1, -1, 1, -1, 2, 0.5, 1, -1, *draw(st.sampled_from([[], [0], [np.inf], [np.nan]]))], dtype)
    else:
        pool = specials(dtype)
    return np.asarray(random.choice(pool, shape))


def broadcastable(count: int, base: tuple[int, ...] = ()) -> st.SearchStrategy[tuple[tuple[int, ...], ...]]:
    some = hnp.mutually_broadcastable_shapes(num_shapes=count, base_shape=base, max_dims=3, min_side=0, max_side=5)
    return some.map(lambda shapes: shapes.input_shapes)


def promotable(dtypes: list[np.dtype[Any]]) -> list[tuple[np.dtype[Any], np.dtype[Any]]]:
    """The pairs for which the standard names a common type."""
    kinds = {"b": "b", "i": "i", "u": "i", "f": "f"}
    return [
        (a, b) for a in dtypes for b in dtypes if kinds[a.kind] == kinds[b.kind] == kinds[(np.promote_types(a, b)).kind]
    ]


def transposed(a: Array) -> gp.DeviceArray:
    return gp.asarray(a.T.copy()).T


def backwards_with_gaps(a: Array) -> gp.DeviceArray:
    turn = (slice(None, None, -1),) * a.ndim
    return gp.asarray(np.stack([np.ones_like(a), a[turn]], axis=-1))[(*turn, ..., 1)]


def not_yet_computed(a: Array) -> Any:
    return gp.where(gp.ones(a.shape, bool), gp.asarray(a), gp.zeros((), a.dtype))


def with_its_length_on_the_device(a: Array) -> gp.DeviceArray:
    """Behind its rows lie others, which no function may look at."""
    if not a.ndim:
        return gp.asarray(a)
    room = gp.asarray(np.concatenate([a, np.ones((2, *a.shape[1:]), a.dtype)]))
    return gp._core.truncate(room, gp.asarray([len(a), 0]).sum())


layouts: st.SearchStrategy[Form] = st.sampled_from(
    [gp.asarray, transposed, backwards_with_gaps, not_yet_computed, with_its_length_on_the_device]
)


def converted(given: Any, array: Form, dtype: Callable[[np.dtype[Any]], Any]) -> Any:
    if isinstance(given, dict):
        return {name: converted(each, array, dtype) for name, each in given.items()}
    if isinstance(given, list | tuple):
        return type(given)(converted(each, array, dtype) for each in given)
    return array(given) if isinstance(given, np.ndarray) else dtype(given) if isinstance(given, np.dtype) else given


def in_strict(given: Any) -> Any:
    return converted(given, strict.asarray, lambda dtype: getattr(strict, dtype.name))


def in_gpuprim(given: Any, layout: Form = gp.asarray) -> Any:
    return converted(given, layout, lambda dtype: getattr(gp, dtype.name))


def assert_agree(result: Any, expected: Any, ulps: int = 0, signed_zeros: bool = True) -> None:
    """In kind, type, shape and values, for an array on the device or a tuple of them."""
    if isinstance(expected, tuple):
        assert isinstance(result, tuple)
        assert getattr(result, "_fields", None) == getattr(expected, "_fields", None)
        for pair in zip(result, expected, strict=True):
            assert_agree(pair[0], pair[1], ulps, signed_zeros)
        return
    assert isinstance(result, gp.DeviceArray)
    ours, theirs = result.numpy(), np.asarray(expected)
    assert (result.dtype, result.shape) == (theirs.dtype, theirs.shape)
    if ulps and theirs.dtype.kind == "f":
        limits = np.finfo(theirs.dtype)
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(ours, theirs, ulps * limits.eps, ulps * limits.smallest_subnormal)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)
    if signed_zeros and theirs.dtype.kind == "f":
        zero = (theirs == 0) & (ours == 0)
        np.testing.assert_array_equal(np.signbit(ours[zero]), np.signbit(theirs[zero]))
