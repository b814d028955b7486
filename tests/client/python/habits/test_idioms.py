"""What programs do with NumPy's scalars, lists of arrays and modules without a second thought."""

import math
from pickle import dumps, loads

import numpy as np
import pytest
from lines import agree, table

import gpuprim as gp

IDIOMS = """
{label: int((x == label).sum()) for label in np.unique(x)}[3], len({*x.ravel()}), x.max() in {5: 0}, hash(x.mean())
[0] * x.max(), x[0, 1] * (1, 2), "-" * x.max(), [1, 2] * x[0, :2]
math.floor(x.mean()), math.ceil(x.mean()), math.trunc(-x.mean())
np.isscalar(x.sum()), np.isscalar(x[0, 0, ...]), np.isscalar(1.5), list(range(x[0, 2])), "abcdef"[x.max()]
x.mean().is_integer(), x.item(4), x.T.item(1), x.item(1, 2), x.item((0, 1)), x.reshape(-1).item(-1)
x.astype("f4", order="C"), x.astype("i2", casting="same_kind", copy=False), np.argmax(a=x, axis=1), np.sum(a=x)
np.transpose([x[0], x[1]]), np.ravel([x, x]), np.reshape([x, x], -1), np.squeeze([x]), np.atleast_2d([x[0, 0], 1])
np.fliplr([x[0], x[1]]), np.diag([x[0, 0], x[1, 1]]), np.broadcast_to([x[0]], (2, 3))
s = x.sum(); s.reshape(1)[0] = np.atleast_1d(s)[0] = np.expand_dims(s, 0)[0] = s[None][0] = 1; s
[np.isscalar(s) for s in (x.sum().T, np.squeeze(x.sum()), x.sum()[...], x.sum()[()], loads(dumps(x[0, 0, ...])))]
[np.isscalar(s) for s in (np.einsum("ij->", x), np.inner(x[0], x[1]), loads(dumps(x.sum())), np.dot(x[0], x[1]))]
"""


@pytest.mark.parametrize("line", table(IDIOMS))
def test_an_idiom_means_what_it_does_in_numpy(line):
    agree(line, [gp], x=np.arange(6).reshape(2, 3), math=math, dumps=dumps, loads=loads)


def test_what_numpy_refuses_is_refused():
    x = gp.arange(6)
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)
    with pytest.raises(TypeError, match="cannot convert int64 to int8"):
        x.astype("i1", casting="safe")
    with pytest.raises(TypeError, match="'a'"):
        gp.sum(axis=0)


def test_numpys_modules_and_annotations_have_their_counterparts():
    from gpuprim.lib.stride_tricks import sliding_window_view
    from gpuprim.testing import assert_array_equal

    assert_array_equal(sliding_window_view(gp.arange(3), 2).reshape(shape=4), [0, 1, 1, 2])
    assert gp.ndarray[tuple[int], np.dtype[np.float64]].__origin__ is gp.DeviceArray


def test_the_older_generators_state_can_be_restored():
    state = gp.random.get_state()
    first = gp.random.sample(3).tolist()
    gp.random.set_state(state)
    assert gp.random.rand(3).tolist() == first
