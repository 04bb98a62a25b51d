"""Tests that `iterate` is right on grids that do not hold the object, or whose voxels do not match the rays."""

import json
import re

import numpy as np
import pytest
from program import error_of, load, run, simulate, store

WHOLE = ("--size=41,37,25", "--voxel-size=1")


def iterate(*flags):
    errors = run("iterate", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", *flags)[1]
    return load("volume/data", "volume.h5"), errors


def solved_size(errors):
    return [int(n) for n in re.search(r"works on (\d+) x (\d+) x (\d+)", errors).groups()]


def test_a_grid_that_holds_the_object_is_solved_as_it_is():
    simulate("--photons=3000")
    volume, errors = iterate(*WHOLE, "--iterations=3")
    assert "works on" not in errors
    np.testing.assert_array_equal(volume, iterate(*WHOLE, "--iterations=3", "--no-surroundings")[0])


@pytest.mark.parametrize("orbit", [[], ["--beam=parallel"], ["--feed=25", "--arc=720"], ["--center-column=36"]])
def test_a_part_of_the_object_has_the_values_of_the_whole(orbit):
    simulate(*orbit)
    whole = iterate(*WHOLE, "--iterations=8")[0]
    part, errors = iterate("--size=11,9,3", "--voxel-size=1", "--volume-center=6,-3,1", "--iterations=8")
    assert np.all(np.abs(np.subtract(solved_size(errors), [38, 32, 24])) <= 4)
    np.testing.assert_allclose(part, whole[12:15, 11:20, 21:32], atol=0.003)


@pytest.mark.parametrize("shape", ["flat", "cylinder"])
def test_a_part_of_a_rotated_grid_has_the_values_of_the_phantom(shape):
    simulate()
    wide_fan = (
        "--detector=48,36",
        "--views=60",
        "--sod=45",
        "--sdd=90",
        "--pixel-size=2",
        "--detector-shape",
        shape,
    )
    run("simulate", "-o", "scan.h5", "--overwrite", "--no-sync", "--phantom=phantom.json", *wide_fan)
    grid = ("--size=9,7,5", "--voxel-size=1", "--volume-center=8,-4,2", "--volume-rotation=15,-20,90")
    part, errors = iterate(*grid, "--iterations=12")
    assert np.all(np.abs(np.subtract(solved_size(errors), [33, 39, 28])) <= 5)
    assert part[1:4, 2:5, 3:6].mean() == pytest.approx(0.05, rel=0.07)
    assert part[2, 3, 8] == pytest.approx(0.02, rel=0.25)


def test_the_axis_may_lie_anywhere():
    simulate("--feed=1e-9")
    expected = solved_size(iterate("--size=3", "--voxel-size=1", "--iterations=1")[1])
    store("geometry/vectors", np.roll(load("geometry/vectors").reshape(-1, 3), 1, axis=1).reshape(-1, 12))
    assert solved_size(iterate("--size=3", "--voxel-size=1", "--iterations=1")[1]) == pytest.approx(
        np.roll(expected, 1), abs=2
    )


def test_an_object_that_overfills_the_detector_leaves_no_bright_rim():
    simulate()
    job = ("--crop=11:37,10:22", "--size=25,25,9", "--voxel-size=1", "--mask=cylinder")
    inner = np.s_[:, 4:-4, 4:-4]
    assert error_of(iterate(*job, "--method=pwls", "--smoothness=0.05")[0], inner) < 0.06
    assert error_of(iterate(*job)[0], inner) < 0.15
    assert error_of(iterate(*job, "--no-surroundings")[0], inner) > 0.3


def test_a_zoom_is_solved_within_coarse_surroundings():
    simulate()
    zoom = ("--size=20,20,12", "--voxel-size=0.2", "--volume-center=-5,4,-2", "--iterations=10")
    volume, errors = iterate(*zoom)
    assert "coarser" in errors and "warning" not in errors
    assert json.loads(load("settings", "volume.h5"))["projector"] == "footprint"
    assert volume.mean() == pytest.approx(0.02, rel=0.01) and volume.std() < 0.001
    assert "warning: the rays lie 5 voxels apart" in iterate(*zoom, "--projector=interpolated", "--iterations=1")[1]


def test_slices_of_a_large_volume_use_only_their_rows():
    simulate("--detector=48,320", "--pixel-size=2,0.2", "--views=36")
    slices = ("--size=410,37,2500", "--voxel-size=0.1,1,0.1", "--slices=1268:1272", "--iterations=4")
    volume, errors = iterate(*slices)
    assert int(re.search(r"from (\d+) rows", errors)[1]) < 60
    assert volume[:, 24, 100:200].mean() == pytest.approx(0.02, rel=0.1)
    assert volume[:, 14, 275:295].mean() == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize("thickness", [0.1, 1, 5])
def test_a_slice_from_one_row_has_the_right_level_however_thick_it_is(thickness):
    simulate("--detector=48,1")
    volume = iterate("--size=41,37,1", f"--voxel-size=1,1,{thickness}", "--method=pwls", "--smoothness=0.05")[0]
    assert volume[0, 20:26, 10:20].mean() == pytest.approx(0.02, rel=0.02)


def test_a_laminography_warns_unless_the_grid_is_its_support():
    simulate("--axis-tilt=30")
    thin = ("--size=41,37,9", "--voxel-size=1", "--iterations=1")
    assert "warning: a laminography" in iterate(*thin)[1]
    assert "laminography" not in iterate(*thin, "--no-surroundings")[1]


def test_a_wrong_axis_draws_a_warning_but_noise_does_not():
    simulate("--photons=60")
    errors = iterate(*WHOLE)[1]
    assert float(re.findall(r"residual ([\d.]+)", errors)[-1]) > 0.3 and "stalls" not in errors
    simulate()
    assert "warning: the residual stalls" in iterate(*WHOLE, "--center-column=20")[1]
