"""The manual's examples, run as a reader would run them.

A code block whose first line is a comment that names a file is saved as that file. Each command of a `console` block is
run, all in one shell, and must print what follows it, where `...` stands for anything. `sh` blocks are not run: they
need root, a GPU or the network. The tutorial has one, whose steps scripts/test-python has just taken.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from daemons import PROGRAM, ROOT, socket_path

BUILD = PROGRAM.parents[1]
PAGES = sorted(page.name for page in ROOT.glob("docs/*.md") if "```console" in page.read_text())
END = "-- the command ended with "


def blocks(page: str) -> list[tuple[str, str]]:
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip("the programs were built elsewhere, so they cannot be installed")
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], stdout=subprocess.DEVNULL, check=True)
    return folder


@pytest.fixture
def home() -> Iterator[Path]:
    with socket_path() as socket:
        (socket.parent / "build").symlink_to(BUILD)
        yield socket.parent


@pytest.mark.parametrize("page", PAGES)
def test_commands_print_what_the_page_shows(page: str, prefix: Path, home: Path) -> None:
    script, examples = ["exec 2>&1", "trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT"], []
    if page == "tutorial.md":  # it installs for itself, and has its daemon started
        if Path("/run/gpuprim/gpuprim.sock").exists():
            pytest.skip("this machine has a daemon of its own")
        prefix = home / "weather"
        script.append("unset GPUPRIM_SOCKET XDG_RUNTIME_DIR; export TMPDIR=$HOME; trap 'gpuprim stop --force' EXIT")
        script.append(f"command -v gpuprim > /dev/null || export PATH+=:'{PROGRAM.parent}' GPUPRIM_DAEMON='{PROGRAM}'")
    for language, text in blocks(page):
        if name := re.match(r"(?:#|//) ([\w-]+\.\w+)\n", text):
            script.append(f"printf %s {shlex.quote(text)} > {name[1]}")
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                script += [command, f"echo {END}$?"]
                examples.append((command, shown))
    environment = os.environ | {
        "HOME": str(home),
        "PATH": f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    shell = ["bash", "-c", "\n".join(script)]
    run = subprocess.run(shell, cwd=home, env=environment, input="", stdout=subprocess.PIPE, text=True, timeout=300)

    results = re.findall(rf"(.*?){END}(\d+)\n", run.stdout, re.S)
    assert len(results) == len(examples) > 0, run.stdout
    for (command, shown), (printed, status) in zip(examples, results, strict=True):
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, printed, flags), f"$ {command}\n{printed}"
        assert (status != "0") == shown.startswith("gpuprim: "), f"$ {command}\nended with {status}"


def test_the_python_pages_code_runs() -> None:
    code = [text for language, text in blocks("python.md") if language == "python"]
    assert len(code) >= 5
    names: dict[str, Any] = {}
    for text in code:
        exec(text, names)


@pytest.mark.parametrize("page", ["groups.md", "joins.md", "tables.md"])
def test_the_code_about_tables_runs(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    code = "".join(text for language, text in blocks(page) if language == "python")
    assert "assert" in code
    exec(code, {})


def test_the_readmes_program_prints_what_it_says(capsys: pytest.CaptureFixture[str]) -> None:
    [code] = [text for language, text in blocks("../README.md") if language == "python"]
    exec(code, {})
    assert f"# {capsys.readouterr().out.strip()}, from one pass" in code
