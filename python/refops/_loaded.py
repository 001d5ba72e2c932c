"""A case in the C library, with its tensors in memory."""

import ctypes
import os
import re
import weakref
from collections.abc import Mapping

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
    """A call of the library, and its case with every default spelt out."""

    def __init__(self, call: _native.Call, resolved_line: str) -> None:
        self.call = call
        (self.op, self.keys), *self.stages = split_chain(resolved_line)
        pointers = {role: getattr(call, role) for role in _native.ROLES}
        stage = call
        for role in _native.STAGE_ROLES[: len(self.stages)]:
            stage = _native.Call.from_address(stage.then)
            pointers[role] = stage.b
        self.input_tensors = {role: to.contents for role, to in pointers.items() if to}
        (main,) = (role for role in _MAIN_OUTPUTS if role in self.input_tensors)
        self.output_tensors = {main: self.input_tensors.pop(main)}
        if main == "dst" and "index" in self.input_tensors:
            self.output_tensors["index"] = self.input_tensors.pop("index")


class Loaded(Parsed, Resolved):
    """`call`, `inputs` and `outputs` point into memory that goes when this object does."""

    def __init__(self, line: str, arrays: Mapping[str, Host] | None = None) -> None:
        Parsed.__init__(self, line)
        self.bound = dict(arrays or {})
        for name, array in self.bound.items():
            _native.call("refops_case_bind", self.handle, _native.c_text(name), array.tensor())
        call = ctypes.POINTER(_native.Call)()
        _native.call("refops_case_load", self.handle, None, call)
        Resolved.__init__(self, call.contents, self.text(_native.CASE_RESOLVED))
        self.inputs = {role: view_of(tensor) for role, tensor in self.input_tensors.items()}
        self.outputs = {role: view_of(tensor) for role, tensor in self.output_tensors.items()}
        for role in self.outputs.keys() & self.bound.keys():
            raise TypeError(f"{role} is an output of {self.op}: pass it with the result")

    @property
    def generated(self) -> list[str]:
        """The inputs for which no array was passed. A stage's number is none of them."""
        constants = {role for role in _native.STAGE_ROLES if role in self.inputs}
        constants = {role for role in constants if self.inputs[role].bits.ndim == 0}
        return [name for name in self.inputs if name not in self.bound.keys() | constants]
