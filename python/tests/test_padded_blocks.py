"""Layouts whose last block is padded, against NumPy's padding and reshaping."""

import numpy as np
import pytest

import refops

RANDOM = np.random.default_rng(1)
BLOCKED = "layout=nchw8c filter_layout=oihw8i8o"


def pack_image(x):
    n, c, h, w = x.shape
    padded = np.pad(x, [(0, 0), (0, -c % 8), (0, 0), (0, 0)])
    return padded.reshape(n, -1, 8, h, w).transpose(0, 1, 3, 4, 2)


def pack_filter(weights):
    o, i, h, w = weights.shape
    padded = np.pad(weights, [(0, -o % 8), (0, -i % 8), (0, 0), (0, 0)])
    return padded.reshape(-(-o // 8), 8, -1, 8, h, w).transpose(0, 2, 4, 5, 3, 1)


@pytest.mark.parametrize(("channels", "out_channels"), [(3, 20), (8, 1), (17, 16)])
def test_a_packed_convolution(channels, out_channels):
    x = RANDOM.integers(-9, 9, (2, channels, 5, 4)).astype(np.float32)
    w = RANDOM.integers(-9, 9, (out_channels, channels, 2, 3)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), axis=(2, 3))
    y = pack_image(np.einsum("ncyxhw,ochw->noyx", windows, w))
    keys = {"src": pack_image(x), "filter": pack_filter(w)}
    keys |= {"channels": channels, "out_channels": out_channels}

    np.testing.assert_array_equal(refops.reference(f"conv {BLOCKED}", **keys).value, y)
    refops.assert_close(f"conv {BLOCKED}", y, **keys)
    y[1, -1, 2, 1, 7] += 1
    with pytest.raises(AssertionError, match="padding" if out_channels % 8 else "1 of"):
        refops.assert_close(f"conv {BLOCKED}", y, **keys)


def test_a_kernel_that_works_on_whole_blocks():
    def kernel(case):
        return np.einsum("nbyxi,kbio->nkyxo", case.src, case.filter[:, :, 0, 0])

    x, w = RANDOM.standard_normal((2, 1, 3, 4, 4), np.float32)
    w = pack_filter(w.reshape(16, 3, 1, 1)[:10])
    line = f"conv {BLOCKED} channels=3 out_channels=10"
    refops.assert_kernel(line, kernel, src=pack_image(x), filter=w)
    with pytest.raises(ValueError, match="padding of its last block must be 0"):
        refops.reference(line, src=pack_image(x) + 1, filter=w)
