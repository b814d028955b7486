"""The compiled binding of the C library's lazy arrays. Its sources are in client/python/core."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._connection import Device
from ._tickets import Ticket

_Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_Place: TypeAlias = tuple[int, int]  # a ticket's stream and sequence

version: str
MAX_RANK: int
TYPES: tuple[str, ...]  # these five are in the order of C's enumerators
OPS: tuple[str, ...]
TRANSFORMS: tuple[str, ...]
POLICIES: tuple[str, ...]
DETERMINISMS: tuple[str, ...]

@final
class DeviceArray:
    __array_priority__: float
    @property
    def _role(self) -> int: ...  # 0 unless it stands for one of NumPy's scalars
    @property
    def _connection(self) -> Connection: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def T(self) -> DeviceArray: ...
    def reshape(self, shape: _Shape, *more: SupportsIndex, order: Literal["C", "F"] = "C") -> DeviceArray: ...
    def astype(
        self, dtype: DTypeLike, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
    ) -> DeviceArray: ...
    def copy(self, order: str = "C") -> DeviceArray: ...
    def item(self, *index: Any) -> Any: ...
    def sum(
        self, axis: _Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False, **more: Any
    ) -> DeviceArray: ...
    prod = sum
    mean = sum
    def min(self, axis: _Axes = None, out: Any = None, keepdims: bool = False, **more: Any) -> DeviceArray: ...
    max = min
    all = min
    any = min
    argmin = min
    argmax = min
    def var(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> DeviceArray: ...
    std = var
    def __getitem__(self, key: Any, /) -> DeviceArray: ...
    def __setitem__(self, key: Any, value: Any, /) -> None: ...
    def __len__(self) -> int: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __index__(self) -> int: ...
    def __hash__(self) -> int: ...
    def __neg__(self) -> DeviceArray: ...
    __pos__ = __neg__
    __abs__ = __neg__
    __invert__ = __neg__
    def __add__(self, other: Any, /) -> DeviceArray: ...
    __radd__ = __add__
    __iadd__ = __add__
    __sub__ = __add__
    __rsub__ = __add__
    __isub__ = __add__
    __mul__ = __add__
    __rmul__ = __add__
    __imul__ = __add__
    __truediv__ = __add__
    __rtruediv__ = __add__
    __itruediv__ = __add__
    __floordiv__ = __add__
    __rfloordiv__ = __add__
    __ifloordiv__ = __add__
    __mod__ = __add__
    __rmod__ = __add__
    __imod__ = __add__
    __pow__ = __add__
    __rpow__ = __add__
    __ipow__ = __add__
    __and__ = __add__
    __rand__ = __add__
    __iand__ = __add__
    __or__ = __add__
    __ror__ = __add__
    __ior__ = __add__
    __xor__ = __add__
    __rxor__ = __add__
    __ixor__ = __add__
    __lshift__ = __add__
    __rlshift__ = __add__
    __ilshift__ = __add__
    __rshift__ = __add__
    __rrshift__ = __add__
    __irshift__ = __add__
    __lt__ = __add__
    __le__ = __add__
    __gt__ = __add__
    __ge__ = __add__
    def __eq__(self, other: object, /) -> DeviceArray: ...  # type: ignore[override]
    def __ne__(self, other: object, /) -> DeviceArray: ...  # type: ignore[override]
    def __divmod__(self, other: Any, /) -> tuple[DeviceArray, DeviceArray]: ...
    __rdivmod__ = __divmod__

    # ---- Added in Python, by _array.method ----
    @property
    def device(self) -> Device: ...
    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]: ...
    def ticket(self) -> Ticket: ...
    def padded(self) -> tuple[DeviceArray, DeviceArray]: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __iter__(self) -> Iterator[DeviceArray]: ...
    def __complex__(self) -> complex: ...
    @property
    def mT(self) -> DeviceArray: ...
    def to_device(self, device: Device, /, *, stream: Any = None) -> DeviceArray: ...
    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any: ...
    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    __matmul__ = __add__
    __rmatmul__ = __add__
    __imatmul__ = __add__
    flat: Any
    @property
    def flags(self) -> Any: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def real(self) -> DeviceArray: ...
    @property
    def imag(self) -> DeviceArray: ...
    def ravel(self, order: str = "C") -> DeviceArray: ...
    flatten = ravel
    def transpose(self, *axes: _Axes) -> DeviceArray: ...
    def swapaxes(self, axis1: int, axis2: int) -> DeviceArray: ...
    def squeeze(self, axis: _Axes = None) -> DeviceArray: ...
    def view(self, dtype: DTypeLike | None = None) -> DeviceArray: ...
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> DeviceArray: ...
    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: Any = None
    ) -> DeviceArray: ...
    def dot(self, b: Any, out: Any = None) -> DeviceArray: ...
    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> DeviceArray: ...
    cumprod = cumsum
    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> DeviceArray: ...
    def round(self, decimals: int = 0, out: Any = None) -> DeviceArray: ...
    def conj(self, out: Any = None) -> DeviceArray: ...
    conjugate = conj
    def repeat(self, repeats: Any, axis: int | None = None) -> DeviceArray: ...
    def take(self, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> DeviceArray: ...
    def put(self, indices: Any, values: Any, mode: str = "raise") -> None: ...
    def choose(self, choices: Sequence[Any], out: Any = None, mode: str = "raise") -> DeviceArray: ...
    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> DeviceArray: ...
    def nonzero(self) -> tuple[DeviceArray, ...]: ...
    def fill(self, value: Any) -> None: ...
    def sort(self, axis: int = -1, kind: str | None = None, **options: Any) -> None: ...
    def argsort(self, axis: int | None = -1, kind: str | None = None, **options: Any) -> DeviceArray: ...
    def partition(self, kth: Any, axis: int = -1, kind: str = "introselect") -> None: ...
    def argpartition(self, kth: Any, axis: int | None = -1, kind: str = "introselect") -> DeviceArray: ...
    def searchsorted(self, v: Any, side: str = "left", sorter: Any = None) -> DeviceArray: ...
    def tolist(self) -> Any: ...
    def tobytes(self, order: str = "C") -> bytes: ...
    def tofile(self, fid: Any, sep: str = "", format: str = "%s") -> None: ...
    def is_integer(self) -> bool: ...
    def __floor__(self) -> int: ...
    __ceil__ = __floor__
    __trunc__ = __floor__
    def __class_getitem__(cls, parameters: Any, /) -> Any: ...
    def __contains__(self, value: Any, /) -> bool: ...
    def __round__(self, digits: int | None = None, /) -> Any: ...
    def __array_ufunc__(self, ufunc: np.ufunc, name: str, /, *inputs: Any, **options: Any) -> Any: ...
    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any: ...

# ---- For users: any arguments, and NumPy's arrays out unless one is a DeviceArray ----

@final
class ufunc:
    @property
    def __name__(self) -> str: ...
    @property
    def nin(self) -> int: ...
    def __call__(
        self,
        *arguments: Any,
        out: Any = None,
        dtype: DTypeLike | None = None,
        where: Any = True,
        casting: str = "same_kind",
    ) -> Any: ...
    def _record(self, *arguments: Any) -> DeviceArray: ...

    # ---- Added in Python, by _numpy.ufuncs ----
    def reduce(
        self,
        array: Any,
        axis: _Axes = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any: ...
    def accumulate(self, array: Any, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None) -> Any: ...
    def reduceat(
        self, array: Any, indices: Any, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
    ) -> Any: ...
    def outer(self, a: Any, b: Any, /, **options: Any) -> Any: ...
    def at(self, a: Any, indices: Any, b: Any = None, /) -> None: ...

where: ufunc
add: ufunc
subtract: ufunc
multiply: ufunc
divide: ufunc
floor_divide: ufunc
remainder: ufunc
fmod: ufunc
pow: ufunc
negative: ufunc
positive: ufunc
abs: ufunc
sign: ufunc
square: ufunc
reciprocal: ufunc
minimum: ufunc
maximum: ufunc
fmin: ufunc
fmax: ufunc
clip: ufunc
equal: ufunc
not_equal: ufunc
less: ufunc
less_equal: ufunc
greater: ufunc
greater_equal: ufunc
logical_and: ufunc
logical_or: ufunc
logical_xor: ufunc
logical_not: ufunc
bitwise_and: ufunc
bitwise_or: ufunc
bitwise_xor: ufunc
bitwise_invert: ufunc
bitwise_left_shift: ufunc
bitwise_right_shift: ufunc
isfinite: ufunc
isinf: ufunc
isnan: ufunc
signbit: ufunc
copysign: ufunc
nextafter: ufunc
ceil: ufunc
floor: ufunc
round: ufunc
trunc: ufunc
sqrt: ufunc
cbrt: ufunc
hypot: ufunc
erf: ufunc
exp: ufunc
exp2: ufunc
expm1: ufunc
log: ufunc
log2: ufunc
log10: ufunc
log1p: ufunc
logaddexp: ufunc
sin: ufunc
cos: ufunc
tan: ufunc
asin: ufunc
acos: ufunc
atan: ufunc
atan2: ufunc
sinh: ufunc
cosh: ufunc
tanh: ufunc
asinh: ufunc
acosh: ufunc
atanh: ufunc

def sum(
    x: Any, /, axis: _Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False, **more: Any
) -> Any: ...
def min(x: Any, /, axis: _Axes = None, out: Any = None, keepdims: bool = False, **more: Any) -> Any: ...
def var(
    x: Any,
    /,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
    **more: Any,
) -> Any: ...

prod = sum
mean = sum
max = min
all = min
any = min
argmin = min
argmax = min
std = var

# ---- For the package: each is one call of the C library, on DeviceArrays alone ----

def as_dtype(dtype: DTypeLike, /) -> np.dtype[Any]: ...
def promote(a: DTypeLike, b: DTypeLike, /) -> np.dtype[Any]: ...
def is_resident(arguments: Any, /) -> bool: ...
def upload(array: NDArray[Any], /) -> DeviceArray: ...
def read(x: DeviceArray, out: NDArray[Any] | None = None, /) -> NDArray[Any]: ...
def full(shape: _Shape, value: float, dtype: DTypeLike, /) -> DeviceArray: ...
def empty(shape: _Shape, dtype: DTypeLike, /) -> DeviceArray: ...
def arange(start: float, step: float, count: int, dtype: DTypeLike, /) -> DeviceArray: ...
def uniform(shape: _Shape, dtype: DTypeLike, seed: int, counter: int, /) -> DeviceArray: ...
def normal(shape: _Shape, dtype: DTypeLike, seed: int, counter: int, /) -> DeviceArray: ...
def integers(shape: _Shape, dtype: DTypeLike, seed: int, counter: int, least: int, greatest: int, /) -> DeviceArray: ...
def permute(x: DeviceArray, order: Sequence[SupportsIndex], /) -> DeviceArray: ...
def flip(x: DeviceArray, axes: _Axes, /) -> DeviceArray: ...
def expand(x: DeviceArray, axis: SupportsIndex, /) -> DeviceArray: ...
def broadcast(x: DeviceArray, shape: _Shape, /) -> DeviceArray: ...
def strided(x: DeviceArray, shape: _Shape, strides: Sequence[int], offset: int, /) -> DeviceArray: ...
def contract(a: DeviceArray, b: DeviceArray, axes: _Axes, /) -> DeviceArray: ...
def scan(x: DeviceArray, op: int, axis: int, dtype: DTypeLike | None, exclusive: bool, /) -> DeviceArray: ...
def select(x: DeviceArray, mask: DeviceArray, /) -> DeviceArray: ...
def bincount(x: DeviceArray, bins: int, grows: bool, /) -> DeviceArray: ...
def truncate(x: DeviceArray, length: DeviceArray, /) -> DeviceArray: ...
def length(x: DeviceArray, /) -> DeviceArray: ...
def padded(x: DeviceArray, /) -> DeviceArray: ...
def evaluate(*arrays: DeviceArray) -> None: ...

class _Description(NamedTuple):
    room: tuple[int, ...]  # the shape, but with a length the first extent is only the most that it can be
    strides: tuple[int, ...]  # in elements, as the offset is
    offset: int
    base: int  # an id, which all views of one array share
    length: int  # an id of the first extent if that is still on the device, or else 0
    writable: bool
    shared: bool  # others can reach it

def describe(x: DeviceArray, /) -> _Description: ...  # it does not wait

# ---- Other libraries' memory ----

# An address, a type's number, a shape, its strides in elements, and a CUDA stream.
_Elements: TypeAlias = tuple[int, int, tuple[int, ...], tuple[int, ...], int]

def is_cuda(value: Any, /) -> bool: ...  # and no DeviceArray
def cuda_device(connection: Connection, /) -> int: ...  # -1 for the CPU back end
def to_dlpack(x: DeviceArray, device: int, versioned: bool, copied: bool, /) -> Any: ...

# Gives the first four of those, and whether they may be written.
def read_dlpack(capsule: Any, /) -> tuple[int, int, tuple[int, ...], tuple[int, ...] | None, bool]: ...
def find_ours(elements: _Elements, /) -> DeviceArray | None: ...
def from_device(elements: _Elements, /) -> DeviceArray: ...
def to_device(x: DeviceArray, elements: _Elements, /) -> None: ...

# ---- Passes ----

# Its kind, operations, elements, bytes read, bytes written, tags, ticket, and time.monotonic_ns() when it was sent.
_Pass: TypeAlias = tuple[str, str, int, int, int, tuple[int, ...], _Place, int]

def explain(*arrays: DeviceArray) -> list[_Pass]: ...
def set_tagger(tagger: Callable[[], int] | None, /) -> None: ...
def observe(on: bool, /) -> None: ...
def take_passes() -> list[_Pass]: ...
def time_requests(on: bool, /) -> None: ...

# Each has the members of gpuprim_timing.
def take_timings() -> list[tuple[_Place, str, int, int]]: ...

# ---- The daemon ----

_Arrays: TypeAlias = tuple[DeviceArray | None, ...]
_Numbers: TypeAlias = tuple[float | None, ...]
_Entry: TypeAlias = tuple[
    str, tuple[int, ...], int, bool, int, int, int, bool
]  # as gpuprim.Entry, with the type's number

@final
class Connection:
    end: tuple[str, str] | None  # once it is of no more use: a status's name, and words for the connection
    def __new__(cls, socket_path: bytes | None, daemon_path: bytes, timeout_ms: int, /) -> Connection: ...
    def notice(self) -> str: ...  # empty, or what the daemon wants the user told
    def make_current(self) -> None: ...
    def require(self, what: str, /) -> None: ...
    def finish_writes(self) -> None: ...
    def describe_device(self) -> tuple[str, str, str, int, int, int, int, tuple[int, ...]]: ...

# A stream, a pool, a buffer, a kernel or a function.
@final
class Handle:
    @property
    def connection(self) -> Connection: ...

def current_connection() -> Connection: ...
def new_stream(determinism: int, pool: Handle | None, /) -> Handle: ...
def follow_stream(connection: Connection, /) -> None: ...
def new_pool(limit_bytes: int, /) -> Handle: ...
def pool_figures(pool: Handle, /) -> tuple[int, int]: ...
def array_ticket(x: DeviceArray, /) -> tuple[Connection, _Place]: ...
def stream_ticket() -> tuple[Connection, _Place]: ...
def wait_ticket(connection: Connection, place: _Place, timeout_ms: int, /) -> bool: ...
def watch(connection: Connection, place: _Place, tag: int, /) -> int: ...  # gives the descriptor
def reap(connection: Connection, /) -> tuple[int, ...]: ...
def new_host_buffer(size_bytes: int, /) -> tuple[Handle, int]: ...  # with its address
def wrap(
    buffer: Handle, dtype: DTypeLike, shape: _Shape, offset: int, writable: bool, constant: bool = False, /
) -> DeviceArray: ...
def publish(name: bytes, x: DeviceArray, mode: int, has_group: bool, group: int, replace: bool, /) -> None: ...
def attach(name: bytes, writable: bool, /) -> tuple[tuple[Handle, int], _Entry]: ...
def unpublish(connection: Connection, name: bytes, /) -> None: ...
def published(connection: Connection, /) -> list[_Entry]: ...

# ---- Requests that are no expressions. An array's length on the device is waited for, so pass it apart ----

# The inputs are the elements or the indices, their length, and then these; None or the end stands for an absent one.
#   sort           values                    -> keys, values
#   argsort        order                     -> result
#   top_k                                    -> elements, indices
#   partition                                -> elements, indices
#   runs                                     -> firsts, count, lengths
#   reduce_by_key  keys                      -> totals, count, keys
#   histogram      edges                     -> counts
#   search         sorted, its length        -> places
#   join           right keys, their length  -> left indices, count, right indices
#   isin           values, their length      -> flags
#   gather         table                     -> result
#   scatter        values                    -> target
def primitive(
    name: str,
    inputs: _Arrays,
    outputs: _Arrays,
    /,
    *,
    rows: int = 0,
    op: int = 0,
    low: float | None = None,
    high: float | None = None,
    descending: bool = False,
    right: bool = False,
    truncate: bool = False,
    trusted: bool = True,
    unordered: bool = False,
    kth: int = 0,
    how: int = 0,
    width: int = 0,
) -> None: ...

# "gather" or "scatter", of the elements and the indices. Then comes, for each array, where three axes lie in it: the
# offset, the extents and the strides.
def along_axis(
    name: str,
    inputs: _Arrays,
    outputs: _Arrays,
    of_elements: tuple[int, ...],
    of_indices: tuple[int, ...],
    of_output: tuple[int, ...],
    trusted: bool,
    /,
) -> None: ...

# The inputs are the length, the filter, the keys and the values. The outputs are the count, the keys and the results.
# With no count, the keys are bins. Each statistic is a gpuprim_statistic, a ddof and a place among the values.
def group_request(
    inputs: _Arrays, outputs: _Arrays, statistics: tuple[tuple[int, int, int], ...], trusted: bool, /
) -> None: ...

# "scan" or "reduce", of the elements, their length, inits, keys, offsets and decays, with gpuprim_scan_options' names.
def scan_request(name: str, inputs: _Arrays, outputs: _Arrays, /, **options: Any) -> None: ...
def new_program(is_kernel: bool, source: bytes, name: bytes | None, file_name: bytes | None, /) -> Handle: ...
def function_result(function: Handle, /) -> np.dtype[Any]: ...
def kernel_signature(kernel: Handle, /) -> tuple[str, tuple[tuple[str, np.dtype[Any], bool, bool, Any], ...]]: ...
def kernel_shape(kernel: Handle, numbers: _Numbers, index: int, /) -> tuple[int, ...]: ...

# The outputs are those that it changes, and then those that it makes, each in its parameter's place.
def launch(
    kernel: Handle, numbers: _Numbers, inputs: _Arrays, outputs: _Arrays, options: tuple[int, tuple[int, ...], int], /
) -> None: ...
