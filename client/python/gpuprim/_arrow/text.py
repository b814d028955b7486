"""CSV, by pyarrow. What that would misread without a word is refused here, with the option that settles it."""

import io
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .choices import Choices
from .columns import arrow_types, is_text
from .meaning import printable

_NULLS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N"]  # among numbers; nan is a float
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LIKE_A_NUMBER = (
    rf"(?i)^[^\pL\pN]*(({_MONTH}|usd|eur)[^\pL\pN]+)?\pN([^\pL]|[et]\W?\pN|{_MONTH}|([ap]m|z| \pL{{1,3}})$)*$"
)
_NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"
_LONG_INTEGER = r"^\s*[-+]?\d{16,}\s*$"
_THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$"
_SAMPLE_ROWS = 1 << 16


def _options(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    is_tsv = ".tsv" in (suffix.lower() for suffix in path.suffixes)
    left = {"delimiter": "\t" if is_tsv else ",", "newlines_in_values": True, "null_values": _NULLS} | given
    kinds = {"read": pa.csv.ReadOptions, "parse": pa.csv.ParseOptions, "convert": pa.csv.ConvertOptions}
    options = {
        f"{stage}_options": kind(**{key: left.pop(key) for key in [*left] if hasattr(kind, key)})
        for stage, kind in kinds.items()
    }
    if left:
        raise ValueError(f"pyarrow has no CSV option {next(iter(left))!r}")
    return options


class _Watched(io.RawIOBase):
    """A file that shows its progress, and notices a quote that may never be closed."""

    def __init__(self, file: Any, bar: Any, quote: bytes) -> None:
        self._file, self._bar, self._quote, self._quotes, self._last = file, bar, quote, 0, b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data: bytes = self._file.read(None if size < 0 else size)
        self._bar.update(len(data))
        if self._quote and self._quote in data:
            self._quotes += data.count(self._quote)
        self._last = data.rstrip(b"\r\n\0")[-1:] or self._last
        return data

    def may_end_in_quotes(self) -> bool:
        return self._quotes % 2 == 1 and self._last != self._quote


def _read(path: Path, given: dict[str, Any], choices: Choices) -> tuple[Any, bool]:
    """The table, and whether the file may end inside quotes."""
    options = _options(path, given)
    with pa.input_stream(path) as file, choices.bar("reading", file.size() if file.seekable() else None, "B") as bar:
        watched = _Watched(file, bar, (options["parse_options"].quote_char or "").encode())
        return pa.csv.read_csv(watched, **options), watched.may_end_in_quotes()


def _read_as_text(name: str, path: Path, choices: Choices) -> Any:
    return _read(path, {**choices.csv, "include_columns": [name], "column_types": {name: pa.string()}}, choices)[0][0]


def _check_last_cell(name: str, path: Path, choices: Choices) -> None:
    """A quote that is left open in the last column takes all later rows into its cell."""
    column = _read_as_text(name, path, choices)
    if len(column) and re.search(r"[\r\n]", column[-1].as_py() or ""):
        raise ValueError(
            f"the column {name!r} opens a quote in row {len(column):,} that is never closed: mend it, or give "
            "quote_char if quotes are plain text"
        )


def _names(path: Path, choices: Choices) -> list[str]:
    """Only the header matters here, so a row that does not suit it is left for later."""
    with pa.csv.open_csv(path, **_options(path, {"invalid_row_handler": lambda _: "skip", **choices.csv})) as reader:
        names: list[str] = reader.schema.names
    if "column_names" in choices.csv or choices.csv.get("autogenerate_column_names"):
        return names
    if len(names) == 1 and "delimiter" not in choices.csv and (found := re.search(r"[;|\t,]", names[0])):
        raise ValueError(f"its first line is the one name {names[0]!r}: give the delimiter {found[0]!r}")
    if names.count("") > 1 and choices.columns is None:
        raise ValueError(
            "its first line names only some columns: give skip_rows if it is a title, or name those to read"
        )
    if any(re.match(_NUMBER, name) for name in names) and "skip_rows" not in choices.csv:
        raise ValueError(
            f"its first line has a number among the names {', '.join(map(repr, names))}: give column_names if that "
            "line is data, or else skip_rows=0"
        )
    return names


def _first(column: Any, marks: Any) -> str:
    row = pc.index(marks, True).as_py()
    return f"{column[row].as_py()!r} in row {row + 1:,}"


def _check_text(name: str, column: Any) -> None:
    """One cell that is no number makes a column text, and a sum of its codes would look like a result."""
    sample = column.slice(0, _SAMPLE_ROWS)
    sample = sample.filter(pc.invert(pc.is_in(sample, pa.array(_NULLS))))
    if not len(sample) or 2 * (pc.sum(pc.match_substring_regex(sample, _LIKE_A_NUMBER)).as_py() or 0) < len(sample):
        return
    is_plain = pc.match_substring_regex(column, _NUMBER + r"|^\d{4}-\d\d-\d\d$")
    is_odd = pc.invert(pc.or_(is_plain, pc.is_in(column, pa.array(_NULLS))))
    example = _first(column, is_odd) if pc.any(is_odd).as_py() else "a mixture"
    raise ValueError(
        f"the column {name!r} looks like numbers or dates, but has {example}: give it the type string if it is text, "
        "or else give decimal_point, timestamp_parsers or null_values"
    )


def _check_floats(name: str, floats: Any, path: Path, choices: Choices) -> None:
    """Reads them again as text, if they may have been integers."""
    may_group = choices.csv.get("delimiter") == ";" and "decimal_point" not in choices.csv
    if not may_group and not (pc.max(pc.abs(floats)).as_py() or 0) >= 2**53:
        return
    column = _read_as_text(name, path, choices)
    is_grouped = pc.match_substring_regex(column, _THOUSANDS)
    if may_group and pc.any(is_grouped).as_py() and is_grouped.equals(pc.match_substring(column, ".")):
        raise ValueError(
            f"the column {name!r} has {_first(column, is_grouped)}, whose point may mark thousands: give decimal_point"
        )
    is_long = pc.match_substring_regex(column, _LONG_INTEGER)
    if any(float(text) != int(text) for text in column.filter(is_long).to_pylist()):
        raise ValueError(
            f"the column {name!r} has integers that float64 would round, and {_first(column, is_long)} is the first "
            "long one: give it the type uint64, string or float64"
        )


def read_csv(path: Path, choices: Choices) -> Any:
    try:
        types = dict.fromkeys(choices.labels, pa.string()) | arrow_types(choices)
        names = _names(path, choices)
        if len(names) == 1:  # an empty line is then an empty cell
            choices = choices._replace(csv={"ignore_empty_lines": False, **choices.csv})
        needed = choices.needed(names)
        table, is_suspect = _read(path, {**choices.csv, "include_columns": needed, "column_types": types}, choices)
        if is_suspect:
            _check_last_cell(names[-1], path, choices)
    except UnicodeError:
        raise ValueError("it is not Parquet, Arrow, or CSV in UTF-8: give the encoding, if it is CSV") from None
    except pa.ArrowInvalid as error:
        shown = printable(error)
        advice = ": if it has a title or another delimiter, give skip_rows or delimiter" if "Expected" in shown else ""
        raise ValueError(shown + advice) from None
    for name in needed:
        column = table[name]
        if name in types:
            continue
        if not name and pa.types.is_null(column.type):  # every line ends with the delimiter
            table = table.drop_columns(name)
        if pa.types.is_binary(column.type):
            raise ValueError(f"the column {name!r} is not UTF-8: give the encoding, such as cp1252")
        if is_text(column.type):
            _check_text(name, column)
        elif pa.types.is_floating(column.type):
            _check_floats(name, column, path, choices)
    return table
