"""What users hand over arrives with the values that it had, or is refused."""

from typing import Any

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuprim as gp
from support import Array, OnlyDLPack, arrays, assert_same, dtypes

pytestmark = pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered")

BIG = 2**53
COLUMNS: dict[str, Any] = {
    "arrow": pa.array,
    "sliced arrow": lambda values: pa.array([values[0], *values])[1:],
    "chunked arrow": lambda values: pa.chunked_array([pa.array(values)[:1], pa.array(values)[1:]]),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "chunked dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
    "nulls among a dictionary's values": lambda values: pa.array(values).dictionary_encode("encode"),
    "an unused null in a dictionary": lambda values: pa.chunked_array(
        [pa.array([None, *values]).dictionary_encode("encode")[1:]]
    ),
    "dictionary series": lambda values: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array([None, *values]).dictionary_encode("encode")[1:])
    ),
    "arrow runs": lambda values: pc.run_end_encode(pa.array(values)),
    "nullable array": pd.array,
    "nullable series": lambda values: pd.Series(pd.array(values)),
    "nullable index": lambda values: pd.Index(pd.array(values)),
    "arrow series": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "categories": lambda values: pd.Series(pd.array(values)).astype("category"),
    "objects": lambda values: pd.Series(values, dtype=object),
    "polars": pl.Series,
    "polars arrays": lambda values: pl.Series(values).reshape((-1, 1)),
    "list": list,
    "list of columns": lambda values: [pa.array(values)],
    "arrow table": lambda values: pa.table({"a": values}),
    "pandas table": lambda values: pd.DataFrame({"a": pd.array(values)}),
    "polars table": lambda values: pl.DataFrame({"a": values}),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_exact(kind: str) -> None:
    make = COLUMNS[kind]
    assert_same(gp.unique(make([BIG + 1, BIG, BIG + 1])), [BIG, BIG + 1])
    assert_same(gp.cumsum(make([0.5, 2.0**60])), [0.5, 2.0**60])
    assert_same(gp.compress(make([True, False, True]), make([1, 2, 3])), [1, 3])


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("values", [[BIG, BIG + 1, None], [1, None], [True, None]])
def test_a_missing_integer_is_refused(kind: str, values: list[Any]) -> None:
    with pytest.raises(TypeError, match="missing value"):
        gp.unique(COLUMNS[kind](values))
    with pytest.raises(TypeError, match="missing value"):
        gp.asarray(COLUMNS[kind](values), bool)


@pytest.mark.parametrize("kind", ["arrow", "chunked arrow", "nullable series", "arrow series", "polars", "arrow table"])
def test_a_missing_float_is_nan(kind: str) -> None:
    make = COLUMNS[kind]
    assert_same(gp.unique(make([None, 1.5])), [1.5, np.nan])
    assert_same(gp.asarray(make([None, 1]), float).reshape(-1), [np.nan, 1])
    with pytest.raises(TypeError, match="missing value"):
        gp.asarray(make([None, 1.5]), int)


def test_a_missing_float_never_takes_another_rows_value() -> None:
    with pytest.raises(TypeError, match="missing value"):
        gp.cumsum(COLUMNS["chunked dictionary"]([1.5, None]))


def test_a_masked_array_in_a_list_is_refused() -> None:
    with pytest.raises(TypeError, match="mask"):
        gp.cumsum([[np.ma.array([1, 2], mask=[False, True])]])


@pytest.mark.parametrize(
    "mixed",
    [
        [BIG + 1, 0.5],
        [[np.nan], [np.int64(BIG + 1)]],
        [np.array([BIG + 1]), np.array([0.5])],
        [2**63, -1, BIG + 1],
        pa.table({"a": [BIG + 1], "b": [0.5]}),
        pl.DataFrame({"a": [BIG + 1], "b": [0.5]}),
        pd.DataFrame({"a": [BIG + 1], "b": [0.5]}),
    ],
)
def test_an_integer_is_not_rounded_to_match_its_neighbours(mixed: Any) -> None:
    with pytest.raises(ValueError, match=f"{BIG + 1} would be rounded"):
        gp.sort(mixed)


def test_mixed_numbers_are_taken_where_a_type_holds_them() -> None:
    signs: Any = [np.uint64(BIG + 1), -1]
    assert_same(gp.sort([2**63 + 1, 1]), np.array([1, 2**63 + 1], np.uint64))
    assert_same(gp.sort(signs), [-1, BIG + 1])
    assert_same(gp.sort([BIG + 2, np.inf, 0.5]), [0.5, BIG + 2, np.inf])
    assert_same(gp.asarray([BIG + 1, 0.5], int), [BIG + 1, 0])
    with pytest.raises(OverflowError, match=f"{2**64} does not fit"):
        gp.sort([2**64, 1])


class Unexportable(OnlyDLPack):
    def __dlpack__(self, **options: Any) -> Any:
        raise BufferError("not by DLPack")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.array.copy()


def test_a_failed_export_falls_back_for_inputs_only() -> None:
    assert_same(gp.cumsum(Unexportable(np.array([1, 2]))), [1, 3])
    with pytest.raises(BufferError):
        gp.cumsum([1, 2], out=Unexportable(np.array([0, 0])))


@pytest.mark.parametrize("device", [3, 11, 13], ids=["pinned", "ROCm's pinned", "managed"])
def test_memory_that_the_host_can_read_is_taken(device: int) -> None:
    x = OnlyDLPack(np.array([1, 2]), device)
    gp.cumsum(x, out=x)
    assert_same(x, [1, 3])


@given(arrays(), dtypes)
def test_a_conversion_is_the_same_on_either_side(a: Array, dtype: np.dtype[Any]) -> None:
    expected, assigned = gp.asarray(a).astype(dtype).numpy(), gp.zeros(a.shape, dtype)
    assigned[...] = a
    for result in gp.asarray(a, dtype), np.asarray(gp.asarray(a), dtype), assigned:
        assert_same(result, expected)
    if a.dtype.kind != "f" or dtype.kind not in "iu":
        assert_same(expected, a.astype(dtype))


@pytest.mark.parametrize(
    ("number", "dtype", "nearest"),
    [
        (2049 + 2**-30, np.float16, 2050),
        (257 + 2**-30, ml_dtypes.bfloat16, 258),
        (2**60 + 2**52 + 1, ml_dtypes.bfloat16, 2**60 + 2**53),
        (2**60 + 2**36 + 1, np.float32, 2**60 + 2**37),
    ],
)
def test_a_conversion_rounds_once(number: Any, dtype: Any, nearest: int) -> None:
    assigned, out = gp.zeros(3, dtype), np.zeros(1, dtype)
    assigned[0], assigned[[1]], assigned[[False, False, True]] = number, number, number
    results = [assigned, gp.asarray([number], dtype), gp.asarray([number]).astype(dtype)]
    if isinstance(number, float):
        results += [gp.cumsum([number], out=out), gp.cumsum([number], dtype=dtype)]
    assert {int(value) for result in results for value in np.asarray(result).astype(np.float64)} == {nearest}


@given(st.sampled_from([300, -1, np.int64(300), 1e10, [1, 256]]))
def test_a_number_that_does_not_fit_is_refused(value: Any) -> None:
    x = gp.zeros(2, np.uint8)
    keys: list[Any] = [..., [0, 1], [True, True]]
    for key in keys:
        with pytest.raises(OverflowError):
            x[key] = value
    with pytest.raises(OverflowError):
        gp.put(x, [0, 1], value)
    assert_same(x, np.zeros(2, np.uint8))


def test_wide_integers_are_put_exactly() -> None:
    x = gp.zeros(3, np.int64)
    gp.put(x, [0, 1], [BIG + 1, 0.5])
    gp.put(x, [2], gp.asarray([BIG + 3], np.uint64))
    assert_same(x, [BIG + 1, 0, BIG + 3])
