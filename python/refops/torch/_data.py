"""Generated values for the inputs and parameters that a chain reads."""

from collections.abc import Sequence
from typing import TypeAlias

import torch

from .._case import Case
from ._batch_norm import exact_statistics
from ._chain import Chain
from ._steps import Step, Tensor, line_of_shapes, role_in_case

Values: TypeAlias = dict[int | str | None, Tensor]
"""By origin: a place among the inputs, or a name in the module."""

_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1}
_UNSTRIDED = dict.fromkeys(("stride", "pad", "out_pad"))


def _by_role(steps: Sequence[Step], data: str) -> dict[str, Tensor]:
    line = line_of_shapes([steps[0].with_keys({"data": data}), *steps[1:]])
    return dict(Case(line, torch_device="cpu").inputs)


def _for_intermediate(steps: Sequence[Step], data: str) -> dict[str, Tensor]:
    """Values on which the result is likely to have just one right value."""
    tensors, first = _by_role(steps, data), steps[0]
    if data == "special":  # in the image alone, since an infinite weight may skip padding or not
        image = next(iter(first.tensors))
        return _by_role(steps, "exact") | {image: tensors[image]}
    if data == "wide":
        if first.name == "conv_transpose":  # with a stride, some sums get over three products
            tensors |= _by_role([first.with_keys(_UNSTRIDED)], data)
        for place, step in enumerate(steps):  # the first result leaves no bit for a stage
            if step.name in _NEUTRAL and (role := role_in_case("b", place)) in tensors:
                tensors[role] = torch.full_like(tensors[role], _NEUTRAL[step.name])
    return tensors


def generate(chain: Chain, data: str) -> Values:
    """Where two tensors have one origin, the first decides."""
    values: Values = {}
    for part in chain.parts():
        tensors = (_by_role if part is chain else _for_intermediate)(part.steps, data)
        for role, origin in part.origins.items():
            values.setdefault(origin, tensors[role])
        for norm in part.norms:
            values |= exact_statistics(norm)
    return values
