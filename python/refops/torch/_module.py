"""Judges a module by the case that its reference module states."""

import math
import textwrap
import traceback
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .._errors import SuspectResultWarning, Unsupported
from .._importing import Keys
from .._judge import Verdict
from ._allowances import parse_allow
from ._batch_norm import exact_statistics, origins_of
from ._data import Values, generate
from ._expected import Expected, Module, copies
from ._parameters import counterparts, differing, overwrite, restored, state_of
from ._steps import same_values

_RERUNS = ("exact", "wide", "special")


class _Trial:
    """Runs the candidate on one kind of data after another."""

    def __init__(
        self, reference: Module, candidate: Module, inputs: Sequence[Any], allow: Keys
    ) -> None:
        self.reference, self.candidate = reference, candidate
        self.inputs, self.allow = inputs, allow
        self.ours, self.theirs = state_of(reference), state_of(candidate)
        self.shared = counterparts(self.ours, self.theirs)
        self.own = Expected(reference, inputs, allow)
        self.why_kept = self._why_parameters_are_kept()
        self.is_saturated = False

    def _why_parameters_are_kept(self) -> str | None:
        """Exact sums need a generated filter, and after them a batch norm must be exact too."""
        parts = self.own.chain.parts()
        norms = [norm for part in parts for norm in part.norms]
        filters = [part.origins["filter"] for part in parts if "filter" in part.origins]
        for origin in filters + [origin for norm in norms for origin in origins_of(norm)]:
            if origin is None:
                return "the reference's weights are no parameters, buffers or inputs"
            if isinstance(origin, str) and origin not in self.shared:
                return f"the candidate has no parameter with the values of {origin}"
        for norm in norms:
            var = norm.args["running_var"]
            if exact_statistics(norm)[var.origin].to(var.value.dtype).isinf().any():
                return f"{var.origin} cannot hold a variance that hides eps"
        return None

    def default_reruns(self) -> tuple[str, ...]:
        """A maximum that starts at 0 shows only in a window that holds nothing positive."""
        keys = [step.keys for part in self.own.chain.parts() for step in part.steps]
        has_maximum = any(key.get("mode", key.get("fn")) == "max" for key in keys)
        return (*_RERUNS, "negative") if has_maximum else _RERUNS

    def _install(self, values: Values) -> list[Any]:
        """Overwrites the parameters, and returns the inputs."""
        inputs = copies(self.inputs)
        for origin, value in values.items():
            if isinstance(origin, int) and inputs[origin].is_floating_point():
                if 0 in inputs[origin].stride():  # a broadcast cannot be written
                    inputs[origin] = inputs[origin].contiguous()
                targets = [inputs[origin]]
            elif isinstance(origin, str) and origin in self.shared and not self.why_kept:
                targets = [self.ours[origin], self.shared[origin]]
            else:
                continue
            for target in targets:  # the case may see only a part of it, or see it many times
                repeats = math.ceil(target.numel() / value.numel())
                overwrite(target, value.flatten().repeat(repeats)[: target.numel()])
        return inputs

    def _call(self, inputs: Sequence[Any]) -> Any:
        try:
            return self.candidate(*copies(inputs))
        except Unsupported:
            raise
        except Exception as error:
            said = "".join(traceback.format_exception_only(error)).strip()
            raise AssertionError(f"the candidate raised {said}") from error

    def _with_nan_in(self, name: str) -> Any:
        """The candidate's result on the own data, or None if it fails."""
        parameter = self.shared[name]
        with restored([parameter]):
            overwrite(parameter, torch.full_like(parameter, math.nan))
            try:
                return self._call(self.inputs)
            except AssertionError:
                return None

    def _why_parameters_do_not_reach(self) -> str | None:
        """The candidate may use a parameter's values but not read it, as with packed weights."""
        chain = self.own.chain
        for role, name in (pair for part in chain.parts() for pair in part.origins.items()):
            if not isinstance(name, str) or name not in self.shared:
                continue
            if (
                not self.shared[name].is_floating_point()
                or (got := self._with_nan_in(name)) is None
            ):
                continue
            if not chain.intermediates:
                if self.own.shows_use_of(role, got):
                    return f"the candidate keeps its own copy of {name}"
            elif same_values(got, self._call(self.inputs)).all():  # no verdict can say which
                return f"the candidate ignores {name}, or keeps its own copy"
        return None

    def on_own_data(self) -> tuple[Verdict, bool]:
        __tracebackhide__ = True
        try:
            return self.own.judge(self._call(self.inputs))
        except AssertionError as error:
            report = str(error)
            if names := differing(self.ours, self.theirs):
                report += f"\n  note: the two modules hold different values in {', '.join(names)}"
            report = f"on your own data:\n{textwrap.indent(report, '  ')}"
            raise AssertionError(report) from error.__cause__

    def on_generated_data(self, data: str) -> tuple[Verdict, bool]:
        __tracebackhide__ = True
        try:
            with restored([*self.ours.values(), *self.theirs.values()]):
                inputs = self._install(generate(self.own.chain, data))
                expected = Expected(self.reference, inputs, self.allow)
                self.is_saturated |= data == "exact" and expected.is_saturated()
                return expected.judge(self._call(inputs))
        except AssertionError as error:
            if not self.why_kept and (reason := self._why_parameters_do_not_reach()):
                self.why_kept = reason
                return self.on_generated_data(data)
            what = "inputs" if self.why_kept or not self.shared else "inputs and parameters"
            raise AssertionError(
                f"on data={data}, which was generated for the {what}:\n"
                f"{textwrap.indent(str(error), '  ')}\n"
                f"  replay: the same call with reruns=[{data!r}]"
            ) from error.__cause__


def check_module(
    reference: Module,
    candidate: Module,
    inputs: Any,
    *,
    reruns: Iterable[str] | None = None,
    allow: str | None = None,
) -> dict[str, Verdict]:
    """Raises AssertionError, with a diagnosis, unless `candidate` computes what `reference` states.

    `inputs` is a tensor, or a list or tuple of arguments. The candidate is judged on them, and then
    on each kind of data in `reruns` (exact, wide and special; with a maximum, negative too), with
    parameters that are restored afterwards. `allow`, such as "operands=tf32", adds to the
    allowances that PyTorch's settings give. Returns the verdicts by kind of data, "own" first.
    Raises Unsupported, with the first operator that no case can state.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    for name, module in (("reference", reference), ("candidate", candidate)):
        if not callable(module) or isinstance(module, type):
            raise TypeError(f"the {name} must be a module or a function, not {module!r}")
    if not isinstance(inputs, torch.Tensor | list | tuple):
        raise TypeError(f"inputs is a tensor, a list or a tuple, not {type(inputs).__name__}")
    inputs = [inputs] if isinstance(inputs, torch.Tensor) else inputs
    verdicts, warns = {}, False
    unjudged: dict[str, list[str]] = {}  # the kinds of data, by reason
    with torch.no_grad(), restored([*state_of(reference).values(), *state_of(candidate).values()]):
        trial = _Trial(reference, candidate, inputs, parse_allow(allow))
        reruns = trial.default_reruns() if reruns is None else reruns
        kinds = [reruns] if isinstance(reruns, str) else list(reruns)
        for data in ["own", *kinds]:
            try:
                if data == "own":
                    verdicts[data], warns = trial.on_own_data()
                else:
                    verdicts[data], _ = trial.on_generated_data(data)
            except Unsupported as reason:
                unjudged.setdefault(str(reason), []).append(data)
    doubts = [f"data={','.join(data)} was not judged: {why}" for why, data in unjudged.items()]
    if trial.why_kept and kinds:
        doubts.append(f"only the inputs were generated, so no sum was exact: {trial.why_kept}")
        verdicts = {data: verdict for data, verdict in verdicts.items() if data == "own"}
    if not verdicts:
        raise Unsupported("\n".join(doubts))
    if trial.is_saturated:
        doubts.append("this pass says little: on data=exact, the stages hide the convolution")
    if warns and not {"exact", "wide"} <= verdicts.keys():  # those two settle the doubt
        doubts.append(verdicts["own"].report)
    for doubt in doubts:
        warnings.warn(doubt, SuspectResultWarning, stacklevel=2)
    return verdicts
