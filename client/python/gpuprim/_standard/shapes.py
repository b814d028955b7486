"""Shapes of arrays whose first extent may still be on the device, without a wait for it."""

import math

import numpy as np

from .. import _core
from .._core import DeviceArray


def room_shape(x: DeviceArray) -> tuple[int, ...]:
    """The shape, or the most that it can turn out to be."""
    return _core.describe(x)[0]


def as_long_as(x: DeviceArray, room: DeviceArray) -> DeviceArray:
    """Gives an array that was made for the room_shape of x the length of x."""
    return _core.truncate(room, _core.length(x)) if _core.describe(x)[4] else room


def indices(count: int) -> DeviceArray:
    return _core.arange(0, 1, count, np.int64)


def places(x: DeviceArray) -> DeviceArray:
    """Each element's index in the flattened array."""
    shape = room_shape(x)
    return as_long_as(x, indices(math.prod(shape)).reshape(shape))
