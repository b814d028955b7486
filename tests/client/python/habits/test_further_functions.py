"""Each line gives NumPy's values, types and shapes, and its result stays on the device."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lines import FLOATS, NUMBERS, agree, arrays, assert_alike, briefly, run, shapes, table

import gpuprim as gp
from support import no_wait

SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0)

OF_ELEMENTS = """
np.radians(x), np.degrees(x), np.deg2rad(x), np.rad2deg(x), np.fabs(x), np.rint(x), np.absolute(x)
np.heaviside(x, y), np.heaviside(x, 0.5), np.logaddexp2(x, y), np.float_power(x, 2), np.float_power(abs(x), y)
np.arctan2(x, y), np.arctan(x), np.arcsinh(x), np.power(x, 3), np.true_divide(x, y), np.conjugate(x), np.around(x, 1)
np.modf(x), np.sinc(x), np.divmod(np.nan_to_num(x, posinf=1, neginf=-1), 3), np.mod(x, 3)
np.isposinf(x), np.isneginf(x), np.isreal(x), np.iscomplex(x), np.iscomplexobj(x), np.isrealobj(x)
np.nan_to_num(x), np.nan_to_num(x, nan=1, posinf=2, neginf=-3)
np.nan_to_num(x, copy=False); x
np.isclose(x, y), np.isclose(x, y, 0.3, 0.1, True), np.isclose(x, 1), np.isclose(inf, x)
np.isclose(x, nan, equal_nan=True)
np.allclose(x, y), np.allclose(x, x), np.allclose(x, x * (1 + 1e-6), equal_nan=True)
np.array_equal(x, y), np.array_equal(x, x), np.array_equal(x, x, True), np.array_equal(x, x[None])
np.array_equiv(x, x[None])
np.select([x > 1, y > 0], [x, y]), np.select([x > 1, x > 0], [1, 2.5], 7)
np.choose((x > 0) * 1 + (y > 0), [x, y, 5]), np.choose((x > 0) * 3, [x, y], mode="wrap")
np.choose((x > 0) * 3, [x, y], mode="clip")
np.piecewise(x, [x > 1, x > 0], [2, lambda v: v * 2]), np.piecewise(x, [x > 1], [np.square, 7])
np.polyval([2.0, -1.0, 3.0], x)
np.shape(x), np.ndim(x), np.size(x)
"""


@pytest.mark.parametrize("line", table(OF_ELEMENTS))
@briefly
@given(st.data(), shapes())
def test_functions_of_elements_agree_with_numpy(line, data, shape):
    agree(line, **{name: data.draw(arrays(st.just(shape), special=SPECIAL)) for name in "xy"})


OF_ANY_ARRAY = """
np.ravel(x), np.ravel(x, "F"), x.ravel(), x.flatten(), x.T.flatten("F"), x.copy().T.ravel("K"), x.copy().T.ravel("A")
np.transpose(x), x.transpose(), np.atleast_1d(x), np.atleast_2d(x), np.atleast_3d(x), np.atleast_2d(x, x.T), x.squeeze()
np.append(x, x), np.append(x, 1.5), np.resize(x, (2, 7)), np.resize(x, 0), np.copy(x), np.diagflat(x, -1)
np.flatnonzero(x), np.argwhere(x), np.extract(x > 0, x)
np.unique(x, True, True, True), np.unique(x, return_counts=True), np.unique(x, return_inverse=True, equal_nan=False)[0]
np.union1d(x, [1, 2]), np.intersect1d(x, x * 2), np.intersect1d(x, x * 2, return_indices=True), np.setxor1d(x, x * 2)
np.setdiff1d(x, [0, 1, 2])
np.ediff1d(x), np.ediff1d(x, x.dtype.type(1), x)
np.putmask(x, x > 0, [1, 2, 3]); x
np.putmask(x, x > 0, x * 2); x
np.place(x, x > 0, [1, 2, 3]); x
np.copyto(x, 3, where=x > 0); x
np.copyto(x, x * 1.5, "unsafe", x > 0); x
x.fill(3); x
x.flat[::2] = 7; x
x.flat[1::2] += 1; x, x.flat[::-1], len(x.flat)
x.T.flat = [1, 2]; x
x.real, x.imag, x.conj(), x.round(), x.clip(1, 2), x.cumsum(), x.repeat(2), x.argsort(None, "stable"), x.view(), 2 in x
str(x.tolist()), x.tobytes(), x.copy().flags.c_contiguous, x.copy().T.flags["F"], x.flags.writeable
np.pad(x, 2), np.pad(x, (1, 0), constant_values=(3, 4))
"""


@pytest.mark.parametrize("line", table(OF_ANY_ARRAY))
@briefly
@given(arrays(special=[np.nan]))
def test_functions_of_any_array_agree_with_numpy(line, x):
    agree(line, x=x)


ALONG_AN_AXIS = """
np.swapaxes(x, axis, 0), x.swapaxes(-1, axis), np.rollaxis(x, axis), np.rollaxis(x, axis, x.ndim), np.flipud(x)
np.array_split(x, 3, axis), np.split(x, [1, 3], axis), np.split(x, x.shape[axis], axis), np.hsplit(x, 1)
np.delete(x, -1, axis), np.delete(x, slice(None, None, 2), axis), np.delete(x, [0, -1], axis), np.delete(x, 0)
np.delete(x, (0, -1), axis), np.delete(x, (), axis), np.delete(x, np.nonzero(x.ravel() > 0))
np.insert(x, 1, 7, axis), np.insert(x, [-1], 7, axis), np.insert(x, [1, 0, -1], 7, axis)
np.insert(x, [1, 0, 1], [5, 6, 7])
np.insert(x, 0, x.max(axis), axis), np.insert(x, -1, [5, 6]), np.append(x, x, axis)
np.take(x, [0, -1], axis), np.take(x, [-9, 9], axis, mode="wrap"), x.take([-9, 9], axis, mode="clip"), x.take(0)
np.compress([True], x, axis), x.compress([i % 2 for i in range(x.shape[axis])], axis)
x.put([0, 99], [1, 2], mode="clip"); x
x.sort(axis); x
np.sort(np.partition(x, 0, axis), axis), np.take_along_axis(x, np.argpartition(x, -1, axis), axis).take(-1, axis)
np.lexsort((x, x % 2), axis), np.unique(x, True, False, True, axis), np.unique(x % 2, axis=axis), x.nonzero()
np.ptp(x), np.ptp(x, axis, keepdims=True), np.amax(x, axis), np.amin(x)
np.average(x), np.average(x, axis, returned=True), np.average(x, weights=abs(x) + 1)
np.average(x, axis, range(1, x.shape[axis] + 1), True, keepdims=True)
np.trapezoid(x, axis=axis), np.trapezoid(x, x, axis=axis), np.trapezoid(x, range(x.shape[axis]), axis=axis)
np.unwrap(x * 3.0, axis=axis), np.unwrap(x.astype(int), axis=axis, period=4), np.unwrap(x / 1, 2, axis, period=1.5)
np.unravel_index(np.argmax(x), x.shape), np.unravel_index(np.flatnonzero(x), x.shape, "F")
np.ravel_multi_index(np.nonzero(x), x.shape), np.ravel_multi_index(np.nonzero(x), [2] * x.ndim, "wrap", "F")
np.dot(x, x.T.swapaxes(0, max(x.ndim - 2, 0))), np.inner(x, x), np.vdot(x, x), np.outer(x, x), np.kron(x, x.T), x.dot(2)
np.block([x, x]), np.block([[x], [x]]), np.block([[x, x], [x, x]])
np.digitize(x, [0, 1, 1, 4]), np.digitize(x, [4, 1, 0], right=True), np.sort(x, None).searchsorted(x, "right")
np.interp(x, [-1, 0, 3], [5, 1, 2]), np.interp(x, [0], [4], -1, 9), np.interp(x, [3, 0, 1], [5, 1, 2], period=4)
np.bincount(abs(x).astype(int).ravel(), x.ravel()), np.bincount(abs(x).astype(int).ravel(), x.ravel(), 300)
np.histogram(x, [0, 1, 2], weights=x)[0], np.histogram(x / 1.0, 4, weights=x * 2.0)[0]
np.histogram(x, 4, (-9, 7), True)[0]
np.histogram2d(x.ravel(), x.T.ravel(), [2, [0, 1, 2]])[0]
np.histogram2d(x.ravel(), x.T.ravel(), 4, None, True, abs(x).ravel() + 1)[0]
host(np.histogram_bin_edges(x, 3)), np.histogramdd(x.reshape(-1, 1), 2)[1]
"""


@pytest.mark.parametrize("line", table(ALONG_AN_AXIS))
@briefly
@given(st.data(), arrays(shapes(1, shortest=1)))
def test_functions_along_an_axis_agree_with_numpy(line, data, x):
    agree(line, x=x, axis=data.draw(st.integers(-x.ndim, x.ndim - 1)))


OF_MATRICES = """
np.diag(x, k), np.diag(x[0], k), x.diagonal(k, 1, 0), np.diagonal(x[None], k, 2, 1), np.trace(x, k), x.trace()
np.rot90(x, k), np.rot90(x, k, (1, 0)), np.fliplr(x), np.vsplit(x, [1]), np.dsplit(x[..., None], 1), x.transpose(1, 0)
np.fill_diagonal(x, 7); x
np.fill_diagonal(x[:, :1], [1, 2], wrap=True); x
x[np.triu_indices_from(x, k)], x[np.tril_indices_from(x, k)], x[np.ix_([0, -1], x[0] > 0)], x.copy().strides
np.cov(x), np.cov(x, rowvar=False, bias=True), np.cov(x[0], x[1], ddof=0), np.cov(x[0])
np.cov(x, fweights=range(1, x.shape[1] + 1)), np.cov(x, aweights=abs(x[0]) + 1, fweights=[2] * x.shape[1])
np.corrcoef(x), np.corrcoef(x[0], x[1]), np.corrcoef(x.T, rowvar=False)
np.gradient(x), np.gradient(x * 1.0, 0.5, edge_order=2), np.gradient(x * 1.0, 2, 0.25), np.gradient(x[0] * 1.0)
np.gradient(x * 1.0, [i * i for i in range(len(x))], axis=0, edge_order=1 + k % 2)
np.cross(x[:, :3], x[0, :3]), np.cross(x[:3], x[2::-1], axis=0), np.vander(x[0]), np.vander(x[0], 2, True)
[f(x[0], x[:n, 0], mode) for f in (np.convolve, np.correlate) for mode in ("full", "same", "valid") for n in (2, 5)]
"""


@pytest.mark.parametrize("line", table(OF_MATRICES))
@briefly
@given(arrays(shapes(2, 2, 3)), st.integers(-6, 6))
def test_functions_of_matrices_agree_with_numpy(line, x, k):
    agree(line, x=x, k=k)


MAKERS = """
np.array([[1, 2]], float), np.array(1, ndmin=2), np.asanyarray([1.5]), np.ascontiguousarray(2)
np.asfortranarray([[1, 2]])
np.zeros(n, order="F"), np.full(n, 2, int, "C"), np.ones_like(np.eye(n, order="F"), order="K")
np.identity(n), np.tri(n, 3, 1), np.diag_indices(n, 3), np.triu_indices(n, 1), np.tril_indices(n, -1, 3)
np.indices((n, 2)), np.indices((n, 2), float, sparse=True), np.fromfunction(lambda i, j: i * 10 + j, (n, 3))
np.mgrid[:n], np.mgrid[0:n, -1:1:5j], np.mgrid[0:1:0.25, 1:n + 1], np.ogrid[:n, 0:1:3j], np.ogrid[:n, :2]
np.r_[0, 1:n, [7, 8]], np.r_[0:1:3j, 2], np.r_[np.ones((n, 2)), np.eye(2)], np.c_[np.ones(n), np.arange(n)]
np.logspace(0, 2, n), np.logspace(1, [2, 3], n, False, 2, axis=1), np.logspace(0, 1, n, base=[2, 3])
np.geomspace(1, 1000, n), np.geomspace(-2, [-8, -1], n, False, axis=-1)
np.hanning(n), np.hamming(n), np.blackman(n)
np.fromiter(range(n), float), np.frombuffer(bytes(range(n)), np.uint8)
"""


@pytest.mark.parametrize("line", table(MAKERS))
@pytest.mark.parametrize("n", [0, 1, 4])
def test_new_arrays_agree_with_numpy(line, n):
    agree(line, [gp], n=n)


REDUCTIONS = "nansum nanprod nanmin nanmax nanmean nanvar nanstd median nanmedian".split()


def axes(a):
    return st.none() | st.integers(-a.ndim, a.ndim - 1) | st.permutations(range(a.ndim)).map(lambda p: tuple(p[:2]))


@pytest.mark.parametrize("name", REDUCTIONS)
@briefly
@given(st.data(), arrays(shapes(1, shortest=1), [*NUMBERS, *FLOATS], [np.nan]), st.booleans())
def test_reductions_treat_nan_as_numpy_does(name, data, x, keepdims):
    agree(f"np.{name}(x, axis, keepdims=keepdims)", x=x, axis=data.draw(axes(x)), keepdims=keepdims)


WITH_NAN = """
np.nancumsum(x), np.nancumprod(x, 0), np.nanvar(x, -1, ddof=1), np.nanstd(x, ddof=2), np.nanmean(x, dtype=float)
np.nansum(x, where=x > 0), np.nanmean(x, 0, where=x > 0), np.nanmax(x, 0, initial=0)
np.nanmin(x, where=x > 0, initial=1)
x[0] = 0; np.nanargmax(x, 0), np.nanargmin(x), np.nanargmin(x, 0, keepdims=True)
np.nanmax(x * inf), np.nanmin(x * inf, 0), np.median(x[:0], 0), np.nanmean(x[:0], 0)
"""


@pytest.mark.parametrize("line", table(WITH_NAN))
@briefly
@given(arrays(shapes(1, shortest=1), FLOATS, [np.nan]))
def test_the_further_arguments_of_the_nan_reductions_work(line, x):
    agree(line, x=x)


METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased""".split()


@pytest.mark.parametrize("method", METHODS)
@briefly
@given(st.data(), arrays(shapes(1, shortest=1), special=[np.nan]), st.booleans())
def test_quantiles_agree_with_numpy_by_every_method(method, data, x, keepdims):
    q = data.draw(st.sampled_from([0.5, 0.3, 1.0, np.array([0, 0.125, 0.25, 0.5, 0.75, 1]), np.array([[0.1], [0.9]])]))
    axis = data.draw(axes(x))
    options = "axis, method=method, keepdims=keepdims"
    agree(f"np.quantile(x, q, {options}), np.percentile(x, q * 100, {options})", **locals())
    if (
        np.ndim(q) < 2
    ):  # NumPy's functions for NaN put the axes of a matrix elsewhere, and take their type from the data
        agree(
            f"np.nanquantile(x * 1.0, q, {options}), np.nanpercentile(x * 1.0, q * 100, {options})",
            **locals() | {"x": x.astype(float)},
        )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32])
def test_the_type_of_a_quantile_follows_that_of_q(method, dtype):
    x = np.array([3, 1, 4, 1, 5, 9], dtype)
    for q in (1, [0, 1], np.int8(1), np.float32(0.5)):
        agree("np.quantile(x, q, method=method), np.percentile(x, q, method=method)", x=x, q=q, method=method)


def test_the_quantiles_at_the_ends_keep_large_integers_exact():
    ends = [-(2**62) - 1, 2**62 + 1]
    assert np.quantile(gp.asarray([ends[1], 0, ends[0]]), [0, 1]).tolist() == ends


MODES = "edge wrap reflect symmetric linear_ramp maximum minimum mean median".split()


@pytest.mark.parametrize("mode", MODES)
@briefly
@given(st.data(), arrays(shapes(1, shortest=1)))
def test_padding_of_any_width_agrees_with_numpy(mode, data, x):
    width = st.integers(0, 12)
    widths = data.draw(width | st.tuples(width, width) | st.tuples(*[st.tuples(width, width)] * x.ndim))
    agree("np.pad(x, widths, mode)", x=x, widths=widths, mode=mode)


def test_the_options_of_padding_agree_with_numpy():
    x = np.arange(12.0).reshape(3, 4) ** 2
    agree("np.pad(x, 2, 'reflect', reflect_type='odd'), np.pad(x, 3, 'symmetric', reflect_type='odd')", x=x)
    agree("np.pad(x, 2, 'linear_ramp', end_values=[[1, 2], [3, 4]]), np.pad(x, 1, 'mean', stat_length=(1, 2))", x=x)
    agree("np.pad(x, [[1], [2]], constant_values=x[0, 1]), np.pad(x, 1, 'empty')[1:-1, 1:-1]", x=x)
    assert gp.pad(x, {1: (0, 2)}).shape == (3, 6)


@given(st.data(), st.lists(st.text("ijkl", max_size=3), min_size=1, max_size=3), st.booleans(), st.booleans())
def test_einsum_agrees_with_numpy(data, inputs, explicit, ellipsis):
    extents = {label: data.draw(st.integers(0, 3)) for label in "ijkl"}
    fronts = [data.draw(st.sampled_from([(), (2,), (3, 1)])) if ellipsis else () for _ in inputs]
    given = [front + tuple(extents[label] for label in labels) for front, labels in zip(fronts, inputs, strict=True)]
    dots, used = "..." * ellipsis, sorted(set("".join(inputs)))
    text = ",".join(dots + labels for labels in inputs)
    if explicit:
        text += "->" + "".join(data.draw(st.permutations(used))[: data.draw(st.integers(0, 4))]) + dots
    names = {f"x{i}": data.draw(arrays(st.just(shape))) for i, shape in enumerate(given)}
    agree(f"np.einsum({text!r}, {', '.join(names)})", **names)


def test_einsum_takes_lists_of_numbers_and_broadcasts_an_extent_of_one():
    x = np.arange(6).reshape(2, 3)
    agree("np.einsum(x, [0, 1], x, [2, 1], [2, 0]), np.einsum(x, [..., 1]), np.einsum('ij,ij->i', x, x[:, :1])", x=x)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(
    "weights", [[np.inf], [np.inf, 1], [1, 2, np.nan], [-np.inf, 1, 2, 3], [np.nan, 1, 2, 3, 4, 5]]
)
def test_a_weight_that_is_not_finite_reaches_only_the_sums_that_have_it(weights, mode):
    line = "np.convolve(x, w, mode), np.correlate(x, w, mode), np.correlate(w, x, mode)"
    agree(line, x=np.arange(1.0, 7), w=np.array(weights), mode=mode)


def test_the_slope_beside_an_infinite_value_is_infinite():
    agree("np.gradient(x, [0, 1, 3, 4, 7.0])[[0, 1, 3, 4]]", x=np.array([1, 2, np.inf, 4, 5]))


def test_a_line_to_an_infinite_value_is_infinite():
    values = np.array([-np.inf, -np.inf, 1, np.inf, 2, np.inf, -np.inf, np.nan, np.inf, np.inf])
    agree("np.interp(x, np.arange(10), values)", x=np.arange(-1, 10.5, 0.5), values=values)


def test_windows_are_views():
    x, windows = np.arange(20).reshape(4, 5), np.lib.stride_tricks.sliding_window_view
    y = gp.asarray(x)
    view = windows(y, (2, 3))
    x[1, 1] = y[1, 1] = -1
    assert_alike([view, gp.sliding_window_view(y, 2, 1)], [windows(x, (2, 3)), windows(x, 2, 1)])


def test_strided_views_stay_within_their_array_and_know_what_they_share():
    x = np.arange(8)
    agree("x = x.copy(); np.lib.stride_tricks.as_strided(x[1:], (3, 2), (16, -8))", [gp], x=x)
    agree("[f(x[::2], y) for f in (np.shares_memory, np.may_share_memory) for y in (x[1::2], x[::-3], x[7:])]", x=x)
    assert not gp.shares_memory(gp.asarray(x), x)
    for strides, complaint in (([64], "leaves its base"), ([3], "no multiples")):
        with pytest.raises(ValueError, match=complaint):
            gp.lib.stride_tricks.as_strided(gp.asarray(x), [2], strides)


def test_formulas_of_indices_and_random_numbers_take_one_pass_and_no_memory():
    noise = gp.random.default_rng(0).normal(1, 2, (300, 400))
    (only,) = gp._core.explain((gp.radians(gp.indices((300, 400))[1]) * noise).sum())
    assert only[3] == 0


VIEWS = "x.ravel(); np.fliplr(x); np.rot90(x); np.split(x, 2)[1]; np.atleast_3d(x); x.swapaxes(0, 1)"


@pytest.mark.parametrize(
    "view", [*VIEWS.split("; "), "np.einsum('ii->i', x)", "x.flatten()", "x[:, 0].ravel()", "np.copy(x)", "x.flat[:]"]
)
def test_a_write_is_seen_through_what_numpy_makes_a_view_and_through_no_copy(view):
    agree(f"x = x.copy(); y = {view}; y[...] = -1; x, np.may_share_memory(x, y)", x=np.arange(16).reshape(4, 4))


ON_THE_HOST = """
np.radians(x), np.median(x), np.nanmean(x, 0), np.quantile(x, [0.5]), np.pad(x, 1), np.dot(x, x), np.diag(x)
np.ravel(x)
np.split(x, 2), np.unique(x, True), np.histogram(x, 2, density=True), np.add.reduce(x), np.gradient(x), np.cov(x)
np.add.at(x, (0, [1, 1]), 2); np.copyto(x[1], 5); np.putmask(x, x == 0, 9); np.fill_diagonal(x[::-1], 1); x
"""


@pytest.mark.parametrize("line", table(ON_THE_HOST))
def test_numpy_arrays_in_give_numpy_arrays_out(line):
    result = run(line, gp, {"x": np.arange(4.0).reshape(2, 2)})
    assert not gp._core.is_resident(result)
    assert_alike(result, run(line, np, {"x": np.arange(4.0).reshape(2, 2)}), stays=False)


def test_the_usual_work_does_not_wait():
    x, rng = gp.arange(12.0).reshape(3, 4), gp.random.default_rng(1)
    x.numpy()
    with no_wait():
        gp.radians(x), np.exp(x), gp.nanmean(x[x > 1]), gp.nanstd(x, 0), gp.nanmax(x), gp.nanmedian(x, 1), x.ravel()
        (
            gp.percentile(x, [5, 95]),
            gp.pad(x, 1, "wrap"),
            gp.gradient(x),
            gp.einsum("ij,kj", x, x),
            gp.average(x, None, x),
        )
        gp.bincount(x.astype(int), x, length=5), gp.interp(x, x[0], x[1]), np.add.at(x.copy(), (0, [1, 1]), 1)
        rng.normal(x, 2), rng.integers(5, size=3), rng.permutation(x), rng.choice(2, 9, p=[0.5, 0.5])


def test_a_median_of_the_greatest_floats_does_not_overflow():
    assert gp.median([1.7e308] * 3) == 1.7e308


def test_files_hold_arrays_from_either_side(tmp_path):
    x = gp.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "a.npy", x)
    gp.savetxt(tmp_path / "a.txt", x)
    np.savez(tmp_path / "a.npz", x=x)
    assert_alike([gp.load(tmp_path / "a.npy"), gp.loadtxt(tmp_path / "a.txt")], [x.numpy()] * 2)
    with gp.load(tmp_path / "a.npz") as archive:
        assert archive["x"].tolist() == x.tolist()


REFUSED = """
np.quantile(x, 1.5)
np.percentile(x, nan)
np.quantile(x, 0.5, method="best")
np.nanargmax(x * nan)
np.pad(x, -1)
np.pad(x, 1.5)
np.pad(x, [1, 2, 3])
np.pad(x, 1, "edge", constant_values=1)
np.pad(x[:0], 1, "wrap")
np.split(x, 3)
np.array_split(x, 0)
np.delete(x, 9, 0)
np.insert(x, 9, 0, 0)
np.compress([0, 0, 1], x, 0)
np.choose(x, [1, 2])
np.select([x], [x])
np.unravel_index(x, (2, 2))
np.ravel_multi_index((x, x), (2, 2))
np.copyto(x, 1.5)
np.average(x, 0, [1, 2, 3])
np.bincount(-x[1], x[1])
np.bincount(x[0], x[0, :2])
np.digitize(x, [0, 2, 1])
np.gradient(x, edge_order=2)
np.gradient(x, 1, 2, 3)
np.interp(x, [1, 2], [1])
np.convolve(x, x)
np.dot(x, x)
np.diag(x[None])
np.partition(x, 3)
np.einsum("ij,ij->k", x, x)
np.einsum("ij,ji", x, x)
np.einsum("ii", x)
np.einsum("i", x)
np.einsum("...j->j", x)
np.add.reduceat(x, [0, 2])
np.block([x, [x]])
"""


@pytest.mark.parametrize("line", table(REFUSED))
def test_bad_arguments_raise_what_numpy_raises(line):
    x = np.arange(6).reshape(2, 3)
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        run(line, np, {"x": x})
    with pytest.raises(next(kind for kind in (ValueError, TypeError, IndexError) if isinstance(expected.value, kind))):
        run(line, gp, {"x": gp.asarray(x)})
