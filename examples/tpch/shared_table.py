"""14 processes query one published copy of TPC-H's largest table. Usage: shared_table.py [SCALE-FACTOR]"""

import functools
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import gpuprim as gp
from tpch_queries import revenue_change

WORKERS = 14

attached = functools.cache(gp.attach_table)  # once in each worker, with no copy


def query(name: str, year: int, percent: int) -> float:
    return float(revenue_change(attached(name), year, percent))


def main() -> None:
    name, questions = (
        f"lineitem-{os.getpid()}",
        [(year, percent) for year in range(1993, 1998) for percent in range(2, 10)],
    )
    # The workers are forked before pyarrow and DuckDB have started threads, and need neither.
    with multiprocessing.get_context("fork").Pool(WORKERS) as pool, tempfile.TemporaryDirectory() as temporary:
        import tpch_data

        folder = Path(temporary)
        tpch_data.generate(folder, float(sys.argv[1]) if sys.argv[1:] else 0.01)
        tpch_data.load(folder, "lineitem").publish(name)
        try:
            answers = pool.starmap(functools.partial(query, name), questions, chunksize=1)
        finally:
            gp.unpublish_table(name)
        for (year, percent), cost in zip(questions, answers, strict=True):
            print(f"discounts of about {percent}% cost {cost:,.2f} in {year}")
            np.testing.assert_allclose(cost, tpch_data.answer(folder, tpch_data.REVENUE_CHANGE, year, percent), 1e-12)
    print("DuckDB agrees")


main()
