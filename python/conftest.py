import os

import pytest

# Before torch is imported: the same kernels on every x86-64 processor that has AVX2.
os.environ.setdefault("ATEN_CPU_CAPABILITY", "avx2")
os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")
os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """The closing line that every `make check-*` has."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, skipped = (
            sum(len(reporter.stats.get(kind, ())) for kind in kinds)
            for kinds in (["passed"], ["failed", "error"], ["skipped", "xfailed"])
        )
        print(f"{passed} passed, {failed} failed, {skipped} skipped")
