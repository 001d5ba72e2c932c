"""The problems of own_data.py: convolutions on synthetic data, and on that of real networks."""

import dataclasses
import itertools
import math
import random
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

FORWARD, DATA, FILTER = OPS = ("conv", "conv_backward_data", "conv_backward_filter")
OPERANDS = {FORWARD: ("src", "filter"), DATA: ("dst_grad", "filter"), FILTER: ("src", "dst_grad")}
DTYPES = (torch.float32, torch.float16, torch.float32, torch.bfloat16)
STAGES = (
    *((), (), ("bias",), ("relu",), ("bias", "relu"), ("bias", "residual", "relu")),
    *(("residual",), ("bias", "clamp"), ("bias", "hswish"), ("tanh",), ("bias", "sigmoid")),
    *(("bias", "relu", "max"), ("bias", "avg"), ("hswish", "max")),
)
ACTIVATIONS = {"relu": F.relu, "hswish": F.hardswish, "tanh": F.tanh, "sigmoid": F.sigmoid}
POOLS = {"max": F.max_pool2d, "avg": F.avg_pool2d}
CLAMP = (-0.5, 1.0)


@dataclasses.dataclass
class Layer:
    """A 2-D convolution of `a` and `b`, named by OPERANDS, whose result has `shape`."""

    name: str
    op: str
    a: Tensor
    b: Tensor
    shape: tuple[int, ...]
    stride: int
    pad: tuple[int, int]
    stages: tuple[str, ...] = ()
    bias: Tensor | None = None
    residual: Tensor | None = None

    @property
    def terms(self) -> int:
        return self.b.numel() // self.b.shape[self.op != FORWARD]

    def case(self) -> tuple[str, dict[str, object]]:
        """The arguments of refops.assert_close."""
        op, keys = self.op, dict(zip(OPERANDS[self.op], (self.a, self.b), strict=True))
        keys |= {"stride": self.stride, "pad": self.pad}
        keys |= {"bias": self.bias, "residual": self.residual}
        if op != FORWARD:
            keys["src" if op == DATA else "filter"] = self.shape
        for stage in self.stages:
            if stage in ACTIVATIONS:
                keys["act"] = stage
            elif stage in POOLS:
                op = f"convpool pool_mode={stage} pool_window=1x2"
            elif stage == "clamp":
                keys["clamp_min"], keys["clamp_max"] = CLAMP
        return op, keys


def vary(layer: Layer, rng: random.Random) -> Layer:
    """Gives an f32 layer a dtype and later stages by lot."""
    dtype = rng.choice(DTYPES)
    stages = rng.choice({FORWARD: STAGES, DATA: STAGES[:3], FILTER: STAGES[:1]}[layer.op])
    return dataclasses.replace(
        layer,
        name=" ".join((layer.name, str(dtype).removeprefix("torch."), *stages)),
        a=layer.a.to(dtype),
        b=layer.b.to(dtype),
        stages=stages,
        bias=(torch.randn(layer.shape[1]) / 2).to(dtype) if "bias" in stages else None,
        residual=torch.randn(layer.shape).to(dtype) if "residual" in stages else None,
    )


Shape = tuple[int, ...]
normal, uniform, ones = torch.randn, torch.rand, torch.ones


def along(shape: Shape, axis: int) -> Tensor:
    """Each element's coordinate."""
    return torch.arange(shape[axis]).view(-1, *[1] * (3 - axis)).expand(shape)


def steps(shape: Shape) -> Tensor:
    return F.interpolate(normal(shape[0], 1, 3, 2, 2), shape[1:])[:, 0]


def low_rank(shape: Shape, rank: int) -> Tensor:
    return (normal(shape[0], rank) @ normal(rank, shape[1]))[..., None, None].expand(shape)


def signs(shape: Shape, axis: int, run: int) -> Tensor:
    return uniform(shape) * (1 - 2 * (along(shape, axis) // run % 2))


def huge_first(shape: Shape) -> Tensor:
    """After the first, f32 keeps 11 bits of each term."""
    values = (1 + uniform(shape)) * normal(shape).sign()
    values[:, 0] = 12000
    return values


def waves(shape: Shape) -> Tensor:
    """A Fourier basis along the channels."""
    return torch.cos(torch.pi / 16 * along(shape, 0) * along(shape, 1))


def without_mean(values: Tensor) -> Tensor:
    return values - values.mean((1, 2, 3), keepdim=True)


# How the two operands are drawn. Sums run along the last three axes.
KINDS: dict[str, tuple[Callable[[Shape], Tensor], Callable[[Shape], Tensor]]] = {
    "normal": (normal, normal),
    "rectified": (lambda s: normal(s).relu(), normal),
    "positive": (uniform, uniform),
    "constant": (lambda s: ones(s) * uniform(1), lambda s: ones(s) * normal(s[0], 1, 1, 1)),
    "flat image": (lambda s: ones(s) * uniform(1), normal),
    "piecewise constant": (steps, steps),
    "sorted": (uniform, lambda s: normal(s).flatten(1).sort().values.view(s)),
    "sparse": (lambda s: normal(s) * (uniform(s) < 0.05), lambda s: normal(s) * (uniform(s) < 0.3)),
    "heavy-tailed": (lambda s: normal(s) * (2 * normal(s)).exp() / 8, normal),
    "rank 1": (lambda s: low_rank(s, 1), lambda s: low_rank(s, 1)),
    "rank 2": (lambda s: low_rank(s, 2), lambda s: low_rank(s, 2)),
    "alternating": (uniform, lambda s: signs(s, 1, 1)),
    "signs in fours": (uniform, lambda s: signs(s, 1, 4)),
    "stripes": (uniform, lambda s: signs(s, 3, 1)),
    "edge filter": (uniform, lambda s: signs(s, 3, (s[3] + 1) // 2)),
    "offset": (lambda s: 100 + normal(s), lambda s: without_mean(normal(s))),
    "huge first": (huge_first, lambda s: 1 + uniform(s) * 2**-20),
    "nearly whole": (lambda s: (uniform(s) * 9).floor() + 1e-4, lambda s: (uniform(s) * 4).ceil()),
    "two levels": (lambda s: normal(s).sign() * uniform(1) / 8, lambda s: normal(s).sign() * 0.1),
    "waves": (lambda s: 1 + normal(s) / 8, waves),
    "ramp": (lambda s: 1 + along(s, 1) / s[1] * 2**-10, lambda s: normal(s).sign()),
    "decaying": (lambda s: uniform(s) * 2 ** (-30 * along(s, 1) / s[1]), normal),
    "few levels": (lambda s: (normal(s) * 2).round() * 0.1, lambda s: normal(s).sign() * 0.3),
    "nearly one": (lambda s: 1 + uniform(s) / 2048, lambda s: normal(s).sign()),
    "tiny": (lambda s: normal(s) * 2**-16, lambda s: normal(s) * 2**-6),
}


def synthetic_layer(kind: str, op: str, terms: int, rng: random.Random) -> Layer:
    """About 1,500 outputs, or 150 if the sums are very long."""
    filters, side = (24, 8) if terms < 8000 else (8, 5)
    if op == FILTER:
        size = min(rng.choice((8, 14, 32)), math.isqrt(terms))
        images, channels = terms // size**2, side**2 // 9
        shapes = (channels, images, size, size), (filters, images, size, size)
        taps, shape = 3, (filters, channels, 3, 3)
    else:
        taps = rng.choice([size for size in (1, 3, 3, 7) if size**2 <= terms])
        channels = terms // taps**2
        shapes = (1, channels, side, side), (filters, channels, taps, taps)
        shape = (1, filters, side, side)
    a, b = (draw(size) for draw, size in zip(KINDS[kind], shapes, strict=True))
    b = b * 2.0 ** -round(math.log2(terms) / 2)
    a = a.transpose(0, 1) if op == FILTER else a
    b = b.transpose(0, 1) if op != FORWARD else b
    name = f"{kind} {op} {taps}x{taps} n={terms}"
    return Layer(name, op, a.contiguous(), b.contiguous(), shape, 1, (taps // 2,) * 2)


def synthetic_layers(seed: int, lengths: tuple[int, ...], longest: int = 0) -> Iterator[Layer]:
    """Each kind at each length, and one in twelve also at `longest`."""
    problems = list(itertools.product(KINDS, lengths))
    problems += [(kind, longest) for kind in list(KINDS)[seed % 12 :: 12] if longest]
    for kind, terms in problems:
        rng = random.Random(f"{seed} {kind} {terms}")
        torch.manual_seed(rng.getrandbits(32))
        yield vary(synthetic_layer(kind, rng.choice((FORWARD, *OPS)), terms, rng), rng)
