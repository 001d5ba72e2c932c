"""A kernel on the user's tensors, and again at that shape on data that is made to find faults."""

import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._arrays import Device, is_torch
from ._case import Case
from ._errors import SuspectResultWarning, Unsupported
from ._judge import Verdict, doubts_ties, judge_result, load
from ._keywords import spell
from ._loaded import Loaded
from ._memory import laid_like
from ._native import ROLES, STAGE_ROLES

OWN = "own"


def _line_of_shapes(loaded: Loaded, data: str | None) -> str:
    """The resolved case with a shape for each input, and without the keys of bound arrays."""
    keys = {key: value for key, value in loaded.keys.items() if key not in loaded.bound}
    keys |= {name: spell(host.bits.shape) for name, host in loaded.inputs.items() if name in ROLES}
    if "index" in loaded.inputs:  # the key names the encoding, and no shape
        keys["index"] = loaded.keys["index"]
    if data:
        keys["data"] = spell(data)
    return " then ".join(
        " ".join([name, *(f"{key}={value}" for key, value in its_keys.items())])
        for name, its_keys in [(loaded.op, keys), *loaded.stages]
    )


class _Trial:
    """Runs the kernel on one kind of data after another."""

    def __init__(
        self, case: str | Case, kernel: Callable[[Case], Any], keywords: Mapping[str, Any]
    ) -> None:
        self.kernel = kernel
        self.own = load(case, keywords, copies=True)
        self.models = {
            name: keywords[name]
            for name in self.own.inputs
            if name in self.own.bound and not isinstance(keywords.get(name), int | float | None)
        }
        # Reruns keep the per-channel arrays, a saved index with the src that it came from, and a
        # stage's b of under two axes, whose shape a line cannot state.
        flat = {
            name
            for name in STAGE_ROLES
            if name in self.own.bound and self.own.bound[name].bits.ndim < 2
        }
        replaced = (
            self.own.inputs.keys()
            - flat
            - ({"index", "src"} if "index" in self.own.bound else set())
        )
        self.kept = {name: host for name, host in self.own.bound.items() if name not in replaced}
        devices = [model.device for model in self.models.values() if is_torch(model)]
        self.device: Device = devices[0] if devices else getattr(case, "torch_device", None)

    def _case(self, loaded: Loaded, data: str | None) -> Case:
        """Its inputs are copies, so the kernel cannot spoil what it is judged by."""
        case = Case(_line_of_shapes(self.own, data), torch_device=self.device)
        case._description = case._describe(loaded)
        case.inputs = {
            name: laid_like(host, self.models[name])
            if name in self.models
            else host.export(self.device)
            for name, host in loaded.inputs.items()
        }
        return case

    def _failure(self, data: str | None, case: Case, report: str) -> AssertionError:
        report = textwrap.indent(report.rpartition("\n  case: ")[0] or report, "  ")
        if not data:
            return AssertionError(f"on your own data:\n{report}\n  case: {case}")
        replay = f"replay: the same call with reruns=[{data!r}]"
        if not self.kept:
            replay += f"; or, with dense inputs, {case!r}"
        return AssertionError(
            f"on data={data}, which was generated at the shape of your tensors:\n{report}\n"
            f"  {replay}\n"
            "  note: the kernel must take its inputs from the case that it is given"
        )

    def run(self, data: str | None) -> tuple[Verdict, bool]:
        """On the user's data if `data` is None. Returns the verdict, and whether it warns."""
        __tracebackhide__ = True
        loaded = Loaded(_line_of_shapes(self.own, data), self.kept) if data else self.own
        case = self._case(loaded, data)
        try:
            got = case._result(self.kernel(case))
        except Unsupported:
            raise
        except Exception as error:
            said = "".join(traceback.format_exception_only(error)).strip()
            raise self._failure(data, case, f"the kernel raised {said}") from error
        try:
            return judge_result(loaded, got)
        except AssertionError as error:
            raise self._failure(data, case, str(error)) from None


def assert_kernel(
    case: str | Case,
    kernel: Callable[[Case], Any],
    /,
    *,
    reruns: Iterable[str] = ("exact", "wide", "special"),
    **keywords: Any,
) -> dict[str, Verdict]:
    """Judges `kernel(case)` on your tensors, and then at their shape on each kind of `reruns`.

    The keywords are those of assert_close. The kernel gets a Case, as from `check`, whose inputs
    are copies with your tensors' dtypes, strides and device. Raises AssertionError at the first
    wrong result, and otherwise returns the verdicts by kind of data, "own" first.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    if not callable(kernel):
        raise TypeError(f"the second argument is the kernel, not {type(kernel).__name__}")
    trial = _Trial(case, kernel, keywords)
    own, warns = trial.run(None)
    verdicts, sharp = {OWN: own}, set()
    for data in [reruns] if isinstance(reruns, str) else reruns:
        try:
            verdicts[data], doubts = trial.run(data)
            if not doubts:
                sharp.add(data)
        except Unsupported as reason:
            warnings.warn(f"data={data} was not judged: {reason}", SuspectResultWarning, 2)
    # These two settle what wide intervals or odd errors leave in doubt, but not a doubt about ties.
    if warns and (doubts_ties(own) or not {"exact", "wide"} <= sharp):
        warnings.warn(own.report, SuspectResultWarning, stacklevel=2)
    return verdicts
