"""Judges a module by the case that its reference module states."""

import math
import textwrap
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import torch

from .._errors import SuspectResultWarning, Unsupported
from .._importing import Keys
from .._judge import Verdict
from ._allowances import parse_allow
from ._batch_norm import exact_statistics, origins_of
from ._data import Values, generate
from ._expected import Expected, Module, copies
from ._parameters import counterparts, differing, filled, is_neutral, overwrite, restored, state_of
from ._steps import Tensor, same_values

_RERUNS = ("exact", "wide", "special")
_FAR_NEARER = 2**-6  # a ratio of two distances that roundings do not explain


def _distance(a: Tensor, b: Tensor) -> float:
    """The largest difference, which is infinite where only one has a NaN."""
    a, b = a.cpu().double(), b.cpu().double()
    return float(torch.where(same_values(a, b), 0, a - b).abs().nan_to_num(math.inf).max())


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
            got = self.candidate(*copies(inputs))
        except Unsupported:
            raise
        except Exception as error:
            said = "".join(traceback.format_exception_only(error)).strip()
            raise AssertionError(f"the candidate raised {said}") from error
        return got.clone() if isinstance(got, torch.Tensor) else got  # it may reuse one buffer

    def _with_nan_in(self, tensor: Tensor) -> Tensor | None:
        """The candidate's result on the own data, or None if it gives none."""
        with filled(tensor, math.nan), suppress(AssertionError, Unsupported):
            got = self._call(self.inputs)
            if isinstance(got, torch.Tensor) and got.shape == self.own.result.shape:
                return got
        return None

    def _share_borrowed(self, plain: Tensor) -> None:
        """A function has no parameters, but it may read those of the reference."""
        for name in self.own.names:
            got = None if name in self.shared else self._with_nan_in(self.ours[name])
            if got is not None and got.isnan().sum() > plain.isnan().sum():
                self.shared[name] = self.ours[name]
        self.why_kept = self._why_parameters_are_kept()

    def _expected_without(self, name: str) -> Iterator[Expected]:
        """What a kernel gives that takes this tensor for 0, and for 1."""
        for number in (0, 1):
            with filled(self.ours[name], number):
                expected = Expected(self.reference, self.inputs, self.allow)
            yield expected

    def _why_parameters_do_not_reach(self, unread: list[str]) -> str | None:
        """The candidate may use a parameter's values but not read it, as with packed weights.
        Those that it seems to ignore altogether are added to `unread`."""
        for name in self.own.names:
            if name not in self.shared or (got := self._with_nan_in(self.shared[name])) is None:
                continue
            others = self._expected_without(name)
            if not self.own.chain.intermediates:
                if not self.own.accepts(got):
                    continue
                if not any(other.accepts(got) for other in others):
                    return f"the candidate keeps its own copy of {name}"
            else:  # there is no verdict on the own data, but there are the reference's results
                if not same_values(got, self._call(self.inputs)).all():
                    continue
                near = _FAR_NEARER * _distance(got, self.own.result)
                if not any(_distance(got, other.result) < near for other in others):
                    return f"the candidate ignores {name}, or keeps its own copy"
            unread.append(name)
        return None

    def doubts(self) -> Iterator[str]:
        """Of the reruns."""
        if self.why_kept:
            yield f"only the inputs were generated, so no sum was exact: {self.why_kept}"
            return
        for name in self.own.names:
            if name not in self.shared and is_neutral(self.ours[name]):
                yield (
                    f"a candidate that ignores {name} would pass too: it is all 0 or all 1, "
                    "and no tensor of the candidate's is known to correspond to it"
                )

    def on_own_data(self) -> tuple[Verdict, bool]:
        __tracebackhide__ = True
        try:
            got = self._call(self.inputs)  # first, since a candidate may pack its weights then
            if isinstance(got, torch.Tensor):
                self._share_borrowed(got)
            return self.own.judge(got)
        except AssertionError as error:
            report = str(error)
            if names := differing(self.ours, self.theirs):
                report += f"\n  note: the two modules hold different values in {', '.join(names)}"
            modes = [
                getattr(module, "training", None) for module in (self.reference, self.candidate)
            ]
            if modes == [False, True]:
                report += "\n  note: the reference is in eval() mode, but the candidate is not"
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
            unread: list[str] = []
            if not self.why_kept and (reason := self._why_parameters_do_not_reach(unread)):
                self.why_kept = reason
                return self.on_generated_data(data)
            what = "inputs" if self.why_kept or not self.shared else "inputs and parameters"
            report = str(error)
            if unread:
                report += f"\n  note: the candidate does not read {', '.join(unread)}"
            if any(is_neutral(self.ours[name]) for name in unread):
                report += ". If it keeps a copy, start both modules with other values than 0 and 1"
            raise AssertionError(
                f"on data={data}, which was generated for the {what}:\n"
                f"{textwrap.indent(report, '  ')}\n"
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
    if kinds:
        doubts += trial.doubts()
    if trial.why_kept:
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
