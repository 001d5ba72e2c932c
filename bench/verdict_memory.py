"""The memory that assert_close takes beyond the user's arrays, at 10^8 outputs."""

import re
from pathlib import Path

import numpy as np

import refops


def mebibytes(key: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{key}:\s*(\d+) kB", status)[0]) / 1024


def main() -> None:
    random = np.random.default_rng(0)
    src = random.standard_normal((4, 4, 1250, 1250), np.float32)
    weights = random.standard_normal((16, 4, 1, 1), np.float32)
    got = (weights.reshape(16, 4) @ src.reshape(4, 4, -1)).reshape(4, 16, 1250, 1250)
    before = mebibytes("VmRSS")
    refops.assert_close("conv", got, src=src, filter=weights)
    print(f"MiB beyond the tensors at 10^8 outputs, passing: {mebibytes('VmHWM') - before:.0f}")
    got[..., ::8] += 1  # so that no page of the marks stays untouched
    try:
        refops.assert_close("conv", got, src=src, filter=weights)
    except AssertionError:
        print(f"The same, failing: {mebibytes('VmHWM') - before:.0f}")
    else:
        raise AssertionError("a wrong result passed")


if __name__ == "__main__":
    main()
