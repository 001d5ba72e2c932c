"""The parameters and buffers of two modules: which correspond, and changing them for a while."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from ._steps import Tensor


def state_of(module: Any) -> dict[str, Tensor]:
    """A plain function has none. Tensors that are sparse or packed by oneDNN are left alone."""
    module = getattr(module, "__self__", module)  # as of model.forward
    if not isinstance(module, torch.nn.Module):
        return {}
    return {
        name.replace("_orig_mod.", ""): tensor  # torch.compile's
        for name, tensor in (*module.named_parameters(), *module.named_buffers())
        if tensor.layout == torch.strided and not tensor.is_meta
    }


def is_neutral(tensor: Tensor) -> bool:
    """A kernel that ignores such a bias or scale gives the right result."""
    return bool((tensor == 0).all() or (tensor == 1).all())


def _same_values(a: Tensor, b: Tensor) -> bool:
    if a.dtype != b.dtype or a.numel() != b.numel():
        return False
    return bool(torch.equal(a.flatten(), b.flatten().to(a.device)))


def counterparts(ours: Mapping[str, Tensor], theirs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """For each of ours, the one of theirs with the same values. Names decide among several."""
    found = {}
    for name, tensor in ours.items():
        rivals, equals = (
            [other for other in state if _same_values(tensor, state[other])]
            for state in (ours, theirs)
        )
        for ending in ("", "." + name.rpartition(".")[2]):
            own, matches = ([n for n in ns if f".{n}".endswith(ending)] for ns in (rivals, equals))
            if len(own) == len(matches) == 1:
                found[name] = theirs[matches[0]]
        if name in equals:
            found[name] = theirs[name]
    return found


def differing(ours: Mapping[str, Tensor], theirs: Mapping[str, Tensor]) -> list[str]:
    return [name for name in ours if name in theirs and not _same_values(ours[name], theirs[name])]


def overwrite(tensor: Tensor, values: Tensor) -> None:
    with torch.inference_mode(tensor.is_inference()), torch.no_grad():
        tensor.copy_(values.reshape(tensor.shape))
    torch.clear_autocast_cache()  # it holds casts of the old values


@contextmanager
def restored(tensors: Iterable[Tensor]) -> Iterator[None]:
    """Whatever happens inside, they have their values again afterwards."""
    saved = [(tensor, tensor.detach().clone()) for tensor in tensors]
    try:
        yield
    finally:
        for tensor, values in saved:
            if not torch.equal(tensor, values):
                overwrite(tensor, values)


@contextmanager
def filled(tensor: Tensor, number: float) -> Iterator[None]:
    with restored([tensor]):
        overwrite(tensor, torch.full_like(tensor, number))
        yield
