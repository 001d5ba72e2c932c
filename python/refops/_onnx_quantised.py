"""Nodes between DequantizeLinear and QuantizeLinear, as operators and stages on integers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._importing import Keys, filter_quantisation
from ._onnx_graph import Node
from ._onnx_nodes import POOLINGS, Step, forward
from ._onnx_stages import ACTIVATIONS, BINARY, Chain, b_position, b_shape, stages_of

_RANGES = {"i8": (-128, 127), "u8": (0, 255), "i16": (-32768, 32767)}


class Quantisation(NamedTuple):
    """Of a whole tensor: a real value is scale * (stored - zero)."""

    dtype: str
    scale: float
    zero: int

    def keys(self, role: str) -> Keys:
        return {f"{role}_scale": self.scale, f"{role}_zero": self.zero}

    def stored(self, bounds: Keys) -> Keys:
        """Quantising is monotonic, so a clamp before it is one after it, at quantised bounds."""
        lowest, highest = _RANGES[self.dtype]
        with np.errstate(over="ignore"):  # QuantizeLinear divides in f32, which can make a tie
            steps = {k: np.rint(np.float32(x) / np.float32(self.scale)) for k, x in bounds.items()}
        return {key: int(np.clip(x + self.zero, lowest, highest)) for key, x in steps.items()}


def quantisation(node: Node) -> Quantisation:
    """Of the integers that a QuantizeLinear or QLinearConv gives, or a DequantizeLinear reads."""
    dtype = node.dtype(0) if node.kind == "DequantizeLinear" else node.output_dtype()
    if dtype not in _RANGES:
        raise ValueError(f"{node} has {dtype}, which only a filter may have")
    scale, zero = (6, 7) if node.kind == "QLinearConv" else (1, 2)
    return Quantisation(
        dtype, float(node.single(scale)), int(node.single(zero)) if node.has_input(zero) else 0
    )


def dequantiser(node: Node, position: int) -> Node | None:
    source = node.source(position)
    return source if source and source.kind == "DequantizeLinear" else None


def quantiser(node: Node) -> Node | None:
    """The QuantizeLinear that alone uses a result. Some tools repeat it for each later user."""
    users = node.users()
    if not users or any(u.kind != "QuantizeLinear" or not u.reads(0, node) for u in users):
        return None
    return users[0] if len({quantisation(user) for user in users}) == 1 else None


def _by_channel(node: Node, weights: Node) -> tuple[NDArray[Any], NDArray[Any]]:
    """The filter's scales and zero points: one, or one for each output channel."""
    scales = weights.constant(1).astype(np.float32)
    zeros = weights.constant(2).astype(np.int32) if weights.has_input(2) else np.zeros(1, np.int32)
    if scales.size == 1:
        return scales, zeros
    is_transposed = node.kind == "ConvTranspose"
    axis = weights.attribute("axis", 1) % len(weights.shape(0))
    if weights.attribute("block_size") or axis != int(is_transposed):
        raise ValueError("its filter's scales are not one for each output channel")
    repeats = node.attribute("group", 1) if is_transposed else 1  # that axis counts one group's
    return np.tile(scales, repeats), np.tile(zeros, repeats)


def _joins_the_sum(bias: Node | None, steps: NDArray[Any]) -> bool:
    """Whether a bias is i32 in steps of src_scale * filter_scale, as the scales' type rounds it."""
    if bias is None or bias.type_name(0) != "INT32":
        return False
    if bias.has_input(2) and bias.constant(2).any():
        return False
    scales = bias.constant(1)
    tolerance = 2 * float(np.spacing(scales.dtype.type(1)))
    return np.allclose(scales.astype(np.float64), steps, rtol=tolerance, atol=0)


def convolution(node: Node, weights: Node) -> Chain:
    """With the operands as they are stored, and a real output."""
    real = node.dtype(0)
    scales, zeros = _by_channel(node, weights)
    keys: Keys = {"dtype": real, "filter_dtype": weights.dtype(0), "dst_dtype": real}
    keys["bias_dtype"] = real if node.has_input(2) else None
    keys |= filter_quantisation(scales, zeros, node.scope.saved_in)
    if image := dequantiser(node, 0):
        src = quantisation(image)
        keys |= {"dtype": src.dtype} | src.keys("src")
        if node.has_input(2) and _joins_the_sum(dequantiser(node, 2), src.scale * scales):
            keys["bias_dtype"] = "i32"
    return Chain((forward(node).having(keys),), (node,))


def is_integer(chain: Chain) -> bool:
    """Otherwise every stage works on real values, and only the last result is quantised."""
    keys = chain.steps[0].keys
    has_b = any("b" in step.keys for step in chain.steps[1:])
    return keys["dtype"] in _RANGES and keys["bias_dtype"] in (None, "i32") and not has_b


def stored(chain: Chain) -> Chain | None:
    """A chain on real values, with the QuantizeLinear after it, if a case can state that."""
    node = quantiser(chain.last)
    if node is None:
        return None
    dst, (head, *stages) = quantisation(node), chain.steps
    keys = {"dst_dtype": dst.dtype} | dst.keys("dst")
    if len(stages) == 1 and "b" not in stages[0].keys and stages[0].op not in ("pool", "reduce"):
        op, own = stages.pop()
        keys |= dst.stored(own) if op == "clamp" else {"act": op} | own
    elif stages and is_integer(chain):
        return None  # as a line, it would round before the stages
    real = {"b_dtype": head.keys["dst_dtype"]}
    stages = [s.having(real) if isinstance(s.keys.get("b"), tuple) else s for s in stages]
    return Chain((head.having(keys), *stages), (*chain.nodes, node))


def _rounding(pooling: Step) -> Keys:
    """ONNX averages the real values in floats, so a tie may go either way."""
    return {} if pooling.keys["mode"] == "max" else {"round": "nearest"}


def pooling(node: Node, step: Step) -> Step:
    """Integers are pooled as they are stored, so both sides must be quantised alike."""
    before, after = dequantiser(node, 0), quantiser(node)
    if not before or not after or (src := quantisation(before)) != quantisation(after):
        return step
    return step.having({"dtype": src.dtype} | src.keys("src") | _rounding(step))


def _user(node: Node) -> Node:
    if user := node.sole_user():
        return user
    raise ValueError("the result has other uses")


def _function(node: Node, before: Node, dst: Quantisation) -> Step:
    if node.kind in ACTIVATIONS:
        (step,) = stages_of(node, before)
        return step.having(dst.keys("dst") | (dst.stored(step.keys) if step.op == "clamp" else {}))
    if node.kind not in BINARY or node.is_taken:
        raise ValueError("it is no stage on integers")
    position = b_position(node, before)
    source = dequantiser(node, position)
    if source is None or (b := quantisation(source)).dtype != dst.dtype:
        raise ValueError("its b must have the output's dtype")
    return Step(BINARY[node.kind], {"b": b_shape(node, position)} | b.keys("b") | dst.keys("dst"))


def one_more(chain: Chain) -> Chain:
    """After integers: DequantizeLinear, one node, perhaps a Relu or Clip, and QuantizeLinear."""
    if chain.last.kind == "QuantizeLinear" and chain.nodes[-2].sole_user() is None:
        raise ValueError("the result is quantised again for other uses")
    before = _user(chain.last)
    if before.kind == "MaxPool":  # the one stage that ONNX has for integers
        return chain.then(stages_of(before, chain.last), before)
    a = quantisation(next(node for node in reversed(chain.nodes) if node.kind != "MaxPool"))
    if before.kind != "DequantizeLinear" or quantisation(before) != a:
        raise ValueError("the result is not read as it was written")
    body = [_user(before)]
    if (bound := body[0].sole_user()) and bound.kind in ("Relu", "Clip"):
        body.append(bound)
    after = quantiser(body[-1])
    if after is None or (dst := quantisation(after)).dtype != a.dtype:
        raise ValueError("every result in a chain has one dtype")
    if body[0].kind in POOLINGS and dst == a:
        steps = stages_of(body[0], before)
        chain = chain.having(_rounding(steps[0]))
    else:
        steps = [_function(body[0], before, dst)]
    if [node.kind for node in body] == ["Add", "Relu"]:
        steps = [Step("add_relu", steps[0].keys)]
    elif len(body) == 2:
        (clamp,) = stages_of(body[1], body[0])
        steps.append(
            Step("clamp", dst.stored({"clamp_min": 0} if clamp.op == "relu" else clamp.keys))
        )
    return chain.then(steps, before, *body, after)
