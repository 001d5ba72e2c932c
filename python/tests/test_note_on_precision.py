"""A pass on data=exact says that it did not test precision."""

import pytest

import refops

LINES = (
    "conv src=1x16x9x9 filter=8x16x3x3 bias=auto",
    "conv_backward_data src=1x16x9x9 filter=8x16x3x3",
    "conv_backward_filter src=2x4x9x9 filter=8x4x3x3",
    "convpool src=1x16x9x9 filter=8x16x3x3 pool_window=2",
    "pool src=1x4x9x9 window=3 mode=avg",
    "pool src=1x4x9x9 window=3 mode=max",
    "pool_backward src=1x4x9x9 window=3 mode=avg",
    "pool_backward src=1x4x9x9 window=3 stride=1 mode=max",
    "elemwise fn=mul a=99 b=99",
    "elemwise fn=tanh a=99",
)


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("data", ["exact", "wide"])
def test_only_exact_data_draws_the_note(line, dtype, data):
    case = refops.Case(f"{line} dtype={dtype} data={data}")
    report = refops.assert_close(case, refops.reference(case).value).report
    assert ("data=wide tests that" in report) == (data == "exact")
