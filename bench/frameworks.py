#!/usr/bin/env python3
"""Times cumsum in PyTorch, CuPy and JAX on the shapes of gpuprim-bench's rows, and prints one JSON object a line.

Each time is a median of the wall clock, with several calls in flight where they are short. Every result is checked.
"""

import argparse
import json
import os
import sys
from typing import NamedTuple

# Or JAX takes most of the GPU's memory for itself.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import jax.dlpack
import torch

from timing import Contender, measure


class Shape(NamedTuple):
    extents: tuple[int, ...]
    axis: int


ROWS = {
    "scan/f32/2^28": Shape((1 << 28,), 0),
    "scan/rows/4x2^26": Shape((4, 1 << 26), 1),
    "scan/rows/2^18x1024": Shape((1 << 18, 1024), 1),
    "scan/rows/268435x1000": Shape((268435, 1000), 1),
    "scan/rows/2^24x16": Shape((1 << 24, 16), 1),
    "scan/columns/2^14x2^14": Shape((1 << 14, 1 << 14), 0),
    "scan/columns/2^26x4": Shape((1 << 26, 4), 0),
}


def in_pytorch(data: torch.Tensor, axis: int) -> Contender:
    out = torch.zeros_like(data)
    return Contender(lambda: torch.cumsum(data, axis, out=out), lambda _: torch.cuda.synchronize())


def in_cupy(data: torch.Tensor, axis: int) -> Contender:
    array = cupy.from_dlpack(data)
    out = cupy.zeros_like(array)
    along = axis if array.ndim > 1 else None  # a flat scan without an axis may go to CUB
    return Contender(lambda: cupy.cumsum(array, along, out=out), lambda _: cupy.cuda.Device().synchronize())


def in_jax(data: torch.Tensor, axis: int) -> Contender:
    array = jax.dlpack.from_dlpack(data)
    compiled = jax.jit(lambda x: jax.numpy.cumsum(x, axis)).lower(array).compile()
    return Contender(lambda: compiled(array), lambda result: result.block_until_ready())


FRAMEWORKS = {"pytorch": (torch, in_pytorch), "cupy": (cupy, in_cupy), "jax": (jax, in_jax)}


def is_cumsum(result: torch.Tensor, data: torch.Tensor, axis: int) -> bool:
    """The inputs are small whole numbers, so that every order of adding them is exact."""
    start = torch.zeros_like(data.narrow(axis, 0, 1))
    return bool(torch.equal(torch.diff(result, dim=axis, prepend=start), data))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], metavar="ROW-PREFIX")
    prefixes = parser.parse_args().prefixes
    for prefix in prefixes:
        if not any(row.startswith(prefix) for row in ROWS):
            parser.error(f'no row starts with "{prefix}"; they are {", ".join(ROWS)}')

    for row, (extents, axis) in ROWS.items():
        if not row.startswith(tuple(prefixes)):
            continue
        data = torch.randint(-15, 16, extents, dtype=torch.float32, device="cuda")
        for name, (module, prepare) in FRAMEWORKS.items():
            contender = prepare(data, axis)
            torch.cuda.synchronize()
            seconds, result = measure(contender, compiles_at_first_use=module is cupy)
            if not is_cumsum(torch.from_dlpack(result), data, axis):
                sys.exit(f"{name} gave a wrong result for {row}")
            line = {"row": row, "peer": name, "peer_us": round(seconds * 1e6, 1), "version": module.__version__}
            print(json.dumps(line | {"device": torch.cuda.get_device_name()}), flush=True)


if __name__ == "__main__":
    main()
