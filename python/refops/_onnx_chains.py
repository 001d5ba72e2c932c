"""The cases that may start at an ONNX node."""

import contextlib

from . import _onnx_quantised as quantised
from ._onnx_graph import Node
from ._onnx_nodes import MAPPINGS, POOLINGS, forward
from ._onnx_stages import Chain, grown


def _quantised_convolution(node: Node, weights: Node, fuse: bool) -> list[Chain]:
    alone = quantised.convolution(node, weights)
    on_reals = [alone, *grown(alone)]
    # An activation before the QuantizeLinear is part of the convolution, and no stage.
    for chain in on_reals[:2]:
        if (whole := quantised.stored(chain)) and len(whole.steps) == 1:
            may_grow = fuse and quantised.is_integer(whole)
            return [whole, *(grown(whole, quantised.one_more) if may_grow else ())]
    if not fuse:
        return [alone]
    with contextlib.suppress(ValueError):  # the chain then ends before the QuantizeLinear
        if whole := quantised.stored(on_reals[-1]):
            return [*on_reals, whole]
    return on_reals


def readings(node: Node, as_integers: bool, fuse: bool) -> list[Chain]:
    """Each holds more nodes than the one before. ValueError says why there is none."""
    if node.kind not in MAPPINGS:
        raise ValueError("refops has no such operator")
    is_float_convolution = node.kind in ("Conv", "ConvTranspose")
    if as_integers and is_float_convolution and (weights := quantised.dequantiser(node, 1)):
        return _quantised_convolution(node, weights, fuse)
    step = MAPPINGS[node.kind](node)
    if as_integers and node.kind in POOLINGS:
        step = quantised.pooling(node, step)
    alone = Chain((step,), (node,))
    if fuse and is_float_convolution:
        return [alone, *grown(Chain((forward(node),), (node,)))]
    if fuse and node.kind == "QLinearConv":
        return [alone, *grown(alone, quantised.one_more)]
    return [alone]
