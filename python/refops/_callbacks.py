"""Calls from the library back into Python."""

import ctypes
from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any

from . import _native

STOP = _native.BACKEND_ERROR

# ctypes swallows whatever a callback raises, and a Ctrl-C that came while the library worked lands
# at a function's start, before any `try`. A generator resumes inside its `try`. So the callback is
# `send`, and the generator is the library's `user`.
_RESUME = _native.Callback(GeneratorType.send)


def relay(work: Callable[[Any, Any], object], answer: Callable[[int], int]) -> None:
    """Runs `work(callback, user)`, which calls the library. `answer` gets the address that is the
    callback's second argument. If it raises, the library is told to STOP, and this raises the same.
    """
    errors: list[BaseException] = []

    def answers() -> Generator[int, int, None]:
        status = STOP
        try:
            while True:
                status = answer((yield status))
        except GeneratorExit:
            return
        except BaseException as error:
            errors.append(error)
        while True:
            yield STOP

    user = answers()
    next(user)
    work(_RESUME, ctypes.py_object(user))
    if errors:
        raise errors.pop()
