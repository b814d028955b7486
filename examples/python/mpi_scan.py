"""Usage: mpiexec -n RANKS python mpi_scan.py

The running sum of one array that is spread over MPI ranks. The ranks of a node share its GPU through its daemon, and
only each rank's total crosses the network.
"""

import numpy as np
from mpi4py import MPI

import gpuprim as gp

world = MPI.COMM_WORLD
part = np.random.default_rng(world.rank).integers(-1000, 1000, 500_000 + 1000 * world.rank, np.int32)

on_device = gp.asarray(part)
before = np.zeros((), np.int64)
world.Exscan(gp.reduce(on_device).numpy(), before, MPI.SUM)
sums = gp.scan(on_device, initial=before if world.rank else 0)  # MPI leaves the first rank's undefined

parts, results = world.gather(part), world.gather(sums.numpy())
if parts and results:
    whole = np.concatenate(results)
    print(f"{world.size} ranks scanned {whole.size} numbers, which sum to {whole[-1]}")
    np.testing.assert_array_equal(whole, np.cumsum(np.concatenate(parts)))
    print("NumPy agrees")
