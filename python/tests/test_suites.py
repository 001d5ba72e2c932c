import pickle
import signal
import sys
import threading
import traceback

import numpy as np
import pytest
from kernels import ACCEPTS, conv2d

import refops


@pytest.mark.parametrize("case", refops.cases("smoke", accepts=ACCEPTS))
def test_parametrize(case, request):
    assert request.node.name == f"test_parametrize[{case.line}]"
    refops.assert_close(case, conv2d(case))


def test_attributes_are_resolved():
    case = refops.Case("conv src=1x6x5x2 filter=4x2x3x1 layout=nhwc groups=2 pad=same stride=1x2")
    assert (case.stride, case.pad, case.pad_end) == ((1, 2), (0, 1), (1, 1))
    assert (case.groups, case.rank, case.filter_layout, case.bias) == (2, 2, "ohwi", None)
    assert case.outputs == {"dst": refops.Output((1, 6, 3, 4), "f32")}
    assert not hasattr(case, "window")
    assert pickle.loads(pickle.dumps(case)) == case == eval(repr(case))


def test_quantisation_attributes():
    case = refops.Case("conv src=1x1x3 filter=2x1x1 dtype=i8 dst_scale=4 requant=fixed_single")
    assert (case.multiplier.tolist(), case.shift.tolist()) == ([2**30] * 2, [-1] * 2)
    assert (case.src_scale, case.dst_scale, case.filter_scale, case.src_zero) == (1, 4, 1, 0)


def test_fitting():
    fitted = refops.cases("smoke", accepts="conv layout=nhwc dtype=f16 kernel=3", allow="ftz=1")
    assert {(c.layout, c.src.dtype.name, c.filter.shape[1:3], c.keys["ftz"]) for c in fitted} == {
        ("nhwc", "float16", (3, 3), "1")
    }


def test_random():
    first, second = (refops.cases("random", seed=seed, count=5) for seed in (1, 2))
    assert first == refops.cases("random")[:5] != second


def test_an_own_chain_is_not_dropped_silently():
    chain = "elemwise a=2 fn=relu then relu"
    with pytest.raises(ValueError, match="only if `accepts` names it"):
        refops.cases([chain])
    with pytest.warns(UserWarning, match="1 of your cases are left out") as caught:
        summary = refops.check(lambda case: np.maximum(case.a, 0), [chain, "elemwise a=2 fn=relu"])
    assert (summary.passed, summary.skipped, caught[0].filename) == (1, 1, __file__)
    assert len(refops.cases([chain], accepts="elemwise then relu")) == 1


def test_own_cases(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([-1, 2]))
    path = tmp_path / "my.suite"
    path.write_text("\ufeffelemwise a=x.npy fn={relu,tanh}\r\npool src=1x1x2 window=2\n", "utf-8")
    with pytest.warns(UserWarning, match="leaves out 1"):
        relu, tanh = refops.cases(path, accepts="elemwise")
    assert (relu.a.tolist(), tanh.fn) == ([-1, 2], "tanh")
    assert refops.cases([relu, "elemwise a=1 fn=relu"])[0] == relu


@pytest.mark.parametrize(
    ("suite", "keywords", "message"),
    [
        ("defualt", {}, "defualt"),
        ("smoke", {"accepts": "conv dtpye=f16"}, "dtpye"),
        ("smoke", {"seed": 3}, "only for the suite 'random'"),
        ("random", {"count": 2**64 + 1}, "count"),
        ("smoke", {"shard": "0/2"}, "I from 1 to N"),
        ("smoke", {"shard": 2}, "I from 1 to N"),
        ("smoke", {"skip_data": "speical"}, "speical"),
        (["elemwise a=1 fn=relu"], {"skip_data": "exact"}, "no case beside skip_data"),
        ([], {}, "no case"),
        (["elemwise a=1 fn=relu"], {"accepts": "conv"}, "no case that fits"),
        (["conv src=1x1x2 filter=1x1x3"], {}, "conv src=1x1x2 filter=1x1x3: "),
    ],
)
def test_bad_suites(suite, keywords, message):
    with pytest.raises(ValueError, match=message):
        refops.cases(suite, **keywords)


def test_a_right_kernel_passes_even_if_it_spoils_its_inputs():
    def in_place(case):
        dst = conv2d(case)
        case.src[...] = 0
        return dst

    assert refops.check(in_place, accepts=ACCEPTS).passed > 1000


def failure_of(kernel, suite="smoke", **keywords):
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, suite, accepts=ACCEPTS, **keywords)
    return caught.value


def test_a_failure_is_shrunk_and_replays():
    error = failure_of(lambda case: conv2d(case, "edge"), max_failures=1)
    (failure,) = error.summary.failures
    smallest = eval(str(error).rpartition("replay: ")[2])
    assert smallest == failure.shrunk.case
    assert smallest.src.size + smallest.filter.size <= 4 < failure.case.src.size
    refops.assert_close(smallest, conv2d(smallest))
    with pytest.raises(AssertionError):
        refops.assert_close(smallest, conv2d(smallest, "edge"))


def test_an_exception_keeps_its_traceback_and_its_kind():
    def kernel(case):
        if case.src.shape[1] > 2:
            raise ZeroDivisionError("too many channels")
        return conv2d(case) + 1

    error = failure_of(kernel, ["conv src=2x9x7x7 filter=4x9x3x3"])
    assert "the kernel raised ZeroDivisionError: too many channels" in str(error)
    assert traceback.extract_tb(error.__cause__.__traceback__)[-1].name == "kernel"
    assert error.summary.failures[0].shrunk.case.src.shape == (1, 3, 1, 1)


def test_a_kernel_that_returns_nothing_fails():
    assert "returned NoneType. Return the result, or fill case.dst" in str(
        failure_of(lambda case: None)
    )


def test_declined_and_expected_cases_do_not_pass():
    lines = ["conv src=1x1x4x4 filter=1x1x1x1 stride={1,2,3}"]

    def kernel(case):
        if case.stride[0] == 2:
            raise refops.Unsupported("no stride 2")
        return conv2d(case) * case.stride[0]

    summary = refops.check(kernel, lines, expect=lambda case: case.stride[0] == 3)
    assert (str(summary), len(summary.expected_failures)) == ("1 passed, 0 failed, 2 skipped", 1)
    with pytest.raises(refops.Unsupported, match="no stride 2"):
        refops.check(kernel, ["conv src=1x1x4x4 filter=1x1x1x1 stride=2"])


@pytest.mark.parametrize("calls", [1, 2, 5], ids=["in the suite", "shrinking", "shrinking on"])
@pytest.mark.parametrize(
    ("stop", "exception"),
    [(lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt), (sys.exit, SystemExit)],
)
def test_ctrl_c_and_exit_end_the_run_at_once(calls, stop, exception):
    threads, seen = set(threading.enumerate()), []

    def kernel(case):
        seen.append(threading.current_thread())
        if len(seen) == calls:
            stop()
        return conv2d(case) + 1

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(exception):
            refops.check(kernel, ["conv src=2x9x7x7 filter=4x9x3x3 pad={0,1}"])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert seen == [threading.current_thread()] * calls
    assert set(threading.enumerate()) == threads


def test_the_size_of_the_filter():
    nhwc = refops.Case("conv src=1x6x5x2 filter=4x2x3x1 layout=nhwc groups=2 dilation=2")
    assert nhwc.kernel == (2, 3)
    assert refops.Case("conv_backward_filter src=1x2x9 filter=3x2x4").kernel == (4,)
    assert not hasattr(refops.Case("pool src=1x1x4 window=2"), "kernel")


def test_shards_make_up_the_suite():
    whole = refops.cases("smoke", accepts=ACCEPTS)
    parts = [refops.cases("smoke", accepts=ACCEPTS, shard=s) for s in ("1/3", (2, 3), "3/3")]
    assert parts == [whole[0::3], whole[1::3], whole[2::3]]
    assert refops.check(conv2d, "smoke", accepts=ACCEPTS, shard="2/3").passed == len(parts[1])
    with pytest.raises(refops.Unsupported, match="the shard is empty"):
        refops.check(conv2d, whole[:1], shard="2/2")


def test_kinds_of_data_are_left_out():
    def kinds(**keywords):
        lines = ["elemwise a=2 fn=relu {,data=special,data=wide,data=subnormal}"]
        return [case.keys["data"] for case in refops.cases(lines, **keywords)]

    assert kinds(skip_data="special") == ["exact", "wide", "subnormal"]
    assert kinds(skip_data=["exact", "subnormal"]) == ["special", "wide"]
    assert kinds(skip_data="special, wide") == ["exact", "subnormal"]


def test_count_is_of_the_cases_given_back():
    options = {"accepts": "pool mode=max", "skip_data": "special"}
    few, many = (refops.cases("random", count=count, **options) for count in (7, 300))
    assert (len(set(many)), many[:7]) == (300, few)
    assert refops.cases("random", count=7, shard="2/2", **options) == few[1::2]
