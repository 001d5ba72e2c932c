"""A case as PyTorch calls. This proves the PyTorch column of docs/reference/frameworks.md."""

import torch
import torch.nn.functional as F

import refops

FUNCTIONS = {
    "identity": lambda x: x,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "hswish": F.hardswish,
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "max": torch.maximum,
    "min": torch.minimum,
}


def is_channels_last(case: refops.Case) -> bool:
    return case.layout.endswith("c")


def logical(case: refops.Case, tensor: torch.Tensor) -> torch.Tensor:
    """Channels-last data stays as it lies, so PyTorch takes its channels_last kernels."""
    return tensor.movedim(-1, 1) if is_channels_last(case) else tensor


def stored(case: refops.Case, tensor: torch.Tensor) -> torch.Tensor:
    return tensor.movedim(1, -1) if is_channels_last(case) else tensor


def conv(case: refops.Case) -> torch.Tensor:
    src, weight = logical(case, case.src), logical(case, case.filter)
    function = getattr(F, f"conv{case.rank}d")
    dst = function(src, weight, case.bias, case.stride, case.pad, case.dilation, case.groups)
    return FUNCTIONS[case.act](dst)


def conv_backward(case: refops.Case) -> torch.Tensor:
    """What autograd calls."""
    by_data = case.op == "conv_backward_data"
    unread = torch.zeros(case.shape, dtype=case.dst_grad.dtype)
    src, weight = (unread, case.filter) if by_data else (case.src, unread)
    gradients = torch.ops.aten.convolution_backward(
        *(logical(case, tensor) for tensor in (case.dst_grad, src, weight)),
        None,
        *(case.stride, case.pad, case.dilation),
        *(False, [0] * case.rank, case.groups, (by_data, not by_data, False)),
    )
    return gradients[0 if by_data else 1]


def pool(case: refops.Case, src: torch.Tensor, prefix: str = "") -> tuple[torch.Tensor, ...]:
    mode, window, stride, pad, dilation, ceil = (
        getattr(case, prefix + key)
        for key in ("mode", "window", "stride", "pad", "dilation", "ceil")
    )
    if any(2 * cells > taps for cells, taps in zip(pad, window, strict=True)):
        raise refops.Unsupported("PyTorch pads by half a window at most")
    if mode == "max":
        function = getattr(F, f"max_pool{case.rank}d")
        if case.op == "pool" and "index" in case.outputs:
            return function(src, window, stride, pad, dilation, ceil, return_indices=True)
        return (function(src, window, stride, pad, dilation, ceil),)
    if case.rank == 3 and any(
        size < taps for size, taps in zip(src.shape[2:], window, strict=True)
    ):
        raise refops.Unsupported("avg_pool3d needs an image as large as the window")
    function = getattr(F, f"avg_pool{case.rank}d")
    return (function(src, window, stride, pad, ceil, count_include_pad=mode == "avg"),)


def adaptive_pool(case: refops.Case, src: torch.Tensor) -> tuple[torch.Tensor, ...]:
    function = getattr(F, f"adaptive_{case.mode}_pool{case.rank}d")
    uses_index = case.mode == "max" and ("index" in case.outputs or src.requires_grad)
    if uses_index and case.rank < 3 and src[0, 0].numel() > 2 / torch.finfo(src.dtype).eps:
        raise refops.Unsupported("PyTorch rounds the index to the dtype (docs/evidence/bugs.md)")
    if "index" in case.outputs:
        return function(src, case.out, return_indices=True)
    return (function(src, case.out),)


def reduce(case: refops.Case) -> torch.Tensor:
    functions = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}
    return functions[case.fn](case.a, case.axes, keepdim=True)


def quantised_conv(case: refops.Case) -> torch.Tensor:
    """PyTorch takes the bias as a real number, and scales as doubles."""
    scales = torch.tensor(case.filter_scale).double().expand(len(case.filter)).contiguous()
    src = torch._make_per_tensor_quantized_tensor(
        logical(case, case.src), case.src_scale, case.src_zero
    )
    weight = torch._make_per_channel_quantized_tensor(
        logical(case, case.filter), scales, torch.zeros(len(scales), dtype=torch.int64), 0
    )
    bias = None if case.bias is None else (case.bias * scales * case.src_scale).float()
    function = getattr(torch.ao.nn.quantized.functional, f"conv{case.rank}d")
    geometry = (case.stride, case.pad, case.dilation, case.groups)
    dst = function(src, weight, bias, *geometry, scale=case.dst_scale, zero_point=case.dst_zero)
    return dst.int_repr()


def run(case: refops.Case) -> torch.Tensor | tuple[torch.Tensor, ...]:
    match case.op:
        case "elemwise":
            return FUNCTIONS[case.fn](*case.inputs.values())
        case "reduce":
            return reduce(case)
        case "adaptive_pool":
            results = adaptive_pool(case, logical(case, case.src))
        case "adaptive_pool_backward":
            src = logical(case, case.src).requires_grad_()
            gradient = logical(case, case.dst_grad)
            results = torch.autograd.grad(adaptive_pool(case, src), src, gradient)
        case "conv":
            results = (quantised_conv(case) if case.dtype == "u8" else conv(case),)
        case "conv_backward_data" | "conv_backward_filter":
            results = (conv_backward(case),)
        case "convpool":
            results = pool(case, conv(case), "pool_")
        case "pool":
            results = pool(case, logical(case, case.src))
        case "pool_backward":
            src = logical(case, case.src).requires_grad_()
            results = torch.autograd.grad(pool(case, src), src, logical(case, case.dst_grad))
    return tuple(stored(case, result) for result in results)
