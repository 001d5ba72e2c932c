import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from kernels import conv2d

import refops

X = np.float32([[[1, 2, 3]]])
W = np.float32([[[1, 10]]])
Y = np.float32([[[10, 21, 32, 3]]])  # under pad=1


def test_right_and_wrong():
    verdict = refops.assert_close("conv pad=1 # a comment", Y, src=X, filter=W, bias=None, stride=1)
    assert (verdict.held_to_value, verdict.held_to_interval, verdict.unjudged) == (4, 0, 0)
    with pytest.raises(AssertionError, match=r"(?s)4 of 4 elements are wrong.*cause: .*flip=1"):
        refops.assert_close("conv pad=1", np.float32([[[1, 12, 23, 30]]]), src=X, filter=W)


def test_one_ulp_is_wrong_on_exact_data():
    with pytest.raises(AssertionError):
        refops.assert_close("conv pad=1", np.nextafter(Y, np.float32(99)), src=X, filter=W)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[..., ::-1].copy()[..., ::-1],
        lambda a: a.repeat(2, -1)[..., ::2],
        lambda a: a.astype(">f4"),
        lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(ml_dtypes.bfloat16).repeat(2, -1)[..., ::2],
        lambda a: a.astype(ml_dtypes.bfloat16).view("V2"),
    ],
    ids=["reversed", "sliced", "big-endian", "misaligned", "f16", "bf16", "bf16 as loaded"],
)
def test_arrays_as_users_have_them(view):
    refops.assert_close("conv pad=1", view(Y), src=view(X), filter=view(W))
    with pytest.raises(AssertionError):
        refops.assert_close("conv pad=1", view(Y + 1), src=view(X), filter=view(W))


def test_a_broadcast_array_is_not_taken_for_a_dense_one():
    a = np.broadcast_to(np.float32([5, 6, 7])[:1], (3,))
    assert refops.reference("elemwise fn=mul", a=a, b=np.float32(2)).value.tolist() == [10] * 3


@pytest.mark.parametrize(
    ("got", "message"),
    [
        (Y[0], "dst has shape 1x4, but the case gives 1x1x4"),
        (Y.astype(np.float16), "dst holds f16, but the case gives f32"),
        ((Y, Y), "2 arrays"),
    ],
)
def test_the_result_must_have_the_case_s_form(got, message):
    with pytest.raises(AssertionError, match=message):
        refops.assert_close("conv pad=1", got, src=X, filter=W)


@pytest.mark.parametrize(
    ("line", "keywords", "error", "message"),
    [
        ("conv padd=1", {}, ValueError, "padd"),
        ("conv pad=1", {"filtre": W}, ValueError, "filtre"),
        ("conv pad=1", {"pad": 1}, ValueError, "pad"),
        ("conv pad=1\0 stride=2", {}, ValueError, "NUL"),
        ("conv", {"pad": "1 stride=2"}, ValueError, "pad"),
        ("conv pad=1", {"src": X.astype(np.float64)}, ValueError, "float64"),
        ("conv pad=1", {"src": X.astype(np.complex64)}, TypeError, "src: .*complex64"),
        ("conv pad=1", {"src": X.reshape((1,) * 12 + (3,))}, ValueError, "13 axes"),
        ("conv pad=1", {"src": X[:0]}, ValueError, "src"),
        ("conv pad=1", {"src": "missing.npy"}, OSError, "missing.npy"),
        ("conv pad=1", {"dst": Y}, TypeError, "dst is an output"),
        (Y, {}, TypeError, "case line"),
    ],
)
def test_bad_input_is_no_verdict(line, keywords, error, message):
    with pytest.raises(error, match=message):
        refops.assert_close(line, Y, **{"src": X, "filter": W} | keywords)


def test_a_path_stays_a_path(tmp_path):
    path = tmp_path / 'my "x" #1 é.npy'
    np.save(path, X)
    refops.assert_close("conv", Y, src=path, filter=W, pad=(1,), dtype=np.float32, flip=False)


def test_a_forgotten_input_is_named():
    with pytest.raises(AssertionError, match="no array was passed for dst_grad"):
        refops.assert_close("conv_backward_data pad=1", X, filter=W)


def test_backward_takes_its_shape_from_the_result():
    got = np.float32([[[11, 11, 11]]])
    refops.assert_close("conv_backward_data pad=1", got, dst_grad=np.ones_like(Y), filter=W)


def test_index():
    src = np.float32([[[1, 5, 5, 2, 0, 0]]])
    expected = refops.reference("pool window=3 index=image", src=src)
    assert (expected.value.tolist(), expected.index.value.tolist()) == ([[[5, 2]]], [[[1, 3]]])
    got = (expected.value, np.int64([[[2, 3]]]))
    refops.assert_close("pool window=3 index=image ties=last", got, src=src)
    with pytest.raises(AssertionError, match="index"):
        refops.assert_close("pool window=3 index=image", got, src=src)


def test_per_channel_scales():
    keys = {"src": np.int8([[[10]]]), "filter": np.int8([[[3]], [[5]]]), "dst_scale": 2}
    expected = refops.reference("conv", filter_scale=[1, 0.25], dst_zero=np.int8(1), **keys)
    assert expected.value.tolist() == [[[16], [7]]]  # 30 / 2 + 1; 12.5 / 2 + 1


def test_interval_and_bits():
    """Summed from the left, the 1 is lost. That is legal, but not the reference."""
    keys = {"src": np.float32([[[2**30, 1, -(2**30)]]]), "filter": np.ones((1, 1, 3), np.float32)}
    expected = refops.reference("conv", **keys)
    assert expected.lo < 0 < expected.value == 1 < expected.hi
    with pytest.warns(refops.SuspectResultWarning, match="says little"):
        assert refops.assert_close("conv", expected.hi, **keys).held_to_interval == 1
    for got, bits in ((np.nextafter(expected.hi, np.float32("inf")), False), (expected.hi, True)):
        with pytest.raises(AssertionError):
            refops.assert_close("conv", got, bits=bits, **keys)


def test_nothing_judged_is_no_pass():
    nan = np.float32([np.nan])
    with pytest.raises(refops.Unsupported):
        refops.assert_close("elemwise fn=relu nan=any", nan, a=nan)


def test_lost_precision_in_a_long_sum_is_warned_of():
    case = refops.Case("conv src=1x512x6x6 filter=16x512x3x3 data=normal")
    src = case.src.copy()
    case.src[...] = src.astype(np.float16)
    with pytest.warns(refops.SuspectResultWarning):
        refops.assert_close("conv", conv2d(case), src=src, filter=case.filter)


def test_an_allowance_does_not_change_a_case_s_inputs():
    case = refops.Case("conv src=1x4x5x5 filter=2x4x3x3 data=wide")
    refops.assert_close(case, conv2d(case), operands="tf32")


def test_bf16_comes_back_as_ml_dtypes_or_else_as_bits():
    value = refops.reference("elemwise fn=identity a=2 dtype=bf16 data=ramp").value
    assert value.dtype == ml_dtypes.bfloat16 and value.tolist() == [1, 2]
    script = """if True:
        import sys
        sys.modules.update(ml_dtypes=None, onnx=None, torch=None)
        import refops
        case = refops.Case("elemwise fn=identity a=2 dtype=bf16 data=ramp")
        assert case.a.tolist() == [0x3F80, 0x4000]
        refops.assert_close(case, case.a)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_reference_unpacks():
    value, lo, hi = refops.reference("conv pad=1", src=X, filter=W)
    assert value.tolist() == lo.tolist() == hi.tolist() == Y.tolist()


def test_an_array_under_another_name_is_told_the_names():
    with pytest.raises(ValueError, match=r"weight: no tensor has that name.*filter"):
        refops.assert_close("conv pad=1", Y, src=X, weight=W)
