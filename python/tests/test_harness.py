"""Guards, junk and the later runs, in the caller's process."""

import pickle
import signal

import faults
import numpy as np
import pytest
from faults import ADD, LINES, add, add_into
from kernels import ACCEPTS, conv2d

import refops


def failure_of(kernel, suite=LINES, **keywords):
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, suite, **keywords)
    (group,) = caught.value.summary.groups
    return group[0]


@pytest.mark.parametrize(
    ("name", "place", "said"),
    [
        ("dst", lambda count: count, "just past the end of dst"),
        ("dst", lambda count: count + 5000, "20000 bytes past the end of dst"),
        ("dst", lambda count: -2, "8 bytes before the start of dst"),
        ("b", lambda count: count + 1, "4 bytes past the end of b"),
    ],
)
def test_a_stray_store_is_found_shrunk_and_replayed(name, place, said):
    kernel = faults.stores_at(name, place)
    failure = failure_of(kernel)
    assert (failure.kind, failure.shrunk.case.a.size) == ("memory", 1)
    assert said in failure.report
    with pytest.raises(refops.CheckFailed, match=said):
        eval(str(failure).rpartition("replay: ")[2])


def test_declining_does_not_hide_a_stray_store():
    def kernel(case):
        faults.stores_at("dst", lambda count: count)(case)
        raise refops.Unsupported("too late")

    assert "just past the end of dst" in failure_of(kernel, shrink=0).report


def test_a_load_past_an_input_gives_nan():
    def kernel(case):
        return add(case) + 0 * faults.raw(case.a, case.a.size, 1)

    assert "is nan" in failure_of(kernel, shrink=0).report


def test_a_plain_call_runs_each_case_once_on_arrays_that_it_may_keep():
    kept = []

    def kernel(case):
        kept.append((case, case.a, pickle.loads(pickle.dumps(case))))
        return add(case)

    summary = refops.check(kernel, "random", count=30, accepts=ADD, skip_data="special,lowest")
    assert summary.runs == {"guarded": 30} and len(kept) == 30
    for case, array, sent in kept:
        fresh = refops.Case(case.line).a
        assert array.flags.c_contiguous and array.flags.writeable
        assert array.tobytes() == case.a.tobytes() == sent.a.tobytes() == fresh.tobytes()


def test_a_handed_output_brings_the_later_runs():
    summary = refops.check(add_into, LINES)
    assert summary.runs == dict.fromkeys(["guarded", "repeat", "new-data", "misaligned"], 1)


def skips_the_last(case):
    case.dst.flat[:-1] = add(case).flat[:-1]


def accumulates(case):
    case.dst[...] += add(case)


def scales_by_zero(case):
    case.dst[...] = 0 * case.dst + add(case)


@pytest.mark.parametrize(
    ("kernel", "run", "said"),
    [
        (skips_the_last, "guarded", "never written"),
        (accumulates, "guarded", "added to"),
        (scales_by_zero, "repeat", "is nan"),
    ],
)
def test_junk_in_the_output_shows(kernel, run, said):
    failure = failure_of(kernel, shrink=0)
    assert (failure.kind, failure.run) == ("wrong", run)
    assert said in failure.report


def test_a_case_has_an_output_outside_check_too():
    case = refops.Case(LINES[0])
    with pytest.raises(AssertionError):
        refops.assert_close(case, case.dst)
    add_into(case)
    refops.assert_close(case, case.dst)
    assert (case.index, case.src_grad) == (None, None)
    assert "wide" in refops.assert_kernel("elemwise fn=add", add_into, a=case.a, b=case.b)


def test_both_outputs_of_a_pooling_are_handed():
    def forgets_the_index(case):
        case.dst[...] = case.src.max(axis=2, keepdims=True)

    def kernel(case):
        forgets_the_index(case)
        case.index[...] = case.src.argmax(axis=2)[..., None]

    lines = ["pool src=2x3x5 window=5 index=window"]
    assert refops.check(kernel, lines, strided=True).passed == 1
    assert "index[" in failure_of(forgets_the_index, lines).report


def test_a_cache_by_address_goes_stale():
    cache = {}

    def kernel(case):
        return case.a + cache.setdefault(faults.address(case.b), case.b.copy())

    assert failure_of(kernel, runs="all", shrink=0).run == "new-data"


def test_a_plan_that_forgets_a_key_is_found_only_where_accepts_claims_it():
    def kernel(case):
        case.pad = case.pad_end = pads.setdefault(case.filter.tobytes(), case.pad)
        return conv2d(case)

    lines, pads = ["conv src=1x2x8x8 filter=2x2x3x3 stride=4 pad=1"], {}
    assert "new-key" not in refops.check(kernel, lines, runs="all").runs
    failure = failure_of(kernel, lines, runs="all", accepts=f"{ACCEPTS} pad=0..", shrink=0)
    assert (failure.run, "pad=2" in failure.report) == ("new-key", True)


def test_strides():
    assert refops.check(faults.ignores_strides, LINES).passed == 1
    assert failure_of(faults.ignores_strides, strided=True, shrink=0).run == "pitched"
    summary = refops.check(conv2d, "smoke", accepts=ACCEPTS, strided=True)
    assert {"pitched", "sliced", "transposed", "broadcast", "new-key"} <= summary.runs.keys()


def test_alignment():
    def kernel(case):
        return add(case) + (faults.address(case.a) % 64 != 0)

    assert failure_of(kernel, runs=["misaligned"], shrink=0).run == "misaligned"
    assert refops.check(kernel, LINES, alignment=64).runs["misaligned"] == 1


def test_other_bits_fail_only_a_reproducible_kernel():
    calls = []

    def kernel(case):
        calls.append(case)
        value = refops.reference(case).value
        return np.nextafter(value, 2 * value) if len(calls) % 2 else value

    lines = ["conv src=1x8x4 filter=2x8x3 data=normal"]
    assert refops.check(kernel, lines, runs="repeat").passed == 1
    assert failure_of(kernel, lines, runs="repeat", reproducible=True, shrink=0).kind == "unstable"


def test_declined_runs_are_not_passed_in_silence():
    def kernel(case):
        if not case.a.flags.c_contiguous:
            raise refops.Unsupported("only dense")
        return add(case)

    with pytest.warns(UserWarning, match="declined runs .* pitched in 1"):
        assert "pitched" not in refops.check(kernel, LINES, strided=True).runs


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"runs": "guraded"}, "none of all, guarded"),
        ({"runs": ["pitched"]}, "needs strided=True"),
        ({"runs": "page-after"}, "needs isolate=True"),
        ({"runs": "new-key", "isolate": True}, "needs accepts="),
        ({"timeout": 5}, "needs isolate=True"),
        ({"timeout": 0, "isolate": True}, "positive"),
        ({"isolate": "thread"}, "spawn"),
        ({"alignment": 24}, "power of two"),
        ({"read_slack": -1}, "negative"),
    ],
)
def test_bad_settings(keywords, message):
    with pytest.raises(ValueError, match=message):
        refops.check(add, LINES, **keywords)


def test_ctrl_c_while_the_library_works_is_not_lost():
    """The alarm's handler is that of Ctrl-C. It goes off soon after the first call has returned."""
    calls = []

    def kernel(case):
        calls.append(case.line)
        result = add(case)
        if len(calls) == 1:
            signal.setitimer(signal.ITIMER_REAL, 0.004)
        return result

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            refops.check(kernel, ["elemwise fn=add a=2000000 b=2000000"], runs="all")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_a_pass_on_few_chains_warns():
    def kernel(case):
        if case.line != lines[0]:
            raise refops.Unsupported("only the first")
        return refops.reference(case).value

    lines = [case.line for case in refops.cases("random", count=20, accepts="conv then relu")]
    with pytest.warns(refops.SuspectResultWarning, match="1 passed, 0 failed, 19 skipped"):
        refops.check(kernel, lines, accepts="conv then relu")
