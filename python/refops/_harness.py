"""One case on a Python kernel, in the runs of `refops check`. The library makes and judges them."""

import ctypes
import math
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from . import _native
from ._arrays import Device, to_host
from ._callbacks import STOP, relay
from ._case import Case
from ._errors import Unsupported
from ._judge import fill_outputs
from ._loaded import Resolved
from ._placement import Block, Placement, is_on_host

_DEFAULT_SECONDS = 60.0


@dataclass(frozen=True)
class Settings:
    """The keywords of `check` that decide how a case is run, with their defaults."""

    accepts: str | None = None
    allow: str | None = None
    torch_device: Device = None
    runs: str | None = None
    strided: bool = False
    reproducible: bool = False
    alignment: int = 0
    read_slack: int = 0
    isolate: bool | str = False
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.isolate not in (False, True, "fork", "spawn"):
            raise ValueError(f'isolate is True, False, "fork" or "spawn", not {self.isolate!r}')
        if self.timeout is not None and not self.isolate:
            raise ValueError("timeout needs isolate=True: only a worker process can be stopped")
        if not self.seconds > 0:
            raise ValueError(f"timeout is a positive number of seconds, not {self.timeout!r}")
        if self.alignment < 0 or self.read_slack < 0:
            raise ValueError("alignment and read_slack cannot be negative")

    @property
    def seconds(self) -> float:
        return _DEFAULT_SECONDS if self.timeout is None else self.timeout

    @property
    def wants_later_runs(self) -> bool:
        """A caller who asks for none of these may count on one call for each case."""
        asked = self.strided, self.reproducible, self.alignment, self.read_slack, self.isolate
        return self.runs is not None or any(asked)

    def as_keywords(self) -> str:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        if self.torch_device is not None:
            values["torch_device"] = str(self.torch_device)
        if self.timeout == math.inf:
            del values["timeout"]
        return "".join(f", {name}={value!r}" for name, value in values.items() if value)


@dataclass
class Outcome:
    """As refops_harness_outcome."""

    kind: str = "passed"
    run: str = "guarded"
    summary: str = ""
    details: str = ""
    cause: str = ""
    variant: str = ""
    excuses: list[str] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    is_extreme: bool = False
    error: Exception | None = None
    took_output: bool = False

    @classmethod
    def of(cls, outcome: _native.HarnessOutcome) -> "Outcome":
        texts = "kind", "run", "summary", "details", "cause", "variant"
        lists = "excuses", "made", "declined"
        values: dict[str, Any] = {name: os.fsdecode(getattr(outcome, name)) for name in texts}
        values |= {name: getattr(outcome, name).decode().split() for name in lists}
        return cls(**values, is_extreme=bool(outcome.is_extreme))

    @property
    def has_failed(self) -> bool:
        return self.kind not in ("passed", "skipped", "invalid")

    @property
    def doubts_ties(self) -> bool:
        return "not checked completely" in self.details


def exception_text(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


class Harness:
    """In this process. `watch` hears of each call's run and case, and gets None when it is over."""

    def __init__(
        self,
        kernel: Callable[[Case], Any],
        settings: Settings,
        watch: Callable[[tuple[str, str] | None], None] = lambda call: None,
    ) -> None:
        self._kernel, self._settings, self._watch = kernel, settings, watch
        self._on_copies = not (settings.isolate and is_on_host(settings.torch_device))
        self._took_output = False
        self._last_word = Outcome()  # of the last call that gave no result
        params = _native.HarnessParams(
            *map(_native.optional_text, (settings.accepts, settings.allow, settings.runs)),
            attributes=_native.STRIDED * bool(settings.strided)
            | _native.REPRODUCIBLE * bool(settings.reproducible),
            on_copies=self._on_copies,
            read_slack=settings.read_slack,
            alignment=settings.alignment,
        )
        self.handle = ctypes.c_void_p()
        _native.call("refops_harness_open", params, self.handle)

    def close(self) -> None:
        _native.library.refops_harness_free(self.handle)

    def run(self, line: str, all_runs: bool, judged_with: str = "") -> Outcome:
        later_runs = _native.HARNESS_ALL_RUNS * all_runs
        if not (self._settings.wants_later_runs or self._took_output):
            outcome = self._run(line, _native.HARNESS_FIRST_RUN, judged_with)
            if not self._took_output:
                return outcome
        return self._run(line, later_runs, judged_with)

    def _run(self, line: str, flags: int, judged_with: str) -> Outcome:
        placement = Placement(self._settings.torch_device, self._on_copies)
        texts = _native.c_text(line), _native.optional_text(judged_with or None)
        said = _native.HarnessOutcome()
        self._last_word = Outcome()

        relay(
            lambda *kernel: _native.call(
                "refops_harness_run", self.handle, *texts, flags, *kernel, said
            ),
            lambda call: self._call_kernel(_native.HarnessCall.from_address(call), placement),
        )
        outcome, own = Outcome.of(said), self._last_word
        if (outcome.kind == "error" and own.has_failed) or outcome.kind == own.kind == "skipped":
            outcome.kind, outcome.summary, outcome.error = own.kind, own.summary, own.error
        outcome.took_output = self._took_output
        return outcome

    def _call_kernel(self, call: _native.HarnessCall, placement: Placement) -> int:
        resolved = Resolved(call.call.contents, os.fsdecode(call.resolved_line))
        blocks = [Block(call.buffers[i]) for i in range(call.buffer_count)]
        outputs = {block.name: block for block in blocks if block.name in resolved.output_tensors}
        arrays = placement.lend(blocks)
        case = Case._of_printed(os.fsdecode(call.line), self._settings.torch_device)
        case._description = case._describe(resolved)
        case.inputs = {name: arrays[name] for name in resolved.input_tensors}
        case._output_arrays = {name: arrays[name] for name in resolved.output_tensors}

        self._watch((call.run.decode(), case.line))
        try:
            try:
                got = case._result(self._kernel(case))
            except Unsupported:
                placement.take_back()  # for what it wrote before it declined
                raise
            placement.take_back()
        except Unsupported as reason:
            self._last_word = Outcome("skipped", summary=str(reason))
            return _native.UNSUPPORTED
        except Exception as error:
            said = f"the kernel raised {exception_text(error)}"
            self._last_word = Outcome("error", summary=said, error=error)
            return STOP
        finally:
            self._watch(None)
            self._took_output |= case._took_output

        # A case that the kernel has kept makes its arrays again, and does not hold the guards.
        vars(case).pop("inputs", None)
        vars(case).pop("_output_arrays", None)
        try:
            if got is None:
                first = next(iter(outputs))
                raise TypeError(
                    f"the kernel returned NoneType. Return the result, or fill case.{first} "
                    f"in place, as case.{first}[...] = y does"
                )
            parts = got if isinstance(got, tuple) else (got,)
            results = [to_host("the result", part) for part in parts]
            fill_outputs({name: block.host() for name, block in outputs.items()}, results)
        except (AssertionError, TypeError, ValueError) as error:
            self._last_word = Outcome("wrong", summary=str(error).removeprefix("FAIL: "))
            return STOP
        return _native.OK
