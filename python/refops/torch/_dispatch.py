"""Sees each operator that PyTorch runs, below autograd and autocast."""

import traceback
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch.utils._python_dispatch import TorchDispatchMode

Arguments: TypeAlias = dict[str, Any]
"""Those of one call, by their names in the operator's schema, with its defaults filled in."""

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_COMPILE_WRAPPER = ("torch._dynamo.eval_frame", "compile_wrapper")


def name_of(operator: Any) -> str:
    """`relu` for aten::relu and aten::relu_. Operators of other libraries keep their prefix."""
    return str(operator._schema.name).removeprefix("aten::").removesuffix("_")


def arguments_of(operator: Any, args: Sequence[Any], kwargs: Arguments) -> Arguments:
    defaults = {formal.name: formal.default_value for formal in operator._schema.arguments}
    return defaults | dict(zip(defaults, args, strict=False)) | kwargs


def eagerly() -> Any:
    """A context for an Observer. torch.compile would skip what it meets under one, for good."""
    return torch.compiler.set_stance("force_eager")


def is_in_compiled_code() -> bool:
    """Whether a caller is a function or module that torch.compile has wrapped."""
    return any(
        (frame.f_globals.get("__name__"), frame.f_code.co_name) == _COMPILE_WRAPPER
        for frame, _ in traceback.walk_stack(None)
    )


class Observer(TorchDispatchMode):  # type: ignore[misc]
    def run(self, operator: Any, args: Sequence[Any], kwargs: Arguments) -> Any:
        """Must call the operator, and return its result."""
        raise NotImplementedError

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Arguments | None = None
    ) -> Any:
        # Autograd takes conv2d and its like apart, except under inference_mode.
        if (
            operator.namespace == "aten"
            and torch._C._dispatch_has_kernel(operator.name())
            and torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), _COMPOSITE)
            and not operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CPU)
        ):
            with self:
                return operator._op_dk(_COMPOSITE, *args, **(kwargs or {}))
        return self.run(operator, args, kwargs or {})
