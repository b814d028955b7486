"""Files and other sources on the host. NumPy reads and writes them, and the array crosses once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._array import asarray
from .._core import DeviceArray


def _named(function: Callable[..., Any], name: str, description: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"np.{name}, {description}."
    return function


def _reader(name: str) -> Callable[..., Any]:
    def read(*arguments: Any, **options: Any) -> Any:
        result = getattr(np, name)(*arguments, **options)
        return asarray(result) if isinstance(result, np.ndarray) else result

    return _named(read, name, "whose array is copied to the device")


def _writer(name: str) -> Callable[..., Any]:
    def fetch(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(fetch, value))
        return value.numpy() if isinstance(value, DeviceArray) else value

    def write(*arguments: Any, **options: Any) -> None:
        getattr(np, name)(*fetch(arguments), **{key: fetch(value) for key, value in options.items()})

    return _named(write, name, "for arrays on either side")


load, loadtxt, genfromtxt = _reader("load"), _reader("loadtxt"), _reader("genfromtxt")
fromfile, frombuffer, fromiter = _reader("fromfile"), _reader("frombuffer"), _reader("fromiter")
save, savetxt = _writer("save"), _writer("savetxt")
savez, savez_compressed = _writer("savez"), _writer("savez_compressed")
