"""The page in Chromium, with real clicks and keys on pictures that it has scaled."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from showonce.networks.outliner import Outliner

RED, BLUE = (200, 30, 30), (30, 60, 200)
MARKUP = '<img src=x onerror="document.title=1">, & co'


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def wait(self, condition):
        WebDriverWait(self.driver, 300, 0.1).until(lambda _: condition())

    def settle(self):
        script = "return !document.querySelector('[aria-busy=true]')"
        self.wait(lambda: self.driver.execute_script(script))

    def open(self, link):
        self.driver.get("about:blank")
        self.driver.get(link)
        self.settle()

    def keys(self, *keys, held=None):
        actions = ActionChains(self.driver, duration=0)
        actions = (
            actions.key_down(held).send_keys(*keys).key_up(held)
            if held
            else actions.send_keys(*keys)
        )
        actions.perform()
        self.settle()

    def name(self, text):
        self.keys("n", text, Keys.ENTER)

    def on_screen(self, x_share, y_share, selector="#picture"):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect()"
        box = self.driver.execute_script(script, selector)
        return round(box["x"] + x_share * box["width"]), round(box["y"] + y_share * box["height"])

    def click(self, *place, button=0):
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*self.on_screen(*place))
        actions.w3c_actions.pointer_action.click(button=button)
        actions.perform()
        self.settle()

    def zoom(self, *place):
        origin = ScrollOrigin.from_viewport(*self.on_screen(*place))
        before = self.on_screen(0, 0)
        ActionChains(self.driver, duration=0).scroll_from_origin(origin, 0, -300).perform()
        self.wait(lambda: self.on_screen(0, 0) != before)


@pytest.fixture(scope="module")
def driver():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs a browser: apt-get install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for argument in (
        "--headless",
        "--window-size=1200,800",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-sandbox",  # containers cannot give it one, and it opens only our page
    ):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


@pytest.fixture
def page(driver):
    yield Page(driver)
    faults = [entry for entry in driver.get_log("browser") if entry["source"] != "network"]
    driver.get("about:blank")
    assert not faults


def saved(path):
    title, *lines = path.read_text("utf-8-sig").splitlines()
    assert title == "# showonce labels format 1"
    return list(csv.DictReader(lines))


def test_clicks_make_masks_of_named_objects(recordings, serve, page, monkeypatch):
    encoded, encode = [], Outliner.__init__
    monkeypatch.setattr(Outliner, "__init__", lambda *args: encoded.append(encode(*args)))
    discs = [(600, 700, 260, RED), (1200, 1700, 300, BLUE)]
    red, blue = recordings.photo(f"{MARKUP}.jpg", discs, (1800, 2400), is_turned=True)
    recordings.photo("bare.png", [])
    originals = {path: path.read_bytes() for path in recordings.folder.iterdir()}
    sheet, server = recordings.folder / "showonce-masks.csv", serve()

    def iou(row, truth):
        mask = np.array(Image.open(recordings.folder / saved(sheet)[row]["mask"]))
        return (mask & truth).sum() / (mask | truth).sum()

    page.open(server.link)
    assert page.find("#item").text == f"{MARKUP}.jpg"
    page.click(1 / 3, 7 / 24)
    assert "First add a name" in page.find("#error").text
    page.keys(MARKUP, Keys.ENTER)
    page.click(1 / 3, 7 / 24)
    assert iou(0, red) > 0.9
    page.click(2 / 3, 17 / 24)
    assert iou(0, red) < 0.6
    page.keys("z", held=Keys.CONTROL)
    page.click(2 / 3, 17 / 24, button=2)
    assert iou(0, red) > 0.9
    page.name("blue")
    page.click(2 / 3, 17 / 24)
    page.keys("r")
    assert iou(1, blue) > 0.9
    assert len(encoded) == 1
    page.keys(Keys.DOWN)
    page.keys("e")
    assert [(row["photo"], row["object"], row["reference"]) for row in saved(sheet)] == [
        (f"./{MARKUP}.jpg", MARKUP, "yes"),
        (f"./{MARKUP}.jpg", "blue", ""),
        ("bare.png", "", ""),
    ]

    server.stop()
    page.keys("e")
    assert page.find("#status").text == "Not saved"
    assert len(list(recordings.folder.glob("showonce-masks/*"))) == 2
    monkeypatch.setattr(Outliner, "__init__", lambda *args: None)
    page.open(serve().link)
    page.keys(Keys.UP)
    assert len(page.driver.find_elements("css selector", ".outline")) == 2
    assert len(page.driver.find_elements("css selector", ".rim")) == 2
    assert MARKUP in page.find("#names").text
    assert not page.driver.find_elements("css selector", "img")
    assert all(path.read_bytes() == content for path, content in originals.items())


def test_keys_mark_ranges_on_a_turned_hevc_clip(recordings, serve, page):
    recordings.clip("take.mov", range(60), "libx265", is_turned=True)
    sheet = recordings.folder / "showonce-ranges.csv"

    def ranges():
        return [
            (round(30 * float(r["start"])), round(30 * float(r["end"])), r["label"])
            for r in saved(sheet)
        ]

    def frame_on_screen():
        return recordings.number_in(page.find("#picture").screenshot_as_png)

    page.open(serve().link)
    page.name("pour")
    page.name("pick up")
    page.keys(Keys.RIGHT * 3, "i", Keys.RIGHT * 9, Keys.LEFT)
    page.wait(lambda: frame_on_screen() == 11)
    page.keys("o", "1")
    page.click(45.5 / 60, 0.5, "#timeline")
    page.wait(lambda: frame_on_screen() == 45)
    page.keys("o")
    assert ranges() == [(3, 12, "pick up"), (12, 46, "pour")]
    page.keys(Keys.LEFT, held=Keys.SHIFT)
    page.keys(Keys.RIGHT * 5, "2i", Keys.RIGHT * 4, "o")
    assert [edges for *edges, _ in ranges()] == [[3, 12], [12, 20], [20, 25], [25, 46]]
    page.keys(".", Keys.DELETE, ",,,c")
    assert ranges() == [(3, 12, "pick up"), (12, 20, "pour"), (20, 25, "pick up")]
    page.find("#undo").click()
    page.settle()
    assert ranges()[-1] == (25, 46, "pour")
    page.keys(" ")
    page.wait(lambda: frame_on_screen() == 59)


def test_a_click_marks_a_target_at_any_zoom(recordings, serve, page, monkeypatch):
    monkeypatch.setattr(Outliner, "__init__", lambda *args: None)
    for number in (1, 2, 10, 11):
        recordings.photo(f"red/{number}.jpg", [(100, 900, 80, RED)], (900, 1200), is_turned=True)
    page.open(serve().link)
    page.find("#tab-targets").click()
    page.settle()
    page.name("red bowl")
    page.zoom(0.25, 0.75)
    page.click(0.3, 0.7)
    page.keys("+r")
    page.keys(Keys.ENTER)
    page.click(0.5, 0.5)
    assert "Two more photos" in page.find("#error").text
    page.keys("a")
    shown, absent = saved(recordings.folder / "showonce-targets.csv")
    assert (int(shown["x"]), int(shown["y"])) == pytest.approx((270, 840), abs=2)
    assert shown["files"] == "red/1.jpg; red/2.jpg; red/10.jpg"
    assert (shown["task"], shown["demonstrator"], shown["radius"]) == ("red bowl", "robot", "83")
    assert (absent["task"], absent["files"], absent["x"]) == ("red bowl", "red/11.jpg", "")
