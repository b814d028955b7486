"""Arrays in other libraries' GPU memory, as arguments and results. All but the first test need a GPU."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import gpuprim as gp
from support import Array, OnlyDLPack, assert_same

ON_GPU = os.getenv("GPUPRIM_TEST_BACKEND") == "cuda"
needs_gpu = pytest.mark.skipif(not ON_GPU, reason="it needs a GPU")
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def test_an_array_on_another_gpu_is_refused() -> None:
    class Elsewhere(OnlyDLPack):
        def __dlpack_device__(self) -> tuple[int, int]:
            return 2, 99

    for call in gp.from_dlpack, gp.cumsum, gp.ones(2).__add__:
        with pytest.raises(BufferError, match="device 99, but the daemon's" if ON_GPU else "computes on the CPU"):
            call(Elsewhere(np.ones(2)))


@needs_gpu
def test_a_program_that_never_asks_loads_no_cuda() -> None:
    program = "import gpuprim as gp; print(gp.arange(9).sum(), 'libcuda.' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "36 False\n"


class Own:
    """A view of an array in memory from the driver, which has only the CUDA Array Interface."""

    def __init__(self, base: Any, view: Callable[[Array], Array] = lambda a: a) -> None:
        self.base, self.driver = np.array(base), ctypes.CDLL("libcuda.so.1")
        self.address, context, seen = ctypes.c_void_p(), ctypes.c_void_p(), view(self.base)
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuMemAlloc_v2", ctypes.byref(self.address), ctypes.c_size_t(self.base.nbytes))
        self.copy(self.address, self.base.ctypes)
        self.first = (self.address.value or 0) + seen.ctypes.data - self.base.ctypes.data
        self.layout = {"shape": seen.shape, "strides": seen.strides, "typestr": seen.dtype.str, "version": 3}

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.layout | {"data": (self.first, False)}

    def call(self, name: str, *arguments: Any) -> None:
        assert getattr(self.driver, name)(*arguments) == 0

    def copy(self, target: Any, source: Any) -> None:
        self.call("cuMemcpy", target, source, ctypes.c_size_t(self.base.nbytes))
        self.call("cuCtxSynchronize")

    def read(self) -> Array:
        self.copy(self.base.ctypes, self.address)
        return self.base


VALUES = np.array([3.0, 1.0, 4.0, 2.0])
TWICE = "kernel void twice(long n, const double x[n], double y[n]) { forall (long i = 0; i < n; i++) y[i] = 2 * x[i]; }"
READS: dict[str, Callable[[Any], Any]] = {
    "scan": lambda put: gp.cumsum(put(VALUES)),
    "decay": lambda put: gp.scan(VALUES, decay=put(VALUES), initial=put(VALUES[:1])),
    "ufunc": lambda put: gp.add(put(VALUES), 1),
    "operator": lambda put: gp.ones(4) * put(VALUES),
    "reduction": lambda put: gp.sum(VALUES, where=put(VALUES > 2)),
    "index": lambda put: gp.asarray(VALUES)[put([2, 0])],
    "list": lambda put: gp.stack([put(VALUES), put(VALUES)]),
    "view": lambda put: gp.flip(gp.reshape(put(VALUES), (2, 2))),
    "sort": lambda put: gp.argsort(put(VALUES)),
    "bins": lambda put: gp.histogram(VALUES, put([0.0, 2.5, 5.0]))[0],
    "like": lambda put: gp.zeros_like(put(VALUES), gp.result_type(put(VALUES), np.int8)),
    "kernel": lambda put: gp.Kernel(TWICE)(x=put(VALUES)),
}
WRITES: dict[str, Callable[[Any], Any]] = {
    "scan": lambda out: gp.cumsum(np.ones((2, 2)), axis=0, out=out),
    "ufunc": lambda out: gp.add(out, 1, out=out, where=np.array([True, False])),
    "reduction": lambda out: gp.sum(np.ones((3, 2, 2), int), axis=0, out=out),
    "put": lambda out: gp.put(out, [1], [9]),
    "copyto": lambda out: gp.copyto(out, 7),
    "at": lambda out: gp.add.at(out, ([0, 0], [1, 1]), 5),
    "diagonal": lambda out: gp.fill_diagonal(out, 8),
    "kernel": lambda out: gp.Kernel(TWICE)(x=VALUES, y=out),
}


@needs_gpu
@pytest.mark.parametrize("call", READS.values(), ids=list(READS))
def test_any_argument_may_be_one_and_the_result_stays_on_the_device(call: Callable[[Any], Any]) -> None:
    result = call(Own)
    assert isinstance(result, gp.DeviceArray)
    assert_same(result, np.asarray(call(np.array)))


@needs_gpu
@pytest.mark.parametrize("call", WRITES.values(), ids=list(WRITES))
def test_any_output_may_be_one_and_its_gaps_are_left_alone(call: Callable[[Any], Any]) -> None:
    expected = np.arange(12.0).reshape(3, 4)
    own = Own(expected, lambda a: a[::-2, 1::2].T)
    call(own)
    call(expected[::-2, 1::2].T)
    assert_same(own.read(), expected)


@pytest.fixture(params=["torch", "cupy", "jax.numpy"])
def library(request: pytest.FixtureRequest) -> Any:
    return pytest.importorskip(request.param)


def on_host(array: Any) -> Array:
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else array)


@needs_gpu
def test_each_library_takes_any_view_and_gives_its_own(library: Any) -> None:
    a = np.arange(24, dtype=np.float32).reshape(4, 6)
    x = gp.asarray(a)
    views: list[Callable[[Any], Any]] = [lambda v: v, lambda v: v.T, lambda v: v[1:], lambda v: v[::-1, ::2]]
    views += [lambda v: v[:, 1::2], lambda v: v[:0], lambda v: v[2, 3, ...], lambda v: v > 5]
    for view in views:
        theirs = library.from_dlpack(view(x))
        assert theirs.__dlpack_device__()[0] == 2
        assert_same(on_host(theirs), view(a))
        assert_same(gp.from_dlpack(theirs), view(a))
        assert_same(gp.add(theirs * theirs, theirs), view(a) * view(a) + view(a))
    assert_same(on_host(library.from_dlpack(gp.broadcast_to(x[0], (2, 6)))), [a[0], a[0]])


@needs_gpu
def test_both_sides_keep_their_order_on_any_stream_of_pytorch() -> None:
    torch = pytest.importorskip("torch")
    x = gp.zeros(1 << 24, np.int32)
    tensor, own = torch.from_dlpack(x), torch.zeros(1 << 24, dtype=torch.int32, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for turn in range(1, 6):
            for each in own, tensor:
                torch.cuda._sleep(10_000_000)
                each += 1
                least = gp.min(x if each is tensor else own)
                each += 1000
                assert int(least) == 1001 * turn - 1000 + (each is tensor) * (turn - 1)
            x += 1
            assert int(tensor.min()) == 1002 * turn


@needs_gpu
def test_pytorchs_types_and_outputs() -> None:
    torch = pytest.importorskip("torch")
    own = torch.arange(6, device="cuda")
    for out in torch.zeros_like(own), torch.from_dlpack(gp.zeros(6, int)):
        assert gp.cumsum(own, out=out) is out and torch.equal(out, own.cumsum(0))
    half = torch.from_dlpack(gp.from_dlpack(own.to(torch.bfloat16)) * 2)
    assert half.dtype == torch.bfloat16 and half.tolist() == [0, 2, 4, 6, 8, 10]
    with pytest.raises(TypeError, match="no such type"):
        gp.from_dlpack(own.to(torch.complex64))
    with pytest.raises(ValueError, match="copy is False"):
        gp.from_dlpack(own, copy=False)
    column = torch.arange(1 << 26, device="cuda").reshape(-1, 1 << 10)[:, 3]
    assert torch.equal(torch.from_dlpack(gp.from_dlpack(column)), column)
