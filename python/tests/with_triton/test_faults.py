"""Faults planted in the Triton example, which real Triton then runs."""

import importlib
import os
import sys
from pathlib import Path

import pytest

import refops

SOURCE = (Path(__file__).parents[3] / "examples/triton/conv2d.py").read_text("utf-8")
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
LINES = ["conv src=1x2x5x5 filter=3x2x3x3 pad=1"]
STORE_MASK = ", mask=(o < out_channels) & (pixel < pixels))"


@pytest.fixture
def failure_with(tmp_path, monkeypatch):
    def plant_and_check(right, wrong, shrink=0, **keywords):
        assert SOURCE.count(right) == 1
        wrapper = "def kernel(c):\n    conv2d(c.src, c.filter, c.dst, c.stride, c.pad)\n"
        (tmp_path / "planted.py").write_text(SOURCE.replace(right, wrong) + wrapper, "utf-8")
        monkeypatch.syspath_prepend(tmp_path)
        kernel = importlib.import_module("planted").kernel
        with pytest.raises(refops.CheckFailed) as caught:
            refops.check(kernel, LINES, torch_device=DEVICE, shrink=shrink, **keywords)
        return caught.value.summary.failures[0]

    yield plant_and_check
    sys.modules.pop("planted", None)


@pytest.mark.parametrize("isolate", [False, True, "spawn"])
def test_a_store_without_a_mask(failure_with, isolate):
    failure = failure_with(STORE_MASK, ")", shrink=isolate is False, isolate=isolate)
    assert failure.kind == "memory" and "past the end of dst" in failure.report
    if not isolate:
        assert failure.shrunk.case.shape == (1, 1, 1, 1)


def test_an_output_that_is_taken_for_zeros(failure_with):
    assert "added to" in failure_with("tl.store(place", "tl.atomic_add(place").report


def test_a_stride_that_is_taken_for_1(failure_with):
    assert failure_with("iw * src_w", "iw", strided=True).run == "sliced"


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU has no protected pages")
def test_a_load_whose_value_is_never_stored(failure_with):
    failure = failure_with("mask=(o < out_channels) & (term", "mask=(term", isolate=True)
    assert (failure.kind, failure.run) == ("memory", "page-after")
    assert "past the end of filter" in failure.report and "in conv2d_tile" in failure.report
