"""The C library and its structs, as include/refops/ and src/api/harness.h declare them."""

import ctypes
import os
from ctypes import POINTER, c_char, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path

from ._errors import Unsupported

MAX_RANK = 12
OK, MISMATCH, BAD_INPUT, TOO_LARGE, NO_MEMORY, IO_ERROR, BACKEND_ERROR, INTERNAL_ERROR = range(8)
UNSUPPORTED = 77
CASE_RESOLVED = 1
VERIFY_BITS = 1
REPRODUCIBLE, STRIDED = 1, 4
HARNESS_FIRST_RUN, HARNESS_ALL_RUNS = 1, 2

DTYPES = (
    *("", "f32", "f16", "bf16", "i8", "u8", "i32", "i64", "u16", "u32", "u64", "i16", "f64"),
    *("i4", "u4"),
    *("f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"),
)
ROLES = (
    *("src", "filter", "bias", "residual", "dst", "index"),
    *("dst_grad", "src_grad", "filter_grad", "a", "b"),
)
STAGE_ROLES = tuple(f"b{stage}" for stage in range(1, 9))  # the b of each stage of a chain


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1020))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("layout", c_char_p),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("reserved", c_int64 * 4),
    )


class Clamp(ctypes.Structure):
    _fields_ = (
        ("has_min", c_int),
        ("has_max", c_int),
        ("min", ctypes.c_double),
        ("max", ctypes.c_double),
    )


class Quant(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_float) for name in ("src_scale", "filter_scale", "dst_scale")),
        *((name, c_int32) for name in ("src_zero", "filter_zero", "dst_zero")),
        ("requant", c_int),
        ("filter_scales", POINTER(ctypes.c_float)),
        *((name, POINTER(c_int32)) for name in ("filter_zeros", "multipliers", "shifts")),
        ("reserved", c_int64 * 4),
    )


class ConvParams(ctypes.Structure):
    _fields_ = (
        *((name, c_int64 * 3) for name in ("stride", "dilation", "pad_begin", "pad_end")),
        ("padding", c_int),
        ("flip", c_int),
        ("groups", c_int64),
        ("act", c_int),
        ("clamp", Clamp),
        ("quant", Quant),
        ("alpha", ctypes.c_double),
        ("channels", c_int64),
        ("out_channels", c_int64),
        ("pad_mode", c_int),
        ("out_pad", c_int64 * 3),
        ("reserved", c_int64 * 9),
    )


class Axis(ctypes.Structure):
    _fields_ = tuple(
        (name, c_int64)
        for name in ("input", "output", "taps", "stride", "dilation", "pad_begin", "pad_end")
    )


class Geometry(ctypes.Structure):
    _fields_ = (
        ("spatial_rank", c_int),
        *((name, c_int64) for name in ("batch", "src_channels", "dst_channels", "groups")),
        ("conv", Axis * 3),
        ("pool", Axis * 3),
        ("reserved", c_int64 * 8),
    )


class Call(ctypes.Structure):
    _fields_ = (
        ("op", c_int),
        ("conv", POINTER(ConvParams)),
        *((name, c_void_p) for name in ("pool", "elemwise", "options")),
        *((role, POINTER(Tensor)) for role in ROLES),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("geometry", POINTER(Geometry)),
        ("then", c_void_p),
        ("reserved", c_int64 * 15),
    )


class Verdict(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("wrong", "held_to_value", "held_to_interval", "unjudged")),
        ("warning", c_int),
        ("report", c_char * 8192),
        ("reserved", c_int64 * 16),
    )


class SuiteParams(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("name", "text", "accepts", "allow")),
        ("seed", c_int64),
        ("count", c_int64),
        ("reserved", c_int64 * 8),
    )


class HarnessBuffer(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("tensor", POINTER(Tensor)),
        ("block", c_void_p),
        ("block_bytes", c_size_t),
    )


class HarnessCall(ctypes.Structure):
    _fields_ = (
        ("call", POINTER(Call)),
        *((name, c_char_p) for name in ("run", "line", "resolved_line")),
        ("buffers", POINTER(HarnessBuffer)),
        ("buffer_count", c_size_t),
    )


class HarnessParams(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("accepts", "allow", "runs")),
        ("attributes", c_uint),
        ("on_copies", c_int),
        ("read_slack", c_size_t),
        ("alignment", c_size_t),
    )


class HarnessOutcome(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("kind", "run", "summary", "details", "cause", "variant")),
        *((name, c_char_p) for name in ("excuses", "made", "declined")),
        ("is_extreme", c_int),
    )


Callback = ctypes.CFUNCTYPE(c_int, ctypes.py_object, c_void_p)  # refops_try_fn, refops_harness_fn

# The arguments of the functions that return a status, without their last: the error.
_FALLIBLE: dict[str, list[type]] = {
    "refops_case_parse": [c_char_p, c_char_p, POINTER(c_void_p)],
    "refops_case_bind": [c_void_p, c_char_p, POINTER(Tensor)],
    "refops_case_load": [c_void_p, c_void_p, POINTER(POINTER(Call))],
    "refops_case_text": [c_void_p, c_uint, POINTER(c_char_p)],
    "refops_compute": [POINTER(Call)],
    "refops_interval": [POINTER(Call), c_char_p, POINTER(Tensor), POINTER(Tensor)],
    "refops_verify": [POINTER(Call), c_uint, POINTER(Verdict)],
    "refops_suite_load": [POINTER(SuiteParams), POINTER(c_void_p)],
    "refops_suite_shrink": [c_void_p, c_size_t, Callback, ctypes.py_object],
    "refops_harness_open": [POINTER(HarnessParams), POINTER(c_void_p)],
    "refops_harness_run": [
        *(c_void_p, c_char_p, c_char_p, c_uint, Callback, ctypes.py_object),
        POINTER(HarnessOutcome),
    ],
}
_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    **{name: (c_int, [*arguments, POINTER(Error)]) for name, arguments in _FALLIBLE.items()},
    "refops_version": (c_char_p, []),
    "refops_case_free": (None, [c_void_p]),
    "refops_suite_count": (c_size_t, [c_void_p]),
    "refops_suite_refused": (c_size_t, [c_void_p]),
    "refops_suite_line": (c_char_p, [c_void_p, c_size_t]),
    "refops_suite_free": (None, [c_void_p]),
    "refops_harness_catch_faults": (None, [c_void_p, c_int]),
    "refops_harness_free": (None, [c_void_p]),
}

library = ctypes.CDLL(str(Path(__file__).with_name("librefops.so")))
for _name, (_result, _arguments) in _SIGNATURES.items():
    getattr(library, _name).restype = _result
    getattr(library, _name).argtypes = _arguments

_EXCEPTIONS = {
    NO_MEMORY: MemoryError,
    IO_ERROR: OSError,
    INTERNAL_ERROR: RuntimeError,
    UNSUPPORTED: Unsupported,
}


def call(function: str, *arguments: object) -> int:
    """Returns OK or MISMATCH, and raises for any other status."""
    error = Error()
    status: int = getattr(library, function)(*arguments, error)
    if status not in (OK, MISMATCH):
        raise _EXCEPTIONS.get(status, ValueError)(error.message.decode(errors="replace"))
    return status


def c_text(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character")
    return os.fsencode(text)


def optional_text(text: str | None) -> bytes | None:
    return None if text is None else c_text(text)
