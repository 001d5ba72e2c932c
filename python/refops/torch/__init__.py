"""Judges kernels inside PyTorch: a module against its reference, or all that a model runs.

docs/reference/pytorch.md is the manual.
"""

from ._module import check_module
from ._watch import watch

__all__ = ["check_module", "watch"]
