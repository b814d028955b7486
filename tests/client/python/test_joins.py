"""Joins against pandas, and against their definition where pandas would round."""

import ml_dtypes  # noqa: F401 (it gives NumPy the type bfloat16)
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuprim as gp
from support import no_wait

KINDS = ["inner", "left", "semi", "anti"]
TYPES = ["?", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "bfloat16", "f4", "f8"]
NUMBERS = [0, 1, -1, 255, 2**31, 2**32 - 1, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, 2**63, -(2**63), 2**64 - 1]
FLOATS = [0.0, -0.0, 1, -1, 0.5, 255, np.nan, -np.nan, np.inf, 2.0**31, 2.0**53, 2.0**63, -(2.0**63), 2.0**64]


def as_kind(pairs, how):
    """From a left join's pairs."""
    if how in ("semi", "anti"):
        return sorted({i for i, j in pairs if (j >= 0) == (how == "semi")})
    return [(i, j) for i, j in pairs if j >= 0 or how == "left"]


def as_list(result):
    return [*zip(*(part.tolist() for part in result), strict=True)] if isinstance(result, tuple) else result.tolist()


def by_pandas(left, right, how):
    frames = [pd.DataFrame(dict(enumerate(side))).reset_index(names=name) for side, name in ((left, "i"), (right, "j"))]
    merged = frames[0].merge(frames[1], "left", [*range(len(left))]).fillna({"j": -1}).sort_values(["i", "j"])
    return as_kind([*zip(merged["i"], merged["j"].astype(int), strict=True)], how)


def column(draw, dtype, count):
    if dtype == "?" or dtype[0] in "iu":
        low, high = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        values = [number for number in NUMBERS if low <= number <= high]
    else:
        values = FLOATS
    with np.errstate(over="ignore"):
        return np.array(draw(st.lists(st.sampled_from(values), min_size=count, max_size=count)), dtype)


@given(st.data(), st.sampled_from(KINDS), st.integers(1, 3), st.booleans())
def test_keys_of_any_types_are_compared_by_their_exact_values(data, how, width, has_room):
    counts = data.draw(st.integers(0, 30)), data.draw(st.integers(0, 30))
    types = st.sampled_from(data.draw(st.sampled_from([TYPES, TYPES[:8], TYPES[:4]])))
    left, right = (tuple(column(data.draw, data.draw(types), n) for _ in range(width)) for n in counts)
    rows = [
        [tuple(x if x == x else None for x in row) for row in zip(*(c.tolist() for c in side), strict=True)]
        for side in (left, right)
    ]
    pairs = [(i, j) for i, key in enumerate(rows[0]) for j in [j for j, k in enumerate(rows[1]) if k == key] or [-1]]
    assert as_list(gp.join(left, right, how, room=1000 if has_room else None)) == as_kind(pairs, how)


def cases():
    random = np.random.default_rng(5)
    wide, floats = random.integers(-(2**63), 2**63 - 1, 3000), np.array([0.0, -0.0, np.nan, -np.nan, 1.5, np.inf])
    yield "foreign keys", [random.choice(wide, 9000)], [wide[:2500]]
    yield "primary keys", [wide[:2500]], [random.choice(wide, 9000)]
    yield "zeros and NaN", [random.choice(floats, 100)], [random.choice(floats[:5], 70)]
    yield "no left", [wide[:0]], [wide]
    yield "no right", [wide], [wide[:0]]
    yield "one huge group", [np.array([3, 7, 4, 7])], [np.full(40_000, 7)]
    yield "equal low bits", [np.arange(5000) << 48], [np.arange(0, 9000, 3) << 48]
    yield (
        "three columns",
        *([random.choice(wide[:9], n), random.choice(floats, n), random.random(n) < 0.5] for n in (700, 300)),
    )


@pytest.mark.parametrize("how", KINDS)
@pytest.mark.parametrize(("left", "right"), [pytest.param(*sides, id=name) for name, *sides in cases()])
def test_pandas_agrees(left, right, how):
    assert as_list(gp.join(left, right, how)) == by_pandas(left, right, how)


@pytest.mark.parametrize("how", KINDS)
def test_lengths_stay_on_the_device(how):
    a, b = np.arange(300) % 17, np.arange(200) % 23

    def joined():
        left, right = x[x > 4], y[y < 12]
        result = gp.join((left, left * 0.5), (right, right / 2), how, room=9000)
        return result, left[result if how in ("semi", "anti") else result[0]], gp.isin(left, right)

    x, y = gp.asarray(a), gp.asarray(b)
    result, keys, found = joined()
    expected = by_pandas([a[a > 4]], [b[b < 12]], how)
    assert as_list(result) == expected
    assert keys.tolist() == a[a > 4][[each[0] if isinstance(each, tuple) else each for each in expected]].tolist()
    assert found.tolist() == np.isin(a[a > 4], b[b < 12]).tolist()
    with no_wait():
        joined()


def test_an_index_counts_by_the_length_on_the_device():
    x = gp.arange(10)
    assert x[x < 4][gp.asarray([-1, 0, -4, 3])].tolist() == [3, 0, 0, 3]
    for index in np.array([4]), np.array([-5]), np.array([2**64 - 1], np.uint64):
        with pytest.raises(gp.BadIndexError):
            x[x < 4][gp.asarray(index)].tolist()


def test_a_join_that_cannot_fit_says_how_large_it_is_and_loses_nothing():
    keys = gp.zeros(1_000_000, np.int32)
    earlier = keys + 1
    with pytest.raises(gp.OutOfMemoryError, match="the join has 1000000000000 pairs"):
        gp.join(keys, keys)
    with pytest.raises(gp.OutOfRangeError, match="there are 1000000000000 results"):
        gp.join(keys, keys, room=100)[0].tolist()
    assert (int(earlier.sum()), int(keys.sum())) == (1_000_000, 0)


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_a_join_with_no_room_at_all_fails_in_its_own_result(how):
    with pytest.raises(gp.OutOfRangeError, match="has room for 0"):
        gp.join([1, 2], [1], how, room=0)
    assert as_list(gp.join(np.arange(0), [1], how, room=0)) == []


@given(st.data())
def test_isin_is_what_equal_makes_of_it(data):
    x, values = (column(data.draw, data.draw(st.sampled_from(TYPES)), n) for n in (12, 20))
    x, values = gp.asarray(x), gp.asarray(values)
    assert gp.isin(x.reshape(3, 4), values).tolist() == (x[:, None] == values).any(axis=1).reshape(3, 4).tolist()


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        ([[1, 2], [3, 4]], [1], "a tuple of flat arrays"),
        (([1], [2]), [1], "has 2 columns, and the right one 1"),
        (([1], [2, 3]), ([1], [2]), "a column of the left keys"),
    ],
)
def test_mistakes_are_named(left, right, words):
    with pytest.raises(ValueError, match=words):
        gp.join(left, right)
