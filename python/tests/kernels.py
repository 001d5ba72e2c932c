import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ACCEPTS = "conv groups=1 dilation=1"


def conv2d(case, pad_mode="constant"):
    padding = [(0, 0), (0, 0), *zip(case.pad, case.pad_end, strict=True)]
    windows = sliding_window_view(
        np.pad(case.src, padding, pad_mode), case.filter.shape[2:], (2, 3)
    )
    windows = windows[:, :, :: case.stride[0], :: case.stride[1]]
    return np.einsum("nchwyx,ocyx->nohw", windows, case.filter)
