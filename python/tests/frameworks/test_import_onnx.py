"""An imported case, on the model's own tensors, accepts ONNX Runtime's result.

The models come from PyTorch's exporter and ONNX Runtime's quantiser.
"""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from torch import nn

import refops

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Constant folding")

RNG = np.random.default_rng(1)
X = RNG.normal(size=(2, 4, 6, 6)).astype(np.float32)
GAIN = torch.tensor(RNG.uniform(0.5, 2, (4, 1, 1)), dtype=torch.float32)
ROW = torch.tensor(RNG.uniform(0.5, 2, 6), dtype=torch.float32)
U8, I8, I16, I4 = QuantType.QUInt8, QuantType.QInt8, QuantType.QInt16, QuantType.QInt4
ASYMMETRIC = {"TensorQuantOverrides": {"conv.weight": [{"axis": 0, "symmetric": False}]}}
BINARY = ("Add", "Sub", "Mul", "Div", "Max", "Min", "PRelu")


class Block(nn.Module):
    """A convolution that keeps the shape of x, and then `after(its result, x)`."""

    def __init__(self, after=lambda y, x: y, kind=nn.Conv2d, **options):
        super().__init__()
        torch.manual_seed(1)
        self.conv, self.after = kind(4, 4, 3, padding=1, **options), after

    def forward(self, x):
        return self.after(self.conv(x), x)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def export(module, path, **options):
    arguments = (torch.from_numpy(X),)
    options |= {"input_names": ["x"], "opset_version": 20, "dynamo": False}
    torch.onnx.export(module.eval(), arguments, path, **options)


def quantise(module, path, activations=U8, weights=I8, per_channel=True, **options):
    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": X}])

        def get_next(self):
            return next(self.batches, None)

    export(module, path.with_name("float.onnx"))
    options |= {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    quantization.quantize_static(path.with_name("float.onnx"), path, Reader(), **options)


def imported(path, **options):
    options = {"quantised": True, "fuse": True, "folder": path.parent / "my scales"} | options
    return refops.import_onnx(path, **options)


def words(case):
    return " ".join([case.op, *(stage.name for stage in case.stages)])


def run(model):
    """Every tensor, as ONNX Runtime computes it node by node."""
    values = {"x": X} | {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
    names = [node.output[0] for node in model.graph.node]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return values | dict(zip(names, session.run(names, {"x": X}), strict=True))


def assert_gives_the_output(case, path, **arrays):
    """For a case that stands for the whole model. Each b is a node's second input."""
    model = onnx.load(path)
    nodes, output = model.graph.node, model.graph.output[0].name
    values = run(model)
    stored = {node.output[0]: node.input[0] for node in nodes if node.op_type == "DequantizeLinear"}

    def tensor(name, like):
        return values[name if like.dtype.kind == "f" else stored.get(name, name)]

    (conv,) = (node for node in nodes if "Conv" in node.op_type)
    operands = [conv.input[i] for i in (0, 3, 8)] if conv.op_type == "QLinearConv" else conv.input
    for role, name in zip(("src", "filter", "bias"), operands, strict=False):
        arrays[role] = tensor(name, case.inputs[role])
    if not any(name in arrays for name in ("b1", "b2")):
        seconds = (node.input[1] for node in nodes if node.op_type in BINARY)
        for number, stage in enumerate(case.stages, 1):
            if stage.b is not None:
                b = tensor(next(seconds), stage.b)
                if stage.b.size > 1 or b.dtype.kind != "f":  # a constant is in the line
                    arrays[f"b{number}"] = b.reshape(stage.b.shape)
    got = tensor(output, refops.reference(case).value).reshape(case.shape)
    assert np.unique(got).size > 4
    refops.assert_close(case, got, **arrays)


@pytest.mark.parametrize(
    ("after", "stages"),
    [
        (lambda y, x: F.max_pool2d(F.relu(y + x), 3, 2, 1), "add relu pool"),
        (lambda y, x: F.relu6(y * 7.5 - GAIN) / ROW, "mul sub clamp div"),
        (lambda y, x: F.avg_pool2d(F.leaky_relu(y, 0.2), 3, 2, 1), "leaky_relu pool"),
        (lambda y, x: F.silu(y).mean((2, 3)), "silu reduce"),
        (lambda y, x: F.adaptive_avg_pool2d(F.hardswish(y), 1), "hswish pool"),
        (lambda y, x: F.hardsigmoid(F.elu(y, 0.7)).amax(1, True) * 3, "elu hardsigmoid reduce mul"),
        (lambda y, x: F.gelu(F.gelu(y), approximate="tanh"), "gelu gelu_tanh"),
        (lambda y, x: F.mish(F.softplus(y).tanh()).sigmoid(), "softplus tanh mish sigmoid"),
        (lambda y, x: y * F.hardsigmoid(y), "hswish"),
        (lambda y, x: F.prelu(torch.maximum(y, x), GAIN.ravel()), "max prelu"),
    ],
)
@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
def test_float_chain(path, kind, after, stages):
    export(Block(after, kind), path)
    (case,) = imported(path)
    assert words(case) == ("conv " if kind is nn.Conv2d else "conv_transpose ") + stages
    assert_gives_the_output(case, path)


def test_batch_norm_is_a_product_and_a_sum(path):
    norm = nn.BatchNorm2d(4, eps=2**-40)
    norm.running_var[:], norm.running_mean[:] = torch.tensor([0.25, 1, 4, 16]), -GAIN.ravel()
    export(nn.Sequential(Block(), norm, nn.ReLU()), path, do_constant_folding=False)
    (case,) = imported(path)
    assert words(case) == "conv mul add relu"
    scale = np.float32([2, 1, 0.5, 0.25]).reshape(4, 1, 1)
    assert_gives_the_output(case, path, b1=scale, b2=GAIN.numpy() * scale)


@pytest.mark.parametrize(
    ("after", "cases"),
    [
        (lambda y, x: F.relu(y) + y, ["conv"]),
        (lambda y, x: y * y, ["conv"]),
        (lambda y, x: (F.relu(y), y), ["conv"]),
        (lambda y, x: (y * (gate := y.sigmoid()), gate), ["conv"]),
        (lambda y, x: x / F.relu(y), ["conv relu"]),
        (lambda y, x: x - y, ["conv"]),
        (lambda y, x: GAIN * y, ["conv mul"]),
        (lambda y, x: y.mean((2, 3), True) + x, ["conv reduce"]),  # b would enlarge the result
        (lambda y, x: y.sum(3).amax(2), ["conv reduce"]),
        (lambda y, x: F.max_pool2d(y.relu().softmax(1), 2), ["conv relu", "pool"]),
        (lambda y, x: y + F.conv2d(x, torch.ones(4, 4, 1, 1)), ["conv add", "conv"]),
        (
            lambda y, x: F.max_pool2d(nn.Sequential(*[nn.Tanh()] * 8)(y), 2),
            ["conv" + " tanh" * 8, "pool"],
        ),
    ],
)
def test_where_a_chain_ends(path, after, cases):
    export(Block(after), path)
    assert [words(case) for case in imported(path)] == cases


def test_a_result_that_a_branch_reads_is_not_fused(path):
    export(Block(lambda y, x: F.relu(y)), path)
    model = onnx.load(path)
    inner = helper.make_node("Neg", model.graph.node[0].output, ["negated"])
    branch = helper.make_graph([inner], "branch", [], [onnx.ValueInfoProto(name="negated")])
    model.graph.initializer.append(numpy_helper.from_array(np.array(True), "c"))
    model.graph.node.append(
        helper.make_node("If", ["c"], ["z"], then_branch=branch, else_branch=branch)
    )
    onnx.save(model, path)
    assert [words(case) for case in imported(path)] == ["conv"]


@pytest.mark.parametrize(
    ("activations", "weights", "dtypes"),
    [
        (U8, I8, ("u8", "i8")),
        (U8, U8, ("u8", "u8")),
        (I8, I8, ("i8", "i8")),
        (I16, I8, ("i16", "i8")),
        (U8, I16, ("u8", "i16")),
        (U8, I4, ("u8", "i4")),
        (U8, QuantType.QUInt4, ("u8", "u4")),
    ],
)
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
def test_quantised_convolution(path, kind, per_channel, activations, weights, dtypes):
    quantise(Block(kind=kind, stride=2), path, activations, weights, per_channel)
    (case,) = imported(path, fuse=False)
    assert (case.dtype, case.keys["filter_dtype"], case.keys["bias_dtype"]) == (*dtypes, "i32")
    assert case.filter_scale.size == (4 if per_channel else 1)
    assert_gives_the_output(case, path)


def test_zero_points_that_differ_by_channel(path):
    quantise(Block(), path, U8, U8, extra_options=ASYMMETRIC)
    (case,) = imported(path)
    assert np.unique(case.filter_zero).size > 1
    assert_gives_the_output(case, path)


def test_the_groups_of_a_transposed_convolution_share_their_scales(path):
    quantise(Block(kind=nn.ConvTranspose2d, groups=2, bias=False), path)
    (case,) = imported(path)
    assert_gives_the_output(case, path)


KEEP = {"extra_options": {"QDQKeepRemovableActivations": True}}


@pytest.mark.parametrize(
    ("after", "options", "stages"),
    [
        (lambda y, x: F.max_pool2d(F.relu(y + x), 2), {}, "add pool"),
        (lambda y, x: F.avg_pool2d(y * GAIN, 2, 1, 1), {}, "mul pool"),
        (lambda y, x: F.leaky_relu(y, 0.3).sigmoid() * 0.7, {}, "leaky_relu sigmoid mul"),
        (lambda y, x: F.relu(y).clamp(0.2, 0.9), KEEP, "relu clamp"),
        (lambda y, x: F.max_pool2d(y, 2), {"quant_format": QuantFormat.QOperator}, "pool"),
    ],
)
@pytest.mark.parametrize("activations", [U8, I8])
def test_quantised_chain(path, activations, after, options, stages):
    quantise(Block(after), path, activations, reduce_range=True, **options)
    (case,) = imported(path)
    assert words(case) == "conv " + stages
    assert_gives_the_output(case, path)


def fake(x, scale, zero):
    return torch.fake_quantize_per_tensor_affine(x, scale, zero, 0, 255)


class Trained(Block):
    """As quantisation-aware training leaves it: float weights that are quantised in the graph."""

    def forward(self, x):
        scales, zeros = GAIN.ravel() / 300, torch.zeros(4, dtype=torch.int32)
        w = torch.fake_quantize_per_channel_affine(self.conv.weight, scales, zeros, 0, -128, 127)
        x = fake(x, 0.0313, 120)
        return fake(self.after(F.conv2d(x, w, self.conv.bias, padding=1), x), 0.0171, 90)


@pytest.mark.parametrize(
    ("after", "stages"),
    [
        (lambda y, x: F.leaky_relu(y, 0.2), ""),
        (lambda y, x: F.silu(y), ""),
        (lambda y, x: y.clamp(-0.3, 0.8), ""),
        (lambda y, x: y.clamp(-0.24795002, 0.8), ""),  # over the scale, a tie only in f32
        (lambda y, x: (y + x).clamp(-0.3, 0.8), " add clamp"),
        (lambda y, x: F.avg_pool2d(y * GAIN, 2), " mul pool"),
    ],
)
@pytest.mark.parametrize("bias", [False, True])
def test_real_values_before_the_quantiser(path, bias, after, stages):
    export(Trained(after, bias=bias), path)
    (case,) = imported(path)
    assert (words(case), case.dtype, case.outputs["dst"].dtype) == ("conv" + stages, "u8", "u8")
    assert_gives_the_output(case, path)


@pytest.mark.parametrize(
    ("after", "stages"),
    [
        (lambda y, x: F.relu(fake(y, 0.021, 130) + x), "add_relu"),
        (lambda y, x: F.relu(fake(y, 0.021, 130) * x), "mul clamp"),
        (lambda y, x: (fake(y, 0.021, 130) - x).clamp(-0.3, 0.8), "sub clamp"),
    ],
)
def test_a_bound_after_an_integer_stage(path, after, stages):
    export(Trained(after, bias=False), path)
    (case,) = imported(path)
    assert words(case) == "conv " + stages
    assert_gives_the_output(case, path)


@pytest.mark.parametrize("dtype", ["u8", "f32"])
def test_a_real_output(path, dtype):
    """ONNX Runtime sums in floats here. Powers of two make that the integers' sum."""

    class Real(Block):
        def forward(self, x):
            w = torch.fake_quantize_per_tensor_affine(self.conv.weight, 2**-9, 0, -128, 127)
            return F.relu(F.conv2d(fake(x, 2**-5, 120) if dtype == "u8" else x, w, padding=1) + x)

    export(Real(), path)
    (case,) = imported(path)
    assert (words(case), case.dtype, case.keys["filter_dtype"]) == ("conv add relu", dtype, "i8")
    assert_gives_the_output(case, path)


def test_no_rounding_is_moved(path):
    """A float bias makes every stage real, and a line with no float rounds before its stages."""
    export(Trained(lambda y, x: fake(y, 0.021, 130) + x), path)
    (case,) = imported(path)
    assert (words(case), case.dst_zero) == ("conv", 130)
    export(Trained(lambda y, x: F.avg_pool2d(y, 2), bias=False), path)
    (case,) = imported(path)
    assert (words(case), case.outputs["dst"].dtype) == ("conv pool", "f32")


@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_a_model_that_pytorch_converted(path):
    ao = torch.ao.quantization
    model = nn.Sequential(
        ao.QuantStub(), Block().conv, nn.ReLU(), nn.MaxPool2d(2), ao.DeQuantStub()
    )
    model = ao.fuse_modules(model.eval(), ["1", "2"])
    model.qconfig = ao.QConfig(ao.default_observer, ao.default_per_channel_weight_observer)
    model = ao.prepare(model)
    model(torch.from_numpy(X))
    export(ao.convert(model), path)
    (case,) = imported(path)
    assert (words(case), case.act, case.keys["bias_dtype"]) == ("conv pool", "relu", "i32")
    assert_gives_the_output(case, path)


def test_each_keyword_alone(path):
    quantise(Block(lambda y, x: F.avg_pool2d(y, 2, 1, 1)), path)
    as_released = [(case.op, case.dtype) for case in refops.import_onnx(path)]
    assert as_released == [("conv", "f32"), ("pool", "f32")]
    assert refops.import_onnx(path, fuse=True) == refops.import_onnx(path)

    conv, pool = refops.import_onnx(path, quantised=True)
    assert (conv.dtype, pool.dtype) == ("u8", "u8") and "per_channel=1" in conv.line
    model = onnx.load(path)
    values = run(model)
    *_, src, got = (values[n.output[0]] for n in model.graph.node if n.op_type == "QuantizeLinear")
    refops.assert_close(pool, got, src=src)


def test_refusals(path):
    quantise(Block(), path, QuantType.QUInt16)
    with pytest.raises(ValueError, match=r"Conv.*UINT16"):
        imported(path)
    quantise(Block(), path, U8, U8, extra_options=ASYMMETRIC)
    with pytest.raises(ValueError, match="zero point differs by channel, which needs folder="):
        imported(path, folder=None)
    model = onnx.load(path)
    for node in model.graph.node:
        if node.input[0] == "conv.weight_quantized":
            node.attribute[0].i = 1
    onnx.save(model, path)
    with pytest.raises(ValueError, match="not one for each output channel"):
        imported(path)
