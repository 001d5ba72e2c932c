"""Times refops beside PyTorch on the CPU, and holds the ratios to the project's targets.

A target that is missed is reported, but is no failure: timings depend on the machine.
"""

import argparse
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import torch
from chains import MOST_RATIO, chain_ratios
from layers import NETWORKS, POOLS, Conv, Pool
from others import others
from timing import Refops, best_in_turns, best_seconds
from torch.nn import functional

MIB = 2**20
SCALING_LAYER = Conv(64, 64, 56, 3)


def torch_conv_seconds(layer: Conv, batch: int, dtype: torch.dtype) -> float:
    src = torch.randn(batch, layer.channels, *layer.image, dtype=dtype)
    weights = torch.randn(layer.filter_shape, dtype=dtype)
    conv = functional.conv3d if layer.depth else functional.conv2d
    return best_seconds(
        lambda: conv(src, weights, None, layer.stride, layer.kernel // 2, 1, layer.groups)
    )


def torch_pool_seconds(layer: Pool, batch: int) -> float:
    src = torch.randn(batch, layer.channels, layer.size, layer.size, dtype=torch.float64)
    pool: Callable[..., torch.Tensor] = functional.avg_pool2d
    if layer.mode == "max":
        pool = functional.max_pool2d
    return best_seconds(lambda: pool(src, layer.window, layer.stride, layer.pad))


@dataclass(frozen=True)
class ConvRow:
    value_ratio: float
    golden_ratio: float
    normal_golden_ratio: float
    files_ratio: float
    part_of_peak: float | None
    speedup: float
    spare_bytes: float


def part_of_peak(refops: Refops, layer: Conv, batch: int) -> float:
    """A turn has the peak's 15 tries of some 30 ms, and the layer's at least 3 five times over."""
    case = layer.case(batch)
    seconds_per_term, seconds = best_in_turns(
        lambda: 1 / refops.peak(), lambda: min(refops.value_seconds(case) for _ in range(5))
    )
    return refops.measure("value", case)["terms"] * seconds_per_term / seconds


def measure_conv(refops: Refops, layer: Conv, batch: int) -> ConvRow:
    case = layer.case(batch)
    float32 = torch_conv_seconds(layer, batch, torch.float32)
    float64, two, one, golden, normal_golden, files = best_in_turns(
        lambda: torch_conv_seconds(layer, batch, torch.float64),
        lambda: Refops(refops.build, 2).value_seconds(case),
        lambda: Refops(refops.build, 1).value_seconds(case),
        lambda: refops.golden_seconds(case),
        lambda: refops.golden_seconds(f"{case} data=normal"),
        lambda: refops.files_seconds(layer.golden_bytes(batch)),
    )
    value = {1: one, 2: two}.get(refops.threads) or best_in_turns(
        lambda: refops.value_seconds(case)
    )[0]
    interval = refops.measure("interval", case)
    row = ConvRow(
        value_ratio=value / float64,
        golden_ratio=golden / (2 * float64),
        normal_golden_ratio=normal_golden / (2 * float64),
        files_ratio=files / (2 * float64),
        part_of_peak=part_of_peak(refops, layer, batch) if layer.is_dense_3x3 else None,
        speedup=one / two,
        spare_bytes=interval["peak_bytes"] - interval["tensor_bytes"],
    )
    peak = "" if row.part_of_peak is None else f"{row.part_of_peak:.0%}"
    print(
        f"{layer.name:28} {1e3 * float32:7.2f} {1e3 * float64:7.2f}"
        f" {1e3 * value:7.2f} {1e3 * interval['seconds']:8.2f} {row.value_ratio:6.2f}"
        f" {row.golden_ratio:6.2f} {row.normal_golden_ratio:6.2f} {row.files_ratio:6.2f}"
        f" {peak:>5} {row.speedup:5.2f}",
        flush=True,
    )
    return row


def measure_convs(refops: Refops, batch: int, only: str) -> list[ConvRow]:
    print(f"FMA peak in double precision: {2e-9 * refops.peak():.1f} GFLOP/s")
    print("Times are in ms. v/f64: value / float64. Over two float64 convolutions: a whole `refops")
    print("golden` run on data=exact and on data=normal, and a program that only writes files of")
    print("the same sizes. 1/2: one thread / two.")
    rows = []
    for network, layers in NETWORKS.items():
        print(
            f"\n{network:28} float32 float64   value interval  v/f64"
            "  exact normal  files  peak   1/2"
        )
        rows += [measure_conv(refops, layer, batch) for layer in layers if only in layer.name]
    return rows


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


def report(what: str, figure: float, *, most: float | None = None, least: float = 0) -> None:
    target = f"{least:g} or more" if most is None else f"{most:g} or less"
    met = figure >= least and (most is None or figure <= most)
    print(f"{what:62} {figure:6.2f}  {target:13} {'met' if met else 'MISSED'}")


def report_ratios(what: str, ratios: Iterable[float], mean: float, worst: float) -> None:
    figures = list(ratios)
    report(f"{what}, geometric mean", geometric_mean(figures), most=mean)
    report(f"{what}, worst layer", max(figures), most=worst)
    if max(figures) > worst:
        print(f"  {sum(figure > worst for figure in figures)} of {len(figures)} layers are above")


def report_convs(rows: list[ConvRow]) -> None:
    report_ratios("value / float64", (row.value_ratio for row in rows), 0.7, 1.2)
    report_ratios("golden / two float64, data=exact", (row.golden_ratio for row in rows), 1, 1.5)
    report_ratios(
        "golden / two float64, data=normal", (row.normal_golden_ratio for row in rows), 1, 1.5
    )
    files = [row.files_ratio for row in rows]
    print(
        f"  the files alone are above on {sum(ratio > 1.5 for ratio in files)},"
        f" and at worst {max(files):.2f}"
    )
    dense = [row.part_of_peak for row in rows if row.part_of_peak is not None]
    if dense:
        report("dense 3x3, part of the FMA peak, worst layer", min(dense), least=0.6)
    speedup = geometric_mean(row.speedup for row in rows)
    report("one thread / two, geometric mean", speedup, least=1.7)
    spare = max(row.spare_bytes for row in rows) / MIB
    report("MiB beyond the tensors, worst layer", spare, most=64)


def report_scaling(refops: Refops, batch: int) -> None:
    small, large = (refops.measure("interval", SCALING_LAYER.case(n)) for n in (batch, 10 * batch))
    report("ten times the batch, time", large["seconds"] / small["seconds"], most=11)
    report("ten times the batch, memory", large["peak_bytes"] / small["peak_bytes"], most=11)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--only", default="", help="the layers and other work whose names hold this text"
    )
    arguments = parser.parse_args()
    refops = Refops(arguments.build, arguments.threads)
    torch.set_num_threads(arguments.threads)
    print(
        f"PyTorch {torch.__version__}, batch {arguments.batch}, {arguments.threads} threads,"
        f" load average {os.getloadavg()[0]:.1f}"
    )
    rows = measure_convs(refops, arguments.batch, arguments.only)
    pools = measure_pools(refops, arguments.batch)
    measure_others(refops, arguments.batch, arguments.only)
    print()
    if rows:
        report_convs(rows)
    report("pooling / float64, worst layer", max(pools), most=1)
    for name, ratio in chain_ratios(refops, arguments.batch):
        report(name, ratio, most=MOST_RATIO)
    report_scaling(refops, arguments.batch)


if __name__ == "__main__":
    main()
