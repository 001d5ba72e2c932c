"""Chains accept what PyTorch computes, eager or with f32 between stages, and reject near misses."""

import pytest
import torch
from torch.nn import functional as F

import refops

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
CONV = "conv src=2x8x12x12 filter=16x8x3x3 bias=auto"

# Each stage as the case says it, in PyTorch, and slightly wrong.
STAGES = {
    "mul b=16x1x1": (lambda x, b: x * b, lambda x, b: x * b.roll(1, 0)),
    "add b=16x1x1": (lambda x, b: x + b, lambda x, b: x + b * 0.9),
    "sub b=0.3": (lambda x, b: x - 0.3, lambda x, b: 0.3 - x),
    "mul b=0.7": (lambda x, b: x * torch.tensor(0.7, dtype=x.dtype), lambda x, b: x * 0.73),
    "div b=3": (lambda x, b: x / 3, lambda x, b: x * 0.31),
    "div b=7": (lambda x, b: (x.float() * (1 / 7)).to(x.dtype), lambda x, b: x / 7.3),
    "div b=2x1x10x10": (lambda x, b: x / b, lambda x, b: x / b.transpose(2, 3)),
    "min b=0.1": (lambda x, b: x.clamp(max=0.1), lambda x, b: x.clamp(max=0.125)),
    "max b=16x1x1": (lambda x, b: x.maximum(b), lambda x, b: x.maximum(b.abs())),
    "add_relu b=2x16x10x10": (lambda x, b: F.relu(x + b), lambda x, b: F.relu(x) + b),
    "add_sigmoid b=1x10": (lambda x, b: (x + b).sigmoid(), lambda x, b: (x + b.T).sigmoid()),
    "prelu b=16x1x1": (
        lambda x, b: F.prelu(x, b.flatten()),
        lambda x, b: F.prelu(x, b.flatten()[:1]),
    ),
    "clamp clamp_min=-0.3 clamp_max=0.7": (
        lambda x, b: x.clamp(-0.3, 0.7),
        lambda x, b: x.clamp(-0.2, 0.7),
    ),
    "leaky_relu alpha=0.1": (
        lambda x, b: F.leaky_relu(x, 0.1),
        lambda x, b: F.leaky_relu(x, 0.125),
    ),
    "relu": (lambda x, b: F.relu(x), lambda x, b: F.leaky_relu(x, 0.2)),
    "tanh": (lambda x, b: x.tanh(), lambda x, b: F.hardtanh(x)),
    "sigmoid": (lambda x, b: x.sigmoid(), lambda x, b: F.hardsigmoid(x)),
    "hswish": (lambda x, b: F.hardswish(x), lambda x, b: F.silu(x)),
    "hardsigmoid": (lambda x, b: F.hardsigmoid(x), lambda x, b: (0.2 * x + 0.5).clamp(0, 1)),
    "silu": (lambda x, b: F.silu(x), lambda x, b: F.mish(x)),
    "mish": (lambda x, b: F.mish(x), lambda x, b: F.silu(x)),
    "gelu": (lambda x, b: F.gelu(x), lambda x, b: F.hardswish(x)),
    "gelu_tanh": (lambda x, b: F.gelu(x, approximate="tanh"), lambda x, b: F.mish(x)),
    "elu": (lambda x, b: F.elu(x), lambda x, b: F.elu(x, 1.1)),
    "softplus": (lambda x, b: F.softplus(x), lambda x, b: F.softplus(x, beta=1.1)),
    "pool window=2": (lambda x, b: F.max_pool2d(x, 2), lambda x, b: F.max_pool2d(x, (2, 1), 2)),
    "pool mode=avg window=3 stride=2 pad=1": (
        lambda x, b: F.avg_pool2d(x, 3, 2, 1),
        lambda x, b: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
    ),
    "adaptive_pool mode=max out=3": (
        lambda x, b: F.adaptive_max_pool2d(x, 3),
        lambda x, b: F.max_pool2d(x, x.shape[2] // 3),
    ),
    "adaptive_pool mode=avg out=1": (
        lambda x, b: F.adaptive_avg_pool2d(x, 1),
        lambda x, b: x[..., 1:, 1:].mean((2, 3), keepdim=True),
    ),
    "reduce fn=min axes=1": (
        lambda x, b: x.amin(1, keepdim=True),
        lambda x, b: x[:, 1:].amin(1, keepdim=True),
    ),
    "reduce fn=max axes=3": (
        lambda x, b: x.amax(3, keepdim=True),
        lambda x, b: x.amax(2, keepdim=True).mT,
    ),
    "reduce fn=mean axes=2,3": (
        lambda x, b: x.mean((2, 3), keepdim=True),
        lambda x, b: x[..., 1:].mean((2, 3), keepdim=True),
    ),
    "reduce fn=sum axes=0,1": (
        lambda x, b: x.sum((0, 1), keepdim=True),
        lambda x, b: x[:, 1:].sum((0, 1), keepdim=True),
    ),
}
CHAINS = [
    "mul b=16x1x1 then leaky_relu alpha=0.1 then pool window=2 then mish",
    "mul b=16x1x1 then add b=16x1x1 then silu",
    "sub b=0.3 then tanh then mul b=0.7 then pool mode=avg window=3 stride=2 pad=1",
    "div b=3 then clamp clamp_min=-0.3 clamp_max=0.7 then div b=7 then sigmoid",
    "div b=2x1x10x10 then prelu b=16x1x1 then min b=0.1 then hswish then add b=16x1x1",
    "sub b=0.3 then elu",
    "gelu then adaptive_pool mode=max out=3 then reduce fn=min axes=1 then softplus",
    "gelu_tanh then relu then add b=16x1x1 then reduce fn=mean axes=2,3 then hardsigmoid",
    "add_relu b=2x16x10x10 then max b=16x1x1 then add_sigmoid b=1x10 then reduce fn=max axes=3",
    "mul b=16x1x1 then adaptive_pool mode=avg out=1 then reduce fn=sum axes=0,1",
]


def run(case, chain, between, wrong=None):
    """`between` is the dtype that the stages compute in and hand on."""
    x = F.conv2d(case.src.to(between), case.filter.to(between), case.bias.to(between))
    for text, stage in zip(chain.split(" then "), case.stages, strict=True):
        x = STAGES[text][text == wrong](x, None if stage.b is None else stage.b.to(between))
    return x.to(case.src.dtype)


@pytest.mark.parametrize("data", ["exact", "wide", "normal", "large"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("chain", CHAINS)
def test_eager_and_fused_are_accepted(chain, dtype, data):
    case = refops.Case(f"{CONV} dtype={dtype} data={data} then {chain}", torch_device="cpu")
    for between in {DTYPES[dtype], torch.float32}:
        refops.assert_close(case, run(case, chain, between))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("chain", "wrong"),
    [(chain, text) for chain in CHAINS for text in chain.split(" then ")],
)
def test_a_near_miss_is_rejected(chain, wrong, dtype):
    case = refops.Case(f"{CONV} dtype={dtype} then {chain}", torch_device="cpu")
    with pytest.raises(AssertionError):
        refops.assert_close(case, run(case, chain, torch.float32, wrong))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ((1, 2, 3), "stage 1, mul, is missing"),
        ((0, 1, 3), "stage 3, silu, is missing"),
        ((1, 0, 2, 3), "stages 1 and 2 are swapped"),
        ((0, 1, 3, 2), "stages 3 and 4 are swapped"),
    ],
)
def test_a_stage_missing_or_swapped_is_rejected(order, cause, dtype):
    texts = ["mul b=16x1x1", "add b=16x1x1", "silu", "pool mode=avg window=3 stride=2 pad=1"]
    case = refops.Case(f"{CONV} dtype={dtype} then {' then '.join(texts)}", torch_device="cpu")
    x = F.conv2d(case.src.float(), case.filter.float(), case.bias.float())
    for i in order:
        x = STAGES[texts[i]][0](x, case.stages[i].b)
    with pytest.raises(AssertionError, match=cause if dtype == "f32" else "wrong"):
        refops.assert_close(case, x.to(DTYPES[dtype]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_one_rounding_across_mul_and_add_is_accepted(dtype):
    """A double holds the product exactly, as an FMA does."""
    line = f"elemwise a=64x99 fn=mul b=64x1 dtype={dtype} data=normal then add b=1x99"
    case = refops.Case(line, torch_device="cpu")
    fused = torch.addcmul(case.stages[0].b.double(), case.a.double(), case.b.double())
    fused = fused.float().to(DTYPES[dtype])
    assert not fused.equal(case.a * case.b + case.stages[0].b)
    refops.assert_close(case, fused)


def test_f32_tells_the_two_gelus_apart():
    chain = "mul b=16x1x1 then {} then pool window=2 then tanh"
    case = refops.Case(f"{CONV} then {chain.format('gelu')}", torch_device="cpu")
    with pytest.raises(AssertionError, match="stage 2 computes gelu_tanh, not gelu"):
        refops.assert_close(case, run(case, chain.format("gelu_tanh"), torch.float32))


@pytest.mark.parametrize("tail", ["", " then pool window=2"])
def test_own_data_shows_cut_operands_through_stages(tail):
    torch.manual_seed(1)
    x, w, scale = torch.randn(1, 512, 8, 8), torch.randn(8, 512, 3, 3) / 64, torch.rand(8, 1, 1)
    line, arrays = f"conv then mul then silu{tail}", {"src": x, "filter": w, "b1": scale, "pad": 1}

    def kernel(x, w):
        y = F.silu(F.conv2d(x, w, padding=1) * scale)
        return F.max_pool2d(y, 2) if tail else y

    refops.assert_close(line, kernel(x, w), **arrays)
    cut = kernel(x.half().float(), w.half().float())
    refops.assert_close(line, cut, bound="proven", **arrays)
    with pytest.raises(AssertionError, match="own-data"):
        refops.assert_close(line, cut, **arrays)


def test_check_draws_the_chains_that_accepts_spells_out():
    functions = {"mul": torch.mul, "add": torch.add, "silu": F.silu, "relu": F.relu}

    def kernel(case, skip=None):
        x = F.conv2d(case.src, case.filter, None, case.stride, case.pad, case.dilation, case.groups)
        for stage in case.stages:
            if stage.name != skip:
                x = functions[stage.name](*(y for y in (x, stage.b) if y is not None))
        return x

    options = {"accepts": "conv pad=0.. then {mul,add} then {silu,relu}", "torch_device": "cpu"}
    assert refops.check(kernel, "random", count=100, **options).passed > 50
    with pytest.raises(refops.CheckFailed, match="stage 2, silu, is missing"):
        refops.check(lambda case: kernel(case, "silu"), "random", max_failures=1, **options)
