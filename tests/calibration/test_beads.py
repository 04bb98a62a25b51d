"""Tests calibrate --beads."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from program import refusal, run, store
from ray_scans import Scanner, turned

SCANNER = Scanner(92, 248, 96, 112, 1.1, 52.7, 50.9, roll=-1.3, yaw=-3.2, angles=np.arange(11, 371, 15.0))
PLACE = np.array([-9, 11, 1])


def beads(count=6, spacing=5, radius=1.0, place=PLACE, missing=None):
    direction = turned(0, 1) @ turned(1, -0.7) @ [0, 0, 1]
    numbers = [number for number in range(count) if number != missing]
    return [(place + spacing * (number - (count - 1) / 2) * direction, radius, 0.5 / radius) for number in numbers]


def rod(radius, attenuation, place=PLACE):
    return [(place, (radius, radius, 900), attenuation)]


@cache
def plain_frames():
    return SCANNER.line_integrals(beads())


def calibrate(*flags, spacing=5):
    return json.loads(run("calibrate", "scan.h5", f"--beads={spacing}", "--json", *flags)[0])


def assert_found(found, scanner=SCANNER, slack=1):
    truth = {
        "source_to_axis": (scanner.sod, 0.002 * scanner.sod),
        "source_to_detector": (scanner.sdd, 0.002 * scanner.sdd),
        "center_column": (scanner.center_column, 0.02),
        "center_row": (scanner.center_row, 0.05),
        "roll": (scanner.roll, 0.02),
        "detector_yaw": (scanner.yaw, 0.08),
    }
    for name, (value, tolerance) in truth.items():
        assert found[name] == pytest.approx(value, abs=slack * tolerance), name
        assert 0 < found[f"{name}_error"] < slack * tolerance, name
    assert found["confidence"] == "high" and found["residual"] < 0.1 * slack


@pytest.mark.parametrize(
    "phantom",
    [
        beads(missing=2) + rod(3.5, 0.05) + rod(19, 0.03, (0, 0, 0)) + rod(18, -0.03, (0, 0, 0)),
        beads(11, place=np.array([21, 3, 2])),
        beads(7, radius=2.5),
    ],
    ids=["in_a_rod_and_a_tube_with_one_missing", "leaving_the_detector", "touching"],
)
def test_the_geometry_is_found(phantom):
    SCANNER.write(SCANNER.line_integrals(phantom), distances=False)
    assert_found(calibrate())


def test_counts_give_the_result_in_unbinned_uncropped_pixels():
    scanner = replace(SCANNER, angles=-SCANNER.angles)
    random = np.random.default_rng(1)
    flat = random.uniform(20000, 26000, (scanner.rows, scanner.columns))
    counts = random.poisson(flat * np.exp(-scanner.line_integrals(beads(5, 7, 1.8), noise=0)))
    scanner.write(counts.astype("u2"), distances=False)
    store("exchange/data_white", flat[None].astype("u2"))
    assert_found(calibrate("--bin=2", "--crop=3:,5:", spacing=7), scanner, slack=3)


def test_saved_settings_and_pasted_flags_serve_another_scan():
    replace(SCANNER, angles=-SCANNER.angles).write(plain_frames())
    store("geometry/source_to_axis", 120.0)
    flags, remarks = run("calibrate", "scan.h5", "--beads=5", "--save=scanner.toml", "--sdd=999", "--beam=cone")
    assert "with --reverse-angles" in remarks and "also holds the given --beam;" in remarks
    assert 'beam = "cone"' in Path("scanner.toml").read_text()
    for given in (["--settings=scanner.toml"], flags.split()):
        run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", "--size=8", *given)
        scan = json.loads(run("info", "volume.h5", "--json")[0])["settings"]["scan"]
        assert scan["source_to_axis"] == pytest.approx(SCANNER.sod, rel=0.002) and scan["reverse_angles"] == "yes"
        assert (scan["center_row"], scan["detector_yaw"]) == pytest.approx((50.9, -3.2), abs=0.08)


def test_wrong_angles_fail_a_strict_command():
    replace(SCANNER, angles=0.85 * SCANNER.angles).write(plain_frames(), distances=False)
    assert "angles" in run("calibrate", "scan.h5", "--beads=5", "--strict", status=2)[1]


@pytest.mark.parametrize(
    ("phantom", "words"),
    [(beads(2), "3 or more"), (rod(6, 0.05), "3 or more"), (beads(4, place=np.zeros(3)), "on the rotation axis")],
    ids=["two", "none", "on_the_axis"],
)
def test_a_scan_without_a_usable_line_is_refused(phantom, words):
    SCANNER.write(SCANNER.line_integrals(phantom), distances=False)
    assert words in refusal("calibrate", "scan.h5", "--beads=5")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--beads=0", "positive"),
        ("--beads=5 --transpose", "--transpose"),
        ("--beads=5 --beam=parallel", "parallel beam has no distances"),
        ("--beads=5 --feed=10", "--feed"),
        ("--beads=5 --views=:5", "8 views"),
        ("--beads=5 --sweep=centers.png", "--sweep"),
    ],
)
def test_refusals(flags, words):
    SCANNER.write(plain_frames(), distances=False)
    assert words in refusal("calibrate", "scan.h5", *flags.split())
