"""import_onnx. A mapping is right if ONNX's own evaluator then passes the case."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import refops


def model_of(nodes, shape, constants, dtype=np.float32, opset=22, **keywords):
    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", [x], [onnx.ValueInfoProto(name="y")], tensors)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("mine", 1)]
    return helper.make_model(graph, opset_imports=opsets, **keywords)


def node(op_type, inputs="x", outputs="y", **attributes):
    return helper.make_node(op_type, inputs.split(), outputs.split(), **attributes)


@pytest.fixture
def imported(tmp_path):
    def run(model, **keywords):
        onnx.save(model, tmp_path / "model.onnx")
        return refops.import_onnx(tmp_path / "model.onnx", **keywords)

    return run


FILTERS = {"Conv": (6, 4, 2, 3), "ConvTranspose": (4, 3, 2, 3)}


@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("Conv", {}),
        ("Conv", {"pads": [0, 1, 2, 3], "strides": [2, 1], "dilations": [1, 2]}),
        ("Conv", {"auto_pad": "SAME_UPPER"}),
        ("Conv", {"auto_pad": "SAME_LOWER"}),
        ("ConvTranspose", {"strides": [2, 3], "pads": [0, 1, 1, 2], "dilations": [2, 1]}),
        ("ConvTranspose", {"strides": [2, 3], "output_padding": [1, 2]}),
        ("ConvTranspose", {"strides": [2, 3], "output_padding": [1, 1], "pads": [1, 0, 1, 2]}),
        ("ConvTranspose", {"strides": [1, 2], "auto_pad": "SAME_UPPER"}),
        ("ConvTranspose", {"strides": [1, 2], "auto_pad": "SAME_LOWER"}),
        ("MaxPool", {"kernel_shape": [2, 3]}),
        ("MaxPool", {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}),
        ("MaxPool", {"kernel_shape": [2, 2], "dilations": [2, 1], "pads": [1, 0, 0, 1]}),
        ("AveragePool", {"kernel_shape": [3, 2], "pads": [1, 0, 2, 1]}),
        ("AveragePool", {"kernel_shape": [3, 2], "pads": [1, 0, 2, 1], "count_include_pad": 1}),
        ("AveragePool", {"kernel_shape": [2, 2], "auto_pad": "SAME_LOWER"}),
        ("GlobalAveragePool", {}),
        ("GlobalMaxPool", {}),
    ],
)
def test_float_operators(imported, op_type, attributes):
    weights = {}
    if shape := FILTERS.get(op_type):
        channels = shape[0 if op_type == "Conv" else 1]
        weights = {"w": np.zeros(shape, np.float32), "b": np.zeros(channels, np.float32)}
    nodes = [node(op_type, " ".join(["x", *weights]), **attributes)]
    (case,) = imported(model_of(nodes, (2, 4, 7, 5), weights))
    x = case.dst_grad if op_type == "ConvTranspose" else case.src
    model = model_of(nodes, x.shape, {"w": case.filter, "b": case.bias} if weights else {})
    refops.assert_close(case, ReferenceEvaluator(model).run(None, {"x": x})[0])


def test_output_shape_puts_the_odd_cell_first(imported):
    """The full result has 2 * 4 + 3 = 11 cells, and 3 must go."""
    nodes = [node("ConvTranspose", "x w", strides=[2], output_shape=[8], group=2)]
    (case,) = imported(model_of(nodes, (1, 4, 5), {"w": np.zeros((4, 3, 3), np.float32)}))
    assert (case.shape, case.pad, case.pad_end, case.groups) == ((1, 6, 8), (2,), (1,), 2)


def test_output_shape_may_be_smaller_than_the_input(imported):
    """Of the 11 cells, 7 must go."""
    nodes = [node("ConvTranspose", "x w", strides=[2], output_shape=[4], group=2)]
    (case,) = imported(model_of(nodes, (1, 4, 5), {"w": np.zeros((4, 3, 3), np.float32)}))
    assert (case.shape, case.pad, case.pad_end) == ((1, 6, 4), (4,), (3,))


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ({"strides": [2], "output_shape": [12]}, 12),  # one more than the full result
        ({"strides": [2], "output_shape": [12], "auto_pad": "SAME_UPPER"}, 12),
        ({"strides": [2], "output_shape": [1, 3, 12]}, 12),  # with the batch and the channels
        ({"strides": [3], "output_shape": [17]}, 17),  # both added cells come last
        ({"dilations": [3], "output_padding": [2]}, 13),  # more than the stride leaves unread
    ],
)
def test_what_no_gradient_states_is_a_conv_transpose(imported, attributes, size):
    nodes = [node("ConvTranspose", "x w", **attributes)]
    (case,) = imported(model_of(nodes, (1, 4, 5), {"w": np.zeros((4, 3, 3), np.float32)}))
    assert (case.op, case.shape) == ("conv_transpose", (1, 3, size))
    want = np.zeros(case.shape, np.float32)
    for i, k in np.ndindex(5, 3):
        want[..., i * case.stride[0] + k * case.dilation[0]] += (
            case.src[..., i] @ case.filter[..., k]
        )
    refops.assert_close(case, want)


@pytest.mark.parametrize(
    "attributes",
    [
        {"output_shape": [8]},  # the full result has 7 cells
        {"strides": [2], "output_padding": [1], "output_shape": [13]},  # and here 11
        {"strides": [3], "output_shape": [17], "auto_pad": "SAME_LOWER"},  # and here 15
    ],
)
def test_added_cells_that_runtimes_dispute_are_refused(imported, attributes):
    nodes = [node("ConvTranspose", "x w", **attributes)]
    with pytest.raises(ValueError, match="runtimes differ"):
        imported(model_of(nodes, (1, 4, 5), {"w": np.zeros((4, 3, 3), np.float32)}))


@pytest.mark.parametrize("scales", [[0.02], [0.01, 0.02, 0.04]])
def test_qlinear_conv(imported, scales):
    constants = {"xs": np.float32(0.1), "xz": np.uint8(120), "w": np.zeros((3, 2, 3, 3), np.int8)}
    constants |= {"ws": np.float32(scales), "wz": np.zeros(len(scales), np.int8)}
    constants |= {"ys": np.float32(1.5), "yz": np.uint8(100), "b": np.zeros(3, np.int32)}
    nodes = [node("QLinearConv", " ".join(["x", *constants]), pads=[1] * 4)]
    (case,) = imported(model_of(nodes, (1, 2, 5, 5), constants, np.uint8))
    assert case.filter_scale.size == len(scales)
    constants |= {"w": case.filter, "b": case.bias, "ws": case.filter_scale}
    model = model_of(nodes, (1, 2, 5, 5), constants, np.uint8)
    refops.assert_close(case, ReferenceEvaluator(model).run(None, {"x": case.src})[0])


def test_conv_integer(imported):
    constants = {"w": np.zeros((3, 2, 3, 3), np.uint8), "xz": np.uint8(7), "wz": np.uint8(9)}
    nodes = [node("ConvInteger", "x w xz wz", pads=[1] * 4)]
    (case,) = imported(model_of(nodes, (1, 2, 5, 5), constants, np.uint8))
    model = model_of(nodes, (1, 2, 5, 5), constants | {"w": case.filter}, np.uint8)
    refops.assert_close(case, ReferenceEvaluator(model).run(None, {"x": case.src})[0])


def test_distinct_cases_with_inferred_shapes(imported):
    nodes = [
        node("Conv", "x w", "a", pads=[1, 1]),
        node("Relu", "a", "b"),
        node("Conv", "b w", "c", pads=[1, 1]),
        node("MaxPool", "c", "d", kernel_shape=[2], strides=[2]),
        node("Conv", "d w", "y", pads=[1, 1]),
    ]
    model = model_of(nodes, ("batch", 2, 8), {"w": np.zeros((2, 2, 3), np.float16)}, np.float16)
    found = [(c.op, c.src.shape, c.dtype) for c in imported(model, shapes={"x": (3, 2, 8)})]
    assert found == [
        ("conv", (3, 2, 8), "f16"),
        ("pool", (3, 2, 8), "f16"),
        ("conv", (3, 2, 4), "f16"),
    ]
    for shapes, message in (
        (None, r"'x' has the dynamic shape \['batch', 2, 8\]"),
        ({"z": (3, 2, 8)}, "no input 'z'"),
        ({"x": (3, 2, 9)}, "does not fit"),
    ):
        with pytest.raises(ValueError, match=message):
            imported(model, shapes=shapes)


def test_functions_and_branches_are_searched(imported):
    def branch(body):
        output = helper.make_tensor_value_info(body.output[0], TensorProto.FLOAT, None)
        return helper.make_graph([body], body.output[0], [], [output])

    opsets = [helper.make_opsetid("", 22)]
    function = helper.make_function("mine", "Head", ["x"], ["y"], [node("GlobalMaxPool")], opsets)
    then, otherwise = node("Head", "x", "t", domain="mine"), node("GlobalAveragePool", "x", "e")
    nodes = [node("If", "c", then_branch=branch(then), else_branch=branch(otherwise))]
    model = model_of(nodes, (1, 2, 8), {"c": np.array(True)}, functions=[function])
    assert {case.mode for case in imported(model)} == {"max", "avg"}


@pytest.mark.parametrize(
    ("odd", "opset", "reason"),
    [
        (node("LpPool", kernel_shape=[2]), 22, "no such operator"),
        (node("FusedConv", "x w", domain="mine"), 22, "no such operator"),
        (node("Conv", "x w", domain="mine"), 22, "no such operator"),
        (node("MaxPool", "x", "y i", kernel_shape=[2]), 22, "Indices"),
        (node("Conv", "x w", auto_pad="SAME"), 22, "auto_pad=SAME"),
        (node("Conv", "x w", auto_pad="SAME_UPPER", pads=[1, 1]), 22, "both"),
        (node("Conv", "x w", kernel_shape=[3]), 22, "kernel_shape"),
        (node("Conv", "x w64"), 22, "DOUBLE"),
        (node("ConvTranspose", "x w", auto_pad="SAME_UPPER"), 10, "opset 11"),
        # Before opset 22, ONNX counts a last window that starts in the padding.
        (node("MaxPool", kernel_shape=[1], strides=[2], ceil_mode=1), 12, "output is 1x1x3"),
    ],
)
def test_refusals_name_the_node(imported, odd, opset, reason):
    odd.name = "odd one"
    nodes = [node("GlobalMaxPool", "x", "fine"), odd]
    weights = {"w": np.zeros((1, 1, 2), np.float32), "w64": np.zeros((1, 1, 2))}
    model = model_of(nodes, (1, 1, 4), weights, opset=opset)
    with pytest.raises(ValueError, match=f"{odd.op_type} 'odd one': .*{reason}"):
        imported(model)
    with pytest.warns(UserWarning, match="odd one"):
        assert [case.window for case in imported(model, strict=False)] == [(4,)]


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", b"PK\x03\x04"])
def test_what_is_no_model(tmp_path, content):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(ValueError, match="not an ONNX model"):
        refops.import_onnx(tmp_path / "model.onnx")


@pytest.mark.parametrize("kind", ["Sum", "Mean", "Max", "Min"])
@pytest.mark.parametrize(("axes", "keepdims"), [([-1, 0], 1), ([2, 3], 0), (None, 0)])
def test_reductions_are_mapped_if_asked_for(imported, kind, axes, keepdims):
    constants = {} if axes is None else {"axes": np.array(axes)}
    nodes = [node(f"Reduce{kind}", " ".join(["x", *constants]), keepdims=keepdims)]
    model = model_of(nodes, (2, 4, 7, 5), constants)
    with pytest.raises(ValueError, match="no convolution or pooling"):
        imported(model)
    (case,) = imported(model, reductions=True)
    (got,) = ReferenceEvaluator(model).run(None, {"x": case.a})
    refops.assert_close(case, np.reshape(got, case.shape))


def test_a_size_that_is_computed_from_a_shape(imported):
    """As PyTorch exports interpolate(size=...). At this opset ONNX's inference loses the size."""
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape last", "width"),
        node("Unsqueeze", "width", "widths", axes=[0]),
        node("Mul", "widths three", "wide"),
        node("Concat", "leading wide", "sizes", axis=0),
        helper.make_node("Resize", ["x", "none", "none", "sizes"], ["large"]),
        node("MaxPool", "large", kernel_shape=[2]),
    ]
    constants = {"last": np.array(2), "three": np.array(3), "leading": np.array([1, 2])}
    constants["none"] = np.zeros(0, np.float32)
    (case,) = imported(model_of(nodes, (1, 2, 5), constants, opset=12))
    assert case.src.shape == (1, 2, 15)
