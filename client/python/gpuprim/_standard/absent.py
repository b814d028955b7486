"""The parts of the standard that gpuprim leaves to other libraries, and what it says when they are asked for."""

from typing import Any

import numpy as np

from .._core import as_dtype

REASONS = {
    "complex64": "it has no complex types",
    "complex128": "it has no complex types",
    "fft": "it has no Fourier transforms, and no complex types",
    "linalg": "of linear algebra it has only matmul, tensordot, vecdot and matrix_transpose",
}


def look_up(name: str) -> Any:
    """The package's __getattr__."""
    if name == "bfloat16":  # it takes an import that few programs need
        return as_dtype(name).type
    if name in REASONS:
        raise AttributeError(f"gpuprim has no {name}: {REASONS[name]}")
    if not name.startswith("_") and name in vars(np):
        raise AttributeError(f"gpuprim has no {name}; to use NumPy's, bring the array to the host with x.numpy()")
    raise AttributeError(f"module 'gpuprim' has no attribute {name!r}")
