"""np.testing, whose assertions read the arrays. It is imported on first use, which takes a while."""

from typing import Any

import numpy as np


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module 'gpuprim.testing' has no attribute {name!r}")
    return getattr(np.testing, name)
