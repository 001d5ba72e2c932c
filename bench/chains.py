"""Times a verdict on a convolution with three stages, beside one on the convolution alone."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from layers import LAYERS
from timing import Refops, best_in_turns

STAGES = [
    "mul {b} then add {b} then relu",
    "mul {b} then add {b} then silu",
    "mul {b} then leaky_relu then pool window=2",
]


def chain_ratios(refops: Refops, batch: int, clock: str = "seconds") -> Iterator[tuple[str, float]]:
    def verdict_seconds(case: str) -> float:
        return refops.measure("verdict", case)[clock]

    for layer in LAYERS:
        case = layer.case(batch)
        chains = [stages.format(b=f"b={layer.filter_shape[0]}x1x1") for stages in STAGES]
        cases = [case, *(f"{case} then {stages}" for stages in chains)]
        alone, *times = best_in_turns(*(partial(verdict_seconds, line) for line in cases))
        for stages, seconds in zip(chains, times, strict=True):
            yield f"verdict, {layer.name} then {stages} / alone", seconds / alone


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--clock", choices=["processor", "wall"], default="processor")
    arguments = parser.parse_args()
    refops = Refops(arguments.build, arguments.threads)
    clock = "seconds" if arguments.clock == "wall" else "processor_seconds"
    for name, ratio in chain_ratios(refops, arguments.batch, clock):
        print(f"{ratio:5.2f}  {name}")


if __name__ == "__main__":
    main()
