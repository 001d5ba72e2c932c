"""picture.py REFOPS PNG: draws the README's picture of `refops explain --html`."""

import io
import struct
import sys
import tempfile
from itertools import product
from pathlib import Path

from browser import Browser
from PIL import Image
from selenium.webdriver.common.keys import Keys

CASE = "conv src=1x2x4x4 filter=2x1x3x3 groups=2 pad=1 data=ramp"


def faulty_kernel(c, oh, ow):
    """It does not test for the right edge, and so reads on into the next row."""
    total = 0
    for kh, kw in product(range(3), repeat=2):
        ih, iw = oh - 1 + kh, ow - 1 + kw
        if 0 <= ih < 4 and iw >= 0:
            total += (1 + c * 16 + ih * 4 + iw) * (1 + c * 9 + kh * 3 + kw)
    return total


with tempfile.TemporaryDirectory() as folder:
    browser = Browser(sys.argv[1], Path(folder), width=1460, height=680)
    try:
        got = [faulty_kernel(*at) for at in product(range(2), range(4), range(4))]
        Path(folder, "got.bin").write_bytes(struct.pack("<32f", *got))
        browser.open(*CASE.split(), "got.dst=got.bin")
        browser.point_at(browser.cell("dst[0,1,1,3]"))
        browser.press(Keys.RIGHT * 5)
        picture = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png())).convert("RGB")
        picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(sys.argv[2], optimize=True)
    finally:
        browser.driver.quit()
