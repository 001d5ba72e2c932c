"""A case in the C library, with its tensors in memory."""

import ctypes
import os
import re
import weakref
from collections.abc import Mapping
from functools import cached_property

from . import _native
from ._arrays import Host, view_of

# A call has exactly one of these. Beside dst, an index is an output too.
_MAIN_OUTPUTS = ("dst", "src_grad", "filter_grad")


def split_chain(line: str) -> list[tuple[str, dict[str, str]]]:
    """The operator and keys of a line as the library prints it, and then those of each stage."""
    words = re.findall(r'(?:"[^"]*"|[^" ])+', line)
    parts: list[tuple[str, dict[str, str]]] = []
    for word in words:
        key, is_pair, value = word.partition("=")
        if is_pair:
            parts[-1][1][key] = value
        elif word != "then":
            parts.append((word, {}))
    return parts


def split_line(line: str) -> tuple[str, dict[str, str]]:
    return split_chain(line)[0]


class Parsed:
    def __init__(self, line: str) -> None:
        self.handle = ctypes.c_void_p()
        _native.call("refops_case_parse", _native.c_text(line), None, self.handle)
        weakref.finalize(self, _native.library.refops_case_free, self.handle)

    def text(self, flags: int = 0) -> str:
        text = ctypes.c_char_p()
        _native.call("refops_case_text", self.handle, flags, text)
        return os.fsdecode(text.value or b"")


class Resolved:
    """A call of the library, and its case with every default spelt out.

    What a passing verdict does not need is worked out on demand, as it costs more than a small one.
    """

    def __init__(self, call: _native.Call, resolved_line: str = "") -> None:
        self.call, self._line = call, resolved_line
        main = next(role for role in _MAIN_OUTPUTS if getattr(call, role))
        names = (main, "index") if main == "dst" and call.index else (main,)
        self.output_tensors = {name: getattr(call, name).contents for name in names}

    def _resolved_line(self) -> str:
        return self._line

    @cached_property
    def _parts(self) -> list[tuple[str, dict[str, str]]]:
        return split_chain(self._resolved_line())

    @property
    def op(self) -> str:
        return self._parts[0][0]

    @property
    def keys(self) -> dict[str, str]:
        return self._parts[0][1]

    @property
    def stages(self) -> list[tuple[str, dict[str, str]]]:
        return self._parts[1:]

    @cached_property
    def input_tensors(self) -> dict[str, _native.Tensor]:
        pointers = {role: getattr(self.call, role) for role in _native.ROLES}
        stage = self.call
        for role in _native.STAGE_ROLES[: len(self.stages)]:
            stage = _native.Call.from_address(stage.then)
            pointers[role] = stage.b
        return {
            role: to.contents
            for role, to in pointers.items()
            if to and role not in self.output_tensors
        }


class Loaded(Parsed, Resolved):
    """`call`, `inputs` and `outputs` point into memory that goes when this object does."""

    def __init__(self, line: str, arrays: Mapping[str, Host] | None = None) -> None:
        Parsed.__init__(self, line)
        self.bound = dict(arrays or {})
        for name, array in self.bound.items():
            _native.call("refops_case_bind", self.handle, _native.c_text(name), array.tensor())
        call = ctypes.POINTER(_native.Call)()
        _native.call("refops_case_load", self.handle, None, call)
        Resolved.__init__(self, call.contents)
        for role in self.output_tensors.keys() & self.bound.keys():
            raise TypeError(f"{role} is an output of {self.op}: pass it with the result")

    def _resolved_line(self) -> str:
        return self.text(_native.CASE_RESOLVED)

    @cached_property
    def inputs(self) -> dict[str, Host]:
        return {role: view_of(tensor) for role, tensor in self.input_tensors.items()}

    @cached_property
    def outputs(self) -> dict[str, Host]:
        return {name: view_of(tensor) for name, tensor in self.output_tensors.items()}

    @property
    def generated(self) -> list[str]:
        """The inputs for which no array was passed. A stage's number is none of them."""
        constants = {role for role in _native.STAGE_ROLES if role in self.inputs}
        constants = {role for role in constants if self.inputs[role].bits.ndim == 0}
        return [name for name in self.inputs if name not in self.bound.keys() | constants]
