"""Tests that fdk chooses its weights from the geometry: full circle, short scan, half fan or parallel beam."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import DEVICE, error_of, load, reconstruct, refusal, run, simulate, store

MID_PLANE = np.s_[11:14]
DISC = {"center": [0, 0, 0], "semi_axes": [330, 330, 9000], "attenuation": 0.003}


def summary(*flags):
    return run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", *flags)[1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--arc 205 --start-angle 300", "short scan over 205 degrees"),
        ("--arc -215 --start-angle 20 --center-column 25.9 --roll 1.5", "short scan over 215 degrees"),
        ("--arc 340", "short scan over 340 degrees"),
        ("--detector 26,32 --sdd 300 --center-column 2.6", "9.9 pixels off center"),
        ("--detector 26,32 --sdd 300 --center-column 22.4", "9.9 pixels off center"),
        ("--arc 1080 --views 217", "full circle"),
        ("--beam=parallel --arc 180", "parallel beam, half turn"),
        ("--beam=parallel --arc -233 --center-column 25.2", "parallel beam, half turn"),
        ("--beam=parallel --angle-step 2.5 --views 73", "parallel beam, half turn"),
        ("--beam=parallel --detector 28,32 --center-column 5.3", "parallel beam, full circle"),
    ],
)
def test_shading_is_even_under_any_split(flags, words):
    simulate("--views=144", *flags.split())
    volume = reconstruct("--precision=exact")
    assert error_of(volume, MID_PLANE) < 0.025
    said = summary()
    # An overlap of three pixels is too narrow to be sure of.
    assert words in said and ("warning" in said) == ("9.9 pixels" in words)
    # With so few texture layers, the views go through in several batches.
    split = reconstruct("--precision=exact", f"--devices={DEVICE}:texture=16,{DEVICE}:memory=150KiB")
    assert np.abs(split - volume).max() < 5e-5 * volume.max()


def test_a_sparse_circle_is_not_a_short_scan():
    simulate("--views=7")
    assert "weights: full circle" in summary()


def test_opposite_views_fill_a_gap():
    simulate("--views=144")
    kept = np.delete(np.arange(144), np.r_[30:36])
    np.random.default_rng(0).shuffle(kept)
    store("exchange/theta", load("exchange/theta")[kept])
    store("exchange/data", load("exchange/data")[kept])
    assert error_of(reconstruct(), MID_PLANE) < 0.02


def keep_angles(*ranges):
    kept = np.concatenate([np.arange(*bounds) for bounds in ranges])
    store("exchange/theta", load("exchange/theta")[kept])
    store("exchange/data", load("exchange/data")[kept])


@pytest.mark.parametrize(
    "ranges", [[(0, 210), (285, 286)], [(0, 1), (30, 240)], [(0, 200), (216, 360, 24)], [(25, 250), (275, 360)]]
)
def test_views_apart_from_a_sufficient_arc_are_left_out(ranges):
    simulate("--views=360")
    keep_angles(*ranges)
    assert "warning:" in summary() and "not used" in summary() and error_of(reconstruct(), MID_PLANE) < 0.025


@pytest.mark.parametrize("beam", [[], ["--beam=parallel"]])
@pytest.mark.parametrize("ranges", [[(0, 70), (100, 180)], [(0, 100), (179, 180)], [(0, 140), (180, 320)]])
def test_a_scan_with_unmeasured_directions_is_refused(ranges, beam):
    simulate("--views=360", *beam)
    keep_angles(*ranges)
    assert "iterate" in refusal("fdk", "scan.h5", "-o", "volume.h5")


@pytest.mark.parametrize("ranges", [[(0, 354)], [(0, 150), (150, 360, 30)]])
def test_a_bridged_gap_gets_a_warning_and_keeps_the_field_of_view(ranges):
    simulate("--views=360", "--center-column=20")
    keep_angles(*ranges)
    assert "warning: the angles have a gap" in summary() and "55 x 55" in summary()


def test_an_arc_just_too_short_gets_a_warning():
    simulate("--arc=190.8", "--views=144", "--sod=230")
    assert "warning: the angles span 190.8 degrees, but 191.9 are needed" in summary()
    assert error_of(reconstruct(), MID_PLANE) < 0.025


@pytest.mark.parametrize(
    "flags", ["--arc 150", "--beam=parallel --arc 150", "--arc 150 --feed 30", "--arc 720 --feed 70"]
)
def test_what_fdk_cannot_do_points_to_iterate(flags):
    simulate(*flags.split())
    assert "iterate" in refusal("fdk", "scan.h5", "-o", "volume.h5")


def test_a_short_scan_sees_only_as_far_as_its_narrower_side():
    simulate("--arc=220", "--center-column=15")
    assert "narrower side" in summary()
    with h5py.File("volume.h5") as file:
        assert file["volume/data"].shape == (32, 31, 31)


def test_one_row_is_a_fan_beam():
    simulate("--detector=48,1", "--views=144", "--center-row=0.3", "--roll=1")
    assert "fan beam" in summary("--size=41,37,1", "--voxel-size=1")
    with h5py.File("volume.h5") as file:
        assert error_of(file["volume/data"][()]) < 0.025


@pytest.mark.parametrize("flags", ["--arc=360", "--arc=215", "--center-column=10.1", "--beam=parallel --arc=180"])
def test_overfilled_rows_leave_no_rim(flags):
    simulate("--detector=24,32", "--views=144", *flags.split())
    y, x = np.ogrid[-18:19, -20:21]
    rim = (np.hypot(x, y) > 9) & (np.hypot(x, y) < 11) & (x < 3)
    assert reconstruct()[12][rim].mean() == pytest.approx(0.02, rel=0.08)
    assert reconstruct("--no-extension")[12][rim].mean() > 0.0225


def test_slices_are_those_of_the_whole():
    simulate("--photons=2000")
    flags = ("--precision=exact", "--rings=2")
    whole = reconstruct(*flags)
    np.testing.assert_allclose(reconstruct(*flags, "--slices=17:20"), whole[17:20], atol=1e-6)
    with h5py.File("volume.h5") as file:
        assert file["volume/z"][()].tolist() == [5, 6, 7]
    assert "<= 25" in refusal("fdk", "scan.h5", "-o", "other.h5", "--size=25", "--slices=20:26")


def scan_wide_disc(*flags):
    """Scans a disc that nearly fills the field of view of a half fan with 400 columns."""
    Path("disc.json").write_text(json.dumps({"ellipsoids": [DISC]}))
    beam = ["--pixel-size=1"] if "--beam=parallel" in flags else ["--sod=1500", "--sdd=3000", "--pixel-size=2"]
    scan = ("--phantom=disc.json", "--detector=400,1", "--views=120")
    run("simulate", "-o", "scan.h5", "--no-sync", *scan, *beam, *flags)


@pytest.mark.parametrize("beam", [[], ["--beam=parallel"]])
@pytest.mark.parametrize("center_column", [13.2, 35.2, 378.7])
def test_a_half_fan_has_no_spot_on_the_axis(center_column, beam):
    scan_wide_disc(f"--center-column={center_column}", *beam)
    assert "warning" not in summary("--size=81,81,1", "--voxel-size=1")
    image = load("volume/data", "volume.h5")[0] / DISC["attenuation"]
    assert np.abs(image[38:43, 38:43] - 1).max() < 0.005 and np.abs(image - 1).max() < 0.05


def test_an_overlap_of_a_few_pixels_gets_a_warning():
    scan_wide_disc("--center-column=5.2")
    assert "warning: the detector reaches only 5.7 pixels" in summary("--size=9,9,1")


@pytest.mark.parametrize("air", [-0.1, -0.02, 0.02, 0.1])
def test_air_that_is_not_zero_leaves_no_rim(air):
    simulate("--views=144")
    level = reconstruct("--size=47,47,1")[0]
    store("exchange/data", load("exchange/data") + np.float32(air))
    y, x = np.ogrid[-23:24, -23:24]
    rim = (np.hypot(x, y) > 21) & (np.hypot(x, y) < 23.5)
    shift = (reconstruct("--size=47,47,1")[0] - level) / (air * 0.02)
    # What remains is a small offset that is the same everywhere.
    assert shift[rim].mean() == pytest.approx(shift[23, 23], abs=0.03) and abs(shift[23, 23]) < 0.5
    step = (reconstruct("--size=47,47,1", "--no-extension")[0] - level) / (air * 0.02)
    assert step[rim].mean() > step[23, 23] + 0.5
