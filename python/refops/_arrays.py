"""Between users' arrays (NumPy, ml_dtypes, PyTorch, DLPack) and the library's tensors.

Values cross as bits and are never converted. Neither ml_dtypes nor torch is required.
"""

import ctypes
import importlib
import importlib.util
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dlpack import from_dlpack

Array: TypeAlias = Any
"""A NumPy array, a torch.Tensor or, where refops only reads it, any array with DLPack."""

Device: TypeAlias = Any
"""A torch.device or its name; None stands for NumPy."""

# The types that NumPy lacks: the integer that holds their bits, and their name in both ml_dtypes
# and torch.
AS_BITS = {
    "bf16": ("u2", "bfloat16"),
    "f8e4m3": ("u1", "float8_e4m3fn"),
    "f8e5m2": ("u1", "float8_e5m2"),
    "f8e4m3fnuz": ("u1", "float8_e4m3fnuz"),
    "f8e5m2fnuz": ("u1", "float8_e5m2fnuz"),
}

# The library holds these two to a byte, and an array one. By their names in ml_dtypes.
PACKED = {"int4": "i4", "uint4": "u4"}
_PACKED_NAMES = frozenset(PACKED.values())
_NUMBERS = {name: number for number, name in enumerate(_native.DTYPES)}

STORAGE: dict[str, np.dtype[Any]] = {
    name: np.dtype(AS_BITS[name][0] if name in AS_BITS else f"{name[0]}{int(name[1:]) // 8 or 1}")
    for name in _native.DTYPES[1:]
}
_NAMES = {
    storage: name for name, storage in STORAGE.items() if name not in (*AS_BITS, *PACKED.values())
}
# np.load gives a saved bfloat16 array back as plain 2-byte void.
_FOREIGN_NAMES = {foreign: name for name, (_, foreign) in AS_BITS.items()} | {"void16": "bf16"}


@dataclass(frozen=True)
class Host:
    """An array in host memory. It is dense, unless to_host was allowed to leave it strided."""

    bits: NDArray[Any]
    dtype: str
    is_borrowed: bool = False  # the library reads the user's own memory

    @cached_property
    def _nibbles(self) -> NDArray[Any]:
        nibbles = np.pad(self.bits.ravel().view(np.uint8) & 15, (0, self.bits.size % 2))
        return np.asarray(nibbles[::2] | nibbles[1::2] << 4)

    def tensor(self) -> _native.Tensor:
        """Valid while this object lives."""
        bits = self.bits
        memory = self._nibbles if self.dtype in _PACKED_NAMES else bits
        tensor = _native.Tensor(memory.ctypes.data, _NUMBERS[self.dtype], bits.ndim)
        tensor.shape[: bits.ndim] = bits.shape
        if not memory.flags.c_contiguous:
            tensor.strides[: bits.ndim] = [step // bits.itemsize for step in bits.strides]
        return tensor

    def copy(self) -> "Host":
        return Host(self.bits.copy(), self.dtype)

    def export(self, device: Device) -> Array:
        """A copy, as a torch tensor on `device`, or else for NumPy."""
        bits = self.bits.copy()
        if device is None:
            return bits.view(numpy_dtype(self.dtype))
        tensor = importlib.import_module("torch").from_numpy(
            bits.view(f"i{bits.itemsize}") if self.dtype in AS_BITS else bits
        )
        return tensor.view(torch_dtype(self.dtype)).to(device)


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """Without ml_dtypes, a type that NumPy lacks is given as its bits."""
    if dtype in AS_BITS and importlib.util.find_spec("ml_dtypes"):
        foreign: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), AS_BITS[dtype][1])
        return np.dtype(foreign)
    return STORAGE[dtype]


@cache
def torch_dtype(dtype: str) -> Any:
    name = AS_BITS[dtype][1] if dtype in AS_BITS else STORAGE[dtype].name
    return getattr(importlib.import_module("torch"), name)


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _from_torch(name: str, tensor: Array) -> tuple[NDArray[Any], str | None]:
    """The array, and its dtype if the array holds only its bits."""
    torch = sys.modules["torch"]
    if tensor.is_quantized:
        raise TypeError(f"{name}: pass tensor.int_repr(), with the scale and zero point as keys")
    dtype = _FOREIGN_NAMES.get(str(tensor.dtype).removeprefix("torch."))
    if dtype or tensor.requires_grad or not tensor.is_cpu or tensor.is_neg():
        # cpu() waits for the work queued on the device's current stream.
        tensor = tensor.detach().cpu().resolve_neg()
    if dtype:
        tensor = tensor.view(getattr(torch, f"int{8 * STORAGE[dtype].itemsize}"))
    try:
        return tensor.numpy(), dtype
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def to_numpy(name: str, value: Array) -> tuple[NDArray[Any], str | None]:
    """The array, and its dtype if NumPy lacks that. It is a view where it can be."""
    if is_torch(value):
        return _from_torch(name, value)
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        try:
            return from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            # DLPack cannot state every array that converts itself, such as one on several devices.
            if not hasattr(value, "__array__"):
                raise TypeError(f"{name}: {error}") from error
    array = np.asarray(value)
    is_own = array.dtype in _NAMES  # which is quicker to ask than its name
    return array, None if is_own or array.dtype.fields else _FOREIGN_NAMES.get(array.dtype.name)


def may_repeat(shape: Sequence[int], strides: Sequence[int], element: int) -> bool:
    """Whether two elements may have one address, as in a broadcast."""
    reach = element
    for step, size in sorted((abs(t), n) for t, n in zip(strides, shape, strict=True) if n > 1):
        if step < reach:
            return True
        reach += step * (size - 1)
    return False


def _has_plain_strides(array: NDArray[Any]) -> bool:
    """Those of an image or a filter that is permuted or sliced."""
    return (
        array.ndim > 2
        and all(step % array.itemsize == 0 for step in array.strides)
        and not may_repeat(array.shape, array.strides, array.itemsize)
    )


def to_host(name: str, value: Array, strided: bool = False) -> Host:
    """Copies only what is on a device, in the other byte order, or not dense unless `strided`."""
    array, dtype = to_numpy(name, value)
    is_borrowed = array is value or (is_torch(value) and value.is_cpu and not value.is_neg())
    if dtype:
        array = array.view(STORAGE[dtype])
    stays = array.flags.c_contiguous or (strided and _has_plain_strides(array))
    if stays and array.dtype in _NAMES and array.ndim <= _native.MAX_RANK:
        return Host(array, dtype or _NAMES[array.dtype], is_borrowed)
    if not dtype and (dtype := PACKED.get(array.dtype.name)):
        array = array.astype(STORAGE[dtype])
    storage = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    if storage not in _NAMES:
        is_array = hasattr(value, "dtype") or hasattr(value, "__dlpack__")
        held = f"dtype {array.dtype}" if is_array else type(value).__name__
        raise TypeError(
            f"{name}: refops takes arrays of f32, f16, bf16, fp8 or integers, not {held}"
        )
    if array.ndim > _native.MAX_RANK:
        raise ValueError(f"{name}: it has {array.ndim} axes; the most is {_native.MAX_RANK}")
    return Host(np.asarray(array, storage, order="C"), dtype or _NAMES[storage])


def view_of(tensor: _native.Tensor) -> Host:
    """The memory of a tensor. Only a packed one is copied."""
    dtype = _native.DTYPES[tensor.dtype]
    shape = tuple(tensor.shape[: tensor.rank])
    if dtype in PACKED.values():
        count = math.prod(shape)
        pairs = np.frombuffer(ctypes.string_at(tensor.data, (count + 1) // 2), STORAGE[dtype])
        nibbles = np.stack([pairs << 4 >> 4, pairs >> 4], axis=1)
        return Host(nibbles.ravel()[:count].reshape(shape), dtype)
    size = STORAGE[dtype].itemsize
    strides = [step * size for step in tensor.strides[: tensor.rank]]
    reaches = [step * (count - 1) for step, count in zip(strides, shape, strict=True)]
    start = -sum(reach for reach in reaches if reach < 0)
    length = sum(map(abs, reaches)) + size if any(strides) else math.prod(shape) * size
    memory = memoryview((ctypes.c_char * length).from_address(tensor.data - start))
    steps = strides if any(strides) else None
    return Host(np.ndarray(shape, STORAGE[dtype], memory, start, steps), dtype)
