"""Operators, their forms in place, and the arguments of ufuncs and reductions, against NumPy."""

import operator
from typing import Any

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuprim as gp
from support import Array, Form, arrays, assert_same, dtypes, forms, no_wait, of_a_length_on_the_device

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in")

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]

for_each_operator = settings(max_examples=max(settings().max_examples // 3, 1))

shape_pairs = hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3)
numbers = st.booleans() | st.integers(-300, 300) | st.integers(-(2**63), 2**64 - 1) | st.floats()


def reversed_view(a: Array) -> Any:
    return gp.asarray(np.flip(a).T)[(*[slice(None, None, -1)] * a.ndim, ...)].T


device_forms = st.sampled_from([gp.asarray, of_a_length_on_the_device, reversed_view])


def outcome(function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (TypeError, OverflowError, ValueError) as error:
        return error


def assert_alike(name: str, ours: Any, theirs: Any) -> None:
    if isinstance(theirs, Exception):
        assert isinstance(ours, Exception)
    elif name == "pow" and theirs.dtype.kind == "f":
        limits = np.finfo(theirs.dtype)
        np.testing.assert_allclose(ours.numpy(), theirs, 4 * limits.eps, limits.tiny, strict=True)
    else:
        assert_same(ours, theirs, ours)
        assert isinstance(ours, gp.DeviceArray)


def is_defined(name: str, a: Any, b: Any) -> bool:
    """Where NumPy has one rule, whatever the shapes, and the array API standard has no other."""
    kinds = [np.asarray(each).dtype.kind for each in (a, b)]
    if "b" in kinds and any(type(each) is int and each >= 2**63 for each in (a, b)):
        return False  # NumPy refuses what we take for a uint64
    if name in ("floordiv", "pow") and "f" in kinds:
        narrow = np.result_type(a, b)
        return not any(np.isinf(np.asarray(each).astype(narrow)).any() for each in (a, b))
    # NumPy looks at the elements to refuse a negative power of integers, and squares bools into another type.
    return name != "pow" or (kinds[0] != "b" and not np.any(np.asarray(b) < 0))


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
@for_each_operator
@given(shape_pairs, device_forms, st.booleans(), st.data())
def test_an_operator_is_numpys(name: str, shapes: Any, form: Form, swaps: bool, data: st.DataObject) -> None:
    a, c = (data.draw(arrays(shape=shape)) for shape in shapes.input_shapes)
    b, y = data.draw(st.sampled_from([(c, c), (c, form(c)), (c[()], c[()])]) | numbers.map(lambda each: (each, each)))
    step, function = -1 if swaps else 1, getattr(operator, f"__{name}__")
    assume(is_defined(name, *(a, b)[::step]))
    assert_alike(name, outcome(function, *(form(a), y)[::step]), outcome(function, *(a, b)[::step]))


@pytest.mark.parametrize("name", ["neg", "pos", "abs", "invert"])
@given(arrays(), device_forms)
def test_an_operator_of_one_array_is_numpys(name: str, a: Array, form: Form) -> None:
    assert_alike(name, outcome(getattr(operator, name), form(a)), outcome(getattr(operator, name), a))


@pytest.mark.parametrize("name", ARITHMETIC)
@for_each_operator
@given(arrays(shape=(4, 3)), st.sampled_from([np.s_[...], np.s_[1:], np.s_[::-1, 1], np.s_[1, 2, ...]]), st.data())
def test_an_operator_in_place_changes_every_view_and_no_result(
    name: str, a: Array, key: Any, data: st.DataObject
) -> None:
    x, before, function = gp.asarray(a), a.copy(), getattr(operator, f"i{name}")
    view, earlier = x[key], x.copy()
    b, y = data.draw(
        st.just((np.flip(a[key].copy())[...], x[key][(*[slice(None, None, -1)] * view.ndim, ...)]))
        | (numbers | arrays(dtypes | st.just(a.dtype), st.sampled_from([(), (3,), (1, 1)]))).map(lambda b: (b, b))
    )
    assume(is_defined(name, a, b))
    ours, theirs = outcome(function, view, y), outcome(function, a[key], b)
    assert_alike(name, ours, theirs)
    assert ours is view or isinstance(theirs, Exception)
    assert_alike(name, x, a)
    assert_same(earlier, before)


def test_divmod_gives_both_parts() -> None:
    for ours, theirs in zip(divmod(7, gp.asarray([2, -2])), divmod(7, np.array([2, -2])), strict=True):
        assert_same(ours, theirs)


def test_an_integer_beyond_64_bits_is_a_float_beside_floats_and_compares_with_integers() -> None:
    assert_same(gp.asarray([2.0]) * 10**30, [2e30])
    assert_same(gp.asarray([2**63 - 1]) < 10**30, [True])
    with pytest.raises(OverflowError, match="does not fit in 64 bits"):
        gp.asarray([1]) + 10**30


def test_what_numpy_gives_as_a_scalar_keeps_its_value() -> None:
    x = gp.asarray([1, 2])
    x[0], x[1] = x[1], x[0]
    for scalar in x.sum(), x[0] + 1, x.sum().astype(float), x[[0, 1]].sum().copy():
        other = scalar
        other += 1
        assert (int(scalar), int(other)) == (3, 4)
    with pytest.raises(ValueError, match=r"x\[i, ...\] is a view"):
        x[0][...] = 5
    array = alias = gp.asarray(x[0])
    alias += 1
    assert (int(array), x.numpy().tolist()) == (3, [2, 1])


def test_an_unknown_type_gets_its_own_turn() -> None:
    class Labelled:
        def __radd__(self, other: object) -> str:
            return "its turn"

    result: Any = gp.zeros(1) + Labelled()
    assert result == "its turn"
    with pytest.raises(TypeError, match="unsupported operand"):
        gp.zeros(1) - Labelled()


def test_operators_wait_for_nothing() -> None:
    x = gp.asarray([1.0, 2.0, 3.0])
    with no_wait():
        y = x[x > 1] * 2
        y += y.sum()
        y[y > 5] = 0
        gp.sort(x[gp.argsort(y)]).ticket()


@given(forms, forms, forms, st.sampled_from([True, [True, False, True]]), st.sampled_from([None, np.float32]))
def test_a_ufunc_takes_out_where_and_dtype(form: Form, second: Form, third: Form, where: Any, dtype: Any) -> None:
    a, b, expected = np.array([1, 2, 3]), np.array(7, np.int8), np.full((2, 3), -1.0)
    x, y, out = form(a), second(b), third(expected)
    assert_same(gp.divide(x, y, dtype=dtype), np.divide(a, b, dtype=dtype), x, y)
    assert gp.divide(x, y, out=out, where=where, dtype=dtype) is out
    assert_same(out, np.divide(a, b, out=expected, where=where, dtype=dtype))


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean", "var", "std", "all", "any"])
@pytest.mark.parametrize("axis", [None, 0, (0, 1)])
def test_a_reduction_takes_out_where_and_initial(name: str, axis: Any) -> None:
    a = np.array([[1, 0, 4], [3, 2, 8], [5, 6, 0]], np.int16)
    options: Any = {"where": [[True], [False], [True]], "keepdims": True}
    options |= {"initial": 3} if name in ("sum", "prod", "min", "max") else {}
    expected = getattr(np, name)(a, axis, **options)
    out = gp.zeros(expected.shape, expected.dtype)
    assert getattr(gp.asarray(a), name)(axis, out=out, **options) is out
    for result in out.numpy(), getattr(gp, name)(a, axis, **options):
        np.testing.assert_allclose(result, expected, 1e-15, strict=True)
    if "initial" in options:
        assert_same(getattr(gp, name)(a[:0], axis, initial=3), getattr(np, name)(a[:0], axis, initial=3), a)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x + gp.zeros(2), ValueError, r"shapes \(2, 3\) and \(2,\) do not broadcast"),
        (lambda x: x + 1j, TypeError, "no type complex128"),
        (lambda x: x + np.ma.array(1, mask=True), TypeError, "mask"),
        (lambda x: x.astype(np.uint8) + 256, OverflowError, "256 does not fit"),
        (lambda x: ~(x / 2), TypeError, "does not take f64"),
        (lambda x: x**-1, ValueError, "negative power"),
        (lambda x: x.__iadd__(0.5), TypeError, "cannot be stored in place"),
        (lambda x: x[0].__iadd__(x), ValueError, "cannot be stored in place"),
        (lambda x: gp.add(x), TypeError, "add takes 2 arguments, not 1"),
        (lambda x: gp.add(x, 0.5, out=x), TypeError, "cannot convert float64 to int64"),
        (lambda x: gp.add(x, 1, out=x[0]), ValueError, "broadcast"),
        (lambda x: gp.add(x, 1, out=x, where=x), TypeError, "where must be bool"),
        (lambda x: x.sum(2), np.exceptions.AxisError, "axis 2"),
        (lambda x: x.sum(0, axis=0), TypeError, "two values for axis"),
        (lambda x: x.sum(axes=0), TypeError, "no argument 'axes'"),
        (lambda x: x.max(where=x > 0), ValueError, "needs `initial`"),
    ],
)
def test_a_wrong_operation_is_refused_by_name_and_changes_nothing(call: Any, error: Any, words: str) -> None:
    x = gp.zeros((2, 3), int)
    with pytest.raises(error, match=words):
        call(x)
    assert_same(x, np.zeros((2, 3), int))
