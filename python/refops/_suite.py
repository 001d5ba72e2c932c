"""Suites, fitted to what a kernel accepts."""

import ctypes
import os
import queue
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterable
from typing import TypeAlias

from . import _native
from ._arrays import Device
from ._case import Case

Source: TypeAlias = str | os.PathLike[str] | Iterable[str | Case]

_STOP = _native.BACKEND_ERROR


class Suite:
    def __init__(
        self, source: Source, accepts: str | None, allow: str | None, seed: int, count: int
    ) -> None:
        params = _native.SuiteParams(seed=seed, count=count)
        if (params.seed, params.count) != (seed, count):
            raise ValueError("seed and count must be less than 2**63")
        if isinstance(source, str | os.PathLike):
            params.name = _native.c_text(os.fspath(source))
        else:
            params.text = _native.c_text("\n".join(map(str, source)))
        params.accepts = None if accepts is None else _native.c_text(accepts)
        params.allow = None if allow is None else _native.c_text(allow)

        library = _native.library
        self._handle = ctypes.c_void_p()
        _native.call("refops_suite_load", params, self._handle)
        weakref.finalize(self, library.refops_suite_free, self._handle).atexit = False
        self.refused: int = library.refops_suite_refused(self._handle)
        self.lines = [
            os.fsdecode(library.refops_suite_line(self._handle, index))
            for index in range(library.refops_suite_count(self._handle))
        ]
        if self.refused and accepts is None:
            self._report_later_features()
        if not self.lines:
            fitting = f" that fits accepts={accepts!r}" if accepts else ""
            raise ValueError(f"the suite has no case{fitting}")

    def _report_later_features(self) -> None:
        message = (
            f"{self.refused} of your cases are left out: a kernel gets a chain or another later "
            'feature only if `accepts` names it, as in accepts="conv then silu" (docs/suites.md)'
        )
        if not self.lines:
            raise ValueError(message)
        warnings.warn(message, stacklevel=4)

    def shrink(self, index: int, fails: Callable[[str], bool], seconds: float) -> None:
        """Calls `fails` with ever smaller cases. The last one that failed is the smallest.

        ctypes swallows whatever a callback raises, and Ctrl-C can land in one before any `try`.
        So the library's search has a thread of its own, which signals never reach, and the
        kernel stays on the caller's, with its device, stream and autograd settings.
        """
        questions: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        answers: queue.SimpleQueue[int] = queue.SimpleQueue()

        def ask(_user: object, line: bytes) -> int:
            questions.put(line)
            return answers.get()

        def search() -> None:
            # It can only fail if a file has gone since the case ran; then nothing is shrunk.
            callback = _native.TryFunction(ask)
            _native.library.refops_suite_shrink(self._handle, index, callback, None, None)
            questions.put(None)

        thread = threading.Thread(target=search, name="refops-shrink", daemon=True)
        deadline = time.monotonic() + seconds
        try:
            thread.start()
            while (line := questions.get()) is not None and time.monotonic() < deadline:
                answers.put(_native.MISMATCH if fails(os.fsdecode(line)) else _native.OK)
        finally:
            answers.put(_STOP)
            if thread.is_alive():
                thread.join()


def cases(
    suite: Source = "default",
    *,
    accepts: str | None = None,
    allow: str | None = None,
    torch_device: Device = None,
    seed: int = 0,
    count: int = 0,
) -> list[Case]:
    """The cases of a suite, ready for pytest.mark.parametrize.

    `suite` is a built-in suite's name, a file, or a list of lines. Built-in cases are rewritten
    to fit `accepts`, and `allow` is written into every case (docs/suites.md). `seed` and `count`
    are for "random". Raises ValueError if no case is left.
    """
    fitted = Suite(suite, accepts, allow, seed, count)
    if fitted.refused and accepts is not None:
        warnings.warn(
            f"accepts={accepts!r} leaves out {fitted.refused} of your cases", stacklevel=2
        )
    return [Case(line, torch_device=torch_device) for line in fitted.lines]
