"""PyTorch's CPU kernels are an outside test of the intervals: none of its results may fail."""

import pytest
import torch
import torch_kernel

import refops

IMAGES = "rank={1,2,3} layout={channels_first,channels_last} pad=0.."
FLOATS = "dtype={f32,f16,bf16}"
ACTS = "act={identity,relu,sigmoid,tanh,hswish}"
AVERAGES = "mode={avg,avg_exclude_pad} dilation=1"
BACKWARD = f"{{conv_backward_data,conv_backward_filter}} {IMAGES}"

# What PyTorch accepts, and what it must be allowed.
KERNELS = {
    "conv": (f"conv {IMAGES} {FLOATS} bias=* {ACTS}", None),
    "conv_backward": (BACKWARD, None),
    "conv_backward_f16": (f"{BACKWARD} dtype=f16", "acc=f16"),
    "conv_backward_bf16": (f"{BACKWARD} dtype=bf16", "acc=bf16"),
    "conv_quantised": (
        f"conv {IMAGES} dtype=u8 filter_dtype=i8 dst_dtype=u8 src_zero=* dst_zero=* "
        "per_channel=* bias=*",
        "filter_bits=7",
    ),
    "pool": (
        f"pool {IMAGES} mode=max {FLOATS} index={{none,image}}; pool {IMAGES} {AVERAGES}; "
        f"pool rank={{1,2}} layout={{channels_first,channels_last}} pad=0.. {AVERAGES} {FLOATS}",
        None,
    ),
    "pool_backward": (f"pool_backward {IMAGES} mode=max; pool_backward {IMAGES} {AVERAGES}", None),
    "convpool": (f"convpool {IMAGES} bias=* {ACTS} pool_pad=0.. pool_dilation=1", None),
    "elemwise": (f"elemwise {FLOATS} fn={{{','.join(torch_kernel.FUNCTIONS)}}}", None),
}


@pytest.mark.filterwarnings("ignore:.*quantized.*")
@pytest.mark.parametrize("name", KERNELS)
def test_default_suite(name, record_summary):
    # The default engine corrupts the heap on one case (docs/evidence/bugs.md).
    torch.backends.quantized.engine = "onednn"
    accepts, allow = KERNELS[name]
    share = [case.line for case in refops.cases(accepts=accepts, allow=allow)[::7]]  # for time
    summary = refops.check(
        torch_kernel.run, share, accepts=accepts, allow=allow, torch_device="cpu"
    )
    record_summary(f"PyTorch {torch.__version__} {name}", summary)
    assert summary.passed > 4 * summary.skipped and summary.passed > 80


def test_a_fault_put_into_pytorch_is_found():
    def bf16_inside(case):
        case.src.copy_(case.src.bfloat16())
        return torch_kernel.run(case)

    with pytest.raises(refops.CheckFailed):
        refops.check(bf16_inside, accepts=f"conv {IMAGES}", torch_device="cpu", max_failures=1)


@pytest.mark.filterwarnings("ignore:TF32")
@pytest.mark.parametrize(("dtype", "count"), [(torch.bfloat16, 256), (torch.float16, 2048)])
def test_16_bit_gradients_are_summed_in_16_bits(dtype, count):
    """Each of count + 2 images gives 1 * 1. In 16 bits, count + 1 rounds back to count."""
    ones = torch.ones(count + 2, 1, 1, 1, dtype=dtype)
    with torch.backends.mkldnn.flags(enabled=False):
        got = torch.nn.grad.conv2d_weight(ones, (1, 1, 1, 1), ones)
    assert got.item() == count
    tensors = {"src": ones, "dst_grad": ones}
    assert refops.reference("conv_backward_filter filter=1x1x1x1", **tensors).value == count + 2
    with pytest.raises(AssertionError):
        refops.assert_close("conv_backward_filter", got, **tensors)
    refops.assert_close("conv_backward_filter", got, acc=dtype, **tensors)
