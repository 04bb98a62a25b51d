"""Tests that a calibration says what it knows, and that it keeps to --host-memory."""

import json
import re

import h5py
import numpy as np
import pytest
from program import load, refusal, run, store

CENTER = 34.3
# Each ellipsoid has a center and semi-axes in mm, and an attenuation in 1/mm.
HEAD = [((0, 0, 0), (20, 16, 18), 0.04), ((9, 1, 1), (5, 5, 5), 0.02), ((-4, 8, 5), (3, 3, 3), 0.08)]
BALL = [((0, 0, 0), (18, 18, 18), 0.04)]
EGG_OFF_THE_AXIS = [((13, 3, 3), (8, 8, 10), 0.04)]


def write_scan(arc=360, views=90, rows=48, roll=0, drift=(0, 0, 0), ellipsoids=HEAD, sod=200):
    """Writes a scan of line integrals whose file has neither the center column nor the roll.

    A pixel is 1 mm wide at the axis. The object moves steadily by `drift` mm from the first view to the last."""
    angles = arc * np.arange(views) / views
    row, column = np.mgrid[:rows, :64]
    image = 2 * (column - CENTER + 1j * (row - (rows - 1) / 2)) * np.exp(1j * np.radians(roll))
    data = np.random.default_rng(0).normal(0, 0.01, (views, rows, 64)).astype(np.float32)
    for frame, b, time in zip(data, np.radians(angles), np.linspace(-0.5, 0.5, views), strict=True):
        across, beam = np.array([np.cos(b), np.sin(b), 0]), np.array([-np.sin(b), np.cos(b), 0])
        rays = 2 * sod * beam + image.real[..., None] * across + image.imag[..., None] * [0, 0, 1]
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        for center, axes, attenuation in ellipsoids:
            origin, step = (-sod * beam - center - time * np.array(drift)) / axes, rays / axes
            square = (step**2).sum(-1)
            frame += (
                2
                * attenuation
                * np.sqrt(np.maximum((step @ origin) ** 2 - square * (origin @ origin - 1), 0))
                / square
            )
    with h5py.File("scan.h5", "w") as file:
        file["exchange/data"] = data
    store("exchange/theta", angles, "degrees")
    for name, value in {
        "source_to_axis": sod,
        "source_to_detector": 2 * sod,
        "pixel_width": 2,
        "pixel_height": 2,
    }.items():
        store(f"geometry/{name}", float(value), "mm")


def calibrate(*flags):
    """Returns the result, and the text of all warnings."""
    output, errors = run("calibrate", "scan.h5", "--json", *flags)
    return json.loads(output), " ".join(re.findall("warning: (.*)", errors))


def test_a_clean_circle_has_high_confidence_and_confirms_the_roll():
    write_scan()
    found, warnings = calibrate("--strict")
    assert (found["confidence"], found["roll"], warnings) == ("high", 0, "")
    assert found["center_column"] == pytest.approx(CENTER, abs=0.1) and found["roll_error"] < 0.25


@pytest.mark.parametrize("scan", [{}, {"sod": 1500}, {"arc": 210}])
def test_the_wrong_direction_has_low_confidence(scan):
    write_scan(**scan)
    found, warnings = calibrate("--reverse-angles")
    assert found["confidence"] == "low" and "opposite direction" in warnings
    assert "opposite direction" in run("calibrate", "scan.h5", "--reverse-angles", "--strict", status=2)[1]


def test_a_direction_that_the_fan_is_too_narrow_to_show_is_not_confirmed():
    write_scan(sod=100_000)
    found, warnings = calibrate("--reverse-angles")
    assert (found["confidence"], warnings) == ("medium", "")


@pytest.mark.parametrize("drift", [(0, 0, 4), (3, 0, 0), (0, 3, 0)])
def test_creep_is_measured_and_passes_for_neither_roll_nor_center(drift):
    write_scan(drift=drift, roll=1)
    found, warnings = calibrate()
    assert found["confidence"] == "medium" and not found["reversed_fits_better"]
    assert float(re.search(r"moved by about (\S+)", warnings)[1]) == pytest.approx(max(drift), abs=0.6)
    assert found["center_column"] == pytest.approx(CENTER, abs=0.1) and found["roll"] == pytest.approx(1, abs=0.3)


def test_slight_creep_of_an_object_off_the_axis_never_gives_a_confident_roll():
    write_scan(drift=(0, 0, 1.2), ellipsoids=EGG_OFF_THE_AXIS)
    found = calibrate()[0]
    assert found["confidence"] == "medium" and abs(found["roll"]) < 2 * found["roll_error"]


@pytest.mark.parametrize("scan", [{"rows": 4}, {"ellipsoids": BALL}, {"arc": 210}])
def test_a_roll_that_was_not_measured_limits_the_confidence(scan):
    write_scan(roll=0.4, **scan)
    found, warnings = calibrate()
    assert (found["confidence"], warnings) == ("medium", "")
    assert found["center_column"] == pytest.approx(CENTER, abs=0.2)


def test_a_given_roll_needs_no_measuring():
    write_scan(rows=4)
    assert calibrate("--roll=0")[0]["confidence"] == "high"


@pytest.mark.parametrize("fault", ["too-few-degrees", "spread-over-a-circle", "frozen", "blank"])
@pytest.mark.parametrize("ellipsoids", [HEAD, EGG_OFF_THE_AXIS])
def test_an_aborted_scan_gives_the_right_center_or_a_warning(fault, ellipsoids):
    write_scan({"too-few-degrees": 172, "spread-over-a-circle": 210}.get(fault, 360), ellipsoids=ellipsoids)
    data = load("exchange/data")
    if fault in ("frozen", "blank"):
        data[50:] = data[49] if fault == "frozen" else 0
    store("exchange/data", data)
    found, warnings = calibrate("--keep-bad-views", *["--arc=360"] * (fault == "spread-over-a-circle"))
    assert found["confidence"] != "high"
    if fault == "too-few-degrees" or abs(found["center_column"] - CENTER) > 0.5:
        assert found["confidence"] == "low" and "center may be wrong" in warnings


def test_the_result_does_not_depend_on_host_memory_and_too_little_is_refused():
    run("simulate", "-o", "scan.h5", "--no-sync", "--detector=128,48", "--views=400", "--photons=5000")
    needed = int(re.search(r"needs (\d+)", refusal("calibrate", "scan.h5", "--host-memory=4MiB"))[1])
    assert "calibrating" in refusal("fdk", "scan.h5", "-o", "v.h5", "--center-column=auto", "--host-memory=4MiB")
    assert calibrate(f"--host-memory={needed}MiB") == calibrate()
    sweep = ("--sweep=s.png", "--sweep-range=60:68:1", "--size=2000,2000,1", "--host-memory=64MiB")
    assert "the sweep needs" in refusal("calibrate", "scan.h5", *sweep)
