"""A case with its tensors at hand: an operator and its stages, each a step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import torch

from .._errors import Unsupported
from .._importing import Keys, line_of
from .._judge import Verdict, judge_result, load, reference

Tensor: TypeAlias = Any

DTYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"}

# The key for each tensor's type, where that is not `dtype`.
_DTYPE_KEYS = {"filter": "filter_dtype", "bias": "bias_dtype", "b": "b_dtype"}


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    keys: Keys = field(default_factory=dict)
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def with_keys(self, keys: Keys) -> "Step":
        return Step(self.name, self.keys | keys, self.tensors)


def dtype_of(tensor: Tensor) -> str:
    if tensor.dtype not in DTYPES:
        raise Unsupported(
            f"it has {tensor.dtype}, and only float32, float16 and bfloat16 are taken"
        )
    return DTYPES[tensor.dtype]


def role_in_case(role: str, place: int) -> str:
    """The `b` of stage 2 is `b2`."""
    return f"{role}{place or ''}"


def operand(steps: Sequence[Step]) -> Tensor:
    """The first tensor, whose type is the case's."""
    return next(iter(steps[0].tensors.values()))


def tensors_of(steps: Sequence[Step]) -> dict[str, Tensor]:
    return {
        role_in_case(role, place): tensor
        for place, step in enumerate(steps)
        for role, tensor in step.tensors.items()
    }


def line_of_shapes(steps: Sequence[Step]) -> str:
    """A line that generates tensors like the steps' own."""
    dtype = dtype_of(operand(steps))
    parts = []
    for place, step in enumerate(steps):
        keys: Keys = {role: tuple(tensor.shape) for role, tensor in step.tensors.items()}
        if keys.pop("index", None):
            keys["saved_index"] = "auto"
        keys |= step.keys | ({} if place or dtype == "f32" else {"dtype": dtype})
        for role, key in _DTYPE_KEYS.items():
            if role in step.tensors and dtype_of(step.tensors[role]) != dtype:
                keys[key] = dtype_of(step.tensors[role])
        parts.append(line_of(step.name, keys))
    return " then ".join(parts)


def _line_of_keys(steps: Sequence[Step]) -> str:
    return " then ".join(line_of(step.name, step.keys) for step in steps)


def exact_value(steps: Sequence[Step]) -> Tensor:
    return reference(_line_of_keys(steps), **tensors_of(steps)).value


def same_values(a: Tensor, b: Tensor) -> Tensor:
    return (a == b) | (a.isnan() & b.isnan())


def accepts_only(steps: Sequence[Step], value: Tensor) -> bool:
    """Whether every right kernel gives this value, be it stored or kept in f32."""
    first, *stages = steps
    for dtype in {first.keys.get("dst_dtype", dtype_of(operand(steps))), "f32"}:
        line = _line_of_keys([first.with_keys({"dst_dtype": dtype}), *stages])
        _, lo, hi = reference(line, **tensors_of(steps))
        if not (same_values(lo, value) & same_values(hi, value)).all():
            return False
    return True


def judge(steps: Sequence[Step], got: Tensor | tuple[Tensor, Tensor]) -> tuple[Verdict, bool]:
    """The verdict on a right result, and whether it warns. A wrong one is an AssertionError."""
    try:
        return judge_result(load(_line_of_keys(steps), tensors_of(steps)), got)
    except AssertionError as error:
        report = str(error).rpartition("\n  case: ")[0] or str(error)
        raise AssertionError(f"{report}\n  case: {line_of_shapes(steps)}") from None
