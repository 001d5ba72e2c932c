"""References and verdicts."""

import ctypes
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._arrays import AS_BITS, STORAGE, Array, Host, is_torch, to_host
from ._case import Case
from ._errors import SuspectResultWarning
from ._keywords import spell, split_keywords
from ._loaded import Loaded, Parsed, split_line
from ._memory import share_memory

# The key that gives the shape of a backward convolution's output.
_SHAPE_KEYS = {"conv_backward_data": "src", "conv_backward_filter": "filter"}


@dataclass(frozen=True)
class Verdict:
    """How a result passed. The three counts add up to its elements."""

    held_to_value: int
    held_to_interval: int
    unjudged: int
    report: str


@dataclass(frozen=True, eq=False)
class Reference:
    """An output's exact value, rounded once, and the interval in which a right kernel stays.

    docs/reference/numerics.md says how `lo` and `hi` encode NaN and unjudged elements.
    """

    value: Array
    lo: Array
    hi: Array
    index: "Reference | None" = None

    def __iter__(self) -> Iterator[Array]:
        """For `value, lo, hi = reference(...)`."""
        return iter((self.value, self.lo, self.hi))


def load(
    case: str | Case, keywords: Mapping[str, Any], result: Host | None = None, copies: bool = False
) -> Loaded:
    """Unless `copies`, the inputs may lie in the caller's own arrays."""
    arrays, words = split_keywords(keywords, strided=result is not None)
    if copies:
        arrays = {name: host.copy() for name, host in arrays.items()}
    if not isinstance(case, str | Case):
        raise TypeError(f"the first argument is a case line or a Case, not {type(case).__name__}")
    line = str(case)
    if isinstance(case, Case) and keywords:
        # Keys such as `operands` change generated data, but the kernel has had its inputs already.
        original = Loaded(line)
        arrays = {name: host.copy() for name, host in original.inputs.items()} | arrays
    # After a `then`, a key such as `stride` would be the stage's. The line may end in a comment.
    is_chain = "then" in line.lower().split()
    line = f"{words}\n{line}\n" if is_chain else f"{line}\n{words}"
    if result and "backward" in line.lower():
        op, keys = split_line(Parsed(line).text())
        key = _SHAPE_KEYS.get(op)
        if key and key not in keys and key not in arrays:
            line += f" {key}={spell(result.bits.shape)}"
    return Loaded(line, arrays)


def _check_results(outputs: Mapping[str, _native.Tensor], results: Sequence[Host]) -> None:
    if len(results) != len(outputs):
        raise AssertionError(
            f"FAIL: the result has {len(results)} arrays, but the case gives "
            + " and ".join(outputs)
        )
    for (name, output), result in zip(outputs.items(), results, strict=True):
        shape, dtype = tuple(output.shape[: output.rank]), _native.DTYPES[output.dtype]
        if result.bits.shape != shape:
            raise AssertionError(
                f"FAIL: {name} has shape {spell(result.bits.shape)}, "
                f"but the case gives {spell(shape)}"
            )
        width = 8 * STORAGE[dtype].itemsize
        holds_bits = dtype in AS_BITS and result.dtype in (f"u{width}", f"i{width}")
        if result.dtype != dtype and not holds_bits:
            key = {"src_grad": "dtype", "filter_grad": "filter_dtype"}.get(name, f"{name}_dtype")
            raise AssertionError(
                f"FAIL: {name} holds {result.dtype}, but the case gives {dtype}. Pass the "
                f"result as the kernel wrote it; if that is another type, name it with {key}="
            )


def fill_outputs(outputs: Mapping[str, Host], results: Sequence[Host]) -> None:
    _check_results({name: output.tensor() for name, output in outputs.items()}, results)
    for output, result in zip(outputs.values(), results, strict=True):
        output.bits[...] = result.bits.view(output.bits.dtype)


def _call_on(loaded: Loaded, results: Sequence[Host]) -> _native.Call:
    """The case's call, with outputs that lie in the results' own memory."""
    call = _native.Call.from_buffer_copy(loaded.call)
    for (name, output), result in zip(loaded.output_tensors.items(), results, strict=True):
        tensor = result.tensor()
        tensor.dtype, tensor.layout = output.dtype, output.layout
        setattr(call, name, ctypes.pointer(tensor))
    return call


def _parts(got: Array | tuple[Array, Array]) -> tuple[Array, ...]:
    return got if isinstance(got, tuple) else (got,)


def _results(got: Array | tuple[Array, Array]) -> list[Host]:
    return [to_host("the result", part, strided=True) for part in _parts(got)]


def _refuse_shared_memory(
    got: Array, results: Sequence[Host], loaded: Loaded, keywords: Mapping[str, Any]
) -> None:
    for name, host in loaded.bound.items():
        value = keywords.get(name)
        if value is not None and any(
            _may_overlap(result, host) and share_memory(part, value)
            for part, result in zip(_parts(got), results, strict=True)
        ):
            raise ValueError(
                f"the result shares memory with {name}, so it would be judged against itself. "
                f"Pass a copy of {name} that was made before the kernel ran, or use assert_kernel"
            ) from None


def _may_overlap(a: Host, b: Host) -> bool:
    """False only if the users' arrays behind them surely have no byte in common."""
    return not (a.is_borrowed and b.is_borrowed) or np.may_share_memory(a.bits, b.bits)


def _verify(loaded: Loaded, results: Sequence[Host], bits: bool) -> tuple[Verdict, bool]:
    _check_results(loaded.output_tensors, results)
    # The library would refuse these before it knew whether anything can be judged.
    results = [
        result.copy()
        if any(np.may_share_memory(result.bits, host.bits) for host in loaded.bound.values())
        else result
        for result in results
    ]
    verdict = _native.Verdict()
    call = _call_on(loaded, results)
    status = _native.call("refops_verify", call, _native.VERIFY_BITS * bits, verdict)
    report = verdict.report.decode(errors="replace").rstrip()
    if status == _native.MISMATCH:
        raise AssertionError(report)
    counts = verdict.held_to_value, verdict.held_to_interval, verdict.unjudged
    return Verdict(*counts, report), bool(verdict.warning)


def doubts_ties(verdict: Verdict) -> bool:
    """Whether the search among tied maxima gave up. No kind of data settles that."""
    return "not checked completely" in verdict.report


def judge_result(loaded: Loaded, got: Array | tuple[Array, Array]) -> tuple[Verdict, bool]:
    """The verdict on a right result, and whether it warns. A wrong one is an AssertionError."""
    return _verify(loaded, _results(got), bits=False)


def assert_close(
    case: str | Case, got: Array | tuple[Array, Array], /, *, bits: bool = False, **keywords: Any
) -> Verdict:
    """Raises AssertionError, with the report and a diagnosis, unless `got` is a right result.

    `got` is the output, or (dst, index). The keywords are input arrays (`src=x`) and more keys
    (`stride=(2, 1)`); `b1`, `b2`, ... are the `b` of a chain's stages. `bits` demands the
    reference's very bits. Raises Unsupported if no element could be judged, and ValueError if the
    case is invalid.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    results = _results(got)
    loaded = load(case, keywords, results[0] if results else None)
    has_own_data = isinstance(case, str) and bool(loaded.bound)
    try:
        verdict, warns = _verify(loaded, results, bits)
    except AssertionError as error:
        _refuse_shared_memory(got, results, loaded, keywords)
        report = str(error)
        verdict_text, has_case, _ = report.rpartition("\n  case: ")
        if has_case and isinstance(case, Case) and not keywords:
            # This line, unlike the library's, generates the same inputs again.
            report = f"{verdict_text}\n  case: {case}"
        elif has_case and has_own_data and "seed" in loaded.keys:
            others = ", ".join(loaded.generated)
            report += f"\n  note: no array was passed for {others}" if others else ""
        raise AssertionError(report) from None
    # Only now, so that what is unjudged stays a skip.
    _refuse_shared_memory(got, results, loaded, keywords)
    was_given_arrays = any(keywords.get(name) is not None for name in loaded.bound)
    if warns and (was_given_arrays or doubts_ties(verdict)):
        warnings.warn(verdict.report, SuspectResultWarning, stacklevel=2)
    return verdict


def reference(case: str | Case, /, **keywords: Any) -> Reference:
    """The value and interval of a case's output. The keywords are those of assert_close.

    The arrays are torch tensors, on the inputs' device, if the inputs are.
    """
    loaded = load(case, keywords)
    devices = [value.device for value in keywords.values() if is_torch(value)]
    device = devices[0] if devices else getattr(case, "torch_device", None)
    _native.call("refops_compute", loaded.call)

    def of_output(name: str, index: Reference | None = None) -> Reference:
        value = loaded.outputs[name]
        lo, hi = value.copy(), value.copy()
        _native.call("refops_interval", loaded.call, name.encode(), lo.tensor(), hi.tensor())
        return Reference(value.export(device), lo.export(device), hi.export(device), index)

    main, *others = loaded.outputs
    return of_output(main, of_output("index") if others else None)
