"""NumPy hands its own functions over when an argument is a DeviceArray, and gpuprim's of the same name runs."""

import functools
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from .._array import method
from .._core import DeviceArray
from .common import lacking

# NumPy's names for the first arguments, which the standard takes only by position, and for some later ones.
_FIRST = ("a", "array", "ar", "arr", "m", "x", "prototype", "arrays", "A", "val")
_RENAMED = {"newshape": "shape", "ind": "indices", "interpolation": "method"}


# Where a function must come from to mean what ours of its name does. np.linalg.trace is not np.trace.
_HOMES = ("numpy", "numpy._core.umath", "numpy.lib.stride_tricks", "scipy.special")


@functools.cache
def _counterpart(function: Any) -> Any:
    name = function.__name__
    ours = vars(sys.modules["gpuprim"]).get(name) or vars(sys.modules["gpuprim.special"]).get(name)
    if ours is not None and any(getattr(sys.modules.get(home), name, None) is function for home in _HOMES):
        return ours
    module = getattr(function, "__module__", None) or ("numpy" if getattr(np, name, None) is function else None)
    raise lacking(f"{module}.{name}" if module else name)


def _has_its_own_turn(kind: type, protocol: str) -> bool:
    """Such as a labelled or a chunked array, which may hold ours."""
    numpys = getattr(np.ndarray, protocol)
    return kind is not DeviceArray and getattr(kind, protocol, numpys) is not numpys


@method
def __array_ufunc__(self: DeviceArray, ufunc: np.ufunc, name: str, /, *inputs: Any, **options: Any) -> Any:
    outputs = options.pop("out", ())
    for each in inputs + outputs:
        if _has_its_own_turn(type(each), "__array_ufunc__"):
            return NotImplemented
    ours = _counterpart(ufunc)
    if name != "__call__" and not hasattr(ours, name):
        raise lacking(f"{ufunc.__name__}.{name}")
    options.pop("order", None)
    options.pop("subok", None)
    if outputs:
        options["out"] = outputs[0] if len(outputs) == 1 else outputs
    return (ours if name == "__call__" else getattr(ours, name))(*inputs, **options)


@method
def __array_function__(
    self: DeviceArray, function: Any, types: Collection[type], arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    if any(_has_its_own_turn(kind, "__array_function__") for kind in types):
        return NotImplemented
    ours = _counterpart(function)
    if options:
        ignored = ("subok", "order") if options.get("order") is None else ("subok",)
        options = {
            _RENAMED.get(name, name): value
            for name, value in options.items()
            if name not in ignored and value is not np._NoValue
        }
        if not arguments:
            arguments = tuple(options.pop(name) for name in _FIRST if name in options)
    return ours(*arguments, **options)
