"""Loads an ONNX model, and finds the shapes of its tensors."""

import contextlib
import importlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._keywords import spell
from ._onnx_graph import Node, Scope, subgraphs

_QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
_SHAPE_ARITHMETIC = {"Gather", "Slice", "Concat", "Squeeze", "Unsqueeze", "Cast"}
_SHAPE_ARITHMETIC |= {"Add", "Sub", "Mul", "Div", "Floor", "Ceil"}


def _fix_inputs(graph: Any, shapes: Mapping[str, Sequence[int]]) -> None:
    inputs = {value.name: value.type.tensor_type for value in graph.input}
    for name, shape in shapes.items():
        if name not in inputs:
            raise ValueError(f"shapes: the model has no input {name!r}, only {list(inputs)}")
        dims = inputs[name].shape.dim
        if not inputs[name].HasField("shape"):
            for _ in shape:
                dims.add()
        fixed = [dim.dim_value if dim.dim_value > 0 else "?" for dim in dims]
        if len(fixed) != len(shape) or any(
            size < 1 or own not in ("?", size) for own, size in zip(fixed, shape, strict=True)
        ):
            raise ValueError(f"shapes: {spell(shape)} does not fit {name!r}, which is {fixed}")
        for dim, size in zip(dims, shape, strict=True):
            dim.dim_value = size


def _standardise_quantisers(graph: Any) -> None:
    """ONNX Runtime's own two only add the types of opset 21, but shape inference stops at them."""
    for proto in graph.node:
        if proto.domain == "com.microsoft" and proto.op_type in _QUANTISERS:
            proto.domain = ""
        for body in subgraphs(proto):
            _standardise_quantisers(body)


def _standardise_output_shapes(graph: Any) -> None:
    """Some exporters put the batch and the channels before a ConvTranspose's output_shape.

    ONNX Runtime takes that, but shape inference stops at it.
    """
    ranks = {tensor.name: len(tensor.dims) for tensor in graph.initializer}
    ranks |= {value.name: len(value.type.tensor_type.shape.dim) for value in graph.input}
    for proto in graph.node:
        lists = {attribute.name: attribute.ints for attribute in proto.attribute}
        if proto.op_type == "ConvTranspose" and "output_shape" in lists:
            per_axis = lists.get("kernel_shape") or lists.get("strides")
            rank = 2 + len(per_axis) if per_axis else ranks.get(proto.input[1])
            if len(lists["output_shape"]) == rank:
                del lists["output_shape"][:2]
        for body in subgraphs(proto):
            _standardise_output_shapes(body)


def _shape_value(node: Node, folded: set[str]) -> NDArray[Any] | None:
    if node.kind == "Shape":
        return np.array(node.shape(0)[node.attribute("start") : node.attribute("end")], np.int64)
    if node.kind in _SHAPE_ARITHMETIC and folded.intersection(node.proto.input):
        return node.scope.evaluate(node.proto)
    return None


def _fold_shapes(graph: Any, scope: Scope) -> bool:
    """Makes constants of known shapes and what is computed from them, such as a Resize's size.

    ONNX's inference follows only some such steps. Returns whether there was one.
    """
    onnx = scope.onnx
    folded: set[str] = set()
    for proto in graph.node:
        with contextlib.suppress(ValueError):  # a dynamic shape
            if (value := _shape_value(Node(proto, scope), folded)) is not None:
                name, tensor = proto.output[0], onnx.numpy_helper.from_array(value)
                proto.CopyFrom(onnx.helper.make_node("Constant", [], [name], value=tensor))
                scope.constants[name] = tensor
                folded.add(name)
    return bool(folded)


def load(
    onnx: Any,
    path: str,
    shapes: Mapping[str, Sequence[int]],
    quantised: bool,
    saved_in: Path | None,
) -> tuple[Any, Scope]:
    """The main graph, and the empty scope round it."""
    decode_error = importlib.import_module("google.protobuf.message").DecodeError
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except decode_error as error:
        raise ValueError(f"{path}: not an ONNX model ({error})") from None
    if not model.graph.node:
        raise ValueError(f"{path}: not an ONNX model, or one without nodes")
    if model.functions:
        model = importlib.import_module("onnx.inliner").inline_local_functions(model)
    if quantised:
        _standardise_quantisers(model.graph)
    _standardise_output_shapes(model.graph)
    _fix_inputs(model.graph, shapes)
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=1)
    scope = Scope(onnx, opset, os.path.dirname(path), saved_in)
    while True:
        try:
            inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise ValueError(f"{path}: ONNX's shape inference failed: {error}") from None
        # Each pass starts from `model`, since inference would keep its own unknown sizes.
        if not _fold_shapes(model.graph, scope.inside(inferred)):
            return inferred, scope
