"""Groups of failures that seem to be one fault each, and the keys that would clear them."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent

from ._case import Case

_SMALLEST_NORMAL = 2.0**-126
_LARGEST = {"f16": 65504.0}
_NEARLY_LARGEST = 3.38e38


@dataclass
class Failure:
    case: Case
    report: str
    error: Exception | None = None
    """What the kernel raised, if it did."""
    shrunk: "Failure | None" = None
    cleared_by: str = ""
    """The keys of `allow` with which it would pass, if the report suggests them."""

    def __str__(self) -> str:
        text = f"{self.case}\n{indent(self.report, '  ')}"
        if self.cleared_by:
            text += f"\n  cleared by: {self.cleared_by}"
        if self.shrunk:
            text += f"\n  shrunk to: {self.shrunk.case}\n{indent(self.shrunk.report, '    ')}"
            text += f"\n  replay the original: {self.case!r}"
        return f"{text}\n  replay: {(self.shrunk or self).case!r}"


def written_keys(case: Case) -> dict[str, str]:
    return dict(re.findall(r" (\w+)=(\S+)", case.line))


def excuses(failure: Failure) -> list[str]:
    """Each `key=value` under which the library, judging again, accepted the result."""
    found = re.search(r"^  accepted under: (.*)", failure.report, re.MULTILINE)
    return found[1].split(" or ") if found else []


def _is_extreme(failure: Failure) -> bool:
    """Whether the worst elements all involve NaN, infinity or underflow."""
    rows = re.findall(r"^    [\d,]+ +(\S+) +(\S+)  ", failure.report, re.MULTILINE)
    dtype = next(iter(failure.case.outputs.values())).dtype
    largest = _LARGEST.get(dtype, _NEARLY_LARGEST)
    sizes = [(abs(float(got)), abs(float(value))) for got, value in rows]
    return (
        bool(rows)
        and dtype[0] not in "iu"
        and all(math.isnan(a + b) or not _SMALLEST_NORMAL <= max(a, b) < largest for a, b in sizes)
    )


@dataclass(frozen=True)
class Signature:
    """What tells one fault from another, before any shrinking."""

    op: str
    raised: type | None
    is_extreme: bool
    detail: str
    """The cause or the message, without its numbers."""

    @classmethod
    def of(cls, failure: Failure) -> "Signature":
        op = failure.case.line.split()[0]
        if failure.error or "\n" not in failure.report:
            raised = type(failure.error) if failure.error else None
            return cls(op, raised, False, re.sub(r"\d", "", failure.report.splitlines()[0]))
        cause = re.search(r"^  cause: ([^:(]*)", failure.report, re.MULTILINE)
        return cls(op, None, _is_extreme(failure), re.sub(r"\d", "", cause[1]) if cause else "")


def _rank(failure: Failure, signature: Signature) -> int:
    """Wrong finite values, exceptions, wrong extremes, and what a key would clear."""
    return 3 if failure.cleared_by else 2 if signature.is_extreme else 1 if failure.error else 0


def _features(case: Case) -> set[str]:
    """Shrinking adds none of these."""
    keys = written_keys(case)
    sizes = {"seed", "data", "stride", "pool_stride", "pad", "pad_end", "pool_pad", "pool_pad_end"}
    features = keys.keys() - sizes - {"mode", "pool_mode"}  # always written
    for name in sizes - {"seed", "data"}:
        plainest = 1 if name.endswith("stride") else 0
        if any(number > plainest for number in getattr(case, name, ())):
            features.add(name)
    return features


def choose_keys(
    failures: list[Failure], confirms: Callable[[str, list[Failure]], list[Failure]]
) -> list[str]:
    """Sets each failure's `cleared_by`. Of the failures that a key excuses, `confirms` gives those
    that it does clear, or none if it would fail other cases."""
    chosen: dict[str, str] = {}
    tried: set[str] = set()
    while True:
        left = [failure for failure in failures if not failure.cleared_by]
        counts = Counter(
            word
            for failure in left
            for word in excuses(failure)
            if word not in tried and word.partition("=")[0] not in chosen
        )
        if not counts:
            return list(chosen.values())
        word = counts.most_common(1)[0][0]
        tried.add(word)
        for failure in confirms(word, [failure for failure in left if word in excuses(failure)]):
            failure.cleared_by = chosen[word.partition("=")[0]] = word


def make_groups(
    failures: list[Failure], shrink: Callable[[Failure], None], shrinks: int
) -> list[list[Failure]]:
    """Failures start out grouped by signature. Members that lack a feature of the shrunk case are
    then split off, and groups that shrink to one case are joined."""
    waiting: dict[str | Signature, tuple[float, list[Failure]]] = {}
    for failure in failures:
        signature = Signature.of(failure)
        key = failure.cleared_by or signature
        waiting.setdefault(key, (_rank(failure, signature), []))[1].append(failure)
    queue = list(waiting.values())
    groups: dict[object, tuple[int, list[Failure]]] = {}
    while queue:
        queue.sort(key=lambda entry: entry[0])
        members = queue.pop(0)[1]
        leader = members[0]
        rank = _rank(leader, Signature.of(leader))
        if shrinks > 0:
            shrinks -= 1
            shrink(leader)
        if leader.shrunk and not leader.cleared_by:
            needed = _features(leader.shrunk.case)
            others = [m for m in members[1:] if not needed <= _features(m.case)]
            split = set(map(id, others))
            members = [m for m in members if id(m) not in split]
            if others:
                queue.append((rank + 1.5, others))  # so that each kind of failure gets a shrink
        smallest = (leader.cleared_by, type(leader.error), (leader.shrunk or leader).case.line)
        groups.setdefault(smallest, (rank, []))[1].extend(members)
    return [group for _, group in sorted(groups.values(), key=lambda entry: entry[0])]
