"""Batch norm with stored statistics, as stages: (x - mean) / sqrt(var + eps) * weight + bias."""

import math
from dataclasses import replace

import torch

from .._errors import Unsupported
from ._chain import Chain
from ._steps import Tensor
from ._trace import Node

BATCH_NORMS = (
    "native_batch_norm",
    "_native_batch_norm_legit_no_training",
    "cudnn_batch_norm",
    "miopen_batch_norm",
)
_TENSORS = ("running_mean", "running_var", "weight", "bias")


def _eps(node: Node) -> float:
    return float(node.args["eps" if "eps" in node.args else "epsilon"])


def then_batch_norm(chain: Chain, node: Node, folded: bool) -> Chain:
    """`folded` states it as x * scale + shift, which rounds other numbers."""
    if node.args.get("training"):
        raise Unsupported(
            "it normalises by the data's own statistics; for a batch norm, use eval()"
        )
    seen = tuple(node.value.shape)
    mean, var, weight, bias = (
        None if part is None else part.value.float().view(-1, *[1] * (len(seen) - 2))
        for part in map(node.args.get, _TENSORS)
    )
    assert mean is not None and var is not None
    deviation = torch.sqrt(var + _eps(node))
    stages = [("sub", mean), ("div", deviation), ("mul", weight), ("add", bias)]
    if folded:
        scale = 1 / deviation * (1 if weight is None else weight)
        shift = (0 if bias is None else bias.double()) - mean.double() * scale.double()
        stages = [("mul", scale), ("add", shift.float())]
    for name, b in stages:
        chain = chain if b is None else chain.then_with(name, b, seen)
    return replace(chain, norms=(*chain.norms, node))


def origins_of(node: Node) -> list[int | str | None]:
    return [part.origin for part in map(node.args.get, _TENSORS) if part]


def exact_statistics(node: Node) -> dict[int | str | None, Tensor]:
    """Values for its tensors, by origin, whose scale and shift are exact however they are made.

    In f32, variance + eps is a power of 4, and the scale is a power of 2. The variance either
    absorbs eps or, in every second channel, is so small that a kernel without eps is far off.
    """
    generator = torch.Generator().manual_seed(1)

    def integers(low: int, high: int) -> Tensor:
        channels = node.value.shape[1:2]
        return torch.randint(low, high + 1, channels, generator=generator, device="cpu").float()

    least = math.ceil(math.log(max(_eps(node) * 2**25, 1), 4))
    deviation = 2 ** (least + integers(0, 1))
    variance = deviation**2
    if _eps(node) > 0 and node.args["running_var"].value.dtype == torch.float32:
        deviation[::2] = 2.0 ** (math.floor(math.log(_eps(node), 4)) + 1)
        variance[::2] = deviation[::2] ** 2 - _eps(node)
    weight = deviation * 2 ** integers(-1, 1) * (2 * integers(0, 1) - 1)
    values = (integers(-32, 32) / 32, variance, weight, integers(-32, 32) / 32)
    parts = map(node.args.get, _TENSORS)
    return {part.origin: value for part, value in zip(parts, values, strict=True) if part}
