"""Between users' arrays (NumPy, ml_dtypes, PyTorch) and the library's tensors.

Values cross as bits and are never converted. Neither ml_dtypes nor torch is required.
"""

import ctypes
import importlib
import importlib.util
import math
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

Array: TypeAlias = Any
"""A NumPy array or a torch.Tensor."""

Device: TypeAlias = Any
"""A torch.device or its name; None stands for NumPy."""

# NumPy has no bf16, so its bits are kept as uint16.
STORAGE: dict[str, np.dtype[Any]] = {
    name: np.dtype("u2" if name == "bf16" else f"{name[0]}{int(name[1:]) // 8}")
    for name in _native.DTYPES[1:]
}
_NAMES = {storage: name for name, storage in STORAGE.items() if name != "bf16"}


@dataclass(frozen=True)
class Host:
    """A dense array in host memory."""

    bits: NDArray[Any]
    dtype: str

    def tensor(self) -> _native.Tensor:
        """Valid while `bits` lives."""
        dtype = _native.DTYPES.index(self.dtype)
        tensor = _native.Tensor(data=self.bits.ctypes.data, dtype=dtype, rank=self.bits.ndim)
        tensor.shape[: self.bits.ndim] = self.bits.shape
        return tensor

    def copy(self) -> "Host":
        return Host(self.bits.copy(), self.dtype)

    def export(self, device: Device) -> Array:
        """A copy, as a torch tensor on `device`, or else for NumPy."""
        bits = self.bits.copy()
        is_bf16 = self.dtype == "bf16"
        if device is not None:
            torch = importlib.import_module("torch")
            tensor = torch.from_numpy(bits.view(np.int16) if is_bf16 else bits)
            return (tensor.view(torch.bfloat16) if is_bf16 else tensor).to(device)
        if is_bf16 and importlib.util.find_spec("ml_dtypes"):
            return bits.view(importlib.import_module("ml_dtypes").bfloat16)
        return bits


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _from_torch(name: str, tensor: Array) -> tuple[NDArray[Any], bool]:
    torch = sys.modules["torch"]
    if tensor.is_quantized:
        raise TypeError(f"{name}: pass tensor.int_repr(), with the scale and zero point as keys")
    # cpu() waits for the work queued on the device's current stream.
    tensor = tensor.detach().cpu().resolve_neg()
    is_bf16 = tensor.dtype == torch.bfloat16
    try:
        return (tensor.view(torch.int16) if is_bf16 else tensor).numpy(), is_bf16
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def to_host(name: str, value: Array) -> Host:
    """Copies only what is on a device, not dense, or in the other byte order."""
    if is_torch(value):
        array, is_bf16 = _from_torch(name, value)
    else:
        array = np.asarray(value)
        # np.load gives a saved ml_dtypes array back as plain 2-byte void.
        is_bf16 = array.dtype.name == "bfloat16" or array.dtype == np.dtype("V2")
    if is_bf16:
        array = array.view(np.uint16)
    storage = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    if storage not in _NAMES:
        held = f"dtype {array.dtype}" if hasattr(value, "dtype") else type(value).__name__
        raise TypeError(f"{name}: refops takes arrays of f32, f16, bf16 or integers, not {held}")
    if array.ndim > _native.MAX_RANK:
        raise ValueError(f"{name}: it has {array.ndim} axes; the most is {_native.MAX_RANK}")
    return Host(np.asarray(array, storage, order="C"), "bf16" if is_bf16 else _NAMES[storage])


def view_of(tensor: _native.Tensor) -> Host:
    """The memory of a dense tensor, not a copy."""
    dtype = _native.DTYPES[tensor.dtype]
    shape = tuple(tensor.shape[: tensor.rank])
    memory = (ctypes.c_char * (math.prod(shape) * STORAGE[dtype].itemsize)).from_address(
        tensor.data
    )
    return Host(np.frombuffer(memoryview(memory), STORAGE[dtype]).reshape(shape), dtype)
