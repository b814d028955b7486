"""The examples of examples/tpch, at a tiny scale. They check their results against DuckDB."""

import re
import subprocess
import sys

import pytest

from daemons import PROGRAM, ROOT
from support import no_wait

FOLDER = ROOT / "examples/tpch"


@pytest.mark.parametrize("name", ["three_queries", "shared_table"])
def test_duckdb_agrees(name):
    output = subprocess.check_output([sys.executable, "-B", FOLDER / f"{name}.py"], text=True, timeout=120)
    assert output.endswith("DuckDB agrees\n")


def reads_so_far():
    metrics = subprocess.check_output([PROGRAM.parent / "gpuprim", "metrics"], text=True)
    return sum(map(int, re.findall(r'^gpuprim_requests_total\{.*kind="(?:read|wait)"\} (\d+)$', metrics, re.M)))


def test_a_query_waits_at_most_twice(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    import tpch_data
    from tpch_queries import fetch, pricing_summary, revenue_change, shipping_priority

    tpch_data.generate(tmp_path, 0.001)
    tables = [tpch_data.load(tmp_path, name) for name in tpch_data.COLUMNS]
    for waits, query in (
        (1, lambda: len(fetch(pricing_summary(tables[2])))),
        (2, lambda: len(fetch(shipping_priority(*tables)))),
        (1, lambda: float(revenue_change(tables[2]))),
    ):
        before = reads_so_far()
        assert query() > 0
        assert reads_so_far() - before == waits
    with no_wait():
        pricing_summary(tables[2])
        revenue_change(tables[2])
