"""What PyTorch does beyond one plain operator, and the keys that state it."""

import pytest
import torch
import torch.nn.functional as F

import refops


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def test_autocast_cuts_the_bias_too():
    src = torch.randn(2, 16, 9, 9)
    weight, bias = torch.randn(16, 1, 3, 3) * 0.01, torch.randn(16)
    with torch.autocast("cpu", torch.bfloat16):
        got = F.conv2d(src, weight, bias, padding=1, groups=16)
    line = "conv groups=16 pad=1 dst_dtype=bf16 operands=bf16"
    refops.assert_close(line, got, src=src, filter=weight, bias=bias)
    with pytest.raises(AssertionError):
        refops.assert_close(line, got, src=src, filter=weight, bias=bias * 1.03)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("bias", ["", "bias=auto"])
@pytest.mark.parametrize("data", ["wide", "exact", "normal"])
def test_a_residual_is_added_to_the_stored_sum(dtype, bias, data):
    line = (
        f"conv src=2x16x9x9 filter=16x16x3x3 pad=1 residual=auto {bias} dtype={dtype} data={data}"
    )
    case = refops.Case(line, torch_device="cpu")
    stored = F.conv2d(case.src, case.filter, case.bias, padding=1)
    refops.assert_close(case, stored + case.residual)
    with pytest.raises(AssertionError):
        refops.assert_close(case, stored)


@pytest.mark.parametrize("divisor", [1, 5, 16])
def test_divisor_is_divisor_override(divisor):
    keys = "mode=avg window=3 stride=2 pad=1 ceil=1"
    case = refops.Case(f"pool src=2x3x8x7 {keys} divisor={divisor}", torch_device="cpu")
    src = case.src.requires_grad_()
    dst = F.avg_pool2d(src, 3, 2, 1, ceil_mode=True, divisor_override=case.divisor)
    dst_grad = torch.randn_like(dst)
    dst.backward(dst_grad)
    refops.assert_close(f"pool {keys} divisor={divisor}", dst, src=src)
    refops.assert_close(
        f"pool_backward {keys} divisor={divisor}", src.grad, src=src, dst_grad=dst_grad
    )
    with pytest.raises(AssertionError):
        refops.assert_close(f"pool {keys}", dst, src=src)


@pytest.mark.parametrize("data", ["ties", "special", "lowest"])
def test_ties_split_is_the_gradient_of_amax(data):
    line = f"pool_backward src=2x3x9x8 window=3 stride=2 data={data}"
    case = refops.Case(f"{line} ties=split", torch_device="cpu")
    src = case.src.clone().requires_grad_()
    src.unfold(2, 3, 2).unfold(3, 3, 2).amax((-2, -1)).backward(case.dst_grad)
    refops.assert_close(case, src.grad)
    for ties in ("first", "all", "any"):
        with pytest.raises(AssertionError):
            refops.assert_close(
                f"pool_backward window=3 stride=2 ties={ties}",
                src.grad,
                src=case.src,
                dst_grad=case.dst_grad,
            )


def tf32(x):
    return ((x.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)


@pytest.mark.parametrize("data", ["normal", "uniform", "wide", "special"])
def test_tf32x3_passes_three_products_and_not_one(data):
    line = f"conv src=1x256x10x10 filter=16x256x3x3 bias=auto operands=tf32x3 data={data}"
    case = refops.Case(line, torch_device="cpu")
    x, w = tf32(case.src), tf32(case.filter)
    one = F.conv2d(x, w, case.bias)
    refops.assert_close(
        case, F.conv2d(x, tf32(case.filter - w)) + F.conv2d(tf32(case.src - x), w) + one
    )
    if data in ("normal", "wide"):
        with pytest.raises(AssertionError):
            refops.assert_close(case, one)


@pytest.mark.filterwarnings("ignore::refops.SuspectResultWarning")
def test_a_cut_bias_does_not_sway_the_own_data_rule():
    src = torch.randn(1, 256, 10, 10)
    weight, bias = torch.randn(16, 256, 3, 3) * 0.001, torch.randn(16) * 4
    tensors = {"src": src, "filter": weight, "bias": bias}
    got = F.conv2d(tf32(src), tf32(weight), tf32(bias))
    refops.assert_close("conv operands=tf32", got, **tensors)
    with pytest.raises(AssertionError):
        refops.assert_close("conv", got, **tensors)
