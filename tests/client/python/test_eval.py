"""`gpuprim eval` against NumPy, which is given the same text. This also checks the lazy arrays' types and shapes."""

import random
import subprocess
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest

from daemons import PROGRAM
from support import Array

Inputs = dict[str, Array]
COMMAND = PROGRAM.with_name("gpuprim")
TYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
TYPES += ["float16", "float32", "float64"]

OPERATORS = "+ - * / % & | ^ << >> < <= > >= == !=".split()
EXACT = """
    abs absolute fabs negative positive sign square sqrt ceil floor trunc rint isnan isinf isfinite signbit
    logical_not invert isposinf isneginf nan_to_num
    """.split()
ROUNDED = """
    exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan asin arccos arctan sinh cosh tanh arcsinh acosh arctanh
    degrees radians
    """.split()
BINARY = """
    minimum maximum fmin fmax fmod copysign nextafter logical_and logical_or logical_xor hypot arctan2 float_power
    isclose
    """.split()
REDUCTIONS = """
    sum prod min max all any mean var std argmin argmax ptp count_nonzero nansum nanprod nanmin nanmax nanmean
    nanvar nanstd cumsum cumprod nancumsum median sort
    """.split()


def extremes(dtype: str) -> Array:
    if dtype == "bool":
        return np.array([False, True])
    if dtype.startswith("float"):
        limits = np.finfo(dtype)
        finite = [0.0, 1, 0.5, 2, 2.5, 3, 0.1, 77.7, float(limits.max), float(limits.smallest_subnormal), np.inf]
        return np.array([*finite, *(-each for each in finite), np.nan], dtype)
    info = np.iinfo(dtype)
    small = [each for each in (0, 1, 2, 3, 7, 64, 100, -1, -2, -7) if each >= info.min]
    return np.array([*small, info.min, info.max, info.max - 1], dtype)


def by_numpy(formula: str, inputs: Inputs) -> Array | None:
    """None if NumPy refuses it."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return np.asarray(eval(formula, vars(np) | {"np": np} | inputs))
    except (TypeError, ValueError, IndexError, OverflowError, ZeroDivisionError):
        return None


def run(folder: Path, formulas: list[str], inputs: Inputs) -> tuple[subprocess.CompletedProcess[str], list[Array]]:
    """All in one command, so that they also share passes."""
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    text = f"used = [{', '.join(inputs)}]\n(" + ",\n".join(formulas) + ",)"
    outputs = [folder / f"{number}.npy" for number in range(len(formulas))]
    arguments = [f"{name}={name}.npy" for name in inputs] + [f"--output={each}" for each in outputs]
    done = subprocess.run([COMMAND, "eval", text, *arguments], cwd=folder, capture_output=True, text=True, timeout=200)
    return done, [np.load(each) for each in outputs] if done.returncode == 0 else []


def difference(got: Array, expected: Array, ulps: int, signed_zeros: bool) -> str:
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"{got.dtype}{got.shape}, not {expected.dtype}{expected.shape}"
    same = got == expected
    if got.dtype.kind == "f":
        with np.errstate(all="ignore"):
            same &= (np.signbit(got) == np.signbit(expected)) | (not signed_zeros)
            same |= np.isnan(got) & np.isnan(expected)
            same |= (got != expected) & (np.abs(got - expected) <= ulps * np.spacing(np.abs(expected) / 2) * 2)
    places = np.argwhere(~np.atleast_1d(same))
    return f"{got[~same][:4]}, not {expected[~same][:4]}, at {places[:4].tolist()}" if len(places) else ""


def compare(folder: Path, formulas: list[str], inputs: Inputs, ulps: int = 0, signed_zeros: bool = True) -> None:
    """Of the formulas that NumPy takes."""
    expected = {formula: value for formula in formulas if (value := by_numpy(formula, inputs)) is not None}
    assert expected
    done, results = run(folder, list(expected), inputs)
    assert done.returncode == 0, done.stderr
    found = [
        f"{formula}: {words}"
        for (formula, value), got in zip(expected.items(), results, strict=True)
        if (words := difference(got, value, ulps, signed_zeros))
    ]
    assert not found, "\n".join(found)


def lines(text: str) -> list[str]:
    return [each.strip() for each in text.replace("\n", ";").split(";") if each.strip()]


@pytest.mark.parametrize("dtype", TYPES)
def test_functions_of_one_argument_agree_on_special_values(dtype: str, tmp_path: Path) -> None:
    inputs = {"a": extremes(dtype)}
    compare(tmp_path, ["-a", "+a", "~a", "round(a * 1)", *(f"{name}(a)" for name in EXACT)], inputs)
    compare(tmp_path, [f"np.{name}(a)" for name in ROUNDED], inputs, ulps=6)


@pytest.mark.parametrize("dtype", TYPES)
def test_operators_promote_and_agree_on_special_values(dtype: str, tmp_path: Path) -> None:
    inputs = {"a": extremes(dtype)[:, None]} | {f"b_{other}": extremes(other) for other in TYPES}
    others = [*list(inputs)[1:], "2", "-3", "2.5", "True"]
    exact = [f"a {sign} {b}" for sign in OPERATORS for b in others]
    exact += [f"where(isinf(a) | isinf({b}), False, a // {b})" for b in others]  # there the array API standard differs
    exact += [f"{b} {sign} a" for sign in ("-", "/", "%", "<", "<<") for b in others[-4:]]
    compare(tmp_path, exact + [f"where(a > 1, a, {b})" for b in others if b != "-3"], inputs)
    compare(tmp_path, [f"(a * 1) ** {b}" for b in [*others, "0.5", "-1.0"]], inputs, ulps=4)
    same = [f"b_{dtype}", "b_int16", "b_float32", "2", "2.5"]
    compare(tmp_path, [f"logaddexp(fabs(a), {b})" for b in same], inputs, ulps=4)  # NumPy's loses digits near 0
    compare(tmp_path, [f"{name}(a, {b})" for name in BINARY for b in same], inputs, ulps=4, signed_zeros=False)


@pytest.mark.parametrize("dtype", TYPES)
def test_reductions_and_scans_agree_along_any_axes(dtype: str, tmp_path: Path) -> None:
    rng = np.random.default_rng(1)
    a = rng.choice([0, 1, 1, 1, 1, 2], (3, 4, 5)).astype(dtype)
    if a.dtype.kind == "f":
        a[1, 2, 3] = a[2, :, 0] = np.nan
    axes = ["", "0", "axis=-1", "axis=(0, 2)", "axis=1, keepdims=True", "keepdims=True", "axis=()", "dtype=float64"]
    formulas = [f"np.{name}(a, {how})" for name in REDUCTIONS for how in axes]
    formulas = [each for each in formulas if "median" not in each or each.count("(") + each.count("keep") == 1]
    formulas = [each for each in formulas if "dtype" not in each or "nan" not in each]
    compare(tmp_path, formulas, {"a": a}, ulps=16)


def test_views_indices_and_other_functions_agree(tmp_path: Path) -> None:
    rng = np.random.default_rng(2)
    inputs: Inputs = {"a": rng.integers(-9, 9, (3, 4, 5)), "v": rng.integers(0, 40, 20).astype("float32") / 4}
    inputs |= {"m": np.asfortranarray(rng.integers(0, 9, (4, 5)).astype("int16")), "none": np.zeros((0, 3))}
    formulas = lines("""
        a[1]; a[-1, 2]; a[..., 0]; a[:, None, 1:]; a[::-1, 1:-1, ::2]; a[5:]; a[-99:99]; a[:, 3:0:-2]; a[()]; a[...]
        a[:, newaxis, ..., None]; v[:10**30]; v[argmax(v)]; v[len(v) // 2:]; a[a > 0]; a[a[:, :, 0] > 0]; a[:, m > 4]
        a[1, :, m[0] > 2]; a[..., m[0] > 2]; v[v > 99]; v[v > 3][::-1]; v[v > 3].sum(); cumsum(v[v > 3] * 2)
        v[v > 3].size; v[v > 3] + v[v > 3]; v[v > 3][v[v > 3] < 8]; mean(v[v > 3]); v[v > 3].max(); v[v > 3][0]
        v[[3, -1, 3]]; v[m]; a[:, [0, 2]]; a[0, :, [[1], [2]]]; a[[2, 0], 1]; v[argsort(v)]; v[[]]; take(a, 7)
        take(a, m % 4, axis=1); a.T; a.mT; a.transpose(1, 0, 2); permute_dims(a, (2, 0, 1)); a.reshape(-1, 4)
        a.T.reshape((6, 10)); a.T.ravel(); m.flatten(); swapaxes(a, 0, 2); swapaxes(a, 2, 1); moveaxis(a, 0, -1)
        flip(a); flip(a, (0, 2)); expand_dims(m, 1); a[:1, :, :1].squeeze(); squeeze(a[:1, :1], 1); a.shape[1:]; a.ndim
        broadcast_to(m, (2, 4, 5)); concatenate([a, a[:1] / 2]); concat((m, m), axis=1); concatenate([m, v], None)
        stack([m, -m], -1); array([m.min(), 2.5]); diff(a); diff(a, 2, axis=1); diff(v > 3); roll(a, 7); roll(a, -1, 1)
        roll(v, 20); tril(m); triu(a, 1); a.astype(uint8); v.astype("int32"); v.astype(bool); float32(a) / 3
        m.astype(float); v * float(2); v * sqrt(4); v * pi; v[:int(v[0])]; v.astype(m.dtype); v.clip(2, 5)
        clip(a, None, 3); clip(a, min=0.5); round(v / 3, 2); round(a * 77, -1); v.var(ddof=1).round(3)
        std(a, correction=1).round(9); a.sum(dtype=int8); cumulative_sum(m, axis=1, include_initial=True)
        cumulative_prod(v[:5]); a.cumsum(1, float32); a.argmax(axis=1); m @ m.T; a @ m.T; m @ a[0, 0]; a[0, :, 0] @ m
        v @ v; dot(m, m[0]); dot(2, v); outer(v, m); (m > 4) @ (m.T > 4); linalg.norm(m); np.linalg.norm(v)
        allclose(v, v + 1e-7); divmod(a, 4)[1]; bincount(m.ravel()); unique(a); bincount(m[0], minlength=30)
        histogram(v)[0]; histogram(a, 7)[0]; histogram(a, 7)[1]; histogram(v, 4, (1, 5))[0]
        histogram(v, [0, 1, 2.5, 9])[0]; histogram(v, 4, range=(1, 5))[1]; histogram(ones(3))[0]; flatnonzero(a)
        argsort(a, axis=1, stable=True); searchsorted(sort(v), m, side="right"); arange(5); arange(9, -4, -3)
        arange(3, 1); arange(1, 2, 0.1); arange(4, dtype=float32); linspace(0, 1, 7); linspace(-2, 3, 4, endpoint=False)
        linspace(1, 2, 1); zeros((2, 3)); ones(2, bool); full((2, 1), 7); full(2, 1.5, float16); zeros_like(m)
        full_like(v, 2); eye(3); eye(2, 4, 1, int); array([[1, 2], [3, 4.5]]); array([True, 2]); array([2**63])
        array([]); asarray(3, uint8); vecdot(a, m); vecdot(m, m, axis=0); repeat(m, 2); a.repeat(3, 1); v.real; v.imag
        fix(v); amax(a); mod(a, 4); none.sum(0); none.prod(1); none.T; none + 1; none.all(); cumsum(none); sort(none)
        none.mean(0); none[none > 0]
        """)
    assert [each for each in formulas if by_numpy(each, inputs) is None] == []
    compare(tmp_path, formulas, inputs)


def random_formula(rng: random.Random, depth: int, leaves: list[str], signs: list[str], forms: Sequence[str]) -> str:
    """With few parentheses, so that precedence decides."""
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(leaves)
    form = rng.choice(["{} {sign} {}"] * 6 + ["({} {sign} {})", "-{}", "+{}", *forms])
    return form.format(*(random_formula(rng, depth - 1, leaves, signs, forms) for _ in "abc"), sign=rng.choice(signs))


def test_numbers_follow_pythons_precedence_and_arithmetic(tmp_path: Path) -> None:
    rng = random.Random(3)
    leaves = [
        "1",
        "2",
        "3",
        "7",
        "0x1f",
        "1_0",
        "2.5",
        ".5",
        "1e-1",
        "2 ** 3",
        "2 ** -1",
        "~5",
        "2 ** 2 ** 3",
        "(1 << 4)",
    ]
    forms = ["({} < {})*1", "({} == {})*1", "({} >= {})*1"]
    formulas = [random_formula(rng, 3, leaves, "+ - * / // % & | ^ >>".split(), forms) for _ in range(400)]
    compare(tmp_path, formulas, {})


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_over_views_agree(seed: int, tmp_path: Path) -> None:
    """Without sums of floats, whose order is NumPy's own."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    inputs = {name: numbers.integers(0, 20, (6, 6)).astype(rng.choice(TYPES[1:])) for name in "abc"}
    leaves = ["a", "b", "c", "a.T", "b[::-1]", "c[2]", "a[:, 1:2]", "b[3, 4]", "c[None, :, 0]", "(a // c)", "3", "0.25"]
    forms = ["where(({}) < ({}), {}, a)", "abs(a - {})", "maximum({}, {})", "(b + {}).T", "(c * {})[::-1]"]
    forms += ["(a + {}).max(0)", "(b - {}).min(axis=1, keepdims=True)", "((c + {}) > ({})).sum(-1)"]
    forms += ["cumsum((a + {}) != ({}), 0)", "(b + {}).argmax(1)"]
    formulas = [random_formula(rng, 4, leaves, "+ - * + - * / %".split(), forms) for _ in range(40)]
    compare(tmp_path, formulas, inputs, signed_zeros=False)


@pytest.mark.parametrize("seed", range(4))
def test_random_formulas_over_selections_agree(seed: int, tmp_path: Path) -> None:
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    inputs = {name: numbers.integers(0, 20, (50, 90)).astype(rng.choice(TYPES[1:5])) for name in "ab"}
    leaves = ["a[a > b]", "b[a > b]", "(a * b)[a > b]", "a[a > b].size", "b.max()", "3"]
    forms = ["sum(b[a > b] + {})", "cumsum(a[a > b] - {})", "(a[a > b] + {})[::-1]", "(a[a > b] * {}).min()"]
    forms += ["sort(b[a > b] - {})", "bincount((b[a > b] + {}) % 7).argmax()", "a[a > b][b[a > b] < ({})].sum()"]
    compare(tmp_path, [random_formula(rng, 3, leaves, "+ - * // %".split(), forms) for _ in range(25)], inputs)


def test_what_numpy_refuses_is_refused_with_a_caret(tmp_path: Path) -> None:
    inputs: Inputs = {"a": np.ones((2, 3), "uint8"), "f": np.ones(3), "b": np.ones(3, bool), "i": np.ones(3, "int64")}
    for formula in lines("""
        a + a.T; a + 256; a + -1; f & 1; ~f; f << 1; -b; b - b; uint64(1) | i; a[2]; a[::0]; a[b]; a[0.0]; a[..., ...]
        a.reshape(4); a.reshape(-1, -1); a.transpose(0, 0); a.sum(2); a[:0].max(); a[:0].argmin(); bincount(f)
        bincount(a); np.random.normal(a, 1, 3); repeat(f, -1); zeros(-1); uint8(300); a @ a; concatenate([a, f])
        stack([a, a[:1]]); broadcast_to(a, 3); histogram(f, 0); i[[3]]
        """):
        assert by_numpy(formula, inputs) is None, formula
        done, _ = run(tmp_path, [formula], inputs)
        assert done.returncode == 1 and "^" in done.stderr, (formula, done.stderr)


def test_random_numbers_have_their_distributions(tmp_path: Path) -> None:
    calls = ["random(9999)", "uniform(2, 5, 9999)", "normal(3, 2, (99, 101))", "integers(-2, 4, 9999, int8)"]
    calls += ["exponential(2, 9999)", "standard_normal(9999, float32)"]
    formulas = [f"np.random.default_rng(5).{call}" for call in calls]
    done, results = run(tmp_path, formulas, {})
    assert done.returncode == 0, done.stderr
    for formula, got in zip(formulas, results, strict=True):
        expected = by_numpy(formula, {})
        assert expected is not None and (got.dtype, got.shape) == (expected.dtype, expected.shape)
        points = np.quantile(expected, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
        assert [(got <= x).mean() for x in points] == pytest.approx([(expected <= x).mean() for x in points], abs=0.03)
