"""Calls an object's methods in another process, so that a crash or a hang costs only one call."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

MOST_TIMEOUTS = 3


class CallFailed(Exception):
    pass


def _serve(connection: Connection, make: Callable[[], Any]) -> None:
    os.setpgid(0, 0)
    os.dup2(2, 1)  # the parent's standard output is for results
    made = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            call = connection.recv()
            try:
                made = made or make()
                connection.send((call(made), None))
            except Exception:
                connection.send((None, traceback.format_exc(limit=-4)))


class Isolated:
    """After a failure the next call gets a new process, since a library's context on the GPU may be spoilt."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make
        self.process: BaseProcess | None = None
        self.timeouts = 0

    def call(self, call: Callable[[Any], Any], timeout_s: float) -> Any:
        if self.timeouts == MOST_TIMEOUTS:
            raise CallFailed(f"it was left out, after {MOST_TIMEOUTS} calls that did not end")
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(theirs, self.make))
            self.process.start()
            theirs.close()
        try:
            self.connection.send(call)
            if self.connection.poll(timeout_s):
                result, failure = self.connection.recv()
            else:
                self.timeouts += 1
                failure = f"it was stopped after {timeout_s:g} s"
        except (EOFError, OSError):
            failure = "its process died"
        if failure:
            self.stop()
            raise CallFailed(failure)
        return result

    def stop(self) -> None:
        """With all that it has started."""
        if self.process and self.process.pid:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()  # if it has no group yet
            self.process.join()
            self.connection.close()
        self.process = None
