"""An exception on its way from the worker process to the caller's."""

import io
import pickle
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


class WorkerTraceback(Exception):
    """The cause of such an exception, since frames cannot cross between processes."""


def _family(base: type[BaseException]) -> Iterator[type[BaseException]]:
    yield base
    for child in base.__subclasses__():
        yield from _family(child)


class _Pickler(pickle.Pickler):
    """Names a class of exception even if it cannot be imported, as pytest.skip's cannot."""

    def persistent_id(self, value: Any) -> tuple[str, str] | None:
        if isinstance(value, type) and issubclass(value, BaseException):
            return value.__module__, value.__qualname__
        return None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: tuple[str, str]) -> Any:
        known = [c for c in _family(BaseException) if (c.__module__, c.__qualname__) == name]
        return known[-1] if known else self.find_class(*name)


@dataclass(frozen=True)
class PackedError:
    pickled: bytes
    message: str
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> "PackedError":
        pickled = io.BytesIO()
        try:
            _Pickler(pickled).dump(error)
        except Exception:  # it may hold anything
            pickled = io.BytesIO()
        message = "".join(traceback.format_exception_only(error)).strip()
        return cls(pickled.getvalue(), message, "".join(traceback.format_exception(error)))

    def unpack(self) -> BaseException:
        """One that pickle cannot rebuild becomes a RuntimeError with its text."""
        try:
            error: BaseException = _Unpickler(io.BytesIO(self.pickled)).load()
        except Exception:
            error = RuntimeError(self.message)
        error.__cause__ = WorkerTraceback(f"\n{self.traceback}")
        return error
