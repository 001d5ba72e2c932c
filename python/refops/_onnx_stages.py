"""The ONNX nodes that may follow a convolution, as stages on real values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ._importing import Keys, line_of
from ._onnx_graph import Node
from ._onnx_nodes import MAPPINGS, POOLINGS, REDUCTIONS, Step


@dataclass(frozen=True)
class Chain:
    """A case, and the nodes that it stands for."""

    steps: tuple[Step, ...]
    nodes: tuple[Node, ...]

    @property
    def line(self) -> str:
        return " then ".join(line_of(*step) for step in self.steps)

    @property
    def last(self) -> Node:
        return self.nodes[-1]

    @property
    def drops_axes(self) -> bool:
        """A case keeps the axes that it reduces, so no stage can follow one that ONNX drops."""
        return any(n.kind in REDUCTIONS and not n.attribute("keepdims", 1) for n in self.nodes)

    def then(self, steps: list[Step], *nodes: Node) -> "Chain":
        return Chain((*self.steps, *steps), (*self.nodes, *nodes))

    def having(self, keys: Keys) -> "Chain":
        """With more keys for the first operator."""
        return Chain((self.steps[0].having(keys), *self.steps[1:]), self.nodes)


def _clip(node: Node) -> Step:
    """From opset 11, the bounds are inputs."""
    keys = {}
    for position, side in ((1, "min"), (2, "max")):
        bound = node.single(position) if node.has_input(position) else node.attribute(side)
        if bound is not None and not math.isinf(bound):
            keys[f"clamp_{side}"] = float(bound)
    return Step("clamp", keys)


def _hardsigmoid(node: Node) -> Step:
    slope, offset = np.float32(node.attribute("alpha", 0.2)), node.attribute("beta", 0.5)
    if (slope, offset) != (np.float32(1 / 6), 0.5):
        raise ValueError("refops's hardsigmoid has the slope 1/6 and the offset 1/2")
    return Step("hardsigmoid", {})


def _swish(node: Node) -> Step:
    if node.attribute("alpha", 1) != 1:
        raise ValueError("silu has no alpha")
    return Step("silu", {})


ACTIVATIONS: dict[str, Callable[[Node], Step]] = {
    "Relu": lambda _: Step("relu", {}),
    "Sigmoid": lambda _: Step("sigmoid", {}),
    "Tanh": lambda _: Step("tanh", {}),
    "HardSwish": lambda _: Step("hswish", {}),
    "Softplus": lambda _: Step("softplus", {}),
    "Mish": lambda _: Step("mish", {}),
    "LeakyRelu": lambda node: Step("leaky_relu", {"alpha": node.attribute("alpha")}),
    "Elu": lambda node: Step("elu", {"alpha": node.attribute("alpha")}),
    "Gelu": lambda node: Step(
        "gelu_tanh" if node.attribute("approximate") == "tanh" else "gelu", {}
    ),
    "HardSigmoid": _hardsigmoid,
    "Swish": _swish,
    "Clip": _clip,
}

_GATES = {("Sigmoid",): "silu", ("HardSigmoid",): "hswish", ("Softplus", "Tanh"): "mish"}

_COMMUTATIVE = {"Add": "add", "Sum": "add", "Mul": "mul", "Max": "max", "Min": "min"}
BINARY = _COMMUTATIVE | {"Sub": "sub", "Div": "div", "PRelu": "prelu"}


def b_position(node: Node, before: Node) -> int:
    """Which input of a binary node is not the result so far."""
    if len(node.proto.input) != 2 or not (node.reads(0, before) or node.kind in _COMMUTATIVE):
        raise ValueError("the result so far must be the first of two inputs")
    return 1 if node.reads(0, before) else 0


def b_shape(node: Node, position: int) -> tuple[int, ...]:
    """A stage would read the shape of a vector as a number."""
    shape = node.shape(position)
    return (1, *shape) if len(shape) == 1 else shape


def _binary(node: Node, before: Node) -> Step:
    position = b_position(node, before)
    shape = b_shape(node, position)
    is_number = math.prod(shape) == 1 and node.is_constant(position)
    return Step(BINARY[node.kind], {"b": float(node.single(position)) if is_number else shape})


def _batch_norm(node: Node) -> list[Step]:
    """As kernels have it: x s + t, with s = scale / sqrt(var + epsilon) and t = B - mean s."""
    if node.attribute("training_mode") or any(node.proto.output[1:]):
        raise ValueError("it normalises by the data's own statistics")
    if not node.attribute("spatial", 1):
        raise ValueError("it has statistics for each pixel")
    _, channels, *image = node.shape(0)
    b = (channels, *(1 for _ in image))
    return [Step("mul", {"b": b}), Step("add", {"b": b})]


def stages_of(node: Node, before: Node) -> list[Step]:
    """Raises ValueError for a node that is no stage."""
    if node.is_taken:
        raise ValueError("it is in another chain")
    if node.kind in BINARY:
        return [_binary(node, before)]
    if not node.reads(0, before):
        raise ValueError("the result so far must be its first input")
    if node.kind in ACTIVATIONS:
        return [ACTIVATIONS[node.kind](node)]
    if node.kind == "BatchNormalization":
        return _batch_norm(node)
    if node.kind in POOLINGS + REDUCTIONS:
        op, keys = MAPPINGS[node.kind](node)
        return [Step(op, {key: keys[key] for key in keys if key not in ("src", "a", "dtype")})]
    raise ValueError("refops has no such stage")


def _gated(chain: Chain, first: Node, product: Node) -> Chain:
    """Exporters write some activations as x times a function of x."""
    gate = [first]
    if first.kind == "Softplus" and (second := first.sole_user()):
        gate.append(second)
    name = _GATES.get(tuple(node.kind for node in gate))
    closes = product.kind == "Mul" and (product.reads(0, gate[-1]) or product.reads(1, gate[-1]))
    if name is None or not closes or gate[-1].sole_user() is None:
        raise ValueError("the result has other uses")
    if name == "hswish":
        _hardsigmoid(first)
    return chain.then([Step(name, {})], *gate, product)


def _one_more(chain: Chain) -> Chain:
    users = chain.last.users()
    if len(users) == 2:
        return _gated(chain, *users)
    if len(users) != 1:
        raise ValueError("the result has other uses")
    return chain.then(stages_of(users[0], chain.last), users[0])


def grown(chain: Chain, one_more: Callable[[Chain], Chain] = _one_more) -> Iterator[Chain]:
    """Ever longer chains, until `one_more` raises ValueError."""
    while not chain.drops_axes:
        try:
            chain = one_more(chain)
        except ValueError:
            return
        yield chain
