"""The installed wheel, as a new user meets it. tests/server/service/on_demand.c has the daemon's side in full."""

import importlib.metadata
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import _gpuprim_programs
from daemons import PROGRAM, ROOT

PROGRAMS = Path(_gpuprim_programs.__file__).parent
HAS_CUDA = (PROGRAMS / "gpuprim-nvrtc").exists()
needs_wheel = pytest.mark.skipif(not (PROGRAMS / "gpuprimd").exists(), reason="the package is not from a wheel")


@pytest.fixture
def shell():
    """Runs a script for a user who has no daemon, and whose temporary files are its working folder."""
    if Path("/run/gpuprim/gpuprim.sock").exists():
        pytest.skip("this machine has a daemon of its own")
    with tempfile.TemporaryDirectory() as folder:
        environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "TMPDIR": folder}

        def run(script, *arguments):
            command = ["bash", "-ec", script, "bash", *arguments]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
            assert not done.returncode, done.stderr
            return done.stdout + done.stderr

        yield run
        run("gpuprim stop --force")


def python(shell, code, before=""):
    return shell(f'{before} python -c "import gpuprim as gp; $1"', code)


@needs_wheel
def test_the_first_call_starts_a_daemon_that_outlives_it_and_serves_the_command_line(shell):
    assert python(shell, "") == shell("ls") == ""
    assert python(shell, "gp.publish('x', gp.cumsum(gp.asarray([3, 1, 4])))") == ""
    assert shell("gpuprim get x") == "3\n4\n8\n"


@needs_wheel
def test_the_command_line_starts_a_daemon_that_serves_python(shell):
    assert shell("seq 3 | gpuprim put x") == ""
    assert python(shell, "print(gp.attach('x').numpy())") == "[1 2 3]\n"


@needs_wheel
def test_sixteen_workers_that_start_at_once_get_one_daemon(shell):
    code = """import multiprocessing
context = multiprocessing.get_context("fork")
gate = context.Barrier(16)
def work(i):
    gate.wait()
    gp.publish(str(i), gp.asarray([i]))
workers = [context.Process(target=work, args=(i,)) for i in range(16)]
[worker.start() for worker in workers], [worker.join() for worker in workers]
print(sum(int(gp.attach(str(i)).numpy()[0]) for i in range(16)))"""
    assert python(shell, code) == "120\n"
    assert shell("grep -c serving gpuprim-*/daemon.log") == "1\n"


@needs_wheel
def test_it_computes_on_the_gpu_if_there_is_one_unless_that_is_hidden(shell):
    expected = "cuda" if HAS_CUDA and any(Path("/dev").glob("nvidia[0-9]*")) else "cpu"
    assert python(shell, "print(gp.device().backend)") == f"{expected}\n"
    hidden = "export CUDA_VISIBLE_DEVICES=; trap 'gpuprim stop' EXIT;"
    assert python(shell, "print(gp.device().backend)", hidden) == "cpu\n"


@needs_wheel
@pytest.mark.parametrize(
    ("before", "call", "words"),
    [
        ("GPUPRIM_SOCKET=nobody", "gp.device()", "no gpuprimd listens at nobody"),
        ("", "gp.connect('nobody')", "no gpuprimd listens at nobody"),
        ("GPUPRIM_DAEMON=", "gp.device()", "no gpuprimd listens at"),
        ("GPUPRIMD_OPTIONS='--spin fast'", "gp.device()", "--spin must be a whole number"),
    ],
)
def test_a_daemon_that_is_named_unwanted_or_broken_is_an_error(shell, before, call, words):
    assert words in python(shell, f"\ntry: {call}\nexcept gp.DaemonError as error: print(error)", before)
    assert shell("ls") == ""


@needs_wheel
def test_an_upgrade_keeps_published_arrays_with_a_warning_and_then_changes_the_daemon(shell):
    install = f"rm -rf site; mkdir site; cp -r '{PROGRAMS}' site; PYTHONPATH=$PWD/site"
    python(shell, "gp.publish('x', gp.asarray([7]))", install)
    said = python(shell, "print(gp.attach('x').numpy()); gp.unpublish('x')", install)
    assert said.startswith("[7]\n") and "RuntimeWarning" in said and "before an upgrade" in said
    assert python(shell, "print(gp.cumsum([1, 2]))", "PYTHONPATH=$PWD/site") == "[1 3]\n"
    assert shell("grep -c serving gpuprim-*/daemon.log") == "2\n"


@needs_wheel
def test_the_commands_behave_as_programs_and_not_as_python(shell):
    assert shell("seq 200000 | gpuprim scan | head -1; echo ${PIPESTATUS[1]}") == "1\n141\n"
    assert shell("gpuprimd --version").split() == ["gpuprimd", importlib.metadata.version("gpuprim").split("+")[0]]


@needs_wheel
def test_the_wheel_needs_only_what_every_linux_has_and_carries_its_licences():
    package = importlib.metadata.distribution("gpuprim")
    assert "Tag: cp310-abi3-manylinux_" in package.read_text("WHEEL")
    assert not [file for file in package.files if ".libs" in str(file)], "auditwheel had to copy libraries in"
    assert package.version.endswith("+cpu") != HAS_CUDA
    licensed = {file.stem for file in package.files if file.parent.name == "licenses"}
    assert licensed == {"libuv", "libsodium", "jansson", "uthash", "msgpack-c"} | ({"cuda"} if HAS_CUDA else set())


@pytest.mark.skipif(not HAS_CUDA, reason="the package has no CUDA back end")
@pytest.mark.parametrize("packages", ["site", "elsewhere"])
def test_nvrtc_is_found_where_nvidias_wheel_puts_it(shell, packages):
    """A library that only tells its version stands in for NVIDIA's, which is large."""
    names = set(shell(f"grep -aoP 'nvrtc[A-Z]\\w+' '{PROGRAMS}/gpuprim-nvrtc'").split()) - {"nvrtcVersion"}
    source = "int nvrtcVersion(int *major, int *minor) { *major = 13, *minor = 99; return 0; }"
    source += "".join(f"void {name}(void) {{}}" for name in names)
    folder = f"{packages}/nvidia/cu13/lib"
    shell(
        f"mkdir -p site {folder}; cp -r '{PROGRAMS}' site; cc -shared -xc -o {folder}/libnvrtc.so.13 - <<< $1", source
    )
    code = "import os, _gpuprim_programs as p; p.prepare_daemon(); os.system('site/*/gpuprim-nvrtc --version')"
    assert shell('PYTHONPATH=$PWD/site:$PWD/elsewhere python -c "$1"', code) == "gpuprim-nvrtc with NVRTC 13.99\n"


@pytest.mark.skipif(not (PROGRAM.parents[1] / "CMakeCache.txt").exists(), reason="the programs were built elsewhere")
def test_a_build_from_source_with_no_toolkit_says_so(monkeypatch, tmp_path):
    provider = runpy.run_path(str(ROOT / "packaging/wheel/version.py"))["Provider"]()
    if HAS_CUDA:
        assert "+" not in provider.dynamic_metadata({}, {})["version"]
    (tmp_path / "hide.cmake").write_text("set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)")
    monkeypatch.setenv("CMAKE_TOOLCHAIN_FILE", str(tmp_path / "hide.cmake"))
    version = provider.dynamic_metadata({}, {})["version"]
    assert version.endswith("+cpu")

    options = [f"-DSKBUILD_PROJECT_VERSION_FULL={version}", f"-DPython_EXECUTABLE={sys.executable}"]
    options.append(f"-DSKBUILD_METADATA_DIR={tmp_path}")
    configure = ["cmake", "-G", "Ninja", "-S", ROOT / "client/python", "-B", tmp_path, *options]
    assert "without the CUDA toolkit" in subprocess.run(configure, capture_output=True, text=True, check=True).stderr
    plan = subprocess.run(["ninja", "-C", tmp_path, "-t", "commands"], capture_output=True, text=True).stdout
    assert "wheel/gpuprimd " in plan and "wheel/gpuprim " in plan and "systemd" not in plan
