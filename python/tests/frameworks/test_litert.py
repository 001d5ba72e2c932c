"""The integer arithmetic, bit for bit against LiteRT's reference kernels."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from litert_model import Tensor, run

import refops

ROUNDS = 25
RANGES = {"i4": (-8, 7), "i8": (-128, 127), "u8": (0, 255), "i16": (-32768, 32767)}
NUMPY = {"i4": "i1", "i8": "i1", "u8": "u1", "i16": "i2", "i32": "i4", "i64": "i8"}
PADDINGS = {"same": schema.Padding.SAME, "valid": schema.Padding.VALID}


def scale_near(rng, size):
    return np.float32(size * rng.uniform(0.5, 2))


def quantised(rng, dtype, scale, shape=None):
    """TFLite's 16-bit tensors have no zero point."""
    lowest, highest = RANGES[dtype]
    zero = 0 if dtype == "i16" else int(rng.integers(lowest + 90, highest - 90))
    tensor = Tensor(dtype, scale, zero)
    if shape is not None:
        tensor.values = rng.integers(lowest, highest + 1, shape).astype(NUMPY[dtype])
    return tensor


def keys_of(**tensors):
    keys = {}
    for name, tensor in tensors.items():
        keys[f"{name}_scale"], keys[f"{name}_zero"] = float(tensor.scale), tensor.zero
        if tensor.values is not None:
            keys[name] = tensor.values
    return keys


def assert_same(line, got, **keys):
    """The one accepted value is LiteRT's, and few results are at the ends of the range."""
    value, lo, hi = refops.reference(line, **keys)
    assert value.dtype == got.dtype
    for ours in (value, lo, hi):
        np.testing.assert_array_equal(ours, got, str(line))
    limits = np.iinfo(got.dtype)
    assert np.mean((got > limits.min) & (got < limits.max)) > 0.3


def draw_layer(rng, dtype, filter_dtype, bias_dtype, depthwise):
    """src, filter, bias and dst. The filter is ohwi, or 1hwo if it is depthwise."""
    channels, multiplier = int(rng.integers(1, 20)), int(rng.integers(1, 4))
    outputs = channels * multiplier if depthwise else int(rng.integers(2, 12))
    taps = tuple(int(size) for size in rng.integers(1, 4, 2))
    shape = (1, *taps, outputs) if depthwise else (outputs, *taps, channels)
    src = quantised(rng, dtype, scale_near(rng, 0.02), (2, 9, 8, channels))
    most = RANGES[filter_dtype][1]
    scales = np.array([scale_near(rng, 0.5 / most) for _ in range(outputs)])
    values = rng.integers(-most - 1, most + 1, shape).astype(np.int8)
    weights = Tensor(filter_dtype, scales, 0, values, axis=3 if depthwise else 0)
    spread = np.sqrt(values.size / outputs) * most * np.ptp(RANGES[dtype]) / 6
    addends = rng.integers(-spread, spread, outputs).astype(NUMPY[bias_dtype])
    bias = Tensor(bias_dtype, scales * src.scale, 0, addends)
    step = 8 * spread * src.scale * scales.mean() / np.ptp(RANGES[dtype])
    return src, weights, bias, quantised(rng, dtype, scale_near(rng, step))


def layer_keys(src, weights, bias, dst):
    filter_keys = {"filter_scale": weights.scale, "filter_dtype": weights.dtype}
    return keys_of(src=src, dst=dst) | filter_keys | {"bias": bias.values}


@pytest.mark.parametrize(
    ("dtype", "filter_dtype", "bias_dtype", "depthwise"),
    [
        *[("i8", weights, "i32", depthwise) for weights in ("i8", "i4") for depthwise in (0, 1)],
        ("i16", "i8", "i64", 0),
        ("i16", "i8", "i64", 1),
        ("i16", "i8", "i32", 0),
        ("i16", "i4", "i64", 0),
    ],
)
def test_convolution(dtype, filter_dtype, bias_dtype, depthwise):
    rng = np.random.default_rng(1)
    for _ in range(ROUNDS):
        src, weights, bias, dst = draw_layer(rng, dtype, filter_dtype, bias_dtype, depthwise)
        pad, relu = str(rng.choice(list(PADDINGS))), int(rng.integers(2))
        stride, dilation = (rng.integers(1, 3, 2).tolist() for _ in range(2))
        options = {"padding": PADDINGS[pad], "fusedActivationFunction": relu}
        options |= {"strideH": stride[0], "dilationHFactor": dilation[0]}
        options |= {"strideW": stride[1], "dilationWFactor": dilation[1]}
        keys = layer_keys(src, weights, bias, dst) | {"filter": weights.values}
        if depthwise:
            keys |= {"filter": np.moveaxis(weights.values, 0, 2), "filter_layout": "hwio"}
            keys["groups"] = src.values.shape[3]
            options["depthMultiplier"] = len(weights.scale) // keys["groups"]
        name = "DEPTHWISE_CONV_2D" if depthwise else "CONV_2D"
        got = run([src], (name, [src, weights, bias], dst, options))
        keys |= {"stride": stride, "dilation": dilation, "act": "relu" if relu else "identity"}
        line = f"conv layout=nhwc pad={pad}"
        assert_same(f"{line} requant=fixed_double", got, **keys)
        refops.assert_close(f"{line} requant=fixed", got, **keys)


def transposed(rng, dtypes, pad):
    """A TRANSPOSE_CONV layer, whose inputs are its output's shape, the filter, src and the bias."""
    src, weights, bias, dst = draw_layer(rng, *dtypes, depthwise=False)
    stride = rng.integers(1, 4, 2)
    size = stride * src.values.shape[1:3]
    if pad == "valid":
        size += np.subtract(weights.values.shape[1:3], stride)
    dst.shape = (2, *size.tolist(), len(weights.scale))
    options = {"padding": PADDINGS[pad], "strideH": int(stride[0]), "strideW": int(stride[1])}
    shape = Tensor("i32", values=np.array(dst.shape, np.int32))
    return "TRANSPOSE_CONV", [shape, weights, src, bias], dst, options


@pytest.mark.parametrize("pad", PADDINGS)
@pytest.mark.parametrize("dtypes", [("i8", "i8", "i32"), ("i16", "i8", "i64")], ids=str)
def test_transposed_convolution(dtypes, pad):
    rng = np.random.default_rng(8)
    for _ in range(ROUNDS):
        _, (_, weights, src, bias), dst, options = layer = transposed(rng, dtypes, pad)
        keys = layer_keys(src, weights, bias, dst) | {"filter": weights.values}
        keys["stride"] = options["strideH"], options["strideW"]
        line = f"conv_transpose layout=nhwc filter_layout=ohwi pad={pad} requant=fixed_double"
        assert_same(line, run([src], layer), **keys)


def test_a_sum_and_a_bias_past_32_bits():
    rng = np.random.default_rng(2)
    src = Tensor("i16", np.float32(0.01), 0, rng.integers(20000, 32768, (1, 3, 3, 900), np.int16))
    values = rng.integers(60, 128, (16, 2, 2, 900), np.int8)
    values[::2] *= -1
    weights = Tensor("i8", np.array([scale_near(rng, 0.01) for _ in values]), 0, values)
    bias = Tensor("i64", weights.scale * src.scale, 0, rng.integers(-(2**35), 2**35, 16))
    dst = Tensor("i16", np.float32(300))
    options = {"padding": PADDINGS["valid"], "strideH": 1, "strideW": 1}
    got = run([src], ("CONV_2D", [src, weights, bias], dst, options))
    keys = layer_keys(src, weights, bias, dst) | {"filter": values}
    sums = refops.reference("conv layout=nhwc", src=src.values, filter=values).value
    assert np.abs(sums).min() > 2**32
    for requant in ("fixed_single", "fixed_double"):
        assert_same(f"conv layout=nhwc requant={requant}", got, **keys)


@pytest.mark.parametrize("dtype", ["i8", "u8", "i16"])
@pytest.mark.parametrize(
    ("name", "mode"), [("MAX_POOL_2D", "max"), ("AVERAGE_POOL_2D", "avg_exclude_pad")]
)
def test_pooling(name, mode, dtype):
    rng = np.random.default_rng(3)
    for _ in range(ROUNDS):
        src = quantised(rng, dtype, 0.5, (2, 9, 8, 5))
        pad = str(rng.choice(list(PADDINGS)))
        window, stride = rng.integers(1, 5, 2).tolist(), rng.integers(1, 4, 2).tolist()
        options = {"padding": PADDINGS[pad], "filterHeight": window[0], "filterWidth": window[1]}
        options |= {"strideH": stride[0], "strideW": stride[1]}
        got = run([src], (name, [src], Tensor(dtype, src.scale, src.zero), options))
        line = f"pool layout=nhwc mode={mode} pad={pad} round=away"
        assert_same(line, got, window=window, stride=stride, **keys_of(src=src))


@pytest.mark.parametrize("dtype", ["i8", "u8", "i16"])
@pytest.mark.parametrize("fn", ["add", "sub", "mul"])
def test_function(fn, dtype):
    rng = np.random.default_rng(4)
    for turn in range(4 * ROUNDS):
        a = quantised(rng, dtype, scale_near(rng, 0.02), (3, 40, 60))
        b_shape = (3, 40, 60) if turn % 2 else (40, 1)
        b = quantised(rng, dtype, scale_near(rng, rng.choice([0.02, 0.001, 0.1])), b_shape)
        step = a.scale * b.scale * np.ptp(RANGES[dtype]) / 4 if fn == "mul" else a.scale + b.scale
        dst = quantised(rng, dtype, scale_near(rng, step))
        got = run([a, b], (fn.upper(), [a, b], dst, {}))
        keys = keys_of(a=a, b=b, dst=dst)
        assert_same(f"elemwise fn={fn} requant=fixed_double", got, **keys)
        refops.assert_close(f"elemwise fn={fn} requant=fixed", got, **keys)


@pytest.mark.parametrize(("dtype", "bias_dtype"), [("i8", "i32"), ("i16", "i64")])
def test_a_residual_block_as_a_chain(dtype, bias_dtype):
    rng = np.random.default_rng(5)
    for _ in range(ROUNDS):
        src, weights, bias, convolved = draw_layer(rng, dtype, "i8", bias_dtype, depthwise=False)
        shape = (*src.values.shape[:3], len(weights.scale))
        b = quantised(rng, dtype, scale_near(rng, convolved.scale), shape)
        dst = quantised(rng, dtype, scale_near(rng, convolved.scale + b.scale))
        options = {"padding": PADDINGS["same"], "strideH": 1, "strideW": 1}
        got = run(
            [src, b],
            ("CONV_2D", [src, weights, bias], convolved, options),
            ("ADD", [convolved, b], dst, {"fusedActivationFunction": 1}),
        )
        line = (
            "conv layout=nhwc pad=same requant=fixed_double then add_relu requant=fixed_double "
            f"b_scale={b.scale} b_zero={b.zero} dst_scale={dst.scale} dst_zero={dst.zero}"
        )
        keys = layer_keys(src, weights, bias, convolved)
        assert_same(line, got, filter=weights.values, b1=b.values, **keys)
