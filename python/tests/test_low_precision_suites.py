"""What the default suite brings a kernel that names a narrow type."""

import numpy as np
import pytest

import refops

FP8 = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
CONVOLUTIONS = ["conv", "conv_transpose", "conv_backward_data", "conv_backward_filter", "convpool"]
OTHERS = ["pool", "pool_backward", "adaptive_pool", "adaptive_pool_backward", "elemwise", "reduce"]


def keys_of(accepts, suite="default", **keywords):
    return [case.keys for case in refops.cases(suite, accepts=accepts, **keywords)]


@pytest.mark.parametrize("op", CONVOLUTIONS + OTHERS)
def test_every_operator_gets_each_fp8_type(op):
    for dtype in FP8:
        found = keys_of(f"{op} dtype={dtype}", "random", count=20)
        assert {(keys["dtype"], keys["dst_dtype"]) for keys in found} == {(dtype, dtype)}


def test_a_stored_output_is_matched_by_its_own_type():
    with pytest.raises(ValueError, match="no case"):
        keys_of("elemwise dtype=f8e4m3 dst_dtype=f32", ["elemwise a=3 fn=relu dtype=f8e4m3"])


@pytest.mark.parametrize("op", CONVOLUTIONS)
def test_any_scales_means_some_with_and_some_without(op):
    found = keys_of(f"{op} dtype=f8e4m3 scaled=*", shard="1/10")
    for scale in ("src_scale", "filter_scale", "dst_scale"):
        assert {float(keys.get(scale, 1)) == 1 for keys in found} == {True, False}


def test_a_gradient_may_have_another_type_than_the_weights():
    accepts = "conv_backward_data dtype=f8e4m3 filter_dtype=f8e4m3 dst_dtype=f8e5m2"
    found = keys_of(accepts, "smoke")
    assert {(keys["filter_dtype"], keys["dst_dtype"]) for keys in found} == {("f8e4m3", "f8e5m2")}


@pytest.mark.parametrize("op", [op for op in CONVOLUTIONS + OTHERS if "backward" in op])
def test_a_narrow_gradient_may_meet_f32(op):
    found = keys_of(f"{op} dtype=f32 dst_dtype=f16", "random", count=20)
    assert {(keys["dtype"], keys["dst_dtype"]) for keys in found} == {("f32", "f16")}


@pytest.mark.parametrize("weights", ["i8", "u8", "i4", "u4"])
def test_quantised_weights_have_a_scale_that_suits_them(weights):
    found = keys_of(f"conv dtype=f16 filter_dtype={weights} mixed=1")
    assert max(float(keys["filter_scale"]) for keys in found) < 4


def test_naming_mixed_does_not_requantise_integers():
    found = keys_of("conv dtype=i8 mixed=*", shard="1/10")
    assert {keys["dst_dtype"] for keys in found} == {"i32"}


def test_a_mix_that_is_not_named_is_pointed_out():
    with pytest.raises(ValueError, match="mixed are off"):
        keys_of("conv dtype=f16 filter_dtype=i8", "smoke")


@pytest.mark.parametrize("weights", ["i8", "i4"])
def test_an_i64_bias_passes_32_bits(weights):
    accepts = f"conv layout=nhwc dtype=i16 filter_dtype={weights} dst_dtype=i16 bias=1"
    cases = refops.cases("default", accepts=accepts)
    assert any(case.bias.max() >= 2**31 for case in cases if "data=positive" in case.line)


def test_scales_per_channel_keep_exact_data_exact():
    line = "conv src=1x512x4x4 filter=8x512x3x3 dtype=bf16 filter_dtype=i8 per_channel=1"
    case = refops.Case(f"{line} filter_scale=0.0078125")
    assert set(np.log2(case.filter_scale)) == {-9, -8, -7, -6}
    expected = refops.reference(case)
    assert (expected.lo == expected.hi).all()
