"""What the caller of `read_table` has asked for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

PROGRESS_DELAY_S = 1.0


class Choices(NamedTuple):
    columns: Sequence[str] | None
    fill: Mapping[str, Any]
    drop_nulls: Sequence[str]
    types: Mapping[str, Any]
    labels: Mapping[str, Any]
    exact_decimals: bool
    csv: Mapping[str, Any]
    progress: bool

    def needed(self, names: Sequence[str]) -> list[str]:
        """The columns to read, of those that there are."""
        needed = [*dict.fromkeys([*(names if self.columns is None else self.columns), *self.drop_nulls])]
        counts = Counter(names)
        for name in (*needed, *self.fill, *self.types, *self.labels):
            if not counts[name]:
                raise ValueError(f"there is no column {name!r}, only {', '.join(map(repr, names))}")
            if counts[name] > 1:
                raise ValueError(f"{counts[name]} columns have the name {name!r}")
        return needed

    def bar(self, doing: str, total: int | None, unit: str) -> Any:
        from tqdm import tqdm

        hidden = None if self.progress else True  # None leaves it to whether there is a terminal
        return tqdm(
            desc=doing, total=total, unit=unit, unit_scale=True, delay=PROGRESS_DELAY_S, disable=hidden, leave=False
        )
