"""Judges every convolution and pooling that PyTorch runs."""

import os
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import SuspectResultWarning, Unsupported
from .._importing import Keys, line_of
from ._allowances import allowances, parse_allow, with_allowances
from ._dispatch import Arguments, Observer, arguments_of, eagerly, is_in_compiled_code, name_of
from ._layers import layers_of
from ._names import LayerNames
from ._steps import Step, judge, line_of_shapes

# From best to worst. A row has the worst of its calls.
_VERDICTS = ("ok", "weak", "unjudged", "FAIL")
_REPORTS_SHOWN = 3
_LOOKS_LIKE_A_LAYER = re.compile(r"conv(?!ert)|pool")


@dataclass
class Row:
    """One result of one layer, over all its calls with one case."""

    layer: str
    kind: str
    case: str
    allowed: str
    calls: int = 0
    verdict: str = "ok"
    report: str = ""


@dataclass
class Watched:
    """What `watch` has judged so far. As a string it is the table."""

    rows: list[Row] = field(default_factory=list)

    def __str__(self) -> str:
        cells = [("layer", "result", "calls", "verdict", "case")]
        cells += [
            (row.layer, row.kind, str(row.calls), row.verdict, f"{row.case} {row.allowed}".strip())
            for row in self.rows
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)

    def write_suite(self, path: str | os.PathLike[str]) -> None:
        """Each distinct case, without the allowances, which were those of PyTorch's kernel."""
        first_rows = {row.case: row for row in reversed(self.rows) if row.verdict != "unjudged"}
        lines = [
            f"{row.case}  # {' '.join(row.layer.split())}, {row.kind}\n"
            for row in self.rows
            if first_rows.get(row.case) is row
        ]
        Path(path).write_text("".join(lines), "utf-8")


class _Watcher(Observer):
    def __init__(self, allow: Keys) -> None:
        super().__init__()
        self.allow = allow
        self.names = LayerNames()
        self.watched = Watched()
        self.met_compiled_code = False
        self._rows: dict[tuple[str, str, str, str], Row] = {}

    def _note(self, kind: str, case: str, allowed: str, verdict: str, report: str) -> None:
        key = (self.names.current(), kind, case, allowed)
        if key not in self._rows:
            self._rows[key] = Row(*key)
            self.watched.rows.append(self._rows[key])
        row = self._rows[key]
        row.calls += 1
        self.met_compiled_code |= is_in_compiled_code()
        if not row.report or _VERDICTS.index(verdict) > _VERDICTS.index(row.verdict):
            row.verdict, row.report = verdict, report

    def _judge(self, kind: str, step: Step, got: Any, args: Arguments) -> None:
        case, keys = step.name, {}
        try:
            if not (got[0] if isinstance(got, tuple) else got).numel():
                return
            if any(tensor.is_meta for tensor in step.tensors.values()):
                raise Unsupported("a meta tensor has no values")
            case = line_of_shapes([step])
            (allowed,) = with_allowances([step], allowances(step, args) | self.allow)
            keys = {key: value for key, value in allowed.keys.items() if key not in step.keys}
            passed, warns = judge([allowed], got)
            verdict, report = "weak" if warns else "ok", passed.report
        except AssertionError as error:
            verdict, report = "FAIL", str(error)
        except (Unsupported, ValueError, TypeError) as error:
            verdict, report = "unjudged", str(error)
        self._note(kind, case, line_of("", keys).strip(), verdict, report)

    def run(self, operator: Any, args: Sequence[Any], kwargs: Arguments) -> Any:
        result = operator(*args, **kwargs)
        name = name_of(operator)
        if name == "mean" or _LOOKS_LIKE_A_LAYER.search(name):
            arguments = arguments_of(operator, args, kwargs)
            layers = list(layers_of(name, arguments, result))
            for layer in layers:
                self._judge(*layer, arguments)
            if not layers and name != "mean":
                self._note("", name, "", "unjudged", "refops has no case for this operator")
        return result


def _reports(rows: Sequence[Row]) -> str:
    shown = [
        f"{row.layer}, {row.kind or row.case}:\n{textwrap.indent(row.report, '  ')}"
        for row in rows[:_REPORTS_SHOWN]
    ]
    rest = len(rows) - len(shown)
    return "\n".join(shown) + (f"\nand {rest} more, whose reports are in `rows`" if rest else "")


def _conclude(watched: Watched, met_compiled_code: bool) -> None:
    __tracebackhide__ = True
    rows, total = watched.rows, len(watched.rows)
    _, weak, unjudged, wrong = ([r for r in rows if r.verdict == word] for word in _VERDICTS)
    if wrong:
        heading = f"{len(wrong)} of {total} results are wrong"
        raise AssertionError(f"{heading}\n{watched}\n\n{_reports(wrong)}")
    if len(unjudged) == total:
        raise Unsupported(f"no convolution or pooling was judged\n{_reports(unjudged)}".strip())
    if met_compiled_code:
        message = "compiled code ran eagerly, so its compiled kernels were not judged"
        warnings.warn(f"{message}; check_module judges those", SuspectResultWarning, stacklevel=4)
    for doubtful, doubt in ((unjudged, "were not judged"), (weak, "passed with a warning")):
        if doubtful:
            message = f"{len(doubtful)} of {total} results {doubt}\n{_reports(doubtful)}"
            warnings.warn(message, SuspectResultWarning, stacklevel=4)


@contextmanager
def watch(
    *, allow: str | None = None, suite: str | os.PathLike[str] | None = None
) -> Iterator[Watched]:
    """Judges every convolution and pooling that runs inside, and their gradients.

    Raises AssertionError at the end, with a table by layer, if any was wrong. Allowances follow
    PyTorch's settings; `allow`, such as "transform=any", adds to them or overrides them. `suite`
    is a file to which the layers are written, whatever the verdict.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    watcher = _Watcher(parse_allow(allow))
    with eagerly(), watcher.names.following(), watcher:
        yield watcher.watched
    if suite is not None:
        watcher.watched.write_suite(suite)
    _conclude(watcher.watched, watcher.met_compiled_code)
