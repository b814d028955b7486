"""Each function of elements and each operator, at every pair of special values in every pair of types."""

import decimal
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any

import array_api_strict as strict
import numpy as np
import pytest
from oracles import FLOATS, TYPES, assert_agree, in_gpuprim, in_strict, promotable, specials

import gpuprim as gp
from support import Array

ARITIES = {
    name: len(inspect.signature(function).parameters)
    for name, function in vars(strict).items()
    if getattr(function, "__module__", "").endswith("_elementwise_functions") and name not in ("clip", "imag")
}
ROUNDED = "exp expm1 log log1p log2 log10 logaddexp pow hypot atan2".split()
ROUNDED += [f"{a}{name}{h}" for name in ("sin", "cos", "tan") for a in ("", "a") for h in ("", "h")]
ULPS = dict.fromkeys(ROUNDED, 4) | {"logaddexp": 256}  # NumPy's loses digits where its terms cancel
OPERATORS = {name: name for name in ("pow", "abs")} | {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide",
    "mod": "remainder", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift", "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal",
    "eq": "equal", "ne": "not_equal", "neg": "negative", "pos": "positive", "invert": "bitwise_invert",
}  # fmt: skip


def calls(name: str) -> Iterator[list[Any]]:
    """Arrays, and Python's numbers on either side of one."""
    if ARITIES[name] == 1:
        yield from ([specials(dtype)] for dtype in TYPES)
        return
    for a, b in promotable(TYPES):
        first, second = specials(a), specials(b)
        if "shift" in name or (name == "pow" and a.kind != "f"):
            second = second[second >= 0]
        yield [np.repeat(first[:, None], second.size, 1), second]
        for number in {"b": [True], "f": [3, 1.5]}.get(a.kind, [3]) if a == b else []:
            yield [first, number]
            yield [number, second]


def expected_of(name: str, arguments: list[Any]) -> Array | None:
    """None for types that the standard does not allow."""
    with np.errstate(all="ignore"):
        try:
            expected = np.asarray(getattr(strict, name)(*in_strict(arguments)))
        except TypeError:
            return None
        if name == "floor_divide" and expected.dtype.kind == "f":  # the oracle lets NumPy depart from the standard
            a, b = arguments
            return np.where(np.isinf(a) | np.isinf(b), np.divide(a, b), expected)
    return expected


def check(name: str, function: Callable[..., Any]) -> None:
    checked = 0
    for arguments in calls(name):
        if (expected := expected_of(name, arguments)) is not None:
            has_zero_signs = name not in ("minimum", "maximum")
            assert_agree(function(*in_gpuprim(arguments)), expected, ULPS.get(name, 0), has_zero_signs)
            checked += 1
    assert checked


@pytest.mark.parametrize("name", ARITIES)
def test_a_function_has_the_standards_types_and_special_cases(name: str) -> None:
    check(name, getattr(gp, name))


@pytest.mark.parametrize("symbol", OPERATORS)
def test_an_operator_is_its_function(symbol: str) -> None:
    check(OPERATORS[symbol], getattr(operator, f"__{symbol}__"))


@pytest.mark.parametrize("symbol", [symbol for symbol in OPERATORS if hasattr(operator, f"__i{symbol}__")])
def test_an_operator_in_place_changes_its_left_side(symbol: str) -> None:
    name = OPERATORS[symbol]
    for left, right in calls(name):
        expected = expected_of(name, [left, right])
        if isinstance(left, np.ndarray) and expected is not None and expected.dtype == left.dtype:
            x = gp.asarray(left)
            view = x[...]
            assert getattr(operator, f"__i{symbol}__")(x, in_gpuprim(right)) is x
            assert_agree(view, expected, ULPS.get(name, 0))


@pytest.mark.parametrize(("a", "b"), promotable(FLOATS))
def test_the_sign_of_a_nan_is_seen(a: np.dtype[Any], b: np.dtype[Any]) -> None:
    nans = gp.asarray([np.nan, -np.nan], b)
    assert_agree(gp.signbit(nans), [False, True])
    assert_agree(gp.copysign(gp.ones(2, a), nans), np.array([1, -1], np.promote_types(a, b)))


@pytest.mark.parametrize("dtype", TYPES)
def test_one_element_becomes_any_of_pythons_numbers(dtype: np.dtype[Any]) -> None:
    for value in specials(dtype):
        for convert in bool, int, float, complex, operator.index:
            try:
                expected = convert(strict.asarray(value))
            except (TypeError, ValueError, OverflowError) as error:
                with pytest.raises(type(error)):
                    convert(gp.asarray(value))
            else:
                assert repr(convert(gp.asarray(value))) == repr(expected)


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint16", "float32", "float64"])
@pytest.mark.parametrize("decimals", [-2, -1, 0, 1, 3])
def test_rounding_to_decimals_is_numpys(dtype: str, decimals: int) -> None:
    a = np.array([0, 4.5, 5, 15, 25, 0.125, 0.35, 99.9996, 114, -15, -0.04]).clip(0 if dtype[0] == "u" else None)
    a = a.astype(dtype)
    assert_agree(gp.round(gp.asarray(a), decimals), np.round(a, decimals))


def test_rounding_to_decimals_keeps_what_numpy_would_overflow_or_blur() -> None:
    assert_agree(gp.round(gp.asarray([1e308, np.inf]), 5), [1e308, np.inf])
    assert_agree(gp.round(gp.asarray([2**62 + 13]), -1), [4611686018427387920])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("more", [0, 1e-3, 0.1])
def test_logaddexp_of_probabilities_that_add_up_to_about_one(dtype: str, more: float) -> None:
    p = np.random.default_rng(1).random(100) ** 8
    x, y = (np.log(p) + more).astype(dtype), np.log1p(-p).astype(dtype)
    with decimal.localcontext(decimal.Context(prec=90)):
        exact = [float(sum(decimal.Decimal(float(z)).exp() for z in pair).ln()) for pair in zip(x, y, strict=True)]
    np.testing.assert_array_max_ulp(gp.logaddexp(gp.asarray(x), gp.asarray(y)).numpy(), np.array(exact, dtype), 2)
