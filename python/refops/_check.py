"""A whole suite on a Python kernel."""

import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ._arrays import Device
from ._case import Case
from ._errors import Unsupported
from ._judge import assert_close
from ._suite import Source, Suite
from ._triage import Failure as Failure
from ._triage import Signature, choose_keys, excuses, make_groups, written_keys

_SHRINK_SECONDS = 10
_GROUPS_LISTED = 20


@dataclass
class Summary:
    passed: int = 0
    skipped: int = 0
    """Cases that were declined, not accepted, or had no element to judge."""
    failures: list[Failure] = field(default_factory=list)
    expected_failures: list[Failure] = field(default_factory=list)
    groups: list[list[Failure]] = field(default_factory=list)
    """The failures that seem to be one fault each, the most urgent first."""
    suggested_allow: str = ""
    """The `allow` that would clear some of the groups."""

    def __str__(self) -> str:
        skipped = self.skipped + len(self.expected_failures)
        return f"{self.passed} passed, {len(self.failures)} failed, {skipped} skipped"


class CheckFailed(AssertionError):
    """What `check` raises. Its cause is the first exception that the kernel raised, if any."""

    def __init__(self, message: str, summary: Summary | None = None) -> None:
        super().__init__(message)
        self.summary = summary or Summary()


def _describe(summary: Summary, in_full: int) -> str:
    parts = [str(summary)]
    for number, group in enumerate(summary.groups, 1):
        first = group[0]
        heading = f"group {number}, {len(group)} case{'s' * (len(group) > 1)}: "
        if number <= in_full or first.shrunk or first.cleared_by:
            parts.append(f"{heading}{first}")
        elif number <= _GROUPS_LISTED:
            parts.append(f"{heading}{first.case}\n  {first.report.splitlines()[0]}")
    if unlisted := len(summary.groups) + 1 - len(parts):
        parts.append(f"... and {unlisted} more groups")
    if cleared := sum(bool(failure.cleared_by) for failure in summary.failures):
        parts.append(
            f"If the kernel is meant to work so, this clears {cleared} of the failures:\n"
            f'    allow="{summary.suggested_allow}"'
        )
    return "\n".join(parts)


def _without(line: str, key: str) -> str:
    return re.sub(rf"(^|\s){key}=\S+", "", line, flags=re.IGNORECASE)


@dataclass(frozen=True)
class _Runner:
    kernel: Callable[[Case], Any]
    device: Device
    expect: Callable[[Case], bool] | None

    def run(self, line: str, judged_with: str = "") -> Failure | None:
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
        key, _, value = judged_with.partition("=")
        try:
            if key:
                keywords: dict[str, Any] = {key: value}
                assert_close(Case(_without(line, key)), got, **keywords)
            else:
                assert_close(kept, got)
        except (AssertionError, TypeError) as error:
            return Failure(kept, str(error).removesuffix(f"\n  case: {kept}"))
        return None

    def is_expected(self, failure: Failure) -> bool:
        line = failure.case.line
        return self.expect is not None and self.expect(Case(line, torch_device=self.device))

    def fails(self, line: str, judged_with: str = "") -> Failure | None:
        try:
            return self.run(line, judged_with)
        except (Unsupported, ValueError):  # declined, or the key does not apply
            return None

    def confirm(self, word: str, excused: list[Failure], passes: list[str]) -> list[Failure]:
        """A convention also forbids results, so cases that passed on such data must still pass.
        And a case that also fails on ordinary data has some other fault."""
        kinds = {written_keys(failure.case).get("data", "exact") for failure in excused}
        for line in passes:
            if written_keys(Case(line)).get("data", "exact") in kinds and self.fails(line, word):
                return []
        return [f for f in excused if not self.fails(_without(f.case.line, "data"), word)]

    def shrink(
        self, suite: Suite, failure: Failure, known: set[Signature], keys: list[str]
    ) -> None:
        wanted = Signature.of(failure)

        def is_alike(smaller: Failure) -> bool:
            found = Signature.of(smaller)
            # A cause may show only on a small case, but one that others have may be theirs.
            if not wanted.detail and found not in known:
                found = replace(found, detail="")
            cleared = set(keys) & set(excuses(smaller))
            return found == wanted and (
                failure.cleared_by in cleared if failure.cleared_by else not cleared
            )

        def fails_alike(line: str) -> bool:
            smaller = self.fails(line)
            if not smaller or not is_alike(smaller) or self.is_expected(smaller):
                return False
            failure.shrunk = smaller
            return True

        lines = [Case(line).line for line in suite.lines]  # a case may reorder its keys
        suite.shrink(lines.index(failure.case.line), fails_alike, _SHRINK_SECONDS)


def _triage(
    summary: Summary, runner: _Runner, suite: Suite, passes: list[str], allow: str, shrinks: int
) -> None:
    failures = summary.failures
    keys = choose_keys(failures, lambda word, excused: runner.confirm(word, excused, passes))
    for word in keys:
        allow = _without(allow, word.partition("=")[0])
    summary.suggested_allow = " ".join(allow.split() + keys) if keys else ""
    known = set(map(Signature.of, failures))
    summary.groups = make_groups(
        failures, lambda failure: runner.shrink(suite, failure, known, keys), shrinks
    )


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
    shrink: int = 5,
    max_failures: int | None = None,
) -> Summary:
    """Runs `kernel(case)` on each of `cases(suite, ...)`, and judges what it returns.

    The kernel may raise Unsupported to decline a case; any other Exception is a failure. A failure
    for whose case `expect` is true is only recorded. Failures are grouped, and one from each
    of the first `shrink` groups is shrunk.
    Raises CheckFailed if there were failures, and Unsupported if nothing was judged.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not callable(kernel):
        raise TypeError(f"the first argument is the kernel, a function, not {kernel!r}")
    fitted = Suite(suite, accepts, allow, seed, count)
    runner = _Runner(kernel, torch_device, expect)
    summary = Summary(skipped=fitted.refused)
    passes, traced, last_reason = [], set(), ""
    for line in fitted.lines:
        try:
            failure = runner.run(line)
        except Unsupported as declined:
            summary.skipped += 1
            last_reason = str(declined)
            continue
        if failure is None:
            summary.passed += 1
            passes.append(line)
            continue
        is_expected = runner.is_expected(failure)
        (summary.expected_failures if is_expected else summary.failures).append(failure)
        if failure.error and not is_expected and Signature.of(failure) not in traced:
            traced.add(Signature.of(failure))
        elif failure.error:
            failure.error.__traceback__ = None  # it holds the kernel's arrays
        if max_failures and len(summary.failures) >= max_failures:
            break
    if summary.failures:
        _triage(summary, runner, fitted, passes, allow or "", shrink)
        cause = next(((f.shrunk or f).error for f in summary.failures if f.error), None)
        raise CheckFailed(_describe(summary, max(shrink, 1)), summary) from cause
    if not summary.passed and not summary.expected_failures:
        raise Unsupported(f"none of {summary.skipped} cases was judged: {last_reason}")
    return summary
