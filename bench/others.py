"""Work beyond the forward f32 layers, each beside the same shapes in PyTorch's float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from layers import LAYERS, Conv, sizes_text
from torch.nn import functional, grad

OPTIONS = [
    "dtype=f16",
    "dtype=bf16",
    "dtype=i8",
    "bias=auto act=relu",
    "data=ties",
    "data=special",
    "math=sequential",
]


@dataclass(frozen=True)
class Other:
    name: str
    case: str
    peer: Callable[[], object]


def normal(*sizes: int) -> torch.Tensor:
    return torch.randn(sizes, dtype=torch.float64)


def conv_variants(layer: Conv, batch: int) -> Iterator[Other]:
    src, weights = normal(batch, layer.channels, *layer.image), normal(*layer.filter_shape)
    geometry = (layer.stride, layer.kernel // 2, 1, layer.groups)
    forward = partial(functional.conv2d, src, weights, None, *geometry)
    dst_grad, case = forward(), layer.case(batch)
    for options in OPTIONS:
        yield Other(f"{layer.name}, {options}", f"{case} {options}", forward)

    last_src, last_weights = (
        x.contiguous(memory_format=torch.channels_last) for x in (src, weights)
    )
    yield Other(
        f"{layer.name}, nhwc",
        layer.case(batch, channels_last=True),
        partial(functional.conv2d, last_src, last_weights, None, *geometry),
    )
    yield Other(
        f"{layer.name}, backward data",
        case.replace("conv", "conv_backward_data"),
        partial(grad.conv2d_input, src.shape, weights, dst_grad, *geometry),
    )
    yield Other(
        f"{layer.name}, backward filter",
        case.replace("conv", "conv_backward_filter"),
        partial(grad.conv2d_weight, src, weights.shape, dst_grad, *geometry),
    )
    yield Other(
        f"{layer.name}, convpool",
        f"{case.replace('conv', 'convpool')} act=relu pool_window=2",
        lambda: functional.max_pool2d(forward().relu_(), 2),
    )


def gradient(
    pool: Callable[[torch.Tensor], torch.Tensor], src: torch.Tensor, *, with_forward: bool
) -> Callable[[], object]:
    leaf = src.clone().requires_grad_()
    dst = pool(leaf)
    dst_grad = torch.randn_like(dst)
    return lambda: torch.autograd.grad(
        pool(leaf) if with_forward else dst, leaf, dst_grad, retain_graph=True
    )


def pools_and_activations(batch: int) -> Iterator[Other]:
    src = normal(batch, 64, 56, 56)
    shape = sizes_text(*src.shape)
    maximum = partial(functional.max_pool2d, kernel_size=3, stride=2, padding=1)
    average = partial(
        functional.avg_pool2d, kernel_size=3, stride=2, padding=1, count_include_pad=False
    )
    window = f"src={shape} window=3 stride=2 pad=1"
    for options in ["data=ties", "data=special"]:
        yield Other(f"max, {options}", f"pool {window} {options}", partial(maximum, src))
    for options, pool in [
        ("mode=max", maximum),
        ("data=ties ties=any", maximum),
        ("mode=avg_exclude_pad", average),
    ]:
        # refops is given no saved index, so both have to find the maxima.
        peer = gradient(pool, src, with_forward=pool is maximum)
        yield Other(f"pool_backward, {options}", f"pool_backward {window} {options}", peer)
    activations: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
        "relu": torch.relu,
        "sigmoid": torch.sigmoid,
        "tanh": torch.tanh,
        "hswish": functional.hardswish,
    }
    for name, function in activations.items():
        yield Other(name, f"elemwise a={shape} fn={name}", partial(function, src))


def others(batch: int) -> Iterator[Other]:
    for layer in LAYERS:
        yield from conv_variants(layer, batch)
    yield from pools_and_activations(batch)
