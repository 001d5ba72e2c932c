"""page.py REFOPS: uses the page of `refops explain --html` in headless Chromium.

Expected numbers are worked out by hand from data=ramp.
"""

import importlib.util
import shutil
import struct
import sys
import tempfile
import unittest
from pathlib import Path

if not (shutil.which("chromedriver") and importlib.util.find_spec("selenium")):
    print("skipped: the page needs Debian's chromium, chromium-driver and python3-selenium")
    print("0 passed, 0 failed, 1 skipped")
    sys.exit()

from browser import Browser
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

SMALL = ["conv", "src=1x1x3x3", "filter=1x1x2x2", "data=ramp"]


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.browser = Browser(sys.argv[1], Path(folder.name))
        cls.addClassCleanup(cls.browser.driver.quit)

    def tearDown(self):
        self.assertEqual(self.browser.driver.get_log("browser"), [])

    def colour(self, name):
        return self.browser.cell(name).value_of_css_property("background-color")

    def test_pointing_lights_up_the_window_and_filter(self):
        browser = self.browser
        browser.open(*SMALL)
        unlit = self.colour("src[0,0,2,2]")
        browser.point_at(browser.cell("dst[0,0,1,1]"))
        self.assertEqual(browser.texts(".read"), ["5", "6", "8", "9", "1", "2", "3", "4"])
        self.assertEqual(browser.texts(".chosen"), ["77"])
        self.assertNotEqual(self.colour("src[0,0,2,2]"), unlit)
        self.assertEqual(self.colour("src[0,0,0,0]"), unlit)
        self.assertIn("dst[0,0,1,1] = 77; accepted: only 77", browser.texts("aside p"))

    def test_keys_step_through_terms_and_outputs(self):
        browser = self.browser
        browser.open(*SMALL)
        browser.press(Keys.RIGHT * 3)
        self.assertEqual(browser.each("main .step"), ["src[0,0,1,0]", "filter[0,0,1,0]"])
        self.assertEqual(browser.texts("tr.step td")[-3:], ["12", "17", "17"])
        browser.press(Keys.RIGHT * 5 + Keys.LEFT * 2)
        self.assertEqual(browser.each("main .step"), ["src[0,0,0,1]", "filter[0,0,0,1]"])
        browser.press(Keys.DOWN * 9 + Keys.UP)
        self.assertEqual(browser.each(".chosen"), ["dst[0,0,1,0]"])
        self.assertEqual(browser.each(".step"), [])

    def test_a_click_holds_an_output(self):
        browser = self.browser
        browser.open(*SMALL)
        browser.cell("dst[0,0,0,1]").click()
        browser.point_at(browser.cell("dst[0,0,1,1]"))
        browser.point_at(browser.driver.find_elements(By.CSS_SELECTOR, "aside tr")[4])
        self.assertEqual(browser.each("main .step"), ["src[0,0,1,2]", "filter[0,0,1,1]"])
        browser.press(Keys.ESCAPE)
        browser.point_at(browser.cell("dst[0,0,1,1]"))
        self.assertEqual(browser.each(".chosen"), ["dst[0,0,1,1]"])

    def test_groups_slices_and_padding(self):
        browser = self.browser
        case = "conv src=1x2x2x1x2 filter=2x1x2x1x1 groups=2 pad=1x0x0 data=ramp"
        browser.open("--at", "0,1,0,0,1", *case.split())
        self.assertEqual(browser.each("[data-group]", "e.dataset.group"), ["0", "1"] * 3)
        slices = browser.texts(
            ".pane:first-child .tensor:first-child [data-group='1'] .slices caption"
        )
        self.assertEqual(slices, [f"n=0 c=1 d={d} " for d in (-1, 0, 1, 2)])
        self.assertEqual(browser.each(".read.pad"), ["src[0,1,-1,0,1]"])
        self.assertEqual(browser.texts(".read:not(.pad)"), ["6", "3", "4"])

    def test_a_failed_result_has_a_heat_map(self):
        browser = self.browser
        (browser.folder / "got.bin").write_bytes(struct.pack("<4f", 37, 48, 75, float("nan")))
        browser.open(*SMALL, "got.dst=got.bin")
        self.assertEqual(browser.texts("summary"), ["FAIL: 3 of 4 elements are wrong"])
        heat = browser.each(".wrong", "[e.textContent, e.classList[1]]")
        self.assertEqual(heat, [["48", "heat1"], ["75", "heat4"], ["nan", "heat4"]])
        names = ["got.dst[0,0,0,0]", "got.dst[0,0,0,1]", "got.dst[0,0,1,0]"]
        self.assertEqual(len({self.colour(name) for name in names}), 3)
        self.assertEqual(browser.each(".chosen"), ["dst[0,0,1,1]", "got.dst[0,0,1,1]"])
        browser.press("w")
        self.assertIn("got.dst[0,0,0,1] = 48 is WRONG.", browser.texts("aside p"))

    def test_every_operator_lights_up_what_it_reads(self):
        reads = {
            "conv_backward_data src=1x1x3 filter=1x1x2": "dst_grad[0,0,0] filter[0,0,0] "
            "filter[0,0,1]",
            "conv_backward_filter src=1x1x3 filter=1x1x2": "src[0,0,0] src[0,0,1] "
            "dst_grad[0,0,0] dst_grad[0,0,1]",
            "pool src=1x1x4 window=2 index=window": "src[0,0,0] src[0,0,1]",
            "pool_backward src=1x1x4 window=2": "src[0,0,1] dst_grad[0,0,0]",
            "convpool src=1x1x4 filter=1x1x1 bias=1 pool_window=2": "src[0,0,0] src[0,0,1] "
            "filter[0,0,0] bias[0] conv[0,0,0] conv[0,0,1]",
            "elemwise a=2x2 b=1 fn=add": "a[0,0] b[0]",
        }
        for case, names in reads.items():
            self.browser.open(*case.split(), "data=ramp")
            self.assertEqual(self.browser.each(".read"), names.split(), case)

    def test_the_bias_is_not_clipped(self):
        self.browser.open("conv", "src=1x3x6x6", "filter=4x3x3x3", "bias=4", "pad=1")
        edges = "['left', 'right'].map(side => e.getBoundingClientRect()[side])"
        ((left, right),) = self.browser.each(".tensor:has([id^=bias])", edges)
        cells = self.browser.each("[id^=bias]", edges)
        self.assertEqual([left <= cell[0] and cell[1] <= right for cell in cells], [True] * 4)
        self.assertLessEqual(right, self.browser.each("aside", edges)[0][0])

    def test_a_file_name_stays_text(self):
        browser = self.browser
        name = "<b>é&amp;<!--.bin"
        (browser.folder / name).write_bytes(struct.pack("<2f", -1, 2))
        browser.open("elemwise", f"a={name}:2", "fn=relu")
        self.assertIn(name, browser.texts("h1")[0])
        self.assertIn(name, browser.driver.title)
        self.assertEqual(browser.texts(".read"), ["-1"])


outcome = unittest.main(argv=sys.argv[:1], exit=False).result
failed = len(outcome.failures) + len(outcome.errors)
skipped = len(outcome.skipped)
print(f"{max(outcome.testsRun - failed - skipped, 0)} passed, {failed} failed, {skipped} skipped")
sys.exit(failed > 0)
