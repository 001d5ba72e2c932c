"""What PyTorch's settings, and the kernel that they select, allow a result to do."""

from collections.abc import Sequence

import torch

from .._importing import Keys
from .._loaded import Parsed, split_line
from ._dispatch import Arguments
from ._steps import DTYPES, Step, Tensor, operand

# The keys that say what a kernel may do, and not what it computes.
_OF_ANY_CASE = ("acc", "acc_bits", "operands", "ftz", "transform", "bound", "depth", "round", "nan")
_OF_POOLING = ("ties", "max_init")


def parse_allow(allow: str | None) -> Keys:
    line = " ".join(["pool", *(allow or "").lower().split()])
    Parsed(line)  # refuses what is no key or no value; its own text would leave out `acc=f32`
    _, keys = split_line(line)
    if others := keys.keys() - {*_OF_ANY_CASE, *_OF_POOLING}:
        raise ValueError(f"allow takes {', '.join(_OF_ANY_CASE + _OF_POOLING)}; not {min(others)}")
    return dict(keys)


def with_allowances(steps: Sequence[Step], keys: Keys) -> tuple[Step, ...]:
    """The first step holds those of the whole case, and each pooling its own."""
    return tuple(
        step.with_keys(
            {
                key: value
                for key, value in keys.items()
                if ("pool" in step.name if key in _OF_POOLING else step is steps[0])
            }
        )
        for step in steps
    )


def _backend(args: Arguments) -> str:
    """The name of the convolution kernel that PyTorch picks, for the gradients too."""
    geometry = ("stride", "padding", "dilation", "transposed", "output_padding", "groups")
    backend = torch._C._select_conv_backend(
        args["input"], args["weight"], args.get("bias"), *(args[name] for name in geometry)
    )
    return str(backend.name)


def _operands(backend: str, src: Tensor) -> str | None:
    """Each setting reads as what it inherits. PyTorch's own kernels are matrix products."""
    if backend.startswith(("Cudnn", "Miopen")):
        setting = torch.backends.cudnn.conv
    elif backend.startswith("Mkldnn"):
        setting = torch.backends.mkldnn.conv
    elif backend.startswith("Slow") and src.is_cuda:
        setting = torch.backends.cuda.matmul
    elif backend.startswith(("Slow", "Nnpack")) and torch.backends.mkldnn.enabled:
        setting = torch.backends.mkldnn.matmul
    else:
        return None
    return setting.fp32_precision if setting.fp32_precision in ("tf32", "bf16") else None


def _of_convolution(step: Step, args: Arguments) -> Keys:
    src, backend = args["input"], _backend(args)
    if backend in ("NnpackSpatial", "Winograd3x3Depthwise") and step.name == "conv":
        return {"transform": "any"}
    if src.dtype == torch.float32:
        return {"operands": None if step.name == "reduce" else _operands(backend, src)}
    # PyTorch's own kernels add partial results into the output, tap by tap or image by image.
    if step.name == "reduce":
        sums_in_place = backend.startswith("SlowDilated")
    else:
        sums_in_place = backend.startswith("Slow") and step.name != "conv"
    return {"acc": DTYPES.get(src.dtype) if sums_in_place else None}


def _of_pooling(step: Step) -> Keys:
    src = step.tensors["src"]
    is_3d_average = step.name == "adaptive_pool" and step.keys["mode"] == "avg" and src.ndim == 5
    sums_in_place = step.name.endswith("_backward") or (is_3d_average and src.is_cpu)
    return {"acc": DTYPES.get(src.dtype) if sums_in_place and src.itemsize == 2 else None}


def _flushes_subnormals() -> bool:
    """torch.set_flush_denormal has no getter."""
    return not (torch.tensor(2.0**-126, dtype=torch.float32, device="cpu") / 2).item()


def allowances(step: Step, args: Arguments) -> Keys:
    """`args` are those of the call that the step stands for."""
    keys: Keys = {}
    if "transposed" in args:
        keys = _of_convolution(step, args)
    elif "pool" in step.name:
        keys = _of_pooling(step)
    if operand([step]).is_cpu and _flushes_subnormals():
        keys["ftz"] = 1
    return {key: value for key, value in keys.items() if value}
