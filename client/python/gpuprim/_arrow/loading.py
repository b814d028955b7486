"""From a file or an object to Arrow's table, and from that to columns of numbers."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from .choices import Choices
from .columns import arrow_types, as_numbers, plain
from .meaning import Column
from .text import read_csv

_STREAM_MARK = b"\xff\xff\xff\xff"
_OTHER_FORMATS = b"PK\3\4", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"\xfd7zXZ", b'{"', b"{\n", b"[{", b"[\n"


def _collect(batches: Any, schema: Any, rows: int | None, choices: Choices) -> Any:
    needed, kept = choices.needed(schema.names), []
    with choices.bar("reading", rows, " rows") as bar:
        for batch in batches:
            kept.append(batch.select(needed))
            bar.update(batch.num_rows)
    return pa.Table.from_batches(kept, pa.schema(map(schema.field, needed)))


def _read_stream(reader: Any, choices: Choices) -> Any:
    return _collect(reader, reader.schema, None, choices)


def _read_dataset(path: Path, kind: str, choices: Choices) -> Any:
    dataset = pyarrow.dataset.dataset(path, format=kind, partitioning="hive" if path.is_dir() else None)
    if not dataset.files:
        raise ValueError("the folder holds no Parquet file")
    batches = dataset.to_batches(columns=choices.needed(dataset.schema.names))
    return _collect(batches, dataset.schema, dataset.count_rows(), choices)


def _read_file(path: Path, choices: Choices) -> Any:
    """Its first bytes decide, but that a name such as .csv.gz tells of compression."""
    if path.is_dir():
        return _read_dataset(path, "parquet", choices)
    with pa.input_stream(path) as file:
        start = file.read(8)
    if start.startswith(b"PAR1") or path.suffix.lower() in (".parquet", ".pq"):
        return _read_dataset(path, "parquet", choices)
    if start.startswith(b"ARROW1"):
        return _read_dataset(path, "ipc", choices)
    if start.startswith(_STREAM_MARK):
        with pa.input_stream(path) as file:
            return _read_stream(pa.ipc.open_stream(file), choices)
    if start.startswith(_OTHER_FORMATS):
        raise ValueError("it is an archive, a workbook, compressed or JSON: save it as Parquet, Arrow or CSV")
    return read_csv(path, choices)


def _read(source: Any, choices: Choices) -> Any:
    if not isinstance(source, str | os.PathLike):
        is_pandas = hasattr(type(source), "itertuples")  # whose index is no column
        if hasattr(source, "__arrow_c_stream__") and not is_pandas:
            return _read_stream(pa.RecordBatchReader.from_stream(source), choices)
        table = pa.Table.from_pandas(source, preserve_index=False) if is_pandas else pa.table(source)
        return table.select(choices.needed(table.column_names))
    path = Path(source)
    if source != "-" and (path.is_file() or path.is_dir()):
        return _read_file(path, choices)
    # A pipe can be read only once, and Parquet is read from its end.
    with open(sys.stdin.fileno() if source == "-" else path, "rb", closefd=source != "-") as pipe:
        with tempfile.NamedTemporaryFile() as copy:
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            return _read_file(Path(copy.name), choices)


def load(source: Any, choices: Choices) -> Iterator[Column]:
    """Each column is converted when it is asked for. An error in a file starts with its name."""
    try:
        table, types = _read(source, choices), arrow_types(choices)
        columns = {name: plain(table[name]) for name in table.column_names}
        del table
        kept = None
        for name in choices.drop_nulls:
            kept = pc.is_valid(columns[name]) if kept is None else pc.and_(kept, pc.is_valid(columns[name]))
        wanted = [*dict.fromkeys(columns if choices.columns is None else choices.columns)]
        with choices.bar("uploading", len(wanted), " columns") as bar:
            for name in wanted:
                yield name, *as_numbers(name, columns.pop(name), kept, types.get(name), choices)
                bar.update()
    except (ValueError, pa.ArrowException) as error:
        if isinstance(error, MemoryError) or not isinstance(source, str | os.PathLike):
            raise
        raise ValueError(f"{'standard input' if source == '-' else os.fspath(source)}: {error}") from None
