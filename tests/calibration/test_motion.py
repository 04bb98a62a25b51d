"""Tests --motion auto."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from program import load, reconstruct, refusal, run, store
from ray_scans import Scanner, turned

SCANNER = Scanner(rows=36, columns=56, center_column=27.5, center_row=17.5, angles=np.arange(7, 367, 6.0))
EGG = [((1, -1, 0), (12, 9, 7), 0.03), ((6, 2, 2), 2.5, 0.05), ((-5, -3, -2), (3, 2, 2), -0.025)]
GRAINS = [(place, 1.8, 0.06) for place in np.random.default_rng(5).uniform(-1, 1, (14, 3)) * [8, 8, 13]]


def without_translation(scanner, shifts):
    sinusoids = np.c_[np.cos(np.radians(scanner.angles)), np.sin(np.radians(scanner.angles))]
    return (
        shifts - np.c_[sinusoids @ np.linalg.pinv(sinusoids) @ shifts[:, 0], 0 * shifts[:, 1] + shifts[:, 1].mean()]
    )


def motion_of(scanner, drift=1.0, wobble=0.6):
    time = np.linspace(-1, 1, len(scanner.angles))
    shaking = np.random.default_rng(8).normal(0, wobble, (len(time), 2))
    return without_translation(scanner, drift * np.c_[np.cos(5 * time), 1.5 * time**3] + shaking)


def moved(scanner, shifts):
    vectors = scanner.vectors()
    vectors[:, 1] -= (shifts[:, :, None] * vectors[:, 2:]).sum(1)
    return vectors


def write(scanner, shifts, shapes=EGG):
    scanner.write(scanner.line_integrals(shapes, vectors=moved(scanner, shifts)))
    store("geometry/center_column", scanner.center_column)


@cache
def shaken_frames():
    return SCANNER.line_integrals(EGG, vectors=moved(SCANNER, motion_of(SCANNER)))


def record_of(path="volume.h5"):
    return json.loads(load("settings", path))


def found_by_fdk(*flags):
    """Returns the shifts in the volume's record, and the notices."""
    _, notices = run(
        "fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", "--size=8", "--motion=auto", *flags
    )
    return np.loadtxt(record_of()["scan"]["motion_shifts"].split(",")), notices


def calibrated(*flags):
    output, notices = run("calibrate", "scan.h5", "--motion=auto", "--json", *flags)
    found = json.loads(output)
    return np.add(found["shifts"], [found["center_column"] - SCANNER.center_column, 0]), found, notices


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_the_volume_is_that_of_the_true_vectors():
    SCANNER.write(shaken_frames(), vectors=moved(SCANNER, motion_of(SCANNER)))
    true = reconstruct()
    SCANNER.write(shaken_frames())
    assert rms(reconstruct("--motion=auto") - true) < 0.05 * rms(reconstruct() - true)


def test_a_still_scan_is_left_as_it_is():
    write(SCANNER, motion_of(SCANNER, 0, 0))
    assert np.array_equal(reconstruct("--motion=auto"), reconstruct())
    assert "no motion stands out" in found_by_fdk()[1]


def test_calibrate_tells_creep_from_a_roll_and_a_center():
    creep = np.outer(np.linspace(-1, 1, 60), [0, -1.8])
    scanner = replace(SCANNER, roll=-1.5, center_column=29.1)
    scanner.write(scanner.line_integrals(EGG, vectors=moved(scanner, creep)))
    assert "--motion auto" in run("calibrate", "scan.h5")[1]
    _, found, notices = calibrated("--strict")
    assert rms(found["shifts"] - creep) < 0.04 and "warning" not in notices
    assert found["roll"] == pytest.approx(-1.5, abs=0.1) and found["center_column"] == pytest.approx(29.1, abs=0.04)
    assert calibrated("--roll=-1.25")[1]["roll"] == -1.25
    assert rms(found_by_fdk("--center-column=auto", "--strict")[0][:, 1] - creep[:, 1]) < 0.04


def test_the_motion_of_a_short_scan_does_not_hide_its_roll():
    scanner = replace(SCANNER, roll=-3, angles=np.arange(0, 220, 3.5))
    scanner.write(scanner.line_integrals(EGG, vectors=moved(scanner, motion_of(scanner, drift=1, wobble=1))))
    assert json.loads(run("calibrate", "scan.h5", "--json")[0])["roll"] == 0
    assert calibrated()[1]["roll"] == pytest.approx(-3, abs=0.3)


def test_the_motion_of_a_short_scan_does_not_pass_for_a_roll():
    run("simulate", "-o", "scan.h5", "--detector=56", "--views=70", "--arc=220")
    np.savetxt("wrong.txt", np.random.default_rng(144).normal(0, 0.8, (70, 2)))
    found_by_fdk("--center-column=auto", "--shifts=wrong.txt")
    scan = record_of()["scan"]
    assert abs(scan["roll"]) > 1 and scan["roll"] + scan["motion_roll"] == pytest.approx(0, abs=0.01)


def test_saved_shifts_give_the_same_volume():
    SCANNER.write(shaken_frames())
    run("calibrate", "scan.h5", "--motion=auto", "--save=steady.toml")
    assert np.loadtxt("steady.shifts.txt").shape == (60, 2)
    automatic = reconstruct("--motion=auto")
    assert rms(reconstruct("--settings=steady.toml") - automatic) < 0.01 * rms(automatic)
    Path("steady.toml").unlink()
    assert "steady.shifts.txt exists" in refusal("calibrate", "scan.h5", "--motion=auto", "--save=steady.toml")


def test_shifts_are_of_the_stored_views_in_unbinned_pixels():
    scanner = replace(SCANNER, rows=72, columns=112, pixel=0.75, center_column=55.5, center_row=35.5)
    shifts = motion_of(scanner, 2, 1)
    write(scanner, shifts)
    found, _ = found_by_fdk("--bin=2", "--crop=2:110,4:70", "--drop-views=20")
    assert found[20] == pytest.approx((found[19] + found[21]) / 2, abs=0.002)
    assert rms(without_translation(scanner, np.insert(np.delete(found - shifts, 20, 0), 20, 0, 0))) < 0.05


def test_views_outside_the_model_are_placed_too():
    scanner = replace(SCANNER, rows=24, columns=40, pixel=2.2, center_column=19.5, center_row=11.5)
    scanner.angles = np.arange(0, 360, 1.25)
    write(scanner, shifts := motion_of(scanner))
    assert np.abs(found_by_fdk()[0] - shifts).max() < 0.15


ORBITS = {
    "short scan": (dict(angles=np.arange(0, 210, 3.5)), EGG, ()),
    "half fan": (dict(columns=38, center_column=9.5), EGG, ()),
    "parallel beam": (dict(is_parallel=True, pixel=0.6, angles=np.arange(0, 180, 3.0)), EGG, ()),
    "truncated": (dict(columns=32, center_column=15.5), EGG, ()),
    "helix": (dict(feed=11, angles=np.arange(0, 720, 8.0)), GRAINS, ("--feed=11",)),
    "laminography": (dict(axis_tilt=25), EGG, ("--axis-tilt=25",)),
}


@pytest.mark.parametrize("name", ORBITS)
def test_other_orbits(name):
    changes, shapes, flags = ORBITS[name]
    scanner = replace(SCANNER, **changes)
    write(scanner, shifts := motion_of(scanner, drift=0.3), shapes)
    found, notices = found_by_fdk(*flags)
    assert rms(found - shifts) < 0.1
    assert ("slow drift" in notices) == (name == "truncated")
    assert ("slower than a turn" in notices) == (name == "helix")


def test_vectors_about_another_axis():
    SCANNER.write(shaken_frames(), vectors=SCANNER.vectors() @ turned(0, 70) + np.outer([1, 1, 0, 0], [9, -4, 6]))
    assert rms(found_by_fdk()[0] - motion_of(SCANNER)) < 0.04


def test_rods_keep_their_rows():
    rods = [((0, 1, 0), (11, 8, 900), 0.03), ((5, 0, 0), (2, 2, 900), 0.05)]
    write(SCANNER, shifts := motion_of(SCANNER), rods)
    found, notices = found_by_fdk()
    assert rms((found - shifts)[:, 0]) < 0.06 and not found[:, 1].any() and "along the axis" in notices


def test_a_scan_that_shows_no_motion_gets_a_warning():
    SCANNER.write(SCANNER.line_integrals([], noise=0.05))
    found, notices = found_by_fdk()
    assert not found.any() and "warning: the motion was not found" in notices
    SCANNER.write(shaken_frames())
    found, notices = found_by_fdk("--views=0:20", "--limited-angle")
    assert not found.any() and "warning: the motion was not found" in notices


def test_shards_with_other_threads_and_memory_agree():
    SCANNER.write(shaken_frames())
    whole = reconstruct("--motion=auto", "--auto")
    job = ("fdk", "scan.h5", "-o", "parts.h5", "--size=41,37,25", "--voxel-size=1", "--motion=auto", "--auto")
    run(*job, "--shard=0/2", variables={"OMP_NUM_THREADS": "1"})
    run(*job, "--shard=1/2", "--host-memory=200MiB", variables={"OMP_NUM_THREADS": "3"})
    assert np.abs(load("volume/data", "parts.h5") - whole).max() < 0.01 * whole.max()
    assert record_of("parts.h5")["scan"]["motion_shifts"] == record_of()["scan"]["motion_shifts"]
    assert "other settings" in run(*job[:-2], "--auto", "--resume", status=2)[1]


def test_too_little_memory_is_refused():
    SCANNER.write(shaken_frames())
    message = refusal("fdk", "scan.h5", "-o", "volume.h5", "--motion=auto", "--host-memory=8MiB")
    assert "finding the motion needs" in message and "--host-memory" in message


def test_a_command_that_reads_no_frames_refuses_the_search():
    SCANNER.write(shaken_frames())
    assert "--motion" in refusal("project", "volume.h5", "--like=scan.h5", "-o", "x.h5", "--motion=auto")
