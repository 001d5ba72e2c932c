"""How often the own-data rule fails a right kernel, and finds a fault.

The figures are in docs/maintainers/error-bounds.md.
"""

import argparse
import dataclasses
import sys
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from own_data_kernels import FAMILIES, Lowered, Run, faulty_runs, finish, right_runs
from own_data_layers import Layer, synthetic_layers

import refops

JUDGES = ("allclose 1e-3", "allclose 1e-2", "bound=proven", "The rule", "Or a warning")
LONG = 2000  # terms


@dataclasses.dataclass
class Trial:
    layer: str
    terms: int
    kernel: str
    family: str  # of a right kernel; empty for a fault
    objects: dict[str, bool]  # by judge
    report: str


def by_the_rule(layer: Layer, run: Run) -> tuple[bool, bool, str]:
    """Whether it fails, whether it fails or warns, and the report."""
    op, keys = layer.case()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", refops.SuspectResultWarning)
        try:
            report = refops.assert_close(f"{op} {run.allowance}", run.got, **keys).report
        except AssertionError as error:
            return True, True, str(error)
    return False, bool(warned), report


def try_layer(layer: Layer) -> Iterator[Trial]:
    lowered, (op, keys) = Lowered(layer), layer.case()
    sums = np.einsum("ik,jk->ij", lowered.x.double(), lowered.w.double(), order="C")
    exact = finish(layer, lowered.arrange(torch.from_numpy(sums)))
    runs = [*right_runs(lowered), *faulty_runs(lowered)]
    proven = {
        allowance: refops.reference(f"{op} {allowance}", **keys)
        for allowance in {run.allowance for run in runs}
    }
    for run in runs:
        _, lo, hi = proven[run.allowance]
        outside = not ((lo <= run.got) & (run.got <= hi)).all()
        # A fault outside the proven interval always fails, and its diagnosis is slow.
        *verdicts, report = (
            (True, True, "") if outside and not run.family else by_the_rule(layer, run)
        )
        apart = (not torch.allclose(run.got.double(), exact, tol, tol) for tol in (1e-3, 1e-2))
        objects = dict(zip(JUDGES, (*apart, outside, *verdicts), strict=True))
        yield Trial(layer.name, layer.terms, run.kernel, run.family, objects, report)


def try_layers(layers: Iterable[Layer]) -> list[Trial]:
    torch.set_num_threads(1)
    return [trial for layer in layers for trial in try_layer(layer)]


def false_alarms(trials: list[Trial]) -> list[str]:
    failed = (trial for trial in trials if trial.family and trial.objects["The rule"])
    return [f"{trial.kernel} on {trial.layer}: {trial.report}" for trial in failed]


def percent_found(trials: list[Trial], fault: str, judge: str) -> float:
    found = [t.objects[judge] for t in trials if t.kernel == fault and t.terms > LONG]
    return 100 * sum(found) / len(found) if found else float("nan")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_tables(groups: dict[str, list[Trial]]) -> None:
    print(f"False alarms, as {' / '.join(groups)}:\n")
    print_row("Right kernels", "Runs", *JUDGES)
    print_row(*["---"] * (2 + len(JUDGES)))
    for family in FAMILIES:
        right = [[t for t in trials if t.family == family] for trials in groups.values()]
        counts = ([sum(t.objects[judge] for t in trials) for trials in right] for judge in JUDGES)
        print_row(family, *(" / ".join(map(str, cell)) for cell in (map(len, right), *counts)))
    print(f"\nPercent found in sums of over {LONG} terms, as {' / '.join(groups)}:\n")
    print_row("Fault", "Runs", *JUDGES)
    print_row(*["---"] * (2 + len(JUDGES)))
    faulty = [[t for t in trials if not t.family and t.terms > LONG] for trials in groups.values()]
    for fault in dict.fromkeys(trial.kernel for trials in faulty for trial in trials):
        runs = " / ".join(str(sum(t.kernel == fault for t in trials)) for trials in faulty)
        shares = (
            " / ".join(f"{percent_found(trials, fault, judge):.0f}" for trials in faulty)
            for judge in JUDGES
        )
        print_row(fault, runs, *shares)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    from own_data_networks import real_layers  # the tests do without its packages

    groups = {
        "Real": try_layers(real_layers(seed)),
        "Synthetic": try_layers(synthetic_layers(seed, (50, 600, 2400), 100_000)),
    }
    print_tables(groups)
    alarms = [alarm for trials in groups.values() for alarm in false_alarms(trials)]
    print(*alarms, sep="\n")
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
