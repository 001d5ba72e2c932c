"""The harness's guarded blocks of memory, as a kernel's arrays."""

import ctypes
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import PACKED, STORAGE, Array, Device, Host, numpy_dtype, torch_dtype, view_of

_PAGE = 4096  # a copy is aligned as its block is, up to the most that a kernel may ask for


class DeviceLost(Exception):
    """No input can be made. After an illegal access, CUDA refuses all later work."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        said = str(self.error).partition("\n")[0]
        return f"the device took no more arrays ({said})"


def is_on_host(device: Device) -> bool:
    return device is None or str(device).partition(":")[0] == "cpu"


class Block:
    """One tensor among its guard bytes, in the library's memory."""

    def __init__(self, buffer: _native.HarnessBuffer) -> None:
        self.name: str = buffer.name.decode()
        memory = (ctypes.c_char * buffer.block_bytes).from_address(buffer.block)
        self.bytes: NDArray[np.uint8] = np.frombuffer(memoryview(memory), np.uint8)
        self.tensor = tensor = buffer.tensor.contents
        self.start: int = tensor.data - buffer.block
        self.dtype = _native.DTYPES[tensor.dtype]
        self.shape = tuple(tensor.shape[: tensor.rank])
        self.strides = tuple(tensor.strides[: tensor.rank])

    def in_numpy(self, memory: NDArray[np.uint8], dtype: np.dtype[Any]) -> NDArray[Any]:
        strides = [step * dtype.itemsize for step in self.strides]
        return np.ndarray(self.shape, dtype, memory, self.start, strides)

    def in_torch(self, memory: Array) -> Array:
        """Its storage is its own, as a new tensor's is: no view, and no offset."""
        dtype = torch_dtype(self.dtype)
        last = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        start = memory.storage_offset() + self.start
        storage = memory.untyped_storage()[
            start : start + (last + 1) * STORAGE[self.dtype].itemsize
        ]
        return memory.new_empty(0, dtype=dtype).set_(storage, 0, self.shape, self.strides)

    def host(self) -> Host:
        return Host(self.in_numpy(self.bytes, STORAGE[self.dtype]), self.dtype)


class Placement:
    """For the runs of one case, which all get the same addresses.

    With `on_copies`, each block goes whole to memory that Python owns, and comes back after the
    call. That is the only way to a device, and it lets a kernel keep an array after its call.
    """

    def __init__(self, device: Device, on_copies: bool) -> None:
        self._device, self._on_copies = device, on_copies
        self._torch: Any = None if device is None else importlib.import_module("torch")
        self._copies: dict[str, Array] = {}
        self._lent: list[tuple[Array, Array]] = []

    def _copy_of(self, name: str, original: Array) -> Array:
        size = len(original)
        if len(self._copies.get(name, ())) != size:
            if self._torch:
                memory = self._torch.empty(size + _PAGE, dtype=original.dtype, device=self._device)
                start = -memory.data_ptr() % _PAGE
            else:
                memory = np.empty(size + _PAGE, np.uint8)
                start = -memory.ctypes.data % _PAGE
            self._copies[name] = memory[start : start + size]
        copy = self._copies[name]
        copy[...] = original
        self._lent.append((original, copy))
        return copy

    def _array(self, block: Block) -> Array:
        if block.dtype in PACKED.values():  # two to a byte in the block, and one for the kernel
            return view_of(block.tensor).export(self._device)
        memory = self._torch.from_numpy(block.bytes) if self._torch else block.bytes
        if self._on_copies:
            memory = self._copy_of(block.name, memory)
        if self._torch:
            return block.in_torch(memory)
        return block.in_numpy(memory, numpy_dtype(block.dtype))

    def lend(self, blocks: list[Block]) -> dict[str, Array]:
        self._lent = []
        try:
            return {block.name: self._array(block) for block in blocks}
        except RuntimeError as error:
            raise DeviceLost(error) from error

    def take_back(self) -> None:
        """This waits for the device's current stream, and so raises what went wrong there."""
        for original, copy in self._lent:
            original[...] = copy
