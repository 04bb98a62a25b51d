"""Tests that helices, laminography, turned or curved detectors and shifts place every view, in flags and files."""

import json

import h5py
import numpy as np
import pytest
from formats import ANGLES, FRAMES
from program import load, refusal, run, simulate, store

VECTORS = "geometry/vectors"
ORBITS = {
    "helix": ("--feed=-9", "--arc=900", "--roll=2"),
    "parallel helix": ("--feed=7", "--arc=-700", "--beam=parallel"),
    "laminography": ("--axis-tilt=-25", "--roll=2"),
    "turned detector": ("--detector-yaw=6", "--detector-tilt=-4", "--roll=2"),
    "cylinder": ("--detector-shape=cylinder",),
}
OPTIONAL = (
    "feed",
    "level_angle",
    "axis_tilt",
    "detector_yaw",
    "detector_tilt",
    "detector_shape",
    "detector_radius",
)
CENTER = ("--center-column=20.25", "--center-row=18.5")


def placed(*flags, scan="scan.h5"):
    """Returns the source, the middle and the two steps of each view, as `convert` understands them."""
    run("convert", scan, "-o", "placed.h5", "--overwrite", "--no-sync", *flags)
    return load(VECTORS, "placed.h5").reshape(-1, 4, 3)


def as_simulated():
    return load(VECTORS).reshape(-1, 4, 3)


def settings_of(*flags, scan="scan.h5"):
    described = json.loads(run("info", scan, "--json", *flags)[0])
    assert described["problems"] == []
    return {name: setting["value"] for name, setting in described["settings"].items()}


def forget_the_orbit():
    for name in (*OPTIONAL, "vectors"):
        store(f"geometry/{name}", None)


def moved(views, shifts):
    views = views.copy()
    views[:, 1] -= (np.reshape(shifts, (-1, 2, 1)) * views[:, 2:]).sum(1)
    return views


@pytest.mark.parametrize("orbit", ORBITS.values(), ids=ORBITS)
def test_files_flags_and_selections_agree(orbit):
    simulate(*orbit, *CENTER)
    views = as_simulated()
    assert "vectors" not in settings_of()
    selection = ("--views=5:60:2", "--drop-views=5,9", "--bin=2", "--crop=4:44,0:28")
    wanted = moved(views, (0, 2))[[7, *range(11, 60, 2)]] * [[1], [1], [2], [2]]
    for output in ("part.h5", "part.tif"):
        run("convert", "scan.h5", "-o", output, "--no-sync", *selection)
        assert "vectors" not in settings_of(scan=output)
        np.testing.assert_allclose(placed(scan=output), wanted, atol=1e-9)
    forget_the_orbit()
    np.testing.assert_allclose(placed(*orbit), views, atol=1e-9)


def test_a_flag_overrides_a_stored_helix_and_other_angles_keep_the_heights():
    simulate(*ORBITS["helix"])
    run("convert", "scan.h5", "-o", "part.h5", "--no-sync", "--views=10:50")
    heights = as_simulated()[10:50, 0, 2]
    for flags in (["--reverse-angles"], ["--start-angle=77"], ["--angle-step=12.5"]):
        np.testing.assert_allclose(placed(*flags, scan="part.h5")[:, 0, 2], heights, atol=1e-9)
    np.testing.assert_allclose(placed("--feed=18", scan="part.h5")[:, 0, 2], -2 * heights, atol=1e-9)


def test_the_angles_of_a_helix_may_wrap():
    simulate(*ORBITS["helix"])
    views, angles = as_simulated(), load(ANGLES)
    forget_the_orbit()
    for wrapped in (angles % 360, (angles + 180) % 360 - 180):
        store(ANGLES, wrapped)
        np.testing.assert_allclose(placed("--feed=-9"), views, atol=1e-9)
    store(ANGLES, np.random.default_rng(0).permutation(angles % 360))
    assert "count on past 360" in refusal("convert", "scan.h5", "-o", "out.h5", "--feed=-9")


@pytest.mark.parametrize("orbit", ORBITS.values(), ids=ORBITS)
def test_a_center_on_vectors_means_what_it_means_on_the_orbit(orbit):
    simulate(*orbit, *CENTER)
    wanted = as_simulated()
    simulate(*orbit, "--center-column=26")
    store(ANGLES, None)
    assert "vectors" in settings_of()
    np.testing.assert_allclose(placed(*CENTER), wanted, atol=1e-6)


def test_orbit_flags_are_refused_on_vectors():
    simulate("--axis-tilt=20")
    store(ANGLES, None)
    for flag in ("--feed=1", "--axis-tilt=1", "--detector-yaw=1", "--detector-tilt=1", "--detector-shape=flat"):
        assert f"{flag.split('=')[0]} cannot apply" in refusal("fdk", "scan.h5", "-o", "out.h5", flag)


def test_a_cylinder_keeps_its_radius_beside_vectors():
    simulate("--detector-shape=cylinder")
    store(ANGLES, None)
    for output in ("copy.h5", "copy.tif"):
        run("convert", "scan.h5", "-o", output, "--no-sync")
        assert settings_of(scan=output)["detector_radius"] == 300
    # The units of the vectors make a program that knows only flat detectors refuse the file.
    with h5py.File("copy.h5") as file:
        assert file[VECTORS].attrs["units"] not in ("mm", b"mm")
    store("geometry/detector_radius", None, path="copy.h5")
    assert "cylindrical" in refusal("convert", "copy.h5", "-o", "out.h5")


def test_shifts_add_to_those_of_the_file_and_move_vectors():
    simulate("--detector-yaw=3")
    views, shifts = as_simulated(), np.random.default_rng(1).normal(size=(72, 2))
    np.savetxt("shifts.csv", np.c_[np.arange(72), shifts], delimiter=",", header="view,column,row")
    run("convert", "scan.h5", "-o", "once.h5", "--no-sync", "--shifts=shifts.csv")
    np.testing.assert_allclose(placed("--shifts=shifts.csv", scan="once.h5"), moved(views, 2 * shifts), atol=1e-9)
    np.testing.assert_allclose(load("geometry/shifts", "placed.h5"), 2 * shifts)
    store(ANGLES, None)
    wanted = (moved(views, shifts) * [[1], [1], [2], [2]])[::3]
    np.testing.assert_allclose(placed("--shifts=shifts.csv", "--bin=2", "--views=::3"), wanted, atol=1e-9)
    assert "destroy" in refusal("convert", "scan.h5", "-o", "shifts.csv", "--overwrite", "--shifts=shifts.csv")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("0.5 1.5\n" * 71, "shifts of 71 views, but the scan has 72"),
        ("0.5\n" * 72, "has 1 numbers in line 1"),
        ("".join(f"{view} 0.5\n" for view in range(72)), "only one shift after the index"),
        ("0.5 1.5 2.5\n" * 72, "has 3 numbers"),
        ("0.5;1.5\n" * 40 + "0.5;\n" + "0.5;1.5\n" * 31, "line 41"),
        ("row,column\n" + "0.5,1.5\n" * 72, "put the shift of the column first"),
        ("dx (mm),dy (mm)\n" + "0.5,1.5\n" * 72, "unbinned pixels"),
    ],
    ids=["short", "narrow", "index", "wide", "gap", "swapped", "mm"],
)
def test_a_wrong_table_of_shifts_is_refused(text, cause):
    simulate()
    with open("shifts.txt", "w") as file:
        file.write(text)
    assert cause in refusal("fdk", "scan.h5", "-o", "out.h5", "--shifts=shifts.txt")


@pytest.mark.parametrize("counts", [(), ("--photons=5000",), ("--photons=5000", "--no-noise")])
@pytest.mark.parametrize("orbit", [("--feed=40", "--arc=1440"), ("--feed=16", "--arc=2880"), ("--axis-tilt=50",)])
def test_the_survey_accepts_an_object_that_enters_and_leaves_the_beam(orbit, counts):
    simulate("--detector=48,12", "--views=200", *orbit, *counts)
    assert "warning" not in run("convert", "scan.h5", "-o", "copy.h5", "--no-sync", *orbit)[1]
    assert len(load(FRAMES, "copy.h5")) == 200


def test_the_survey_accepts_a_flat_end_that_crosses_the_rows_of_a_helix():
    simulate("--detector=48,3", "--views=200", "--feed=20", "--arc=1440")
    frames = load(FRAMES)
    frames[:] = frames[100]
    frames *= np.linspace(1, 1.1, 200)[:, None, None]
    frames[120:, 2], frames[150:, 1] = 0, 0
    store(FRAMES, frames)
    assert "warning" not in run("convert", "scan.h5", "-o", "copy.h5", "--no-sync")[1]
    assert len(load(FRAMES, "copy.h5")) == 200
