#!/usr/bin/env python3
"""Times a join and TPC-H's queries 1, 3 and 6 against PyTorch and CuPy. Prints one JSON object a line.

It starts its own daemon. Each call is waited for, and a query's time includes reading its rows. Results are checked
against every peer's. A row that fails is named on standard error, the others go on, and the exit status is 1.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import gpuprim as gp
import query_peers as peers
from array_sides import Cupy, Gpuprim, Pytorch, Side
from query_peers import day
from timing import Contender, measure, print_result

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples/tpch"))
import tpch_queries  # noqa: E402

PEERS: dict[str, Callable[[], Side]] = {"pytorch": Pytorch, "cupy": Cupy}
LABELS = {
    "c_mktsegment": ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"],
    "l_returnflag": ["A", "N", "R"],
    "l_linestatus": ["F", "O"],
}


def make_columns(scale: float) -> list[dict[str, Any]]:
    """Customers, orders and their lines, by the rules of TPC-H's clause 4.2.3, in the types that read_table gives."""
    draw, today = gp.random.default_rng(1).integers, day("1995-06-17")
    customers, orders = int(150_000 * scale), int(1_500_000 * scale)
    customer = {"c_custkey": gp.arange(1, customers + 1), "c_mktsegment": draw(0, 5, customers, np.int8)}
    numbers, buyers = gp.arange(1, orders + 1), draw(0, customers * 2 // 3, orders)
    order = {
        "o_orderkey": numbers // 8 * 32 + numbers % 8,
        "o_custkey": buyers // 2 * 3 + buyers % 2 + 1,  # every third customer buys nothing
        "o_orderdate": draw(day("1992-01-01"), day("1998-12-31") - 150, orders, np.int32),
        "o_shippriority": gp.zeros(orders, np.int32),
    }
    of_line = gp.repeat(gp.arange(orders), draw(1, 8, orders))
    lines = len(of_line)
    ship = order["o_orderdate"][of_line] + draw(1, 122, lines, np.int32)
    quantity, part = draw(1, 51, lines), draw(1, int(200_000 * scale) + 1, lines)
    is_received = ship + draw(1, 31, lines, np.int32) <= today
    lineitem = {
        "l_orderkey": order["o_orderkey"][of_line],
        "l_quantity": quantity.astype(np.float64),
        "l_extendedprice": quantity * (90_000 + part // 10 % 20_001 + 100 * (part % 1000)) / 100,
        "l_discount": draw(0, 11, lines) / 100,
        "l_tax": draw(0, 9, lines) / 100,
        "l_returnflag": gp.where(is_received, 2 * draw(0, 2, lines, np.int8), 1),
        "l_linestatus": (ship > today).astype(np.int8),
        "l_shipdate": ship,
    }
    return [{name: x.numpy() for name, x in columns.items()} for columns in (customer, order, lineitem)]


def as_table(columns: dict[str, Any]) -> gp.Table:
    dated = {name: x.astype("datetime64[D]") if name.endswith("date") else x for name, x in columns.items()}
    return gp.Table(dated, labels={name: LABELS[name] for name in columns if name in LABELS})


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.ours = Gpuprim(options.programs, folder, "cpu" if options.rehearse else "cuda", os.sched_getaffinity(0))
        self.options = options

    @cached_property
    def peers(self) -> dict[str, Side]:
        if self.options.rehearse:
            return {"numpy": Side()}
        return {name: make() for name, make in PEERS.items() if self.options.peer in (None, name)}

    @cached_property
    def columns(self) -> list[dict[str, Any]]:
        return make_columns(0.01 if self.options.rehearse else 10)

    @cached_property
    def tables(self) -> list[gp.Table]:
        return [*map(as_table, self.columns)]

    @cached_property
    def peer_columns(self) -> dict[str, dict[str, Any]]:
        host = {name: column for table in self.columns for name, column in table.items()}
        return {peer: {name: side.upload(x) for name, x in host.items()} for peer, side in self.peers.items()}

    def time(self, side: Side, call: Callable[[], Any]) -> tuple[float, Any]:
        def waited() -> Any:
            result = call()
            side.wait(result)
            return result

        contender = Contender(waited, lambda _: None)
        waited()
        side.warm(contender)
        return measure(contender, False)

    def diagnosis(self, call: Callable[[], Any]) -> dict[str, Any]:
        with gp.profile(show=False) as profile:
            self.ours.wait(call())
        lines = [" ".join(line.split()) for line in str(profile).splitlines()[2:]]
        return {"device_us": round(sum(row.seconds for row in profile.rows) * 1e6, 1), "profile": lines}

    def report(self, row: str, seconds: float, theirs: dict[str, float], more: dict[str, Any]) -> None:
        each = {f"{name}_us": round(peer * 1e6, 1) for name, peer in theirs.items()}
        print_result(
            row, self.options.peer or "best-eager", seconds, min(theirs.values()), self.ours.device, **each, **more
        )

    def join(self, row: str) -> None:
        """The keys are spread over all of i64, and each right one is drawn from the left ones."""
        count, random = 1 << (12 if self.options.rehearse else 24), gp.random.default_rng(2)
        distinct = gp.unique(random.integers(-(2**63), 2**63 - 1, count + count // 8))
        left = random.permutation(distinct)[:count].copy()
        right = left[random.integers(0, count, 4 * count)]
        call = partial(gp.join, left, right)
        seconds, pairs = self.time(self.ours, call)
        host, theirs = [x.numpy() for x in (left, right, *pairs)], {}
        for name, side in self.peers.items():
            *keys, lefts, rights = map(side.upload, host)
            for way in peers.join_by_left, peers.join_by_right:
                theirs[f"{name}_{way.__name__}"], found = self.time(side, partial(way, side.xp, *keys))
                found = found if way is peers.join_by_left else [each[rights] for each in found]
                if len(found[0]) != 4 * count or not ((found[0] == lefts) & (found[1] == rights)).all():
                    raise ValueError(f"the pairs differ from those of {way.__name__} on {name}")
        self.report(row, seconds, theirs, self.diagnosis(call))

    def query(self, row: str, call: Callable[[], Any], *ways: Callable[..., Any]) -> float:
        seconds, rows = self.time(self.ours, call)
        theirs = {}
        for name, side in self.peers.items():
            for way in ways:
                theirs[f"{name}_{way.__name__}"], found = self.time(
                    side, partial(way, side.xp, self.peer_columns[name])
                )
                np.testing.assert_allclose(rows, found, rtol=1e-9, err_msg=f"against {way.__name__} on {name}")
        self.report(row, seconds, theirs, self.diagnosis(call))
        return seconds

    def q1(self, row: str) -> None:
        call = partial(tpch_queries.pricing_summary, self.tables[2])
        self.query(row, lambda: tpch_queries.fetch(call()), peers.q1_by_bins, peers.q1_by_masks)

    def q3(self, row: str) -> None:
        customer, orders, lineitem = self.tables
        call = partial(tpch_queries.shipping_priority, customer, orders, lineitem)
        self.query(row, lambda: tpch_queries.fetch(call()), peers.q3)

    def q6(self, row: str) -> None:
        """The copy reads half as many bytes as the query must, and writes as many. Both have calls in flight."""
        lineitem = self.tables[2]
        seconds = self.query(row, lambda: float(tpch_queries.revenue_change(lineitem)), peers.q6)
        size = sum(lineitem[name].nbytes for name in ("l_shipdate", "l_discount", "l_quantity", "l_extendedprice"))
        side = [*self.peers.values()][-1]
        source, target = (side.upload(np.ones(size // 16)) for _ in range(2))
        copy = partial(target.copy_, source) if hasattr(target, "copy_") else partial(side.xp.copyto, target, source)
        copy_seconds, _ = measure(Contender(copy, side.wait), True)
        queued, _ = measure(Contender(lambda: tpch_queries.revenue_change(lineitem).ticket(), self.ours.wait), True)
        print_result(row, "copy", queued, copy_seconds, self.ours.device, ours_waited_us=round(seconds * 1e6, 1))


ROWS = {"join/2^24x2^26": Bench.join, "tpch/q1": Bench.q1, "tpch/q3": Bench.q3, "tpch/q6": Bench.q6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], metavar="ROW-PREFIX", help=f"of {', '.join(ROWS)}")
    built = Path(os.getenv("GPUPRIM_BUILD_DIR", Path(__file__).resolve().parents[1] / "build")) / "bin"
    parser.add_argument("--programs", type=Path, default=built, metavar="FOLDER", help="of gpuprimd and gpuprim")
    parser.add_argument("--peer", choices=PEERS, help="only this one; CuPy takes long to compile its kernels")
    parser.add_argument("--rehearse", action="store_true", help="small, on the CPU, and with NumPy for the peers")
    options = parser.parse_args()
    if not (rows := [row for word in options.words for row in ROWS if row.startswith(word)]):
        parser.error("no row starts so")
    has_failed = False
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for row in rows:
            try:
                ROWS[row](bench, row)
            except Exception as error:
                has_failed = True
                print(f"{row} failed: {error!r}", file=sys.stderr, flush=True)
        bench.ours.daemon.terminate()
        bench.ours.daemon.communicate()
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
