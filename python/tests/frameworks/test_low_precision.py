"""8-bit floats against ml_dtypes and PyTorch, and integers beside floats against PyTorch."""

import ml_dtypes
import numpy as np
import pytest
import torch
import torch.nn.functional as F

import refops

NAMES = {
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
each_type = pytest.mark.parametrize("dtype", NAMES)


def every_pattern(dtype):
    return np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, NAMES[dtype]))


def round_the_ties(dtype):
    """Every value of the type and every tie between two, with the f32 numbers on each side."""
    values = every_pattern(dtype).astype(np.float32)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    values = np.append(values, 2 * values[-1] - values[-2])
    marks = np.concatenate([values, (values[1:] + values[:-1]) / 2])
    near = [marks, np.nextafter(marks, np.float32(0)), np.nextafter(marks, np.float32(np.inf))]
    sizes = np.concatenate([*near, np.array([3e38, np.inf, np.nan], np.float32)])
    return np.concatenate([sizes, -sizes])


def assert_same(got, want):
    assert got.dtype == want.dtype
    is_nan = np.isnan(want.astype(np.float32))
    assert np.array_equal(np.isnan(got.astype(np.float32)), is_nan)
    assert got[~is_nan].tobytes() == want[~is_nan].tobytes()


@each_type
def test_every_pattern_is_read_as_ml_dtypes_reads_it(dtype):
    a = every_pattern(dtype)
    want = a.astype(np.float32)
    assert_same(refops.reference("elemwise fn=identity dst_dtype=f32", a=a).value, want)
    as_bits = refops.reference("elemwise fn=identity dst_dtype=f32", a=a.view("u1"), dtype=dtype)
    assert_same(as_bits.value, want)


@each_type
@pytest.mark.parametrize("saturate", [0, 1])
def test_every_rounding_is_that_of_ml_dtypes(dtype, saturate):
    kind = every_pattern(dtype).dtype
    largest = float(ml_dtypes.finfo(kind).max)
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    a = np.concatenate([round_the_ties(dtype), halves])
    with np.errstate(invalid="ignore", over="ignore"):
        want = (np.clip(a, -largest, largest) if saturate else a).astype(kind)
    got = refops.reference("elemwise fn=identity", a=a, dst_dtype=dtype, saturate=saturate)
    assert_same(got.value, want)


@each_type
@pytest.mark.parametrize("fn", ["add", "sub", "mul", "div"])
def test_every_pair_of_patterns(dtype, fn):
    a, b = every_pattern(dtype).reshape(256, 1), every_pattern(dtype).reshape(1, 256)
    with np.errstate(all="ignore"):
        want = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}[fn](a, b)
    assert_same(refops.reference("elemwise", fn=fn, a=a, b=b).value, want)
    refops.assert_close("elemwise", want, fn=fn, a=a, b=b)


def scaled_conv(case):
    """Dequantise, convolve in f32 and quantise."""
    scale = torch.as_tensor(case.filter_scale).reshape(-1, 1, 1, 1)
    x = (case.src.float() - case.src_zero) * (case.src_scale or 1)
    w = (case.filter.float() - torch.as_tensor(case.filter_zero).reshape(-1, 1, 1, 1)) * scale
    bias = None if case.bias is None else case.bias.float()
    y = F.conv2d(x, w, bias, case.stride, case.pad, case.dilation, case.groups)
    y = y / (case.dst_scale or 1)
    name = case.keys["dst_dtype"]
    if name not in NAMES:
        return y.to({"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[name])
    kind = getattr(torch, NAMES[name])
    return y.clamp(-torch.finfo(kind).max, torch.finfo(kind).max).to(kind)


FUSED = "filter_dtype=* pad=0..1 stride=* bias=* bias_dtype=* scaled=* per_channel=* "


@pytest.mark.parametrize(
    ("accepts", "allow"),
    [
        (f"dtype={{{','.join(NAMES)}}} dst_dtype={{f32,bf16,{','.join(NAMES)}}}", "saturate=1"),
        ("dtype={f32,f16} mixed=1 dst_dtype={f32,f16} filter_zero=*", None),
    ],
)
def test_pytorch_in_f32_passes_the_default_suite(accepts, allow):
    accepts = f"conv {FUSED}{accepts}"
    share = [case.line for case in refops.cases(accepts=accepts, allow=allow)[::7]]  # for time
    summary = refops.check(scaled_conv, share, accepts=accepts, allow=allow, torch_device="cpu")
    assert summary.passed > 100


@each_type
def test_torch_tensors_keep_their_type(dtype):
    torch.manual_seed(1)
    kind = getattr(torch, NAMES[dtype])
    x, w = torch.randn(1, 8, 6, 6).to(kind), torch.randn(4, 8, 3, 3).to(kind)
    y = F.conv2d(x.float(), w.float())
    assert refops.reference("conv", src=x, filter=w).value.dtype == kind
    refops.assert_close("conv", y.to(kind), src=x, filter=w)
    with pytest.raises(AssertionError):
        refops.assert_close("conv", (y * 1.1).to(kind), src=x, filter=w)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_quantised_convolution_of_pytorch_with_its_float_bias():
    torch.backends.quantized.engine = "onednn"  # QNNPACK does not keep the bias in floats
    torch.manual_seed(2)
    scales, zeros = torch.rand(5) * 0.02 + 0.04, torch.zeros(5, dtype=torch.long)
    x = torch.quantize_per_tensor(torch.randn(2, 6, 9, 9), 0.07, 61, torch.quint8)
    w = torch.quantize_per_channel(torch.randn(5, 6, 3, 3), scales, zeros, 0, torch.qint8)
    bias = torch.randn(5)
    y = torch.ao.nn.quantized.functional.conv2d(x, w, bias, padding=1, scale=0.2, zero_point=120)
    line = "conv pad=1 src_scale=0.07 src_zero=61 dst_scale=0.2 dst_zero=120 bias_dtype=f32"
    inputs = {"src": x.int_repr(), "filter": w.int_repr(), "filter_scale": scales}
    refops.assert_close(line, y.int_repr(), bias=bias, **inputs)
    with pytest.raises(AssertionError):
        refops.assert_close(line, y.int_repr(), bias=bias + 0.01, **inputs)
