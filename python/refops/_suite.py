"""Suites, fitted to what a kernel accepts."""

import ctypes
import os
import re
import time
import warnings
import weakref
from collections.abc import Callable, Iterable
from typing import TypeAlias

from . import _native
from ._arrays import Device
from ._callbacks import STOP, relay
from ._case import Case
from ._loaded import Parsed, split_line

Source: TypeAlias = str | os.PathLike[str] | Iterable[str | Case]
Shard: TypeAlias = str | tuple[int, int] | None

_BUILT_IN = ("smoke", "default", "models", "random")
_LEAST_DRAWS, _MOST_DRAWS = 1000, 1_000_000


def _kind_of_data(line: str) -> str:
    return split_line(Parsed(line).text())[1].get("data", "exact")


def _part(shard: Shard) -> slice:
    text = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else shard
    found = re.fullmatch(r"(\d+)/(\d+)", "1/1" if text is None else str(text).strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f'shard={shard!r} is not I/N with I from 1 to N, such as "2/5" or (2, 5)')
    return slice(int(found[1]) - 1, None, int(found[2]))


class Suite:
    def __init__(
        self,
        source: Source,
        accepts: str | None,
        allow: str | None,
        seed: int,
        count: int,
        shard: Shard = None,
        skip_data: str | Iterable[str] = (),
    ) -> None:
        params = _native.SuiteParams(seed=seed, count=count)
        if (params.seed, params.count) != (seed, count):
            raise ValueError("seed and count must be less than 2**63")
        if isinstance(source, str | os.PathLike):
            params.name = _native.c_text(os.fspath(source))
        else:
            params.text = _native.c_text("\n".join(map(str, source)))
        params.accepts = _native.optional_text(accepts)
        params.allow = _native.optional_text(allow)
        self.is_built_in = os.fsdecode(params.name or b"") in _BUILT_IN
        part = _part(shard)
        kinds = skip_data.replace(",", " ").split() if isinstance(skip_data, str) else skip_data
        self._skipped_data = {_kind_of_data(f"elemwise data={kind}") for kind in kinds}

        places = self._draw(params, count) if count > 0 else self._load(params)
        self.lines = list(places)
        if self.refused and accepts is None:
            self._report_later_features()
        if not self.lines:
            fitting = f" that fits accepts={accepts!r}" if accepts else ""
            skipping = f" beside skip_data={skip_data!r}" if self._skipped_data else ""
            hint = (
                "; features such as scaled and mixed are off unless it names them"
                if accepts
                else ""
            )
            raise ValueError(f"the suite has no case{fitting}{skipping}{hint}")
        if len(self.lines) < count:
            warnings.warn(
                f"count={count}, but only {len(self.lines)} cases were found", stacklevel=3
            )
        self.lines = self.lines[: count or None][part]
        self._places = places

    def takes_data(self, line: str) -> bool:
        return not self._skipped_data or _kind_of_data(line) not in self._skipped_data

    def _load(self, params: _native.SuiteParams) -> dict[str, int]:
        """Each line, with its place in the library's suite."""
        library = _native.library
        self._handle = ctypes.c_void_p()
        _native.call("refops_suite_load", params, self._handle)
        self._free = weakref.finalize(self, library.refops_suite_free, self._handle)
        self._free.atexit = False
        self.refused: int = library.refops_suite_refused(self._handle)
        lines = (
            os.fsdecode(library.refops_suite_line(self._handle, place))
            for place in range(library.refops_suite_count(self._handle))
        )
        return {line: place for place, line in enumerate(lines) if self.takes_data(line)}

    def _draw(self, params: _native.SuiteParams, count: int) -> dict[str, int]:
        """The library counts draws, of which fitting drops some. A longer suite starts with the
        shorter one, so this draws more until there are enough, or more bring nothing new."""
        places = self._load(params)
        while len(places) < count and params.count < _MOST_DRAWS:
            params.count = min(max(2 * params.count, _LEAST_DRAWS), _MOST_DRAWS)
            self._free()
            found, places = len(places), self._load(params)
            if len(places) == found:
                break
        return places

    def _report_later_features(self) -> None:
        message = (
            f"{self.refused} of your cases are left out: a kernel gets a chain or another later "
            'feature only if `accepts` names it, as in accepts="conv then silu" '
            "(docs/reference/suites.md)"
        )
        if not self.lines:
            raise ValueError(message)
        warnings.warn(message, stacklevel=4)

    def shrink(self, case: Case, fails: Callable[[str], bool], seconds: float) -> None:
        """Calls `fails` with ever smaller cases. The last one that failed is the smallest."""
        # A Case may reorder the keys of its line.
        place = next(self._places[line] for line in self.lines if Case(line).line == case.line)
        deadline = time.monotonic() + seconds

        def answer(text: int) -> int:
            line = os.fsdecode(ctypes.string_at(text))
            if time.monotonic() >= deadline:
                return STOP
            return _native.MISMATCH if self.takes_data(line) and fails(line) else _native.OK

        def search(callback: object, user: object) -> None:
            # It can only fail if a file has gone since the case ran; then nothing is shrunk.
            _native.library.refops_suite_shrink(self._handle, place, callback, user, None)

        relay(search, answer)


def cases(
    suite: Source = "default",
    *,
    accepts: str | None = None,
    allow: str | None = None,
    torch_device: Device = None,
    seed: int = 0,
    count: int = 0,
    shard: Shard = None,
    skip_data: str | Iterable[str] = (),
) -> list[Case]:
    """The cases of a suite, ready for pytest.mark.parametrize.

    `suite` is a built-in suite's name, a file, or a list of lines. Built-in cases are rewritten
    to fit `accepts`, and `allow` is written into every case (docs/reference/suites.md).
    `seed` and `count` are for "random". `skip_data` names kinds of data to leave out, and
    `shard="2/5"` keeps the second of every five cases. Raises ValueError if no case is left.
    """
    fitted = Suite(suite, accepts, allow, seed, count, shard, skip_data)
    if fitted.refused and accepts is not None:
        warnings.warn(
            f"accepts={accepts!r} leaves out {fitted.refused} of your cases", stacklevel=2
        )
    return [Case(line, torch_device=torch_device) for line in fitted.lines]
