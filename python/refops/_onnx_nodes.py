"""From one ONNX node to a case line. What has no exact counterpart raises ValueError."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._keywords import spell

_DTYPES = {"FLOAT": "f32", "FLOAT16": "f16", "BFLOAT16": "bf16", "INT8": "i8", "UINT8": "u8"}
_SAME = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


@dataclass(frozen=True)
class Scope:
    """The tensors that the nodes of one graph can see."""

    onnx: Any
    opset: int
    folder: str
    types: dict[str, tuple[int, list[int | str] | None]] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)

    def inside(self, graph: Any) -> "Scope":
        types, constants = dict(self.types), dict(self.constants)
        for value in (*graph.input, *graph.output, *graph.value_info):
            tensor = value.type.tensor_type
            dims = [d.dim_value if d.dim_value > 0 else d.dim_param for d in tensor.shape.dim]
            types[value.name] = (tensor.elem_type, dims if tensor.HasField("shape") else None)
        for tensor in graph.initializer:
            types[tensor.name] = (tensor.data_type, list(tensor.dims))
            constants[tensor.name] = tensor
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                constants[node.output[0]] = node.attribute[0].t
        return replace(self, types=types, constants=constants)


class Node:
    def __init__(self, proto: Any, scope: Scope) -> None:
        self.proto, self.scope = proto, scope
        is_standard = proto.domain in ("", "ai.onnx")
        self.kind: str = proto.op_type if is_standard else f"{proto.domain}.{proto.op_type}"

    def __str__(self) -> str:
        if self.proto.name:
            return f"{self.kind} {self.proto.name!r}"
        return f"the {self.kind} that gives {', '.join(map(repr, self.proto.output))}"

    def attribute(self, name: str, default: Any = None) -> Any:
        for attribute in self.proto.attribute:
            if attribute.name == name:
                value = self.scope.onnx.helper.get_attribute_value(attribute)
                return value.decode() if isinstance(value, bytes) else value
        return default

    def has_input(self, position: int) -> bool:
        return position < len(self.proto.input) and bool(self.proto.input[position])

    def _input(self, position: int) -> str:
        if not self.has_input(position):
            raise ValueError(f"its input {position} is missing")
        return str(self.proto.input[position])

    def _shape(self, name: str) -> tuple[int, ...]:
        dims = self.scope.types.get(name, (0, None))[1]
        if dims is None:
            raise ValueError(f"ONNX's shape inference finds no shape for {name!r}")
        sizes = tuple(dim for dim in dims if isinstance(dim, int))
        if len(sizes) < len(dims):
            raise ValueError(f"{name!r} has the dynamic shape {dims}; fix the inputs with shapes=")
        return sizes

    def shape(self, position: int) -> tuple[int, ...]:
        return self._shape(self._input(position))

    def output_shape(self) -> tuple[int, ...]:
        return self._shape(self.proto.output[0])

    def dtype(self, position: int) -> str:
        name = self._input(position)
        onnx_name = self.scope.onnx.TensorProto.DataType.Name(self.scope.types.get(name, (0,))[0])
        if onnx_name not in _DTYPES:
            raise ValueError(f"{name!r} is {onnx_name}, which refops does not compute in")
        return _DTYPES[onnx_name]

    def constant(self, position: int) -> NDArray[Any]:
        name = self._input(position)
        if name not in self.scope.constants:
            raise ValueError(f"{name!r} is not a constant")
        to_array = self.scope.onnx.numpy_helper.to_array
        return np.ravel(to_array(self.scope.constants[name], self.scope.folder))

    def single(self, position: int) -> Any:
        values = np.unique(self.constant(position))
        if values.size != 1:
            raise ValueError(f"{self._input(position)!r} differs by channel")
        return values[0]


def _line(op: str, **keys: Any) -> str:
    return " ".join([op, *(f"{k}={spell(v)}" for k, v in keys.items() if v is not None)])


def _axes(values: Sequence[int]) -> Sequence[int]:
    return values[:1] if len(set(values)) == 1 else values


def _padding(begin: Sequence[int], end: Sequence[int]) -> dict[str, Any]:
    return {"pad": _axes(begin), "pad_end": None if begin == end else _axes(end)}


def _explicit_pads(node: Node, rank: int) -> tuple[list[int], list[int]]:
    auto_pad, pads = node.attribute("auto_pad") or "NOTSET", node.attribute("pads", [0] * 2 * rank)
    if auto_pad not in ("NOTSET", "VALID", *_SAME):
        raise ValueError(f"auto_pad={auto_pad} is unknown")
    if auto_pad != "NOTSET" and any(pads):
        raise ValueError(f"it has both auto_pad={auto_pad} and pads")
    return pads[:rank], pads[rank:]


def _window_keys(node: Node) -> dict[str, Any]:
    """ONNX's stride is 1 by default, in pooling too."""
    padding = _padding(*_explicit_pads(node, len(node.shape(0)) - 2))
    if node.attribute("auto_pad") in _SAME:
        padding = {"pad": _SAME[node.attribute("auto_pad")]}
    stride, dilation = node.attribute("strides", [1]), node.attribute("dilations", [1])
    return {"stride": _axes(stride), "dilation": _axes(dilation), **padding}


def _filter_keys(node: Node, position: int, bias_position: int | None) -> dict[str, Any]:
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


def _conv(node: Node) -> str:
    keys = _filter_keys(node, 1, 2) | _window_keys(node)
    return _line("conv", src=node.shape(0), dtype=_float_dtype(node), **keys)


def _conv_integer(node: Node) -> str:
    keys = _filter_keys(node, 1, None) | _window_keys(node)
    keys |= {"dtype": node.dtype(0)}
    for key, position in (("src_zero", 2), ("filter_zero", 3)):
        keys[key] = node.single(position) if node.has_input(position) else None
    return _line("conv", src=node.shape(0), **keys)


def _qlinear_conv(node: Node) -> str:
    keys = _filter_keys(node, 3, 8) | _window_keys(node)
    keys |= {"dtype": node.dtype(0), "dst_dtype": node.dtype(7)}
    keys |= {"src_scale": node.single(1), "src_zero": node.single(2), "filter_zero": node.single(5)}
    keys |= {"dst_scale": node.single(6), "dst_zero": node.single(7)}
    # A line holds no arrays: like the weights, scales that differ by channel are generated.
    scales = np.sort(node.constant(4))
    keys |= {"filter_scale": scales[scales.size // 2], "per_channel": int(scales[0] != scales[-1])}
    return _line("conv", src=node.shape(0), **keys)


def _conv_transpose(node: Node) -> str:
    """The full result, stride * (in - 1) + reach long, loses `begin` cells and then `end`.

    It becomes a conv_backward_data, which more backends take, if that can state it.
    """
    image, output, keys = node.shape(0), node.output_shape(), _filter_keys(node, 1, 2)
    rank = len(image) - 2
    stride, dilation = (node.attribute(name, [1] * rank) for name in ("strides", "dilations"))
    extra = node.attribute("output_padding", [0] * rank)
    begin, end = _explicit_pads(node, rank)
    auto_pad, is_gradient = node.attribute("auto_pad"), True
    for axis in range(rank):
        reach = (keys["filter"][2 + axis] - 1) * dilation[axis] + 1
        cut = stride[axis] * (image[2 + axis] - 1) + reach - output[2 + axis]
        if auto_pad in _SAME or node.attribute("output_shape"):
            total = cut + extra[axis]
            if total % 2 and node.scope.opset < 11:
                raise ValueError("before opset 11, the side that gets an odd pad is in dispute")
            begin[axis] = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            is_gradient &= total >= 0
        if begin[axis] < 0:
            raise ValueError("its output shape needs negative padding before the image")
        end[axis] = cut - begin[axis]
        # Cells past the full result must be those that the forward stride leaves unread.
        is_gradient &= -end[axis] < stride[axis]
    keys |= {"stride": _axes(stride), "dilation": _axes(dilation)}
    if is_gradient:
        keys |= _padding(begin, [max(cells, 0) for cells in end])
        return _line(
            "conv_backward_data", dst_grad=image, src=output, dtype=_float_dtype(node), **keys
        )
    keys |= _padding(begin, [cells + more for cells, more in zip(end, extra, strict=True)])
    keys["out_pad"] = _axes(extra) if any(extra) else None
    return _line("conv_transpose", src=image, dtype=_float_dtype(node), **keys)


def _pool(node: Node) -> str:
    if any(node.proto.output[1:]):
        raise ValueError("its Indices count through the whole tensor, and refops's in one plane")
    if not node.attribute("kernel_shape"):
        raise ValueError("kernel_shape is missing")
    average = "avg" if node.attribute("count_include_pad") else "avg_exclude_pad"
    return _line(
        "pool",
        src=node.shape(0),
        dtype=_float_dtype(node),
        mode="max" if node.kind == "MaxPool" else average,
        window=_axes(node.attribute("kernel_shape")),
        ceil=node.attribute("ceil_mode", 0),
        **_window_keys(node),
    )


def _global_pool(node: Node) -> str:
    shape, mode = node.shape(0), "max" if node.kind == "GlobalMaxPool" else "avg"
    return _line("pool", src=shape, dtype=_float_dtype(node), mode=mode, window=_axes(shape[2:]))


def _reduce(node: Node) -> str:
    """From opset 18, or 13 for a sum, the axes are an input."""
    shape = node.shape(0)
    axes = node.constant(1).tolist() if node.has_input(1) else node.attribute("axes", [])
    if not axes and node.attribute("noop_with_empty_axes"):
        raise ValueError("it reduces no axis")
    return _line(
        "reduce",
        a=shape,
        dtype=_float_dtype(node),
        fn=node.kind.removeprefix("Reduce").lower(),
        axes=sorted({axis % len(shape) for axis in axes}) or None,
    )


REDUCTIONS = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")

MAPPINGS: dict[str, Callable[[Node], str]] = {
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
