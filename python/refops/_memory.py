"""Where a user's array lies in memory, and new arrays that are laid out like it."""

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import AS_BITS, PACKED, Array, Host, is_torch, may_repeat, numpy_dtype, to_numpy


def _addresses(value: Array) -> tuple[str, NDArray[Any]] | None:
    """The device, and an array with the same addresses, which must never be read."""
    if not is_torch(value):
        return "cpu", to_numpy("an array", value)[0]
    try:
        address = value.data_ptr()
    except RuntimeError:  # a subclass that only wraps other tensors
        return None
    if not address:
        return None
    interface = {
        "version": 3,
        "data": (address, True),
        "typestr": f"|V{value.element_size()}",
        "shape": tuple(value.shape),
        "strides": tuple(step * value.element_size() for step in value.stride()),
    }
    return str(value.device), np.asarray(SimpleNamespace(__array_interface__=interface))


def share_memory(a: Array, b: Array) -> bool:
    """Whether they have a byte in common. Views that only interleave have none."""
    first, second = _addresses(a), _addresses(b)
    if first is None or second is None or first[0] != second[0]:
        return False
    return bool(np.shares_memory(first[1], second[1]))


def _torch_like(host: Host, model: Array) -> Array:
    values = host.export(model.device)
    if values.element_size() == model.element_size() and not model.is_floating_point():
        values = values.view(model.dtype)  # perhaps the bits of a bf16
    if may_repeat(model.shape, model.stride(), 1):
        tensor = values.to(model.dtype)
    else:
        tensor = sys.modules["torch"].empty_strided(
            model.shape, model.stride(), dtype=model.dtype, device=model.device
        )
        tensor.copy_(values)
    return tensor.requires_grad_(model.requires_grad)


def _numpy_like(host: Host, model: NDArray[Any]) -> NDArray[Any]:
    values = host.bits
    if host.dtype in PACKED.values():
        values = values.astype(model.dtype)
    elif values.itemsize == model.itemsize:
        values = values.view(model.dtype if model.dtype.isnative else model.dtype.newbyteorder())
    elif host.dtype == "bf16":
        values = (values.astype(np.uint32) << 16).view(np.float32)
    elif host.dtype in AS_BITS:
        values = host.export(None)
    if may_repeat(model.shape, model.strides, model.itemsize):
        return values.astype(model.dtype)
    reaches = [step * (size - 1) for step, size in zip(model.strides, model.shape, strict=True)]
    memory = np.zeros(sum(map(abs, reaches)) + model.itemsize, np.uint8)
    start = -sum(reach for reach in reaches if reach < 0)
    array: NDArray[Any] = np.ndarray(model.shape, model.dtype, memory.data, start, model.strides)
    array[...] = values
    return array


def laid_like(host: Host, model: Array) -> Array:
    """A copy of `host` with the model's dtype, strides and device. A broadcast becomes dense."""
    if is_torch(model):
        return _torch_like(host, model)
    array, dtype = to_numpy("an array", model)
    if dtype and array.dtype.kind == "u":  # its bits, from DLPack
        array = array.view(numpy_dtype(dtype))
    return _numpy_like(host, array)
