"""What users hand over becomes a NumPy array here, with the values that it had, or is refused.

np.asarray alone would turn a column into floats to hold one null, and round integers that stand beside a float.
"""

import itertools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import DeviceArray
from ._foreign import ForeignArray

_DLPACK_ON_HOST = (1, 3, 11, 13)  # kDLCPU, kDLCUDAHost, kDLROCMHost and kDLCUDAManaged, which are NumPy's
_ALL_INTEGERS_BELOW = 2.0**53  # in a float64


def as_numpy(value: Any, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """With `dtype`, each element is converted by itself, so one that is missing may become NaN."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray:
            if np.ma.isMaskedArray(value):
                raise TypeError("gpuprim would ignore the mask of a masked array: pass its filled() or compressed()")
            value = np.asarray(value)
    elif isinstance(value, int | float | np.generic):
        value = _from_numbers(value, dtype)
    elif isinstance(value, DeviceArray) or _core.is_cuda(value):
        value = _core.read(value if isinstance(value, DeviceArray) else ForeignArray(value).take())
    elif _holds_device_array(value):
        raise TypeError(
            f"this {type(value).__name__} holds gpuprim arrays, which would cross the host: "
            "call NumPy's function on it, or pass xarray's .data or Dask's .compute()"
        )
    elif (shared := _try_dlpack(value)) is not None:
        value = shared
    elif (columns := _columns(value)) is not None:
        value = _from_table(value, columns, dtype)
    elif hasattr(value, "__array__"):
        value = _from_column(value, dtype)
    else:
        value = _from_numbers(value, dtype)
    return value if dtype is None else cast(value, dtype)


def _holds_device_array(value: Any) -> bool:
    """Of xarray's arrays, and of Dask's, whose `_meta` is an empty chunk."""
    data = getattr(value, "data", None) if hasattr(type(value), "dims") else value
    inner = data._meta if hasattr(type(data), "numblocks") else data  # type: ignore[union-attr]
    return inner is not value and isinstance(inner, DeviceArray)


def cast(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """By the device's rules, where a float saturates in an integer. NumPy leaves that to the processor."""
    if array.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"gpuprim has no complex types, and {dtype} would lose the imaginary parts")
    if dtype.kind not in "iu" or (array.dtype.kind != "f" and array.dtype.name != "bfloat16"):
        return array.astype(dtype, copy=False)
    limits, wide = np.iinfo(dtype), array.astype(np.promote_types(array.dtype, np.float64), copy=False)
    high = wide >= float(limits.max + 1)
    result: NDArray[Any] = np.where(high | np.isnan(wide), 0, np.maximum(wide, limits.min)).astype(dtype)
    result[high] = limits.max
    return result


def by_dlpack(value: Any) -> NDArray[Any]:
    if value.__dlpack_device__()[0] not in _DLPACK_ON_HOST:
        raise _OtherDevice("the array is in the memory of a device that is not CUDA's: move it to the CPU first")
    return np.from_dlpack(value)


class _OtherDevice(TypeError):
    pass


def _try_dlpack(value: Any) -> NDArray[Any] | None:
    """DLPack has no packed bits, nulls or dictionaries, and each library has an exception of its own to say so."""
    if not hasattr(value, "__dlpack_device__"):
        return None
    try:
        return by_dlpack(value)
    except Exception as error:
        if isinstance(error, _OtherDevice) or not hasattr(value, "__array__"):
            raise
        return None


def _missing(what: str) -> TypeError:
    return TypeError(f"{what} has a missing value (null), which only floats can hold, as NaN: fill it in, or drop it")


def _null_count(column: Any) -> int:
    kind = type(column)  # pandas takes a series' labels for its attributes
    if hasattr(kind, "null_count"):  # Arrow's property, and polars' method
        return int(column.null_count() if callable(column.null_count) else column.null_count)
    return int(column.isna().sum()) if hasattr(kind, "isna") and not isinstance(column.dtype, np.dtype) else 0


def _decoded(column: Any) -> Any:
    """Arrow counts no null among the values of runs or of a dictionary, yet makes floats of them all to hold it."""
    pa = sys.modules.get("pyarrow")
    if pa is None:
        return column
    is_in_pandas = hasattr(getattr(column, "dtype", None), "pyarrow_dtype")
    arrow = pa.array(column) if is_in_pandas else column
    if not isinstance(arrow, pa.Array | pa.ChunkedArray):
        return column
    if pa.types.is_run_end_encoded(arrow.type):
        import pyarrow.compute as pc

        return pc.run_end_decode(arrow)
    chunks = getattr(arrow, "chunks", [arrow]) if pa.types.is_dictionary(arrow.type) else []
    return arrow.cast(arrow.type.value_type) if any(chunk.dictionary.null_count for chunk in chunks) else column


def _from_column(column: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    column = _decoded(column)
    array, nulls = np.asarray(column), _null_count(column)
    if array.dtype.kind == "O":
        if nulls:
            raise _missing("the column")
        return _from_numbers(array.tolist(), dtype) if array.size else array
    # polars does not count the nulls within the rows of a column of arrays.
    if nulls or (array.ndim > 1 and array.dtype.kind == "f" and hasattr(type(column), "null_count")):
        # No rows have no nulls, so they show the column's own type.
        own = np.asarray(getattr(column, "iloc", column)[:0]).dtype if dtype is None else dtype
        # Arrow gives the nulls in chunks of a dictionary some other row's value.
        marked = np.count_nonzero(array != array)
        if marked < nulls or (marked and own.kind in "biu"):
            raise _missing("the column")
    return array


def _columns(table: Any) -> Iterable[Any] | None:
    """Of Arrow's, polars' and pandas' tables."""
    kind = type(table)
    if hasattr(kind, "itercolumns"):
        return table.itercolumns()  # type: ignore[no-any-return]
    if hasattr(kind, "iter_columns"):
        return table.iter_columns()  # type: ignore[no-any-return]
    return (column for _, column in table.items()) if hasattr(kind, "itertuples") else None


def _from_table(table: Any, columns: Iterable[Any], dtype: np.dtype[Any] | None) -> NDArray[Any]:
    arrays = [as_numpy(column, dtype) for column in columns]
    if not arrays:
        return np.asarray(table)
    result = np.stack(arrays, axis=1)
    if any(array.dtype.kind in "iu" for array in arrays) and _may_be_rounded(result):
        return _exactly(np.stack(arrays, axis=1, dtype=object), result)
    return result


def _from_numbers(value: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """A number, or sequences of numbers or of arrays. One that `dtype` cannot hold is refused, as NumPy does."""
    if isinstance(value, list | tuple) and value and not isinstance(value[0], int | float | np.generic):
        value = _with_plain_rows(value, dtype)
    if dtype is not None and dtype.kind in "iu":
        return np.asarray(value.item() if isinstance(value, np.generic) else value, dtype)
    # Python's integers would reach a narrow float by way of float64, and so be rounded twice.
    array = np.asarray(value)
    if dtype is not None:
        if array.dtype.kind != "O":
            return array
        if dtype.kind == "b" and any(item is None for item in array.flat):
            raise _missing("the list")
        return np.asarray(value, dtype)
    if array.dtype.kind == "O":
        for item in array.flat:
            if item is None:
                raise _missing("the list")
            if isinstance(item, int) and not -(2**63) <= item < 2**64:
                raise OverflowError(f"{item} does not fit in 64 bits")
    elif array.ndim and _may_be_rounded(array):
        return _exactly(np.asarray(value, object), array)
    return array


def _with_plain_rows(rows: Any, dtype: np.dtype[Any] | None) -> Any:
    """NumPy would convert the columns and masked arrays in a list by its own rules."""
    kinds = set(map(type, rows))
    if kinds <= {list, tuple}:
        if all(isinstance(item, int | float) for row in rows for item in itertools.islice(row, 1)):
            return rows
        return [_with_plain_rows(row, dtype) for row in rows]
    return [
        _with_plain_rows(row, dtype)
        if isinstance(row, list | tuple)
        else as_numpy(row, dtype)
        if hasattr(row, "__array__") and not isinstance(row, np.generic)
        else row
        for row in rows
    ]


def _may_be_rounded(array: NDArray[Any]) -> bool:
    return array.dtype == np.float64 and bool((np.abs(array) >= _ALL_INTEGERS_BELOW).any())


def _exactly(items: NDArray[Any], floats: NDArray[Any]) -> NDArray[Any]:
    """`floats` is what NumPy made of `items`. It does that to integers on both sides of 2**63 too."""
    numbers = [item.item() if isinstance(item, np.generic | np.ndarray) else item for item in items.flat]
    if all(isinstance(number, int) for number in numbers):
        if min(numbers) >= 0 or max(numbers) < 2**63:
            return np.array(numbers, np.int64 if max(numbers) < 2**63 else np.uint64).reshape(floats.shape)
    for number in numbers:
        if isinstance(number, int) and float(number) != number:
            raise ValueError(
                f"the integer {number} would be rounded, since only float64 holds the numbers beside it: "
                "give them all one type"
            )
    return floats
