"""Drives the viewer's page in headless Chromium, as a user does."""

import os
import re
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from browser import Page, chromium
from formats import DARKS, FLATS, FRAMES
from program import BEAD, error_of, load, reconstruct, run, simulate, store
from selenium.webdriver import Keys
from viewer import viewing

GRID = ("--size=41,37,25", "--voxel-size=1")
VOXELS = "volume/data"
BOX_COLOR, OPEN_BEAM_COLOR, DEFECT_COLOR = (0xF0, 0xC0, 0x5A), (0x56, 0xD4, 0xC4), (0xFF, 0x7B, 0x72)
# The corners of a rectangle carry knobs, whose fully colored pixels reach this far beyond it.
KNOB_PIXELS = 3


@pytest.fixture(scope="module")
def driver():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium and its driver are not installed")
    with chromium() as started:
        yield started


@pytest.fixture
def view(driver):
    """Returns a function that starts a viewer and opens its page. The console must be clean afterwards."""
    with ExitStack() as servers:

        def opened(*arguments):
            server = servers.enter_context(viewing(*arguments))
            return Page(driver, server.address), server

        driver.get_log("browser")
        yield opened
        logged = driver.get_log("browser")
        driver.get("about:blank")
    assert logged == []


def canvas(pane, mode="planes"):
    return f"#{mode} [data-name={pane}] canvas"


def field(flag):
    return f"#flag{flag}"


def readout(page):
    """Returns the value, and the indices that the readout names."""
    indices = re.findall(r"\d+", page.text("#readout-place"))[:3]
    return float(page.text("#readout-value").split()[0]), tuple(map(int, indices))


def has_color(pixels, color):
    return (pixels == (*color, 255)).all(axis=-1)


def outline(page, selector, color):
    """Returns the left, top, right and bottom of the rectangle that is drawn in this color."""
    rows, columns = np.nonzero(has_color(page.pixels(selector), color))
    top_columns = columns[rows < rows.min() + 2 * KNOB_PIXELS]
    edges = np.array([top_columns.min(), rows.min(), top_columns.max() + 1, rows.max() + 1])
    return edges + KNOB_PIXELS * np.array([1, 1, -1, -1])


def numbers(text):
    return [float(number) for number in re.split("[,:]", text)]


def written_volume(page):
    page.until(lambda: page.text("#job-status").startswith("Wrote out.h5"))
    return load(VOXELS, "out.h5")


def test_a_corrected_center_gives_the_volume_of_the_command_and_of_the_saved_settings(view, tmp_path):
    simulate("--center-column=26")
    page, _ = view("scan.h5", "-o", "out.h5", "--center-column=22", *GRID)
    blurred = page.pixels(canvas("z"))
    page.type(field("--center-column"), "26")
    assert (page.pixels(canvas("z")) != blurred).any(axis=-1).mean() > 0.1

    page.save_downloads_in(tmp_path)
    page.click("#save")
    (settings,) = page.until(lambda: list(tmp_path.glob("*.toml")))
    page.click("#run")
    volume = written_volume(page)
    assert error_of(volume) < 0.05
    command = shlex.split(page.text("#command"))

    page.type(field("--cutoff"), "0.5")
    page.click("#run")
    assert "out.h5" in page.text("#replace")
    page.click("#replace-yes")
    page.until(lambda: not np.array_equal(written_volume(page), volume))

    os.remove("out.h5")
    run(*command[1:])
    assert np.array_equal(load(VOXELS, "out.h5"), volume)
    run("fdk", "scan.h5", "--settings", settings, "-o", "from-the-settings.h5")
    assert np.array_equal(load(VOXELS, "from-the-settings.h5"), volume)


def test_the_value_under_the_pointer_is_the_voxel_of_fdk(view):
    simulate("--photons=2000")
    volume = reconstruct()
    page, _ = view("scan.h5", *GRID)
    assert not page.find("#run").is_enabled() and "-o" in page.text("#job-status")

    # The plane fits the pane's height with a margin of 6 pixels, and y grows upward.
    height, width = page.pixels(canvas("z")).shape[:2]
    scale = (height - 12) / 37
    bead = (width / 2 + BEAD[0] * scale, height / 2 - BEAD[1] * scale)
    page.click_at(canvas("z"), bead)
    assert page.text("#readout-place") == "voxel 28, 14, 12 at 8.0, -4.0, 0.0 mm"
    assert page.value("[data-name=x] [type=number]") == "28"
    assert page.pixels(canvas("z"))[round(bead[1]), round(bead[0]), 0] > 200

    page.press("+", "+")
    for pane in "zyx":
        page.point_at(canvas(pane), (230, 90))
        value, (x, y, z) = readout(page)
        assert page.text("#readout-of") == "Pointer" and value == pytest.approx(volume[z, y, x], rel=1e-5)


def test_names_and_warnings_are_text_and_always_in_sight(view):
    simulate("--photons=2000")
    frames, flats = load(FRAMES), load(FLATS)
    frames[5] = 0
    frames[:, 16, 10] = flats[:, 16, 10] = 0
    store(FRAMES, frames)
    store(FLATS, flats)
    name = "<img src=x onerror=document.title=1>.h5"
    os.rename("scan.h5", name)
    page, server = view(name, "-o", "<b>.h5")
    assert page.text("#name") == name and name in page.driver.title and name in page.text("#command")
    assert "<b>.h5" in page.text("#job-status")

    warnings = [message["text"] for message in server.state()["messages"] if message["is_warning"]]
    for key in "132":
        page.press(key)
        assert warnings and all(" ".join(text.split()) in page.text("#messages") for text in warnings)
    assert page.text("#defects") == "1 dropped view, 1 dead pixel"
    assert has_color(page.pixels(canvas("sinogram", "projections")), DEFECT_COLOR).any()
    assert page.driver.execute_script("return document.querySelectorAll('img, b').length") == 1


def test_the_box_is_dragged_resized_and_turned(view):
    simulate()
    page, server = view("scan.h5", "--size=20,16,12", "--voxel-size=1", "--slices=0:12")
    page.press("3")
    pane = canvas("z", "box")
    left, top, right, bottom = outline(page, pane, BOX_COLOR)
    scale = (right - left) / 20
    page.drag(pane, (right, top), (4 * scale, -2 * scale))
    page.drag(pane, (left + 30, top + 30), (-5 * scale, 0))
    settings = server.state()["settings"]
    assert settings["--size"] == "24,18,12" and numbers(settings["--volume-center"]) == [-3, 1, 0]
    assert "--slices" not in settings
    assert page.text("#box-voxels") == "24 × 18 × 12" and page.text("#box-bytes") == "20.3 KiB"

    def turn(pane, degrees):
        left, top, right, bottom = outline(page, pane, BOX_COLOR)
        radius, angle = (right - left) / 2 + 18, np.radians(degrees)
        page.drag(pane, (right + 18, (top + bottom) / 2), (radius * (np.cos(angle) - 1), -radius * np.sin(angle)))
        return server.state()["grid"]

    grid = turn(pane, 30)
    assert grid["rotation"] == pytest.approx([0, 0, 30], abs=1)
    # A second turn, of y toward z, is about the box's own x axis, and so comes before the first.
    grid = turn(canvas("x", "box"), 20)
    assert grid["rotation"] == pytest.approx([20, 0, 30], abs=2)
    x, _, z = np.array(grid["axes"])
    grid = turn(canvas("y", "box"), 45)
    assert grid["axes"][0] == pytest.approx((x + z) / np.sqrt(2), abs=0.04)
    assert grid["center"] == pytest.approx([-3, 1, 0], abs=1e-4) and grid["size"] == [24, 18, 12]
    page.until(lambda: page.text("#box-time").startswith("about"))


def test_projections_play_and_their_regions_are_dragged(view, counts):
    page, server = view("scan.h5")
    page.press("2", Keys.PAGE_UP)
    value, (column, row, number) = readout(page)
    assert number == 1 and value == load(FRAMES)[number, row, column]

    frame = canvas("frame", "projections")
    left, top, right, bottom = outline(page, frame, BOX_COLOR)
    scale = (right - left) / 48
    page.click("[value='--open-beam-region']")
    page.drag(frame, (left + 0.5 * scale, top + 0.5 * scale), (2 * scale, 3 * scale))
    page.drag(frame, (right, bottom), (-2 * scale, -3 * scale))
    settings = server.state()["settings"]
    assert settings["--open-beam-region"] == "0:3,28:32" and settings["--crop"] == "0:46,3:32"
    assert page.value(field("--crop")) == "0:46,3:32" and has_color(page.pixels(frame), OPEN_BEAM_COLOR).any()

    page.press("c")
    line_integral = -np.log((value - load(DARKS).mean()) / 2000)
    assert readout(page) == (pytest.approx(line_integral, abs=2e-3), (column, row - 3, 1))
    page.find("#play").click()
    page.until(lambda: int(page.value("[data-name=frame] [type=number]")) > 4)


def test_the_keyboard_is_enough(view):
    simulate()
    page, server = view("scan.h5", *GRID)
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.DOWN, Keys.PAGE_UP)
    assert readout(page)[1] == (22, 17, 13)
    page.press(Keys.TAB, Keys.TAB)
    page.press(Keys.UP, "m")
    assert readout(page)[1] == (22, 17, 14) and not page.find(canvas("z")).is_displayed()
    page.press("m", "?")
    assert "Maximize" in page.text("#keys")
    page.press(Keys.ESCAPE)

    page.press("/")
    page.press("center-col", Keys.TAB, Keys.TAB)
    assert page.driver.switch_to.active_element == page.find(field("--center-column"))
    assert page.find(field("--center-column")).get_attribute("placeholder") == "23.5"
    page.press(Keys.TAB, Keys.TAB)
    page.press(*[Keys.RIGHT] * 10)
    assert server.state()["settings"]["--center-column"] == page.value(field("--center-column")) == "24"
    page.press(Keys.SHIFT, Keys.TAB)
    page.press(Keys.ENTER)
    assert "--center-column" not in server.state()["settings"]


def test_the_picture_follows_a_held_slider_and_the_crosshair_stays(view):
    simulate()
    page, server = view("scan.h5")
    place, before = page.text("#readout-place"), page.pixels(canvas("z"))
    with page.holding("[data-flag='--center-column'] [type=range]") as slide:
        for _ in range(3):
            slide(7)
        assert float(server.state()["settings"]["--center-column"]) > 24.5
        assert not np.array_equal(page.pixels(canvas("z")), before)
    page.click("[data-flag='--center-column'] .reset")
    page.press(Keys.ESCAPE)
    page.press("0")
    assert page.text("#readout-place") == place and np.array_equal(page.pixels(canvas("z")), before)


def test_a_refusal_stands_beside_its_control_and_a_lost_server_is_reported(driver):
    simulate("--center-column=25")
    with viewing("scan.h5") as server:
        page = Page(driver, server.address)
        page.type(field("--cutoff"), "7")
        assert "--cutoff" in page.text("[data-flag='--cutoff'] .refusal")
        page.click("[data-flag='--center-column'] .auto")
        assert float(page.value(field("--center-column"))) == pytest.approx(25, abs=0.2)
        assert "--cutoff" not in page.text("#command") and page.value(field("--cutoff")) == "7"
        page.click("[data-flag='--cutoff'] .reset")
        assert page.text("[data-flag='--cutoff'] .refusal") == "" and page.text("#lost") == ""
    page.turn_wheel(canvas("z"), 100)
    assert "does not answer" in page.text("#lost")
    assert all("Failed to load resource" in line for line in page.console())
    driver.get("about:blank")


def test_a_finished_volume_has_planes_a_window_and_a_pin(view):
    simulate()
    volume = reconstruct("--voxel-size=1,1,2")
    Path("scan.h5").unlink()
    page, _ = view("volume.h5")
    assert page.text("aside") == page.text("#modes") == "" and "1 × 1 × 2 mm" in page.text("#facts")
    assert readout(page) == (pytest.approx(volume[12, 18, 20], rel=1e-5), (20, 18, 12))
    page.press("x")
    rows, columns = np.nonzero(page.pixels(canvas("y"))[..., 3] == 255)
    assert np.count_nonzero(rows == 100) / np.count_nonzero(columns == columns.mean().round()) == pytest.approx(
        41 / 50, abs=0.02
    )

    def middle_grey():
        pixels = page.pixels(canvas("z"))
        return pixels[pixels.shape[0] // 2, pixels.shape[1] // 2, 0]

    page.type("#window-low", "0")
    page.type("#window-high", "0.04")
    assert middle_grey() == pytest.approx(255 * volume[12, 18, 20] / 0.04, abs=1)

    # The plane is pinned while only its middle is in sight, and must then be whole and in place at another zoom.
    page.press(Keys.ESCAPE)
    inside = np.s_[40:-40]
    before = page.pixels(canvas("z"))[inside]
    page.press("+", "+", "+")
    page.press("p", "0")
    page.turn_wheel(canvas("z"), -100)
    assert readout(page)[1] == (20, 18, 13) and not np.array_equal(page.pixels(canvas("z"))[inside], before)
    page.press("f")
    is_voxel = before[..., 3] == 255
    page.until(lambda: np.array_equal(page.pixels(canvas("z"))[inside][is_voxel], before[is_voxel]))
    page.press(Keys.PAGE_DOWN, "d")
    assert middle_grey() == 128
