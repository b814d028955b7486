"""Runs a line of another library's calls on NumPy's arrays and on ours, in a process of its own.

SciPy reads $SCIPY_ARRAY_API once, and a cluster leaves threads behind. Neither may reach the other tests.
"""

import functools
import importlib.metadata
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from packaging.version import Version

import gpuprim as gp
from gpuprim import _core

SUMMARY = 16  # the most elements that a library may read, such as a count's extremes. Every input has far more
_reads = []


def _prepare(scratch):
    os.environ.update(SCIPY_ARRAY_API="1", DASK_TEMPORARY_DIRECTORY=scratch)
    watch_reads()


@functools.cache
def _process():
    scratch = tempfile.TemporaryDirectory()
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (scratch.name,)), scratch


def apart(function, *arguments):
    return _process()[0].submit(function, *arguments).result(120)


def stop():
    if _process.cache_info().currsize:
        process, scratch = _process()
        process.shutdown()
        scratch.cleanup()
        _process.cache_clear()


def needs(package, least):
    try:
        missing = Version(importlib.metadata.version(package)) < Version(least)
    except importlib.metadata.PackageNotFoundError:
        missing = True
    return pytest.mark.skipif(missing, reason=f"needs {package} {least}")


def watch_reads():
    """Notes each array that comes to the host, unless it is on its way to another process."""
    read = _core.read

    def noting(x, *out):
        if x.size > SUMMARY and sys._getframe(1).f_code.co_name != "__reduce__":
            _reads.append(x.shape)
        return read(x, *out)

    _core.read = noting


def take_reads():
    taken, _reads[:] = _reads[:], []
    return taken


def _parts(result):
    if isinstance(result, tuple | list):
        return [part for each in result for part in _parts(each)]
    if hasattr(result, "data_vars"):
        return _parts(list(result.data_vars.values()))
    return [result.dims, result.data] if hasattr(result, "dims") else [result]


def _run(setup, line, xp):
    *statements, last = line.split("; ")
    names = {"np": np, "xp": xp, "rng": np.random.default_rng(0)}
    exec("\n".join([setup, *statements]), names)
    parts = _parts(eval(last, names))
    if any(hasattr(part, "__dask_graph__") for part in parts):
        return sys.modules["dask"].compute(*parts)
    return parts


def compare(setup, line, may_read=False, reads=take_reads):
    """In the line, `xp` is NumPy and then gpuprim. A result may be a Python number only where NumPy's is one."""
    expected = _run(setup, line, np)
    reads()
    results = _run(setup, line, gp)
    assert not (shapes := reads()) or may_read, f"arrays of the shapes {shapes} went to the host"
    for place, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        if isinstance(wanted, np.ndarray | np.generic):
            assert isinstance(result, gp.DeviceArray), f"result {place} is a {type(result)}"
            result, wanted = result.numpy(), np.asarray(wanted)
            tolerance = 1e-4 if wanted.dtype == np.float32 else 1e-10
            np.testing.assert_allclose(result, wanted, tolerance, tolerance, err_msg=f"result {place}", strict=True)
        else:
            close = wanted if isinstance(wanted, tuple) else pytest.approx(wanted, 1e-10)
            assert result == close, f"result {place} is {result}, not {wanted}"


def each_line(text):
    return pytest.mark.parametrize("line", text.strip().splitlines())
