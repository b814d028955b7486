"""Reads tables through pyarrow. Only `choices` and `meaning` can be imported without it."""
