"""The libraries that arrays.py times, each at its best. A process makes one of them, and imports no other."""

import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from array_jobs import Argument, Digest, Job, digests_of
from timing import Contender, measure, time_calls

WARMING_S, MOST_WARMING_S = 0.1, 0.25
USUAL_CALLS = 100
MOST_WARMINGS = 4
SHORT_S, SHORT_CALLS = 100e-6, 3000  # the daemon compiles the shortest work after 2,500 uses
DIAGNOSIS_S = 0.02
PROFILE_LINES = 10


class Figures(NamedTuple):
    device: str
    seconds: float
    first_seconds: float
    peak_bytes: int  # of device memory in the first call, with its arguments; or 0
    digests: list[list[Digest]]  # of the results of each kind of code that it ran


class Side:
    """NumPy, and what the others override."""

    xp: Any = np
    device = "CPU"
    changes_code = False  # after its first call
    held: tuple[tuple[Argument, ...], list[Any]] = (), []  # the last job's arguments, which the next may share

    def begin(self, job: Job) -> None:
        """Forgets the job before."""

    def upload(self, array: NDArray[Any]) -> Any:
        return self.xp.asarray(array)

    def download(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def prepare(self, job: Job) -> Callable[..., Any]:
        """Gives what queues one call."""
        return partial(job.function, self.xp)

    def wait(self, result: Any) -> None:
        pass

    def first_call(self, contender: Contender) -> tuple[float, Any, int]:
        return *time_calls(contender, 1), 0

    def warm(self, contender: Contender) -> None:
        pass

    def rehearse(self, job: Job) -> None:
        self.wait(self.prepare(job)(*job.values(self.xp, self.upload)))

    def run(self, job: Job) -> Figures:
        self.begin(job)
        if self.held[0] != job.arguments:
            self.held = (), []
            self.held = job.arguments, job.values(self.xp, self.upload)
        arguments, wait = self.held[1], self.wait
        queue = partial(self.prepare(job), *arguments)
        wait(arguments)

        def waited() -> Any:
            result = queue()
            wait(result)
            return result

        contender = Contender(queue, wait) if job.queues else Contender(waited, lambda _: None)
        first_seconds, result, peak_bytes = self.first_call(contender)
        first = [digests_of(result, self.download)] if self.changes_code else []
        del result
        self.warm(contender)
        seconds, result = measure(contender, False)
        return Figures(self.device, seconds, first_seconds, peak_bytes, [*first, digests_of(result, self.download)])


class Gpuprim(Side):
    """On a daemon of its own. Those of one folder share a cache."""

    changes_code = True

    def __init__(self, programs: Path, folder: Path, backend: str, cores: set[int], *options: str) -> None:
        import gpuprim

        self.xp, self.programs, self.backend, self.cores = gpuprim, programs, backend, cores
        self.socket = folder / f"{os.getpid()}.sock"
        self.options = ["--backend", backend, "--cache-dir", str(folder / "cache"), *options]
        self.start()

    def start(self) -> None:
        options = [*self.options, "--ready-fd=1", "--quiet", "--exit-with-parent"]
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, self.cores)  # which it inherits
        self.daemon = subprocess.Popen(
            [self.programs / "gpuprimd", "--socket", self.socket, *options], stdout=subprocess.PIPE
        )
        os.sched_setaffinity(0, allowed)
        if not self.daemon.stdout or not self.daemon.stdout.readline():
            raise RuntimeError("the daemon did not start")
        self.xp.connect(self.socket)
        self.device = self.xp.device().name

    def begin(self, job: Job) -> None:
        if job.name.startswith("program/"):  # a daemon's peak of memory never falls
            self.held = (), []
            self.daemon.terminate()
            self.daemon.communicate()
            self.start()

    def metrics(self) -> Counter[str]:
        """Requests are counted by their kind, as "requests_total evaluate"."""
        text = subprocess.check_output([self.programs / "gpuprim", "metrics", "--socket", self.socket], text=True)
        found = re.findall(r'^gpuprim_(\w+)\{socket="[^"]*"(?:,kind="(\w+)")?\} (\d+)$', text, re.MULTILINE)
        return Counter({f"{name} {kind}".strip(): int(value) for name, kind, value in found})

    def diagnose(self, job: Job) -> dict[str, Any]:
        """Where the time of one call goes, in the job that has just run. Python has done its part after `host_us`."""
        queue, before, host_s = partial(self.prepare(job), *self.held[1]), self.metrics(), list[float]()
        end = time.perf_counter() + DIAGNOSIS_S
        while (start := time.perf_counter()) < end or not host_s:
            result = queue()
            host_s.append(time.perf_counter() - start)
            self.wait(result)
        counts = {
            name.replace("_total", ""): round(count / len(host_s), 1)
            for name, count in (self.metrics() - before).items()
            if name.startswith(("requests_total", "launches_total", "hot_program_")) and "metrics" not in name
        }
        with self.xp.profile(show=False) as profile:
            self.wait(queue())
        return {
            "host_us": round(median(host_s) * 1e6, 1),
            "device_us": round(sum(row.seconds for row in profile.rows) * 1e6, 1),
            "counts": counts,
            "profile": [" ".join(line.split()) for line in str(profile).splitlines()[2:][:PROFILE_LINES]],
        }

    def prepare(self, job: Job) -> Callable[..., Any]:
        def sent(*arguments: Any) -> Any:
            result = job.function(self.xp, *arguments)
            result.ticket()  # or a result that nobody reads would never be computed
            return result

        return sent if job.queues else super().prepare(job)

    def wait(self, result: Any) -> None:
        self.xp.wait()

    def first_call(self, contender: Contender) -> tuple[float, Any, int]:
        return *time_calls(contender, 1), self.metrics()["device_peak_bytes"]

    def warm(self, contender: Contender) -> None:
        """Until the daemon has compiled what it finds worth that."""
        for _ in range(MOST_WARMINGS if self.backend == "cuda" else 0):
            before, call_s = self.metrics()["hot_programs"], min(time_calls(contender, 1)[0] for _ in range(3))
            calls = SHORT_CALLS if call_s < SHORT_S else min(USUAL_CALLS, int(MOST_WARMING_S / call_s))
            time_calls(contender, max(calls, int(WARMING_S / call_s), 1))
            while self.metrics()["hot_programs_compiling"]:
                time.sleep(0.03)
            if self.metrics()["hot_programs"] == before:
                return


class Cupy(Side):
    def __init__(self) -> None:
        import cupy

        self.xp, self.stream = cupy, cupy.cuda.get_current_stream()

    def download(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def wait(self, result: Any) -> None:
        self.stream.synchronize()

    def first_call(self, contender: Contender) -> tuple[float, Any, int]:
        """What its arrays take at once, which is less than its pool holds."""
        pool = self.xp.get_default_memory_pool()
        used = [pool.used_bytes()]

        class Hook(self.xp.cuda.MemoryHook):  # type: ignore[name-defined, misc]
            def malloc_postprocess(self, **_: int) -> None:
                used.append(pool.used_bytes())

        with Hook():
            return *time_calls(contender, 1), max(used)


class Pytorch(Side):
    def __init__(self) -> None:
        import torch

        self.xp = torch

    def upload(self, array: NDArray[Any]) -> Any:
        return self.xp.from_numpy(array).cuda()

    def download(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.cpu())

    def wait(self, result: Any) -> None:
        self.xp.cuda.synchronize()


class CompiledPytorch(Pytorch):
    def begin(self, job: Job) -> None:
        self.xp.compiler.reset()  # or the jobs would count as recompilations of one function

    def prepare(self, job: Job) -> Any:
        function, torch = job.function, self.xp
        return torch.compile(lambda *arguments: function(torch, *arguments), dynamic=False)


class CompiledJax(Side):
    def __init__(self) -> None:
        import jax.numpy

        if jax.default_backend() == "cpu":
            raise RuntimeError("JAX has found no GPU")
        self.xp, self.jax = jax.numpy, jax

    def prepare(self, job: Job) -> Any:
        return self.jax.jit(partial(job.function, self.xp))

    def wait(self, result: Any) -> None:
        if isinstance(result, list):
            self.jax.block_until_ready(result)
        else:
            result.block_until_ready()


PEERS: dict[str, Callable[[], Side]] = {
    "numpy": Side,
    "cupy": Cupy,
    "pytorch": Pytorch,
    "torch.compile": CompiledPytorch,
    "jax.jit": CompiledJax,
}
