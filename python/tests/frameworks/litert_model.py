"""Small .tflite models, built with LiteRT's own schema and run by its reference kernels."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

TYPES = {"i4": "INT4", "i8": "INT8", "u8": "UINT8", "i16": "INT16", "i32": "INT32", "i64": "INT64"}
TYPES["f32"] = "FLOAT32"
OPTIONS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "ADD": "AddOptions",
    "SUB": "SubOptions",
    "MUL": "MulOptions",
}


@dataclass(eq=False)
class Tensor:
    """`values` is fed to an input, and stored in the model for any other tensor."""

    dtype: str
    scale: object = None
    zero: int = 0
    values: np.ndarray | None = None
    axis: int = 0
    shape: tuple = ()


def _stored(tensor):
    if tensor.dtype != "i4":
        return np.frombuffer(tensor.values.tobytes(), np.uint8)
    nibbles = [int(value) % 16 for value in tensor.values.flat] + [0]
    return np.array([nibbles[i] + 16 * nibbles[i + 1] for i in range(0, len(nibbles) - 1, 2)], "u1")


def build(inputs, *layers):
    """A layer is (operator, input tensors, output tensor, options). The last gives the result."""
    model = schema.ModelT(version=3, buffers=[schema.BufferT()], operatorCodes=[])
    graph = schema.SubGraphT(tensors=[], operators=[])
    numbers = {None: -1}

    def number(tensor):
        if tensor not in numbers:
            numbers[tensor] = len(graph.tensors)
            made = schema.TensorT(type=getattr(schema.TensorType, TYPES[tensor.dtype]))
            made.shape = list(tensor.shape if tensor.values is None else tensor.values.shape)
            if tensor.scale is not None:
                scales = np.atleast_1d(tensor.scale).tolist()
                made.quantization = schema.QuantizationParametersT(
                    scale=scales,
                    zeroPoint=[tensor.zero] * len(scales),
                    quantizedDimension=tensor.axis,
                )
            if tensor.values is not None and tensor not in inputs:
                made.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT(data=_stored(tensor)))
            graph.tensors.append(made)
        return numbers[tensor]

    graph.inputs = [number(tensor) for tensor in inputs]
    for name, operands, output, options in layers:
        code = getattr(schema.BuiltinOperator, name)
        graph.outputs = [number(output)]
        operator = schema.OperatorT(
            opcodeIndex=len(model.operatorCodes),
            inputs=[number(tensor) for tensor in operands],
            outputs=graph.outputs,
        )
        if name in OPTIONS:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, OPTIONS[name])
            operator.builtinOptions = getattr(schema, OPTIONS[name] + "T")(**options)
        graph.operators.append(operator)
        model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code, version=1)
        )
    model.subgraphs = [graph]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run(inputs, *layers):
    interpreter = Interpreter(
        model_content=build(inputs, *layers),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    for details, tensor in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], tensor.values)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
