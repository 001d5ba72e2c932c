"""The cases of an ONNX model. `onnx` is imported only when a model is."""

import importlib
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._case import Case
from ._keywords import spell
from ._onnx_nodes import MAPPINGS, REDUCTIONS, Node, Scope

# Operators that are convolutions or poolings by their name, in any domain.
_OF_INTEREST = re.compile(r"Conv(?![a-z])|Convolution|[Pp]ool")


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


def _read(onnx: Any, path: str, shapes: Mapping[str, Sequence[int]]) -> Any:
    decode_error = importlib.import_module("google.protobuf.message").DecodeError
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except decode_error as error:
        raise ValueError(f"{path}: not an ONNX model ({error})") from None
    if not model.graph.node:
        raise ValueError(f"{path}: not an ONNX model, or one without nodes")
    if model.functions:
        model = importlib.import_module("onnx.inliner").inline_local_functions(model)
    _fix_inputs(model.graph, shapes)
    try:
        return onnx.shape_inference.infer_shapes(model, data_prop=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise ValueError(f"{path}: ONNX's shape inference failed: {error}") from None


def _nodes(graph: Any, outer: Scope) -> Iterator[Node]:
    scope = outer.inside(graph)
    for proto in graph.node:
        yield Node(proto, scope)
        for attribute in proto.attribute:
            for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from _nodes(body, scope)


def _case_of(node: Node, shapes_of: dict[str, tuple[int, ...]]) -> Case:
    if node.kind not in MAPPINGS:
        raise ValueError("refops has no such operator")
    case = Case(MAPPINGS[node.kind](node))
    if case.line not in shapes_of:
        shapes_of[case.line] = case.shape
    ours, theirs = shapes_of[case.line], node.output_shape()
    if node.kind in REDUCTIONS and not node.attribute("keepdims", 1):
        ours = tuple(size for axis, size in enumerate(ours) if axis not in case.axes)
    if ours != theirs:
        raise ValueError(f"ONNX's output is {spell(theirs)}, but '{case}' gives {spell(ours)}")
    return case


def import_onnx(
    path: str | os.PathLike[str],
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    strict: bool = True,
    reductions: bool = False,
) -> list[Case]:
    """The distinct convolutions and poolings of a model, in its order, with generated inputs.

    `shapes` fixes the inputs that have dynamic axes: {"image": (1, 3, 224, 224)}. Nodes that
    cannot be mapped are named in a ValueError or, with `strict=False`, in a warning.
    `reductions=True` adds ReduceSum, ReduceMean, ReduceMax and ReduceMin.
    """
    try:
        onnx = importlib.import_module("onnx")
    except ModuleNotFoundError as error:
        raise ImportError("refops.import_onnx needs onnx: pip install onnx") from error
    path = os.fspath(path)
    model = _read(onnx, path, shapes or {})
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=1)

    found: dict[Case, None] = {}
    shapes_of: dict[str, tuple[int, ...]] = {}
    refusals = []
    for node in _nodes(model.graph, Scope(onnx, opset, os.path.dirname(path))):
        if _OF_INTEREST.search(node.proto.op_type) or (reductions and node.kind in REDUCTIONS):
            try:
                found[_case_of(node, shapes_of)] = None
            except ValueError as reason:
                refusals.append(f"\n  {node}: {reason}")
    if refusals:
        message = f"{path}: these nodes cannot be mapped to cases:{''.join(refusals)}"
        if strict:
            raise ValueError(f"{message}\nstrict=False leaves them out.")
        warnings.warn(message, stacklevel=2)
    elif not found:
        raise ValueError(f"{path}: the model has no convolution or pooling")
    return list(found)
