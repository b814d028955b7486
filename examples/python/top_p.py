"""Top-p sampling: for each row of probabilities, draw among the likeliest tokens that together reach p.

Only the chosen tokens come back from the device.
"""

import numpy as np

import gpuprim as gp

ROWS, TOKENS, P = 64, 32_000, 0.9

scale = gp.Kernel("""
kernel void scale(long n, const double mass[n][1], const double draw[n][1], double target[n][1]) {
  forall (long i = 0; i < n; i++)
    target[i][0] = draw[i][0] * mass[i][0];
}""")


def sample(probabilities: gp.DeviceArray, draws: gp.DeviceArray) -> gp.DeviceArray:
    order = gp.argsort(probabilities, descending=True)
    running = gp.cumsum(gp.take_along_axis(probabilities, order), axis=1, dtype=np.float64)
    last_kept = gp.searchsorted(running, np.full((ROWS, 1), P))
    targets = scale(mass=gp.take_along_axis(running, last_kept), draw=draws)
    tokens: gp.DeviceArray = gp.take_along_axis(order, gp.searchsorted(running, targets, side="right"))
    return tokens.reshape(-1)


random = np.random.default_rng(1)
weights = np.exp(3 * random.standard_normal((ROWS, TOKENS), np.float32))
probabilities, draws = weights / weights.sum(axis=1, keepdims=True), random.random((ROWS, 1))

tokens = sample(gp.asarray(probabilities), gp.asarray(draws)).numpy()
print("the first rows' tokens:", *tokens[:8])

for row, (draw,), token in zip(probabilities, draws, tokens, strict=True):
    order = np.argsort(-row, kind="stable")
    running = np.cumsum(row[order], dtype=np.float64)
    nucleus = running[: np.searchsorted(running, P) + 1]
    assert token == order[np.searchsorted(nucleus, draw * nucleus[-1], side="right")]
print("NumPy agrees")
