"""Headless Chromium on a page that refops wrote."""

import os
import shutil
import subprocess

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


class Browser:
    def __init__(self, refops, folder, width=1400, height=900):
        self.refops, self.folder = os.path.abspath(refops), folder
        options = webdriver.ChromeOptions()
        options.add_argument("--headless=new")
        options.add_argument("--disable-gpu")
        options.add_argument("--disable-lcd-text")
        options.add_argument("--disable-dev-shm-usage")
        options.add_argument("--hide-scrollbars")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")  # the page needs no network
        if os.geteuid() == 0:  # Chromium does not start as root otherwise
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(
            service=Service(shutil.which("chromedriver")), options=options
        )
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def run(self, *words):
        command = [self.refops, *words]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True)

    def open(self, *words):
        self.point_at(self.driver.find_element(By.TAG_NAME, "html"), corner=True)
        self.run("explain", "--html", "page.html", *words)
        self.driver.get((self.folder / "page.html").as_uri())

    def point_at(self, element, corner=False):
        actions = webdriver.ActionChains(self.driver, duration=0)
        if corner:
            actions.w3c_actions.pointer_action.move_to_location(1, 1)
        else:
            actions.move_to_element(element)
        actions.perform()

    def cell(self, name):
        return self.driver.find_element(By.ID, name)

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def each(self, selector, expression="e.id"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")
