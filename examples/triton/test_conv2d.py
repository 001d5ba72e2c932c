"""On a GPU: pytest examples/triton. Without one: TRITON_INTERPRET=1 pytest examples/triton."""

import os

from conv2d import conv2d

import refops

ACCEPTS = "conv dtype={f32,f16} groups=1 dilation=1 pad=0.."
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"


def kernel(case):
    conv2d(case.src, case.filter, case.dst, case.stride, case.pad)


def test_conv2d():
    refops.check(kernel, "smoke", accepts=ACCEPTS, torch_device=DEVICE, strided=True, isolate=True)
