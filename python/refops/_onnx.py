"""The cases of an ONNX model. `onnx` is imported only when a model is."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._case import Case
from ._importing import refuse
from ._keywords import spell
from ._onnx_chains import readings
from ._onnx_graph import Node, Scope, subgraphs
from ._onnx_model import load
from ._onnx_nodes import REDUCTIONS
from ._onnx_stages import Chain

# Operators that are convolutions or poolings by their name, in any domain.
_OF_INTEREST = re.compile(r"Conv(?![a-z])|Convolution|[Pp]ool")


def _nodes(graph: Any, outer: Scope) -> Iterator[Node]:
    scope = outer.inside(graph)
    for proto in graph.node:
        yield Node(proto, scope)
        for body in subgraphs(proto):
            yield from _nodes(body, scope)


def _case_of(chain: Chain, shapes_of: dict[str, tuple[int, ...]]) -> Case:
    """Takes the chain's nodes, if refops accepts it and agrees on its output's shape."""
    case = Case(chain.line)
    if case.line not in shapes_of:
        shapes_of[case.line] = case.shape
    ours, theirs = shapes_of[case.line], chain.last.output_shape()
    if chain.drops_axes:
        reduced = chain.steps[-1].keys["axes"] or range(len(ours))
        ours = tuple(size for axis, size in enumerate(ours) if axis not in reduced)
    if ours != theirs:
        raise ValueError(f"ONNX's output is {spell(theirs)}, but '{case}' gives {spell(ours)}")
    for node in chain.nodes:
        node.take()
    return case


def _longest(chains: Sequence[Chain], shapes_of: dict[str, tuple[int, ...]]) -> Case:
    """The library says which stages it takes. Only the shortest chain's refusal is an error."""
    for chain in reversed(chains[1:]):
        with contextlib.suppress(ValueError):
            return _case_of(chain, shapes_of)
    return _case_of(chains[0], shapes_of)


def import_onnx(
    path: str | os.PathLike[str],
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    strict: bool = True,
    reductions: bool = False,
    quantised: bool = False,
    fuse: bool = False,
    folder: str | os.PathLike[str] | None = None,
) -> list[Case]:
    """The distinct convolutions and poolings of a model, in its order, with generated inputs.

    `shapes` fixes the inputs that have dynamic axes: {"image": (1, 3, 224, 224)}. Nodes that
    cannot be mapped are named in a ValueError or, with `strict=False`, in a warning.
    `reductions=True` adds ReduceSum, ReduceMean, ReduceMax and ReduceMin.
    `quantised=True` reads a node between DequantizeLinear and QuantizeLinear as the integer case.
    `fuse=True` makes a chain of each convolution and the stages that follow it.
    Scales and zero points that differ by channel are saved in `folder`; without one, the scales
    are generated round their median.
    """
    try:
        onnx = importlib.import_module("onnx")
    except ModuleNotFoundError as error:
        raise ImportError("refops.import_onnx needs onnx: pip install onnx") from error
    path = os.fspath(path)
    saved_in = None if folder is None else Path(folder).absolute()
    graph, scope = load(onnx, path, shapes or {}, quantised, saved_in)

    found: dict[Case, None] = {}
    shapes_of: dict[str, tuple[int, ...]] = {}
    refusals = []
    for node in _nodes(graph, scope):
        if node.is_taken:
            continue
        if _OF_INTEREST.search(node.proto.op_type) or (reductions and node.kind in REDUCTIONS):
            try:
                found[_longest(readings(node, quantised, fuse), shapes_of)] = None
            except ValueError as reason:
                refusals.append(f"\n  {node}: {reason}")
    if refusals:
        refuse(f"{path}: these nodes cannot be mapped to cases:", refusals, strict)
    elif not found:
        raise ValueError(f"{path}: the model has no convolution or pooling")
    return list(found)
