"""The package's version, for scikit-build-core. It ends in +cpu if the daemon will have no CUDA back end.

pip hides what a build prints unless it fails, but it does show the version that it has installed.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROBE = """
cmake_minimum_required(VERSION 3.22)
project(probe LANGUAGES C)
find_package(CUDAToolkit {least} QUIET)
file(WRITE ${{CMAKE_BINARY_DIR}}/found "${{CUDAToolkit_FOUND}}")
"""


def find(pattern: str, file: str) -> str:
    match = re.search(pattern, (ROOT / file).read_text())
    assert match, f"{file} lacks {pattern}"
    return match[1]


def has_toolkit() -> bool:
    """Asks CMake, as the build will. If CMake does not work at all, the build is left to say why."""
    with tempfile.TemporaryDirectory() as folder:
        least = find(r"find_package\(CUDAToolkit ([0-9.]+)", "cmake/Cuda.cmake")
        Path(folder, "CMakeLists.txt").write_text(PROBE.format(least=least))
        failed = subprocess.run(["cmake", "-G", "Ninja", "-S", folder, "-B", folder], capture_output=True).returncode
        return bool(failed) or Path(folder, "found").read_text() == "TRUE"


def has_cuda() -> bool:
    if programs := os.getenv("GPUPRIM_WHEEL_PROGRAMS"):
        return Path(programs, "gpuprim-nvrtc").exists()
    return os.getenv("GPUPRIM_CUDA") != "OFF" and has_toolkit()


class Provider:
    is_for_sources = False

    def build_state(self, state: str) -> None:
        self.is_for_sources = state == "sdist"

    def dynamic_metadata(self, settings: Mapping[str, object], project: Mapping[str, object]) -> dict[str, str]:
        version = find(r"project\(gpuprim VERSION ([0-9.]+)", "CMakeLists.txt")
        is_fixed = self.is_for_sources or (ROOT / "PKG-INFO").exists()  # pip holds a wheel to its sdist's version
        return {"version": version if is_fixed or has_cuda() else f"{version}+cpu"}
