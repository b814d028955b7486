"""Runs a line of a NumPy program three ways: on NumPy, on gpuprim, and with NumPy's functions on gpuprim's arrays."""

import warnings

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuprim as gp

# For tests that run once for each of many lines.
briefly = settings(max_examples=max(settings().max_examples // 10, 1))

FLOATS = ["f4", "f8"]
NUMBERS = ["i2", "i8", "u1", *FLOATS]


def shapes(least=0, most=3, shortest=0):
    return hnp.array_shapes(min_dims=least, max_dims=most, min_side=shortest, max_side=5)


@st.composite
def arrays(draw, shape=None, types=NUMBERS, special=()):
    """Small numbers that often repeat, whose sums are exact in any order."""
    dtype, shape = np.dtype(draw(st.sampled_from(types))), draw(shapes() if shape is None else shape)
    source = np.random.default_rng(draw(st.integers(0, 2**32)))
    values = source.integers(0 if dtype.kind in "ub" else -9, 2 if dtype.kind == "b" else 10, shape)
    if dtype.kind != "f":
        return np.asarray(values, dtype)
    rare = source.random(shape) < (draw(st.sampled_from([0.3, 0.05, 0.8])) if special else 0)
    return np.where(rare, source.choice(special or [0], shape), values / 4).astype(dtype)


def on_device(a):
    """As a view that is neither contiguous nor at the start of its array."""
    if not isinstance(a, np.ndarray):
        return a
    return gp.asarray(np.stack([np.ones_like(a), a], -1))[..., 1]


def selected(a):
    """With a first extent that is still on the device, and behind it rows that must not count."""
    if not isinstance(a, np.ndarray) or not a.ndim:
        return on_device(a)
    return gp.asarray(np.concatenate([a, np.ones((2, *a.shape[1:]), a.dtype)]))[gp.arange(len(a) + 2) < len(a)]


def assert_alike(result, expected, stays=True):
    if isinstance(expected, tuple | list):
        assert isinstance(result, type(expected)) and len(result) == len(expected)
        for each in zip(result, expected, strict=True):
            assert_alike(*each, stays)
    elif not isinstance(expected, np.ndarray | np.generic):
        assert type(result) is type(expected) and result == expected
    else:
        assert isinstance(result, gp.DeviceArray) or not stays, "the result left the device"
        values, expected = np.asarray(result), np.asarray(expected)
        assert (values.dtype, values.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            tolerance = 32 * float(np.finfo(expected.dtype).eps)
            np.testing.assert_allclose(values, expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(values, expected)


def run(line, module, names):
    """The value of the last of the line's statements."""
    *statements, last = line.split("; ")
    names = {"np": module, "nan": np.nan, "inf": np.inf, "host": np.asarray, **names}
    exec("\n".join(statements), names)
    return eval(last, names)


def agree(line, modules=(gp, np), **names):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = run(line, np, {name: a.copy() if isinstance(a, np.ndarray) else a for name, a in names.items()})
    for module, form in zip(modules, (on_device, selected), strict=False):
        assert_alike(run(line, module, {name: form(a) for name, a in names.items()}), expected, "host(" not in line)


def table(text):
    return text.strip().splitlines()
