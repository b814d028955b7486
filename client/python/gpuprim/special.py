"""Functions of scipy.special. SciPy looks for them here before it takes an array to the host."""

import math
from typing import Any

import numpy as np

from . import _core
from ._core import DeviceArray, erf
from ._numpy.ufuncs import Formula

__all__ = ["entr", "erf", "expit", "logit"]


def _inexact(x: DeviceArray) -> DeviceArray:
    return x.astype(_core.promote(x.dtype, np.float32), copy=False)


@Formula
def entr(x: DeviceArray) -> Any:
    """-x log x, which is 0 at 0, and minus infinity below."""
    x = _inexact(x)
    return _core.where(x < 0, -math.inf, _core.where(x == 0, 0, -x * _core.log(x)))


@Formula
def expit(x: DeviceArray) -> Any:
    """The logistic function, 1 / (1 + exp(-x))."""
    return 1 / (1 + _core.exp(-_inexact(x)))


@Formula
def logit(x: DeviceArray) -> Any:
    """The inverse of expit, log(x / (1 - x))."""
    x = _inexact(x)
    centred = 2 * x - 1  # exact near a half, where the quotient's logarithm would lose digits
    return _core.where(abs(centred) < 0.5, 2 * _core.atanh(centred), _core.log(x / (1 - x)))
