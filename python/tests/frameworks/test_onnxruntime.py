"""ONNX Runtime is an outside test of the intervals. It may fail only by a confirmed deviation.

A case is excused only if the result is right once that deviation is undone, so a false alarm
cannot hide behind one.
"""

import numpy as np
import onnxruntime
import onnxruntime_kernel
import pytest
from onnx.reference import ReferenceEvaluator

import refops

RANKS = "rank={1,2,3}"
ACTS = "act={identity,relu,sigmoid,tanh,hswish}"
QUANTISED = "src_zero=* dst_zero=* per_channel=* bias=*"

# What ONNX Runtime accepts, and what it must be allowed.
KERNELS = {
    "conv": (
        f"conv {RANKS} dtype={{f32,f16}} bias=* {ACTS}; conv {RANKS} residual=1 bias=* {ACTS}",
        "nan=any",
    ),
    "conv_transpose": (f"conv_backward_data {RANKS} bias=*", None),
    "conv_quantised": (
        f"conv {RANKS} dtype=u8 filter_dtype={{i8,u8}} dst_dtype=u8 filter_zero=* {QUANTISED}; "
        f"conv {RANKS} dtype=i8 dst_dtype=i8 {QUANTISED}; "
        f"conv {RANKS} dtype=u8 filter_dtype=u8 dst_dtype=i32 src_zero=*",
        "filter_bits=7",
    ),
    "pool": (
        f"pool {RANKS} dtype={{f32,f16}}; "
        f"pool {RANKS} mode=max dtype={{f32,i8,u8}} index={{none,image}}",
        "nan=any",
    ),
    "convpool": (f"convpool {RANKS} bias=* {ACTS}", "nan=any"),
    "elemwise": (
        f"elemwise dtype={{f32,f16}} fn={{{','.join(onnxruntime_kernel.FUNCTIONS)}}}",
        "nan=any",
    ),
}


def divisors(case, prefix, pad_end):
    """Of `mode=avg`, if the padding ended at `pad_end`."""
    window, stride, dilation, pad = (
        getattr(case, prefix + key) for key in ("window", "stride", "dilation", "pad")
    )
    sizes = np.array(case.src.shape[2:])
    if prefix:
        reach = (np.array(case.filter.shape[2:]) - 1) * case.dilation + 1
        sizes = (sizes + case.pad + case.pad_end - reach) // case.stride + 1
    counts = []
    for axis, outputs in enumerate(case.shape[2:]):
        starts = np.arange(outputs)[:, None] * stride[axis] - pad[axis]
        taps = starts + np.arange(window[axis]) * dilation[axis]
        counts.append((taps < sizes[axis] + pad_end[axis]).sum(axis=1))
    return np.prod(np.meshgrid(*counts, indexing="ij"), axis=0)


def deviating_elements(case, expected):
    """Where one of the deviations in docs/evidence/bugs.md strikes."""
    prefix = "pool_" if case.op == "convpool" else ""
    mode = getattr(case, prefix + "mode", None)
    if mode == "max":
        is_integer = expected.value.dtype.kind != "f"
        return expected.value == (np.iinfo(expected.value.dtype).min if is_integer else -np.inf)
    if mode == "avg" and case.rank > 1:
        pad, pad_end = getattr(case, prefix + "pad"), getattr(case, prefix + "pad_end")
        misread = (pad[1], pad_end[1]) if case.rank == 2 else (pad[1], pad_end[0], pad_end[2])
        return divisors(case, prefix, misread) != divisors(case, prefix, pad_end)
    return False


def is_right_elsewhere(case):
    expected = refops.reference(case)
    deviating = deviating_elements(case, expected)
    outputs = zip(onnxruntime_kernel.run(case), (expected, expected.index), strict=False)
    try:
        refops.assert_close(case, tuple(np.where(deviating, r.value, got) for got, r in outputs))
    except AssertionError:
        return False
    return bool(np.any(deviating))


@pytest.mark.parametrize("name", KERNELS)
def test_default_suite(name, record_summary):
    accepts, allow = KERNELS[name]
    share = [case.line for case in refops.cases(accepts=accepts, allow=allow)[::7]]  # for time
    summary = refops.check(
        onnxruntime_kernel.run, share, accepts=accepts, allow=allow, expect=is_right_elsewhere
    )
    record_summary(f"ONNX Runtime {onnxruntime.__version__} {name}", summary)
    assert summary.passed > 4 * summary.skipped and summary.passed > 80


def run_on(line, src):
    case = refops.Case(line)
    case.inputs["src"] = src
    return case, onnxruntime_kernel.run(case)


def test_average_takes_the_wrong_axis_padding():
    """One pixel of 6 between two cells of padding: 6 / 3, but ONNX Runtime gives 6 / 2."""
    src = np.full((1, 1, 1, 1), 6, np.float32)
    case, (got,) = run_on("pool src=1x1x1x1 mode=avg window=3x1 pad=1x0", src)
    (by_onnx,) = ReferenceEvaluator(onnxruntime_kernel.model_of(case)[0]).run(None, {"src": src})
    assert refops.reference(case, src=src).value.item() == by_onnx.item() == 2
    assert got.item() == 3
    with pytest.raises(AssertionError):
        refops.assert_close(case, got, src=src)


def test_maximum_of_minus_infinity_is_finite():
    src = np.full((1, 1, 2), -np.inf, np.float32)
    case, (got,) = run_on("pool src=1x1x2 window=2", src)
    assert got.item() == np.finfo(np.float32).min
    with pytest.raises(AssertionError, match="only -inf"):
        refops.assert_close(case, got, src=src)
    refops.assert_close("pool window=2 max_init=lowest", got, src=src)


def test_index_of_the_lowest_value_is_outside_the_image():
    src = np.zeros((1, 1, 2), np.uint8)
    case, got = run_on("pool src=1x1x2 window=2 dtype=u8 index=image", src)
    assert (got[0].item(), got[1].item()) == (0, -1)
    with pytest.raises(AssertionError, match="index"):
        refops.assert_close(case, got, src=src)
