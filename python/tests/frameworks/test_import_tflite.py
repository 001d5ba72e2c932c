"""An imported layer, on the model's own tensors, gives LiteRT's result."""

import numpy as np
import pytest
from litert_model import Tensor, build, run
from test_litert import PADDINGS, assert_same, draw_layer, quantised, scale_near, transposed

import refops

ACTIVATIONS = range(4)  # none, relu, -1 to 1, relu6


def imported(tmp_path, inputs, *layers, **options):
    path = tmp_path / "model.tflite"
    path.write_bytes(build(inputs, *layers))
    return refops.import_tflite(path, **options)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize(
    "dtypes", [("i8", "i8", "i32"), ("i8", "i4", "i32"), ("i16", "i8", "i64")], ids=str
)
def test_convolution(tmp_path, dtypes, depthwise, activation):
    src, weights, bias, dst = draw_layer(np.random.default_rng(activation), *dtypes, depthwise)
    options = {"padding": activation % 2, "strideH": 2, "strideW": 1, "dilationWFactor": 2}
    options["fusedActivationFunction"] = activation
    layer = ("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", [src, weights, bias], dst, options)
    got = run([src], layer)
    dst.shape = got.shape
    (case,) = imported(tmp_path, [src], layer, folder=tmp_path / "my scales")
    arrays = {"src": src.values, "filter": weights.values, "bias": bias.values}
    assert_same(case, got, **arrays)

    (case,) = imported(tmp_path, [src], layer)
    assert "per_channel=1" in case.line
    assert 0.4 < np.median(case.filter_scale) / np.median(weights.scale) < 1.6


@pytest.mark.parametrize("pad", PADDINGS)
def test_transposed_convolution(tmp_path, pad):
    rng = np.random.default_rng(9)
    for activation in [*ACTIVATIONS, *ACTIVATIONS]:
        _, (_, weights, src, bias), _, options = layer = transposed(rng, ("i8", "i8", "i32"), pad)
        options["fusedActivationFunction"] = activation
        (case,) = imported(tmp_path, [src], layer, folder=tmp_path)
        arrays = {"src": src.values, "filter": weights.values, "bias": bias.values}
        assert_same(case, run([src], layer), **arrays)


def test_convolution_of_u8(tmp_path):
    rng = np.random.default_rng(6)
    for _ in range(30):
        src = quantised(rng, "u8", scale_near(rng, 0.02), (1, 40, 40, 4))
        weights = quantised(rng, "u8", scale_near(rng, 0.01), (32, 2, 2, 4))
        bias = Tensor("i32", src.scale * weights.scale, 0, rng.integers(-999, 999, 32, np.int32))
        dst = quantised(rng, "u8", scale_near(rng, 0.1))
        dst.shape = (1, 40, 40, 32)
        layer = ("CONV_2D", [src, weights, bias], dst, {"strideH": 1, "strideW": 1})
        (case,) = imported(tmp_path, [src], layer)
        arrays = {"src": src.values, "filter": weights.values, "bias": bias.values}
        assert_same(case, run([src], layer), **arrays)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "MAX_POOL_2D", "AVERAGE_POOL_2D"])
def test_pooling_and_functions(tmp_path, name, activation):
    rng = np.random.default_rng(activation)
    a = quantised(rng, "i8", scale_near(rng, 0.05), (2, 9, 8, 5))
    b = quantised(rng, "i8", scale_near(rng, 0.05), (5,))
    options = {"fusedActivationFunction": activation}
    if "POOL" in name:
        options |= {"filterHeight": 3, "filterWidth": 2, "strideH": 2, "strideW": 3}
        inputs, arrays = [a], {"src": a.values}
        dst = Tensor("i8", a.scale, a.zero, shape=(2, 5, 3, 5))
    else:
        inputs, arrays = [a, b], {"a": a.values, "b": b.values}
        dst = Tensor("i8", scale_near(rng, 0.2), -7, shape=a.values.shape)
    (case,) = imported(tmp_path, inputs, (name, inputs, dst, options))
    assert_same(case, run(inputs, (name, inputs, dst, options)), **arrays)


def test_a_float_model_with_a_repeated_layer_and_one_that_has_no_case(tmp_path):
    rng = np.random.default_rng(7)
    x, w, bias = (
        Tensor("f32", values=rng.normal(size=shape).astype(np.float32))
        for shape in [(1, 6, 6, 4), (4, 3, 3, 2), (4,)]
    )
    y, z, pooled = (Tensor("f32", shape=x.values.shape) for _ in range(3))
    options = {"padding": PADDINGS["same"], "strideH": 1, "strideW": 1}
    options["fusedActivationFunction"] = 3
    layers = [("CONV_2D", [x, w, bias], y, options), ("CONV_2D", [y, w, bias], z, options)]
    (case,) = imported(tmp_path, [x], *layers)
    got = run([x], layers[0])
    refops.assert_close(case, got, src=x.values, filter=w.values, bias=bias.values)

    layers.append(("L2_POOL_2D", [z], pooled, {}))
    with pytest.raises(ValueError, match="operator 2, L2_POOL_2D"):
        imported(tmp_path, [x], *layers)
    with pytest.warns(UserWarning, match="L2_POOL_2D"):
        assert imported(tmp_path, [x], *layers, strict=False) == [case]


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_text("conv src=1x1x3")
    with pytest.raises(ValueError, match="not a TFLite model"):
        refops.import_tflite(path)
    x = Tensor("f32", shape=(3,))
    path.write_bytes(build([x], ("ADD", [x, x], Tensor("f32", shape=(3,)), {}))[:60])
    with pytest.raises(ValueError, match="damaged or truncated"):
        refops.import_tflite(path)
