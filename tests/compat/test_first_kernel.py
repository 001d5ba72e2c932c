"""A Python kernel that names no later feature is handed none. Never teach this file a new word."""

import pytest

import refops

OPERATORS = "conv conv_backward_data conv_backward_filter pool pool_backward convpool elemwise"
ACTIVATIONS = "identity relu sigmoid tanh hswish"
MODES = "max avg avg_exclude_pad"
DTYPES = "f32 f16 bf16 i8 u8 i32"
WORDS = {
    "act": ACTIVATIONS,
    "fn": f"{ACTIVATIONS} add sub mul max min add_relu add_sigmoid",
    "mode": MODES,
    "pool_mode": MODES,
    "dtype": DTYPES,
    **{f"{name}_dtype": DTYPES for name in ("filter", "bias", "residual", "b", "dst")},
}
OPEN = "{" + OPERATORS.replace(" ", ",") + "}"


@pytest.mark.parametrize("accepts", [None, "*", f"{OPEN} *", f"{OPEN} dtype=* act=*"])
@pytest.mark.parametrize("suite", ["smoke", "random"])
def test_cases_hold_only_the_first_words(suite, accepts):
    cases = refops.cases(suite, accepts=accepts)
    assert {case.op for case in cases} == set(OPERATORS.split())
    for case in cases:
        for key in WORDS.keys() & case.keys.keys():
            assert case.keys[key] in WORDS[key].split(), case.line
