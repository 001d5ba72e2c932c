"""Times refops.assert_close on PyTorch's results, beside the float64 check that it replaces."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import torch
from layers import LAYERS, NETWORKS, POOLS, Conv
from timing import best_in_turns, best_seconds
from torch.nn import functional, grad

import refops
from refops import _native
from refops._judge import load

POOL_FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "max": functional.max_pool2d,
    "avg": functional.avg_pool2d,
}


@dataclass(frozen=True)
class Work:
    """A case, its inputs, and the PyTorch function that takes them in that order."""

    name: str
    case: str
    inputs: dict[str, torch.Tensor]
    kernel: Callable[..., torch.Tensor]

    def run(self) -> torch.Tensor:
        """It sums in f32, whatever the inputs' dtype."""
        inputs = list(self.inputs.values())
        return self.kernel(*(x.float() for x in inputs)).to(inputs[0].dtype)

    def judge(self, got: torch.Tensor) -> None:
        refops.assert_close(self.case, got, bits=False, **self.inputs)

    def reject(self, got: torch.Tensor) -> None:
        try:
            self.judge(got)
        except AssertionError:
            return
        raise AssertionError(f"{self.name}: a wrong result passed")

    def check_in_float64(self, got: torch.Tensor) -> None:
        expected = self.kernel(*(x.double() for x in self.inputs.values()))
        torch.allclose(got.double(), expected, rtol=1e-3, atol=1e-3)


def forward(layer: Conv, batch: int) -> Work:
    conv = functional.conv3d if layer.depth else functional.conv2d
    return Work(
        layer.name,
        f"conv {layer.keys}",
        {
            "src": torch.randn(batch, layer.channels, *layer.image),
            "filter": torch.randn(layer.filter_shape),
        },
        partial(conv, stride=layer.stride, padding=layer.kernel // 2, groups=layer.groups),
    )


def wrong_results(work: Work) -> list[torch.Tensor]:
    """Of a kernel that takes the first column for padding, and of one that loses the last term."""
    src, weights = (x.clone() for x in work.inputs.values())
    src[..., 0] = 0
    weights[(slice(None), *[-1] * (weights.ndim - 1))] = 0
    return [work.kernel(src, work.inputs["filter"]), work.kernel(work.inputs["src"], weights)]


def measure_layer(layer: Conv, batch: int) -> dict[str, float]:
    work = forward(layer, batch)
    got, doubles = work.run(), [x.double() for x in work.inputs.values()]
    loaded = load(work.case, work.inputs)
    check, float64, value, verdict = best_in_turns(
        partial(best_seconds, partial(work.check_in_float64, got)),
        partial(best_seconds, partial(work.kernel, *doubles)),
        partial(best_seconds, partial(_native.call, "refops_compute", loaded.call)),
        partial(best_seconds, partial(work.judge, got)),
    )
    border, everywhere = (best_seconds(partial(work.reject, x)) for x in wrong_results(work))
    ratios = {
        "Passing `assert_close` / float64 check": verdict / check,
        "Passing `assert_close` / exact value": verdict / value,
        "Failing at a border / passing": border / verdict,
        "Failing everywhere / passing": everywhere / verdict,
        "Exact value / float64 convolution": value / float64,
    }
    times = "".join(f" {1e3 * seconds:8.2f}" for seconds in (check, verdict, value))
    print(f"{layer.name:28}{times}{''.join(f' {x:7.2f}' for x in ratios.values())}", flush=True)
    return ratios


def gradients(batch: int) -> Iterator[Work]:
    for layer in LAYERS:
        work = forward(layer, batch)
        src, weights = work.inputs.values()
        dst_grad = torch.randn_like(work.run())
        geometry = {"stride": layer.stride, "padding": layer.kernel // 2, "groups": layer.groups}
        yield Work(
            f"{layer.name}, backward data",
            f"conv_backward_data {layer.keys}",
            {"filter": weights, "dst_grad": dst_grad},
            partial(grad.conv2d_input, src.shape, **geometry),
        )
        yield Work(
            f"{layer.name}, backward filter",
            f"conv_backward_filter {layer.keys}",
            {"src": src, "dst_grad": dst_grad},
            partial(filter_gradient, weights.shape, geometry),
        )
    for mode, pool in POOL_FUNCTIONS.items():
        yield Work(
            f"pool_backward, {mode}",
            f"pool_backward mode={mode} window=3 stride=2 pad=1",
            {"src": torch.randn(batch, 64, 56, 56), "dst_grad": torch.randn(batch, 64, 28, 28)},
            partial(pool_gradient, pool),
        )


def filter_gradient(
    shape: Sequence[int], geometry: dict[str, int], src: torch.Tensor, dst_grad: torch.Tensor
) -> torch.Tensor:
    weights: torch.Tensor = grad.conv2d_weight(src, shape, dst_grad, **geometry)
    return weights


def pool_gradient(
    pool: Callable[..., torch.Tensor], src: torch.Tensor, dst_grad: torch.Tensor
) -> torch.Tensor:
    leaf = src.detach().requires_grad_()
    return torch.autograd.grad(pool(leaf, 3, 2, 1), leaf, dst_grad)[0]


def functions(batch: int) -> Iterator[Work]:
    a, b = torch.randn(2, batch, 64, 56, 56)
    activations: dict[str, Callable[..., torch.Tensor]] = {
        "relu": torch.relu,
        "sigmoid": torch.sigmoid,
        "tanh": torch.tanh,
        "hswish": functional.hardswish,
        "silu": functional.silu,
        "gelu": functional.gelu,
    }
    for name, function in activations.items():
        yield Work(name, f"elemwise fn={name}", {"a": a}, function)
    yield Work("add", "elemwise fn=add", {"a": a, "b": b}, torch.add)


def poolings(batch: int) -> Iterator[Work]:
    for layer in POOLS:
        geometry = {"kernel_size": layer.window, "stride": layer.stride, "padding": layer.pad}
        yield Work(
            layer.name,
            f"pool {layer.keys}",
            {"src": torch.randn(batch, layer.channels, layer.size, layer.size)},
            partial(POOL_FUNCTIONS[layer.mode], **geometry),
        )


def converted(batch: int, dtype: torch.dtype, layout: torch.memory_format) -> Iterator[Work]:
    for work in (forward(layer, batch) for layer in LAYERS):
        inputs = {name: x.to(dtype, memory_format=layout) for name, x in work.inputs.items()}
        yield replace(work, inputs=inputs)


def measure_work(work: Work) -> float:
    got = work.run()
    check, verdict = best_in_turns(
        partial(best_seconds, partial(work.check_in_float64, got)),
        partial(best_seconds, partial(work.judge, got)),
    )
    print(f"{work.name:44} {1e3 * check:8.2f} {1e3 * verdict:8.2f} {verdict / check:7.2f}")
    return verdict / check


def measure_batch(batch: int, only: str) -> dict[str, dict[str, float]]:
    """Each ratio, by the name of the layer."""
    ratios: dict[str, dict[str, float]] = {}
    for network, layers in NETWORKS.items():
        heading = f"{network}, batch {batch}"
        print(f"\n{heading:28}    check  verdict    value  /check  /value  border     all   v/f64")
        for layer in (layer for layer in layers if only in layer.name):
            for what, ratio in measure_layer(layer, batch).items():
                ratios.setdefault(what, {})[layer.name] = ratio
    others = {
        "Gradients": gradients(batch),
        "`elemwise`": functions(batch),
        "Pooling": poolings(batch),
        "Channels last": converted(batch, torch.float32, torch.channels_last),
        "f16": converted(batch, torch.float16, torch.contiguous_format),
        "bf16": converted(batch, torch.bfloat16, torch.contiguous_format),
    }
    for kind, works in others.items():
        print(f"\n{f'{kind}, batch {batch}':44}    check  verdict  /check")
        for work in (work for work in works if only in work.name):
            ratios.setdefault(f"{kind}: passing / float64 check", {})[work.name] = measure_work(
                work
            )
    return ratios


def summarise(ratios: dict[str, float]) -> str:
    return f"{geometric_mean(ratios.values()):.2f} | {max(ratios.values()):.2f}"


def measure_verdicts(batches: Sequence[int], only: str) -> list[str]:
    """Prints each layer's figures, and returns the lines of the summary."""
    print("Times are in ms. check: float64 + allclose. verdict: a passing assert_close. border and")
    print("all: a failing one over that. v/f64: the exact value / a float64 convolution.")
    results = [measure_batch(batch, only) for batch in batches]
    lines = [
        "| Ratio |" + "".join(f" Batch {batch}, mean | Worst |" for batch in batches),
        "| --- |" + " --- | --- |" * len(batches),
        *(
            f"| {what} | {' | '.join(summarise(ratios[what]) for ratios in results)} |"
            for what in results[0]
        ),
        "",
    ]
    memory = [sys.executable, "-B", str(Path(__file__).with_name("verdict_memory.py"))]
    return lines + subprocess.check_output(memory, text=True).splitlines()
