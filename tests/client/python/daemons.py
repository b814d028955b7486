"""Daemons for tests: the one in $GPUPRIM_BUILD_DIR, on the back end that $GPUPRIM_TEST_BACKEND names."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = Path(os.getenv("GPUPRIM_BUILD_DIR", ROOT / "build")) / "bin/gpuprimd"


@contextmanager
def running(socket: Path) -> Iterator[subprocess.Popen[bytes]]:
    backend = os.getenv("GPUPRIM_TEST_BACKEND", "cpu")
    options = ["--backend", backend, "--cache-dir", os.getenv("CACHE_DIRECTORY", "")]
    options += ["--ready-fd", "1", "--quiet", "--exit-with-parent"]
    with subprocess.Popen([PROGRAM, "--socket", socket, *options], stdout=subprocess.PIPE) as daemon:
        try:
            assert daemon.stdout and daemon.stdout.readline(), "the daemon did not start"
            yield daemon
        finally:
            daemon.terminate()


@contextmanager
def socket_path() -> Iterator[Path]:
    """A short one, since a socket's path may have only 107 bytes."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "socket")
