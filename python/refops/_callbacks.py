"""Calls from the library back into Python."""

import queue
import threading
from collections.abc import Callable
from typing import Any

from . import _native

STOP = _native.BACKEND_ERROR


def relay(work: Callable[[Callable[..., int]], object], answer: Callable[..., int]) -> None:
    """Runs `work(ask)`, and has this thread `answer` each call of `ask`.

    ctypes swallows whatever a callback raises, and Ctrl-C can land in one before any `try`.
    So the library works on a thread of its own, which signals never reach, and the kernel stays on
    the caller's, with its device, stream and autograd settings. Once `answer` has raised, `ask`
    gives STOP.
    """
    questions: queue.SimpleQueue[tuple[Any, ...] | None] = queue.SimpleQueue()
    answers: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    errors: list[Exception] = []

    def ask(*arguments: Any) -> int:
        questions.put(arguments)
        status = answers.get()
        if status is None:
            answers.put(None)
        return STOP if status is None else status

    def run() -> None:
        try:
            work(ask)
        except Exception as error:
            errors.append(error)
        finally:
            questions.put(None)

    thread = threading.Thread(target=run, name="refops", daemon=True)
    try:
        thread.start()
        while (arguments := questions.get()) is not None:
            answers.put(answer(*arguments))
    finally:
        answers.put(None)
        if thread.is_alive():
            thread.join()
    if errors:
        raise errors[0]
