"""TPC-H's tables from `tpchgen-cli`, and DuckDB's answers to the queries."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

import gpuprim as gp

COLUMNS = {
    "customer": "c_custkey c_mktsegment",
    "orders": "o_orderkey o_custkey o_orderdate o_shippriority",
    "lineitem": "l_orderkey l_quantity l_extendedprice l_discount l_tax l_returnflag l_linestatus l_shipdate",
}

# Text and dates are given as the numbers that stand for them.
PRICING_SUMMARY = """
    SELECT dense_rank() OVER (ORDER BY l_returnflag) - 1, dense_rank() OVER (ORDER BY l_linestatus) - 1,
        sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
        avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
    FROM lineitem WHERE l_shipdate <= DATE '1998-09-02'
    GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus"""
SHIPPING_PRIORITY = """
    SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate - DATE '1970-01-01',
        o_shippriority
    FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
    GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, o_orderdate LIMIT 10"""
REVENUE_CHANGE = """
    SELECT sum(l_extendedprice * l_discount) FROM lineitem
    WHERE year(l_shipdate) = $1 AND l_discount * 100 BETWEEN $2 - 1 AND $2 + 1 AND l_quantity < 24"""


def generate(folder: Path, scale: float) -> None:
    program = Path(sysconfig.get_path("scripts")) / "tpchgen-cli"
    subprocess.run([program, "parquet", f"-s{scale}", f"--tables={','.join(COLUMNS)}", "-o", folder], check=True)


def load(folder: Path, name: str) -> gp.Table:
    return gp.read_table(folder / f"{name}.parquet", COLUMNS[name].split())


def answer(folder: Path, sql: str, *parameters: Any) -> NDArray[Any]:
    with duckdb.connect() as database:
        for name in COLUMNS:
            database.read_parquet(str(folder / f"{name}.parquet")).create_view(name)
        return np.array(database.execute(sql, parameters).fetchall(), np.float64)
