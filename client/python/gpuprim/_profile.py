"""Device time by source line.

Each operation is tagged with the user's line as it is recorded, the library shows each pass with its tags and its
ticket as it is sent, and the daemon tells each ticket's time.
"""

import json
import linecache
import os
import sys
import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import groupby
from types import FrameType
from typing import Any, NamedTuple

from . import _core
from ._explain import in_bytes, in_units, table
from ._streams import wait
from ._tickets import Ticket

_PACKAGE = os.path.dirname(__file__) + os.sep
_MOST_ROWS = 20
_MOST_CODE = 70
_TRANSFERS = ("upload", "download")


class Line(NamedTuple):
    file: str
    number: int


class Timed(NamedTuple):
    """A pass or a transfer, with the time of all its requests."""

    kind: str
    operations: str
    lines: tuple[Line, ...]
    moved_bytes: int
    stream: int
    sent_ns: int  # by time.monotonic_ns(); 0 for a transfer
    spans: list[tuple[str, int, int]]  # each request's kind, start and duration in nanoseconds


class Row(NamedTuple):
    """The passes that were made of the same source lines."""

    lines: tuple[Line, ...]  # none for transfers, and for work that was recorded before the profile began
    kinds: tuple[str, ...]
    passes: int
    seconds: float
    moved_bytes: int


# A tag is a line's place in here, from 1. They are never reused, since an array may keep one past its profile.
_tags: dict[tuple[str, int], int] = {}
_tagging = threading.Lock()
_running = threading.Lock()


def _tag_of_caller() -> int:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    if not frame:
        return 0
    line = frame.f_code.co_filename, frame.f_lineno
    if line not in _tags:
        with _tagging:
            _tags.setdefault(line, len(_tags) + 1)
    return _tags[line]


def _place(lines: Sequence[Line]) -> str:
    """As in "heat.py:3-5,9"."""
    places = []
    for file, some in groupby(lines, lambda line: line.file):
        numbers = [line.number for line in some]
        firsts, lasts = ([number for number in numbers if number + step not in numbers] for step in (-1, 1))
        runs = [str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)]
        places.append(f"{os.path.basename(file)}:{','.join(runs)}")
    return " ".join(places)


def _join(passes: Iterable[Any], timings: Iterable[Any]) -> list[Timed]:
    """A pass has the ticket of its last request, so it also gets the work just before that."""
    lines, timed = [Line(*line) for line in list(_tags)], []
    by_stream: dict[int, list[tuple[int, Timed]]] = defaultdict(list)
    for kind, operations, _, read_bytes, written_bytes, tags, (stream, sequence), sent_ns in passes:
        own = tuple(sorted(lines[tag - 1] for tag in tags))
        timed.append(Timed(kind, operations, own, read_bytes + written_bytes, stream, sent_ns, []))
        by_stream[stream].append((sequence, timed[-1]))
    for sent in by_stream.values():
        sent.sort(key=lambda pair: pair[0])
    for (stream, sequence), kind, start_ns, duration_ns in timings:
        sent = by_stream[stream]
        place = bisect_left(sent, sequence, key=lambda pair: pair[0])
        if place < len(sent) and (kind not in _TRANSFERS or sent[place][0] == sequence):
            sent[place][1].spans.append((kind, start_ns, duration_ns))
        else:
            timed.append(Timed(kind, kind, (), 0, stream, 0, [(kind, start_ns, duration_ns)]))
    return [each for each in timed if each.spans]  # the others failed, or had no elements


class Profile:
    """See `profile`. Once its block has ended, it prints as a table."""

    def __init__(self, trace: str | os.PathLike[str] | None, show: bool) -> None:
        self._trace, self._show = trace, show
        self._timed: list[Timed] = []
        self._start_ns = self._end_ns = 0

    def __enter__(self) -> "Profile":
        with ExitStack() as stack:
            if not _running.acquire(blocking=False):
                raise RuntimeError("a profile is running already, and it covers the whole process")
            stack.callback(_running.release)
            if self._trace is not None:
                open(self._trace, "a").close()  # a wrong path should fail before the work, not after it
            wait()
            stack.callback(_core.take_passes)
            stack.callback(_core.take_timings)
            for switch in _core.time_requests, _core.observe:
                switch(True)
                stack.callback(switch, False)
            _core.set_tagger(_tag_of_caller)
            stack.callback(_core.set_tagger, None)
            self._stop = stack.pop_all()
        self._start_ns = time.monotonic_ns()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._stop:
            if failure:
                return
            connection, ticket = _core.stream_ticket()
            passes = _core.take_passes()
            for place in dict(sorted([ticket, *(each[6] for each in passes)])).items():
                Ticket(connection, place).wait()
            self._end_ns = time.monotonic_ns()
            self._timed = _join(passes, _core.take_timings())
        if self._trace is not None:
            self.save_trace(self._trace)
        if self._show:
            print(self)

    @property
    def rows(self) -> list[Row]:
        """The longest first."""
        groups: dict[tuple[tuple[Line, ...], str], list[Timed]] = defaultdict(list)
        for each in self._timed:
            groups[each.lines, "" if each.lines else each.kind].append(each)
        rows = []
        for (lines, _), group in groups.items():
            kinds = tuple(dict.fromkeys(each.kind for each in group))
            seconds = sum(duration_ns for each in group for _, _, duration_ns in each.spans) / 1e9
            rows.append(Row(lines, kinds, len(group), seconds, sum(each.moved_bytes for each in group)))
        return sorted(rows, key=lambda row: -row.seconds)

    def __repr__(self) -> str:
        if not self._end_ns:
            return "<gpuprim.Profile, which has not ended>"
        rows, units = self.rows, ("ns", "us", "ms", "s")
        total = sum(row.seconds for row in rows)
        cells = [("time", "share", "passes", "moves", "rate", "kind", "lines", "the last of them")]
        for lines, kinds, passes, seconds, moved_bytes in rows[:_MOST_ROWS]:
            code = linecache.getline(*lines[-1]).strip() if lines else ""
            code = code if len(code) <= _MOST_CODE else code[: _MOST_CODE - 3] + "..."
            moves = (
                (in_bytes(moved_bytes), in_bytes(moved_bytes / seconds) + "/s") if moved_bytes and seconds else ("", "")
            )
            share = f"{seconds / (total or 1):.0%}"
            cells.append(
                (in_units(seconds * 1e9, units), share, f"{passes:,}", *moves, ", ".join(kinds), _place(lines), code)
            )
        elapsed = in_units(self._end_ns - self._start_ns, units)
        text = [f"{in_units(total * 1e9, units)} on the device, in {elapsed}"]
        if rows:
            text.append(table(">>>>><<<", cells))
        if len(rows) > _MOST_ROWS:
            text.append(f"and {len(rows) - _MOST_ROWS} shorter rows")
        return "\n".join(text)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the Trace Event Format's JSON, which Perfetto opens. Each stream has a track, and so has Python."""
        process = os.getpid()
        tracks = {1: "sent from Python"} | {each.stream + 2: f"device, stream {each.stream}" for each in self._timed}
        events: list[dict[str, Any]] = [
            {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}} for track, name in tracks.items()
        ]
        for each in self._timed:
            name = f"{each.kind} {_place(each.lines)}".rstrip()
            details = {"operations": each.operations, "bytes": each.moved_bytes} if each.sent_ns else {}
            if each.sent_ns:
                events.append({"ph": "i", "name": name, "tid": 1, "ts": (each.sent_ns - self._start_ns) / 1000})
            for kind, start_ns, duration_ns in each.spans:
                span = {"tid": each.stream + 2, "ts": (start_ns - self._start_ns) / 1000, "dur": duration_ns / 1000}
                events.append({"ph": "X", "name": "zeros" if kind == "zeros" else name, "args": details} | span)
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": [event | {"pid": process} for event in events]}, file)


def profile(trace: str | os.PathLike[str] | None = None, *, show: bool = True) -> Profile:
    """`with profile():` measures the device's time for this process's work, and prints it by source line.

    The block waits for its work at its end. `trace` names a file to write for Perfetto.
    """
    return Profile(trace, show)
