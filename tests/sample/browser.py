"""Headless Chromium and Firefox, for the tests and the benchmark of HTML reports."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rig.programs import SERVERS
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as FirefoxService

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Debian 12 has Firefox, but not its driver.
GECKODRIVER = SERVERS / "geckodriver/bin/geckodriver"
DESK, LAPTOP, PHONE = (1240, 1400), (1366, 650), (375, 667)


class Browser:
    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def open(self, page: Path, scheme: str = "light", size: tuple[int, int] = DESK, view: str = "") -> None:
        self.driver.get("about:blank")
        self.prepare(scheme, size)
        self.driver.get(page.resolve().as_uri() + view)
        self.settle()

    def prepare(self, scheme: str, size: tuple[int, int]) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def settle(self) -> None:
        """Returns once the page has been painted."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def value(self, expression: str) -> Any:
        return self.driver.execute_script(f"return {expression}")

    def texts(self, selector: str) -> list[str]:
        return [found.text for found in self.driver.find_elements("css selector", selector)]

    def element(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def errors(self) -> list[str]:
        """What the console has shown since the last call; a request for another file would be there."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


class Firefox(Browser):
    def prepare(self, scheme: str, size: tuple[int, int]) -> None:
        # A window cannot be as narrow as a phone, but the area of its page can.
        with self.driver.context(self.driver.CONTEXT_CHROME):
            self.driver.execute_script("""
                const [dark, width, height] = arguments;
                Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", dark ? 0 : 1);
                Services.console.reset();
                gBrowser.selectedBrowser.style.cssText = `min-width: ${width}px; max-width: ${width}px;
                                                          min-height: ${height}px; max-height: ${height}px`;
                """, scheme == "dark", *size)

    def value(self, expression: str) -> Any:
        # The driver's own scripts cannot see the page's constants.
        return json.loads(self.driver.execute_script("""
            const script = document.createElement("script");
            script.textContent = `document.currentScript.dataset.value = JSON.stringify((${arguments[0]}) ?? null)`;
            document.head.append(script);
            return script.dataset.value""", expression))

    def errors(self) -> list[str]:
        with self.driver.context(self.driver.CONTEXT_CHROME):
            return list(self.driver.execute_script("""return Services.console.getMessageArray()
                .filter(one => one.sourceName?.startsWith("file:") && !(one.flags & one.warningFlag)).map(one => one.message)"""))


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH; run scripts/install-packages")
    return path


@contextmanager
def chromium() -> Iterator[Browser]:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
    try:
        yield Browser(driver)
    finally:
        driver.quit()


@contextmanager
def firefox() -> Iterator[Browser]:
    options: Any = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    for flag in ("--headless", "--width=1500", "--height=1600"):
        options.add_argument(flag)
    options.set_preference("ui.useOverlayScrollbars", 1)
    service = FirefoxService(str(GECKODRIVER), service_args=["--allow-system-access"], log_path=os.devnull)
    driver = webdriver.Firefox(service=service, options=options)
    try:
        yield Firefox(driver)
    finally:
        driver.quit()
