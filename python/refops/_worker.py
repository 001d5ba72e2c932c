"""A harness in a process of its own, which is started again after a crash or a hang.

The caller sends the arguments of Harness.run. The worker sends a (run, line) before each call of
the kernel and None after it, and then a _Reply.
"""

import ctypes
import faulthandler
import importlib
import multiprocessing
import os
import pickle
import re
import resource
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from . import _native
from ._case import Case
from ._harness import Harness, Outcome, Settings, exception_text
from ._placement import DeviceLost, is_on_host
from ._remote_errors import PackedError

_Job: TypeAlias = tuple[Callable[[Case], Any], Settings]

# Runtimes that a forked child cannot use once they are loaded, by the names of their files.
_UNFORKABLE = re.compile(r"/(libcuda\.so|libamdhip64|libze_loader|libOpenCL|libmlx|jaxlib/)")
_TICK_SECONDS = 0.02
_SECONDS_TO_START = 300  # imports and a device may be slow, however quick the kernel is
_SECONDS_TO_ABORT = 1
_PR_SET_PDEATHSIG = 1
_SPAWNED = "import sys; sys.path[:] = sys.argv[3:]; from refops._worker import main; main()"
_HOW_TO_SEND = (
    "A spawned worker gets the kernel by pickle. Define it, and what it uses, at the top level of "
    'a module that can be imported; or on the CPU, use isolate="fork"'
)


@dataclass
class _Reply:
    outcome: Outcome | None  # None if the error ends the whole run
    error: PackedError | None


def _flush() -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(Exception):  # closed, or None
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def _refuse_breakpoint(*arguments: object, **keywords: object) -> NoReturn:
    raise RuntimeError("breakpoint() has no terminal in a worker: leave out isolate to debug")


def _serve(channel: Connection, last_words: int, get_job: Callable[[], _Job]) -> None:
    try:
        harness = Harness(*get_job(), watch=channel.send)
        # After the kernel's imports, since runtimes install handlers of their own.
        faulthandler.disable()
        faulthandler.enable(last_words)
        _native.library.refops_harness_catch_faults(harness.handle, last_words)
        outcome = Outcome()  # says that the worker is ready
        while True:
            _flush()
            error = PackedError.of(outcome.error) if outcome.error else None
            channel.send(_Reply(replace(outcome, error=None), error))
            outcome = harness.run(*channel.recv())
    except BaseException as ending:
        _flush()
        cause = ending.error if isinstance(ending, DeviceLost) else ending
        with suppress(OSError):
            channel.send(_Reply(None, PackedError.of(cause)))


def _live(channel: Connection, last_words: int, get_job: Callable[[], _Job]) -> NoReturn:
    """A worker's whole life. It never returns to the caller's frames or exit handlers."""
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # shrinking a crash would dump hundreds
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller gets it too, and ends this
        sys.breakpointhook = _refuse_breakpoint
        # GNU OpenMP keeps a team for each thread that has used it. The forked thread would wait
        # for ever for one that only the parent has; a new thread makes its own.
        thread = threading.Thread(target=_serve, args=(channel, last_words, get_job))
        thread.start()
        thread.join()
    finally:
        os._exit(0)


def main() -> NoReturn:
    """Of a spawned worker."""
    channel = Connection(int(sys.argv[1]))

    def get_job() -> _Job:
        try:
            job: _Job = pickle.loads(channel.recv_bytes())
        except Exception as error:
            raise TypeError(f"{_HOW_TO_SEND}: {exception_text(error)}") from error
        return job

    _live(channel, int(sys.argv[2]), get_job)


def _can_fork(settings: Settings) -> bool:
    loaded = Path("/proc/self/maps").read_text(errors="replace")
    return is_on_host(settings.torch_device) and not _UNFORKABLE.search(loaded)


def _pickled(job: _Job) -> bytes:
    cloudpickle = importlib.import_module("cloudpickle")  # which takes closures and lambdas too
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise TypeError(f"{_HOW_TO_SEND}: {exception_text(error)}") from error


def _kernel_frames(last_words: str) -> str:
    """What faulthandler wrote of the thread that was in the kernel, innermost first."""
    found = re.search(r"first\):\n((?:  File .*\n)*?)  File .* in _call_kernel\n", last_words)
    return found[1] if found else ""


class Worker:
    """Stands in for a Harness."""

    def __init__(self, kernel: Callable[[Case], Any], settings: Settings) -> None:
        self._job, self._settings = (kernel, settings), settings
        is_chosen = isinstance(settings.isolate, str)
        self._forks = settings.isolate == "fork" if is_chosen else _can_fork(settings)
        self._pickle = b"" if self._forks else _pickled(self._job)
        self._pid = 0
        self._status = 0  # of the last process that ended

    def _fork(self, theirs: Connection) -> int:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads
            pid = os.fork()
        if not pid:
            self._channel.close()
            _live(theirs, self._last_words.fileno(), lambda: self._job)
        return pid

    def _spawn(self, theirs: Connection) -> int:
        descriptors = theirs.fileno(), self._last_words.fileno()
        for descriptor in descriptors:
            os.set_inheritable(descriptor, True)
        command = [sys.executable, "-c", _SPAWNED, *map(str, descriptors), *map(str, sys.path)]
        return os.posix_spawn(sys.executable, command, os.environ)

    def _start(self) -> None:
        _flush()  # or a forked child would write what is buffered a second time
        self._channel, theirs = multiprocessing.Pipe()
        self._last_words = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._pid = self._fork(theirs) if self._forks else self._spawn(theirs)
        if not self._forks:
            with suppress(OSError):  # it has died, as the next lines find
                self._channel.send_bytes(self._pickle)
        try:
            self._unpack(self._receive(_SECONDS_TO_START))
        except (EOFError, TimeoutError):
            self.close()
            raise RuntimeError(f"the worker did not start: it {self._exit_reason()}") from None

    def _has_ended(self, flags: int = os.WNOHANG) -> bool:
        if self._pid > 0:
            try:
                pid, self._status = os.waitpid(self._pid, flags)
            except ChildProcessError:  # the caller ignores SIGCHLD
                pid = self._pid
            self._pid = -1 if pid else self._pid
        return self._pid < 0

    def _await_end(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._has_ended() and time.monotonic() < deadline:
            time.sleep(_TICK_SECONDS / 10)

    def close(self) -> None:
        if self._pid > 0:
            os.kill(self._pid, signal.SIGKILL)
            self._has_ended(0)
        if self._pid:
            self._channel.close()
            self._last_words.close()
        self._pid = 0

    def _exit_reason(self) -> str:
        if not os.WIFSIGNALED(self._status):
            return f"exited with status {os.WEXITSTATUS(self._status)}"
        number = os.WTERMSIG(self._status)
        return f"was killed by signal {number} ({signal.strsignal(number)})"

    def _receive(self, seconds: float | None) -> Any:
        """Raises EOFError if the worker has died, and TimeoutError if it is silent."""
        ticks = 0  # counting these, and not reading the clock, leaves out the time under Ctrl-Z
        while not self._channel.poll(_TICK_SECONDS):
            ticks += 1
            if self._has_ended() and not self._channel.poll():  # its children may hold the channel
                raise EOFError
            if seconds is not None and ticks * _TICK_SECONDS >= seconds:
                raise TimeoutError
        try:
            return self._channel.recv()
        except (EOFError, OSError):
            self._await_end(_SECONDS_TO_START)
            raise EOFError from None

    @staticmethod
    def _unpack(reply: _Reply) -> Outcome:
        error = reply.error.unpack() if reply.error else None
        if reply.outcome is None:
            assert error is not None
            raise error
        return replace(reply.outcome, error=error if isinstance(error, Exception) else None)

    def _death(self, has_hung: bool, is_in_kernel: bool) -> Outcome:
        if has_hung:
            os.kill(self._pid, signal.SIGABRT)  # for faulthandler to say where it is
            self._await_end(_SECONDS_TO_ABORT)
        self._last_words.seek(0)
        last_words = self._last_words.read().decode(errors="replace")
        self.close()
        details = _kernel_frames(last_words)
        if has_hung:
            if self._forks:
                details += '  note: if it needs threads from before the fork, use isolate="spawn"\n'
            summary = f"it did not return within {self._settings.seconds:g} s"
            return Outcome("hang", summary=summary, details=details)
        if fault := re.search(r"it read or wrote a protected page.*", last_words):
            return Outcome("memory", summary=fault[0], details=details)
        when = "" if is_in_kernel else ", between calls; an earlier one may have corrupted memory"
        return Outcome("crash", summary=f"it {self._exit_reason()}{when}", details=details)

    def run(self, line: str, all_runs: bool, judged_with: str = "") -> Outcome:
        if not self._pid:
            self._start()
        run, its_line, is_in_kernel = "guarded", "", False
        with suppress(OSError):
            self._channel.send((line, all_runs, judged_with))
        while True:
            try:
                message = self._receive(self._settings.seconds if is_in_kernel else None)
            except (EOFError, TimeoutError) as ending:
                outcome = self._death(isinstance(ending, TimeoutError), is_in_kernel)
                variant = "" if its_line == Case(line).line else its_line
                return replace(outcome, run=run, variant=variant)
            if isinstance(message, _Reply):
                break
            is_in_kernel = message is not None
            run, its_line = message or (run, its_line)
        outcome = self._unpack(message)
        if outcome.error and not is_on_host(self._settings.torch_device):
            self.close()  # after some errors a device refuses all later work
        return outcome
