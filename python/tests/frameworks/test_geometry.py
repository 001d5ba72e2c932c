"""conv_transpose, pad_mode and a negative pad_end: PyTorch passes, and near misses do not."""

import pytest
import torch
import torch.nn.functional as F
import torch_kernel
from torch_kernel import logical, stored

import refops

IMAGES = "rank={1,2,3} layout={channels_first,channels_last}"
FLOATS = "dtype={f32,f16,bf16}"
DTYPES = ["f32", "f16", "bf16"]
MODES = ["reflect", "replicate", "circular"]
PADDED = f"{IMAGES} pad_mode={{{','.join(MODES)}}}"
CUT = f"{IMAGES} pad_end=-4..-1"
BACKWARD = "{conv_backward_data,conv_backward_filter}"


def transposed(case, weight=None, out_pad=None):
    function = getattr(F, f"conv_transpose{case.rank}d")
    weight = logical(case, case.filter) if weight is None else weight
    geometry = (case.stride, case.pad, out_pad or case.out_pad, case.groups, case.dilation)
    dst = function(logical(case, case.src), weight, case.bias, *geometry)
    return stored(case, torch_kernel.FUNCTIONS[case.act](dst))


def padded(case, src, mode=None):
    """As torch.nn.Conv2d pads. Then a negative pad_end cuts."""
    mode = mode or case.pad_mode
    sides = list(zip(case.pad, case.pad_end, strict=True))[::-1]
    widths = [cells for begin, end in sides for cells in (begin, max(end, 0))]
    src = F.pad(src, widths, "constant" if mode == "zeros" else mode)
    return F.pad(src, [cells for _, end in sides for cells in (0, min(end, 0))])


def convolved(case, pad=padded, wide=False):
    """`wide` sums in f32, and stores each step in the case's dtype."""
    by_data, by_filter = case.op == "conv_backward_data", case.op == "conv_backward_filter"
    unread = None if case.op == "conv" else torch.zeros(case.shape, dtype=case.dst_grad.dtype)
    src, weight = unread if by_data else case.src, unread if by_filter else case.filter
    if unread is not None:
        unread.requires_grad_()
    image, weight = pad(case, logical(case, src)), logical(case, weight)
    if wide:
        image, weight = image.float(), weight.float()
    function = getattr(F, f"conv{case.rank}d")
    dst = function(image, weight, case.bias, case.stride, 0, case.dilation, case.groups)
    if unread is None:
        return stored(case, dst)
    return torch.autograd.grad(dst, unread, logical(case, case.dst_grad).to(dst.dtype))[0]


def run(case):
    return transposed(case) if case.op == "conv_transpose" else convolved(case)


def run_wide(case):
    return convolved(case, wide=True)


KERNELS = {
    "conv_transpose": (run, f"conv_transpose {IMAGES} pad=0.. bias=* act={{identity,relu,tanh}}"),
    "conv_transpose_f16": (run, f"conv_transpose {IMAGES} pad=0.. bias=* dtype=f16", "acc=f16"),
    "conv_transpose_bf16": (run, f"conv_transpose {IMAGES} pad=0.. bias=* dtype=bf16", "acc=bf16"),
    "pad_mode": (run, f"conv {PADDED} {FLOATS} bias=*"),
    "pad_mode_backward": (run, f"{BACKWARD} {PADDED}"),
    "pad_mode_backward_16_bits": (run_wide, f"{BACKWARD} {PADDED} dtype={{f16,bf16}}"),
    "negative_pad_end": (run, f"conv {CUT} {FLOATS} bias=*; {BACKWARD} {CUT}"),
    "negative_pad_end_16_bits": (run_wide, f"{BACKWARD} {CUT} dtype={{f16,bf16}}"),
}


@pytest.mark.parametrize("name", KERNELS)
def test_default_suite(name, record_summary):
    kernel, accepts, allow = (*KERNELS[name], None)[:3]
    share = [case.line for case in refops.cases(accepts=accepts, allow=allow)[::16]]  # for time
    summary = refops.check(kernel, share, accepts=accepts, allow=allow, torch_device="cpu")
    record_summary(f"PyTorch {torch.__version__} {name}", summary)
    assert summary.passed > 4 * summary.skipped and summary.passed > 100


def filter_as_in_conv(case):
    return transposed(case, weight=case.filter.transpose(0, 1))


def filter_flipped(case):
    return transposed(case, weight=case.filter.flip(2, 3))


def out_pad_of_zeros(case):
    return F.pad(transposed(case, out_pad=(0, 0)), (0, 1, 0, 1))


def edge_mirrored_too(case):
    """NumPy's `symmetric`."""

    def pad(case, src):
        src = torch.cat([src[:, :, :2].flip(2), src, src[:, :, -2:].flip(2)], 2)
        return torch.cat([src[..., :2].flip(3), src, src[..., -2:].flip(3)], 3)

    return convolved(case, pad)


def corners_of_zeros(case):
    def pad(case, src):
        mask = torch.ones(src.shape[2] + 4, src.shape[3] + 4, dtype=src.dtype)
        mask[-2:, -2:] = 0
        return padded(case, src) * mask

    return convolved(case, pad)


def padding_of_zeros(case):
    return convolved(case, lambda case, src: padded(case, src, "zeros"))


def front_cut(case):
    return convolved(case, lambda case, src: F.pad(src, (-1, 0, -1, 0)))


UP = "conv_transpose src=2x4x5x6 filter=4x4x3x3 stride=2 pad=1 out_pad=1"
LAYER = "src=2x3x6x7 filter=4x3x3x3"
PASSES = ["conv", "conv_backward_data", "conv_backward_filter"]
NEAR_MISSES = [
    *((wrong, UP) for wrong in (filter_as_in_conv, filter_flipped, out_pad_of_zeros)),
    *((edge_mirrored_too, f"{op} {LAYER} pad=2 pad_mode=reflect") for op in PASSES),
    *(
        (wrong, f"{op} {LAYER} pad=2 pad_mode={mode}")
        for wrong in (corners_of_zeros, padding_of_zeros)
        for op in PASSES
        for mode in MODES
    ),
    *((front_cut, f"{op} {LAYER} pad_end=-1") for op in PASSES),
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("wrong", "line"), NEAR_MISSES)
def test_near_miss(wrong, line, dtype):
    """The sums are short and exact, so PyTorch needs no allowance."""
    case = refops.Case(f"{line} dtype={dtype}", torch_device="cpu")
    refops.assert_close(case, run(case))
    with pytest.raises(AssertionError, match="wrong"):
        refops.assert_close(case, wrong(case))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_chain_on_a_modules_own_tensors(dtype):
    torch.manual_seed(1)
    layer = torch.nn.ConvTranspose2d(4, 6, 4, stride=2, padding=1, output_padding=1, groups=2)
    src, weight, bias = (
        tensor.detach().to(dtype) for tensor in (torch.randn(2, 4, 7, 9), layer.weight, layer.bias)
    )
    up = F.conv_transpose2d(src.float(), weight.float(), bias.float(), 2, 1, 1, 2).to(dtype)
    line = "conv_transpose stride=2 pad=1 out_pad=1 groups=2 then pool window=2 then gelu"
    tensors = {"src": src, "filter": weight, "bias": bias}
    refops.assert_close(line, F.gelu(F.max_pool2d(up, 2)), **tensors)
    with pytest.raises(AssertionError, match="wrong"):
        refops.assert_close(line, F.silu(F.max_pool2d(up, 2)), **tensors)


@pytest.mark.filterwarnings("ignore:.*quantized.*")
def test_quantised_conv_transpose():
    torch.backends.quantized.engine = "qnnpack"
    case = refops.Case(
        f"{UP} dtype=u8 filter_dtype=i8 dst_dtype=u8 filter_bits=7 src_zero=120 dst_zero=130 "
        "src_scale=0.5 filter_scale=0.25 dst_scale=37",
        torch_device="cpu",
    )
    layer = torch.ao.nn.quantized.ConvTranspose2d(4, 4, 3, stride=2, padding=1, output_padding=1)
    layer.set_weight_bias(torch._make_per_tensor_quantized_tensor(case.filter, 0.25, 0), None)
    layer.scale, layer.zero_point = 37.0, 130
    got = layer(torch._make_per_tensor_quantized_tensor(case.src, 0.5, 120)).int_repr()
    refops.assert_close(case, got)
    with pytest.raises(AssertionError, match="wrong"):
        refops.assert_close(case, got + 1)
