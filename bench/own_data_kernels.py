"""The kernels of own_data.py: libraries, simulated adders, and planted faults."""

import ctypes
import dataclasses
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
import onnxruntime_kernel
import torch
import torch.nn.functional as F
from own_data_layers import ACTIVATIONS, CLAMP, DATA, FILTER, FORWARD, POOLS, Layer
from torch import Tensor


class Adder(ctypes.Structure):
    _fields_ = (
        ("lanes", ctypes.c_int),  # chains that take the terms in turn
        ("block", ctypes.c_int),  # terms after which new chains start; 0 for never
        ("unit", ctypes.c_int),  # terms that one truncating step adds; 0 rounds to nearest
        ("tree", ctypes.c_int),
        ("by_sign", ctypes.c_int),  # one chain for each sign
        ("rounds_products", ctypes.c_int),  # no FMA
    )


# Orders of a grid of terms [channel, row, column]. A filter gradient's channels are its images.
ORDERS: dict[str, Callable[[Tensor], Tensor]] = {
    "channels first": lambda grid: grid,
    "channels last": lambda grid: grid.permute(1, 2, 0),
    "columns first": lambda grid: grid.permute(2, 1, 0),
    "reversed": lambda grid: grid.flatten().flip(0),
    "blocks of channels": lambda grid: torch.cat(
        [part.permute(1, 2, 0).flatten() for part in grid.split(16)]
    ),
}

ADDERS = {
    "chain": ("channels first", Adder(1)),
    "chain, no FMA": ("channels last", Adder(1, rounds_products=True)),
    "chain, reversed": ("reversed", Adder(1)),
    "chain, by sign": ("channels first", Adder(1, by_sign=True)),
    "16 lanes": ("channels last", Adder(16)),
    "blocks of 256": ("blocks of channels", Adder(1, block=256)),
    "tree": ("channels first", Adder(1, tree=True)),
    "truncating chain": ("channels first", Adder(1, unit=1)),
    "truncating chain, by columns": ("columns first", Adder(1, unit=1)),
    "8 truncating lanes": ("channels last", Adder(8, unit=1)),
    "unit of 4": ("channels first", Adder(1, unit=4)),
    "unit of 8": ("channels last", Adder(1, unit=8)),
    "unit of 16": ("blocks of channels", Adder(1, unit=16)),
    "unit of 16, split": ("channels last", Adder(1, block=1024, unit=16)),
}


@functools.cache
def simulator() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("own_data_sums.c"), Path(folder, "sums.so")
        flags = ("-O3", "-ffp-contract=off", "-shared", "-fPIC")
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        return ctypes.CDLL(str(library))


def cut(x: Tensor, bits: int, truncate: bool = False) -> Tensor:
    """An f32 tensor with so many significant bits. Ties go away from zero."""
    unit = 1 << 24 - bits
    return (x.view(torch.int32) + (0 if truncate else unit // 2) & -unit).view(torch.float32)


def truncating_store(y: Tensor, dtype: torch.dtype) -> Tensor:
    nearest = y.to(dtype)
    return (nearest.view(torch.int16) - (nearest.abs() > y.abs()).short()).view(dtype)


def finish(layer: Layer, y: Tensor, has_bias: bool = False) -> Tensor:
    """The later stages, each stored in the type of y."""
    for stage in layer.stages:
        if stage == "bias" and not has_bias:
            y = y + layer.bias[:, None, None]
        elif stage == "residual":
            y = y + layer.residual
        elif stage == "clamp":
            y = y.clamp(*CLAMP)
        elif stage in ACTIVATIONS:
            y = ACTIVATIONS[stage](y)
        elif stage in POOLS:
            y = POOLS[stage](y, (1, 2))
    return y


def by_pytorch(layer: Layer, onednn: bool, memory_format: torch.memory_format) -> Tensor:
    a, b = (tensor.contiguous(memory_format=memory_format) for tensor in (layer.a, layer.b))
    with torch.backends.mkldnn.flags(enabled=onednn, allow_tf32=None):
        if layer.op == FORWARD:
            return finish(layer, F.conv2d(a, b, layer.bias, layer.stride, layer.pad), True)
        if layer.op == DATA:
            y = torch.nn.grad.conv2d_input(layer.shape, b, a, layer.stride, layer.pad)
        else:
            y = torch.nn.grad.conv2d_weight(a, layer.shape, b, layer.stride, layer.pad)
    return finish(layer, y)


class Lowered:
    """A layer in any direction as an unpadded forward convolution in f32, and as x @ w.T."""

    def __init__(self, layer: Layer) -> None:
        self.layer, self.stride, self.dilation = layer, 1, 1
        image, self.filter = layer.a.float(), layer.b.float()
        (top, left), step = layer.pad, layer.stride
        if layer.op == DATA:
            self.filter = self.filter.transpose(0, 1).flip(2, 3)
            spread = torch.zeros(*image.shape[:2], *(step * size for size in image.shape[2:]))
            spread[..., ::step, ::step] = image
            image, top, left = spread, layer.b.shape[2] - 1 - top, layer.b.shape[3] - 1 - left
        elif layer.op == FILTER:
            image, self.filter = image.transpose(0, 1), self.filter.transpose(0, 1)
            self.dilation = step
        else:
            self.stride = step
        height, width = (
            (outputs - 1) * self.stride + (taps - 1) * self.dilation + 1
            for outputs, taps in zip(layer.shape[2:], self.filter.shape[2:], strict=True)
        )
        self.image = F.pad(image, (left, width, top, height))[..., :height, :width].contiguous()
        patches = F.unfold(self.image, self.filter.shape[2:], self.dilation, 0, self.stride)
        self.x = patches.transpose(1, 2).flatten(0, 1).contiguous()
        self.w = self.filter.flatten(1).contiguous()

    def arrange(self, sums: Tensor) -> Tensor:
        y = sums.view(len(self.image), *self.layer.shape[2:], -1)
        return y.permute(3, 0, 1, 2) if self.layer.op == FILTER else y.permute(0, 3, 1, 2)

    def fuse(self, sums: Tensor, has_bias: bool = False) -> Tensor:
        """The later stages in f32, and one store."""
        return finish(self.layer, self.arrange(sums), has_bias).to(self.layer.a.dtype)

    def by_onnxruntime(self) -> Tensor:
        graph, helper = onnxruntime_kernel.Graph(), onnx.helper
        geometry = {"strides": [self.stride] * 2, "dilations": [self.dilation] * 2}
        output = graph.add("Conv", "src", self.filter.contiguous().numpy(), **geometry)
        ends = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name, shape in (("src", self.image.shape), (output, None))
        )
        proto = helper.make_graph(graph.nodes, "layer", *ends, graph.constants)
        model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
        (y,) = onnxruntime_kernel.run_model(model, {"src": self.image.numpy()})
        return self.fuse(torch.from_numpy(y).permute(0, 2, 3, 1).contiguous())

    def simulate(self, name: str, read: Callable[[Tensor], Tensor] = lambda x: x) -> Tensor:
        """Kernels that take channels last start from the bias; the others end with it."""
        order, adder = ADDERS[name]
        turns = ORDERS[order](torch.arange(self.layer.terms).view(self.filter.shape[1:])).flatten()
        x, w = (read(matrix).index_select(1, turns) for matrix in (self.x, self.w))
        sums, scratch = torch.zeros(len(x), len(w)), torch.empty(len(turns), dtype=torch.float64)
        has_bias = self.layer.bias is not None and order == "channels last"
        if has_bias:
            sums += self.layer.bias
        simulator().multiply(
            ctypes.byref(adder),
            *(ctypes.c_void_p(tensor.data_ptr()) for tensor in (x, w)),
            *map(ctypes.c_int64, (len(x), len(w), len(turns))),
            *(ctypes.c_void_p(tensor.data_ptr()) for tensor in (scratch, sums)),
        )
        return self.fuse(sums, has_bias)


FAMILIES = ("Libraries", "Rounding adders", "Truncating adders", "Under `operands`")
LIBRARY, ROUNDING, TRUNCATING, CUT = FAMILIES


@dataclasses.dataclass
class Run:
    kernel: str
    got: Tensor
    family: str = ""  # a fault has none
    allowance: str = ""  # the keys that it needs


def right_runs(lowered: Lowered) -> Iterator[Run]:
    layer = lowered.layer
    in_f32 = layer.a.dtype == torch.float32
    if in_f32 or layer.op == FORWARD:  # else it may store 16-bit partial sums, which needs `acc`
        yield Run("PyTorch", by_pytorch(layer, False, torch.contiguous_format), LIBRARY)
        yield Run("oneDNN", by_pytorch(layer, True, torch.channels_last), LIBRARY)
    yield Run("ONNX Runtime", lowered.by_onnxruntime(), LIBRARY)
    for name, (_, adder) in ADDERS.items():
        yield Run(name, lowered.simulate(name), TRUNCATING if adder.unit else ROUNDING)
    if in_f32:
        for name, operands, read in (
            ("chain", "tf32", lambda x: cut(x, 11)),
            ("unit of 8", "tf32", lambda x: cut(x, 11, truncate=True)),
            ("unit of 16", "bf16", lambda x: cut(x, 8)),
        ):
            yield Run(
                f"{operands} {name}", lowered.simulate(name, read), CUT, f"operands={operands}"
            )


def faulty_runs(lowered: Lowered) -> Iterator[Run]:
    """A fault that changes no output is left out."""
    layer, x, w = lowered.layer, lowered.x, lowered.w
    sums, k = x @ w.T, int(torch.randint(layer.terms, ()))
    term = x[:, k, None] * w[:, k]
    at_border = torch.arange(len(x))[:, None] % layer.shape[3] == 0
    in_one = torch.arange(sums.numel()).view_as(sums) == torch.randint(sums.numel(), ())
    in_f16 = torch.zeros_like(sums, dtype=torch.float16)
    for x_part, w_part in zip(x.split(16, 1), w.split(16, 1), strict=True):
        in_f16 = torch.addmm(in_f16.float(), x_part, w_part.T).half()
    faults = {
        "Tap everywhere": lowered.fuse(sums - term),
        "Tap at a border": lowered.fuse(sums - term * at_border),
        "Tap in one element": lowered.fuse(sums - term * in_one),
        "TF32": lowered.fuse(cut(x, 11) @ cut(w, 11).T),
        "bf16 operands": lowered.fuse(cut(x, 8) @ cut(w, 8).T),
        "f16 accumulator": lowered.fuse(in_f16.float()),
    }
    if layer.a.dtype != torch.float32:
        unstored = finish(layer, lowered.arrange(sums))
        faults["Truncating store"] = truncating_store(unstored, layer.a.dtype)
    right = lowered.fuse(sums)
    return (Run(name, got) for name, got in faults.items() if not torch.equal(got, right))
