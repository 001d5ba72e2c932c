"""Layers of two pretrained networks, cut down to about 1,500 outputs, for own_data.py.

The weights are timm/resnet18.a1_in1k (Wightman, Touvron and Jegou, "ResNet strikes back") and
facebook/wav2vec2-base-960h (Baevski, Zhou, Mohamed and Auli, "wav2vec 2.0"). The photographs are
scikit-image's.
"""

import random
from collections.abc import Iterator

import resnet18
import skimage.data
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from own_data_layers import DATA, FILTER, FORWARD, Layer, vary
from safetensors.torch import load_file
from torch import Tensor


def forward(name: str, x: Tensor, w: Tensor, stride: int, pad: tuple[int, int]) -> Layer:
    rows, columns = (8, 8) if x.shape[2] > 1 else (1, 64)
    x, w = x[:1, :, : rows * stride, : columns * stride].contiguous(), w[:24]
    shape = tuple(F.conv2d(x, w, None, stride, pad).shape)
    return Layer(f"{name} {FORWARD}", FORWARD, x, w, shape, stride, pad)


def resnet_layers() -> Iterator[Layer]:
    """The gradients are those of the loss for eight pictures, with loss scaling."""
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    names = ("chelsea", "coffee", "astronaut", "rocket")
    images = torch.cat([resnet18.photograph(getattr(skimage.data, name)()) for name in names])
    images = torch.cat([images, images.flip(3)]).requires_grad_()
    scores, layers = resnet18.run_network(weights, images)
    loss = 256 * F.cross_entropy(scores, torch.arange(len(images)))
    gradients = torch.autograd.grad(loss, [y for *_, y in layers])
    for (name, stride, pad, x, w, _), dy in zip(layers, gradients, strict=True):
        x, pads, side = x.detach(), (pad, pad), min(8, x.shape[2])
        yield forward(name, x, w, stride, pads)
        corner, part = dy[:1, :, : side // stride, : side // stride], w[:, :24].contiguous()
        shape = (1, part.shape[1], side, side)
        yield Layer(f"{name} {DATA}", DATA, corner.contiguous(), part, shape, stride, pads)
        filters = 24 if dy[:, 0].numel() < 8000 else 2
        x, dy = x[:, : 64 // w[0, 0].numel() + 1].contiguous(), dy[:, :filters].contiguous()
        shape = (filters, x.shape[1], *w.shape[2:])
        yield Layer(f"{name} {FILTER}", FILTER, x, dy, shape, stride, pads)


def wav2vec2_layers() -> Iterator[Layer]:
    """The feature encoder, on two seconds of a synthetic gliding vowel in noise."""
    weights = load_file(hf_hub_download("facebook/wav2vec2-base-960h", "model.safetensors"))
    time, harmonic = torch.arange(32000) / 16000, torch.arange(1, 30)[:, None]
    x = (torch.sin(2 * torch.pi * harmonic * (110 + 25 * time) * time) / harmonic).sum(0)
    x = (x * torch.sin(9 * time) ** 2 + torch.randn(32000) / 50).view(1, 1, 1, -1)
    for index, stride in enumerate((5, 2, 2, 2, 2, 2, 2)):
        prefix = f"wav2vec2.feature_extractor.conv_layers.{index}"
        w = weights[f"{prefix}.conv.weight"][:, :, None]
        yield forward(f"wav2vec2.{index}", x, w, stride, (0, 0))
        x = F.conv2d(x, w, None, stride)
        if index == 0:
            x = F.group_norm(
                x, 512, *(weights[f"{prefix}.layer_norm.{n}"] for n in ("weight", "bias"))
            )
        x = F.gelu(x)


def real_layers(seed: int) -> Iterator[Layer]:
    torch.manual_seed(seed)
    rng = random.Random(seed)
    return (vary(layer, rng) for layer in (*resnet_layers(), *wav2vec2_layers()))
