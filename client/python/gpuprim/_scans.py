"""Scans and reductions, with NumPy's rules for types and axes."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arguments import (
    Input,
    Output,
    Result,
    as_output,
    common_shape,
    in_reach,
    numpy_out,
    operand,
    require_shape,
    store,
    unmoved,
)
from ._core import DeviceArray
from ._kernels import Function
from ._primitives import as_result, flat, join, resolved, split, with_axis
from ._types import Shape, choice, is_half, number

Op = Literal["sum", "prod", "min", "max", "and", "or", "xor"]
Transform = Literal["abs", "square", "negate", "nonzero", "nan-to-zero"]

_ON_BOOL = {"sum": "or", "prod": "and"}


def accumulated(dtype: np.dtype[Any], op: object) -> np.dtype[Any]:
    """As in NumPy, sums and products of bool and of narrow integers have 64 bits."""
    if op in ("sum", "prod") and dtype.kind in "biu":
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    return dtype


def _working_type(given: np.dtype[Any], op: object, out: np.dtype[Any]) -> np.dtype[Any]:
    """As in NumPy, an output may widen the arithmetic, but only `dtype` narrows it."""
    if np.can_cast(given, out):
        return out
    return accumulated(given, op) if out.kind in "biu" else np.promote_types(given, out)


def op_number(op: str, dtype: np.dtype[Any]) -> int:
    choice(op, _core.OPS, "op")
    return _core.OPS.index(_ON_BOOL.get(op, op) if dtype.kind == "b" else op)


def _fits(values: Any, dtype: np.dtype[Any]) -> bool:
    """Values on the device cannot be looked at, so there the type decides."""
    if isinstance(values, DeviceArray):
        return np.can_cast(values.dtype, dtype)
    with np.errstate(invalid="ignore"):
        return np.array_equal(values.astype(dtype), values)


def _is_plain(a: Input, op: object, *options: object) -> bool:
    """Then it is a step of an expression, and fuses with the work around it."""
    return isinstance(a, DeviceArray) and isinstance(op, str) and all(option is None for option in options)


def _plain_scan(x: DeviceArray, op: int, axis: int | None, exclusive: bool) -> DeviceArray:
    return _core.scan(flat(x) if axis is None or not x.ndim else x, op, 0 if axis is None else axis, None, exclusive)


class _Description:
    """Builds the request of a scan or a reduction."""

    def __init__(self, a: Input, axis: int | None, needs_length: bool) -> None:
        self.options: dict[str, Any] = {}
        self.arrays: dict[str, DeviceArray] = {}
        self.given = resolved(operand(a)) if needs_length else operand(a)
        self.source, self.axis = with_axis(self.given if self.given.ndim else flat(self.given), axis)

    @property
    def shape(self) -> Shape:
        """With a length on the device, only the room."""
        return _core.describe(self.source).room

    def along_axis(self, *extent: int) -> Shape:
        """The input's shape with another extent along the axis, or with none."""
        return (*self.shape[: self.axis], *extent, *self.shape[self.axis + 1 :])

    def _set_for_each(self, what: str, array: DeviceArray, may_be_line: bool = False) -> None:
        if common_shape(array, self.source) is None:
            shapes = [self.source.shape, self.given.shape, *([(self.shape[self.axis],)] if may_be_line else [])]
            if array.shape not in shapes:
                require_shape(array.shape, self.shape, what)
        self.arrays[what] = array

    def set_keys(self, keys: Input) -> None:
        self._set_for_each("keys", operand(keys), may_be_line=True)

    def set_offsets(self, offsets: Input) -> int:
        """Returns the number of segments."""
        array = self.arrays["offsets"] = operand(offsets)
        if array.ndim != 1 or not array.size:
            raise ValueError(f"offsets has the shape {array.shape}, but must be flat, and end with the axis's length")
        return array.size - 1

    def set_decay(self, decay: Any) -> np.dtype[Any]:
        """Returns the type that it and the input promote to."""
        if not isinstance(decay, DeviceArray | int | float):
            decay = unmoved(decay)
        if isinstance(decay, DeviceArray) or np.ndim(decay):
            self._set_for_each("decay", operand(decay))
            return np.result_type(self.source.dtype, decay.dtype)
        self.options["decay"] = number(decay, "decay")
        return np.result_type(self.source.dtype, decay)

    def set_functions(self, op: Any, transform: Any, decay: Any, dtype: DTypeLike | None, out: Any) -> np.dtype[Any]:
        """Returns the type to compute in."""
        options, natural = self.options, self.source.dtype
        if decay is not None:
            if op != "sum":
                raise ValueError("decay and op exclude each other")
            natural = self.set_decay(decay)
        if isinstance(transform, Function):
            options["transform_function"] = transform._handle()
            natural = transform.dtype if decay is None else np.promote_types(natural, transform.dtype)
        elif transform is not None:
            options["transform"] = choice(transform, _core.TRANSFORMS[1:], "transform") + 1
            natural = np.dtype(bool) if transform == "nonzero" and decay is None else natural
        if dtype is not None:
            result = _core.as_dtype(dtype)
            # By way of float32, a wider input would be rounded twice.
            wide = is_half(result) and not isinstance(op, Function) and not np.can_cast(natural, np.float32)
            options["accumulator"] = np.dtype(np.float64) if wide else result
        elif isinstance(op, Function):
            result = op.dtype
        elif out is None:
            result = accumulated(natural, op)
        else:
            result = _working_type(natural, op, _core.as_dtype(as_output(out, "out").dtype))
        if isinstance(op, Function):
            options["op_function"] = op._handle()
            if op.identity is not None:
                options["identity"] = number(op.identity, "identity")
        elif decay is None:
            options["op"] = op_number(op, result)
        return result

    def set_initial(self, initial: Any, dtype: np.dtype[Any]) -> None:
        if not isinstance(initial, DeviceArray | int | float):
            initial = unmoved(initial)
        if not isinstance(initial, DeviceArray) and not np.ndim(initial):
            self.options["init"] = number(initial, "initial")
            return
        if dtype.kind in "biu" and not _fits(initial, dtype):
            raise ValueError(f"initial, of the type {initial.dtype}, does not fit the result's, {dtype}")
        array = operand(initial)
        if array.shape not in ((), (1,), self.along_axis(1)):
            require_shape(array.shape, self.along_axis(), "initial")
        accumulator = self.options.get("accumulator", dtype)
        self.arrays["initial"] = array.astype(np.float32 if is_half(accumulator) else accumulator, copy=False)

    def _output(self, out: Any, shape: Shape, working: np.dtype[Any]) -> tuple[DeviceArray, bool]:
        """Where the request writes, and whether that is `out` itself.

        The daemon converts each result as it stores it, so an `out` of another type costs no further pass.
        """
        if out is None:
            return _core.empty(shape, working), False
        array = as_output(out, "out")
        require_shape(array.shape, shape, "out")
        if (stored := _core.as_dtype(array.dtype)) != working:
            if is_half(working):  # computed in a wider type, so each result has yet to be rounded to it
                return _core.empty(shape, working), False
            self.options["accumulator"] = working
        return (_core.empty(shape, stored), False) if (target := in_reach(array)) is None else (target, True)

    def send(self, name: str, out: Any, shape: Shape, working: np.dtype[Any], reverse: bool) -> Result:
        target, is_out = self._output(out, shape, working)
        room, length = split(self.source)
        rooms = {what: split(array)[0] for what, array in self.arrays.items()}
        if room.ndim > 1:
            self.options |= {"shape": room.shape, "axis": self.axis}
        inputs = room, length, *map(rooms.get, ("initial", "keys", "offsets", "decay"))
        _core.scan_request(name, inputs, (target,), reverse=reverse, **self.options)
        return out if is_out else store(join(target, length) if name == "scan" else as_result(target), out)


@numpy_out
def scan(
    a: Input,
    op: Op | Function = "sum",
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    initial: Input | None = None,
    keys: Input | None = None,
    offsets: Input | None = None,
    decay: Input | None = None,
    transform: Transform | Function | None = None,
) -> Result:
    """Output i combines the inputs 0 to i along `axis`, or of the flattened array.

    exclusive  Output i leaves input i out.
    reverse    From the last element to the first.
    initial    Combined on the left of every output: a number, or an array with one for each line.
    keys       The scan starts anew at each run of equal keys: one for each element, or for each place along the axis.
    offsets    Instead of keys: where each segment starts along the axis, and then the axis's length.
    decay      Gives the recurrence h = decay * h + input: a number, or an array of the input's shape.
    transform  Applied to each input in the same pass.
    """
    if _is_plain(a, op, dtype, out, initial, keys, offsets, decay, transform, reverse or None):
        return _plain_scan(operand(a), choice(op, _core.OPS, "op"), axis, exclusive)
    description = _Description(a, axis, needs_length=out is not None or offsets is not None)
    description.options["exclusive"] = exclusive
    if keys is not None:
        description.set_keys(keys)
    if offsets is not None:
        description.set_offsets(offsets)
    result_type = description.set_functions(op, transform, decay, dtype, out)
    if initial is not None:
        description.set_initial(initial, result_type)
    return description.send("scan", out, description.shape, result_type, reverse)


@numpy_out
def reduce(
    a: Input,
    op: Op | Function = "sum",
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
    reverse: bool = False,
    initial: Input | None = None,
    offsets: Input | None = None,
    decay: Input | None = None,
    transform: Transform | Function | None = None,
) -> Result:
    """The last output of the same `scan`, for each line. With `offsets`, the axis stays and holds each segment's."""
    if op in ("sum", "prod", "min", "max") and _is_plain(
        a, op, dtype, out, initial, offsets, decay, transform, reverse or None
    ):
        x = operand(a)
        return getattr(x, op)(axis if x.ndim or axis not in (0, -1) else None, keepdims=keepdims)
    description = _Description(a, axis, needs_length=offsets is not None)
    if offsets is not None:
        shape = description.along_axis(description.set_offsets(offsets))
    elif keepdims and (axis is None or not description.given.ndim):
        shape = (1,) * description.given.ndim
    else:
        shape = description.along_axis(1) if keepdims else description.along_axis()
    result_type = description.set_functions(op, transform, decay, dtype, out)
    if initial is not None:
        description.set_initial(initial, result_type)
    elif op in ("min", "max") and offsets is None and not description.shape[description.axis]:
        raise ValueError(f"there is no {op} of no elements: give `initial`")
    return description.send("reduce", out, shape, result_type, reverse)


def _running(a: Input, op: Op, axis: int | None, dtype: DTypeLike | None, out: Output | None) -> Result:
    """The usual call skips the options of `scan`, which take longer than a small scan itself."""
    if isinstance(a, DeviceArray) and dtype is None and out is None:
        return _plain_scan(a, _core.OPS.index(op), axis, False)
    return scan(a, op, axis, dtype, out)


def cumsum(a: Input, axis: int | None = None, dtype: DTypeLike | None = None, out: Output | None = None) -> Result:
    """np.cumsum. Floats are added pairwise, so the error grows with log n and the bits are the same on every device."""
    return _running(a, "sum", axis, dtype, out)


def cumprod(a: Input, axis: int | None = None, dtype: DTypeLike | None = None, out: Output | None = None) -> Result:
    """np.cumprod, in the order of `cumsum`."""
    return _running(a, "prod", axis, dtype, out)


def cummax(a: Input, axis: int | None = None, dtype: DTypeLike | None = None, out: Output | None = None) -> Result:
    """np.maximum.accumulate, with the arguments of `cumsum`. NaN propagates, and -0 is below +0."""
    return _running(a, "max", axis, dtype, out)


def cummin(a: Input, axis: int | None = None, dtype: DTypeLike | None = None, out: Output | None = None) -> Result:
    """np.minimum.accumulate, with the arguments of `cumsum`. NaN propagates, and -0 is below +0."""
    return _running(a, "min", axis, dtype, out)
