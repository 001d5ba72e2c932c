"""assert_kernel passes PyTorch's kernels, and finds faults that one run on normal data cannot."""

import pytest
import torch
import torch.nn.functional as F

import refops


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def conv(case):
    return F.conv2d(case.src, case.filter, case.bias, case.stride, case.pad, case.dilation)


def filter_gradient(case):
    return torch.nn.grad.conv2d_weight(case.src, case.shape, case.dst_grad, padding=case.pad)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_a_right_convolution_keeps_its_tensors_form(dtype, order):
    x = torch.randn(2, 16, 9, 9, dtype=dtype).contiguous(memory_format=order)
    w = torch.randn(8, 16, 3, 3, dtype=dtype).requires_grad_()
    seen = []

    def kernel(case):
        seen.append((case.src.dtype, case.src.stride(), case.filter.requires_grad, case.stride))
        return conv(case)

    refops.assert_kernel("conv pad=1", kernel, src=x, filter=w, bias=w[:, 0, 0, 0], stride=(2, 1))
    assert seen == [(dtype, x.stride(), True, (2, 1))] * 4


def test_right_pooling_with_an_index():
    x = torch.randn(1, 3, 8, 8)
    y, index = F.max_pool2d(x, 2, return_indices=True)
    keys = {"src": x, "window": 2, "index_dtype": "i64", "ties": "any"}
    refops.assert_kernel(
        "pool index=image", lambda c: F.max_pool2d(c.src, 2, return_indices=True), **keys
    )
    refops.assert_kernel(
        "pool_backward window=2 index=image",
        lambda c: F.max_unpool2d(c.dst_grad, c.inputs["index"], 2),
        src=x,
        dst_grad=y,
        index=index,
    )


def test_a_dropped_term_in_a_long_filter_gradient():
    def drops_one(case):
        case.dst_grad[-1, :, -1, -1] = 0
        return filter_gradient(case)

    x, dy = torch.randn(8, 2, 56, 56), torch.randn(8, 8, 56, 56)
    dy[-1, :, -1, -1] *= 1e-7  # so that no judge of this data could see the fault
    keys = {"src": x, "dst_grad": dy, "filter": (8, 2, 3, 3), "pad": 1}
    refops.assert_kernel("conv_backward_filter", filter_gradient, **keys)
    with pytest.raises(AssertionError, match="on data=exact"):
        refops.assert_kernel("conv_backward_filter", drops_one, **keys)


def test_tf32():
    def tf32(case):
        for operand in case.src, case.filter:
            operand.view(torch.int32).bitwise_and_(-1 << 13)
        return conv(case)

    x, w = torch.randn(1, 512, 5, 5), torch.randn(8, 512, 3, 3)
    with pytest.raises(AssertionError, match="on data=wide"):
        refops.assert_kernel("conv bound=proven", tf32, src=x, filter=w)
    refops.assert_kernel("conv operands=tf32", tf32, src=x, filter=w)


def test_a_lost_nan():
    def kernel(case):
        y = conv(case)
        return torch.where(y > 0, y, 0)

    keys = {"src": torch.randn(1, 4, 9, 9), "filter": torch.randn(4, 4, 3, 3)}
    refops.assert_kernel("conv act=relu", lambda case: conv(case).relu_(), **keys)
    with pytest.raises(AssertionError, match="on data=special"):
        refops.assert_kernel("conv act=relu", kernel, **keys)


def test_a_result_in_its_inputs_memory_is_refused():
    z = torch.randn(8).abs_()
    half = z.bfloat16()
    for got, a in [(z, z), (z, z.numpy()), (z.numpy()[2:6], z[:4]), (half[::2], half[:4])]:
        with pytest.raises(ValueError, match="shares memory with a"):
            refops.assert_close("elemwise fn=relu", got, a=a)
    z[1::2] = z[::2]
    refops.assert_close("elemwise fn=relu", z[1::2], a=z[::2])
    refops.assert_kernel("elemwise fn=tanh", lambda case: case.a.tanh_(), a=z)
