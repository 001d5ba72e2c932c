"""Times refops beside PyTorch on the CPU: its verdicts, and then its values."""

import argparse
import os
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import torch
from chains import chain_ratios
from layers import LAYERS, NETWORKS, POOLS, Conv, Pool
from others import others
from timing import Refops, best_in_turns, best_seconds
from verdicts import POOL_FUNCTIONS, measure_verdicts

SCALING_LAYER = Conv(64, 64, 56, 3)


def torch_pool_seconds(layer: Pool, batch: int) -> float:
    src = torch.randn(batch, layer.channels, layer.size, layer.size, dtype=torch.float64)
    pool = POOL_FUNCTIONS[layer.mode]
    return best_seconds(lambda: pool(src, layer.window, layer.stride, layer.pad))


def measure_layers(refops: Refops, batch: int, only: str) -> None:
    """The dense 3x3 layers, and one of each other kind."""
    dense = [layer for layers in NETWORKS.values() for layer in layers if layer.is_dense_3x3]
    peak = refops.peak()
    print(f"\nFMA peak in double precision: {2e-9 * peak:.1f} GFLOP/s")
    print("golden: a whole `refops golden` run. 1/2: the value on one thread / on two.")
    print(f"{'':28}   value interval  golden  peak   1/2")
    for layer in (layer for layer in dict.fromkeys(dense + LAYERS) if only in layer.name):
        case = layer.case(batch)
        value, one, two, golden = best_in_turns(
            partial(refops.value_seconds, case),
            partial(Refops(refops.build, 1).value_seconds, case),
            partial(Refops(refops.build, 2).value_seconds, case),
            partial(refops.golden_seconds, case),
        )
        interval = refops.measure("interval", case)
        print(
            f"{layer.name:28} {1e3 * value:7.2f} {1e3 * interval['seconds']:8.2f}"
            f" {1e3 * golden:7.2f} {interval['terms'] / value / peak:5.0%} {one / two:5.2f}",
            flush=True,
        )


def measure_others(refops: Refops, batch: int, only: str) -> None:
    print("\nPyTorch has normal float64 data and plain sums, whatever the name says of refops.")
    print(f"{'other work':44} float64   value interval  v/f64")
    for other in (other for other in others(batch) if only in other.name):
        float64, value = best_in_turns(
            partial(best_seconds, other.peer), partial(refops.value_seconds, other.case)
        )
        interval = refops.measure("interval", other.case)["seconds"]
        print(
            f"{other.name:44} {1e3 * float64:7.2f} {1e3 * value:7.2f} {1e3 * interval:8.2f}"
            f" {value / float64:6.2f}",
            flush=True,
        )


def measure_pools(refops: Refops, batch: int) -> list[float]:
    print(f"\n{'pooling':28} float64   value interval  v/f64")
    ratios = []
    for layer in POOLS:
        float64, value = best_in_turns(
            partial(torch_pool_seconds, layer, batch),
            partial(refops.value_seconds, layer.case(batch)),
        )
        interval = refops.measure("interval", layer.case(batch))["seconds"]
        ratios.append(value / float64)
        print(
            f"{layer.name:28} {1e3 * float64:7.2f} {1e3 * value:7.2f} {1e3 * interval:8.2f}"
            f" {ratios[-1]:6.2f}"
        )
    return ratios


def measure_values(refops: Refops, batch: int, only: str) -> None:
    measure_layers(refops, batch, only)
    pools = measure_pools(refops, batch)
    print(f"pooling / float64: mean {geometric_mean(pools):.2f}, worst {max(pools):.2f}")
    measure_others(refops, batch, only)
    print()
    for name, ratio in chain_ratios(refops, batch):
        print(f"{ratio:5.2f}  {name}")
    small, large = (refops.measure("interval", SCALING_LAYER.case(n)) for n in (batch, 10 * batch))
    print(
        f"ten times the batch: {large['seconds'] / small['seconds']:.1f} times as long, in"
        f" {large['peak_bytes'] / small['peak_bytes']:.1f} times the memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--batch", type=int, nargs="+", default=[1, 8], help="values are timed at the last"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--only", default="", help="the layers and other work whose names hold this text"
    )
    parser.add_argument("--verdicts", action="store_true", help="time nothing else")
    arguments = parser.parse_args()
    # assert_close takes all the processors that it may.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    print(
        f"PyTorch {torch.__version__}, {arguments.threads} threads,"
        f" load average {os.getloadavg()[0]:.1f}"
    )
    summary = measure_verdicts(arguments.batch, arguments.only)
    if not arguments.verdicts:
        refops = Refops(arguments.build, arguments.threads)
        measure_values(refops, arguments.batch[-1], arguments.only)
    print("", *summary, sep="\n")


if __name__ == "__main__":
    main()
