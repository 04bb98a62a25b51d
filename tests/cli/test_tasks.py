"""Follows each page of docs/tasks in an empty folder, and checks what the page claims."""

import json
import re
import sys
from pathlib import Path

import nrrd
import numpy as np
import pytest
from program import ENVIRONMENT, PROGRAM, load, run

sys.path.append(str(Path(__file__).parents[2] / "docs/figures"))
from follow_page import ROOT, follow

NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"


def without_numbers(text):
    return re.sub(rf"{NUMBER}(,{NUMBER})*", "#", text)


def follow_task(name):
    """Returns what the page's commands print. That must include every line that the page quotes, and no warning."""
    page = ROOT / f"docs/tasks/{name}.md"
    # Idle OpenMP threads would spin, and take time from the tests that run beside this one.
    printed = follow(page, Path.cwd(), PROGRAM, ENVIRONMENT | {"OMP_WAIT_POLICY": "passive"})
    assert "warning:" not in printed
    # The numbers vary a little from device to device, so each test checks the ones that matter.
    for block in re.findall(r"```text\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.splitlines():
            assert without_numbers(line.removesuffix("...")) in without_numbers(printed)
    return printed


def numbers_in(printed, pattern):
    """Returns a row of numbers for each line that matches. In the pattern, # stands for a number."""
    return np.array(re.findall(pattern.replace("#", f"({NUMBER})"), printed), float)


def middle_slice(name):
    """Returns the slice of a volume on the axis, and the x and y of its voxels in mm."""
    volume, header = nrrd.read(f"{name}.nrrd", index_order="C")
    y, x = np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in volume.shape[1:]), indexing="ij")
    return volume[len(volume) // 2], *(header["space directions"][0][0] * np.array([x, y]))


def parts_of(phantom):
    return json.loads((ROOT / f"data/phantoms/{phantom}.json").read_text())["ellipsoids"]


def within(part, x, y, margin):
    """Selects the voxels inside an upright ellipsoid's equator, whose semi-axes are first grown by the margin."""
    (center_x, center_y, _), (a, b, _) = part["center"], part["semi_axes"]
    return np.hypot((x - center_x) / (a + margin), (y - center_y) / (b + margin)) < 1


def main_material(phantom, x, y):
    """Selects the voxels of the phantom's first part that lie 1 mm or more from every surface."""
    body, *others = parts_of(phantom)
    return within(body, x, y, -1) & ~np.any([within(part, x, y, 1) for part in others], axis=0)


def test_the_casting_becomes_flat_and_shows_its_pores():
    printed = follow_task("casting")
    pores = [part for part in parts_of("casting") if part["name"] == "pore"]
    cupping, rings, haze = [], [], []
    for name in ("casting-plain", "casting-auto", "casting"):
        values, x, y = middle_slice(name)
        metal, radius = main_material("casting", x, y), np.hypot(x, y)
        values = values / values[metal].mean()
        cupping.append(values[metal & (radius > 20)].mean() - values[metal & (radius < 8)].mean())
        profile = [values[metal & (np.round(4 * radius) == ring)].mean() for ring in range(3, 60)]
        rings.append(np.diff(profile).std())
        haze.append(values[within(pores[0], x, y, -0.5)].mean())
    assert cupping[0] > 0.2 and abs(cupping[2]) < 0.01
    assert rings[2] < 0.15 * rings[0]
    assert haze[1] > 0.08 and abs(haze[2]) < 0.03

    found = numbers_in(printed, "pore of # mm at x = #, y = #")
    true = np.array([[2 * pore["semi_axes"][0], *pore["center"][:2]] for pore in pores])
    assert found[:-1] == pytest.approx(true[:-1], abs=0.11)
    assert found[-1] == pytest.approx(true[-1], abs=0.25)

    assert numbers_in(Path("casting.vgi").read_text(), "resolution = # # #") == pytest.approx(0.25)
    levels = np.fromfile("casting.raw", "<u2").reshape(-1, *values.shape)
    assert np.corrcoef(levels[len(levels) // 2].ravel(), values.ravel())[0, 1] > 0.999


def test_the_streaks_around_metal_go_and_the_voids_and_pins_stay():
    follow_task("metal")
    plain, x, y = middle_slice("connector-plain")
    corrected, _, _ = middle_slice("connector")
    plastic = main_material("connector", x, y)
    level = corrected[plastic].mean()
    assert plain[plastic].std() > 0.3 * level and corrected[plastic].std() < 0.06 * level
    for part in parts_of("connector")[1:]:
        value = corrected[within(part, x, y, -0.4)].mean() / level
        assert value > 10 if part["name"] == "pin" else value < 0.25


def test_pwls_has_less_error_than_fdk_at_a_low_dose():
    errors = numbers_in(follow_task("low-dose"), "an error of #% overall, and of #% within")
    ram_lak, hann, pwls = errors
    assert all(hann < 0.6 * ram_lak) and pwls[0] < 0.8 * hann[0] and pwls[1] < 0.5 * hann[1]


def test_the_ball_bar_has_its_true_size_once_the_scanner_is_calibrated():
    printed = follow_task("measurement")
    stated, calibrated = numbers_in(printed, "centers # mm apart, diameter # mm")
    assert calibrated == pytest.approx([40, 12], abs=0.02)
    assert stated == pytest.approx(np.array([40, 12]) * 145 / 142, abs=0.04)
    # An error of 0.1% in the beads' spacing becomes one of 0.1% in the distance to the axis.
    exact, long = (json.loads(run("calibrate", "beads.h5", f"--beads={mm}", "--json")[0]) for mm in (6, 6.006))
    assert long["source_to_axis"] / exact["source_to_axis"] == pytest.approx(1.001, abs=1e-4)


def test_unlike_cards_are_planned_to_finish_together_and_a_batch_skips_what_is_done():
    printed = follow_task("server")
    plan, shared = (json.loads(Path(name).read_text()) for name in ("plan.json", "shared.json"))
    seconds = [device["expected_seconds"] for device in plan["devices"]]
    assert len(seconds) == 4 and max(seconds) < 1.05 * min(seconds) < plan["expected_seconds"]
    slowest, fastest = (device["written_bytes"] for device in plan["devices"][:2])
    assert slowest / fastest == pytest.approx(0.5, abs=0.05)
    assert all(part["bytes"] <= plan["devices"][part["device"]]["budget_bytes"] for part in plan["parts"])

    assert len(shared["devices"]) == 3 and shared["devices"][0]["budget_bytes"] <= 8 * 2**30
    assert shared["passes_over_scan"] > plan["passes_over_scan"]
    assert printed.count("the GPUs cannot hold") == 1 and "0 B in host memory, 0 B in a scratch file" in printed

    assert "1 done, 2 skipped, 0 failed" in printed
    for day, center in (("monday", 33), ("tuesday", 30), ("wednesday", 31.5)):
        settings = json.loads(load("settings", f"volumes/{day}.h5"))
        assert settings["scan"]["center_column"] == pytest.approx(center, abs=0.1)
