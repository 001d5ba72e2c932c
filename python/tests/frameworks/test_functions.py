"""PyTorch's activations and arithmetic, and near misses that must not pass for them."""

import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

import refops

DTYPES = [torch.float32, torch.float16, torch.bfloat16]

# The keys, PyTorch's function, and a near miss.
ACTIVATIONS = [
    ("silu", F.silu, F.mish),
    ("gelu", F.gelu, lambda x: x * torch.sigmoid(1.702 * x) * 1.04),
    ("gelu_tanh", lambda x: F.gelu(x, approximate="tanh"), F.silu),
    ("mish", F.mish, F.silu),
    ("softplus", F.softplus, lambda x: F.softplus(x, threshold=2)),
    ("elu", F.elu, lambda x: F.elu(x, 1.1)),
    ("elu alpha=1.7", lambda x: F.elu(x, 1.7), F.elu),
    ("leaky_relu", F.leaky_relu, F.relu),
    ("leaky_relu alpha=0.1", lambda x: F.leaky_relu(x, 0.1), lambda x: F.leaky_relu(x, 0.102)),
    ("hardsigmoid", F.hardsigmoid, lambda x: (0.2 * x + 0.5).clamp(0, 1)),
    ("clamp clamp_min=-1 clamp_max=6", lambda x: x.clamp(-1, 6), lambda x: x.clamp(min=-1)),
]


def arguments(dtype, seed=0):
    torch.manual_seed(seed)
    return (torch.randn(20000) * 2 ** torch.randint(-12, 7, (20000,)).float()).to(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("keys", "right", "wrong"), ACTIVATIONS)
def test_activation(keys, right, wrong, dtype):
    x = arguments(dtype)
    refops.assert_close(f"elemwise fn={keys}", right(x), a=x)
    with pytest.raises(AssertionError):
        refops.assert_close(f"elemwise fn={keys}", wrong(x), a=x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("keys", "right", "wrong"), ACTIVATIONS)
def test_after_a_convolution(keys, right, wrong, dtype):
    torch.manual_seed(1)
    x, w = torch.randn(2, 4, 9, 9).to(dtype), (torch.randn(6, 4, 3, 3) / 2).to(dtype)
    line, fused = f"conv act={keys}", F.conv2d(x.float(), w.float())
    refops.assert_close(line, right(fused).to(dtype), src=x, filter=w)
    refops.assert_close(line, right(fused.to(dtype)), src=x, filter=w)
    with pytest.raises(AssertionError):
        refops.assert_close(line, wrong(fused).to(dtype), src=x, filter=w)


def test_the_two_gelus_are_told_apart():
    x = arguments(torch.float32)
    for name, other in (("gelu", "tanh"), ("gelu_tanh", "none")):
        with pytest.raises(AssertionError):
            refops.assert_close("elemwise", F.gelu(x, approximate=other), fn=name, a=x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_two(dtype):
    a, b = arguments(dtype).reshape(-1, 4), arguments(dtype, 2)[:4]
    refops.assert_close("elemwise fn=prelu", F.prelu(a, b), a=a, b=b)
    refops.assert_close("elemwise fn=div", a / b, a=a, b=b)
    refops.assert_close("elemwise fn=div", (a.float() * b.float().reciprocal()).to(dtype), a=a, b=b)
    with pytest.raises(AssertionError):
        refops.assert_close("elemwise fn=prelu", F.prelu(a, b[:1]), a=a, b=b)
    with pytest.raises(AssertionError):
        refops.assert_close("elemwise fn=div", a / b * 1.02, a=a, b=b)


def test_pytorch_with_avx512_gives_nan_for_gelu_of_infinity():
    """In a process of its own, since this one is held to AVX2."""
    script = """if True:
        import torch
        y = torch.nn.functional.gelu(torch.full((2,), torch.inf))
        print(torch.backends.cpu.get_cpu_capability(), y[0].item())"""
    held = {"ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA"}
    env = {name: value for name, value in os.environ.items() if name not in held}
    isa, got = subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split()
    if isa != "AVX512":
        pytest.skip("this processor has no AVX-512")
    assert got == "nan"
    x = torch.full((2,), torch.inf)
    refops.assert_close("elemwise fn=gelu", F.gelu(x), a=x)
    with pytest.raises(AssertionError, match="2 wrong"):
        refops.assert_close("elemwise fn=gelu", torch.full((2,), float(got)), a=x)
