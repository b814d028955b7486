"""Named columns on the device. Only reading them needs pyarrow."""

import decimal
import json
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Input, operand, require_same_shape
from ._arrow.choices import Choices
from ._arrow.meaning import Column, Meaning, number_for
from ._core import DeviceArray
from ._errors import NotFoundError
from ._sharing import attach, publish, unpublish

_FORMAT, _VERSION = "gpuprim table", 1

_known: dict[int, tuple[str, Meaning]] = {}  # by the id of each column that lives, which may outlast its table


class Table(Mapping[str, DeviceArray]):
    """Flat arrays of one length, by name. `read_table` makes one of a file."""

    def __init__(self, columns: Mapping[str, Input], *, labels: Mapping[str, Any] | None = None) -> None:
        """NumPy's dates and durations become integers. `labels` says what some columns' codes stand for."""
        self._columns: dict[str, DeviceArray] = {}
        self._meanings = dict.fromkeys(columns, Meaning())
        for name, column in columns.items():
            if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
                if np.isnat(column).any():
                    raise ValueError(f"the column {name!r} lacks a value (is NaT) in some rows")
                self._meanings[name] = Meaning(unit=column.dtype.name)
                column = column.astype(np.int32 if column.dtype.name == "datetime64[D]" else np.int64)
            self._columns[name] = operand(column)
        if not self._columns:
            raise ValueError("a table needs a column")
        for name, column in self._columns.items():
            if column.ndim != 1:
                raise ValueError(f"the column {name!r} has {column.ndim} axes, but must be flat")
            require_same_shape(column, next(iter(self._columns.values())), f"the column {name!r}")
        for name, given in (labels or {}).items():
            _ = self[name]
            self._meanings[name] = Meaning(tuple(given))
        self._make_known()

    def _make_known(self) -> None:
        for name, column in self._columns.items():
            is_new = id(column) not in _known
            if is_new:
                weakref.finalize(column, _known.pop, id(column), None)
            if is_new or self._meanings[name] != Meaning():
                _known[id(column)] = name, self._meanings[name]

    @classmethod
    def _uploaded(cls, columns: Iterable[Column]) -> "Table":
        arrays, meanings = {}, {}
        for name, values, meaning in columns:
            arrays[name], meanings[name] = operand(values), meaning
        table = cls(arrays)
        table._meanings = meanings
        table._make_known()
        return table

    def __getitem__(self, name: str) -> DeviceArray:
        if name not in self._columns:
            raise KeyError(f"there is no column {name!r}, only {', '.join(map(repr, self))}")
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        lines = [f"{name!r}: {self[name].dtype}, {meaning}" for name, meaning in self._meanings.items()]
        return "\n  ".join([f"gpuprim.Table of {self.rows:,} rows", *lines])

    @property
    def rows(self) -> int:
        return len(next(iter(self.values())))

    @property
    def labels(self) -> dict[str, tuple[Any, ...]]:
        """For each column of codes, what they stand for."""
        return {name: meaning.labels for name, meaning in self._meanings.items() if meaning.labels is not None}

    def encode(self, name: str, value: Any) -> Any:
        """The number that stands for a label, a date, a time or a decimal in this column."""
        _, meaning = self[name], self._meanings[name]
        if meaning.labels is not None:
            if value not in meaning.labels:
                some = ", ".join(map(repr, meaning.labels[:8])) + (", ..." if len(meaning.labels) > 8 else "")
                raise ValueError(f"the column {name!r} has no {value!r}, only {some}")
            return meaning.labels.index(value)
        if (number := number_for(value, meaning)) is None:
            raise ValueError(f"the column {name!r} holds {meaning}, and cannot hold {value!r} exactly")
        return number

    def decode(self, name: str, numbers: Input) -> NDArray[Any]:
        """Reads numbers that came from this column, as what they stand for."""
        _, meaning, values = self[name], self._meanings[name], np.asarray(numbers)
        if meaning == Meaning():
            return values
        if (values != (whole := values.astype(np.int64))).any():
            raise ValueError(f"the column {name!r} holds {meaning}, which are whole")
        if meaning.labels is not None:
            if (whole < 0).any():
                raise IndexError(f"the column {name!r} has no label for the code {whole.min()}")
            return np.array(meaning.labels, object)[whole]
        if meaning.places is not None:
            return np.asarray(np.frompyfunc(lambda n: decimal.Decimal(f"{n}e{-(meaning.places or 0)}"), 1, 1)(whole))
        return whole.astype(meaning.unit)

    def publish(self, name: str, *, mode: int = 0o600, group: int | None = None) -> None:
        """Publishes each column as NAME.COLUMN, and their description as NAME: all of them, or none."""
        columns = {column: meaning._asdict() for column, meaning in self._meanings.items()}
        described = {"format": _FORMAT, "version": _VERSION, "identity": os.urandom(8).hex(), "columns": columns}
        arrays: dict[str, Any] = {f"{name}.{column}": array for column, array in self.items()}
        arrays[name] = np.frombuffer(json.dumps(described, default=str).encode(), np.uint8)
        with ExitStack() as undo:
            for each, array in arrays.items():
                publish(each, array, mode=mode, group=group)
                undo.callback(unpublish, each)
            undo.pop_all()


def require_same_meaning(left: DeviceArray, right: DeviceArray) -> None:
    """Refuses to compare two tables' columns whose equal numbers stand for different things."""
    if id(left) not in _known or id(right) not in _known:
        return
    (name, ours), (other, theirs) = _known[id(left)], _known[id(right)]
    if ours.labels is not None and theirs.labels is not None:
        if any(a != b for a, b in zip(ours.labels, theirs.labels, strict=False)):
            raise ValueError(
                f"the columns {name!r} and {other!r} give their labels different codes: "
                f"read the second table with labels={{{other!r}: first.labels[{name!r}]}}"
            )
    elif ours != theirs:
        raise ValueError(f"the column {name!r} holds {ours}, and {other!r} {theirs}: read them with one type")


def _description(name: str) -> dict[str, Any]:
    array, described = attach(name), None
    if array.dtype == np.uint8 and array.ndim == 1:
        with suppress(ValueError):
            described = json.loads(np.asarray(array).tobytes())
    if not isinstance(described, dict) or described.get("format") != _FORMAT:
        raise ValueError(f"{name!r} is an array, and not a table")
    if described.get("version") != _VERSION:
        raise ValueError(f"the table {name!r} has version {described.get('version')}, and this gpuprim {_VERSION}")
    return described


def attach_table(name: str) -> Table:
    """A published table, with no copy. Work on it fuses, so nobody may write to its columns."""
    described = _description(name)
    columns = {column: attach(f"{name}.{column}", constant=True) for column in described["columns"]}
    if _description(name)["identity"] != described["identity"]:
        raise NotFoundError(f"the table {name!r} was removed while it was attached to")
    return Table._uploaded(
        (
            column,
            columns[column],
            Meaning(None if its["labels"] is None else tuple(its["labels"]), its["unit"], its["places"]),
        )
        for column, its in described["columns"].items()
    )


def unpublish_table(name: str) -> None:
    """Removes the names of a table. Those who have attached to it keep it."""
    columns = _description(name)["columns"]
    unpublish(name)
    for column in columns:
        with suppress(NotFoundError):
            unpublish(f"{name}.{column}")


def columns_of(source: Any, choices: Choices) -> Iterator[Column]:
    try:
        from ._arrow.loading import load
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"reading tables needs {error.name}: pip install 'gpuprim[tables]'") from error
    return load(source, choices)


def read_table(
    source: Any,
    columns: list[str] | None = None,
    *,
    fill: Mapping[str, Any] | None = None,
    drop_nulls: list[str] | None = None,
    types: Mapping[str, Any] | None = None,
    labels: Mapping[str, Any] | None = None,
    exact_decimals: bool = False,
    csv: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Table:
    """Uploads the columns of a Parquet, Arrow or CSV file, or of any object with Arrow's C interface. It needs pyarrow.

    Dates and times become integers, text becomes codes, and decimals become the nearest float64. A null is refused,
    unless `fill` has a value for its column, or `drop_nulls` names the column to leave such rows out.

    types           Arrow's types for some columns, as "float32" or "timestamp[ms]"; a value that changes is refused
    labels          for some columns, labels that get the first codes; another table's, to join with it
    exact_decimals  decimals become int64, in units of their last place
    csv             arguments of pyarrow's ReadOptions, ParseOptions and ConvertOptions, as {"delimiter": ";"}
    progress        a load that takes over a second shows a bar, if standard error is a terminal
    """
    wanted, dropped = ([each] if isinstance(each, str) else each for each in (columns, drop_nulls))
    choices = Choices(wanted, fill or {}, dropped or [], types or {}, labels or {}, exact_decimals, csv or {}, progress)
    return Table._uploaded(columns_of(source, choices))
