"""What `check` makes of a kernel with several faults."""

import numpy as np
import pytest

import refops

ACCEPTS = "pool rank=1 mode=max dilation=1 pad=0 ceil=0"
SPECIAL = ["pool src=2x3x{41..52} window=3 stride=1 data=special"]


def max_pool(case, reduce=np.maximum):
    src = case.src if reduce is np.maximum else np.where(np.isnan(case.src), -np.inf, case.src)
    windows = np.lib.stride_tricks.sliding_window_view(src, case.window[0], axis=2)
    return reduce.reduce(windows[:, :, :: case.stride[0]], axis=3).astype(np.float32)


def failure_of(kernel, suite, **keywords):
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, suite, accepts=ACCEPTS, **keywords)
    return caught.value


def test_a_convention_does_not_hide_a_fault():
    def kernel(case):
        return max_pool(case, np.fmax) + np.float32(case.stride[0] > 1)

    error = failure_of(kernel, [*SPECIAL, "pool src=2x3x9 window=3 stride=2"], allow="ftz=1")
    fault, convention = error.summary.groups
    assert [len(fault), len(convention)] == [1, 12]
    assert fault[0].shrunk.case.stride == (2,)
    assert f"replay the original: {fault[0].case!r}" in str(error)
    assert str(error).endswith('allow="ftz=1 nan=ignore"')
    assert refops.check(kernel, SPECIAL, allow=error.summary.suggested_allow).passed == 12


def test_a_convention_that_other_cases_contradict_is_not_suggested():
    def kernel(case):
        return max_pool(case, np.fmax if case.src.shape[2] % 2 else np.maximum)

    assert failure_of(kernel, SPECIAL).summary.suggested_allow == "nan=any"


def test_zeros_are_not_taken_for_flushing():
    lines = ["pool src=2x3x9 window=3 data=subnormal"]
    error = failure_of(lambda case: 0 * max_pool(case), lines)
    assert error.summary.suggested_allow == ""


def test_two_faults_that_look_alike_get_a_group_each():
    def kernel(case):
        dst = max_pool(case)
        dst[0, 0, 0] += case.stride[0] > 1 or case.dtype == "f16"
        return dst.astype(case.src.dtype)

    lines = ["pool src=2x3x{9..12} window=3 {stride=2,stride=1 dtype=f16}"]
    with pytest.raises(refops.CheckFailed) as caught:
        refops.check(kernel, lines)
    groups = caught.value.summary.groups
    assert [(len(g), g[0].shrunk.case.dtype) for g in groups] == [(4, "f32"), (4, "f16")]


def test_wrong_values_do_not_shrink_to_an_exception():
    def kernel(case):
        if case.src.shape[2] < 4:
            raise ValueError("too short")
        return max_pool(case) + np.float32(1)

    (group,) = failure_of(kernel, ["pool src=2x3x9 window=3"]).summary.groups
    assert (group[0].shrunk.error, group[0].shrunk.case.src.shape) == (None, (1, 1, 4))
