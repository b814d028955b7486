"""Loop kernels as callables, and functions for scans. Each is compiled again on a new connection, as after a fork."""

import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _core
from ._arguments import Result, as_output, in_reach, operand, store, to_numpy, unmoved
from ._core import DeviceArray, Handle
from ._host import as_numpy
from ._types import Shape, choice, number, text, unsigned

Policy = Literal["auto", "direct", "loop", "cached"]
_Numbers = tuple[float | None, ...]  # one for each parameter, with None for an array

_MOST_REMEMBERED_SHAPES = 256


class _Program:
    _is_kernel: bool

    def __init__(self, source: str | os.PathLike[str], name: str | None) -> None:
        self._file_name = None if isinstance(source, str) else os.fsencode(source)
        code = source if isinstance(source, str) else Path(source).read_text("utf-8", "surrogateescape")
        self._source = text(code, "the source")
        self._name = None if name is None else text(name, "the name")
        self._compiled: Handle | None = None

    def _handle(self) -> Handle:
        handle = self._compiled
        if not handle or handle.connection is not _core.current_connection():
            handle = self._compiled = _core.new_program(self._is_kernel, self._source, self._name, self._file_name)
        return handle

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None}


class Function(_Program):
    """A scan's operator or transform: a C function of two scalars or of one, with no loops or arrays.

    `source` is its text, or a Path. `identity` is what an operator gives for no elements.
    """

    _is_kernel = False

    def __init__(
        self, source: str | os.PathLike[str], name: str | None = None, *, identity: float | None = None
    ) -> None:
        super().__init__(source, name)
        self.identity = identity
        self.dtype = _core.function_result(self._handle())


class _Extent(NamedTuple):
    parameter: int  # -1 unless it is scale * parameter + offset
    scale: int
    offset: int


class _Parameter(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    writable: bool
    needed: bool
    extents: tuple[_Extent, ...]


def _read_parameter(name: str, dtype: np.dtype[Any], writable: bool, needed: bool, extents: Any) -> _Parameter:
    return _Parameter(
        name, dtype, writable, needed or bool(extents and not writable), tuple(map(_Extent._make, extents))
    )


class Kernel(_Program):
    """A loop kernel, from its text or a Path, to call with the C function's arguments by place or by name.

    Scalars that the arrays' shapes decide may be left out. So may arrays that it fills or adds to: they start as zeros,
    and the call returns them, as a tuple if there are several. Arrays that are given are changed in place.
    """

    _is_kernel = True

    def __init__(
        self,
        source: str | os.PathLike[str],
        name: str | None = None,
        *,
        time_limit_ms: int = 0,
        team_size: Sequence[int] = (),
        policy: Policy = "auto",
    ) -> None:
        super().__init__(source, name)
        if len(team_size) > 3:
            raise ValueError(f"team_size has {len(team_size)} extents, and a team has at most 3")
        self._options = (
            unsigned(time_limit_ms, 32, "time_limit_ms"),
            tuple(unsigned(extent, 32, "an extent of team_size") for extent in (*team_size, 0, 0, 0)[:3]),
            choice(policy, _core.POLICIES, "policy"),
        )
        self.name, parameters = _core.kernel_signature(self._handle())
        self._parameters = [_read_parameter(*parameter) for parameter in parameters]
        self._names = [parameter.name for parameter in self._parameters]
        self._writes_several = sum(parameter.writable for parameter in self._parameters) > 1
        self._shapes: dict[tuple[Any, ...], Shape] = {}

    def __repr__(self) -> str:
        return f"<gpuprim.Kernel {self.name}({', '.join(self._names)})>"

    def __call__(self, /, *by_place: Any, **by_name: Any) -> Result:
        given = self._bind(by_place, by_name)
        arrays = {i: self._as_array(i, value) for i, value in given.items() if self._parameters[i].extents}
        numbers = {i: value for i, value in given.items() if i not in arrays}
        args = self._scalars(numbers, arrays)
        shapes = {i: self._shape(i, numbers, args) for i, parameter in enumerate(self._parameters) if parameter.extents}
        for i, array in arrays.items():
            flat = array.ndim <= 1 or len(shapes[i]) == 1
            if array.size != math.prod(shapes[i]) if flat else array.shape != shapes[i]:
                raise ValueError(f"{self._names[i]} has the shape {array.shape}, but {self.name} needs {shapes[i]}")
        if self._writes_several:
            self._require_apart(arrays)

        results = self._launch(args, arrays, {i: shape for i, shape in shapes.items() if i not in arrays})
        results = results if _core.is_resident([*given.values()]) else to_numpy(results)
        return results[0] if len(results) == 1 else results or None

    def _require_apart(self, arrays: dict[int, Any]) -> None:
        """The daemon sees only copies of NumPy arrays, of which the last to come back would undo the other."""
        changed = [i for i, array in arrays.items() if self._parameters[i].writable and isinstance(array, np.ndarray)]
        for first, second in itertools.combinations(changed, 2):
            if np.shares_memory(arrays[first], arrays[second]):
                raise ValueError(f"{self._names[second]} overlaps {self._names[first]}, and {self.name} may write both")

    def _launch(self, args: _Numbers, arrays: dict[int, Any], missing: dict[int, Shape]) -> tuple[DeviceArray, ...]:
        inputs = {i: operand(array) for i, array in arrays.items() if not self._parameters[i].writable}
        reached = {i: in_reach(array) for i, array in arrays.items() if i not in inputs}
        changed = {i: operand(arrays[i]) if array is None else array for i, array in reached.items()}
        made = {i: _core.empty(shape, self._dtype(i)) for i, shape in missing.items()}
        places = range(len(args))
        outputs = *map(changed.get, places), *map(made.get, places)
        _core.launch(self._handle(), args, tuple(map(inputs.get, places)), outputs, self._options)
        for i, array in reached.items():
            if array is None:
                store(changed[i], arrays[i])
        return tuple(made.values())

    def _dtype(self, index: int) -> np.dtype[Any]:
        return self._parameters[index].dtype

    def _bind(self, by_place: tuple[Any, ...], by_name: dict[str, Any]) -> dict[int, Any]:
        if len(by_place) > len(self._names):
            raise TypeError(f"{self!r} takes {len(self._names)} arguments, not {len(by_place)}")
        given = dict(enumerate(by_place))
        for name, value in by_name.items():
            if name not in self._names[len(by_place) :]:
                raise TypeError(f"{self!r} {'got two values for' if name in self._names else 'has no'} {name!r}")
            given[self._names.index(name)] = value
        for i, parameter in enumerate(self._parameters):
            if parameter.needed and i not in given:
                why = ", since zeros are no start for a minimum, a maximum or what is only changed"
                raise TypeError(f"{self!r} needs the array {parameter.name!r}{why if parameter.writable else ''}")
        return given

    def _as_array(self, index: int, value: Any) -> Any:
        parameter, dtype = self._parameters[index], self._dtype(index)
        if parameter.writable:
            array = as_output(value, parameter.name)
        elif isinstance(value, list | tuple):
            array = as_numpy(value, dtype if dtype.kind not in "biu" else None)
            if array.dtype != dtype and (array.dtype.kind in "biu" or not array.size):
                array = as_numpy(value, dtype)
        else:
            array = unmoved(value)
        if _core.as_dtype(array.dtype) != dtype:
            raise TypeError(f"{parameter.name} has the type {array.dtype}, but {self.name} needs {dtype}")
        return array

    def _scalars(self, numbers: dict[int, Any], arrays: dict[int, Any]) -> _Numbers:
        """Adds to `numbers` what the shapes decide, and returns the arguments with every scalar set."""
        for i, array in arrays.items():
            extents = self._parameters[i].extents
            shape = (array.size,) if len(extents) == 1 else array.shape
            for extent, size in zip(extents, shape, strict=True) if len(extents) == len(shape) else ():
                if extent.parameter >= 0:
                    numbers.setdefault(extent.parameter, (size - extent.offset) // extent.scale)
        args: list[float | None] = [None] * len(self._parameters)
        for i, parameter in enumerate(self._parameters):
            if not parameter.extents:
                if i not in numbers:
                    raise TypeError(f"{self!r} needs {parameter.name!r}, which no array's shape decides")
                if isinstance(numbers[i], DeviceArray | np.generic) or _core.is_cuda(numbers[i]):
                    numbers[i] = numbers[i].item()
                args[i] = number(numbers[i], parameter.name)
        return tuple(args)

    def _shape(self, index: int, numbers: dict[int, Any], args: _Numbers) -> Shape:
        extents = self._parameters[index].extents
        if all(isinstance(numbers.get(extent.parameter), int) for extent in extents):
            shape = tuple(extent.scale * numbers[extent.parameter] + extent.offset for extent in extents)
            if min(shape) >= 0:
                return shape
        # Only the daemon can work out other expressions, and it has the words for a bad one.
        key = (index, *(numbers[i] for i in sorted(numbers) if self._dtype(i).kind in "biu"))
        if (known := self._shapes.get(key)) is None:
            if len(self._shapes) >= _MOST_REMEMBERED_SHAPES:
                self._shapes.clear()
            known = self._shapes[key] = _core.kernel_shape(self._handle(), args, index)
        return known
