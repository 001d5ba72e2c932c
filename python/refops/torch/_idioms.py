"""Activations that a module spells out, such as x * sigmoid(x). Each is one stage."""

from typing import Any

from ._trace import Node

# A pattern is X, a number, or an operator with its arguments in the schema's order.
X = "x"
_PLUS_3 = ("add", X, 3, 1)
_IDIOMS = [
    ("silu", ("mul", X, ("sigmoid", X))),
    ("mish", ("mul", X, ("tanh", ("softplus", X, 1, 20)))),
    ("hswish", ("mul", X, ("hardsigmoid", X))),
    ("hswish", ("mul", X, ("clamp", ("div", _PLUS_3, 6), 0, 1))),
    ("hswish", ("mul", X, ("div", ("clamp", _PLUS_3, 0, 6), 6))),
    ("hswish", ("div", ("mul", X, ("clamp", _PLUS_3, 0, 6)), 6)),
]


def _matches(pattern: Any, value: Any) -> list[Node] | None:
    """The node at each X, or None."""
    if not isinstance(value, Node):
        return [] if pattern == value else None
    if pattern == X:
        return [value]
    name = "clamp" if value.name == "hardtanh" else value.name  # as relu6 is
    args = list(value.args.values())
    if not isinstance(pattern, tuple) or name != pattern[0] or len(args) != len(pattern) - 1:
        return None
    for order in [args, args[::-1]] if name == "mul" else [args]:
        found = [_matches(*pair) for pair in zip(pattern[1:], order, strict=True)]
        nodes = [node for part in found for node in part or ()]
        if None not in found and len(set(nodes)) <= 1:
            return nodes
    return None


def idiom_of(node: Node) -> tuple[str, Node] | None:
    """The function that ends at this node, and its argument."""
    for name, pattern in _IDIOMS:
        if nodes := _matches(pattern, node):
            return name, nodes[0]
    return None


def inner_nodes(node: Node, x: Node) -> set[Node]:
    """Those between an idiom's argument and its last node."""
    parents = [parent for parent in node.parents if parent is not x]
    return set(parents).union(*(inner_nodes(parent, x) for parent in parents))
