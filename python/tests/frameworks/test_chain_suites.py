"""The default suite's chains and named functions, computed by PyTorch: no result may fail."""

import functools
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
import torch_kernel

import refops

ACTIVATIONS = {
    **{name: torch_kernel.FUNCTIONS[name] for name in ("relu", "sigmoid", "tanh", "hswish")},
    "silu": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
    "mish": F.mish,
    "softplus": F.softplus,
    "elu": F.elu,
    "leaky_relu": F.leaky_relu,
    "hardsigmoid": F.hardsigmoid,
}
FUNCTIONS = {
    **torch_kernel.FUNCTIONS,
    **ACTIVATIONS,
    "div": torch.div,
    "prelu": lambda a, b: torch.where(a > 0, a, a * b),  # F.prelu takes b only per channel
    "add_relu": lambda a, b: torch.relu(a + b),
    "add_sigmoid": lambda a, b: torch.sigmoid(a + b),
}


def function(name, keys, x, b=None):
    if name == "clamp":
        return x.clamp(*(float(keys[k]) if k in keys else None for k in ("clamp_min", "clamp_max")))
    if "alpha" in keys:
        return FUNCTIONS[name](x, float(keys["alpha"]))
    return FUNCTIONS[name](x) if b is None else FUNCTIONS[name](x, b)


def pooling(stage, x, layout):
    """torch_kernel's pooling, given a stage's keys as a case has them."""
    rank = x.dim() - 2
    case = SimpleNamespace(op=stage.name, rank=rank, layout=layout, outputs=(), **stage.keys)
    for key in stage.keys.keys() & {"window", "stride", "dilation", "pad", "pad_end", "out"}:
        numbers = tuple(map(int, stage.keys[key].split("x")))
        setattr(case, key, numbers * (rank // len(numbers)))
    if case.mode != "max" and rank == 3 and x.dtype != torch.float32:
        raise refops.Unsupported("PyTorch's 3-D averages are absent in 16 bits, or sum in them")
    if stage.name == "adaptive_pool":
        (y,) = torch_kernel.adaptive_pool(case, torch_kernel.logical(case, x))
    elif case.pad != case.pad_end or (case.mode != "max" and max(case.dilation) > 1):
        raise refops.Unsupported("PyTorch pads both ends alike, and dilates no average")
    else:
        case.ceil = case.ceil == "1"
        (y,) = torch_kernel.pool(case, torch_kernel.logical(case, x))
    return torch_kernel.stored(case, y)


def first_operator(case):
    if case.op == "elemwise":
        return function(case.fn, case.keys, case.a, case.b)
    if case.op == "conv" and case.act != "identity":
        src, weight = (torch_kernel.logical(case, tensor) for tensor in (case.src, case.filter))
        total = F.conv2d(src, weight, case.bias, case.stride, case.pad, case.dilation, case.groups)
        return function(case.act, case.keys, torch_kernel.stored(case, total))
    result = torch_kernel.run(case)
    return result[0] if isinstance(result, tuple) else result


def run(case, fused):
    """Eager, or with f32 from the inputs to the last store."""
    dtype = next(iter(case.inputs.values())).dtype
    if fused:
        case.inputs.update({name: tensor.float() for name, tensor in case.inputs.items()})
    x = first_operator(case)
    for stage in case.stages:
        if stage.name == "reduce":
            axes = tuple(map(int, stage.keys["axes"].split(",")))
            x = torch_kernel.reduce(SimpleNamespace(fn=stage.keys["fn"], a=x, axes=axes))
        elif stage.name.endswith("pool"):
            x = pooling(stage, x, case.keys.get("layout", "nchw"))
        else:
            x = function(stage.name, stage.keys, x, stage.b).reshape(x.shape)  # b may be 1xN
    return x.to(dtype)


def any_of(*names):
    return "{" + ",".join(names) + "}"


IMAGES = "rank={1,2,3} layout={channels_first,channels_last}"
PLANES = "layout={nchw,nhwc}"
STAGE = " then " + any_of(*FUNCTIONS, "clamp", "pool", "adaptive_pool", "reduce")

# What the kernel accepts, and the share of the suite that it gets, for time.
CLAIMS = {
    "elemwise": (f"elemwise fn={any_of(*ACTIVATIONS, 'clamp', 'prelu', 'div')}", 1),
    "conv": (f"conv {PLANES} pad=0.. bias=* act={any_of(*ACTIVATIONS)}", 5),
    "conv_chains": (f"conv {IMAGES} pad=0.. bias=* {STAGE * 2}", 11),
    "long_chains": (f"conv {PLANES} pad=0.. bias=* {STAGE * 8}", 19),
    "convpool_chains": (f"convpool pad=0.. pool_pad=0.. pool_dilation=1 {STAGE}", 11),
    "pool_chains": (f"pool {PLANES} pad=0.. dilation=1 {STAGE * 2}", 19),
    "adaptive_pool_chains": (f"adaptive_pool {PLANES} {STAGE}", 11),
    "elemwise_chains": (f"elemwise fn={{add,mul,silu}} {STAGE * 2}", 11),
    "reduce_chains": (f"reduce {STAGE}", 5),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_default_suite(name, record_summary):
    pattern, step = CLAIMS[name]
    accepts = pattern.replace(" ", " dtype={f32,f16,bf16} ", 1)
    share = [case.line for case in refops.cases(accepts=accepts)[::step]]
    in_16_bits = [line for line in share if "f16" in line]
    for form, lines in (("eager", share), ("fused", in_16_bits)):
        kernel = functools.partial(run, fused=form == "fused")
        summary = refops.check(kernel, lines, accepts=accepts, torch_device="cpu")
        record_summary(f"PyTorch {torch.__version__} {name}, {form}", summary)
        assert summary.passed > summary.skipped and summary.passed > 50
