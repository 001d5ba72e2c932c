"""States a trace as one case, or names the first operator that no case can state."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch

from .._errors import Unsupported
from .._importing import Keys
from ._allowances import allowances, with_allowances
from ._batch_norm import BATCH_NORMS, then_batch_norm
from ._chain import Chain
from ._dispatch import Arguments
from ._idioms import idiom_of, inner_nodes
from ._layers import CONVOLUTIONS, POOLINGS, batched, convolution, per_axis, pooling_keys
from ._stages import STAGES
from ._steps import DTYPES, Step, dtype_of, operand
from ._trace import Node

_PADS = ("pad", "constant_pad_nd")


def _values(args: Arguments) -> Arguments:
    return {name: part.value if isinstance(part, Node) else part for name, part in args.items()}


def _start(step: Step, shape: Sequence[int], args: Arguments, **given: Node | None) -> Chain:
    origins = {role: node.origin for role, node in given.items() if node}
    copies = {role: tensor.clone() for role, tensor in step.tensors.items()}
    allowed = allowances(step, args)
    return Chain((replace(step, tensors=copies),), tuple(shape), origins, allowed)


def _padding_keys(pad: Node, conv: Node) -> Keys:
    """F.pad lists both sides of the last axis first."""
    rank, mode = conv.value.ndim - 2, pad.args.get("mode", "constant")
    cells = [*pad.args["pad"], *[0] * (2 * rank - len(pad.args["pad"]))]
    own = per_axis(conv.args["padding"], rank)
    if conv.args["transposed"] or any(cells[2 * rank :]) or min(cells) < 0:
        raise Unsupported("only the spatial axes of a plain convolution can be padded before it")
    if pad.args.get("value") or (mode != "constant" and any(own)):
        raise Unsupported("its padding is neither all zeros nor all of one mode")
    before, after = (cells[side : 2 * rank : 2][::-1] for side in (0, 1))
    return {
        "pad": tuple(map(sum, zip(before, own, strict=True))),
        "pad_end": tuple(map(sum, zip(after, own, strict=True))),
        "pad_mode": None if mode == "constant" else mode,
    }


def _before_padding(node: Node) -> tuple[Node, Node] | None:
    """The given tensor and the pad that made this node, which autocast may have cast since."""
    pad = node.args["self"] if node.name == "_to_copy" else node
    if pad.name not in _PADS or not pad.args["self"].is_given:
        return None
    src = pad.args["self"]
    return replace(src, value=src.value.to(node.value.dtype)), pad


def _convolution(node: Node, chains: Mapping[Node, Chain]) -> Chain:
    src, weight, bias = (node.args[name] for name in ("input", "weight", "bias"))
    keys: Keys = {}
    if padded := _before_padding(src):
        src, keys = padded[0], _padding_keys(padded[1], node)
    step = convolution(_values(node.args) | {"input": src.value}).with_keys(keys)
    chain = _start(step, node.value.shape, _values(node.args), src=src, filter=weight, bias=bias)
    return _reading(chain, node, [src, weight, bias], chains)


def _pooling(node: Node) -> Chain:
    op, _, rank = POOLINGS[node.name]
    src, keys = node.args["self"], pooling_keys(node.name, node.args, node.value.shape)
    step = Step(op, keys, {"src": batched(src.value, rank)})
    return _start(step, batched(node.value, rank).shape, {}, src=src)


def _absorbed_by(node: Node) -> set[Node]:
    """The earlier nodes that are stated together with this one, and not by themselves."""
    if node.name in CONVOLUTIONS and (padded := _before_padding(node.args["input"])):
        return {node.args["input"], padded[1]}
    idiom = idiom_of(node)
    return inner_nodes(node, idiom[1]) if idiom else set()


def _chain_of(node: Node, chains: Mapping[Node, Chain]) -> Chain:
    if node.is_given:
        dtype_of(node.value)
        step = Step("elemwise", {"fn": "identity"}, {"a": node.value})
        return _start(step, node.value.shape, {}, a=node)
    if node not in chains:
        raise Unsupported(f"it reads {node.name}, which is a part of another stage")
    return chains[node]


def _reading(
    chain: Chain, node: Node, operands: Sequence[Node | None], chains: Mapping[Node, Chain]
) -> Chain:
    """The chain has taken these operands of the node as given, and some may be computed."""
    for part in operands:
        if part and not part.is_given:
            chain = chain.reading(_chain_of(part, chains), part, node)
    return chain


def _continued(node: Node, chains: Mapping[Node, Chain]) -> Node:
    """The operand whose chain a stage continues: the one with the most behind it."""
    return max(
        node.parents,
        key=lambda x: (not x.is_given, x.reads_inputs, len(chains[x].steps) if x in chains else 0),
    )


def _extend(node: Node, chains: Mapping[Node, Chain], folded: bool) -> Chain:
    """The chain that ends at this node, from those of the nodes before it."""
    if node.name in CONVOLUTIONS:
        return _convolution(node, chains)
    if node.name in POOLINGS and node.args["self"].is_given:
        return _pooling(node)
    if node.name in ("bernoulli", "native_dropout"):
        raise Unsupported("it draws random numbers; for a dropout, use eval()")
    if node.name not in (*STAGES, *BATCH_NORMS):
        raise Unsupported("no stage computes it")
    if not node.reads_inputs:
        raise Unsupported("it computes with parameters alone, and a case takes those as given")
    if idiom := idiom_of(node):
        return _chain_of(idiom[1], chains).then(idiom[0])
    x = _continued(node, chains)
    if node.name in BATCH_NORMS:
        if x is not node.args["input"] or not all(part.is_given for part in node.parents[1:]):
            raise Unsupported("its statistics are computed")
        return then_batch_norm(_chain_of(x, chains), node, folded)
    chain = STAGES[node.name](_chain_of(x, chains), x, node)
    if x.is_given and chain.steps[-1].name == "reduce":  # it needs no identity before it
        identity, reduction = chain.steps
        return replace(chain, steps=(replace(reduction, tensors=identity.tensors),))
    others = list(node.parents)
    others.remove(x)  # only once, as x * x reads it as `b` too
    return _reading(chain, node, others, chains)


def _narrowest(nodes: Sequence[Node]) -> str:
    """A chain has one type, and its interval holds f32 between stages too."""
    narrow = {node.value.dtype for node in nodes if not node.is_given} - {torch.float32}
    if len(narrow) > 1:
        raise Unsupported("cannot state a reference that computes in both float16 and bfloat16")
    return DTYPES[narrow.pop() if narrow else torch.float32]


def _completed(chain: Chain, dtype: str, allow: Keys) -> Chain:
    keys = chain.allowed | allow
    if dtype != dtype_of(operand(chain.steps)):
        keys["dst_dtype"] = dtype
    return replace(chain, steps=with_allowances(chain.steps, keys))


def state(nodes: Sequence[Node], allow: Keys, folded: bool = False) -> Chain:
    """`folded` says how batch norms are stated."""
    if not nodes[-1].reads_inputs or nodes[-1].is_given:
        raise Unsupported("the reference runs no operator of PyTorch's on its inputs")
    absorbed = set[Node]().union(*map(_absorbed_by, nodes))
    chains: dict[Node, Chain] = {}
    for node in nodes:
        if node.is_given or node in absorbed:
            continue
        try:
            chains[node] = _extend(node, chains, folded)
            dtype_of(node.value)
        except Unsupported as reason:
            raise Unsupported(f"cannot state {node.name}: {reason}") from None
    chain, dtype = chains[nodes[-1]], _narrowest(nodes)
    intermediates = tuple(
        replace(part, chain=_completed(part.chain, dtype, allow)) for part in chain.intermediates
    )
    return replace(_completed(chain, dtype, allow), intermediates=intermediates)
