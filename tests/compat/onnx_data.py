"""Judges the test data that ships in the `onnx` package (Apache-2.0, ONNX Project Contributors).

Each test of one node that refops has an operator for is stated as a case. ONNX's expected output
must be accepted, and that output with one element changed must be rejected.
"""

import importlib
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case import node as node_tests
from onnx.backend.test.loader import DATA_DIR

import refops

# The position of each tensor among an operator's inputs. import_onnx gives the rest of the case.
IMPORTED = {
    "Conv": {"src": 0, "filter": 1, "bias": 2},
    "ConvInteger": {"src": 0, "filter": 1},
    "QLinearConv": {"src": 0, "filter": 3, "bias": 8},
    "ConvTranspose": {"dst_grad": 0, "filter": 1, "bias": 2},
    "MaxPool": {"src": 0},
    "AveragePool": {"src": 0},
    "GlobalMaxPool": {"src": 0},
    "GlobalAveragePool": {"src": 0},
}
FUNCTIONS = {
    **{name: (name.lower(), 1) for name in ("Relu", "Sigmoid", "Tanh")},
    **{name: (name.lower(), 2) for name in ("Add", "Sub", "Mul", "Max", "Min")},
    "HardSwish": ("hswish", 1),
}
OPERATORS = [*IMPORTED, *FUNCTIONS]
DTYPES = {"float32", "float16", "bfloat16", "int8", "uint8", "int16", "int32"}

# This test's result was typed to four decimals, so it is no f32 kernel's and must be rejected:
# (0.8816 + 0.4353 + 0.5772 + 0.6623) / 9 is 0.284044, and ONNX has 0.2841.
FOUR_DECIMALS = "test_averagepool_2d_ceil_last_window_starts_on_pad"


class NotStated(Exception):
    """Why no case means the same as a test."""


def generated_tests():
    """ONNX makes these, from fixed seeds, when an operator's module is imported."""
    for operator in OPERATORS:
        importlib.import_module(f"{node_tests.__name__}.{operator.lower()}")
    for test in node_tests._NodeTestCases:
        yield test.name, test.model, *test.data_sets[0]


def stored_tests():
    """Most of these were computed by PyTorch."""
    for path in sorted(Path(DATA_DIR).glob("*/*/model.onnx")):
        model = onnx.load(path)
        if is_ours(model):
            inputs, outputs = (
                [numpy_helper.to_array(onnx.load_tensor(f)) for f in sorted(path.parent.glob(glob))]
                for glob in ("test_data_set_0/input_*.pb", "test_data_set_0/output_*.pb")
            )
            yield path.parent.name, model, inputs, outputs


def is_ours(model):
    return len(model.graph.node) == 1 and model.graph.node[0].op_type in OPERATORS


def operands_of(graph, inputs):
    """Also makes each input a constant of the graph, as import_onnx needs scales to be."""
    constants = {tensor.name for tensor in graph.initializer}
    names = [value.name for value in graph.input if value.name not in constants]
    for name, array in zip(names, inputs, strict=True):
        graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return [arrays[name] for name in graph.node[0].input]


def imported(model):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        try:
            return refops.import_onnx(file.name)[0]
        except ValueError as error:
            if "cannot be mapped" not in str(error):
                raise
            raise NotStated(str(error).splitlines()[1].partition(": ")[2]) from None


def state(model, inputs):
    """The case line, and its input arrays."""
    operator, operands = model.graph.node[0].op_type, operands_of(model.graph, inputs)
    if operands[0].dtype.name not in DTYPES:
        raise NotStated(f"refops does not compute in {operands[0].dtype}")
    if operator in IMPORTED:
        arrays = {name: operands[i] for name, i in IMPORTED[operator].items() if i < len(operands)}
        case = imported(model)
        if case.op == "conv_transpose":
            arrays["src"] = arrays.pop("dst_grad")
        return case, arrays
    fn, arity = FUNCTIONS[operator]
    if len(operands) != arity:
        raise NotStated(f"{fn} takes {arity} inputs")
    return f"elemwise fn={fn}", dict(zip("ab", operands, strict=False))


def spoilt(result):
    """The largest element moves toward zero: a float by a 64th, an integer by 2.

    Every interval here is narrower: requantisation may be off by 1, and f16 has 11 bits.
    """
    wrong = result.copy()
    at = np.abs(result.astype(np.float64)).argmax()
    value = result.flat[at].item()
    wrong.flat[at] = value - 2 * np.sign(value) if isinstance(value, int) else value * 63 / 64
    return wrong


def complaint(case, result, arrays):
    try:
        refops.assert_close(case, result, **arrays)
    except AssertionError as error:
        return str(error)
    return None


def main():
    judged, not_stated, faults = Counter(), {}, []
    for name, model, inputs, outputs in (*generated_tests(), *stored_tests()):
        if not is_ours(model):
            continue
        try:
            case, arrays = state(model, inputs)
        except NotStated as reason:
            not_stated.setdefault(str(reason), []).append(name)
            continue
        judged[model.graph.node[0].op_type] += 1
        report = complaint(case, outputs[0], arrays)
        if name == FOUR_DECIMALS:
            print(f"{name}: ONNX's result has four decimals, and is held to those")
            distance = np.abs(refops.reference(case, **arrays).value - outputs[0]).max()
            if not report or distance > 1e-4:
                faults.append(f"{name}: it should be rejected, but within 1e-4; it is {distance}")
        elif report:
            faults.append(f"{name}: ONNX's result is rejected\n{report}")
        if not complaint(case, spoilt(outputs[0]), arrays):
            faults.append(f"{name}: a wrong result is accepted")
    passed = 2 * judged.total() - len(faults)
    faults += [f"no test of {name} was judged" for name in OPERATORS if not judged[name]]

    counts = ", ".join(f"{count} {name}" for name, count in judged.items())
    print(
        f"onnx {onnx.__version__}: {judged.total()} tests, each also with a wrong result: {counts}"
    )
    for reason, names in not_stated.items():
        print(f"skipped, since {reason}: {' '.join(names)}")
    for fault in faults:
        print("FAILED:", fault)
    print(f"{passed} passed, {len(faults)} failed, {sum(map(len, not_stated.values()))} skipped")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
