"""Columns from files, in Python and on the command line."""

import datetime
import fcntl
import gzip
import io
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

import gpuprim as gp

SALES = pa.table(
    {
        "day": pa.array([datetime.date(2024, 3, 1), datetime.date(1969, 12, 31), datetime.date(2024, 3, 1)]),
        "city": ["Oslo", 'São "P",\nBR', "NA"],
        "price": [2.5, float("nan"), -1.0],
        "id": [2**62 + 1, -3, 0],
        "paid": [True, False, True],
    }
)
CSV = "day,city,price\n2024-03-01,Oslo,2.5\n2024-03-02,Lima,4.25\n2024-03-02,Oslo,8\n"


def assert_is_sales(table):
    assert [*table] == SALES.column_names and table.rows == 3
    assert table["day"].tolist() == [19783, -1, 19783] and table["day"].dtype == np.int32
    assert table["city"].tolist() == [1, 2, 0] and table["city"].dtype == np.int8
    assert table.labels == {"city": ("NA", "Oslo", 'São "P",\nBR')}
    np.testing.assert_equal(table["price"].numpy(), [2.5, np.nan, -1])
    assert (table["id"].tolist(), table["paid"].tolist()) == ([2**62 + 1, -3, 0], [True, False, True])


def write_ipc(new):
    def write(table, path):
        with new(str(path), table.schema) as writer:
            writer.write_table(table, 2)

    return write


def write_parts(table, folder):
    folder.mkdir()
    for number, part in enumerate((table[:1], table[1:])):
        pa.parquet.write_table(part, folder / f"{number}.parquet")


def write_gzip(table, path):
    with gzip.open(path, "wb") as file:
        pa.csv.write_csv(table, file)


WRITERS = {
    "a.parquet": pa.parquet.write_table,
    "parquet-by-another-name": pa.parquet.write_table,
    "folder": write_parts,
    "a.arrow": write_ipc(pa.ipc.new_file),
    "a.arrows": write_ipc(pa.ipc.new_stream),
    "a.csv": pa.csv.write_csv,
    "a.csv.gz": write_gzip,
    "a.tsv": lambda table, path: pa.csv.write_csv(table, path, pa.csv.WriteOptions(delimiter="\t")),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_columns(name, tmp_path):
    WRITERS[name](SALES, tmp_path / name)
    assert_is_sales(gp.read_table(tmp_path / name))
    assert [*gp.read_table(tmp_path / name, ["id", "day"], fill={"price": 0}, drop_nulls=["paid"])] == ["id", "day"]
    with pytest.raises(ValueError, match="no column 'Price', only 'day', 'city'"):
        gp.read_table(tmp_path / name, ["Price"])


@pytest.mark.parametrize("make", [pa.table, pa.Table.to_pydict, polars.from_arrow, duckdb.from_arrow])
def test_other_libraries_hand_their_tables_over(make):
    assert_is_sales(gp.read_table(make(SALES)))


def test_a_frame_of_pandas_keeps_the_codes_of_its_categories():
    sizes = pd.Categorical(["big", "small", "big"], ["small", "medium", "big"])
    table = gp.read_table(pd.DataFrame({"size": sizes}, index=[5, 9, 2]))
    assert ([*table], table["size"].tolist(), table.labels["size"]) == (["size"], [2, 0, 2], ("small", "medium", "big"))


def test_chunks_with_dictionaries_of_their_own_get_one():
    chunks = [pa.array(["b", "a"]).dictionary_encode(), pa.array(["c", None, "b"]).dictionary_encode("encode")]
    source = pa.table({"x": pa.chunked_array(chunks)})
    table = gp.read_table(source, fill={"x": "?"})
    assert table.decode("x", table["x"]).tolist() == ["b", "a", "c", "?", "b"]
    assert gp.read_table(source, drop_nulls=["x"])["x"].tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize("kind", [pa.decimal128(15, 2), pa.decimal256(50, 2), pa.decimal64(15, 2)])
def test_decimals_become_the_nearest_float_or_exact_integers(kind):
    cents = range(-3000, 3000)
    source = {"x": pa.array([Decimal(n).scaleb(-2) for n in cents], kind)}
    assert gp.read_table(source)["x"].tolist() == [n / 100 for n in cents]
    exact = gp.read_table(source, exact_decimals=True)
    assert exact["x"].tolist() == [*cents]
    assert (exact.encode("x", 0.07), exact.decode("x", [7]).tolist()) == (7, [Decimal("0.07")])


def test_long_decimals_keep_what_their_type_can():
    long = Decimal("123456789012345678901.000000007")
    table = gp.read_table({"x": [long], "id": [Decimal(2**62 + 1)]})
    assert (table["x"].item(), table["id"].item()) == (float(long), 2**62 + 1)
    with pytest.raises(ValueError, match="the column 'x'"):
        gp.read_table({"x": [long]}, exact_decimals=True)


def test_times_are_integers_in_their_own_unit():
    moment = datetime.datetime(1970, 1, 1, 1, 0, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))
    values = {"at": moment, "clock": datetime.time(0, 1), "took": datetime.timedelta(seconds=3)}
    types = {"at": pa.timestamp("ms", "+01:00"), "clock": pa.time32("s"), "took": pa.duration("ns")}
    table = gp.read_table({name: pa.array([values[name]], types[name]) for name in values})
    assert [table[name].item() for name in values] == [2000, 60, 3 * 10**9]
    assert [table.encode(name, value) for name, value in values.items()] == [2000, 60, 3 * 10**9]
    assert table.decode("at", table["at"])[0] == np.datetime64("1970-01-01T00:00:02")
    with pytest.raises(ValueError, match="cannot hold"):
        table.encode("at", "1970-01-01T00:00:00.0005")


@pytest.mark.parametrize(
    ("value", "filler", "filled"),
    [(1, -1, -1), (1.5, "inf", np.inf), (True, False, False), ("b", "a", 0), (datetime.date.min, "1970-01-03", 2)],
)
def test_nulls_are_refused_filled_or_dropped_by_name(value, filler, filled):
    source = {"n": [1, 2, 3], "x": [value, None, value]}
    with pytest.raises(ValueError, match="the column 'x' lacks a value .* in 1 of its rows, first in row 2"):
        gp.read_table(source)
    assert gp.read_table(source, fill={"x": filler})["x"].tolist()[1] == filled
    assert gp.read_table(source, ["n"], drop_nulls=["x"])["n"].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("column", "options"),
    [([1, None], {"fill": {"x": 0.5}}), ([300], {"types": {"x": "int8"}}), ([[1]], {}), ([1], {"types": {"x": "i"}})],
)
def test_what_would_change_a_value_names_the_column(column, options):
    with pytest.raises(ValueError, match="the column 'x'"):
        gp.read_table({"x": column}, **options)


def test_a_quote_that_is_never_closed_takes_no_rows_unseen(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text('id,note\n1,fine\n2,"open\n3,next\n')
    for columns in None, ["id"]:
        with pytest.raises(ValueError, match="'note' opens a quote in row 2 that is never closed"):
            gp.read_table(path, columns)
    assert gp.read_table(path, csv={"quote_char": False}).rows == 3
    for last in '"two\nlines"', "plain":
        path.write_text(f'id,note\n1,a nail of 5" length\n2,{last}\n')
        assert gp.read_table(path)["id"].tolist() == [1, 2]


def test_two_tables_join_on_text_only_with_the_same_codes():
    first, cities = gp.read_table({"city": ["Oslo", "Lima"]}), {"town": ["Bern", "Oslo"]}
    second = gp.read_table(cities)
    with pytest.raises(ValueError, match="give their labels different codes"):
        gp.join(first["city"], second["town"])
    with pytest.raises(ValueError, match="give their labels different codes"):
        gp.join(first["city"], gp.read_table(cities)["town"])  # whose table is gone
    second = gp.read_table(cities, labels={"town": first.labels["city"]})
    assert [each.tolist() for each in gp.join(first["city"], second["town"])] == [[0], [1]]
    times = gp.Table({"day": np.array([1], "datetime64[D]"), "second": np.array([1], "datetime64[s]")})
    with pytest.raises(ValueError, match="read them with one type"):
        gp.isin(times["day"], times["second"])


@pytest.mark.parametrize(
    ("text", "encoding", "words", "options"),
    [
        (CSV.replace("\n", "\r\n") + "\r\n", "utf-8-sig", None, {}),
        (CSV.replace("\n", ",\n"), "utf-8", None, {}),
        ("Sales,,\n" + CSV, "utf-8", "skip_rows", {"skip_rows": 1}),
        (CSV.replace(",", ";"), "utf-8", "give the delimiter ';'", {"delimiter": ";"}),
        (CSV.replace(",", ";").replace(".", ","), "utf-8", "delimiter", {"delimiter": ";", "decimal_point": ","}),
        ("Sales\n" + CSV, "utf-8", "skip_rows", {"skip_rows": 1}),
        (CSV.split("\n", 1)[1], "utf-8", "column_names", {"column_names": ["day", "city", "price"]}),
        (CSV.replace("Oslo", "Ørje"), "cp1252", "encoding", {"encoding": "cp1252"}),
        (CSV, "utf-16", "encoding", {"encoding": "utf-16"}),
        (CSV.replace("2024-03-0", "03/2024/"), "utf-8", "'03/2024/1' in row 1", {"timestamp_parsers": ["%m/%Y/%d"]}),
        (CSV + "?,Lima,?\n", "utf-8", r"'\?' in row 4", {"null_values": ["?"]}),
    ],
)
def test_csv_as_people_save_it_is_read_or_refused_with_the_fix(text, encoding, words, options, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(text.encode(encoding))
    if words:
        with pytest.raises(ValueError, match=f"a.csv: .*{words}"):
            gp.read_table(path)
    table = gp.read_table(path, csv=options, drop_nulls=["day"])
    assert (table["price"].tolist(), table["city"].tolist()) == ([2.5, 4.25, 8], [1, 0, 1])
    assert table["day"].tolist()[1] == table.encode("day", "2024-03-02")


@pytest.mark.parametrize("cells", ["1.200 7", "$5 $6", "5\u00a0% 7", "1,5 2"])
def test_csv_never_takes_a_doubtful_number_for_another_or_for_text(cells, tmp_path):
    (path := tmp_path / "a.csv").write_text("x;y\n" + "".join(f"{cell};1\n" for cell in cells.split(" ")), "utf-8")
    with pytest.raises(ValueError, match="the column 'x' .* in row 1.*decimal_point"):
        gp.read_table(path, csv={"delimiter": ";"})


def test_an_empty_line_of_one_column_is_a_null(tmp_path):
    (path := tmp_path / "a.csv").write_text("x\n1\n\n3\n")
    assert gp.read_table(path, fill={"x": 0})["x"].tolist() == [1, 0, 3]


@pytest.mark.parametrize(
    "contents",
    [b'{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', b"PK\3\4\x14", gzip.compress(b"a\n1\n")],
    ids=["json", "zip", "gzip"],
)
def test_other_formats_are_not_taken_for_csv(contents, tmp_path):
    (path := tmp_path / "a").write_bytes(contents)
    with pytest.raises(ValueError, match="save it as Parquet, Arrow or CSV"):
        gp.read_table(path)


def test_csv_never_rounds_an_integer(tmp_path):
    (path := tmp_path / "a.csv").write_text(f"id,far\n{2**64 - 1},1e300\n")
    with pytest.raises(ValueError, match="the column 'id' has integers that float64 would round"):
        gp.read_table(path)
    assert [each.item() for each in gp.read_table(path, types={"id": "uint64"}).values()] == [2**64 - 1, 1e300]


def test_a_table_is_published_whole_or_not_at_all():
    table = gp.read_table(SALES)
    gp.publish("sales.id", [1, 2])
    with pytest.raises(gp.Error):
        table.publish("sales")
    assert [entry.name for entry in gp.published()] == ["sales.id"]
    with pytest.raises(ValueError, match="not a table"):
        gp.attach_table("sales.id")
    gp.unpublish("sales.id")
    table.publish("sales")
    attached = gp.attach_table("sales")
    gp.unpublish_table("sales")
    assert not gp.published()
    assert_is_sales(attached)
    assert attached.encode("day", "1970-01-02") == 1
    assert len(gp.explain((attached["price"] * 2 + attached["id"]).sum())) == 1


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "gpuprim._table_command", *arguments], capture_output=True, **options)


def test_the_command_line_takes_columns_from_files_and_pipes(tmp_path):
    pa.parquet.write_table(SALES, path := tmp_path / "a.parquet")
    assert np.load(io.BytesIO(command("get", "-", "id", input=path.read_bytes()).stdout)).tolist() == [2**62 + 1, -3, 0]
    assert (
        command("show", path, "day", "city").stdout
        == b"day\tint32\t3\tdatetime64[D]\ncity\tint8\t3\tcodes of 3 labels\n"
    )
    assert not command("put", "sales", path).returncode
    assert_is_sales(gp.attach_table("sales"))
    listed = command("labels", "-", "to", "--labels", "to=sales:city", input=b"to\nBern\nOslo\n").stdout
    assert json.loads(listed) == ["NA", "Oslo", 'São "P",\nBR', "Bern"]
    assert not command("rm", "sales").returncode and not gp.published()
    refused = command("get", "-", "b", input=b"a,b\n1,\n2,3\n")
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert b"standard input: the column 'b' lacks a value" in refused.stderr and b"--fill" in refused.stderr


def test_progress_shows_only_on_a_terminal(tmp_path, monkeypatch, capsys):
    (path := tmp_path / "a.csv").write_text(CSV)
    monkeypatch.setattr("gpuprim._arrow.choices.PROGRESS_DELAY_S", 0)
    gp.read_table(path)
    assert not capsys.readouterr().err
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with open(terminal, "w") as stream, open(screen, "rb"), monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        gp.read_table(path)
        assert select.select([screen], [], [], 5)[0] and b"reading" in os.read(screen, 4096)
