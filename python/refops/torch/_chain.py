"""A case as it is built up from a trace, and how PyTorch's axes map to its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .._errors import Unsupported
from .._importing import Keys
from .._native import STAGE_ROLES
from ._steps import Step, Tensor, role_in_case
from ._trace import Node


@dataclass(frozen=True, eq=False)
class Intermediate:
    """A computed tensor that a case takes as given: a second convolution's image, or a `b`.

    That is sound only on data for which every right kernel computes these very values.
    """

    chain: "Chain"
    value: Tensor
    reader: str
    """The operator that takes it as given."""


@dataclass(frozen=True)
class Chain:
    """Its result has the elements of one node, in their order, but perhaps in another shape."""

    steps: tuple[Step, ...]
    shape: tuple[int, ...]
    origins: Mapping[str, int | str | None] = field(default_factory=dict)
    """For each of the case's tensors, the input or parameter that it is."""
    allowed: Keys = field(default_factory=dict)
    """What PyTorch's kernel for the first step may do."""
    norms: tuple[Node, ...] = ()
    """The batch norms among its stages."""
    intermediates: tuple[Intermediate, ...] = ()
    """All that it rests on, each after those that it rests on itself."""

    def parts(self) -> list["Chain"]:
        """Those of its intermediates, and then itself."""
        return [*(intermediate.chain for intermediate in self.intermediates), self]

    def reading(self, source: "Chain", node: Node, reader: Node) -> "Chain":
        """Records that `reader` takes `node`, the result of `source`, as given."""
        new = Intermediate(source, node.value.clone().reshape(source.shape), reader.name)
        each_once = dict.fromkeys([*self.intermediates, *source.intermediates, new])
        return replace(self, intermediates=tuple(each_once))

    def then(
        self, name: str, keys: Keys | None = None, shape: tuple[int, ...] | None = None
    ) -> "Chain":
        if len(self.steps) > len(STAGE_ROLES):
            raise Unsupported(f"a chain has at most {len(STAGE_ROLES)} stages")
        steps = (*self.steps, Step(name, keys or {}))
        return replace(self, steps=steps, shape=shape or self.shape)

    def then_with(
        self, name: str, b: Tensor, seen: tuple[int, ...], origin: int | str | None = None
    ) -> "Chain":
        """A stage whose `b` broadcasts to the result so far, which PyTorch holds as `seen`."""
        sizes = (1,) * (len(seen) - b.ndim) + tuple(b.shape)
        seen = (1,) * (b.ndim - len(seen)) + seen
        shape = [1] * len(self.shape)
        for axis, size in enumerate(sizes):
            if size > seen[axis]:
                raise Unsupported("its other operand enlarges the result")
            if size > 1:
                shape[self.axes(seen)[axis]] = size
        steps = (*self.then(name).steps[:-1], Step(name, {}, {"b": b.reshape(shape).clone()}))
        origins = {**self.origins, role_in_case("b", len(self.steps)): origin}
        return replace(self, steps=steps, origins=origins)

    def axes(self, seen: tuple[int, ...]) -> dict[int, int]:
        """The case's axis for each of `seen`, but perhaps not for those of size 1."""
        if seen == self.shape:
            return {axis: axis for axis in range(len(seen))}
        theirs, ours = ([i for i, n in enumerate(shape) if n != 1] for shape in (seen, self.shape))
        if [seen[axis] for axis in theirs] != [self.shape[axis] for axis in ours]:
            raise Unsupported("it follows a reshape that merges or splits axes")
        return dict(zip(theirs, ours, strict=True))
