"""assert_kernel, and results that would be judged against themselves or by too little."""

import warnings

import ml_dtypes
import numpy as np
import pytest

import refops

RANDOM = np.random.default_rng(1)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def relu_in_place(case):
    return np.maximum(case.a, 0, out=case.a)


def test_a_result_in_its_inputs_memory_is_refused():
    z = np.abs(normal(8))
    for got, a in [(z, z), (z[::-1], z), (z[:4], z[3:7]), (z[::2], z[:4]), (z, memoryview(z))]:
        with pytest.raises(ValueError, match=r"shares memory with a.*Pass a copy"):
            refops.assert_close("elemwise fn=relu", got, a=a)
    z[1::2] = z[::2]
    refops.assert_close("elemwise fn=relu", z[1::2], a=z[::2])


def test_the_kernel_may_overwrite_its_inputs():
    a = normal(50)
    before = a.copy()
    verdicts = refops.assert_kernel("elemwise fn=relu", relu_in_place, a=a)
    assert list(verdicts) == ["own", "exact", "wide", "special"]
    np.testing.assert_array_equal(a, before)
    with pytest.raises(AssertionError, match="on your own data"):
        refops.assert_kernel("elemwise fn=relu", lambda c: np.abs(c.a, out=c.a), a=a)
    with pytest.raises(AssertionError, match="on your own data"):
        refops.assert_kernel("elemwise fn=relu", lambda c: np.abs(a, out=a), a=a)


@pytest.mark.parametrize(
    "a, dtype",
    [
        (normal(4, 6).T, None),
        (normal(4, 6)[::-1, ::2], None),
        (normal(4, 6).astype(">f2"), None),
        (normal(4, 6).astype(ml_dtypes.bfloat16), None),
        (normal(4, 6).astype(np.float64), "f32"),
        (np.arange(-9, 9, dtype=np.int8)[::2], None),
    ],
)
def test_reruns_keep_the_arrays_form(a, dtype):
    seen = []

    def kernel(case):
        seen.append((case.a.dtype, case.a.shape, case.a.strides))
        return np.where(case.a < 0, np.zeros_like(case.a), case.a).astype(
            "f4" if dtype else a.dtype
        )

    refops.assert_kernel("elemwise", kernel, a=a, fn="relu", dtype=dtype)
    assert seen == [(a.dtype, a.shape, a.strides)] * 4


def test_a_lost_nan_is_found_and_replays():
    def kernel(case):
        return np.fmax(case.a, 0)

    a = normal(500)
    with pytest.raises(AssertionError, match=r"(?s)on data=special.*reruns=\['special'\]") as found:
        refops.assert_kernel("elemwise fn=relu", kernel, a=a)
    case = eval(str(found.value).split("dense inputs, ")[1].splitlines()[0])
    with pytest.raises(AssertionError):
        refops.assert_close(case, kernel(case))
    refops.assert_kernel("elemwise fn=relu", kernel, a=a, reruns=["exact", "wide"])
    refops.assert_kernel("elemwise fn=relu", kernel, a=a, nan="any")


def test_per_channel_arrays_stay_the_users():
    scales = np.float32([0.5, 0.125])

    def kernel(case):
        np.testing.assert_array_equal(case.filter_scale, scales)
        sums = np.einsum("ncw,oc->now", case.src.astype(int), case.filter[..., 0].astype(int))
        return np.rint(sums * scales[:, None] / 64).clip(-128, 127).astype(np.int8)

    src, weights = np.int8([[[1, -50, 90]]]), np.int8([[[100]], [[-7]]])
    keys = {"filter_scale": scales, "dst_scale": 64}
    assert len(refops.assert_kernel("conv", kernel, src=src, filter=weights, **keys)) == 4


def test_a_kernel_that_raises_or_declines():
    def picky(case, error):
        if np.isnan(case.a).any():
            raise error("NaN")
        return relu_in_place(case)

    with pytest.raises(AssertionError, match=r"(?s)data=special.*raised KeyError") as found:
        refops.assert_kernel("elemwise fn=relu", lambda c: picky(c, KeyError), a=normal(500))
    assert isinstance(found.value.__cause__, KeyError)
    with pytest.warns(refops.SuspectResultWarning, match="data=special was not judged"):
        verdicts = refops.assert_kernel(
            "elemwise fn=relu", lambda c: picky(c, refops.Unsupported), a=normal(500)
        )
    assert "special" not in verdicts


def test_ties_in_disjoint_windows():
    src, gradient = np.ones((1, 1, 6, 6), "f4"), normal(1, 1, 3, 3)
    got = np.zeros_like(src)
    got[..., 1::2, ::2] = gradient
    keys = {"src": src, "dst_grad": gradient, "window": 2, "ties": "any"}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        refops.assert_close("pool_backward", got, **keys)
    got[0, 0, 1, 0] = 0  # one window gives nothing, and another gives twice
    got[0, 0, 2, 2] = gradient[0, 0, 1, 1]
    with pytest.raises(AssertionError, match="in 2 of 9 groups"):
        refops.assert_close("pool_backward", got, **keys)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scale", [normal(30, 1), normal(6), 0.3])
def test_reruns_keep_a_chains_stages(scale):
    def kernel(case):
        product = np.maximum(case.a, 0) * case.stages[1].b
        return np.maximum(product + np.float32(0.25), 0)

    keys = {"a": normal(30, 6), "b2": scale}
    line = "elemwise fn=relu then relu then mul then add b=0.25 then relu"
    assert list(refops.assert_kernel(line, kernel, **keys)) == ["own", "exact", "wide", "special"]
    with pytest.raises(AssertionError, match=r"(?s)data=special.*reruns=\['special'\]"):
        refops.assert_kernel(line, lambda case: np.nan_to_num(kernel(case)), **keys)


def test_a_case_with_your_own_arrays_warns_too():
    keys = {"src": np.float32([[[2**30, 1, -(2**30)]]]), "filter": np.ones((1, 1, 3), "f4")}
    with pytest.warns(refops.SuspectResultWarning, match="says little"):
        refops.assert_close(refops.Case("conv src=1x1x3 filter=1x1x3"), np.float32([[[0]]]), **keys)


def test_undecided_ties_warn_on_generated_data_too():
    """Each window takes a maximum by lot, which a bounded search cannot retrace."""
    case = refops.Case(
        "pool_backward src=1x1x60x60 window=9 stride=1 ties=any dtype=bf16 data=ties"
    )
    got = np.zeros((60, 60))
    for (row, column), gradient in np.ndenumerate(case.dst_grad[0, 0]):
        window = case.src[0, 0, row : row + 9, column : column + 9]
        down, across = RANDOM.choice(np.argwhere(window == window.max()))
        got[row + down, column + across] += float(gradient)
    with pytest.warns(refops.SuspectResultWarning, match="not checked completely"):
        refops.assert_close(case, got[None, None].astype(case.src.dtype))


def test_a_large_gradient_is_told_of_split_ties():
    src, gradient = np.ones((1, 1, 260, 260), "f4"), normal(1, 1, 130, 130)
    got = gradient.repeat(2, 2).repeat(2, 3) / 4
    with pytest.raises(AssertionError, match=r"accepted under: ties=split\n"):
        refops.assert_close("pool_backward window=2 ties=any", got, src=src, dst_grad=gradient)


def test_reruns_that_a_scale_blunts_do_not_silence_the_warning():
    def kernel(case):
        y = np.einsum("ncw,oc->now", case.src.astype("f8"), case.filter[..., 0].astype("f8"))
        return (y * float(case.keys["filter_scale"])).astype(ml_dtypes.bfloat16)

    src = normal(1, 4096, 8).astype(ml_dtypes.bfloat16)
    weights = RANDOM.integers(-127, 128, (4, 4096, 1), np.int8)
    keys = {"src": src, "filter": weights, "reruns": ["exact", "wide"]}
    with pytest.warns(refops.SuspectResultWarning, match="every scale is a power of two"):
        refops.assert_kernel("conv", kernel, filter_scale=0.01, **keys)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        refops.assert_kernel("conv", kernel, filter_scale=2**-7, **keys)


def test_uint8_beside_an_fp8_array_must_be_named():
    src, bits = np.ones((1, 1, 1), ml_dtypes.float8_e4m3fn), np.uint8([[[0x40]]])
    for line in ("conv", "conv dst_dtype=f8e4m3"):
        with pytest.raises(ValueError, match=r"filter_dtype=f8e4m3.*filter_dtype=u8"):
            refops.reference(line, src=src, filter=bits)
    assert refops.reference("conv dtype=f8e4m3", src=src, filter=bits).value == 2
    assert refops.reference("conv filter_dtype=u8", src=src, filter=bits).value == 64
