"""From one ONNX node to a case's keys. What has no exact counterpart raises ValueError."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._importing import Keys, filter_quantisation
from ._keywords import spell
from ._onnx_graph import Node

_SAME = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


class Step(NamedTuple):
    """The first operator of a case, or a stage."""

    op: str
    keys: Keys

    def having(self, keys: Keys) -> "Step":
        return Step(self.op, self.keys | keys)


def _step(op: str, **keys: Any) -> Step:
    return Step(op, keys)


def _axes(values: Sequence[int]) -> Sequence[int]:
    return values[:1] if len(set(values)) == 1 else values


def _padding(begin: Sequence[int], end: Sequence[int]) -> Keys:
    return {"pad": _axes(begin), "pad_end": None if begin == end else _axes(end)}


def _explicit_pads(node: Node, rank: int) -> tuple[list[int], list[int]]:
    auto_pad, pads = node.attribute("auto_pad") or "NOTSET", node.attribute("pads", [0] * 2 * rank)
    if auto_pad not in ("NOTSET", "VALID", *_SAME):
        raise ValueError(f"auto_pad={auto_pad} is unknown")
    if auto_pad != "NOTSET" and any(pads):
        raise ValueError(f"it has both auto_pad={auto_pad} and pads")
    return pads[:rank], pads[rank:]


def _window_keys(node: Node) -> Keys:
    """ONNX's stride is 1 by default, in pooling too."""
    padding = _padding(*_explicit_pads(node, len(node.shape(0)) - 2))
    if node.attribute("auto_pad") in _SAME:
        padding = {"pad": _SAME[node.attribute("auto_pad")]}
    stride, dilation = node.attribute("strides", [1]), node.attribute("dilations", [1])
    return {"stride": _axes(stride), "dilation": _axes(dilation), **padding}


def _filter_keys(node: Node, position: int, bias_position: int | None) -> Keys:
    shape, groups = node.shape(position), node.attribute("group", 1)
    if len(shape) != len(node.shape(0)):
        raise ValueError(f"the filter {spell(shape)} has another rank than the input")
    if tuple(node.attribute("kernel_shape", shape[2:])) != shape[2:]:
        raise ValueError(f"kernel_shape is not that of the filter, {spell(shape)}")
    has_bias = bias_position is not None and node.has_input(bias_position)
    return {
        "filter": shape,
        "filter_dtype": None if node.dtype(position) == node.dtype(0) else node.dtype(position),
        "bias": "auto" if has_bias else None,
        "groups": groups if groups != 1 else None,
    }


def _float_dtype(node: Node) -> str | None:
    return None if node.dtype(0) == "f32" else node.dtype(0)


def _conv(node: Node) -> Step:
    keys = _filter_keys(node, 1, 2) | _window_keys(node)
    return _step("conv", src=node.shape(0), dtype=_float_dtype(node), **keys)


def _conv_integer(node: Node) -> Step:
    keys = _filter_keys(node, 1, None) | _window_keys(node)
    keys |= {"dtype": node.dtype(0)}
    for key, position in (("src_zero", 2), ("filter_zero", 3)):
        keys[key] = node.single(position) if node.has_input(position) else None
    return _step("conv", src=node.shape(0), **keys)


def _qlinear_conv(node: Node) -> Step:
    keys = _filter_keys(node, 3, 8) | _window_keys(node)
    keys |= {"dtype": node.dtype(0), "dst_dtype": node.dtype(7)}
    keys |= {"src_scale": node.single(1), "src_zero": node.single(2)}
    keys |= {"dst_scale": node.single(6), "dst_zero": node.single(7)}
    keys |= filter_quantisation(node.constant(4), node.constant(5), node.scope.saved_in)
    return _step("conv", src=node.shape(0), **keys)


def _conv_transpose(node: Node, as_gradient: bool = True) -> Step:
    """The full result, stride * (in - 1) + reach long, loses `begin` cells and then `end`.

    With `as_gradient` it is a conv_backward_data, which more backends take, if that can state it.
    """
    image, output, keys = node.shape(0), node.output_shape(), _filter_keys(node, 1, 2)
    rank = len(image) - 2
    stride, dilation = (node.attribute(name, [1] * rank) for name in ("strides", "dilations"))
    extra = node.attribute("output_padding", [0] * rank)
    begin, end = _explicit_pads(node, rank)
    auto_pad, is_gradient = node.attribute("auto_pad"), as_gradient
    for axis in range(rank):
        reach = (keys["filter"][2 + axis] - 1) * dilation[axis] + 1
        cut = stride[axis] * (image[2 + axis] - 1) + reach - output[2 + axis]
        if auto_pad in _SAME or node.attribute("output_shape"):
            total = cut + extra[axis]
            if total > 0 and total % 2 and node.scope.opset < 11:
                raise ValueError("before opset 11, the side that gets an odd pad is in dispute")
            begin[axis] = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            if total < 0:
                if -cut >= stride[axis] or (total < -1 and auto_pad in _SAME):
                    raise ValueError(
                        "runtimes differ on where the cells go that its output shape adds"
                    )
                begin[axis] = 0  # as in ONNX Runtime and ONNX's evaluator, added cells come last
                is_gradient = False
        if begin[axis] < 0:
            raise ValueError("its padding before the image is negative")
        end[axis] = cut - begin[axis]
        # Cells past the full result must be those that the forward stride leaves unread.
        is_gradient &= -end[axis] < stride[axis]
    keys |= {"stride": _axes(stride), "dilation": _axes(dilation)}
    if is_gradient:
        keys |= _padding(begin, [max(cells, 0) for cells in end])
        return _step(
            "conv_backward_data", dst_grad=image, src=output, dtype=_float_dtype(node), **keys
        )
    keys |= _padding(begin, [cells + more for cells, more in zip(end, extra, strict=True)])
    keys["out_pad"] = _axes(extra) if any(extra) else None
    return _step("conv_transpose", src=image, dtype=_float_dtype(node), **keys)


def _pool(node: Node) -> Step:
    if any(node.proto.output[1:]):
        raise ValueError("its Indices count through the whole tensor, and refops's in one plane")
    if not node.attribute("kernel_shape"):
        raise ValueError("kernel_shape is missing")
    average = "avg" if node.attribute("count_include_pad") else "avg_exclude_pad"
    return _step(
        "pool",
        src=node.shape(0),
        dtype=_float_dtype(node),
        mode="max" if node.kind == "MaxPool" else average,
        window=_axes(node.attribute("kernel_shape")),
        ceil=node.attribute("ceil_mode", 0),
        **_window_keys(node),
    )


def _global_pool(node: Node) -> Step:
    shape, mode = node.shape(0), "max" if node.kind == "GlobalMaxPool" else "avg"
    return _step("pool", src=shape, dtype=_float_dtype(node), mode=mode, window=_axes(shape[2:]))


def _reduce(node: Node) -> Step:
    """From opset 18, or 13 for a sum, the axes are an input."""
    shape = node.shape(0)
    axes = node.constant(1).tolist() if node.has_input(1) else node.attribute("axes", [])
    if not axes and node.attribute("noop_with_empty_axes"):
        raise ValueError("it reduces no axis")
    return _step(
        "reduce",
        a=shape,
        dtype=_float_dtype(node),
        fn=node.kind.removeprefix("Reduce").lower(),
        axes=sorted({axis % len(shape) for axis in axes}) or None,
    )


def forward(node: Node) -> Step:
    """A Conv or ConvTranspose as an operator that takes scales and stages."""
    return _conv(node) if node.kind == "Conv" else _conv_transpose(node, as_gradient=False)


POOLINGS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
REDUCTIONS = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")

MAPPINGS: dict[str, Callable[[Node], Step]] = {
    "Conv": _conv,
    "ConvInteger": _conv_integer,
    "QLinearConv": _qlinear_conv,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _pool,
    "AveragePool": _pool,
    "GlobalMaxPool": _global_pool,
    "GlobalAveragePool": _global_pool,
    **dict.fromkeys(REDUCTIONS, _reduce),
}
