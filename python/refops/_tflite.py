"""The cases of a TFLite model. `ai_edge_litert` is imported only when a model is."""

import importlib
import math
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._case import Case
from ._importing import Keys, filter_quantisation, line_of, refuse
from ._keywords import spell

_DTYPES = {"FLOAT32": "f32", "INT4": "i4", "INT8": "i8", "UINT8": "u8", "INT16": "i16"}
_DTYPES |= {"INT32": "i32", "INT64": "i64"}
_BOUNDS = {"NONE": (), "RELU": (0,), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def _name(enum: type, value: int) -> str:
    return next((name for name, its in vars(enum).items() if its == value), str(value))


@dataclass(frozen=True)
class _Tensor:
    shape: tuple[int, ...]
    dtype: str
    scales: tuple[float, ...]
    zeros: tuple[int, ...]

    def keys(self, role: str) -> Keys:
        """Its scale and zero point."""
        if self.dtype == "f32":
            return {}
        if len(self.scales) != 1:
            raise ValueError(f"its {role} is {self.dtype} with {len(self.scales)} scales")
        return {f"{role}_scale": self.scales[0], f"{role}_zero": self.zeros[0] or None}


@dataclass(frozen=True)
class _Layer:
    schema: Any
    graph: Any
    operator: Any
    folder: Path | None

    def tensor(self, number: int) -> _Tensor:
        tensor = self.graph.tensors[number]
        name = _name(self.schema.TensorType, tensor.type)
        if name not in _DTYPES:
            raise ValueError(f"refops has no dtype for {name}")
        scales = getattr(tensor.quantization, "scale", None)
        zeros = getattr(tensor.quantization, "zeroPoint", None)
        return _Tensor(
            () if tensor.shape is None else tuple(map(int, tensor.shape)),
            _DTYPES[name],
            () if scales is None else tuple(map(float, scales)),
            (0,) if zeros is None or not len(zeros) else tuple(map(int, zeros)),
        )

    def input(self, place: int) -> _Tensor:
        return self.tensor(self.operator.inputs[place])

    def has_input(self, place: int) -> bool:
        return place < len(self.operator.inputs) and self.operator.inputs[place] >= 0

    @property
    def output(self) -> _Tensor:
        return self.tensor(self.operator.outputs[0])

    def option(self, name: str, otherwise: int = 0) -> int:
        return int(getattr(self.operator.builtinOptions, name, otherwise))

    def window(self) -> Keys:
        same = self.option("padding") == self.schema.Padding.SAME
        stride = self.option("strideH"), self.option("strideW")
        return {"layout": "nhwc", "stride": stride, "pad": "same" if same else None}

    def clamp(self) -> Keys:
        """The fused activation, in the output's stored units."""
        name = _name(self.schema.ActivationFunctionType, self.option("fusedActivationFunction"))
        if name not in _BOUNDS:
            raise ValueError(f"its fused activation is {name}")
        bounds, dst = _BOUNDS[name], self.output
        if dst.dtype != "f32":
            steps = (float(np.float32(bound) / np.float32(dst.scales[0])) for bound in bounds)
            bounds = tuple(dst.zeros[0] + int(x + math.copysign(0.5, x)) for x in steps)
        return dict(zip(("clamp_min", "clamp_max"), bounds, strict=False))


def _weighted(layer: _Layer, src: _Tensor, weights: _Tensor, bias_place: int) -> Keys:
    """The keys that every kind of convolution has."""
    dst = layer.output
    keys: Keys = {"src": src.shape, "filter": weights.shape, "dtype": src.dtype} | layer.window()
    if layer.has_input(bias_place):
        keys |= {"bias": "auto", "bias_dtype": layer.input(bias_place).dtype}
    if (src.dtype == "f32") != (weights.dtype == "f32"):
        raise ValueError("it quantises its input as it runs")
    if src.dtype != "f32":
        if not weights.scales:
            raise ValueError(f"its filter is {weights.dtype} with no scale")
        keys |= src.keys("src") | dst.keys("dst") | {"filter_dtype": weights.dtype}
        keys |= filter_quantisation(weights.scales, weights.zeros, layer.folder)
        keys["requant"] = "fixed_double"
    return keys | layer.clamp()


def _convolution(layer: _Layer, filter_layout: str) -> str:
    src, weights = layer.input(0), layer.input(1)
    keys = _weighted(layer, src, weights, 2) | {"filter_layout": filter_layout}
    keys["dilation"] = layer.option("dilationHFactor"), layer.option("dilationWFactor")
    keys["groups"] = src.shape[3] // weights.shape[filter_layout.index("i")]
    return line_of("conv", keys)


def _transposed(layer: _Layer) -> str:
    """Its output may have any size that the padding would convolve to the input's."""
    src, weights, dst = layer.input(2), layer.input(1), layer.output
    keys: Keys = _weighted(layer, src, weights, 3) | {"filter_layout": "ohwi"}
    sizes = zip(src.shape[1:3], keys["stride"], weights.shape[1:3], dst.shape[1:3], strict=True)
    cuts = [(size - 1) * stride + taps - output for size, stride, taps, output in sizes]
    keys["pad"] = [max(cut, 0) // 2 for cut in cuts]
    keys["pad_end"] = [cut - max(cut, 0) // 2 for cut in cuts]
    return line_of("conv_transpose", keys)


def _pooling(layer: _Layer, mode: str) -> str:
    src = layer.input(0)
    keys = {"src": src.shape, "dtype": src.dtype, "mode": mode} | layer.window()
    keys["window"] = layer.option("filterHeight"), layer.option("filterWidth")
    keys["round"] = "away" if src.dtype != "f32" and mode != "max" else None
    return line_of("pool", keys | src.keys("src") | layer.clamp())


def _function(layer: _Layer, fn: str) -> str | None:
    a, b, dst = layer.input(0), layer.input(1), layer.output
    if a.dtype in ("i32", "i64"):  # arithmetic on shapes
        return None
    keys = {"a": a.shape, "b": b.shape, "fn": fn, "dtype": a.dtype}
    keys |= a.keys("a") | b.keys("b") | dst.keys("dst")
    if a.dtype != "f32":
        keys["requant"] = "fixed_double"
    if a.dtype != dst.dtype:
        keys["dst_dtype"] = dst.dtype
    scales = a.scales + b.scales + dst.scales
    only_shifts = layer.option("potScaleInt16") and all(math.frexp(x)[0] == 0.5 for x in scales)
    if a.dtype == "i16" and only_shifts:
        raise ValueError("TFLite only shifts i16 whose scales are all powers of two")
    clamp = layer.clamp()
    return line_of("elemwise", keys) + (line_of(" then clamp", clamp) if clamp else "")


_MAPPINGS: dict[str, Callable[[_Layer], str | None]] = {
    "CONV_2D": lambda layer: _convolution(layer, "ohwi"),
    "DEPTHWISE_CONV_2D": lambda layer: _convolution(layer, "ihwo"),
    "TRANSPOSE_CONV": _transposed,
    "MAX_POOL_2D": lambda layer: _pooling(layer, "max"),
    "AVERAGE_POOL_2D": lambda layer: _pooling(layer, "avg_exclude_pad"),
    "ADD": lambda layer: _function(layer, "add"),
    "SUB": lambda layer: _function(layer, "sub"),
    "MUL": lambda layer: _function(layer, "mul"),
}


def _case_of(kind: str, layer: _Layer) -> Case | None:
    if kind not in _MAPPINGS:
        raise ValueError("refops does not map this operator")
    line = _MAPPINGS[kind](layer)
    case = Case(line) if line else None
    if case and case.shape != layer.output.shape:
        theirs = spell(layer.output.shape)
        raise ValueError(f"TFLite's output is {theirs}, but '{case}' gives {spell(case.shape)}")
    return case


def _read(schema: Any, path: str) -> Any:
    data = Path(path).read_bytes()
    if data[4:8] != b"TFL3":
        raise ValueError(f"{path}: not a TFLite model")
    try:
        return schema.ModelT.InitFromPackedBuf(data)
    except (struct.error, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: the model is damaged or truncated ({error})") from None


def import_tflite(
    path: str | os.PathLike[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    strict: bool = True,
) -> list[Case]:
    """The distinct layers of a model, in its order, with generated inputs.

    Scales, zero points and fused activations are the model's. Scales that differ by channel are
    saved in `folder`; without one they are generated round their median. Layers that cannot be
    mapped are named in a ValueError or, with `strict=False`, in a warning.
    """
    try:
        schema = importlib.import_module("ai_edge_litert.schema_py_generated")
    except ModuleNotFoundError as error:
        raise ImportError(
            "refops.import_tflite needs LiteRT: pip install ai-edge-litert"
        ) from error
    path = os.fspath(path)
    model = _read(schema, path)
    saved_in = None if folder is None else Path(folder).absolute()

    found: dict[Case, None] = {}
    refusals = []
    for graph in model.subgraphs or []:
        for number, operator in enumerate(graph.operators or []):
            code = model.operatorCodes[operator.opcodeIndex]
            kind = _name(schema.BuiltinOperator, max(code.builtinCode, code.deprecatedBuiltinCode))
            if kind not in _MAPPINGS and not {"CONV", "POOL"} & set(kind.split("_")):
                continue
            try:
                if case := _case_of(kind, _Layer(schema, graph, operator, saved_in)):
                    found[case] = None
            except ValueError as reason:
                refusals.append(f"\n  operator {number}, {kind}: {reason}")
    if refusals:
        refuse(f"{path}: these layers cannot be mapped to cases:", refusals, strict)
    elif not found:
        raise ValueError(f"{path}: the model has no convolution, pooling, addition or product")
    return list(found)
