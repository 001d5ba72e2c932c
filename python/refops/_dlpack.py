"""Any library's array, through DLPack.

NumPy takes the array over. It refuses bf16 and fp8, so those are first relabelled as their bits.
"""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

# From dlpack.h: DLDeviceType, and DLDataTypeCode with the bits of an element.
_CPU, _UNSIGNED = 1, 1
_READ_BY_NUMPY = (_CPU, 3, 11, 13)  # and CUDA's and ROCm's pinned memory, and CUDA's managed
_FOREIGN = {
    (4, 16): "bf16",
    (10, 8): "f8e4m3",
    (11, 8): "f8e4m3fnuz",
    (12, 8): "f8e5m2",
    (13, 8): "f8e5m2fnuz",
}


class _TensorHead(ctypes.Structure):
    """The start of a DLTensor, and so of the DLManagedTensor in a capsule."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def from_dlpack(value: Any) -> tuple[NDArray[Any], str | None]:
    """The array, and its dtype if it holds only the bits of that. Its library copies one that is
    on a device."""
    if value.__dlpack_device__()[0] in _READ_BY_NUMPY:
        capsule = value.__dlpack__()
    else:
        capsule = value.__dlpack__(dl_device=(_CPU, 0))
    head = _TensorHead.from_address(_capsule_pointer(capsule, b"dltensor"))
    code, dtype = head.code, _FOREIGN.get((head.code, head.bits))
    relabelled: Any = SimpleNamespace(
        __dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (_CPU, 0)
    )
    head.code = _UNSIGNED if dtype else code
    try:
        return np.from_dlpack(relabelled), dtype
    finally:
        head.code = code
