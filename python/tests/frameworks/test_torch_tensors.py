import pytest
import torch
import torch.nn.functional as F

import refops

VIEWS = {
    "dense": lambda t: t,
    "channels_last": lambda t: t.contiguous(memory_format=torch.channels_last),
    "sliced": lambda t: t.repeat_interleave(2, -1)[..., 1::2],
    "transposed": lambda t: t.mT.contiguous().mT,
    "negated_lazily": lambda t: torch._neg_view(-t),
    "requires_grad": lambda t: t.clone().requires_grad_(),
}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_views(view, dtype):
    torch.manual_seed(1)
    x, w = torch.randint(-3, 4, (2, 3, 5, 6)), torch.randint(-3, 4, (4, 3, 3, 2))
    y = F.conv2d(x, w, padding=1)  # in integers, and small enough for bf16
    x, w, y, flipped = (VIEWS[view](t.to(dtype)) for t in (x, w, y, y.flip(-1)))
    verdict = refops.assert_close("conv pad=1", y, src=x, filter=w, dtype=dtype)
    assert verdict.held_to_value == y.numel()
    with pytest.raises(AssertionError):
        refops.assert_close("conv pad=1", flipped, src=x, filter=w)


@pytest.mark.parametrize("device", DEVICES)
def test_tensors_stay_on_their_device(device):
    a = torch.tensor([1.0], dtype=torch.bfloat16, device=device).expand(3)
    b = torch.tensor([2**-8, 2**-7, 3 * 2**-8], dtype=torch.bfloat16, device=device)
    value = refops.reference("elemwise fn=add", a=a, b=b).value
    assert (value.dtype, value.device) == (torch.bfloat16, a.device)
    assert value.tolist() == [1, 1 + 2**-7, 1 + 2**-6]  # ties go to even
    summary = refops.check(
        lambda case: case.a + case.b, "smoke", accepts="elemwise fn=add", torch_device=device
    )
    assert summary.passed > 0


def test_what_is_not_plain_data_is_refused():
    x = torch.ones(4)
    with pytest.raises(TypeError, match=r"a: .*Float8"):
        refops.reference("elemwise fn=relu", a=x.to(torch.float8_e8m0fnu))
    with pytest.raises(TypeError, match="int_repr"):
        refops.reference("elemwise fn=relu", a=torch.quantize_per_tensor(x, 1, 0, torch.qint8))


def test_conv_transpose_is_the_data_gradient():
    torch.manual_seed(1)
    x, w, b = torch.randn(1, 4, 5, 5), torch.randn(4, 3, 3, 3), torch.randn(6)
    y = F.conv_transpose2d(x, w, b, stride=2, padding=1, output_padding=1, groups=2)
    refops.assert_close(
        "conv_backward_data stride=2 pad=1 groups=2", y, dst_grad=x, filter=w, bias=b
    )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_same_padding_puts_the_odd_cell_last():
    x, w = torch.tensor([[[1.0, 2.0]]]), torch.tensor([[[1.0, 10.0]]])
    y = F.conv1d(x, w, padding="same")
    assert y.tolist() == [[[21, 2]]]
    refops.assert_close("conv pad=same", y, src=x, filter=w)
