"""Exact references and proven intervals for convolution and pooling kernels.

refops.assert_close("conv pad=1", y, src=x, filter=w)

All arithmetic is the C library's. docs/reference/python.md is the manual.
"""

from . import _native
from ._case import Case, Output
from ._check import CheckFailed, Failure, Summary, check
from ._errors import SuspectResultWarning, Unsupported
from ._judge import Reference, Verdict, assert_close, reference
from ._kernel import assert_kernel
from ._onnx import import_onnx
from ._suite import cases
from ._tflite import import_tflite

__version__: str = _native.library.refops_version().decode()

__all__ = [
    "Case",
    "CheckFailed",
    "Failure",
    "Output",
    "Reference",
    "Summary",
    "SuspectResultWarning",
    "Unsupported",
    "Verdict",
    "assert_close",
    "assert_kernel",
    "cases",
    "check",
    "import_onnx",
    "import_tflite",
    "reference",
]
