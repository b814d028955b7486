"""NumPy's own ufuncs and functions on gpuprim's arrays, and the arrays' text."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lines import NUMBERS, agree, arrays, assert_alike, briefly, on_device, shapes, table
from scipy import special

import gpuprim as gp
from test_docs import blocks

UFUNCS = sorted({each.__name__ for each in vars(np).values() if isinstance(each, np.ufunc)})
LACKING = {"bitwise_count", "frexp", "gcd", "isnat", "lcm", "ldexp", "spacing"}


@pytest.mark.parametrize("name", UFUNCS)
def test_each_of_numpys_ufuncs_stays_on_the_device_or_is_refused_by_name(name):
    ufunc = getattr(np, name)
    x = np.array([[0.25, 0.5], [2, 3]]) if any(each[0] == "d" for each in ufunc.types) else np.array([[1, 2], [3, 4]])
    if name in LACKING:
        with pytest.raises(TypeError, match=f"gpuprim has no numpy.{name}"):
            ufunc(*[gp.asarray(x)] * ufunc.nin)
    else:
        agree(f"np.{name}({', '.join('x' * ufunc.nin)})", x=x)


METHODS = """
[f.reduce(x, axis) for f in (np.add, np.multiply, np.minimum, np.maximum)]
[f.reduce(x, axis) for f in (np.fmin, np.fmax, np.logical_and, np.logical_or)]
np.add.reduce(x), np.add.reduce(x, None, float, keepdims=True), np.maximum.reduce(x, axis, initial=1, where=x < 0)
np.logical_xor.reduce(x, axis), np.logaddexp.reduce(x * 1.0, axis), np.logical_or.reduce(x < -9, initial=True)
[f.reduce(x.astype(int), each, keepdims=True) for f in (np.bitwise_or, np.bitwise_and) for each in (axis, None)]
np.bitwise_and.reduce(x.astype("u1"), axis, where=x > 1), np.bitwise_xor.reduce(x.astype(int)[:0], initial=5)
[f.accumulate(x, axis) for f in (np.add, np.multiply, np.minimum, np.maximum, np.logical_or, np.logical_xor)]
np.add.reduceat(x, range(0, x.shape[axis], 2), axis), np.maximum.reduceat(x, [x.shape[axis] - 1], axis)
np.add.reduceat(x, [x.shape[axis] // 2, 0, 0, x.shape[axis] - 1, 0], axis)
np.subtract.outer(x, x[0]), np.less.outer(1, x), np.heaviside.outer(x, [2.0])
np.add.at(x, [0, -1, 0, len(x) - 1], 2); x
np.subtract.at(x, (..., [0, 0]), x[..., :1]); x
np.add.at(x, slice(1, None), 1); np.minimum.at(x[::-1], 0, 1); np.add.at(x, [], 1); x
y = abs(x).astype("u8"); np.add.at(y, [0, 0], np.ones(1, int)); y
np.maximum.at(x, x > 0, 2); np.multiply.at(x, ([0, 0],), 3); x
y = x.ravel(); np.add.at(y, np.argsort(y, stable=True) // 2 - 1, y.copy()); y
np.add(x, 1, out=x); np.multiply(x, 2, x, where=x > 2); x
y = x * 1.0; np.radians(x, out=y, where=x > 0); y.astype("f2"), np.add(x, x, dtype=float)
y = x.copy(); np.divmod(x, 2, out=(x, y)); x, y
np.float32(2) * x, [1.5] + x, (1,) < x, np.int8(3) - x
"""


@pytest.mark.parametrize("line", table(METHODS))
@briefly
@given(st.data(), arrays(shapes(1, shortest=1)))
def test_the_methods_and_arguments_of_ufuncs_agree_with_numpy(line, data, x):
    agree(line, x=x, axis=data.draw(st.integers(-x.ndim, x.ndim - 1)))


def test_a_numpy_array_beside_ours_gives_ours_unless_it_is_written_in_place():
    host, x = np.ones((2, 2)), gp.full((2, 2), 2.0)
    assert_alike([host + x, host @ x, host < x], [host * 3, host * 4, host > 0])
    same = host
    host += x
    assert host is same and host.tolist() == [[3, 3], [3, 3]]


def test_add_at_reports_a_bad_index():
    x = gp.zeros(3)
    with pytest.raises(IndexError):
        np.add.at(x, np.array([1, -4]), 1)
        x.numpy()
    with pytest.raises(TypeError, match="float64"):
        np.add.at(gp.zeros(3, int), [0], 0.5)


HANDED_OVER = """
np.concatenate([x, x], axis=1), np.stack((x, x)), np.where(x > 1, x, 0), np.clip(x, a_min=1, a_max=3), np.sum(a=x)
np.zeros_like(x, order="C", subok=False, shape=2), np.full_like(x, 2, float), np.empty_like(x).shape
np.result_type(x, 1.5)
np.asarray([1], like=x), np.ones(2, like=x), np.arange(3, like=x), np.array([1], ndmin=2, like=x), np.eye(2, like=x)
np.sort(x, kind="stable", order=None), np.reshape(x, -1, order="F"), np.roll(x, 1), np.cumsum(x, 1), np.var(x, ddof=1)
"""


@pytest.mark.parametrize("line", table(HANDED_OVER))
def test_numpys_functions_hand_their_arguments_over(line):
    agree(line, [np], x=np.arange(6).reshape(2, 3))


@pytest.mark.parametrize("name", ["linalg.solve", "linalg.trace", "fft.fft", "polyfit", "apply_along_axis"])
def test_a_function_that_we_lack_is_named_and_does_not_run_on_the_host(name):
    x = gp.eye(2)
    arguments = {"linalg.solve": (x, x), "polyfit": (x, x, 1), "apply_along_axis": (sum, 0, x)}.get(name, (x,))
    with pytest.raises(TypeError, match=f"gpuprim has no numpy.{name}"):
        eval(f"np.{name}")(*arguments)


def test_whatever_else_we_lack_is_named():
    x = gp.ones(2)
    for name, attempt in {
        "subtract.reduce": lambda: np.subtract.reduce(x),
        "matmul.outer|outer": lambda: np.matmul.outer(x, x),
        "view of float64 as int64": lambda: x.view(int),
        "quantile with weights": lambda: np.quantile(x, 0.5, weights=x, method="inverted_cdf"),
        "vectorize": lambda: gp.vectorize,
        "random.zipf": lambda: gp.random.zipf,
        "divide cannot be 'raise'": lambda: gp.errstate(divide="raise"),
    }.items():
        with pytest.raises((TypeError, AttributeError, ValueError, RuntimeError), match=name):
            attempt()


def test_an_array_type_with_protocols_of_its_own_gets_its_turn():
    class Labelled:
        def __array_ufunc__(self, *arguments, **options):
            return "ufunc"

        def __array_function__(self, *arguments):
            return "function"

    assert np.add(gp.ones(1), Labelled()) == "ufunc"
    assert np.concatenate([gp.ones(1), Labelled()]) == "function"


def test_a_ufunc_of_another_library_is_ours_only_if_it_is_known_to_mean_the_same():
    x = np.array([0.5, 2])
    assert_alike([special.erf(gp.asarray(x)), x.clip(0, gp.ones(2))], [special.erf(x), x.clip(0, 1)])
    with pytest.raises(TypeError, match="gpuprim has no .*gammaln"):
        special.gammaln(gp.asarray(x))


def test_the_pages_code_runs():
    code = [text for language, text in blocks("numpy.md") if language == "python"]
    assert len(code) == 2
    for text in code:
        exec(text, {})


def test_numpys_assertions_still_read_our_arrays():
    gp.testing.assert_allclose(gp.ones(3), gp.ones(3))
    with pytest.raises(AssertionError, match="Mismatched elements: 3"):
        np.testing.assert_array_equal(gp.ones(3), gp.zeros(3))


def test_functions_are_pickled_by_name():
    for function in (gp.radians, gp.median, gp.nanpercentile, gp.load, gp.arctan2):
        assert pickle.loads(pickle.dumps(function)) is function


class DeviceArray(np.ndarray):
    """NumPy prints the name of a subclass."""


@given(arrays(shapes(0, 4), [*NUMBERS, "?", "f2"], [np.nan, 1e4]), st.sampled_from([0, 9, 1000]), st.integers(1, 2))
def test_the_text_of_an_array_is_numpys(a, threshold, edgeitems):
    with np.printoptions(threshold=threshold, edgeitems=edgeitems, linewidth=50):
        assert str(on_device(a)) == f"{on_device(a)}" == str(a) or not a.ndim and f"{on_device(a)}" == f"{a}"
        assert np.array2string(on_device(a), precision=1) == np.array2string(a, precision=1)
        if np.lib.NumpyVersion(np.__version__) >= "2.2.0":  # since when it shows the shape of a summary
            assert repr(on_device(a)) == repr(a.view(DeviceArray))


def test_printing_fetches_only_what_it_shows():
    huge = gp.broadcast_to(gp.arange(10**6), (10**6, 10**6))
    assert str(huge) == str(np.broadcast_to(np.arange(10**6), (10**6, 10**6)))


def test_a_result_with_no_axes_is_formatted_and_rounded_as_a_number():
    total = gp.asarray([1.25, 1.5]).sum()
    assert (f"{total:.1f}", str(total), round(total), float(round(total, 1))) == ("2.8", "2.75", 3, 2.8)
    with pytest.raises(TypeError, match="one number"):
        f"{gp.ones(2):.1f}"
