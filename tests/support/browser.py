"""Drives the viewer's page in headless Chromium, with the pointer and the keys that a user has."""

import base64
import io
import shutil
from contextlib import contextmanager

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

# The page marks every pane and control that waits for the server. A canvas is drawn in the frame after a change,
# and the histogram and the profile in the frame after that.
UNTIL_AT_REST = """
const done = arguments[0];
let calmFrames = 0;
(function check() {
  const isCalm = document.querySelector(".pane") && !document.querySelector("[aria-busy=true]");
  calmFrames = isCalm ? calmFrames + 1 : 0;
  if (calmFrames > 2) done();
  else requestAnimationFrame(check);
})();
"""


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Containers lack the namespaces that the sandbox needs, and the browser opens only the tests' own server.
    for flag in ("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    """Elements are named by CSS selectors, and points by pixels from an element's top left corner. Every action
    returns when the page has come to rest."""

    def __init__(self, driver, address, size=(1280, 720)):
        self.driver = driver
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        driver.get(address)
        self.until(lambda: driver.find_elements(By.CSS_SELECTOR, ".control, [data-kind=volume]"))
        self.rest()

    def until(self, condition):
        return WebDriverWait(self.driver, 30, poll_frequency=0.02).until(lambda _: condition())

    def rest(self):
        self.driver.execute_async_script(UNTIL_AT_REST)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """Returns the text that is visible, which is empty for a hidden element."""
        return self.find(selector).text

    def value(self, selector):
        return self.find(selector).get_property("value")

    def click(self, selector):
        self.find(selector).click()
        self.rest()

    def type(self, selector, text):
        """Replaces the text of a field, and presses Enter."""
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)
        self.rest()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)
        self.rest()

    def point_at(self, selector, point):
        self._perform(self._moves_to(selector, point))

    def click_at(self, selector, point):
        self._perform(self._moves_to(selector, point).click())

    def drag(self, selector, start, by):
        self._perform(self._moves_to(selector, start).click_and_hold().move_by_offset(*map(round, by)).release())

    @contextmanager
    def holding(self, selector):
        """Holds the button down on an element's middle, and yields a function that moves the pointer right."""
        # WebDriver's moves lose the held button from one call to the next, so these events go through DevTools.
        box = self.find(selector).rect
        event = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}

        def send(kind, pixels=0):
            event["x"] += pixels
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event | {"type": kind, "clickCount": 1})
            self.rest()

        send("mousePressed")
        yield lambda pixels: send("mouseMoved", pixels)
        send("mouseReleased")

    def turn_wheel(self, selector, pixels):
        origin = ScrollOrigin.from_element(self.find(selector))
        self._perform(self._actions().scroll_from_origin(origin, 0, pixels))

    def pixels(self, selector):
        """Returns what a canvas shows, as [y, x, RGBA]."""
        address = self.driver.execute_script("return arguments[0].toDataURL()", self.find(selector))
        return np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))))

    def console(self):
        """Returns the warnings and errors that were logged since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def save_downloads_in(self, folder):
        self.driver.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
        )

    def _actions(self):
        return ActionChains(self.driver, duration=0)

    def _moves_to(self, selector, point):
        corner = self.find(selector).rect
        actions = self._actions()
        actions.w3c_actions.pointer_action.move_to_location(corner["x"] + point[0], corner["y"] + point[1])
        return actions

    def _perform(self, actions):
        actions.perform()
        self.rest()
