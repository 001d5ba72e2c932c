"""check(isolate=True): the kernel in a process of its own."""

import ctypes
import os
import shlex
import signal
import subprocess
import sys
import threading
import time

import faults
import pytest
from faults import ADD, LINES, add

import refops

BOTH = pytest.mark.parametrize("isolate", ["fork", "spawn"])


def failed(kernel, suite=LINES, isolate=True, **keywords):
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, suite, isolate=isolate, **keywords)
    return caught.value


@pytest.fixture(autouse=True)
def leaves_nothing_behind():
    descriptors, threads = os.listdir("/proc/self/fd"), threading.active_count()
    yield
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
    assert (os.listdir("/proc/self/fd"), threading.active_count()) == (descriptors, threads)


@BOTH
def test_a_closure_runs_elsewhere(isolate):
    caller, seen = os.getpid(), []
    summary = refops.check(
        lambda case: seen.append(case) or add(case) + (os.getpid() == caller),
        "smoke",
        accepts=ADD,
        isolate=isolate,
    )
    assert summary.passed == summary.runs["page-after"] > 0
    assert not seen


@BOTH
def test_the_run_goes_on_after_a_crash(isolate):
    lines = [f"elemwise fn=add a={shape} b={shape}" for shape in ("5x7", "1x7")]
    error = failed(faults.crashes_on_rows, lines, isolate, shrink=isolate == "fork")
    (failure,) = error.summary.failures
    assert (failure.kind, error.summary.passed) == ("crash", 1)
    assert "signal 11" in failure.report and "in crashes_on_rows" in failure.report
    assert "_harness.py" not in failure.report
    if isolate == "fork":
        assert failure.shrunk.case.shape == (2, 1)


@pytest.mark.parametrize(
    ("end", "said"), [(os.abort, "signal 6"), (lambda: os._exit(0), "exited with status 0")]
)
def test_other_ends(end, said):
    (failure,) = failed(lambda case: end(), shrink=0).summary.failures
    assert failure.kind == "crash" and said in failure.report


def test_a_hang_is_ended_even_if_it_holds_the_interpreter():
    def sleeps(case):
        if case.shape == (2,):
            ctypes.PyDLL(None).sleep(1000)
        return add(case)

    lines = [f"elemwise fn=add a={count} b={count}" for count in (2, 3)]
    summary = failed(sleeps, lines, timeout=1, shrink=0).summary
    (failure,) = summary.failures
    assert (failure.kind, summary.passed) == ("hang", 1)
    assert "within 1 s" in failure.report and "in sleeps" in failure.report


def test_a_load_past_the_end_meets_a_protected_page():
    (failure,) = failed(faults.loads_past_the_end, shrink=0).summary.failures
    assert (failure.kind, failure.run) == ("memory", "page-after")
    assert "protected page, just past the end of a" in failure.report
    assert refops.check(faults.loads_past_the_end, LINES, isolate=True, read_slack=4).passed == 1


def test_a_store_far_past_the_guards():
    error = failed(faults.stores_at("dst", lambda count: count + 100_000), shrink=0)
    assert "400000 bytes past the end of dst" in str(error)


@BOTH
def test_an_exception_keeps_its_type_and_the_text_of_its_traceback(isolate):
    def divides(case):
        return 1 // 0

    cause = failed(divides, isolate=isolate, shrink=0).__cause__
    assert isinstance(cause, ZeroDivisionError)
    assert "in divides\n" in str(cause.__cause__)


def test_an_exception_that_cannot_be_sent_keeps_its_text():
    def kernel(case):
        raise ValueError("it holds a lock", threading.Lock())

    error = failed(kernel, shrink=0)
    assert "raised ValueError: ('it holds a lock'" in str(error)
    assert isinstance(error.__cause__, RuntimeError)


@pytest.mark.parametrize(
    ("stop", "exception"),
    [
        (lambda: sys.exit(3), SystemExit),
        (lambda: pytest.skip("no device"), pytest.skip.Exception),
        (lambda: os.kill(os.getppid(), signal.SIGINT) or time.sleep(1000), KeyboardInterrupt),
    ],
)
def test_what_ends_a_run_still_does(stop, exception):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(exception):
            refops.check(lambda case: stop(), LINES, isolate=True)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_declining():
    def kernel(case):
        raise refops.Unsupported("no sums today")

    with pytest.raises(refops.Unsupported, match="no sums today"):
        refops.check(kernel, LINES, isolate=True)


def test_a_breakpoint_says_how_to_debug():
    assert "leave out isolate" in str(failed(lambda case: breakpoint(), shrink=0))


def test_a_kernel_that_cannot_be_sent_says_so():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="top level of a module"):
        refops.check(lambda case: lock and add(case), LINES, isolate="spawn")


def test_openmp_that_has_run_before_the_fork(tmp_path):
    source = "int team(void) { int n = 0;\n#pragma omp parallel num_threads(2) reduction(+:n)\n"
    source += "n++; return n; }"
    command = [*shlex.split(os.environ.get("CC", "cc")), "-fopenmp", "-shared", "-fPIC", "-xc", "-"]
    if subprocess.run([*command, "-o", tmp_path / "team.so"], input=source, text=True).returncode:
        pytest.skip("the compiler has no OpenMP")
    team = ctypes.CDLL(str(tmp_path / "team.so")).team
    assert team() == 2
    summary = refops.check(lambda case: add(case) * (team() // 2), LINES, isolate=True, timeout=20)
    assert summary.passed == 1
