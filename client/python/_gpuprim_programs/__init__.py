"""The daemon and the command line, which the wheel has in this folder.

This is a package of its own so that a command starts without importing NumPy.
"""

import os
import signal
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_NVRTC = "nvidia/cu13/lib"  # where the extra of that name puts it


def _point_to_nvrtc() -> None:
    """The daemon finds by itself one that was installed beside this package, and so the environment rarely changes."""
    for packages in (os.path.dirname(_FOLDER), *filter(os.path.isabs, sys.path)):
        if os.path.exists(f"{packages}/{_NVRTC}/libnvrtc.so.13"):
            if packages != os.path.dirname(_FOLDER):
                os.environ.setdefault("GPUPRIM_NVRTC_DIR", f"{packages}/{_NVRTC}")
            return


def prepare_daemon() -> str:
    """Gives the program to start if no daemon is running. It is empty if the user wants none started."""
    _point_to_nvrtc()
    return os.getenv("GPUPRIM_DAEMON", f"{_FOLDER}/gpuprimd")


def _become(name: str) -> None:
    os.environ["GPUPRIM_DAEMON"] = prepare_daemon()
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and so would the program
        signal.signal(number, signal.SIG_DFL)
    os.execv(f"{_FOLDER}/{name}", [name, *sys.argv[1:]])


def run_command() -> None:
    _become("gpuprim")


def run_daemon() -> None:
    _become("gpuprimd")
