"""Headless Chromium for the tests and the benchmark of the HTML pages."""
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from programs import find_program

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--window-size=1280,900"]


@contextmanager
def chromium() -> Iterator[webdriver.Chrome]:
    """A browser with a fresh profile, which logs its console and its requests."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        options = webdriver.ChromeOptions()
        options.binary_location = find_program("chromium")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        options.arguments.extend([*FLAGS, *sandbox, f"--user-data-dir={directory}"])
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = Service(find_program("chromedriver"))
        driver = webdriver.Chrome(service=service, options=options)
        try:
            yield driver
        finally:
            driver.quit()
