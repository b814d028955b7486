"""Views whose elements overlap."""

from .._numpy.arranging import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
