"""Judges every convolution of a pretrained ResNet-18, on its own weights and activations.

The weights are timm/resnet18.a1_in1k (Wightman, Touvron and Jegou, "ResNet strikes back").
"""

import collections
import sys
import warnings

import numpy as np
import onnxruntime_kernel
import skimage.data
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import refops

CAT_CLASSES = range(281, 286)


def photograph(pixels: np.ndarray) -> torch.Tensor:
    """Its central square, as ImageNet models expect it."""
    height, width, _ = pixels.shape
    image = torch.from_numpy(pixels[:, (width - height) // 2 :][:, :height])
    image = image.permute(2, 0, 1)[None] / 255
    image = F.interpolate(image, size=224, mode="bicubic", antialias=True)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (image - mean) / spread


def run_network(
    weights: dict[str, torch.Tensor], images: torch.Tensor
) -> tuple[torch.Tensor, list[tuple]]:
    """The classes' scores, and each convolution's name, keys, input, filter and output."""
    layers = []

    def conv_norm(x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
        w = weights[f"{conv}.weight"]
        statistics = ("running_mean", "running_var", "weight", "bias")
        y = F.conv2d(x, w, None, stride, w.shape[-1] // 2)
        layers.append((conv, stride, w.shape[-1] // 2, x, w, y))
        return F.batch_norm(y, *(weights[f"{norm}.{name}"] for name in statistics))

    x = F.max_pool2d(conv_norm(images, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = conv_norm(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        y = conv_norm(y, f"{block}.conv2", f"{block}.bn2", 1)
        if stride == 2:
            x = conv_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (x + y).relu()
    scores = F.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])
    return scores, layers


def by_pytorch(x: torch.Tensor, w: torch.Tensor, stride: int, pad: int) -> torch.Tensor:
    return F.conv2d(x, w, None, stride, pad)


def by_onnxruntime(x: torch.Tensor, w: torch.Tensor, stride: int, pad: int) -> np.ndarray:
    case = refops.Case(f"conv src={list(x.shape)} filter={list(w.shape)} {stride=} {pad=}")
    case.inputs.update(src=x.numpy(), filter=w.numpy())
    return onnxruntime_kernel.run(case)[0]


def with_tf32(x: torch.Tensor, w: torch.Tensor, stride: int, pad: int) -> torch.Tensor:
    x, w = ((t.view(torch.int32) + 0x1000 & -0x2000).view(torch.float32) for t in (x, w))
    return by_pytorch(x, w, stride, pad)


def without_a_channel(x: torch.Tensor, w: torch.Tensor, stride: int, pad: int) -> torch.Tensor:
    return by_pytorch(x[:, :-1], w[:, :-1], stride, pad)


# The last two are planted faults, which show what real data can and cannot reveal.
KERNELS = (
    ("PyTorch f32", by_pytorch, torch.float32, True),
    ("PyTorch f16", by_pytorch, torch.float16, True),
    ("PyTorch bf16", by_pytorch, torch.bfloat16, True),
    ("ONNX Runtime f32", by_onnxruntime, torch.float32, True),
    ("fault: TF32 operands", with_tf32, torch.float32, False),
    ("fault: last channel dropped", without_a_channel, torch.float32, False),
)


def judge(got: torch.Tensor | np.ndarray, **keywords: object) -> tuple[str, str]:
    try:
        verdict = refops.assert_close("conv", got, **keywords)
    except AssertionError as error:
        return "rejected", str(error)
    except refops.SuspectResultWarning as warning:
        return "warned of", str(warning)
    return ("partly unjudged" if verdict.unjudged else "accepted"), verdict.report


def main() -> int:
    warnings.simplefilter("error", refops.SuspectResultWarning)
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    cat = photograph(skimage.data.chelsea())  # Stefan van der Walt's Chelsea (CC0)
    scores, layers = run_network(weights, cat)
    label = int(scores.argmax())
    if label not in CAT_CLASSES:
        sys.exit(f"the network sees class {label} and not a cat, so it is put together wrongly")
    print(f"The network sees ImageNet class {label}, a cat, through {len(layers)} convolutions.")
    passed = failed = 0
    for title, kernel, dtype, is_right in KERNELS:
        outcomes = collections.Counter()
        for name, stride, pad, x, w, _ in layers:
            x, w = x.to(dtype), w.to(dtype)
            got = kernel(x, w, stride, pad)
            outcome, report = judge(got, src=x, filter=w, stride=stride, pad=pad)
            outcomes[outcome] += 1
            if is_right and outcome != "accepted":
                print(f"{title}, {name}: {report}")
        print(f"{title}: " + ", ".join(f"{count} {kind}" for kind, count in outcomes.items()))
        if is_right:
            passed += outcomes["accepted"]
            failed += len(layers) - outcomes["accepted"]
    print(f"{passed} passed, {failed} failed, 0 skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
