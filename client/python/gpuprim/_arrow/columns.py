"""One of Arrow's columns becomes numbers, and what they stand for. No value changes unseen."""

import decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .choices import Choices
from .meaning import Meaning, number_for

_EXACT_POWERS_OF_TEN = range(23)  # in a float64


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _arrow_type(name: str, given: Any) -> Any:
    if isinstance(given, pa.DataType):
        return given
    try:
        return pa.type_for_alias(given) if isinstance(given, str) else pa.from_numpy_dtype(np.dtype(given))
    except ValueError:
        raise ValueError(
            f"there is no type {given!r} for the column {name!r}: give one of Arrow's, as int32, float64, string, "
            "date32 or timestamp[ms]"
        ) from None


def arrow_types(choices: Choices) -> dict[str, Any]:
    return {name: _arrow_type(name, given) for name, given in choices.types.items()}


def _plain_dictionary(chunk: Any, kind: Any) -> Any:
    """A null among its values goes to the codes, since some of Arrow's functions look only there."""
    codes, values = chunk.indices, chunk.dictionary.cast(kind)
    if values.null_count:
        codes = pc.if_else(values.is_valid().take(codes), codes, None)
    return pa.DictionaryArray.from_arrays(codes, values, ordered=chunk.type.ordered)


def plain(column: Any) -> Any:
    """In a layout that Arrow's functions take."""
    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    if pa.types.is_dictionary(column.type):
        kind = pa.large_string() if pa.types.is_string_view(column.type.value_type) else column.type.value_type
        chunks = [_plain_dictionary(chunk, kind) for chunk in column.chunks]
        return pa.chunked_array(chunks, pa.dictionary(column.type.index_type, kind, column.type.ordered))
    return column.cast(pa.large_string()) if is_text(column.type) else column


def _as_codes(column: Any, first_labels: Any, fill: list[Any]) -> tuple[Any, Meaning]:
    """Text gets its codes in ascending order, and a dictionary keeps its own."""
    is_dictionary = pa.types.is_dictionary(column.type)
    kind = column.type.value_type if is_dictionary else column.type
    values = pa.chunked_array([chunk.dictionary for chunk in column.chunks], kind) if is_dictionary else column
    own = pc.unique(pa.chunked_array([*values.chunks, pa.array(fill, kind)], kind)).drop_null()
    labels = pc.unique(pa.concat_arrays([pa.array([*first_labels], kind), own if is_dictionary else own.sort()]))
    codes = pc.index_in(values, labels, skip_nulls=True)
    if is_dictionary:
        chunks, start = [], 0
        for chunk in column.chunks:
            chunks += codes.slice(start, len(chunk.dictionary)).take(chunk.indices).chunks
            start += len(chunk.dictionary)
        codes = pa.chunked_array(chunks, codes.type)
    narrowest = next(each for each in (pa.int8(), pa.int16(), pa.int32()) if len(labels) <= 2 ** (each.bit_width - 1))
    return codes.cast(narrowest), Meaning(tuple(labels.to_pylist()))


def _unscaled(column: Any) -> Any:
    """A decimal's digits as an int64. Arrow raises if they do not fit."""
    wide = column.cast(pa.decimal128(38, column.type.scale))
    return pa.chunked_array([c.view(pa.decimal128(38, 0)) for c in wide.chunks], pa.decimal128(38, 0)).cast(pa.int64())


def _from_decimal(column: Any, is_exact: bool) -> tuple[Any, Meaning]:
    """Arrow's own cast may miss the nearest float64, and then `x <= 0.07` would leave 0.07 out."""
    scale = column.type.scale
    if is_exact:
        return _unscaled(column), Meaning(places=scale or None)
    if scale in _EXACT_POWERS_OF_TEN:
        try:
            return pc.divide(_unscaled(column).cast(pa.float64()), 10.0**scale), Meaning()
        except pa.ArrowInvalid:  # the digits are no exact float64
            pass
    return column.cast(pa.large_string()).cast(pa.float64()), Meaning()


def _from_time(column: Any) -> tuple[Any, Meaning]:
    kind = column.type
    if pa.types.is_date(kind):
        return column.cast(pa.date32()).cast(pa.int32()), Meaning(unit="datetime64[D]")
    unit = f"{'datetime64' if pa.types.is_timestamp(kind) else 'timedelta64'}[{kind.unit}]"
    return column.cast(pa.int32() if kind.bit_width == 32 else pa.int64()), Meaning(unit=unit)


def _converted(name: str, column: Any, wanted: Any, choices: Choices) -> tuple[Any, Meaning]:
    if wanted is not None:
        if pa.types.is_decimal(column.type) and pa.types.is_floating(wanted):
            column, _ = _from_decimal(column, False)
        column = plain(column.cast(wanted))
    kind = column.type
    if is_text(kind) or pa.types.is_dictionary(kind):
        return _as_codes(column, choices.labels.get(name, ()), [choices.fill[name]] if name in choices.fill else [])
    if name in choices.labels:
        raise ValueError(f"it holds {kind}, which has no labels")
    if pa.types.is_decimal(kind):
        return _from_decimal(column, choices.exact_decimals or kind.scale == 0)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _from_time(column)
    if pa.types.is_null(kind):
        return column.cast(pa.float64()), Meaning()
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column, Meaning()
    raise ValueError(f"it holds {kind}, which gpuprim has no numbers for: name the columns to read")


def _filler(value: Any, kind: Any, meaning: Meaning) -> Any:
    """Text is read as the column's values are, since a command line has nothing else."""
    number: Any
    if meaning.labels is not None:
        number = meaning.labels.index(value)
    else:
        number = value if isinstance(value, str) and meaning == Meaning() else number_for(value, meaning)
    if number is None:
        raise ValueError(f"it holds {meaning}, and cannot be filled with {value!r}")
    return pa.scalar(str(number) if type(number) is int and number >= 2**63 else number).cast(kind)


def as_numbers(name: str, column: Any, kept: Any, wanted: Any, choices: Choices) -> tuple[NDArray[Any], Meaning]:
    """`kept` says which rows to take, and `wanted` is a type. Either may be None."""
    try:
        numbers, meaning = _converted(name, column if kept is None else column.filter(kept), wanted, choices)
        if name in choices.fill:
            numbers = numbers.fill_null(_filler(choices.fill[name], numbers.type, meaning))
    except (ValueError, TypeError, NotImplementedError, decimal.InvalidOperation) as error:
        raise ValueError(f"the column {name!r}: {error}") from None
    if numbers.null_count:
        row = pc.index(numbers.is_null(), True).as_py()
        row = row if kept is None else pc.indices_nonzero(kept)[row].as_py()
        raise ValueError(
            f"the column {name!r} lacks a value (is null) in {numbers.null_count:,} of its rows, first in row "
            f"{row + 1:,}: give a value to fill them with (fill), or leave those rows out (drop_nulls)"
        )
    return np.asarray(numbers.to_numpy()), meaning
