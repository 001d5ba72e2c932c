"""Which layer of a model is running, in the forward pass and in the backward one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

_NO_MODULE = "(no module)"


class LayerNames:
    def __init__(self) -> None:
        self._paths: dict[Any, str] = {}
        self._running: list[str] = []
        self._by_autograd_node: dict[int, str] = {}

    def _enter(self, module: Any, _inputs: Any) -> None:
        if module not in self._paths:
            root = ".".join([*self._running[-1:], type(module).__name__])
            for path, part in module.named_modules(prefix=root):
                self._paths.setdefault(part, path)
        self._running.append(self._paths[module])

    def _leave(self, _module: Any, _inputs: Any, _output: Any) -> None:
        del self._running[-1:]

    @contextmanager
    def following(self) -> Iterator[None]:
        with (
            register_module_forward_pre_hook(self._enter),
            register_module_forward_hook(self._leave, always_call=True),
        ):
            yield

    def current(self) -> str:
        """Call it at the dispatcher, where autograd has just numbered the operator's node."""
        node = torch._C._current_autograd_node()
        if node is not None and not self._running:
            return self._by_autograd_node.get(node._sequence_nr(), _NO_MODULE)
        name = self._running[-1] if self._running else _NO_MODULE
        # An operator that needs no gradient makes no node, and must not rename the last one.
        self._by_autograd_node.setdefault(torch.autograd._get_sequence_nr() - 1, name)
        return name
