"""A case as a kernel sees it: inputs as arrays, and resolved keys as attributes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import STORAGE, Array, Device, Host
from ._loaded import Loaded, Parsed, Resolved

T = TypeVar("T")

_JUNK_BYTE = 0x42  # an ordinary number in every type


@dataclass(frozen=True)
class Output:
    """What a kernel must return."""

    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True, eq=False)
class Stage:
    """What follows one `then`: its word, its resolved keys as text, and its `b` or None."""

    name: str
    keys: Mapping[str, str]
    b: Array


@dataclass(frozen=True)
class _Description:
    keys: dict[str, str]
    stages: list[tuple[str, dict[str, str]]]
    outputs: dict[str, Output]
    rank: int
    taps: tuple[int, ...]
    channels: dict[str, NDArray[Any]]


def _channel_arrays(loaded: Resolved) -> dict[str, NDArray[Any]]:
    quant, count = loaded.call.conv.contents.quant, loaded.call.geometry.contents.dst_channels
    arrays: dict[str, NDArray[Any]] = {
        "filter_scale": np.array(quant.filter_scale or 1, np.float32),
        "filter_zero": np.array(quant.filter_zero, np.int32),
    }
    for key in ("filter_scale", "filter_zero", "multiplier", "shift"):
        if pointer := getattr(quant, key + "s"):
            arrays[key] = np.ctypeslib.as_array(pointer, (count,)).copy()
    return arrays


class _Attribute(Generic[T]):
    """Reads its own name from a case."""

    def __init__(self, read: "Callable[[Case, str], T]") -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, case: "Case", owner: type | None = None) -> T:
        return self if case is None else self._read(case, self._name)


def _input(case: "Case", name: str) -> Array:
    return case.inputs.get(name)


def _output(case: "Case", name: str) -> Array:
    if name not in case.outputs:
        return case.inputs.get(name)  # a gradient's saved index
    case._took_output = True
    return case._output_arrays[name]


def _taps(case: "Case", name: str) -> tuple[int, ...]:
    if "filter" not in case.keys:
        raise AttributeError(f"'{name}' is the size of a filter, which this case lacks: {case}")
    return case._description.taps


def _word(case: "Case", name: str) -> str:
    if name not in case.keys:
        raise AttributeError(f"'{name}' does not apply to this case: {case.line}")
    return case.keys[name]


def _pad_mode(case: "Case", name: str) -> str:
    """A resolved line leaves out the default."""
    return case.keys.get(name, "zeros") if "filter" in case.keys else _word(case, name)


def _axes(case: "Case", name: str) -> tuple[int, ...]:
    values = tuple(map(int, _word(case, name).split("x")))
    return values * case.rank if len(values) == 1 else values


def _axis_set(case: "Case", name: str) -> tuple[int, ...]:
    if case.op == "reduce" and name not in case.keys:  # a scalar has none
        return ()
    return tuple(map(int, _word(case, name).split(",")))


def _flag(case: "Case", name: str) -> bool:
    return _word(case, name) == "1"


def _integer(case: "Case", name: str) -> int:
    return int(_word(case, name))


def _zero(case: "Case", name: str) -> int:
    return int(case.keys.get(name, 0))


def _real(case: "Case", name: str) -> float | None:
    return float(case.keys[name]) if name in case.keys else None


def _channels(case: "Case", name: str) -> Array:
    return case._description.channels.get(name)


class Case:
    """One case line. Its inputs are generated or read when they are first asked for.

    They are torch tensors on `torch_device` if that is given, and otherwise NumPy arrays.
    A kernel may overwrite them: results are judged against fresh ones.
    """

    # None where the case has no such input.
    src, filter, bias = _Attribute(_input), _Attribute(_input), _Attribute(_input)
    residual, dst_grad = _Attribute(_input), _Attribute(_input)
    a, b = _Attribute(_input), _Attribute(_input)

    # Arrays for the kernel to fill, which start as junk. None where the case has no such output.
    dst, index = _Attribute(_output), _Attribute(_output)
    src_grad, filter_grad = _Attribute(_output), _Attribute(_output)

    # One number for each spatial axis. `pad` is the leading side, and `kernel` the filter's size.
    kernel = _Attribute(_taps)
    window, stride, dilation = _Attribute(_axes), _Attribute(_axes), _Attribute(_axes)
    pad, pad_end, out_pad = _Attribute(_axes), _Attribute(_axes), _Attribute(_axes)
    pool_window, pool_stride = _Attribute(_axes), _Attribute(_axes)
    pool_dilation, pool_pad, pool_pad_end = _Attribute(_axes), _Attribute(_axes), _Attribute(_axes)
    out = _Attribute(_axes)

    axes = _Attribute(_axis_set)  # those that `reduce` reduces
    groups = _Attribute(_integer)
    divisor = _Attribute(_zero)  # 0 where the mode counts it
    flip, ceil, pool_ceil = _Attribute(_flag), _Attribute(_flag), _Attribute(_flag)
    dtype, layout, filter_layout = _Attribute(_word), _Attribute(_word), _Attribute(_word)
    act, fn = _Attribute(_word), _Attribute(_word)
    mode, pool_mode = _Attribute(_word), _Attribute(_word)
    pad_mode = _Attribute(_pad_mode)

    # None where they are not set.
    alpha = _Attribute(_real)
    clamp_min, clamp_max = _Attribute(_real), _Attribute(_real)
    src_scale, dst_scale = _Attribute(_real), _Attribute(_real)
    a_scale, b_scale = _Attribute(_real), _Attribute(_real)
    a_zero, b_zero = _Attribute(_zero), _Attribute(_zero)
    src_zero, dst_zero = _Attribute(_zero), _Attribute(_zero)

    # NumPy arrays: one value per output channel or, for the first two, perhaps a 0-D one for all.
    filter_scale, filter_zero = _Attribute(_channels), _Attribute(_channels)
    multiplier, shift = _Attribute(_channels), _Attribute(_channels)

    _took_output = False

    def __init__(self, line: str, *, torch_device: Device = None) -> None:
        self._set(Parsed(line).text(), torch_device)

    def _set(self, line: str, torch_device: Device) -> None:
        self.line = line
        self.op = line.partition(" ")[0]
        self.torch_device = torch_device
        self.__name__ = line  # pytest takes a parameter's id from here

    @classmethod
    def _of_printed(cls, line: str, torch_device: Device) -> "Case":
        """For a line that the library has printed, which need not be parsed again."""
        case = cls.__new__(cls)
        case._set(line, torch_device)
        return case

    @cached_property
    def _description(self) -> _Description:
        return self._describe(Loaded(self.line))

    @staticmethod
    def _describe(loaded: Resolved) -> _Description:
        outputs = {
            name: Output(tuple(tensor.shape[: tensor.rank]), _native.DTYPES[tensor.dtype])
            for name, tensor in loaded.output_tensors.items()
        }
        geometry = loaded.call.geometry.contents
        rank = geometry.spatial_rank
        taps = tuple(axis.taps for axis in geometry.conv[3 - rank :])
        channels = _channel_arrays(loaded)
        return _Description(loaded.keys, loaded.stages, outputs, rank, taps, channels)

    @cached_property
    def _output_arrays(self) -> dict[str, Array]:
        arrays = {}
        for name, output in self.outputs.items():
            bits = np.empty(output.shape, STORAGE[output.dtype])
            bits.reshape(-1).view(np.uint8)[...] = _JUNK_BYTE
            arrays[name] = Host(bits, output.dtype).export(self.torch_device)
        return arrays

    def _result(self, returned: Array) -> Array:
        """A kernel that took its outputs from the case need not return them."""
        if returned is None and self._took_output:
            return tuple(self._output_arrays.values())
        return returned

    @cached_property
    def inputs(self) -> dict[str, Array]:
        loaded = Loaded(self.line)
        self._description = self._describe(loaded)
        return {name: host.export(self.torch_device) for name, host in loaded.inputs.items()}

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Those of a chain. `inputs` has their arrays too, as b1, b2, ..."""
        inputs = self.inputs
        return tuple(
            Stage(name, keys, inputs.get(f"b{number}"))
            for number, (name, keys) in enumerate(self._description.stages, 1)
        )

    @property
    def outputs(self) -> Mapping[str, Output]:
        """In the order in which a kernel returns them."""
        return self._description.outputs

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the first output."""
        return next(iter(self.outputs.values())).shape

    @property
    def rank(self) -> int:
        """The number of spatial axes."""
        return self._description.rank

    @property
    def keys(self) -> Mapping[str, str]:
        """Every key as text, with defaults and padding resolved.

        A key that came after case format 1 is absent at its default.
        """
        return self._description.keys

    def __str__(self) -> str:
        return self.line

    def __repr__(self) -> str:
        device = "" if self.torch_device is None else f", torch_device={str(self.torch_device)!r}"
        return f"refops.Case({self.line!r}{device})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.line)
