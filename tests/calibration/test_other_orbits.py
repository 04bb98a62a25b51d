"""Tests the center column of scans that are no plain circle."""

import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import refusal, run
from ray_scans import Scanner, turned

PARTS = [((4, -3, 2), (3, 2, 2.5), 0.04), ((-5, 1, -3), 1.5, 0.06)]
EGG = [((1, -0.5, 0), (11, 9, 8), 0.03), *PARTS]
ROD = [((1, -0.5, 0), (11, 9, 900), 0.03), *PARTS]
BOARD = [
    ((0, 0, 0), (400, 400, 2), 0.05),
    ((7, -4, 1.5), 1.3, 0.2),
    ((-6, 16, -1.5), 1.6, 0.2),
    ((-3, -9, 1), 1, 0.3),
]
HELIX = Scanner(feed=-19, angles=np.arange(40, 760, 5.0))
LAMINOGRAPHY = Scanner(axis_tilt=-35, center_column=24.6, angles=np.arange(0, 360, 15.0))
PARALLEL = Scanner(is_parallel=True, pixel=0.5)


def calibrate(*flags):
    return json.loads(run("calibrate", "scan.h5", "--json", *flags)[0])


def assert_center(found, scanner, tolerance=0.06):
    assert found["center_column"] == pytest.approx(scanner.center_column, abs=tolerance)
    assert found["center_column_error"] < 2 * tolerance and found["confidence"] != "low"


def volume_of(*flags):
    run(
        "fdk",
        "scan.h5",
        "-o",
        "volume.h5",
        "--overwrite",
        "--no-sync",
        "--size=32,32,8",
        "--voxel-size=0.8",
        *flags,
    )
    with h5py.File("volume.h5") as file:
        return file["volume/data"][()]


@pytest.mark.parametrize(
    ("scanner", "phantom", "flags"),
    [
        (replace(HELIX, roll=1.2), ROD, "--feed=-19 --roll=1.2"),
        (replace(HELIX, feed=11, center_column=9.3), ROD, "--feed=11"),
        (LAMINOGRAPHY, BOARD, "--axis-tilt=-35"),
        (replace(LAMINOGRAPHY, axis_tilt=5), EGG, "--axis-tilt=5"),
        (Scanner(yaw=-6, tilt=4, angles=np.arange(0, -220, -3.0)), EGG, "--detector-yaw=-6 --detector-tilt=4"),
        (Scanner(40, 100, is_cylinder=True), EGG, "--detector-shape=cylinder"),
        (replace(PARALLEL, feed=14, angles=HELIX.angles), ROD, "--feed=14"),
    ],
    ids=["helix", "half_fan_helix", "board", "small_tilt", "leaning_short_scan", "cylinder", "parallel_helix"],
)
def test_the_center_of_an_orbit(scanner, phantom, flags):
    scanner.write(scanner.line_integrals(phantom))
    found = calibrate(*flags.split())
    assert_center(found, scanner)
    assert (found["roll"], found["roll_error"], found["reversed_fits_better"]) == (scanner.roll, None, False)


@pytest.mark.parametrize(("scanner", "phantom"), [(HELIX, ROD), (LAMINOGRAPHY, BOARD)], ids=["helix", "board"])
def test_the_center_of_vectors_about_a_leaning_axis(scanner, phantom):
    vectors = replace(scanner, center_column=31.5).vectors() @ turned(0, 70) @ turned(2, 25)
    scanner.write(scanner.line_integrals(phantom), vectors=vectors)
    assert_center(calibrate(), scanner)


def test_the_center_of_stacked_circles_in_unbinned_uncropped_pixels():
    def stack(scanner):
        return np.concatenate([scanner.vectors() + np.outer([1, 1, 0, 0], [0, 0, z]) for z in (-5, 5)])

    scanner = Scanner()
    scanner.write(scanner.line_integrals(ROD, vectors=stack(scanner)), vectors=stack(Scanner(center_column=28)))
    assert_center(calibrate("--bin=2", "--crop=5:,2:"), scanner, tolerance=0.15)


def test_the_center_of_vectors_leaves_out_the_given_shifts():
    scanner = Scanner()
    scanner.write(scanner.line_integrals(EGG), vectors=Scanner(center_column=31.5).vectors())
    np.savetxt("shifts.txt", np.tile([2.0, 0], (72, 1)))
    assert calibrate("--shifts=shifts.txt")["center_column"] == pytest.approx(33.2, abs=0.1)
    truth = volume_of("--center-column=35.2")
    found = volume_of("--shifts=shifts.txt", "--center-column=auto")
    assert np.linalg.norm(found - truth) < 0.02 * np.linalg.norm(truth)


def test_the_center_of_an_rtk_geometry_leaves_out_its_offset():
    scanner = Scanner()
    np.save("frames.npy", scanner.line_integrals(EGG))
    views = "".join(f"<Projection><GantryAngle>{angle}</GantryAngle></Projection>" for angle in scanner.angles)
    Path("rtk.xml").write_text(
        '<RTKThreeDCircularGeometry version="3"><SourceToIsocenterDistance>110</SourceToIsocenterDistance>'
        "<SourceToDetectorDistance>270</SourceToDetectorDistance><ProjectionOffsetX>-3</ProjectionOffsetX>"
        f"{views}</RTKThreeDCircularGeometry>"
    )
    found = run("calibrate", "frames.npy", "--geometry=rtk.xml", "--pixel-size=1.5", "--values=line-integrals")[0]
    assert float(found.split()[1]) == pytest.approx(33.2, abs=0.1)


def test_a_parallel_half_turn_is_extrapolated_to_opposite_views():
    scanner = replace(PARALLEL, angles=np.arange(0, 180, 2.0))
    # Between the first and the last view, this ball alone would move the center by 0.3 pixels.
    data = scanner.line_integrals([((1, 9, 0), 4, 0.1)])
    scanner.write(data, vectors=replace(scanner, center_column=31.5).vectors())
    assert_center(calibrate(), scanner, tolerance=0.1)


def test_vectors_whose_axis_runs_along_the_rows_are_refused():
    scanner = Scanner(roll=90)
    scanner.write(scanner.line_integrals(EGG), vectors=scanner.vectors())
    assert "along the detector's rows" in refusal("calibrate", "scan.h5")


def test_a_wrong_sign_is_named():
    HELIX.write(HELIX.line_integrals(EGG))
    assert "warning: the helix fits better with --feed -19" in run("calibrate", "scan.h5", "--feed=19")[1]
    Scanner().write(Scanner(yaw=3).line_integrals(EGG))
    assert calibrate("--detector-yaw=3", "--reverse-angles")["reversed_fits_better"]


@pytest.mark.parametrize(
    ("scanner", "phantom", "flag"), [(HELIX, [], "--feed=-19"), (LAMINOGRAPHY, BOARD[:1], "--axis-tilt=-35")]
)
def test_a_scan_without_detail_gives_low_confidence(scanner, phantom, flag):
    scanner.write(scanner.line_integrals(phantom, noise=0.02))
    assert calibrate(flag)["confidence"] == "low"


@pytest.mark.parametrize("as_vectors", [False, True])
def test_auto_pasted_flags_and_the_sweep_take_a_helix(as_vectors):
    HELIX.write(
        HELIX.line_integrals(ROD), vectors=replace(HELIX, center_column=31.5).vectors() if as_vectors else None
    )
    orbit = [] if as_vectors else ["--feed=-19"]
    truth = volume_of(*orbit, f"--center-column={HELIX.center_column}")
    harm = np.linalg.norm(volume_of(*orbit) - truth)
    pasted = run("calibrate", "scan.h5", *orbit, "--sweep=centers.png", "--size=24")[0].split()
    for flags in (pasted, ["--center-column=auto"]):
        assert np.linalg.norm(volume_of(*orbit, *flags) - truth) < 0.03 * harm
    assert Path("centers.png").stat().st_size > 0


@pytest.mark.parametrize(
    ("scanner", "flag"),
    [
        (HELIX, "--feed=-19"),
        (Scanner(axis_tilt=9), "--axis-tilt=9"),
        (Scanner(is_cylinder=True), "--detector-shape=cylinder"),
    ],
)
def test_beam_hardening_is_not_estimated_on_other_orbits(scanner, flag):
    scanner.write(scanner.line_integrals(EGG))
    errors = run("fdk", "scan.h5", "-o", "volume.h5", "--no-sync", "--size=8", flag, "--auto")[1]
    assert "the estimate needs one circle" in errors
