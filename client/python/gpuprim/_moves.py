"""Transposes and masked assignments, by requests that need no compiler. They move bits, so every NaN stays as it is."""

import math
from collections.abc import Sequence
from typing import Any

from . import _abi
from ._abi import FN_WHERE, STEP_INDEX, STEP_INPUT, STEP_KEEP, STEP_SELECT, STEP_STORE, STEP_STORE_KEPT, TYPES
from ._call import Call
from ._memory import INDEX, Shape, Span

_BOOL, _INDEX = TYPES.index("bool"), TYPES.index("int64")
_PIECE = 1 << 24  # elements that are scattered at once, which bounds the memory for their places
MOST_SCATTERED = 2**31 - 1


def _bits(span: Span) -> int:
    return TYPES.index(f"uint{8 * span.dtype.itemsize}")


def _operand(span: Span | None, element_type: int, shape: Shape, strides: Sequence[int] = ()) -> Any:
    """Without a span, its elements are their own places."""
    operand = _abi.Operand(span and span.buffer.handle, element_type, len(shape), span.offset if span else 0)
    operand.shape[: len(shape)] = shape
    operand.strides[: len(shape)] = strides or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return operand


def _evaluate(call: Call, shape: Shape, steps: list[tuple[int, ...]], inputs: list[Any], outputs: list[Any]) -> None:
    listed = [_abi.Step(code, element_type, (*arguments,)) for code, element_type, *arguments in steps]
    arrays = [(type(items[0]) * len(items))(*items) for items in (listed, inputs, outputs)]
    counts = len(steps), len(inputs), len(outputs), 0, len(shape)
    call.send("evaluate", _abi.Expression(*arrays, None, _abi.extents(shape), *counts))


def transpose(call: Call, source: Span, target: Span, extents: tuple[int, int, int]) -> None:
    """Swaps the last two of the source's three axes."""
    count, height, width = extents
    shape = count, width, height
    swapped = _operand(source, _bits(source), shape, (height * width, 1, width))
    call.send("copy_strided", swapped, _operand(target, _bits(target), shape))


def _select_places(call: Call, flags: Span, width: int, places: Span, repeated: tuple[Span, Span] | None) -> Span:
    """Finds the elements of the flagged rows, and returns their number. `repeated` is a row, and room for copies."""
    shape, count = (flags.size, width), call.new((), INDEX)
    inputs = [_operand(flags, _BOOL, (flags.size, 1)), _operand(None, _INDEX, shape)]
    outputs = [_operand(places, _INDEX, places.shape), _operand(count, _INDEX, ())]
    steps: list[tuple[int, ...]] = [(STEP_INPUT, _BOOL, 0), (STEP_KEEP, _BOOL, 0), (STEP_INDEX, _INDEX, 1)]
    steps += [(STEP_SELECT, _INDEX, 2, 0), (STEP_STORE_KEPT, _INDEX, 0, 1)]
    if repeated:
        row, values = repeated
        inputs.append(_operand(row, _bits(row), (row.size,)))
        outputs.append(_operand(values, _bits(row), values.shape))
        steps += [(STEP_INPUT, _bits(row), 2), (STEP_SELECT, _bits(row), 5, 2)]
    _evaluate(call, shape, steps, inputs, outputs)
    return count


def fill_rows(call: Call, flags: Span, row: Span, target: Span) -> None:
    """Sets each flagged row of the target to `row`, which may be one element."""
    width, bits = target.size // flags.size, _bits(target)
    if not target.buffer.uses.shared:
        whole = _operand(target, bits, (flags.size, width))
        inputs = [_operand(flags, _BOOL, (flags.size, 1)), _operand(row, bits, (row.size,)), whole]
        steps: list[tuple[int, ...]] = [(STEP_INPUT, _BOOL, 0), (STEP_INPUT, bits, 1), (STEP_INPUT, bits, 2)]
        steps += [(FN_WHERE, bits, 0, 1, 2), (STEP_STORE, bits, 3, 0)]
        _evaluate(call, (flags.size, width), steps, inputs, [whole])
        return
    # Writing the other rows back could undo what another process writes to them meanwhile.
    step = min(max(_PIECE // width, 1), flags.size)
    place_room, value_room = call.new((step * width,), INDEX), call.new((step * width,), target.dtype)
    for first in range(0, flags.size, step):
        some = flags.part(first, (min(step, flags.size - first),))
        part = target.part(first * width, (some.size * width,))
        places, values = place_room.part(0, part.shape), value_room.part(0, part.shape)
        count = _select_places(call, some, width, places, (row, values))
        call.send("scatter", values.view, places.view, part.view, _abi.ScatterOptions(count.view))


def spread_rows(call: Call, flags: Span, values: Span, target: Span) -> None:
    """Gives the flagged rows of the target the values in turn. Up to MOST_SCATTERED, there may be more than enough."""
    places = call.new((values.size,), INDEX)
    count = _select_places(call, flags, target.size // flags.size, places, None)
    for first in range(0, values.size, MOST_SCATTERED):
        shape = (min(MOST_SCATTERED, values.size - first),)
        views = values.part(first, shape).view, places.part(first, shape).view, target.view
        call.send("scatter", *views, _abi.ScatterOptions(count.view))
