"""What the numbers in a column stand for."""

import datetime
import decimal
from typing import Any, NamedTuple

import numpy as np


class Meaning(NamedTuple):
    """Of a column's integers. At most one member is set, and none for plain numbers."""

    labels: tuple[Any, ...] | None = None  # by their codes
    unit: str | None = None  # NumPy's type for it, as "datetime64[D]"
    places: int | None = None  # of a decimal, after its point

    def __str__(self) -> str:
        if self.labels is not None:
            return f"codes of {len(self.labels):,} labels"
        return self.unit or ("numbers" if self.places is None else f"units of 1e{-self.places}")


Column = tuple[str, Any, Meaning]  # its name, its numbers, and their meaning


def number_for(value: Any, meaning: Meaning) -> Any:
    """None if no number stands for exactly this value."""
    if meaning.places is not None:
        numerator, denominator = decimal.Decimal(str(value)).scaleb(meaning.places).as_integer_ratio()
        return numerator if denominator == 1 else None
    if meaning.unit is None:
        return float(value) if isinstance(value, decimal.Decimal) else None if isinstance(value, str) else value
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    elif isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    elif isinstance(value, int | float):
        return None
    given = np.dtype(meaning.unit).type(value.to_numpy() if hasattr(value, "to_numpy") else value)
    converted = given.astype(meaning.unit)
    return int(converted.astype(np.int64)) if converted.astype(given.dtype) == given else None


def printable(text: Any) -> str:
    """What came from a file cannot steer a terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))
