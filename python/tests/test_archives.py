"""Arrays in files that NumPy and safetensors wrote."""

import random

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import refops

X = np.arange(-5, 7).reshape(3, 4)
SAVERS = {
    "npz": lambda arrays, path: np.savez(path, **arrays),
    "safetensors": lambda arrays, path: save_file(arrays, path, {"shape": 'a "}" \\'}),
}
FORMATS = pytest.mark.parametrize("extension", SAVERS)


def saved(folder, extension, **arrays):
    path = folder / f"my layer.{extension}"
    SAVERS[extension](arrays, path)
    return path


def read(name, **keys):
    return refops.reference("elemwise fn=identity", a=name, **keys).value


@FORMATS
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.int8])
def test_an_array_among_others(tmp_path, extension, dtype):
    arrays = {"x": np.int8([1, 2, 3]), "0.weight/é": X.astype(dtype), "z": np.float32([9])}
    value = read(f"{saved(tmp_path, extension, **arrays)}:0.weight/é")
    assert (value.dtype, value.tolist()) == (dtype, X.tolist())


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_fp8_keeps_its_type_in_safetensors(tmp_path, name):
    x = X.astype(getattr(ml_dtypes, name))
    value = read(saved(tmp_path, "safetensors", x=x))
    assert (value.dtype, value.tolist()) == (x.dtype, X.tolist())


@FORMATS
def test_a_layer_in_one_file(tmp_path, extension):
    path = saved(tmp_path, extension, x=np.float64([[[1, 2, 3]]]), w=np.float32([[[1, 10]]]))
    layer = refops.Case(f'conv src="{path}:x" filter="{path}:w" dtype=f32')
    assert refops.reference(layer).value.tolist() == [[[21, 32]]]


def test_an_npz_holds_whatever_an_npy_does(tmp_path):
    path = saved(tmp_path, "npz", x=np.asfortranarray(X, ">f4"))
    assert read(path).tolist() == X.tolist()


@FORMATS
def test_names(tmp_path, extension):
    path = saved(tmp_path, extension, ab=np.float32([1]), cd=np.float32([2]))
    with pytest.raises(ValueError, match=r"2 arrays, so name one.*ab, cd"):
        read(path)
    with pytest.raises(ValueError, match="no array has that name; the archive holds ab, cd"):
        read(f"{path}:a")
    with pytest.raises(ValueError, match="holds no array"):
        read(saved(tmp_path, extension))
    with pytest.raises(OSError, match=r"missing\..*No such file"):
        read(f"{tmp_path}/missing.{extension}:a")


def test_what_cannot_be_read_says_why(tmp_path):
    np.savez_compressed(tmp_path / "x.npz", x=X)
    with pytest.raises(ValueError, match=r"compressed.*numpy\.savez"):
        read(tmp_path / "x.npz")
    with pytest.raises(ValueError, match="BOOL, is none"):
        read(saved(tmp_path, "safetensors", x=X > 0))


@FORMATS
def test_a_damaged_file_is_refused_or_read(tmp_path, extension):
    path = saved(tmp_path, extension, w=np.float32([1]), x=np.float32(X))
    whole, rng = path.read_bytes(), random.Random(1)
    for length in range(whole.index(np.float32(X).tobytes()) + 4 * X.size):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"truncated|no \.npz|no safetensors"):
            read(f"{path}:x")
    refused = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.choice(b'\0\xff"{}[],:19')
        path.write_bytes(damaged)
        try:
            assert read(f"{path}:x").size == X.size
        except ValueError:
            refused += 1
    assert 0 < refused < 300
