"""An ONNX graph: its tensors' types and values, and which node gives and uses each."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DTYPES = {"FLOAT": "f32", "FLOAT16": "f16", "BFLOAT16": "bf16", "INT8": "i8", "UINT8": "u8"}
_DTYPES |= {"INT16": "i16", "INT4": "i4", "UINT4": "u4"}

# The operators from which exporters build scales, zero points and bounds.
_FOLDED = ("Constant", "ConstantOfShape", "Cast", "Reshape", "Squeeze", "Unsqueeze")


def _kind(proto: Any) -> str:
    is_standard = proto.domain in ("", "ai.onnx")
    return str(proto.op_type) if is_standard else f"{proto.domain}.{proto.op_type}"


def subgraphs(proto: Any) -> Iterator[Any]:
    for attribute in proto.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def _used_inside(proto: Any) -> Iterator[str]:
    for body in subgraphs(proto):
        yield from (value.name for value in body.output)
        for inner in body.node:
            yield from (*inner.input, *_used_inside(inner))


@dataclass(frozen=True)
class Scope:
    """The tensors that the nodes of one graph can see."""

    onnx: Any
    opset: int
    model_folder: str
    saved_in: Path | None  # for values that differ by channel
    types: dict[str, tuple[int, list[int | str] | None]] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, Any] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)  # the tensor that each one repeats
    users: dict[str, list[Any]] = field(default_factory=dict)  # None is a use outside this graph
    taken: set[str] = field(default_factory=set)

    def inside(self, graph: Any) -> "Scope":
        types, constants = dict(self.types), dict(self.constants)
        for value in (*graph.input, *graph.output, *graph.value_info):
            tensor = value.type.tensor_type
            dims = [d.dim_value if d.dim_value > 0 else d.dim_param for d in tensor.shape.dim]
            types[value.name] = (tensor.elem_type, dims if tensor.HasField("shape") else None)
        for tensor in graph.initializer:
            types[tensor.name] = (tensor.data_type, list(tensor.dims))
            constants[tensor.name] = tensor
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                constants[node.output[0]] = node.attribute[0].t
        scope = replace(self, types=types, constants=constants, users={}, taken=set())
        scope = replace(scope, sources=dict(self.sources), copies=dict(self.copies))
        scope._link(graph)
        return scope

    def _link(self, graph: Any) -> None:
        outside = [value.name for value in graph.output]
        for proto in graph.node:
            if self._is_copy(proto):
                self.copies[proto.output[0]] = self.original(proto.input[0])
                continue
            for name in proto.input:
                self.users.setdefault(self.original(name), []).append(proto)
            self.sources.update(dict.fromkeys(proto.output, proto))
            outside += _used_inside(proto)
        for name in outside:
            self.users.setdefault(self.original(name), []).append(None)

    def _is_copy(self, proto: Any) -> bool:
        """PyTorch casts each quantised tensor to the type that it has."""
        if _kind(proto) == "Cast":
            return self.type_name(proto.input[0]) == self.type_name(proto.output[0]) != "UNDEFINED"
        return _kind(proto) == "Identity"

    def original(self, name: str) -> str:
        return self.copies.get(name, name)

    def type_name(self, name: str) -> str:
        return str(self.onnx.TensorProto.DataType.Name(self.types.get(name, (0,))[0]))

    def dtype(self, name: str) -> str:
        if self.type_name(name) not in _DTYPES:
            raise ValueError(
                f"{name!r} is {self.type_name(name)}, which refops does not compute in"
            )
        return _DTYPES[self.type_name(name)]

    def value(self, name: str) -> NDArray[Any] | None:
        """None if it is no constant."""
        name = self.original(name)
        if name in self.constants:
            to_array = self.onnx.numpy_helper.to_array
            return np.asarray(to_array(self.constants[name], self.model_folder))
        proto = self.sources.get(name)
        return self.evaluate(proto) if proto is not None and _kind(proto) in _FOLDED else None

    def evaluate(self, proto: Any) -> NDArray[Any] | None:
        """None unless all the inputs are constants."""
        inputs = {its: self.value(its) for its in proto.input if its}
        if any(value is None for value in inputs.values()):
            return None
        evaluator = importlib.import_module("onnx.reference").ReferenceEvaluator
        # It would read a node outside a graph as of the newest opset.
        named = [[self.onnx.ValueInfoProto(name=n) for n in ns] for ns in (inputs, proto.output)]
        graph = self.onnx.helper.make_graph([proto], "constant", *named)
        try:
            return np.asarray(evaluator(graph, opsets={"": self.opset}).run(None, inputs)[0])
        except (RuntimeError, TypeError, IndexError) as error:
            raise ValueError(f"ONNX cannot evaluate {proto.output[0]!r}: {error}") from None


class Node:
    def __init__(self, proto: Any, scope: Scope) -> None:
        self.proto, self.scope = proto, scope
        self.kind = _kind(proto)

    def __str__(self) -> str:
        if self.proto.name:
            return f"{self.kind} {self.proto.name!r}"
        return f"the {self.kind} that gives {', '.join(map(repr, self.proto.output))}"

    def attribute(self, name: str, default: Any = None) -> Any:
        for attribute in self.proto.attribute:
            if attribute.name == name:
                value = self.scope.onnx.helper.get_attribute_value(attribute)
                return value.decode() if isinstance(value, bytes) else value
        return default

    def has_input(self, position: int) -> bool:
        return position < len(self.proto.input) and bool(self.proto.input[position])

    def _input(self, position: int) -> str:
        if not self.has_input(position):
            raise ValueError(f"its input {position} is missing")
        return str(self.proto.input[position])

    def _shape(self, name: str) -> tuple[int, ...]:
        dims = self.scope.types.get(name, (0, None))[1]
        if dims is None:
            raise ValueError(f"ONNX's shape inference finds no shape for {name!r}")
        sizes = tuple(dim for dim in dims if isinstance(dim, int))
        if len(sizes) < len(dims):
            raise ValueError(f"{name!r} has the dynamic shape {dims}; fix the inputs with shapes=")
        return sizes

    def shape(self, position: int) -> tuple[int, ...]:
        return self._shape(self._input(position))

    def output_shape(self) -> tuple[int, ...]:
        # ONNX's inference gives up on an output_shape that is smaller than the input.
        if self.kind == "ConvTranspose" and (sizes := self.attribute("output_shape")):
            if len(sizes) != len(self.shape(0)) - 2:
                raise ValueError("output_shape does not have one size for each spatial axis")
            return (self.shape(0)[0], self.shape(1)[1] * self.attribute("group", 1), *sizes)
        return self._shape(self.proto.output[0])

    def type_name(self, position: int) -> str:
        return self.scope.type_name(self._input(position))

    def dtype(self, position: int) -> str:
        return self.scope.dtype(self._input(position))

    def output_dtype(self) -> str:
        return self.scope.dtype(self.proto.output[0])

    def is_constant(self, position: int) -> bool:
        return self.scope.value(self._input(position)) is not None

    def constant(self, position: int) -> NDArray[Any]:
        value = self.scope.value(self._input(position))
        if value is None:
            raise ValueError(f"{self._input(position)!r} is not a constant")
        return np.ravel(value)

    def single(self, position: int) -> Any:
        values = np.unique(self.constant(position))
        if values.size != 1:
            raise ValueError(f"{self._input(position)!r} differs by channel")
        return values[0]

    def source(self, position: int) -> "Node | None":
        """The node that computes an input."""
        proto = self.scope.sources.get(self.scope.original(self._input(position)))
        return None if proto is None else Node(proto, self.scope)

    def reads(self, position: int, other: "Node") -> bool:
        return bool(self.scope.original(self._input(position)) == other.proto.output[0])

    def users(self) -> "list[Node]":
        """One for each use of the result. There are none if it is also used outside the graph."""
        protos = self.scope.users.get(self.proto.output[0], [])
        return [] if any(p is None for p in protos) else [Node(p, self.scope) for p in protos]

    def sole_user(self) -> "Node | None":
        users = self.users()
        return users[0] if len(users) == 1 else None

    @property
    def is_taken(self) -> bool:
        """Whether a case holds it already."""
        return any(name in self.scope.taken for name in self.proto.output[:1])

    def take(self) -> None:
        self.scope.taken.add(self.proto.output[0])
