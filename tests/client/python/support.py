"""Arrays for Hypothesis, the forms in which a user may hand one over, and work that takes a while."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import NDArray

import gpuprim as gp

Array = NDArray[Any]
Form = Callable[[Array], Any]

# A GPU compiles a scan for each pair of types, so a short run there names fewer.
TYPES = os.getenv("GPUPRIM_TEST_TYPES", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8").split()
dtypes = st.sampled_from([np.dtype(name) for name in TYPES])
shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5) | st.tuples(st.integers(0, 300))
flat_shapes = st.tuples(st.integers(0, 100))


def arrays(dtype: Any = dtypes, shape: Any = shapes) -> st.SearchStrategy[Array]:
    """With NaN, infinities and each type's extremes."""
    return hnp.arrays(dtype, shape)


@st.composite
def exact_arrays(draw: st.DrawFn, shape: Any = shapes, dtype: Any = dtypes) -> Array:
    """With floats that give the same sum and product in every order."""
    chosen = draw(dtype)
    special = st.sampled_from([1.0, -1.0, 1.0, 1.0, 0.0, -0.0, np.nan, np.inf])
    return draw(hnp.arrays(chosen, shape, elements=special if chosen.kind == "f" else None))


def axes(a: Array) -> st.SearchStrategy[int | None]:
    return st.sampled_from([None, *range(-a.ndim, a.ndim)])


class OnlyDLPack:
    def __init__(self, array: Array, device: int = 1) -> None:
        self.array, self.device = array, device

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device, 0


def plain(a: Array) -> Array:
    return a.copy()


def strided(a: Array) -> Array:
    return np.stack([a, a], axis=-1)[..., 1]


def in_fortran_order(a: Array) -> Array:
    return a.copy(order="F")


def byte_swapped(a: Array) -> Array:
    return a.astype(a.dtype.newbyteorder())


def by_dlpack(a: Array) -> OnlyDLPack:
    return OnlyDLPack(a.copy())


def _after_one_element(make: Form, a: Array) -> Any:
    return make(np.concatenate([np.ones(1, a.dtype), a.ravel()]))[1:].reshape(a.shape)


def inside_a_host_buffer(a: Array) -> Any:
    return _after_one_element(gp.host_array, a)


def strided_in_a_host_buffer(a: Array) -> Array:
    return gp.host_array(np.stack([a, a], axis=-1))[..., 1]


def inside_a_device_array(a: Array) -> Any:
    return _after_one_element(gp.asarray, a)


def of_a_length_on_the_device(a: Array) -> Any:
    """Behind the elements lies room that an operation must not look at."""
    if a.ndim != 1:
        return gp.asarray(a)
    result = gp.compress(np.arange(a.size + 3) < a.size, gp.asarray(np.concatenate([a, np.ones(3, a.dtype)])))
    result.padded()[0][a.size :] = 1
    return result


forms: st.SearchStrategy[Form] = st.sampled_from(
    [
        plain,
        gp.asarray,
        of_a_length_on_the_device,
        strided,
        in_fortran_order,
        byte_swapped,
        by_dlpack,
        inside_a_host_buffer,
        strided_in_a_host_buffer,
        inside_a_device_array,
    ]
)


def values_of(given: Any) -> Array:
    array = given.array if isinstance(given, OnlyDLPack) else np.asarray(given)
    return array.astype(array.dtype.newbyteorder("="))


def assert_same(result: Any, expected: Any, *arguments: Any) -> None:
    """In values, type and shape; and it is on the device if any of the arguments is, or else of NumPy's class."""
    if any(isinstance(argument, gp.DeviceArray) for argument in arguments):
        assert isinstance(result, gp.DeviceArray)
    elif arguments:
        assert type(result) is type(expected)
    np.testing.assert_array_equal(values_of(result), np.asarray(expected), strict=True)


_SPIN = """kernel void spin(long steps, unsigned long state[1]) {
  unsigned long x = state[0];
  for (long i = 0; i < steps; i++)
    x = x * x % 1000003 + 2;
  state[0] = x;
}"""


def _steps_for_seconds() -> int:
    return 10**8 if gp.device().backend == "cuda" else 3 * 10**9


def busy(milliseconds: int) -> gp.DeviceArray:
    """Holds up the current stream for so long, and then fails with TimeLimitError."""
    state = gp.zeros(1, np.uint64)
    gp.Kernel(_SPIN, time_limit_ms=milliseconds)(_steps_for_seconds(), state)
    return state


def delay(share: int = 1) -> None:
    """Holds up the current stream for long enough that work which does not follow it comes first."""
    gp.Kernel(_SPIN)(_steps_for_seconds() // 100 // share, gp.zeros(1, np.uint64))


@contextmanager
def no_wait() -> Iterator[None]:
    """Fails if the block waits for the device. Its work is skipped, so it must change no array that outlives it."""
    with gp.Stream() as stream:
        held = busy(200).ticket()
        yield
        assert not held.done()
        with suppress(gp.TimeLimitError):
            stream.wait()
