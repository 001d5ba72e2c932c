"""Groups of failures that seem to be one fault each, and the keys that would clear them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from textwrap import indent

from ._case import Case
from ._harness import Outcome


@dataclass
class Failure:
    case: Case
    report: str
    error: Exception | None = None
    """What the kernel raised, if it did."""
    shrunk: "Failure | None" = None
    cleared_by: str = ""
    """The keys of `allow` with which it would pass, if the report suggests them."""
    kind: str = "wrong"
    """Or "memory", "unstable", "error", "crash" or "hang"."""
    run: str = "guarded"
    _outcome: Outcome = field(default_factory=Outcome, repr=False, compare=False)
    _replay: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        text = f"{self.case}\n{indent(self.report, '  ')}"
        if self.cleared_by:
            text += f"\n  cleared by: {self.cleared_by}"
        if self.shrunk:
            text += f"\n  shrunk to: {self.shrunk.case}\n{indent(self.shrunk.report, '    ')}"
            text += f"\n  replay the original: {self._replay or repr(self.case)}"
        smallest = self.shrunk or self
        return f"{text}\n  replay: {smallest._replay or repr(smallest.case)}"


def written_keys(case: Case) -> dict[str, str]:
    return dict(re.findall(r" (\w+)=(\S+)", case.line))


def excuses(failure: Failure) -> list[str]:
    """Each `key=value` under which the library, judging again, accepted the result."""
    return failure._outcome.excuses


@dataclass(frozen=True)
class Signature:
    """What tells one fault from another, before any shrinking."""

    op: str
    kind: str
    run: str
    """Of a wrong result. Any other fault shows in whichever run comes first."""
    raised: type | None
    is_extreme: bool
    detail: str
    """The cause, the buffer and its side, or the message without its numbers."""

    @classmethod
    def of(cls, failure: Failure) -> "Signature":
        outcome = failure._outcome
        detail = re.sub(r"\d", "", outcome.summary.partition("\n")[0])
        if failure.kind == "wrong" and outcome.details:
            detail = outcome.cause
        elif place := re.search(r"(start|end|gap) of \w+", detail):
            detail = place[0]
        run = failure.run if failure.kind == "wrong" else ""
        raised = type(failure.error) if failure.error else None
        return cls(failure.case.op, failure.kind, run, raised, outcome.is_extreme, detail)


def _rank(failure: Failure, signature: Signature) -> int:
    """Memory faults, wrong finite values, the other kinds, wrong extremes, and what a key would
    clear."""
    if failure.cleared_by or signature.is_extreme:
        return 3 if failure.cleared_by else 2
    return {"memory": -1, "wrong": 0}.get(failure.kind, 1)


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
        line = (leader.shrunk or leader).case.line
        smallest = (leader.cleared_by, leader.kind, type(leader.error), line)
        groups.setdefault(smallest, (rank, []))[1].extend(members)
    return [group for _, group in sorted(groups.values(), key=lambda entry: entry[0])]
