"""reduce and adaptive_pool accept PyTorch's results, and reject near misses."""

import pytest
import torch
import torch.nn.functional as F
import torch_kernel

import refops

LAYOUTS = "layout={channels_first,channels_last}"
IMAGES = f"rank={{1,2,3}} {LAYOUTS}"
FLOATS = "dtype={f32,f16,bf16}"
DTYPES = ["f32", "f16", "bf16"]

KERNELS = {
    "reduce": (f"reduce {FLOATS}", None),
    "adaptive_pool": (
        f"adaptive_pool {IMAGES} {FLOATS} mode=max index={{none,image}}; "
        f"adaptive_pool {IMAGES} mode=avg; adaptive_pool rank={{1,2}} {LAYOUTS} {FLOATS} mode=avg",
        None,
    ),
    "adaptive_pool_3d_f16": (f"adaptive_pool rank=3 {LAYOUTS} mode=avg dtype=f16", "acc=f16"),
    "adaptive_pool_3d_bf16": (f"adaptive_pool rank=3 {LAYOUTS} mode=avg dtype=bf16", "acc=bf16"),
    "adaptive_pool_backward": (f"adaptive_pool_backward {IMAGES}", None),
    "adaptive_pool_backward_f16": (f"adaptive_pool_backward {IMAGES} dtype=f16", "acc=f16"),
    "adaptive_pool_backward_bf16": (f"adaptive_pool_backward {IMAGES} dtype=bf16", "acc=bf16"),
}


@pytest.mark.parametrize("name", KERNELS)
def test_default_suite(name, record_summary):
    accepts, allow = KERNELS[name]
    share = [case.line for case in refops.cases(accepts=accepts, allow=allow)[::5]]  # for time
    summary = refops.check(
        torch_kernel.run, share, accepts=accepts, allow=allow, torch_device="cpu"
    )
    record_summary(f"PyTorch {torch.__version__} {name}", summary)
    assert summary.passed > 4 * summary.skipped and summary.passed > 100


def without_last_column(case):
    return case.a[..., :-1].sum(case.axes, keepdim=True)


def added_in_the_dtype(case):
    total = torch.zeros_like(case.a[:, :1])
    for column in case.a.split(1, dim=1):
        total += column
    return total


def mean_of_one_less(case):
    return (case.a.float().sum(1, keepdim=True) / (case.a.shape[1] - 1)).to(case.a.dtype)


def from_zero(case):
    return case.a.amin(1, keepdim=True).clamp(max=0)


def windows_alike(case):
    """7 to 3 is 0..2, 2..4, 4..6, but 11 to 4 is not a window of 5 with a stride of 2."""
    return F.avg_pool2d(case.src, (3, 5), 2)


def last_of_equals(case):
    dst, index = F.adaptive_max_pool2d(case.src.flip(2, 3), case.out, return_indices=True)
    return dst.flip(2, 3), case.src[0, 0].numel() - 1 - index.flip(2, 3)


def nearest_window_only(case):
    """A pixel that two windows share gets the gradient of one."""
    return F.interpolate(case.dst_grad.float() / 9, case.shape[2:]).to(case.dst_grad.dtype)


def every_equal_maximum(case):
    greatest = case.src.amax((2, 3), keepdim=True)
    return (case.src == greatest) * case.dst_grad


NEAR_MISSES = {
    without_last_column: "reduce a=4x5x6x7 fn=sum axes=0,2,3",
    mean_of_one_less: "reduce a=9x49 fn=mean axes=1 data=positive",
    from_zero: "reduce a=9x33 fn=min axes=1 data=positive",
    windows_alike: "adaptive_pool src=2x3x7x11 out=3x4 mode=avg",
    last_of_equals: "adaptive_pool src=2x3x7x11 out=3x4 index=image data=ties",
    nearest_window_only: "adaptive_pool_backward src=2x3x7x7 out=3 mode=avg",
    every_equal_maximum: "adaptive_pool_backward src=2x3x3x3 out=1 ties=any data=ties",
}


def assert_only_pytorch_passes(case, wrong, **allowances):
    refops.assert_close(case, torch_kernel.run(case), **allowances)
    with pytest.raises(AssertionError, match="wrong"):
        refops.assert_close(case, wrong(refops.Case(case.line, torch_device="cpu")), **allowances)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("wrong", NEAR_MISSES, ids=lambda function: function.__name__)
def test_near_miss(wrong, dtype):
    case = refops.Case(f"{NEAR_MISSES[wrong]} dtype={dtype}", torch_device="cpu")
    adds_in_16_bits = wrong is nearest_window_only and dtype != "f32"
    assert_only_pytorch_passes(case, wrong, **({"acc": dtype} if adds_in_16_bits else {}))


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_sum_in_16_bits_is_rejected(dtype):
    case = refops.Case(
        f"reduce a=3x4099 fn=sum axes=1 data=positive dtype={dtype}", torch_device="cpu"
    )
    assert_only_pytorch_passes(case, added_in_the_dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_gradient_of_a_bias(dtype):
    torch.manual_seed(1)
    layer = torch.nn.Conv2d(3, 8, 3)
    dst = layer(torch.randn(4, 3, 9, 9))
    dst_grad = torch.randn_like(dst).to(dtype)
    dst.backward(dst_grad.float())
    got = layer.bias.grad.to(dtype).reshape(1, 8, 1, 1)
    refops.assert_close("reduce fn=sum", got, a=dst_grad, axes=(0, 2, 3))


@pytest.mark.parametrize(("dtype", "count"), [(torch.bfloat16, 256), (torch.float16, 2048)])
def test_pytorch_rounds_the_index_of_a_16_bit_adaptive_maximum(dtype, count):
    src = torch.zeros(1, 1, count + 2, dtype=dtype)
    src[0, 0, count + 1] = 1
    got = F.adaptive_max_pool1d(src, 1, return_indices=True)
    assert got[1].item() == count
    with pytest.raises(AssertionError, match="index: 1 wrong"):
        refops.assert_close("adaptive_pool out=1 index=image", got, src=src)


def test_pytorch_sums_a_3d_adaptive_average_in_16_bits():
    """Each window holds 512 ones, and in bf16 the sum stops at 256."""
    src = torch.ones(1, 1, 1, 1, 1024, dtype=torch.bfloat16)
    got = F.adaptive_avg_pool3d(src, (1, 1, 2))
    assert got.flatten().tolist() == [0.5, 0.5]
    with pytest.raises(AssertionError, match="2 wrong"):
        refops.assert_close("adaptive_pool mode=avg out=1x1x2", got, src=src)
