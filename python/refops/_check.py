"""A whole suite on a Python kernel."""

import textwrap
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._arrays import Device
from ._case import Case
from ._errors import Unsupported
from ._judge import assert_close
from ._suite import Source, Suite

_SHRINK_SECONDS = 10
_FAILURES_LISTED = 10


@dataclass
class Failure:
    case: Case
    report: str
    error: Exception | None = None
    """What the kernel raised, if it did."""
    shrunk: "Failure | None" = None

    def __str__(self) -> str:
        text = f"{self.case}\n{textwrap.indent(self.report, '  ')}"
        if self.shrunk:
            text += f"\n  shrunk to: {self.shrunk.case}\n"
            text += textwrap.indent(self.shrunk.report, "    ")
        return f"{text}\n  replay: {(self.shrunk or self).case!r}"


@dataclass
class Summary:
    passed: int = 0
    skipped: int = 0
    """Cases that were declined, not accepted, or had no element to judge."""
    failures: list[Failure] = field(default_factory=list)
    expected_failures: list[Failure] = field(default_factory=list)

    def __str__(self) -> str:
        skipped = self.skipped + len(self.expected_failures)
        return f"{self.passed} passed, {len(self.failures)} failed, {skipped} skipped"


class CheckFailed(AssertionError):
    """What `check` raises. Its cause is the first exception that the kernel raised, if any."""

    def __init__(self, message: str, summary: Summary | None = None) -> None:
        super().__init__(message)
        self.summary = summary or Summary()


def _describe(summary: Summary, in_full: int) -> str:
    listed = summary.failures[: max(in_full, _FAILURES_LISTED)]
    parts = [str(summary), *map(str, listed[:in_full])]
    parts += [f"{f.case}\n  {f.report.splitlines()[0]}" for f in listed[in_full:]]
    if unlisted := len(summary.failures) - len(listed):
        parts.append(f"... and {unlisted} more")
    return "\n".join(parts)


@dataclass(frozen=True)
class _Runner:
    kernel: Callable[[Case], Any]
    device: Device
    expect: Callable[[Case], bool] | None

    def run(self, line: str) -> Failure | None:
        """Lets Unsupported through, and whatever is no Exception: Ctrl-C, exit, pytest.skip."""
        case = Case(line, torch_device=self.device)
        _ = case.inputs  # so that a case that cannot be loaded is not blamed on the kernel
        kept = Case(line, torch_device=self.device)  # without the arrays
        try:
            got = self.kernel(case)
        except Unsupported:
            raise
        except Exception as error:
            said = "".join(traceback.format_exception_only(error)).strip()
            return Failure(kept, f"the kernel raised {said}", error)
        try:
            assert_close(kept, got)
        except (AssertionError, TypeError) as error:
            return Failure(kept, str(error).removesuffix(f"\n  case: {kept}"))
        return None

    def is_expected(self, failure: Failure) -> bool:
        line = failure.case.line
        return self.expect is not None and self.expect(Case(line, torch_device=self.device))

    def shrink(self, suite: Suite, index: int, failure: Failure) -> None:
        def fails_alike(line: str) -> bool:
            try:
                smaller = self.run(line)
            except Unsupported:
                return False
            if not smaller or type(smaller.error) is not type(failure.error):
                return False
            if self.is_expected(smaller):
                return False
            failure.shrunk = smaller
            return True

        suite.shrink(index, fails_alike, _SHRINK_SECONDS)


def check(
    kernel: Callable[[Case], Any],
    suite: Source = "default",
    *,
    accepts: str | None = None,
    allow: str | None = None,
    torch_device: Device = None,
    seed: int = 0,
    count: int = 0,
    expect: Callable[[Case], bool] | None = None,
    shrink: int = 3,
    max_failures: int | None = None,
) -> Summary:
    """Runs `kernel(case)` on each of `cases(suite, ...)`, and judges what it returns.

    The kernel may raise Unsupported to decline a case; any other Exception is a failure. A failure
    for whose case `expect` is true is only recorded. The first `shrink` failures are shrunk.
    Raises CheckFailed if there were failures, and Unsupported if nothing was judged.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not callable(kernel):
        raise TypeError(f"the first argument is the kernel, a function, not {kernel!r}")
    fitted = Suite(suite, accepts, allow, seed, count)
    runner = _Runner(kernel, torch_device, expect)
    summary = Summary(skipped=fitted.refused)
    cause, last_reason = None, ""
    for index, line in enumerate(fitted.lines):
        try:
            failure = runner.run(line)
        except Unsupported as declined:
            summary.skipped += 1
            last_reason = str(declined)
            continue
        if failure is None:
            summary.passed += 1
            continue
        is_expected = runner.is_expected(failure)
        (summary.expected_failures if is_expected else summary.failures).append(failure)
        if not is_expected and len(summary.failures) <= shrink:
            runner.shrink(fitted, index, failure)
        if not is_expected and cause is None:
            cause = (failure.shrunk or failure).error
        elif failure.error:
            failure.error.__traceback__ = None  # it holds the kernel's arrays
        if max_failures and len(summary.failures) >= max_failures:
            break
    if summary.failures:
        raise CheckFailed(_describe(summary, max(shrink, 1)), summary) from cause
    if not summary.passed and not summary.expected_failures:
        raise Unsupported(f"none of {summary.skipped} cases was judged: {last_reason}")
    return summary
