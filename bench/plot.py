#!/usr/bin/env python3
"""Draws the manual's plots from the JSON lines of gpuprim-bench, frameworks.py and arrays.py.

clients.svg is the rate of small scans against the number of clients. shapes.svg is the time of a large scan in each
library, by its shape. arrays.svg is the time of NumPy programs and functions in each library. A later line replaces an
earlier one for the same row and peer.
"""

import argparse
import json
import math
import re
import sys
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

Results = dict[tuple[str, str], dict[str, Any]]
Point = tuple[float, float]


class Series(NamedTuple):
    label: str
    colour: str
    mark: str  # a path round its origin, so that series differ by more than colour


Times = list[tuple[str, dict[Series, float]]]  # labels, each with microseconds

CIRCLE = "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"
SQUARE = "m-3.5-3.5h7v7h-7z"
DIAMOND = "m0-5l5 5-5 5-5-5z"
UP = "m0-5l4.5 8h-9z"
DOWN = "m0 5l4.5-8h-9z"
BAR = "m-1-9h2v18h-2z"

OURS = Series("gpuprim", "#0072b2", CIRCLE)
CROWDS = {
    "mps-tuned": Series("tuned MPS", "#009e73", DIAMOND),
    "mps": Series("MPS", "#d55e00", SQUARE),
    "contexts": Series("a context each", "#555", UP),
}
LIBRARIES = {
    "copy": Series("a copy", "#222", BAR),
    "cub": Series("CUB", "#009e73", DIAMOND),
    "pytorch": Series("PyTorch", "#d55e00", SQUARE),
    "cupy": Series("CuPy", "#cc79a7", UP),
    "jax": Series("JAX", "#e69f00", DOWN),
}
ARRAY_LIBRARIES = {
    "cupy": LIBRARIES["cupy"],
    "pytorch": LIBRARIES["pytorch"],
    "torch.compile": Series("torch.compile", "#009e73", DIAMOND),
    "jax.jit": Series("jax.jit", "#e69f00", DOWN),
}
WIDTH = 720


class LogAxis:
    """Lays the decades that hold `values` from one coordinate to another."""

    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        self.low = math.floor(math.log10(min(values)))
        self.high = math.floor(math.log10(max(values))) + 1
        self.start, self.end = start, end

    def place(self, value: float) -> float:
        return self.start + (self.end - self.start) * (math.log10(value) - self.low) / (self.high - self.low)

    def ticks(self, units: Sequence[str]) -> list[tuple[float, str]]:
        """Each unit is a thousand times the one before."""
        decades = range(self.low, self.high + 1)
        steps = [min(max(decade // 3, 0), len(units) - 1) for decade in decades]
        return [
            (self.place(10**d), f"{10 ** (d - 3 * step):g}{units[step]}")
            for d, step in zip(decades, steps, strict=True)
        ]


class Drawing:
    def __init__(self, height: int, title: str, legend: Sequence[Series]) -> None:
        self.parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
            f'font-family="sans-serif" font-size="12"><title>{escape(title)}</title>',
            '<rect width="100%" height="100%" fill="#fff"/>',
            f'<text x="12" y="22" font-size="14" font-weight="bold">{escape(title)}</text>',
        ]
        x = 18
        for series in legend:
            self.mark((x, 42), series)
            self.text((x + 10, 42), series.label, "start")
            x += 40 + 7 * len(series.label)

    def text(self, at: Point, words: str, anchor: str = "middle", weight: str = "normal") -> None:
        style = f'text-anchor="{anchor}"' + ("" if weight == "normal" else f' font-weight="{weight}"')
        self.parts.append(f'<text x="{at[0]:.0f}" y="{at[1] + 4:.0f}" {style}>{escape(words)}</text>')

    def line(self, points: Sequence[Point], colour: str = "#ddd") -> None:
        path = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
        self.parts.append(f'<path d="M{path}" fill="none" stroke="{colour}"/>')

    def mark(self, at: Point, series: Series) -> None:
        self.parts.append(f'<path d="M{at[0]:.1f} {at[1]:.1f}{series.mark}" fill="{series.colour}"/>')

    def save(self, path: Path) -> None:
        path.write_text("\n".join([*self.parts, "</svg>\n"]), encoding="utf-8")


def device_of(lines: Sequence[dict[str, Any]]) -> str:
    devices = {str(line["device"]) for line in lines}
    if len(devices) > 1:
        raise ValueError(f"one plot cannot mix {' and '.join(sorted(devices))}")
    return devices.pop()


def draw_clients(results: Results) -> Drawing | None:
    lines = [line for (row, _), line in results.items() if re.fullmatch(r"small/\d+-(waiting|pipelined)", row)]
    if not lines:
        return None
    top, bottom, width = 84, 280, 280
    drawing = Drawing(326, f"Scans of 1,024 i32 a second, on an {device_of(lines)}", [OURS, *CROWDS.values()])
    rates = LogAxis([line[key] for line in lines for key in ("ours_per_s", "peer_per_s")], bottom, top)
    most = max(line["clients"] for line in lines)
    for left, kind, heading in (
        (60, "waiting", "Each waits for each scan"),
        (420, "pipelined", "Each has 256 in flight"),
    ):
        panel = sorted((line for line in lines if line["row"].endswith(kind)), key=lambda line: line["clients"])
        across = {line["clients"]: left + width * line["clients"] / most for line in panel}
        drawing.text((left + width / 2, top - 14), heading)
        drawing.text((left + width / 2, bottom + 32), "client processes")
        for y, label in rates.ticks(["", " k", " M"]):
            drawing.line([(left, y), (left + width, y)])
            drawing.text((left - 6, y), label, "end")
        for clients, x in across.items():
            drawing.text((x, bottom + 14), f"{clients:g}")
        curves = [(series, peer, "peer_per_s") for peer, series in CROWDS.items()] + [(OURS, "mps", "ours_per_s")]
        for series, peer, key in curves:
            points = [(across[line["clients"]], rates.place(line[key])) for line in panel if line["peer"] == peer]
            if points:
                drawing.line(points, series.colour)
            for point in points:
                drawing.mark(point, series)
    return drawing


def draw_times(title: str, legend: Sequence[Series], rows: Times) -> Drawing:
    """A row with no times is a heading."""
    top, step, left = 64, 28 if len(rows) < 10 else 18, 190
    bottom = top + step * len(rows)
    drawing = Drawing(bottom + 30, title, legend)
    times = LogAxis([time_us for _, marks in rows for time_us in marks.values()], left, 690)
    for x, label in times.ticks([" µs", " ms", " s"]):
        drawing.line([(x, top), (x, bottom)])
        drawing.text((x, bottom + 12), label)
    for index, (label, marks) in enumerate(rows):
        y = top + step * (index + 0.5)
        drawing.text((12, y), label, "start", "normal" if marks else "bold")
        if marks:
            drawing.line([(left, y), (times.end, y)], "#eee")
        for series, time_us in marks.items():
            drawing.mark((times.place(time_us), y), series)
    return drawing


def marks_of(results: Results, row: str, peers: dict[str, Series], figure: str = "us") -> dict[Series, float]:
    """Ours comes last, to lie on top."""
    lines = {
        series: results[row, peer] for peer, series in peers.items() if f"peer_{figure}" in results.get((row, peer), {})
    }
    ours = [line[f"ours_{figure}"] for line in lines.values() if f"ours_{figure}" in line]
    return {series: line[f"peer_{figure}"] for series, line in lines.items()} | ({OURS: ours[0]} if ours else {})


def draw_shapes(results: Results) -> Drawing | None:
    rows = [row for row, peer in results if peer == "pytorch" and (row, "copy") in results]
    if not rows:
        return None
    lines = [line for (row, peer), line in results.items() if row in rows and peer in LIBRARIES]
    title = f"The time of a running sum of 2^28 f32, on an {device_of(lines)}"
    return draw_times(title, [OURS, *LIBRARIES.values()], [(row, marks_of(results, row, LIBRARIES)) for row in rows])


def draw_arrays(results: Results) -> Drawing | None:
    functions = r"python/function/(\w+)/2\^26"
    rows: Times = []
    lines = []
    for heading, pattern, figure in (
        ("Whole programs", r"python/program/(\w+)", "us"),
        ("Functions of 2^26 f32", functions, "us"),
        ("Their first calls", functions, "first_us"),
    ):
        names = {row: found[1].replace("_", " ") for row, _ in results if (found := re.fullmatch(pattern, row))}
        group = [
            (name, marks) for row, name in names.items() if (marks := marks_of(results, row, ARRAY_LIBRARIES, figure))
        ]
        rows += [(heading, {}), *group] if group else []
        lines += [line for (row, _), line in results.items() if row in names]
    if not rows:
        return None
    return draw_times(
        f"The time of the same NumPy code, on an {device_of(lines)}", [OURS, *ARRAY_LIBRARIES.values()], rows
    )


def read_results(paths: Sequence[Path]) -> Results:
    results: Results = {}
    for path in paths:
        for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if not text.startswith("{"):
                continue
            try:
                line = json.loads(text)
                if line["peer_us"] > 0:  # a rehearsal has no peers
                    results[line["row"], line["peer"]] = line
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path}:{number}: this is not a result: {error}") from error
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    arguments = parser.parse_args()
    try:
        results = read_results(arguments.results)
        drawings = {
            "clients.svg": draw_clients(results),
            "shapes.svg": draw_shapes(results),
            "arrays.svg": draw_arrays(results),
        }
        if not any(drawings.values()):
            raise ValueError("the results hold no row that a plot shows")
        for name, drawing in drawings.items():
            if drawing:
                drawing.save(arguments.output / name)
                print(arguments.output / name)
    except (OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
