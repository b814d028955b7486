import libraries
import pytest


@pytest.fixture(scope="session", autouse=True)
def stop_the_libraries_process(daemon):
    yield
    libraries.stop()
