"""What gpuprim has of np.lib."""

from . import stride_tricks

__all__ = ["stride_tricks"]
