"""Times refops, and takes turns with its peers."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 4


def best_seconds(work: Callable[[], object]) -> float:
    """The best of at least three tries and 0.08 s, as measure.c takes it."""
    tries: list[float] = []
    while len(tries) < 3 or sum(tries) < 0.08:
        start = time.perf_counter()
        work()
        tries.append(time.perf_counter() - start)
    return min(tries)


def best_in_turns(*contestants: Callable[[], float]) -> list[float]:
    """Each one's best time. They take turns, so that a busy spell does not fall on one alone."""
    rounds = [[seconds() for seconds in contestants] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def writing_seconds(command: Callable[[str], Sequence[str]]) -> float:
    """The best of two whole runs of a program, each given a new folder."""
    tries = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            subprocess.run(command(folder), check=True, capture_output=True)
            tries.append(time.perf_counter() - start)
    return min(tries)


@dataclass(frozen=True)
class Refops:
    build: Path
    threads: int

    def measure_command(self, mode: str, *words: str) -> list[str]:
        return [str(self.build / "bench/measure"), mode, str(self.threads), *words]

    def run_measure(self, mode: str, *words: str) -> str:
        command = self.measure_command(mode, *words)
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def peak(self) -> float:
        """Multiply-adds a second."""
        return float(self.run_measure("peak"))

    def measure(self, mode: str, case: str) -> dict[str, float]:
        """On data=normal, unless the case says otherwise."""
        figures: dict[str, float] = json.loads(
            self.run_measure(mode, case if "data=" in case else f"{case} data=normal")
        )
        return figures

    def value_seconds(self, case: str) -> float:
        return self.measure("value", case)["seconds"]

    def golden_seconds(self, case: str) -> float:
        command = [str(self.build / "refops"), "golden", "--threads", str(self.threads)]
        return writing_seconds(lambda folder: [*command, "-o", f"{folder}/golden", *case.split()])

    def files_seconds(self, sizes: Sequence[int]) -> float:
        """A program that only starts, and writes files of so many bytes."""
        words = [str(size) for size in sorted(sizes, reverse=True)]
        return writing_seconds(lambda folder: self.measure_command("files", folder, *words))
