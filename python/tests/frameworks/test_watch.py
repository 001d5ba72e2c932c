import re
from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import refops
from refops.torch import watch

aten = torch.ops.aten


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.depthwise = nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=8, bias=False)
        self.up = nn.ConvTranspose2d(8, 4, 3, 2, output_padding=2, dilation=3, groups=2)
        self.head = nn.AdaptiveAvgPool2d(3)

    def forward(self, x):
        return self.head(F.avg_pool2d(self.up(self.depthwise(self.stem(x))), 3, 2))


RESULTS = {
    "Net.stem.0": ["forward", "weight grad", "bias grad"],
    "Net.stem.2": ["forward", "input grad"],
    "Net.depthwise": ["forward", "input grad", "weight grad"],
    "Net.up": ["forward", "input grad", "weight grad", "bias grad"],
    "Net": ["forward", "input grad"],
    "Net.head": ["forward", "input grad"],
}
ALL = {(layer, kind) for layer, kinds in RESULTS.items() for kind in kinds}


def step(model, x=None, autocast=None):
    x = torch.randn(2, 3, 10, 9) if x is None else x
    with torch.autocast("cpu", autocast) if autocast else nullcontext():
        y = model(x)
    y.backward(torch.randn_like(y))


def having(watched, *verdicts):
    return {(row.layer, row.kind) for row in watched.rows if row.verdict in verdicts}


class Faulty(TorchDispatchMode):
    """Stands in for a backend with a wrong kernel: it lies below a watch that is entered later."""

    def __init__(self, operator, kernel):
        super().__init__()
        self.operator, self.kernel = operator, kernel

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return (self.kernel if operator is self.operator else operator)(*args, **(kwargs or {}))


@pytest.mark.filterwarnings("ignore::refops.SuspectResultWarning")
@pytest.mark.parametrize("mkldnn", [True, False])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("autocast", [None, torch.bfloat16, torch.float16])
def test_every_layer_is_judged_forward_and_backward(autocast, memory_format, mkldnn, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", mkldnn)
    model = Net().to(memory_format=memory_format)
    with watch() as watched:
        step(model, torch.randn(2, 3, 10, 9).to(memory_format=memory_format), autocast)
    assert having(watched, "ok", "weak") == ALL
    assert ("dtype=" in watched.rows[0].case) == bool(autocast)  # a hook would have seen f32


@pytest.mark.parametrize(
    "make",
    [
        *(lambda r=r: (getattr(nn, f"Conv{r}d")(4, 2, 2, 2, 1), r) for r in (1, 3)),
        *(lambda r=r: (getattr(nn, f"ConvTranspose{r}d")(4, 2, 2, 2, 1, 1), r) for r in (1, 3)),
        *(
            lambda r=r, name=name: (getattr(nn, f"{name}Pool{r}d")(3), r)
            for name in ("Max", "Avg", "AdaptiveMax", "AdaptiveAvg")
            for r in (1, 2, 3)
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::refops.SuspectResultWarning")
def test_every_rank_with_and_without_a_batch(make):
    torch.manual_seed(0)
    layer, rank = make()
    x = torch.randn(2, 4, *[7] * rank, requires_grad=True)
    with watch() as watched:
        step(layer, x)
        step(layer, x[0])
    assert [row.verdict for row in watched.rows if row.kind in ("forward", "input grad")] == [
        "ok"
    ] * 4


def spoil(operator, place):
    def kernel(*args):
        result = operator(*args)
        part = result if place is None else result[place]
        if part is not None:
            part[(0,) * part.ndim] += 1
        return result

    return Faulty(operator, kernel)


CONVOLUTIONS = ["Net.stem.0", "Net.depthwise", "Net.up"]


@pytest.mark.parametrize(
    ("operator", "place", "kind", "layers"),
    [
        (aten.convolution, None, "forward", CONVOLUTIONS),
        (aten.convolution_backward, 0, "input grad", CONVOLUTIONS[1:]),
        (aten.convolution_backward, 1, "weight grad", CONVOLUTIONS),
        (aten.convolution_backward, 2, "bias grad", CONVOLUTIONS[::2]),
        (aten.max_pool2d_with_indices, 0, "forward", ["Net.stem.2"]),
        (aten.max_pool2d_with_indices_backward, None, "input grad", ["Net.stem.2"]),
        (aten.avg_pool2d, None, "forward", ["Net"]),
        (aten.avg_pool2d_backward, None, "input grad", ["Net"]),
        (aten._adaptive_avg_pool2d, None, "forward", ["Net.head"]),
        (aten._adaptive_avg_pool2d_backward, None, "input grad", ["Net.head"]),
    ],
)
def test_a_fault_is_laid_to_its_layer_alone(operator, place, kind, layers):
    model = Net()
    with (
        pytest.raises(AssertionError) as caught,
        spoil(operator.default, place),
        watch() as watched,
    ):
        step(model)
    assert having(watched, "FAIL") == {(layer, kind) for layer in layers}
    assert having(watched, "ok", "FAIL") == ALL  # the model ran to its end
    assert str(caught.value).startswith(f"{len(layers)} of {len(ALL)} results are wrong")
    assert re.search(rf"^{layers[0]} +{kind} +1 +FAIL +\w+ ", str(caught.value), re.MULTILINE)


def test_one_wrong_call_among_right_ones_fails_the_row():
    layer, x = nn.AdaptiveAvgPool2d(1), torch.randn(1, 2, 4, 4)
    errors = iter([0, 1, 0])
    faulty = Faulty(aten.mean.dim, lambda *args: aten.mean.dim(*args) + next(errors))
    with pytest.raises(AssertionError, match=r"3 +FAIL +reduce a=1x2x4x4 fn=mean"), faulty, watch():
        for _ in range(3):
            layer(x)


@pytest.mark.filterwarnings("ignore::refops.SuspectResultWarning")
def test_allowances_follow_the_settings(monkeypatch):
    def in_bf16(x, w, *rest):
        return aten.convolution.default(x.bfloat16().float(), w.bfloat16().float(), *rest)

    def run(**keywords):
        with Faulty(aten.convolution.default, in_bf16), watch(**keywords) as watched:
            F.conv2d(image, weight)
        return watched.rows[0].allowed

    torch.manual_seed(0)
    image, weight = torch.randn(2, 4, 8, 8), torch.randn(4, 4, 3, 3)
    with pytest.raises(AssertionError):
        run()
    assert run(allow="operands=bf16 ties=any") == "operands=bf16"
    monkeypatch.setattr(torch.backends.mkldnn.conv, "fp32_precision", "bf16")
    assert run() == "operands=bf16"
    with pytest.raises(AssertionError):
        run(allow="operands=full")
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # the setting is then idle
    with pytest.raises(AssertionError):
        run()


@pytest.mark.filterwarnings("ignore::refops.SuspectResultWarning")
def test_flushed_subnormals_are_allowed_only_while_pytorch_flushes():
    x = torch.full((1, 1, 2, 2), 1e-40)
    with watch() as watched:
        F.avg_pool2d(x, 2)
        torch.set_flush_denormal(True)
        try:
            F.avg_pool2d(x, 2)
        finally:
            torch.set_flush_denormal(False)
    assert [row.allowed for row in watched.rows] == ["", "ftz=1"]


def test_inference_mode_hides_nothing():
    model = Net()
    with torch.inference_mode(), watch() as watched:
        model(torch.randn(2, 3, 10, 9))
    assert having(watched, "ok") == {(layer, "forward") for layer in RESULTS}


def test_the_suite_holds_each_case_once_and_loads(tmp_path):
    model, path = Net(), tmp_path / "layers.txt"
    with watch(suite=path) as watched:
        step(model)
        step(model)
    assert {row.calls for row in watched.rows} == {2}
    lines = path.read_text().splitlines()
    assert lines[0] == "conv src=2x3x10x9 filter=8x3x3x3 bias=8 pad=1x1  # Net.stem.0, forward"
    shapes = [refops.Case(line).shape for line in lines]
    assert len(shapes) == len(ALL)
    assert {(2, 8, 10, 9), (8, 3, 3, 3), (8, 2, 3, 3), (1, 4, 1, 1)} <= set(shapes)


def test_what_is_not_judged_is_said():
    x = torch.randn(1, 1, 6, 6)
    with (
        pytest.warns(refops.SuspectResultWarning, match="2 of 3 results were not judged"),
        watch() as watched,
    ):
        F.avg_pool2d(x, 2)
        F.avg_pool2d(x.double(), 2)
        F.fractional_max_pool2d(x, 2, 3)
    assert [row.verdict for row in watched.rows] == ["ok", "unjudged", "unjudged"]
    with pytest.raises(refops.Unsupported, match="no convolution or pooling was judged"), watch():
        x.relu()


COMPILED = {
    "module": lambda net, **how: torch.compile(net, **how),
    "in place": lambda net, **how: net.compile(**how) or net,
    "function": lambda net, **how: torch.compile(lambda x: net(x), **how),
}


@pytest.mark.filterwarnings("ignore:Using `torch.compile")
@pytest.mark.parametrize("form", COMPILED)
def test_compiled_code_runs_eagerly_inside_and_compiled_afterwards(form):
    graphs, x = [], torch.randn(2, 3, 10, 9)
    model = COMPILED[form](Net(), backend=lambda graph, _: graphs.append(graph) or graph)
    with pytest.warns(refops.SuspectResultWarning, match="ran eagerly"), watch():
        model(x)
    assert not graphs
    model(x)
    assert graphs


def test_an_exception_passes_through_and_leaves_no_hooks():
    with pytest.raises(ZeroDivisionError), watch():
        _ = 1 / 0
    assert not nn.modules.module._global_forward_hooks
    assert not nn.modules.module._global_forward_pre_hooks
