"""np.random on the device: `default_rng`, and the older functions that share one generator. See docs/numpy.md."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._numpy.generator import Generator

__all__ = ["Generator", "RandomState", "default_rng"]


def default_rng(seed: Any = None) -> Generator:
    """A generator, seeded by integers, by a SeedSequence, or by the system. A generator is returned as it is."""
    return seed if isinstance(seed, Generator) else Generator(seed)


class RandomState(Generator):
    """A generator that also has the older names of the methods."""

    def seed(self, seed: Any = None) -> None:
        """Starts anew."""
        self.__setstate__(Generator(seed).__getstate__())

    def rand(self, *shape: int) -> Any:
        """`random`, with an argument for each extent."""
        return self.random(shape)

    def randn(self, *shape: int) -> Any:
        """`standard_normal`, with an argument for each extent."""
        return self.standard_normal(shape)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        """`integers`."""
        return self.integers(low, high, size, dtype)

    random_sample = sample = ranf = Generator.random
    get_state, set_state = Generator.__getstate__, Generator.__setstate__


@functools.cache
def _shared() -> RandomState:
    """Made on first use, since importing np.random for the seed takes a while."""
    return RandomState()


def __getattr__(name: str) -> Callable[..., Any]:
    """The functions of the module are the methods of the shared generator."""
    if name.startswith("_") or not hasattr(np.random, name):
        raise AttributeError(f"module 'gpuprim.random' has no attribute {name!r}")
    if name == "SeedSequence":
        return np.random.SeedSequence
    if not hasattr(_shared(), name):
        raise AttributeError(f"gpuprim has no random.{name}; gpuprim.asarray brings NumPy's draws to the device")
    return getattr(_shared(), name)  # type: ignore[no-any-return]
