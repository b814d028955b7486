"""A pre-forked pool of workers that answer queries on one published column. It is uploaded only once."""

import multiprocessing
import os

import numpy as np

import gpuprim as gp

NAME = f"prices-{os.getpid()}"

# The workers inherit the kernel. Each connects by itself when it first needs to.
between = gp.Kernel("""
kernel void between(long n, const int x[n], int low, int high, bool inside[n]) {
  forall (long i = 0; i < n; i++)
    inside[i] = low <= x[i] && x[i] < high;
}""")


def query(low: int, high: int) -> tuple[int, int]:
    column = gp.attach(NAME)
    found = column[between(x=column, low=low, high=high)]
    total = gp.reduce(found)
    return len(found), int(total)


prices = np.random.default_rng(1).integers(0, 10_000, 1_000_000, np.int32)
queries = [(low, low + 750) for low in range(0, 10_000, 500)]

gp.publish(NAME, prices)
try:
    with multiprocessing.get_context("fork").Pool(4) as pool:
        answers = pool.starmap(query, queries)
finally:
    gp.unpublish(NAME)

for (low, high), (count, total) in zip(queries, answers, strict=True):
    print(f"from {low:4} to {high:5}: {count} prices, which sum to {total}")
    expected = prices[(low <= prices) & (prices < high)]
    assert (count, total) == (expected.size, expected.sum())
print("NumPy agrees")
