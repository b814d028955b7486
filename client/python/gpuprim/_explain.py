"""The passes over memory that an array's pending work will become."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _core
from ._core import DeviceArray


class Pass(NamedTuple):
    """One request that goes over memory."""

    kind: str
    operations: str
    elements: int
    read_bytes: int  # at most; an element that is repeated counts once
    written_bytes: int


def in_units(value: float, units: Sequence[str]) -> str:
    """To three digits. Each unit is a thousand times the one before."""
    for unit in units[:-1]:
        if value < 999.5:
            return f"{value:.3g} {unit}"
        value /= 1000
    return f"{value:.3g} {units[-1]}" if value < 999.5 else f"{value:,.0f} {units[-1]}"


def in_bytes(size_bytes: float) -> str:
    return in_units(size_bytes, ("B", "kB", "MB", "GB", "TB"))


def table(alignments: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [f"{alignment}{width}" for alignment, width in zip(alignments, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, forms)).rstrip() for row in rows)


class Explanation(list[Pass]):
    """A list of passes, which prints as a table."""

    def __repr__(self) -> str:
        if not self:
            return "no passes: the values are computed, or on their way"
        rows: list[tuple[str, ...]] = [("pass", "elements", "reads", "writes", "operations")]
        for kind, operations, elements, read_bytes, written_bytes in self:
            rows.append((kind, f"{elements:,}", in_bytes(read_bytes), in_bytes(written_bytes), operations))
        if len(self) > 1:
            totals = sum(each.read_bytes for each in self), sum(each.written_bytes for each in self)
            rows.append(("total", "", *map(in_bytes, totals), ""))
        return table("<>>><", rows)


def explain(*arrays: DeviceArray) -> Explanation:
    """The passes that computing these arrays would take now, with the bytes that each moves. Nothing is computed."""
    for array in arrays:
        if not isinstance(array, DeviceArray):
            raise TypeError(f"explain takes device arrays, not {type(array).__name__}; make one with gpuprim.asarray")
    return Explanation(Pass(*each[:5]) for each in _core.explain(*arrays))
