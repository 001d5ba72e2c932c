"""Runs a module, and records which operators its result came from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._errors import Unsupported
from ._dispatch import Arguments, Observer, arguments_of, eagerly, name_of
from ._steps import Tensor

# With the views, these only move, convert or make up values.
_COPIES = ("clone", "_to_copy", "_unsafe_view", "flip", "repeat", "lift_fresh_copy")
_CONSTANTS = ("empty", "zeros", "ones", "full", "scalar_tensor")


@dataclass(eq=False)
class Node:
    """A tensor, and the call that made it. In `args`, tensors are nodes too."""

    name: str
    args: Arguments
    value: Tensor
    is_given: bool = False
    """Whether it is an input, a parameter or a constant, perhaps viewed, copied or cast."""
    origin: int | str | None = None
    """For a given one: its place among the inputs, or its name in the module."""
    reads_inputs: bool = False
    parents: list["Node"] = field(default_factory=list)


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for part in value:
            yield from _flatten(part)
    else:
        yield value


def _place(tensor: Tensor) -> tuple[int, Any]:
    """Its storage, and how it lies there. Nodes keep every storage alive, so none is reused."""
    if tensor.layout != torch.strided:
        raise Unsupported(f"the reference uses a tensor of layout {tensor.layout}")
    view = (tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype)
    return tensor.untyped_storage()._cdata, view


class _Recorder(Observer):
    def __init__(self, given: Mapping[int | str, Tensor]) -> None:
        super().__init__()
        self.nodes: list[Node] = []
        self.escapes: list[Node] = []  # numbers that Python took from the inputs
        self._views: dict[int, dict[Any, Node]] = defaultdict(dict)
        self._unwritten: dict[int, list[Node]] = defaultdict(list)
        for origin, tensor in given.items():
            self._add(Node("", {}, tensor.detach(), True, origin, isinstance(origin, int)))

    def _add(self, node: Node) -> Node:
        storage, view = _place(node.value)
        self._views[storage][view] = node
        self.nodes.append(node)
        self._unwritten[storage].append(node)
        return node

    def node_of(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.node_of(part) for part in value]
        if not isinstance(value, torch.Tensor):
            return value
        storage, view = _place(value)
        return self._views[storage].get(view) or self._add(Node("", {}, value.detach(), True))

    def record(self, name: str, args: Arguments, result: Any, only_moves: bool = False) -> None:
        parents = [part for part in _flatten(list(args.values())) if isinstance(part, Node)]
        is_given = only_moves and all(parent.is_given for parent in parents)
        origin = parents[0].origin if is_given and parents else None
        reads_inputs = any(parent.reads_inputs for parent in parents)
        for place, part in enumerate(_flatten(result)):
            if isinstance(part, torch.Tensor):
                label = f"{name}'s result {place}" if place else name
                self._add(Node(label, args, part.detach(), is_given, origin, reads_inputs, parents))
            elif reads_inputs and name in ("_local_scalar_dense", "equal"):
                self.escapes.append(parents[0])

    def _overwrite(self, name: str, args: Arguments, written: Tensor) -> None:
        """Before a write: nodes keep their values, and the views are no longer theirs."""
        storage, _ = _place(written)
        for node in self._unwritten.pop(storage, ()):
            node.value = node.value.clone()
        operands = [part for part in args.values() if isinstance(part, Node)]
        for view, node in self._views[storage].items():
            stale = Node(f"{name} into a view", {}, node.value, parents=[node, *operands])
            stale.reads_inputs = any(parent.reads_inputs for parent in stale.parents)
            self._views[storage][view] = stale
            self.nodes.append(stale)

    def run(self, operator: Any, args: Sequence[Any], kwargs: Arguments) -> Any:
        name, tensors = name_of(operator), arguments_of(operator, args, kwargs)
        nodes = {key: self.node_of(value) for key, value in tensors.items()}
        is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
        for formal in operator._schema.arguments:
            if formal.alias_info and formal.alias_info.is_write and not is_view:
                for written in _flatten(tensors[formal.name]):
                    if isinstance(written, torch.Tensor):
                        self._overwrite(name, nodes, written)
        result = operator(*args, **kwargs)
        if name.removeprefix("new_").removesuffix("_like") in _CONSTANTS:
            self.record(name, {}, result, only_moves=True)
        else:
            nodes.pop("out", None)
            self.record(name, nodes, result, is_view or name in _COPIES)
        return result


class _WholePads(TorchFunctionMode):  # type: ignore[misc]
    """Records F.pad as one call, since the dispatcher sees a circular one as many copies."""

    def __init__(self, recorder: _Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Arguments | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if function is torch.nn.functional.pad:
            named = dict(zip(("self", "pad"), args, strict=False)) | (kwargs or {})
            with torch._C._DisableTorchDispatch():
                named["self"] = self.recorder.node_of(named["self"])
                self.recorder.record("pad", named, result)
        return result


def trace(
    module: Callable[..., Any], inputs: Sequence[Any], state: Mapping[str, Tensor]
) -> list[Node]:
    """The nodes that the result depends on, in the order in which they ran. The result is last."""
    given: dict[int | str, Tensor] = {name: tensor for name, tensor in state.items()}
    given |= {place: part for place, part in enumerate(inputs) if isinstance(part, torch.Tensor)}
    recorder = _Recorder(given)
    with eagerly(), _WholePads(recorder), recorder:
        result = module(*inputs)
    if not isinstance(result, torch.Tensor):
        raise Unsupported(f"the reference returns {type(result).__name__}, and not one tensor")
    if recorder.escapes:
        raise Unsupported(
            f"cannot state item() of {recorder.escapes[0].name or 'an input'}: what the reference "
            "does next may depend on the data"
        )
    needed = {recorder.node_of(result)}
    for node in reversed(recorder.nodes):
        if node in needed:
            needed.update(node.parents)
    return [node for node in recorder.nodes if node in needed]
