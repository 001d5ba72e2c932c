"""Arrays in files that NumPy and safetensors wrote."""

import io
import random
import zipfile

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import refops

X = np.arange(-5, 7).reshape(3, 4)
SAVERS = {
    "npz": lambda arrays, path: np.savez(path, **arrays),
    "compressed.npz": lambda arrays, path: np.savez_compressed(path, **arrays),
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


@pytest.mark.parametrize("extension", ["npz", "compressed.npz"])
def test_an_npz_holds_whatever_an_npy_does(tmp_path, extension):
    x = np.arange(10_000).reshape(50, 200)
    path = saved(tmp_path, extension, x=np.asfortranarray(x, ">f4"))
    assert read(path).tolist() == x.tolist()


def zipped(path, x, method, level=None):
    npy = io.BytesIO()
    np.save(npy, x)
    with zipfile.ZipFile(path, "w", method, compresslevel=level) as archive:
        archive.writestr("x.npy", npy.getvalue())
    return path


@pytest.mark.parametrize("level", [0, 1, 9])
def test_what_zlib_makes_of_each_kind_of_data(tmp_path, level):
    rng = np.random.default_rng(1)
    noise = rng.integers(0, 256, 70_000)
    kinds = [
        noise[:3],  # fixed codes
        noise,  # stored blocks
        np.zeros(3_000_000),  # the most that deflate can save
        rng.geometric(0.4, 100_000),  # the longest codes
        np.concatenate([noise[:length] for length in range(3, 300)]),  # copies of every length
        np.concatenate([np.tile(noise[: int(1.25**k)], 3) for k in range(47)]),  # and distance
    ]
    for x in [*kinds, np.concatenate(kinds[::-1])]:
        path = zipped(tmp_path / "x.npz", x.astype(np.uint8), zipfile.ZIP_DEFLATED, level)
        assert np.array_equal(read(path), x)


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
    with pytest.raises(ValueError, match="another method than deflate"):
        read(zipped(tmp_path / "x.npz", X, zipfile.ZIP_BZIP2))
    with pytest.raises(ValueError, match="BOOL, is none"):
        read(saved(tmp_path, "safetensors", x=X > 0))


@FORMATS
def test_a_damaged_file_is_refused_or_read(tmp_path, extension):
    path = saved(tmp_path, extension, w=np.float32([1]), x=np.float32(X))
    whole, rng = path.read_bytes(), random.Random(1)
    for length in range(whole.index(b"PK\1\2") if "npz" in extension else len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"truncated|no \.npz|no safetensors"):
            read(f"{path}:x")
    refused = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.choice(b'\0\xff"{}[],:19')
        path.write_bytes(damaged)
        try:
            value = read(f"{path}:x")
            assert value.size == X.size
            assert "compressed" not in extension or value.tolist() == X.tolist()  # it has a CRC
        except ValueError:
            refused += 1
    assert 0 < refused < 300
