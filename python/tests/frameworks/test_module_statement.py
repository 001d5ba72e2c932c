"""The case that check_module states for a module, or why it cannot."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from small_modules import after_conv, image, stated_as
from torch import nn

import refops
from refops.torch import check_module

pytestmark = pytest.mark.filterwarnings("error::refops.SuspectResultWarning")

CONV = "conv src=2x4x9x8 filter=6x4x3x3 bias=6"
GAIN = "b=1x6x1x1"

STAGES = [
    (lambda m, y: y.relu_().add_(m.gain), f"relu then add {GAIN}"),
    (lambda m, y: m.gain * y.tanh() / 3, f"tanh then mul {GAIN} then div b=3.0"),
    (lambda m, y: 1 - y.sigmoid(), "sigmoid then mul b=-1.0 then add b=1.0"),
    (lambda m, y: m.gain - y * m.scale, f"mul b=1x1x1x1 then mul b=-1.0 then add {GAIN}"),
    (lambda m, y: -F.elu(y, 0.5), "elu alpha=0.5 then mul b=-1.0"),
    (lambda m, y: F.gelu(F.gelu(y), approximate="tanh"), "gelu then gelu_tanh"),
    (lambda m, y: F.leaky_relu(F.leaky_relu(y, 0.2), -2), "leaky_relu alpha=0.2 then prelu b=-2.0"),
    (lambda m, y: F.prelu(y, m.gain.flatten()), f"prelu {GAIN}"),
    (lambda m, y: F.mish(F.softplus(F.silu(y))), "silu then softplus then mish"),
    (lambda m, y: F.hardsigmoid(F.hardswish(y)).round(), "hswish then hardsigmoid then round"),
    (lambda m, y: F.relu6(y), "clamp clamp_min=0 clamp_max=6"),
    (lambda m, y: y.clamp(-math.inf, 0.5), "clamp clamp_max=0.5"),
    (lambda m, y: y.clamp(min=m.gain), f"max {GAIN}"),
    (lambda m, y: torch.min(y, torch.tensor(0.5)), "min b=0.5"),
    (lambda m, y: torch.sigmoid(y) * y, "silu"),
    (lambda m, y: y * F.softplus(y).tanh(), "mish"),
    (lambda m, y: y * F.relu6(y + 3) / 6, "hswish"),
    (lambda m, y: y * ((y + 3) / 6).clamp(0, 1), "hswish"),
    (lambda m, y: m.norm(y), f"sub {GAIN} then div {GAIN} then mul {GAIN} then add {GAIN}"),
    (
        lambda m, y: F.max_pool2d(y, (3, 2), 2, (1, 0), (1, 2), ceil_mode=True),
        "pool mode=max window=3x2 stride=2x2 pad=1x0 dilation=1x2 ceil=1",
    ),
    (
        lambda m, y: F.avg_pool2d(y, 3, 2, 1, count_include_pad=False).flatten(1).relu(),
        "pool mode=avg_exclude_pad window=3x3 stride=2x2 pad=1x1 then relu",
    ),
    (lambda m, y: F.adaptive_max_pool2d(y, (3, 4)), "adaptive_pool mode=max out=3x4"),
    (
        lambda m, y: F.adaptive_avg_pool2d(y, 1).flatten(1) + m.gain.flatten(),
        f"reduce fn=mean axes=2x3 then add {GAIN}",
    ),
    (
        lambda m, y: y.min(1)[0].sum(-2),
        "reduce fn=min axes=1 then reduce fn=sum axes=2",
    ),
    (
        lambda m, y: F.avg_pool1d(y.amax(2), 2),
        "reduce fn=max axes=2 then pool mode=avg window=1x2 stride=1x2",
    ),
]


@pytest.mark.parametrize(("stages", "line"), STAGES, ids=[line for _, line in STAGES])
def test_each_operator_becomes_its_stage(stages, line):
    assert stated_as(after_conv(stages), image()) == f"{CONV} then {line}"


LAYERS = [
    (
        lambda: nn.Conv1d(4, 6, 3, 2, 1, 2, 2, bias=False),
        (2, 4, 11),
        "conv src=2x4x11 filter=6x2x3 stride=2 pad=1 dilation=2 groups=2",
    ),
    (
        lambda: nn.Sequential(nn.Conv1d(2, 3, 3), nn.MaxPool1d(2)),
        (2, 11),
        "conv src=1x2x11 filter=3x2x3 bias=3 then pool mode=max window=2 stride=2",
    ),
    (
        lambda: nn.ConvTranspose3d(2, 3, 2, (2, 1, 3), output_padding=(1, 0, 2)),
        (1, 2, 3, 3, 3),
        "conv_transpose src=1x2x3x3x3 filter=2x3x2x2x2 bias=3 stride=2x1x3 out_pad=1x0x2",
    ),
    (
        lambda: nn.Sequential(nn.ZeroPad2d((0, 1, 2, 3)), nn.Conv2d(2, 3, 3, padding=(1, 0))),
        (1, 2, 5, 5),
        "conv src=1x2x5x5 filter=3x2x3x3 bias=3 pad=3x0 pad_end=4x1",
    ),
    *(
        (
            lambda mode=mode: nn.Conv2d(2, 3, 3, padding=(2, 1), padding_mode=mode),
            (1, 2, 5, 5),
            f"conv src=1x2x5x5 filter=3x2x3x3 bias=3 pad=2x1 pad_end=2x1 pad_mode={mode}",
        )
        for mode in ("reflect", "replicate", "circular")
    ),
    (
        lambda: nn.AvgPool2d(2, divisor_override=3),
        (2, 6, 6),
        "pool src=1x2x6x6 mode=avg window=2x2 stride=2x2 divisor=3",
    ),
    (lambda: nn.AdaptiveAvgPool2d(1), (2, 3, 4, 4), "reduce a=2x3x4x4 fn=mean axes=2x3"),
    (
        lambda: nn.Sequential(nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        (1, 2, 6, 6),
        "elemwise a=1x2x6x6 fn=identity then relu then pool mode=max window=2x2 stride=2x2",
    ),
]


@pytest.mark.parametrize(("make", "shape", "line"), LAYERS, ids=[line for *_, line in LAYERS])
def test_each_layer_becomes_its_case(make, shape, line):
    torch.manual_seed(0)
    assert stated_as(make(), image(*shape)) == line


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_same_padding_of_an_even_filter_ends_with_the_odd_cell():
    line = stated_as(nn.Conv2d(2, 3, (4, 3), padding="same"), image(1, 2, 5, 5))
    assert line.endswith("pad=1x1 pad_end=2x1")


def test_functions_take_their_weights_and_a_residual_as_inputs():
    def reference(x, w, r, stride):
        return F.conv2d(x, w, stride=stride) + r

    inputs = image(1, 2, 5, 5), image(3, 2, 3, 3), image(1, 3, 2, 2), 2
    assert stated_as(reference, *inputs).endswith("stride=2x2 then add b=1x3x2x2")


def test_one_input_may_be_both_the_image_and_the_residual():
    line = stated_as(lambda x, w: F.conv2d(x, w, padding=1) + x, image(), image(4, 4, 3, 3))
    assert line.endswith("then add b=2x4x9x8")


UNSTATED = [
    (lambda m, y: y.relu().softmax(1).exp(), "_softmax: no stage"),
    (lambda m, y: F.conv2d(y.tanh(), m.gain[None]), "convolution: it reads a computed tensor"),
    (lambda m, y: y.tanh() * y.sigmoid(), "mul: it reads a computed tensor"),
    (lambda m, y: m.gain.clamp(y, m.scale), "clamp: the result so far is one of its bounds"),
    (lambda m, y: y.add(m.gain, alpha=2), "add: it has alpha=2"),
    (lambda m, y: m.gain / y, "div: the result so far is its second"),
    (lambda m, y: y * m.gain.sigmoid(), "sigmoid: it computes with parameters alone"),
    (lambda m, y: y.mean(1, keepdim=True) + m.gain, "add: its other operand enlarges"),
    (lambda m, y: y.flatten(2).sum(2), "sum: it follows a reshape"),
    (lambda m, y: y.transpose(2, 3), "transpose: it moves elements"),
    (lambda m, y: y[:, :3], "slice: it changes the number"),
    (lambda m, y: (y[0].relu_(), y)[1], "select: it changes the number"),
    (lambda m, y: (y.flatten().relu_(), y)[1], "relu into a view"),
    (lambda m, y: y / y.max().item(), r"item\(\) of max"),
    (lambda m, y: y.max(1)[1], "max's result 1"),
    (lambda m, y: y.double(), "_to_copy: it has torch.float64"),
    (lambda m, y: F.max_pool2d(F.pad(y, (1, 1)), 2), "pad: no stage"),
    (lambda m, y: F.max_pool3d(y, 2), "max_pool3d_with_indices: it pools an axis"),
    (lambda m, y: y + torch.randn(()), "randn"),
    (lambda m, y: m.norm(m.norm(y)).relu(), "relu: a chain has at most 8 stages"),
]


@pytest.mark.parametrize(("stages", "reason"), UNSTATED, ids=[reason for _, reason in UNSTATED])
def test_the_first_operator_that_cannot_be_stated_is_named(stages, reason):
    with pytest.raises(refops.Unsupported, match=f"cannot state {reason}"):
        check_module(after_conv(stages), after_conv(stages), image())


def test_a_batch_norm_in_training_is_refused_and_keeps_its_statistics():
    module = after_conv(lambda m, y: m.norm(y)).train()
    before = copy.deepcopy(module.state_dict())
    with pytest.raises(refops.Unsupported, match=r"use eval\(\)"):
        check_module(module, module, image())
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
