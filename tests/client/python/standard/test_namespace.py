"""The names, signatures, types, devices and protocols of the standard."""

import inspect
import itertools
import math
import pickle
from typing import Any

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace
from oracles import FLOATS, INTEGERS, TYPES, arrays, assert_agree, briefly, in_gpuprim, in_strict, layouts, promotable

import gpuprim as gp
from support import Array, Form, OnlyDLPack
from test_docs import blocks

xp: Any = gp
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]
FUNCTIONS = [name for name in strict.__all__ if inspect.isfunction(getattr(strict, name)) and "strict" not in name]
Parameter = inspect.Parameter


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_every_call_that_the_standard_allows(name: str) -> None:
    ours = inspect.signature(getattr(gp, name)).parameters
    for place, theirs in enumerate(inspect.signature(getattr(strict, name)).parameters.values()):
        if theirs.kind == Parameter.KEYWORD_ONLY:
            own = ours[theirs.name]
            assert own.kind in (Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        else:
            own = list(ours.values())[place]
            if theirs.kind == Parameter.POSITIONAL_ONLY:
                assert own.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
            else:
                assert (own.name, own.kind) == (theirs.name, theirs.kind)
        assert theirs.default is Parameter.empty or own.default is not Parameter.empty
    assert name in gp.__all__
    assert pickle.loads(pickle.dumps(getattr(gp, name))) is getattr(gp, name)


def test_an_array_has_every_attribute_of_the_standard() -> None:
    theirs = vars(type(strict.ones(1)))
    names = {name for name in theirs if not name.startswith("_") or inspect.isfunction(theirs[name]) and "__" in name}
    assert {"mT", "__dlpack__", "__imatmul__", "__complex__"} <= names
    assert [name for name in names - {"__buffer__", "__release_buffer__"} if not hasattr(gp.ones((1, 1)), name)] == []


def test_the_constants_are_pythons() -> None:
    assert (gp.e, gp.pi, gp.inf, gp.newaxis) == (math.e, math.pi, math.inf, None)
    assert math.isnan(gp.nan)


def test_an_array_names_its_namespace() -> None:
    x = gp.ones(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is gp
    assert gp.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match="not '2020.01'"):
        x.__array_namespace__(api_version="2020.01")


@pytest.mark.parametrize(("name", "words"), [("complex64", "complex"), ("fft", "Fourier"), ("linalg", "only matmul")])
def test_what_is_left_out_says_so(name: str, words: str) -> None:
    assert not hasattr(gp, name)
    with pytest.raises(AttributeError, match=f"gpuprim has no {name}.*{words}"):
        getattr(gp, name)


@pytest.mark.parametrize("statement", ["import gpuprim.{}", "from gpuprim import {}", "from gpuprim.{} import norm"])
@pytest.mark.parametrize(("name", "words"), [("fft", "Fourier"), ("linalg", "only matmul")])
def test_an_import_of_an_extension_says_so_too(statement: str, name: str, words: str) -> None:
    with pytest.raises(ImportError, match=f"gpuprim has no {name}.*{words}"):
        exec(statement.format(name), {})
    assert not hasattr(gp, name)


def test_complex_numbers_are_refused_wherever_they_enter() -> None:
    x = gp.ones(2)
    for call in [
        lambda: gp.asarray(1j),
        lambda: gp.asarray(np.ones(2, complex)),
        lambda: gp.zeros(2, dtype=np.complex64),
        lambda: gp.full(2, 1j),
        lambda: gp.linspace(0, 1j, 3),
        lambda: gp.astype(x, np.complex128),
        lambda: gp.result_type(x, 1j),
        lambda: x * 1j,
        lambda: x * np.complex64(1j),
        lambda: x.__setitem__(0, 1j),
    ]:
        with pytest.raises(TypeError, match="complex"):
            call()


def test_inspection_tells_of_the_real_types_and_one_device() -> None:
    ours, theirs = gp.__array_namespace_info__(), strict.__array_namespace_info__()
    assert ours.capabilities() == theirs.capabilities() | {"max dimensions": 8}
    assert ours.devices() == (ours.default_device(),) == (gp.ones(1).device,)
    defaults = ours.default_dtypes(device=ours.default_device())
    assert defaults.keys() == theirs.default_dtypes().keys()
    assert defaults["real floating"] == gp.asarray(1.0).dtype
    assert defaults["integral"] == gp.asarray(1).dtype
    assert defaults["indexing"] == gp.argmax(gp.ones(1)).dtype
    for kind in [None, *KINDS, ("bool", "real floating")]:
        assert ours.dtypes(kind=kind) == {
            name: getattr(gp, name) for name in theirs.dtypes(kind=kind) if "complex" not in name
        }


def test_every_call_with_a_device_takes_ours_and_no_other() -> None:
    x = gp.ones(2)
    calls = {"asarray": [x], "arange": [2], "eye": [2], "full": [2, 1], "full_like": [x, 1], "linspace": [0, 1, 2]}
    calls |= {"astype": [x, gp.int8], "from_dlpack": [x]} | {name: [2] for name in ("empty", "ones", "zeros")}
    calls |= {f"{name}_like": [x] for name in ("empty", "ones", "zeros")}
    assert set(calls) == {name for name in FUNCTIONS if "device" in inspect.signature(getattr(strict, name)).parameters}
    for name, arguments in calls.items():
        assert getattr(gp, name)(*arguments, device=x.device).device == x.device
        with pytest.raises(ValueError, match="device"):
            getattr(gp, name)(*arguments, device="elsewhere")
    assert x.to_device(x.device) is x
    with pytest.raises(ValueError, match="device"):
        x.to_device(xp)


def test_types_are_promoted_and_classed_as_in_numpy() -> None:
    for a, b in itertools.product([*TYPES, np.dtype("float16")], repeat=2):
        assert gp.can_cast(a, b) is np.can_cast(a, b)
        for more in [(), (True,), (1,), (1.0,), (np.dtype("float16"),), (np.dtype("int8"), 1)]:
            assert gp.result_type(a, gp.ones(1, b), *more) == np.result_type(a, b, *more)
    for dtype, kind in itertools.product(TYPES, [*KINDS, *TYPES, ("bool", FLOATS[0])]):
        assert gp.isdtype(*in_gpuprim([dtype, kind])) is strict.isdtype(*in_strict([dtype, kind]))
    for a, b in promotable(TYPES):
        assert gp.can_cast(gp.ones(1, a), b) is strict.can_cast(*in_strict([a, b]))
    assert gp.isdtype(xp.bfloat16, "real floating") and gp.finfo(xp.bfloat16).eps == 2**-7
    with pytest.raises(ValueError, match="no kind 'real'"):
        gp.isdtype(gp.int8, "real")


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_the_limits_of_a_type_are_pythons_numbers(dtype: np.dtype[Any]) -> None:
    name, other = ("finfo", "iinfo") if dtype.kind == "f" else ("iinfo", "finfo")
    theirs = getattr(strict, name)(in_strict(dtype))
    for ours in getattr(gp, name)(in_gpuprim(dtype)), getattr(gp, name)(gp.ones(1, dtype)):
        assert ours.dtype == dtype
        for field in ["bits", "min", "max", *(["eps", "smallest_normal"] if dtype.kind == "f" else [])]:
            assert getattr(ours, field) == getattr(theirs, field)
            assert type(getattr(ours, field)) is type(getattr(theirs, field))
    with pytest.raises(ValueError, match=dtype.name):
        getattr(gp, other)(dtype)


@briefly
@given(arrays(), layouts)
def test_dlpack_carries_arrays_both_ways(a: Array, layout: Form) -> None:
    np.testing.assert_array_equal(np.from_dlpack(layout(a), device="cpu"), a, strict=True)
    assert_agree(gp.from_dlpack(OnlyDLPack(a)), a)
    assert_agree(gp.from_dlpack(layout(a), copy=True), a)


def test_dlpack_copies_what_it_cannot_share() -> None:
    x = gp.zeros(2)
    shared, copied = gp.from_dlpack(x, copy=False), gp.from_dlpack(x, copy=True)
    x[0] = 1
    assert (float(shared[0]), float(copied[0])) == (1, 0)
    with pytest.raises(BufferError, match="cannot be given on"):
        x.__dlpack__(dl_device=(2, 99))
    with pytest.raises(ValueError, match="copy"):
        gp.from_dlpack(np.ones(2), copy=False)
    with pytest.raises(BufferError, match="move it to the CPU"):
        gp.from_dlpack(OnlyDLPack(np.ones(2), device=10))


@pytest.mark.filterwarnings("ignore:.*does not have the following dtypes")
@briefly
@given(st.data())
def test_hypothesis_can_draw_our_arrays(data: st.DataObject) -> None:
    ours = make_strategies_namespace(gp)
    dtype, shape = data.draw(ours.boolean_dtypes() | ours.real_dtypes()), data.draw(ours.array_shapes(min_dims=0))
    x = data.draw(ours.arrays(dtype, shape))
    assert (type(x), x.dtype, x.shape) == (gp.DeviceArray, dtype, shape)


def test_the_manuals_example_runs() -> None:
    ((_, code),) = blocks("array-api.md")
    exec(code, {})
