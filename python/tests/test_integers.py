"""i16, 4-bit filters and quantised functions, as arrays."""

import ml_dtypes
import numpy as np
import pytest

import refops

X = np.array([[[1], [10], [100]]], np.int8)
W = np.array([[[2], [-1], [-8]]], np.int8)


def test_int16_arrays_sum_in_int64():
    x, w = np.full((1, 600, 1), -32768, np.int16), np.full((1, 600, 1), -128, np.int8)
    value = refops.reference("conv", src=x, filter=w, bias=np.array([2**40])).value
    assert value.dtype == np.int64
    assert value.item() == 600 * 2**22 + 2**40
    with pytest.raises(ValueError, match="overflows i32"):
        refops.reference("conv", src=x, filter=w, bias=np.array([0], np.int32))


@pytest.mark.parametrize(
    "keys", [{"filter": W, "filter_dtype": "i4"}, {"filter": W.astype(ml_dtypes.int4)}]
)
def test_a_4_bit_filter_has_one_element_to_a_byte(keys):
    def kernel(case):
        assert case.keys["filter_dtype"] == "i4"
        assert case.filter.dtype == keys["filter"].dtype
        return (case.src.astype(np.int32) * case.filter.astype(np.int32)).sum(1, np.int32)[None]

    assert refops.reference("conv", src=X, **keys).value.item() == 2 - 10 - 800
    refops.assert_kernel("conv", kernel, src=X, **keys)


@pytest.mark.parametrize(("dtype", "values"), [("i4", range(-8, 8)), ("u4", range(16))])
def test_a_generated_4_bit_filter_has_every_value(dtype, values):
    case = refops.Case(f"conv src=1x21x1 filter=11x21x1 dtype=i8 filter_dtype={dtype}")
    assert set(case.filter.flat) == set(values)
    refops.assert_close(case, (case.filter[..., 0] @ case.src[0].astype(np.int32))[None])


def test_a_weight_that_does_not_fit_is_named():
    with pytest.raises(ValueError, match=r"element 1 is -1, .* u4"):
        refops.reference("conv filter_dtype=u4", src=X, filter=W)


def test_a_kernel_gets_a_function_s_scales():
    def kernel(case):
        a = case.a_scale * (case.a.astype(float) - case.a_zero)
        b = case.b_scale * (case.b.astype(float) - case.b_zero)
        return np.clip(np.rint((a + b) / case.dst_scale) + case.dst_zero, 0, 255).astype(np.uint8)

    case = refops.Case("elemwise a=99 b=99 fn=add dtype=u8 a_scale=0.3 a_zero=140 b_zero=90")
    assert (case.b_scale, case.dst_scale, case.dst_zero) == (0.3, 0.3, 140)
    refops.assert_close(case, kernel(case))
