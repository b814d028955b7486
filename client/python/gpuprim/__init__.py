"""NumPy-style arrays, scans, sorts and loop kernels on a GPU that the gpuprim daemon shares between processes.

NumPy arrays in give NumPy arrays out. If any argument is a DeviceArray, so is the result, and the call does not wait.
"""

# ruff: noqa: F403, I001
# A later name replaces an earlier one.
from typing import TYPE_CHECKING

from . import _base, _core, _numpy, _standard, lib, random, special, testing
from . import _dask as _dask
from ._base import *
from ._standard import *
from ._numpy import *
from ._explain import explain
from ._profile import Profile, profile

__version__: str = _core.version

__all__ = ["Profile", "explain", "lib", "profile", "random", "special", "testing"]
__all__ += _base.__all__
__all__ += _standard.__all__
__all__ += _numpy.__all__

if not TYPE_CHECKING:  # for which it would make every name right
    from ._standard.absent import look_up as __getattr__  # noqa: F401
