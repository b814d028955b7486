"""libgpuprim's headers in ctypes. A test compiles every struct, table and prototype here against those headers.

ctypes releases the GIL around each call. It also cuts numbers and strings short without a word, so what a user gives
passes through `scalar`, `unsigned` or `text`.
"""

import ctypes
import importlib
import operator
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

# Each in the order of its enumerators. The types go by NumPy's names; ml_dtypes teaches it bfloat16.
_INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
TYPES = ("", "bool", *_INTEGERS, "float16", "bfloat16", "float32", "float64")
OPS = ("sum", "prod", "min", "max", "and", "or", "xor")
TRANSFORMS = ("none", "abs", "square", "negate", "nonzero", "nan-to-zero")
POLICIES = ("auto", "direct", "loop", "cached")
DETERMINISMS = ("default", "not_guaranteed", "run_to_run", "gpu_to_gpu")
TIMEOUT, TRY_AGAIN = 1, 2
SIGNED, UNSIGNED, FLOATING = 2, 3, 4
HOST_MEMORY = 1
STEP_INPUT, STEP_INDEX, STEP_KEEP, STEP_STORE, STEP_SELECT, STEP_STORE_KEPT, FN_WHERE = 0, 2, 8, 9, 11, 12, 32

STRUCTS: dict[str, Any] = {}


def _struct(name: str, /, **members: Any) -> Any:
    """C's gpuprim_`name`. Reserved bytes are left to the padding, which ctypes zeroes."""
    STRUCTS[name] = type(name, (ctypes.Structure,), {"_fields_": list(members.items()), "__slots__": ()})
    return STRUCTS[name]


class Number(ctypes.Union):
    _fields_ = (("i", c_int64), ("u", c_uint64), ("f", c_double))


Enum, Handle = c_int, c_void_p

# fmt: off
Scalar = _struct("scalar", kind=Enum, **{"as": Number})
View = _struct("view", buffer=Handle, type=Enum, offset=c_uint64, count=c_uint64)
Env = _struct("env", stream=Handle, pool=Handle, determinism=Enum, nosync=c_bool, try_again=c_bool)
Ticket = _struct("ticket", stream=c_uint64, sequence=c_uint64)
Completion = _struct("completion", tag=c_void_p, ticket=Ticket, status=Enum)
ConnectOptions = _struct("connect_options", socket_path=c_char_p, socket_only=c_bool)
DeviceInfo = _struct(
    "device_info", name=c_char_p, backend=c_char_p, daemon_version=c_char_p, memory_bytes=c_uint64,
    host_memory_bytes=c_uint64, multiprocessors=c_uint32, preferred_warp_size=c_uint32, warp_size_count=c_uint32,
    warp_sizes=POINTER(c_uint32))
PoolOptions = _struct("pool_options", limit_bytes=c_uint64)
PoolFigures = _struct("pool_figures", used_bytes=c_uint64, peak_bytes=c_uint64, limit_bytes=c_uint64)
BufferOptions = _struct("buffer_options", memory=Enum)
Operand = _struct(
    "operand", buffer=Handle, type=Enum, rank=c_uint32, offset=c_uint64, shape=c_uint64 * 8, strides=c_int64 * 8,
    length=View, mistake=c_char_p)
Step = _struct("step", code=ctypes.c_uint8, type=ctypes.c_uint8, arguments=ctypes.c_uint8 * 3)
Expression = _struct(
    "expression", steps=POINTER(Step), inputs=POINTER(Operand), outputs=POINTER(Operand), scalars=POINTER(Scalar),
    shape=POINTER(c_uint64), step_count=c_uint32, input_count=c_uint32, output_count=c_uint32, scalar_count=c_uint32,
    rank=c_uint32, axes=c_uint32, length=View)

ScanOptions = _struct(
    "scan_options", op=Enum, exclusive=c_bool, reverse=c_bool, init=Scalar, inits=View, shape=POINTER(c_uint64),
    rank=c_uint32, axis=c_int32, length=View, keys=View, offsets=View, decay=Scalar, decays=View,
    transform_function=Handle, op_function=Handle, identity=Scalar, transform=Enum,
    accumulator=Enum)

SelectOptions = _struct("select_options", length=View)
SortOptions = _struct("sort_options", length=View, rows=c_uint64, values=View, values_out=View, descending=c_bool)
ArgsortOptions = _struct("argsort_options", length=View, rows=c_uint64, descending=c_bool)
ExtremeOptions = _struct("extreme_options", length=View, rows=c_uint64)
RunsOptions = _struct("runs_options", length=View, run_lengths=View)
ReduceByKeyOptions = _struct("reduce_by_key_options", length=View, keys_out=View, op=Enum)
HistogramOptions = _struct("histogram_options", length=View, low=Scalar, high=Scalar, edges=View, truncate=c_bool)
SearchOptions = _struct("search_options", length=View, rows=c_uint64, sorted_length=View, right=c_bool)
GatherOptions = _struct("gather_options", length=View, rows=c_uint64)
ScatterOptions = _struct("scatter_options", length=View, rows=c_uint64)
ConvertOptions = _struct("convert_options", length=View)
ReverseOptions = _struct("reverse_options", length=View, rows=c_uint64)

KernelOptions = _struct("kernel_options", name=c_char_p, file_name=c_char_p)
Extent = _struct("extent", text=c_char_p, parameter=c_int32, scale=c_int64, offset=c_int64)
Parameter = _struct(
    "parameter", name=c_char_p, type=Enum, rank=c_uint32, writable=c_bool, needed=c_bool, extents=POINTER(Extent)
)
Arg = _struct("arg", array=View, scalar=Scalar)
LaunchOptions = _struct("launch_options", time_limit_ms=c_uint32, team_size=c_uint32 * 3, policy=Enum)

PublishOptions = _struct(
    "publish_options", shape=POINTER(c_uint64), rank=c_uint32, mode=c_uint32, group=c_uint32, has_group=c_bool,
    replace=c_bool)
AttachOptions = _struct("attach_options", writable=c_bool)
Entry = _struct(
    "entry", name=c_char_p, type=Enum, memory=Enum, shape=POINTER(c_uint64), rank=c_uint32, owner=c_uint32,
    group=c_uint32, mode=c_uint32, count=c_uint64, size_bytes=c_uint64)
# fmt: on

EntryVisitor = ctypes.CFUNCTYPE(None, POINTER(Entry), c_void_p)

# The functions that take a connection and these, and then an environment with its size, and return a status. A struct
# of options, or an expression, stands for its address and its size.
REQUESTS: dict[str, tuple[Any, ...]] = {
    "buffer_create": (c_void_p, c_uint64, BufferOptions),
    "buffer_destroy": (Handle,),
    "write": (c_void_p, View),
    "read": (View, c_void_p),
    "copy": (View, View),
    "copy_strided": (POINTER(Operand), POINTER(Operand)),
    "evaluate": (Expression,),
    "fill": (Scalar, View),
    "after": (Ticket,),
    "pool_create": (c_void_p, PoolOptions),
    "pool_destroy": (Handle,),
    "pool_get_figures": (Handle, c_void_p, c_size_t),
    "scan": (View, View, ScanOptions),
    "reduce": (View, View, ScanOptions),
    "select": (View, View, View, View, SelectOptions),
    "sort": (View, View, SortOptions),
    "argsort": (View, View, ArgsortOptions),
    "argmin": (View, View, ExtremeOptions),
    "argmax": (View, View, ExtremeOptions),
    "runs": (View, View, View, RunsOptions),
    "reduce_by_key": (View, View, View, View, ReduceByKeyOptions),
    "histogram": (View, View, HistogramOptions),
    "search": (View, View, View, SearchOptions),
    "gather": (View, View, View, GatherOptions),
    "scatter": (View, View, View, ScatterOptions),
    "convert": (View, View, ConvertOptions),
    "reverse": (View, View, ReverseOptions),
    "kernel_create": (c_void_p, c_char_p, KernelOptions),
    "kernel_destroy": (Handle,),
    "kernel_shape": (Handle, c_void_p, c_size_t, c_size_t, c_size_t, c_void_p),
    "launch": (Handle, c_void_p, c_size_t, c_size_t, LaunchOptions),
    "function_create": (c_void_p, c_char_p, KernelOptions),
    "function_destroy": (Handle,),
    "publish": (c_char_p, Handle, Enum, PublishOptions),
    "unpublish": (c_char_p,),
    "attach": (POINTER(View), c_char_p, AttachOptions),
    "list_entries": (EntryVisitor, c_void_p),
}

# Every function's result and parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "gpuprim_version": (c_char_p,),
    "gpuprim_last_error": (c_char_p,),
    "gpuprim_status_name": (c_char_p, Enum),
    "gpuprim_connect_sized": (Enum, c_void_p, POINTER(ConnectOptions), c_size_t),
    "gpuprim_finish": (Enum, Handle),
    "gpuprim_disconnect": (None, Handle),
    "gpuprim_device": (POINTER(DeviceInfo), Handle),
    "gpuprim_stream_create": (Enum, Handle, c_void_p),
    "gpuprim_stream_destroy": (None, Handle, Handle),
    "gpuprim_last_ticket": (Ticket, Handle, Handle),
    "gpuprim_wait_ticket": (Enum, Handle, Ticket, c_int64),
    "gpuprim_descriptor": (Enum, Handle, c_void_p),
    "gpuprim_watch": (Enum, Handle, Ticket, c_void_p),
    "gpuprim_reap": (Enum, Handle, POINTER(Completion), c_size_t, c_void_p),
    "gpuprim_buffer_data": (c_void_p, Handle),
    "gpuprim_buffer_entry": (POINTER(Entry), Handle),
    "gpuprim_buffer_identity": (c_uint64, Handle),
    "gpuprim_kernel_name": (c_char_p, Handle),
    "gpuprim_kernel_parameter_count": (c_size_t, Handle),
    "gpuprim_kernel_parameter": (POINTER(Parameter), Handle, c_size_t),
    "gpuprim_function_result": (Enum, Handle),
}

lib = ctypes.CDLL(str(Path(__file__).with_name("libgpuprim.so")))


def _declare() -> dict[str, tuple[Any, tuple[int, ...]]]:
    """Returns each request's function, and the size of its options if it has any."""
    requests: dict[str, tuple[Any, tuple[int, ...]]] = {}
    for name, parameters in REQUESTS.items():
        symbol, last = f"gpuprim_{name}_sized", parameters[-1]
        sizes = (ctypes.sizeof(last),) if last is Expression or last.__name__.endswith("_options") else ()
        expanded = (*parameters[:-1], POINTER(last), c_size_t) if sizes else parameters
        PROTOTYPES[symbol] = (Enum, Handle, *expanded, POINTER(Env), c_size_t)
        requests[name] = getattr(lib, symbol), sizes
    for symbol, (result, *arguments) in PROTOTYPES.items():
        function = getattr(lib, symbol)
        function.restype, function.argtypes = result, arguments
    return requests


_requests = _declare()
_ENV_SIZE = ctypes.sizeof(Env)
NO_VIEW = View()


def request(gpu: c_void_p, env: Any, name: str, *arguments: Any) -> int:
    function, sizes = _requests[name]
    status: int = function(gpu, *arguments, *sizes, env, _ENV_SIZE)
    return status


@cache
def type_of(dtype: np.dtype[Any]) -> int:
    if dtype.name not in TYPES:
        raise TypeError(f"gpuprim has no type {dtype}; it has {', '.join(TYPES[1:])}")
    return TYPES.index(dtype.name)


@cache
def dtype_of(element_type: int) -> np.dtype[Any]:
    if TYPES[element_type] == "bfloat16":
        importlib.import_module("ml_dtypes")  # only now, since few programs need it
    return np.dtype(TYPES[element_type])


def choice(word: object, table: Sequence[str], what: str) -> int:
    if not isinstance(word, str) or word not in table:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, table))}, not {word!r}")
    return table.index(word)


def scalar(value: object, what: str) -> Any:
    number = value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value
    if isinstance(number, float):
        return Scalar(FLOATING, Number(f=number))
    if not isinstance(number, int):
        raise TypeError(f"{what} must be a real number, not {type(value).__name__}")
    if not -(2**63) <= number < 2**64:
        raise OverflowError(f"{what}, {number}, does not fit in 64 bits")
    return Scalar(SIGNED, Number(i=number)) if number < 0 else Scalar(UNSIGNED, Number(u=number))


def unsigned(value: int, bits: int, what: str) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise ValueError(f"{what} must be from 0 to 2**{bits} - 1, not {value}")
    return operator.index(value)


def text(value: str, what: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{what} holds a null character")
    return value.encode(errors="surrogateescape")


def extents(shape: Sequence[int]) -> Any:
    return (c_uint64 * len(shape))(*shape)
