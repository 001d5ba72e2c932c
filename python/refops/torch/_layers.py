"""PyTorch's convolutions and poolings, and their gradients, as cases."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._importing import Keys
from ._dispatch import Arguments
from ._steps import Step, Tensor

CONVOLUTIONS = ("convolution", "_convolution")

# Each pooling's operator, mode and spatial rank. PyTorch runs the 1-D ones as 2-D.
POOLINGS = {
    name.format(rank): (op, mode, rank)
    for name, op, mode in [
        ("max_pool{}d_with_indices", "pool", "max"),
        ("avg_pool{}d", "pool", "avg"),
        ("adaptive_max_pool{}d", "adaptive_pool", "max"),
        ("_adaptive_avg_pool{}d", "adaptive_pool", "avg"),
    ]
    for rank in (2, 3)
}


def per_axis(values: int | Sequence[int], rank: int) -> tuple[int, ...]:
    """PyTorch lets one number stand for all axes."""
    values = [values] if isinstance(values, int) else values
    return tuple(values) * (rank if len(values) == 1 else 1)


def _unless_all(default: int, values: int | Sequence[int], rank: int) -> tuple[int, ...] | None:
    values = per_axis(values, rank)
    return None if set(values) == {default} else values


def _geometry(args: Arguments) -> Keys:
    rank = args["weight"].ndim - 2
    return {
        "stride": _unless_all(1, args["stride"], rank),
        "pad": _unless_all(0, args["padding"], rank),
        "dilation": _unless_all(1, args["dilation"], rank),
        "groups": args["groups"] if args["groups"] > 1 else None,
    }


def convolution(args: Arguments) -> Step:
    tensors = {"src": args["input"], "filter": args["weight"]}
    if args["bias"] is not None:
        tensors["bias"] = args["bias"]
    if not args["transposed"]:
        return Step("conv", _geometry(args), tensors)
    out_pad = _unless_all(0, args["output_padding"], args["weight"].ndim - 2)
    return Step("conv_transpose", _geometry(args) | {"out_pad": out_pad}, tensors)


def _convolution_gradients(args: Arguments) -> tuple[Step, Step, Step]:
    """Those of the input, the weight and the bias."""
    src, weight, dst_grad = args["input"], args["weight"], args["grad_output"]
    keys, rank = _geometry(args), weight.ndim - 2
    bias = Step("reduce", {"fn": "sum", "axes": (0, *range(2, 2 + rank))}, {"a": dst_grad})
    if args["transposed"]:  # the two images change places
        src, dst_grad = dst_grad, src
        if any(args["output_padding"]):
            pads, extras = (per_axis(args[name], rank) for name in ("padding", "output_padding"))
            keys["pad_end"] = tuple(pad - extra for pad, extra in zip(pads, extras, strict=True))
        data = Step("conv", keys, {"src": src, "filter": weight})
    else:
        tensors = {"dst_grad": dst_grad, "filter": weight}
        data = Step("conv_backward_data", {"src": tuple(src.shape)} | keys, tensors)
    keys = {"filter": tuple(weight.shape)} | keys
    return data, Step("conv_backward_filter", keys, {"src": src, "dst_grad": dst_grad}), bias


def pooling_keys(name: str, args: Arguments, pooled_shape: Sequence[int]) -> Keys:
    """Each tuple among them has one number for each pooled axis."""
    op, mode, rank = POOLINGS[name]
    if op == "adaptive_pool":
        return {"mode": mode, "out": tuple(pooled_shape[-rank:])}
    return {
        "mode": mode if args.get("count_include_pad", True) else "avg_exclude_pad",
        "window": per_axis(args["kernel_size"], rank),
        "stride": per_axis(args["stride"] or args["kernel_size"], rank),
        "pad": _unless_all(0, args["padding"], rank),
        "dilation": _unless_all(1, args.get("dilation", 1), rank),
        "ceil": 1 if args["ceil_mode"] else None,
        "divisor": args.get("divisor_override"),
    }


def batched(tensor: Tensor, rank: int) -> Tensor:
    """A pooling's input may lack the batch axis."""
    return tensor if tensor.ndim == rank + 2 else tensor[None]


def _pooling(name: str, args: Arguments, result: Any) -> tuple[Step, Any]:
    op, mode, rank = POOLINGS[name]
    got = tuple(batched(part, rank) for part in (result if mode == "max" else [result]))
    keys = pooling_keys(name, args, got[0].shape) | {"index": "image" if mode == "max" else None}
    return Step(op, keys, {"src": batched(args["self"], rank)}), got


def _pooling_gradient(name: str, args: Arguments, result: Tensor) -> tuple[Step, Tensor]:
    op, mode, rank = POOLINGS[name]
    keys = pooling_keys(name, args, args["grad_output"].shape)
    tensors = {"src": args["self"], "dst_grad": args["grad_output"]}
    if mode == "max":
        keys["index"], tensors["index"] = "image", args["indices"]
    tensors = {role: batched(tensor, rank) for role, tensor in tensors.items()}
    return Step(f"{op}_backward", keys, tensors), batched(result, rank)


def _is_global_average(args: Arguments) -> bool:
    """PyTorch runs an adaptive average to size 1 as a mean over the last two or three axes."""
    rank = args["self"].ndim
    axes = sorted(axis % rank for axis in args.get("dim") or ()) if rank else []
    is_spatial = axes == list(range(2, rank)) or args.get("dim") in ([-1, -2], [-1, -2, -3])
    return len(axes) > 1 and is_spatial and args["dtype"] is None


def layers_of(name: str, args: Arguments, result: Any) -> Iterator[tuple[str, Step, Any]]:
    """For each result of a call: what it is, its case, and itself in that case's shape."""
    forward = name.removesuffix("_backward")
    if name in CONVOLUTIONS:
        yield "forward", convolution(args), result
    elif name == "convolution_backward":
        kinds = ("input grad", "weight grad", "bias grad")
        gradients = zip(kinds, _convolution_gradients(args), result, strict=True)
        for is_wanted, (kind, step, got) in zip(args["output_mask"], gradients, strict=True):
            if is_wanted:
                is_bias = step.name == "reduce"
                yield (
                    kind,
                    step,
                    got.view(1, -1, *[1] * (args["input"].ndim - 2)) if is_bias else got,
                )
    elif name in POOLINGS:
        yield "forward", *_pooling(name, args, result)
    elif forward in POOLINGS:
        yield "input grad", *_pooling_gradient(forward, args, result)
    elif name == "mean" and _is_global_average(args):
        a = args["self"]
        axes = tuple(sorted(axis % a.ndim for axis in args["dim"]))
        got = result.reshape(*a.shape[: axes[0]], *[1] * len(axes))
        yield "forward", Step("reduce", {"fn": "mean", "axes": axes}, {"a": a}), got
