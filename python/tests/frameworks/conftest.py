import os

import pytest

# Before torch is imported: the same kernels on every x86-64 processor that has AVX2.
os.environ.setdefault("ATEN_CPU_CAPABILITY", "avx2")
os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")
os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
os.environ.setdefault("OMP_NUM_THREADS", "1")

SUMMARIES = []


@pytest.fixture
def record_summary():
    return lambda name, summary: SUMMARIES.append(
        f"{name}: {summary.passed} cases right, {len(summary.expected_failures)} with a known "
        f"deviation, {summary.skipped} declined or unjudged"
    )


def pytest_terminal_summary(terminalreporter):
    for line in SUMMARIES:
        terminalreporter.line(line)
