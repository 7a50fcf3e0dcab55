"""Drives an HTML page as a reader would."""
import json
import subprocess

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from product import wait_until  # first, as it puts bench/ on the path
from browser import chromium

FLAME_ROW_PX = 24


class Page:
    def __init__(self, driver, product):
        self.driver = driver
        self.product = product
        self.opened = set()
        self.resize(1280)
        self.prefer_theme("light")
        # Where an earlier test left it, the pointer would hover over whatever scrolls by.
        driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": 0, "y": 0})

    def open(self, command, *arguments):
        """Opens what `lockprof COMMAND ARGUMENTS --format html` writes."""
        path = self.product.scratch / f"page{len(self.opened)}.html"
        self.product.call(command, *arguments, "--format", "html", "-o", path)
        self.opened.add(path.as_uri())
        self.go_to(path.as_uri())
        return path

    def go_to(self, address):
        self.driver.get(address)
        self.await_loading()

    def await_loading(self):
        """The driver may return sooner, as when a page has just rewritten its address."""
        wait_until(lambda: self.evaluate("document.readyState") == "complete", "the page to load")

    def resize(self, width):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 760, "deviceScaleFactor": 1, "mobile": False})

    def prefer_theme(self, theme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector, visible=True):
        """The visible text of each match, with its white space made single spaces."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".filter(x => !arguments[1] || x.checkVisibility())"
                             ".map(x => x.innerText.replace(/\\s+/g, ' ').trim())",
                             selector, visible)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def cut_short(self, selector):
        """The text of each match that has too little room for it."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".filter(x => x.scrollWidth > x.clientWidth).map(x => x.innerText)",
                             selector)

    def column(self, table, title):
        number = self.texts(f"{table} th").index(title) + 1
        return self.texts(f"{table} td:nth-child({number})")

    def click(self, within, text):
        control = self.find(within).find_element(
            By.XPATH, f".//*[self::button or self::label or self::summary][.='{text}']")
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", control)
        control.click()

    def choose(self, menu, text):
        Select(self.find(menu)).select_by_visible_text(text)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def focus(self, selector):
        self.evaluate("arguments[0].focus()", self.find(selector))

    def point_at_flame(self, share, level):
        """Actions that begin with the pointer `share` of the way across the flame graph."""
        canvas = self.find("#flame-canvas")
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", canvas)
        size = canvas.size
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(
            canvas, (share - 0.5) * size["width"],
            (level + 0.5) * FLAME_ROW_PX - size["height"] / 2)

    def flame_colour(self, share, level):
        """Red, green, blue and opacity, taken above the frame's text."""
        return self.driver.execute_script("""
            const [canvas, share, y] = arguments;
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.floor(share * canvas.width), -y);
            return [...copy.getImageData(0, 0, 1, 1).data];
        """, self.find("#flame-canvas"), share, level * FLAME_ROW_PX + 1)

    def overflows_sideways(self):
        return self.evaluate(
            "document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def complaints(self):
        """What the console said, and what the pages asked for, since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        requests = [event["params"]["request"]["url"] for event in events
                    if event["method"] == "Network.requestWillBeSent"
                    and event["params"]["documentURL"].split("#")[0] in self.opened]
        assert self.opened <= set(requests), "requests are not being logged"
        return [entry["message"] for entry in self.driver.get_log("browser")] + [
            url for url in requests if url not in self.opened and url != "data:,"]


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def page(driver, product):
    """A page, which must end the test with a silent console and no request made."""
    opened = Page(driver, product)
    yield opened
    assert opened.complaints() == []


@pytest.fixture
def shop(product):
    def write(state, suffix=b""):
        path = product.new_profile_path()
        subprocess.run([product.build / "tests/shop_profile", path, state, suffix], check=True)
        return path
    return write
