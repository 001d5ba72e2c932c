"""What a reference module states on one set of inputs, and the verdict on a result for them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .._errors import Unsupported
from .._importing import Keys
from .._judge import Verdict
from .._keywords import spell
from ._parameters import state_of
from ._statement import state
from ._steps import DTYPES, Step, Tensor, accepts_only, exact_value, judge, operand, same_values
from ._trace import trace

Module = Callable[..., Any]

_TORCH_DTYPES = {name: dtype for dtype, name in DTYPES.items()}


def copies(inputs: Sequence[Any]) -> list[Any]:
    """With the same strides, for a module that may overwrite them."""
    return list(tree_map_only(torch.Tensor, lambda x: copy.deepcopy(x.detach()), list(inputs)))


def _judge_any(forms: Sequence[Sequence[Step]], dst: Tensor) -> tuple[Verdict, bool]:
    failures = []
    for steps in forms:
        try:
            return judge(steps, dst)
        except AssertionError as error:
            failures.append(error)
    raise failures[0]


class Expected:
    """It keeps copies of the tensors, so the modules' parameters may change afterwards."""

    def __init__(self, reference: Module, inputs: Sequence[Any], allow: Keys) -> None:
        torch.clear_autocast_cache()  # or the casts of parameters would not be seen
        nodes = trace(reference, copies(inputs), state_of(reference))
        self.result = nodes[-1].value
        origins = (node.origin for node in nodes if node.value.is_floating_point())
        self.names = [origin for origin in dict.fromkeys(origins) if isinstance(origin, str)]
        """Those of the parameters and buffers that the result depends on."""
        self.chain = state(nodes, allow)
        chains = [self.chain]
        if any(part.norms for part in self.chain.parts()):
            chains.append(state(nodes, allow, folded=True))
        self._forms = [chain.steps for chain in chains]
        self._intermediates = [part for chain in chains for part in chain.intermediates]

    def _as_dst(self, got: Any) -> Tensor:
        if not isinstance(got, torch.Tensor):
            raise AssertionError(f"FAIL: the candidate returned {type(got).__name__}, not a tensor")
        if (got.shape, got.dtype) != (self.result.shape, self.result.dtype):
            theirs, ours = (f"{spell(x.shape)} {spell(x.dtype)}" for x in (got, self.result))
            raise AssertionError(f"FAIL: the result is {theirs}, but the reference's is {ours}")
        steps = self.chain.steps
        dtype = _TORCH_DTYPES.get(steps[0].keys.get("dst_dtype", ""), operand(steps).dtype)
        return got.reshape(self.chain.shape).to(dtype).cpu()

    def accepts(self, got: Any) -> bool:
        try:
            _judge_any(self._forms, self._as_dst(got))
        except (AssertionError, Unsupported):
            return False
        return True

    def is_saturated(self) -> bool:
        """Whether the stages give the same result for another image."""
        first, *stages = self.chain.steps
        if not stages or "filter" not in first.tensors:
            return False
        other = replace(first, tensors=first.tensors | {"src": first.tensors["src"] / -2})
        return bool(torch.equal(exact_value(self.chain.steps), exact_value([other, *stages])))

    def judge(self, got: Any) -> tuple[Verdict, bool]:
        """Raises Unsupported if the data fix no intermediate, or the reference is as wrong."""
        dst = self._as_dst(got)
        for part in self._intermediates:
            if not accepts_only(part.chain.steps, part.value):
                raise Unsupported(
                    f"cannot state {part.reader}: it reads a computed tensor, "
                    "which a right kernel may round in several ways on this data"
                )
        try:
            return _judge_any(self._forms, dst)
        except AssertionError as error:
            if self.accepts(self.result):
                raise
            shared = same_values(dst, self._as_dst(self.result))
            try:
                _judge_any(
                    self._forms, torch.where(shared, exact_value(self.chain.steps).cpu(), dst)
                )
            except AssertionError:
                note = "note: the reference fails too, but with other values"
                raise AssertionError(f"{error}\n  {note}") from None
            raise Unsupported(
                f"the reference itself fails, and the candidate has the same wrong values\n{error}"
            ) from None
