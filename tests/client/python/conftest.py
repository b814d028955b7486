import os
from collections.abc import Iterator

import pytest
from hypothesis import HealthCheck, settings

import daemons
import gpuprim as gp

examples = os.getenv("GPUPRIM_TEST_EXAMPLES")
settings.register_profile(
    "ours",
    deadline=None,
    derandomize=examples is None,
    max_examples=int(examples or 100),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("ours")


@pytest.fixture(scope="session", autouse=True)
def daemon() -> Iterator[None]:
    with daemons.socket_path() as socket, daemons.running(socket), pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUPRIM_SOCKET", str(socket))
        yield


@pytest.fixture(autouse=True)
def no_failure_is_left_behind() -> Iterator[None]:
    yield
    gp.wait()
