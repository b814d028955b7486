import json
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import gpuprim as gp

COUNT = 1 << 18


def ones(*shape: int) -> gp.DeviceArray:
    return gp.asarray(np.ones(shape, np.float32))


def line() -> int:
    return sys._getframe(1).f_lineno


def by_lines(profile: gp.Profile) -> dict[Any, Any]:
    assert all(file == __file__ for row in profile.rows for file, _ in row.lines)
    return {tuple(number for _, number in row.lines) or row.kinds[0]: row for row in profile.rows}


def test_explain_gives_the_bytes_of_each_pass_and_computes_nothing() -> None:
    x = ones(1000, 250)
    result = gp.exp(x - x.max(axis=0))
    for _ in range(2):
        assert gp.explain(result) == [
            ("reduce", "max", 250_000, 1_000_000, 1000),
            ("map", "subtract, exp", 250_000, 1_001_000, 1_000_000),
        ]
    assert repr(gp.explain(result)).splitlines() == [
        "pass    elements  reads  writes  operations",
        "reduce   250,000   1 MB    1 kB  max",
        "map      250,000   1 MB    1 MB  subtract, exp",
        "total              2 MB    1 MB",
    ]
    assert result.numpy().min() == 1
    assert "no passes" in repr(gp.explain(result))


def test_explain_shows_that_several_arrays_share_a_pass() -> None:
    x = ones(1000)
    assert [each.operations for each in gp.explain(x.min(), x.max())] == ["min, max"]


def test_explain_refuses_a_host_array() -> None:
    with pytest.raises(TypeError, match="not ndarray"):
        gp.explain(np.ones(3))  # type: ignore[arg-type]


def test_a_profile_has_a_row_for_the_lines_of_each_pass(capsys: pytest.CaptureFixture[str]) -> None:
    x = ones(COUNT)
    earlier = x + 5
    start = time.perf_counter()
    with gp.profile() as profile:
        for _ in range(3):
            first, shifted = line(), x - 1
            total = gp.exp(shifted).sum()
            del shifted
            assert float(total) == COUNT
        sorts, ordered = line(), gp.sort(earlier)
    elapsed = time.perf_counter() - start
    rows = by_lines(profile)
    assert set(rows) == {(first, first + 1), (sorts,), "download"}
    assert rows[first, first + 1][1:3] == (("reduce",), 3)
    assert rows[first, first + 1].moved_bytes == 3 * (4 * COUNT + 4)
    assert rows[(sorts,)].kinds == ("sort",) and ordered.size == COUNT
    assert all(row.seconds > 0 for row in profile.rows) and sum(row.seconds for row in profile.rows) < elapsed
    printed = capsys.readouterr().out
    assert printed == f"{profile}\n"
    assert f"test_profile.py:{first}-{first + 1}" in printed and "total = gp.exp(shifted).sum()" in printed


def test_a_profile_waits_for_other_streams_and_threads(capsys: pytest.CaptureFixture[str]) -> None:
    x, results = ones(COUNT), {}

    def in_thread() -> None:
        results[line()] = gp.sort(x)

    with gp.profile(show=False) as profile:
        with gp.Stream():
            results[line()] = gp.sort(x)
        thread = threading.Thread(target=in_thread)
        thread.start()
        thread.join()
    assert set(by_lines(profile)) == {(number,) for number in results}
    assert not capsys.readouterr().out


def test_the_trace_has_every_request_and_none_overlap_on_a_stream(tmp_path: Path) -> None:
    with gp.profile(tmp_path / "trace.json", show=False) as profile:
        u = ones(COUNT)
        for _ in range(5):
            u[1:-1] = u[2:] + u[:-2]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans, sendings = ([event for event in events if event["ph"] == phase] for phase in "Xi")
    assert {event["tid"] for event in events} == {event["tid"] for event in events if event["ph"] == "M"}
    assert sum(span["dur"] for span in spans) == pytest.approx(sum(row.seconds for row in profile.rows) * 1e6)
    assert sum(span["name"].startswith("map test_profile.py:") for span in spans) == 5
    assert any(span["name"] == "upload" for span in spans) and len(sendings) >= 5
    spans.sort(key=lambda span: span["ts"])
    assert spans[0]["ts"] >= 0
    assert all(one["ts"] + one["dur"] <= later["ts"] + 1e-3 for one, later in zip(spans, spans[1:], strict=False))


def test_a_profile_that_fails_leaves_nothing_behind(tmp_path: Path) -> None:
    x = ones(10)
    with pytest.raises(FileNotFoundError), gp.profile(tmp_path / "no/trace.json"):
        pytest.fail("the block ran")
    with pytest.raises(RuntimeError, match="running already"), gp.profile():
        (x + 1).numpy()
        gp.profile().__enter__()
    with pytest.raises(gp.BadIndexError), gp.profile():
        gp.take(x, gp.asarray([10]))
    (x + 2).numpy()
    with gp.profile(show=False) as profile:
        pass
    assert profile.rows == [] and repr(profile).startswith("0 ns on the device")
