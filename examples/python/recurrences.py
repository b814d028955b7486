"""Usage: recurrences.py [SEATTLE-TEMPS.CSV]

Two uses of the recurrence h = decay * h + x, which looks serial and is one scan.
"""

import sys

import numpy as np
import pandas as pd

import gpuprim as gp

DEBIANS_COPY = "/usr/lib/python3/dist-packages/vega_datasets/_data/seattle-temps.csv"

# An exponential moving average of a year of hourly temperatures: the weighted sum, over the sum of the weights.
temperatures = pd.read_csv(sys.argv[1] if sys.argv[1:] else DEBIANS_COPY).temp
alpha = 1 / 24
average = gp.scan(temperatures, decay=1 - alpha) / gp.scan(np.ones(len(temperatures)), decay=1 - alpha)

print(f"the average peaks at {average.max():.1f} F, in hour {average.argmax()} of {len(average)}")
np.testing.assert_allclose(average, temperatures.ewm(alpha=alpha).mean(), rtol=1e-12)
print("pandas agrees")

# Discounted returns: each step's reward plus 0.99 times the next step's return, within its episode.
random = np.random.default_rng(1)
rewards, ends = random.random(100_000), random.random(100_000) < 0.005
episodes = gp.scan(ends, exclusive=True)  # how many have ended before each step
returns = gp.scan(rewards, decay=0.99, keys=episodes, reverse=True)

print(f"{episodes[-1] + 1} episodes, of which the first returns {returns[0]:.3f}")
expected, later = np.empty_like(rewards), 0.0
for step in reversed(range(len(rewards))):
    later = expected[step] = rewards[step] + (0.0 if ends[step] else 0.99 * later)
np.testing.assert_allclose(returns, expected, rtol=1e-12)
print("a plain loop agrees")
