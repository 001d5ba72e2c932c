"""The operators that may follow a convolution or a pooling, as stages."""

import math
from collections.abc import Callable
from functools import partial

from .._errors import Unsupported
from .._importing import Keys
from ._chain import Chain
from ._layers import POOLINGS, pooling_keys
from ._steps import dtype_of
from ._trace import Node

# Takes the chain so far, its result as PyTorch holds it, and the call that reads that.
Stage = Callable[[Chain, Node, Node], Chain]

# What leaves an axis as it is, in each per-axis key of a pooling. `out` keeps the axis's size.
_UNPOOLED = {"window": 1, "stride": 1, "dilation": 1, "pad": 0}


def _require(node: Node, **defaults: object) -> None:
    for name, default in defaults.items():
        if node.args.get(name, default) != default:
            raise Unsupported(f"it has {name}={node.args[name]}")


def _function(name: str, chain: Chain, x: Node, node: Node) -> Chain:
    _require(node, decimals=0)
    return chain.then(name)


def _gelu(chain: Chain, x: Node, node: Node) -> Chain:
    return chain.then("gelu_tanh" if node.args["approximate"] == "tanh" else "gelu")


def _softplus(chain: Chain, x: Node, node: Node) -> Chain:
    _require(node, beta=1, threshold=20)  # past 20, x is softplus(x) to within f32's rounding
    return chain.then("softplus")


def _leaky_relu(chain: Chain, x: Node, node: Node) -> Chain:
    slope = node.args["negative_slope"]
    if 2**-40 <= slope <= 4096:  # the range of alpha
        return chain.then("leaky_relu", {"alpha": slope})
    return chain.then("prelu", {"b": float(slope)})


def _elu(chain: Chain, x: Node, node: Node) -> Chain:
    _require(node, scale=1, input_scale=1)
    return chain.then("elu", {"alpha": node.args["alpha"]})


def _with_operand(name: str, chain: Chain, x: Node, b: Node | float) -> Chain:
    if not isinstance(b, Node):
        return chain.then(name, {"b": float(b)})
    value = b.value if b.value.is_floating_point() else b.value.float()
    if b.is_given and b.origin is None and value.numel() == 1:
        return chain.then(name, {"b": value.item()})
    dtype_of(value)
    return chain.then_with(name, value, tuple(x.value.shape), b.origin)


def _clamp(chain: Chain, x: Node, node: Node) -> Chain:
    low, high = (node.args.get(end, node.args.get(f"{end}_val")) for end in ("min", "max"))
    if isinstance(low, Node) or isinstance(high, Node):
        if x is not node.args["self"]:
            raise Unsupported("the result so far is one of its bounds")
        chain = chain if low is None else _with_operand("max", chain, x, low)
        return chain if high is None else _with_operand("min", chain, x, high)
    low, high = None if low == -math.inf else low, None if high == math.inf else high
    if low is None and high is None:
        return chain
    return chain.then("clamp", {"clamp_min": low, "clamp_max": high})


def _binary(name: str, chain: Chain, x: Node, node: Node) -> Chain:
    _require(node, alpha=1, rounding_mode=None)
    first, second = list(node.args.values())[:2]
    if node.name == "rsub":
        first, second = second, first
    if first is x:
        return _with_operand(name, chain, x, second)
    if name == "sub":  # b - x = -x + b, with the same roundings
        return _with_operand("add", chain.then("mul", {"b": -1.0}), x, first)
    if name in ("div", "prelu"):
        raise Unsupported("the result so far is its second operand")
    return _with_operand(name, chain, x, first)


def _reduce(fn: str, chain: Chain, x: Node, node: Node) -> Chain:
    seen, dims = tuple(x.value.shape), node.args.get("dim")
    dims = [dims] if isinstance(dims, int) else dims
    if dims and seen:
        axes = sorted(chain.axes(seen)[dim % len(seen)] for dim in dims if seen[dim] > 1)
    else:
        axes = list(range(len(chain.shape)))
    if not axes:
        return chain
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(chain.shape))
    return chain.then("reduce", {"fn": fn, "axes": tuple(axes)}, shape)


def _pool(chain: Chain, x: Node, node: Node) -> Chain:
    op, _, rank = POOLINGS[node.name]
    seen, shape = tuple(x.value.shape), list(chain.shape)
    theirs = pooling_keys(node.name, node.args, node.value.shape)
    per_axis = {key: value for key, value in theirs.items() if isinstance(value, tuple)}
    ours = {key: [_UNPOOLED.get(key, size) for size in shape[2:]] for key in per_axis}
    for place, their_axis in enumerate(range(len(seen) - rank, len(seen))):
        axis = chain.axes(seen).get(their_axis, 0)
        if axis >= 2:
            shape[axis] = node.value.shape[their_axis]
            for key, values in per_axis.items():
                ours[key][axis - 2] = values[place]
        elif any(
            values[place] != _UNPOOLED.get(key, seen[their_axis])
            for key, values in per_axis.items()
        ):
            raise Unsupported("it pools an axis that is not a spatial one of the result so far")
    keys: Keys = theirs | {key: tuple(values) for key, values in ours.items()}
    return chain.then(op, keys, tuple(shape))


def _same_values(chain: Chain, x: Node, node: Node) -> Chain:
    """A copy, a cast or a reshape. `Chain.axes` deals with the shape where a stage needs it."""
    if node.value.numel() != x.value.numel():
        raise Unsupported("it changes the number of elements")
    if node.name == "view" and node.value.dtype != x.value.dtype:
        raise Unsupported("it reads the bits as another type")
    return chain


def _as_strided(chain: Chain, x: Node, node: Node) -> Chain:
    """PyTorch marks a global average as channels_last by changing the strides of unit axes."""
    before, after = (
        [pair for pair in zip(tensor.shape, tensor.stride(), strict=True) if pair[0] != 1]
        for tensor in (x.value, node.value)
    )
    if before != after or x.value.storage_offset() != node.value.storage_offset():
        raise Unsupported("it moves elements")
    return chain


STAGES: dict[str, Stage] = {
    **{
        name: partial(_function, name)
        for name in ("relu", "sigmoid", "tanh", "hardsigmoid", "silu", "mish", "round")
    },
    "hardswish": partial(_function, "hswish"),
    "gelu": _gelu,
    "softplus": _softplus,
    "leaky_relu": _leaky_relu,
    "elu": _elu,
    "neg": lambda chain, x, node: chain.then("mul", {"b": -1.0}),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "hardtanh"), _clamp),
    **{name: partial(_binary, name) for name in ("add", "sub", "mul", "div")},
    "rsub": partial(_binary, "sub"),
    "maximum": partial(_binary, "max"),
    "minimum": partial(_binary, "min"),
    "_prelu_kernel": partial(_binary, "prelu"),
    **{name: partial(_reduce, name) for name in ("sum", "mean", "max", "min")},
    "amax": partial(_reduce, "max"),
    "amin": partial(_reduce, "min"),
    **dict.fromkeys(POOLINGS, _pool),
    **dict.fromkeys(("view", "_unsafe_view", "_reshape_alias", "expand"), _same_values),
    **dict.fromkeys(("squeeze", "unsqueeze", "select", "slice"), _same_values),
    **dict.fromkeys(("clone", "detach", "alias", "_to_copy"), _same_values),
    **dict.fromkeys(("as_strided", "permute", "transpose"), _as_strided),
}
