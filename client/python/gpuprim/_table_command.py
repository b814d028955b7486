"""`gpuprim-table`, which brings the columns of Parquet, Arrow and CSV files to the command line."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ._arrow.choices import Choices
from ._arrow.meaning import Column, printable
from ._errors import Error
from ._tables import Table, attach_table, columns_of, unpublish_table


def _pair(text: str) -> tuple[str, str]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"{text!r} lacks an =")
    name, _, value = text.partition("=")
    return name, value


def _csv_option(text: str) -> tuple[str, Any]:
    name, value = _pair(text)
    if name in ("column_names", "null_values", "true_values", "false_values", "timestamp_parsers"):
        return name, value.split(",")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, "\t" if value == "\\t" else value


def _parser() -> argparse.ArgumentParser:
    reading = argparse.ArgumentParser(add_help=False)
    for option, kind, argument, purpose in (
        ("--fill", _pair, "COLUMN=VALUE", "put this value where the column is null"),
        ("--drop-nulls", str, "COLUMN", "leave out the rows where the column is null"),
        ("--type", _pair, "COLUMN=TYPE", "read the column as this type of Arrow's, such as float32 or string"),
        ("--labels", _pair, "COLUMN=TABLE:COLUMN", "give text the codes that it has in a published table"),
        ("--csv", _csv_option, "OPTION=VALUE", "an option of pyarrow's, such as 'delimiter=;' or skip_rows=2"),
    ):
        reading.add_argument(option, type=kind, metavar=argument, action="append", default=[], help=purpose)
    reading.add_argument("--exact-decimals", action="store_true", help="as i64, in units of their last place")

    parser = argparse.ArgumentParser("gpuprim-table", description="Read columns from Parquet, Arrow and CSV files.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for run, arguments in (
        (show, "file columns"),
        (get, "file column"),
        (labels, "file column"),
        (put, "name file columns"),
        (rm, "name"),
    ):
        parents = [reading] if "file" in arguments else []
        command = commands.add_parser(run.__name__, parents=parents, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        for argument in arguments.split():
            many = {"nargs": "*", "default": []} if argument == "columns" else {}
            command.add_argument(argument, metavar=argument.upper().rstrip("S"), **many)  # type: ignore[arg-type]
        if run is put:
            command.add_argument(
                "--mode", type=lambda text: int(text, 8), default=0o600, help="in octal, as for a file"
            )
    return parser


def _columns(options: argparse.Namespace, names: list[str]) -> Iterator[Column]:
    shared = {}
    for name, source in options.labels:
        table, _, column = source.partition(":")
        if (found := attach_table(table).labels.get(column)) is None:
            raise ValueError(f"the table {table!r} has no column {column!r} with labels")
        shared[name] = found
    fill, types, csv = map(dict, (options.fill, options.type, options.csv))
    choices = Choices(names or None, fill, options.drop_nulls, types, shared, options.exact_decimals, csv, True)
    return columns_of(options.file, choices)


def show(options: argparse.Namespace) -> None:
    """List the columns of FILE: each one's name, type and length, and what its numbers stand for."""
    for name, values, meaning in [*_columns(options, options.columns)]:
        print(printable(name), values.dtype, len(values), meaning, sep="\t")


def get(options: argparse.Namespace) -> None:
    """Write a column to standard output, as .npy, or as text to a terminal."""
    ((_, values, _),) = _columns(options, [options.column])
    if sys.stdout.isatty():
        print(*values.tolist(), sep="\n")
    else:
        np.lib.format.write_array_header_1_0(sys.stdout.buffer, np.lib.format.header_data_from_array_1_0(values))
        sys.stdout.buffer.write(np.ascontiguousarray(values).data)


def labels(options: argparse.Namespace) -> None:
    """Print the labels of a column, as a JSON list in the order of their codes."""
    ((name, _, meaning),) = _columns(options, [options.column])
    if meaning.labels is None:
        raise ValueError(f"the column {name!r} holds {meaning}, which have no labels")
    print(json.dumps(meaning.labels, default=str))


def put(options: argparse.Namespace) -> None:
    """Publish the columns of FILE as the table NAME. Other commands find each as @NAME.COLUMN."""
    Table._uploaded(_columns(options, options.columns)).publish(options.name, mode=options.mode)


def rm(options: argparse.Namespace) -> None:
    """Remove a published table."""
    unpublish_table(options.name)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    options = _parser().parse_args()
    try:
        options.run(options)
        sys.stdout.flush()
    except (Error, ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        words = str(error).replace("(fill)", "(--fill)").replace("(drop_nulls)", "(--drop-nulls)")
        sys.exit(f"gpuprim-table: {printable(words)}")
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    main()
