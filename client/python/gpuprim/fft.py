"""An import does not show what the package's __getattr__ says, so the reason is given here too."""

from ._standard.absent import REASONS

raise ImportError(f"gpuprim has no fft: {REASONS['fft']}")
