"""A whole suite on a Python kernel."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ._arrays import Device
from ._case import Case
from ._errors import SuspectResultWarning, Unsupported
from ._harness import Harness, Outcome, Settings
from ._loaded import Loaded
from ._placement import DeviceLost
from ._suite import Shard, Source, Suite
from ._triage import Failure as Failure
from ._triage import Signature, choose_keys, excuses, make_groups, written_keys
from ._worker import Worker

_SHRINK_SECONDS = 10
_GROUPS_LISTED = 20
_FEW_JUDGED = 0.1  # cases that passed, for each that was declined
_SHOW_UNGUARDED = ("wrong", "error")  # kinds of failure that a bare Case replays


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
    runs: Counter[str] = field(default_factory=Counter)
    """How many cases passed each kind of run."""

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
    harness: Harness | Worker
    settings: Settings
    expect: Callable[[Case], bool] | None

    def _case(self, line: str) -> Case:
        return Case(line, torch_device=self.settings.torch_device)

    def run(self, line: str, all_runs: bool, judged_with: str = "") -> Outcome:
        """Lets through whatever is no Exception: Ctrl-C, exit, pytest.skip."""
        outcome = self.harness.run(line, all_runs, judged_with)
        if outcome.kind == "invalid":
            Loaded(line)  # for the type of its exception, such as OSError
            raise ValueError(outcome.summary)
        return outcome

    def failure(self, line: str, outcome: Outcome) -> Failure:
        case = self._case(line)
        report = f"{outcome.kind} ({outcome.run} run): {outcome.summary}"
        if outcome.variant:
            report += f"\n  that run's case: {outcome.variant}"
        report = f"{report}\n{outcome.details}".rstrip()
        if outcome.excuses:
            report += f"\n  accepted under: {' or '.join(outcome.excuses)}"
        failure = Failure(case, report, outcome.error, kind=outcome.kind, run=outcome.run)
        failure._outcome = outcome
        if outcome.took_output or outcome.run != "guarded" or outcome.kind not in _SHOW_UNGUARDED:
            failure._replay = f"refops.check(kernel, [{case.line!r}]{self.settings.as_keywords()})"
        return failure

    def is_expected(self, failure: Failure) -> bool:
        lines = filter(None, [failure.case.line, failure._outcome.variant])
        return self.expect is not None and any(map(self.expect, map(self._case, lines)))

    def fails(self, line: str, judged_with: str = "") -> Failure | None:
        outcome = self.harness.run(line, True, judged_with)
        return self.failure(line, outcome) if outcome.has_failed else None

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
        if failure.kind == "hang" and self.settings.seconds > _SHRINK_SECONDS:
            return

        def is_alike(smaller: Failure) -> bool:
            found = Signature.of(smaller)
            # A cause may show only on a small case, but one that others have may be theirs.
            if not wanted.detail and found not in known:
                found = replace(found, detail="")
            found = replace(found, run=wanted.run)  # a small case gets runs that a large one skips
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

        suite.shrink(failure.case, fails_alike, _SHRINK_SECONDS)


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


def _run_suite(
    summary: Summary, runner: _Runner, suite: Suite, max_failures: int | None
) -> list[str]:
    """Returns the lines that passed."""
    passes, traced, last_reason = [], set(), "the shard is empty"
    declined: Counter[str] = Counter()
    for line in suite.lines:
        outcome = runner.run(line, all_runs=not suite.is_built_in)
        summary.runs.update(outcome.made)
        declined.update(outcome.declined)
        if outcome.kind == "skipped":
            summary.skipped += 1
            last_reason = outcome.summary
            continue
        if outcome.kind == "passed":
            summary.passed += 1
            passes.append(line)
            if outcome.doubts_ties:
                warnings.warn(f"{line}\n{outcome.details}", SuspectResultWarning, stacklevel=3)
            continue
        failure = runner.failure(line, outcome)
        is_expected = runner.is_expected(failure)
        (summary.expected_failures if is_expected else summary.failures).append(failure)
        if failure.error and not is_expected and Signature.of(failure) not in traced:
            traced.add(Signature.of(failure))
        elif failure.error:
            failure.error.__traceback__ = None  # it holds the kernel's arrays
        if max_failures and len(summary.failures) >= max_failures:
            break
    if declined:
        counts = ", ".join(f"{run} in {count}" for run, count in declined.items())
        warnings.warn(f"the kernel declined runs of cases that it took: {counts}", stacklevel=3)
    if not (summary.passed or summary.failures or summary.expected_failures):
        raise Unsupported(f"none of {summary.skipped} cases was judged: {last_reason}")
    # Only chains warn: for a released call, a new warning could fail a right kernel's test.
    is_thin = summary.passed < _FEW_JUDGED * (summary.skipped - suite.refused)
    if is_thin and not summary.failures and any(" then " in line for line in passes):
        message = f"this pass says little: {summary}; narrow `accepts` in place of declining"
        warnings.warn(message, SuspectResultWarning, stacklevel=3)
    return passes


def check(
    kernel: Callable[[Case], Any],
    suite: Source = "default",
    *,
    accepts: str | None = None,
    allow: str | None = None,
    torch_device: Device = None,
    seed: int = 0,
    count: int = 0,
    shard: Shard = None,
    skip_data: str | Iterable[str] = (),
    expect: Callable[[Case], bool] | None = None,
    shrink: int = 5,
    max_failures: int | None = None,
    runs: str | Iterable[str] | None = None,
    strided: bool = False,
    reproducible: bool = False,
    alignment: int = 0,
    read_slack: int = 0,
    isolate: bool | Literal["fork", "spawn"] = False,
    timeout: float | None = None,
) -> Summary:
    """Runs `kernel(case)` on each of `cases(suite, ...)`, in guarded memory, and judges the result.

    The kernel returns its output, or fills `case.dst`. It may raise Unsupported to decline a case;
    any other Exception is a failure. With `isolate` it runs in a worker process, and a crash or a
    call of more than `timeout` seconds is a failure too. `runs`, `strided`, `reproducible`,
    `alignment` and `read_slack` are as for a backend (docs/reference/python-kernels.md).

    A failure for whose case `expect` is true is only recorded. Failures are grouped, and one from
    each of the first `shrink` groups is shrunk.
    Raises CheckFailed if there were failures, and Unsupported if nothing was judged.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not callable(kernel):
        raise TypeError(f"the first argument is the kernel, a function, not {kernel!r}")
    settings = Settings(
        accepts=accepts,
        allow=allow,
        torch_device=torch_device,
        runs=runs if runs is None or isinstance(runs, str) else ",".join(runs),
        strided=strided,
        reproducible=reproducible,
        alignment=alignment,
        read_slack=read_slack,
        isolate=isolate,
        timeout=timeout,
    )
    fitted = Suite(suite, accepts, allow, seed, count, shard, skip_data)
    summary = Summary(skipped=fitted.refused)
    ending = ""
    with closing(Worker(kernel, settings) if isolate else Harness(kernel, settings)) as harness:
        runner = _Runner(harness, settings, expect)
        try:
            passes = _run_suite(summary, runner, fitted, max_failures)
            _triage(summary, runner, fitted, passes, allow or "", shrink)
        except DeviceLost as lost:
            if not summary.failures:
                raise lost.error from None
            summary.groups = make_groups(summary.failures, lambda failure: None, 0)
            ending = f"\nThe run ended early, since {lost}. With isolate=True it would go on."
    if summary.failures:
        cause = next(((f.shrunk or f).error for f in summary.failures if f.error), None)
        raise CheckFailed(_describe(summary, max(shrink, 1)) + ending, summary) from cause
    return summary
