"""A case as an ONNX model, run by ONNX Runtime's CPU provider.

It is also the proof of the ONNX column in docs/reference/frameworks.md.
"""

import math

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import refops

FUNCTIONS = {
    "identity": "Identity",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "hswish": "HardSwish",
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "max": "Max",
    "min": "Min",
}
TYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "i8": np.int8,
    "u8": np.uint8,
    "i32": np.int32,
    "i64": np.int64,
}


class Graph:
    """Weights are initializers, as in a real model, so that they are packed and fused."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value, dtype=None) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def add(self, op_type: str, *inputs, **attributes) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs if x is not None]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output


def window(case: refops.Case, prefix: str = "") -> dict:
    stride, pad, pad_end, dilation = (
        getattr(case, prefix + key) for key in ("stride", "pad", "pad_end", "dilation")
    )
    return {"strides": stride, "pads": pad + pad_end, "dilations": dilation}


def conv(graph: Graph, case: refops.Case) -> str:
    attributes = {"group": case.groups, **window(case)}
    if case.dtype in ("f32", "f16"):
        dst = graph.add("Conv", "src", case.filter, case.bias, **attributes)
        if case.residual is not None:
            dst = graph.add("Add", dst, case.residual)
        return dst if case.act == "identity" else graph.add(FUNCTIONS[case.act], dst)
    src_zero = graph.constant(case.src_zero, case.src.dtype)
    filter_zero = graph.constant(case.filter_zero, case.filter.dtype)
    if case.dst_scale is None:
        return graph.add("ConvInteger", "src", case.filter, src_zero, filter_zero, **attributes)
    return graph.add(
        "QLinearConv",
        *("src", np.float32(case.src_scale), src_zero),
        *(case.filter, case.filter_scale, filter_zero),
        *(np.float32(case.dst_scale), graph.constant(case.dst_zero, case.src.dtype)),
        case.bias,
        **attributes,
    )


def conv_transpose(graph: Graph, case: refops.Case) -> str:
    """output_padding is the rows that the forward stride leaves unread."""
    sizes = zip(case.shape[2:], case.filter.shape[2:], case.pad, case.pad_end, strict=True)
    unread = [
        (size + pad + pad_end - (taps - 1) * dilation - 1) % stride
        for (size, taps, pad, pad_end), stride, dilation in zip(
            sizes, case.stride, case.dilation, strict=True
        )
    ]
    attributes = {"group": case.groups, "output_padding": unread, **window(case)}
    return graph.add("ConvTranspose", "dst_grad", case.filter, case.bias, **attributes)


def pool(graph: Graph, case: refops.Case, src: str, prefix: str = "") -> str:
    mode, taps, ceil = (getattr(case, prefix + key) for key in ("mode", "window", "ceil"))
    attributes = {"kernel_shape": taps, "ceil_mode": int(ceil), **window(case, prefix)}
    if any(pad >= size for pad, size in zip(attributes["pads"], taps * 2, strict=True)):
        raise refops.Unsupported("ONNX Runtime pads by less than a window")
    if mode == "max":
        return graph.add("MaxPool", src, **attributes)
    return graph.add("AveragePool", src, count_include_pad=int(mode == "avg"), **attributes)


def model_of(case: refops.Case) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    graph = Graph()
    fed = list(case.inputs) if case.op == "elemwise" else ["src"]
    match case.op:
        case "elemwise":
            graph.add(FUNCTIONS[case.fn], *fed)
        case "conv":
            conv(graph, case)
        case "conv_backward_data":
            fed = ["dst_grad"]
            conv_transpose(graph, case)
        case "convpool":
            pool(graph, case, conv(graph, case), "pool_")
        case "pool":
            pool(graph, case, "src")
    if "index" in case.outputs:
        graph.nodes[-1].output.append("index")

    def describe(name: str, dtype, shape=None) -> onnx.ValueInfoProto:
        onnx_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, onnx_type, shape)

    feeds = {name: case.inputs[name] for name in fed}
    inputs = [describe(name, array.dtype, array.shape) for name, array in feeds.items()]
    outputs = [
        describe(name, TYPES[output.dtype])
        for name, output in zip(graph.nodes[-1].output, case.outputs.values(), strict=True)
    ]
    proto = helper.make_graph(graph.nodes, "case", inputs, outputs, graph.constants)
    opset = helper.make_opsetid("", 22)
    return helper.make_model(proto, opset_imports=[opset], ir_version=10), feeds


def run_model(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(None, feeds)


def run(case: refops.Case) -> tuple[np.ndarray, ...]:
    dst, *index = run_model(*model_of(case))
    if not index:
        return (dst,)
    # ONNX counts positions through the whole tensor.
    planes = np.arange(math.prod(dst.shape[:2])).reshape(dst.shape[:2] + (1,) * case.rank)
    return dst, index[0] - planes * math.prod(case.src.shape[2:])
