"""Times refops, and takes turns with its peers."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 3


def once_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], object]) -> float:
    """The best of the tries that fill 0.03 s, as measure.c takes it."""
    tries = [once_seconds(work)]
    while sum(tries) < 0.03:
        tries.append(once_seconds(work))
    return min(tries)


def best_in_turns(*contestants: Callable[[], float]) -> list[float]:
    """Each one's best time. They take turns, so that a busy spell does not fall on one alone."""
    rounds = [[seconds() for seconds in contestants] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


@dataclass(frozen=True)
class Refops:
    build: Path
    threads: int

    def run_measure(self, mode: str, *words: str) -> str:
        command = [str(self.build / "bench/measure"), mode, str(self.threads), *words]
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
        with tempfile.TemporaryDirectory() as folder:
            command += ["-o", f"{folder}/golden", *case.split()]
            return once_seconds(lambda: subprocess.run(command, check=True, capture_output=True))
