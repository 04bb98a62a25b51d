"""Tests that the mask fov keeps the voxels that all the views they need can see, and that those are right."""

import json
from pathlib import Path

import numpy as np
import pytest
from program import DEVICE, load, run

# The rod leaves the beam at both ends, so FDK is exact wherever all views see it.
ROD = {"ellipsoids": [{"center": [1, -1, 0], "semi_axes": [14, 12, 4000], "attenuation": 0.02}]}
SIZE = (44, 44, 23)
Z, Y, X = np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in SIZE[::-1]), indexing="ij")
CORE = np.hypot((X - 1) / 14, (Y + 1) / 12) < 0.75


def scan_rod(*flags):
    Path("rod.json").write_text(json.dumps(ROD))
    beam = "--pixel-size=1" if "--beam=parallel" in flags else "--sod=80"
    run(
        "simulate",
        "-o",
        "scan.h5",
        "--no-sync",
        "--phantom=rod.json",
        "--detector=40,20",
        "--views=72",
        beam,
        *flags,
    )


def make(*flags, command="fdk"):
    """Returns the volume in units of the rod's attenuation, and the messages."""
    grid = ("--size={},{},{}".format(*SIZE), "--voxel-size=1")
    messages = run(command, "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", *grid, *flags)[1]
    return load("volume/data", "volume.h5") / 0.02, messages


@pytest.mark.parametrize(
    "flags",
    [
        "--center-row=7.2",
        "--arc=220 --start-angle=40 --roll=1.5",
        "--detector=28,20 --center-column=7.3 --roll=-2",
        "--beam=parallel --arc=180 --center-row=9.8 --roll=1",
    ],
)
def test_kept_voxels_are_right_up_to_the_ends(flags):
    scan_rod("--sdd=160" if "parallel" not in flags else "--pixel-size=1", *flags.split())
    volume, messages = make()
    assert "warning" not in messages
    kept = volume != 0
    assert np.abs(volume[CORE & kept] - 1).max() < 0.06
    # The axis keeps as many slices as the detector has rows, or one fewer.
    assert kept[:, 21, 21].sum() >= 19
    cylinder = make("--mask=cylinder")[0]
    assert cylinder[CORE & ~kept & (cylinder != 0)].min() < 0.3
    np.testing.assert_allclose(volume[kept], cylinder[kept], atol=1e-4)
    np.testing.assert_array_equal(make(f"--devices={DEVICE}:texture=14,cpu:texture=12")[0] != 0, kept)


def test_iterate_cuts_the_same_cones():
    scan_rod("--roll=1")
    np.testing.assert_array_equal(
        make("--mask=fov", "--iterations=1", command="iterate")[0][CORE] != 0, make()[0][CORE] != 0
    )


def test_iterate_cuts_a_helix_by_radius_alone():
    scan_rod("--arc=720", "--feed=15")
    volume, messages = make("--mask=fov", "--iterations=1", command="iterate")
    assert volume[CORE].all() and not volume[:, 0, 0].any() and "warning" not in messages


@pytest.mark.parametrize("flags", ["--detector=40,1 --roll=1 --center-row=0.3", "--detector=40,2"])
def test_a_detector_of_one_or_two_rows_keeps_its_slices(flags):
    scan_rod(*flags.split())
    volume, messages = make(f"--size=44,44,{flags[14]}")
    assert np.abs(volume[:, CORE[0]] - 1).max() < 0.06 and "warning" not in messages


@pytest.mark.parametrize(("command", "height"), [("fdk", 9.8), ("fdk", 11), ("fdk", 300), ("iterate", 11)])
def test_a_mask_that_leaves_almost_nothing_gets_one_warning(command, height):
    scan_rod()
    flags = ("--mask=fov", "--size=44,44,1", f"--volume-center=0,0,{height}")
    volume, messages = make(*flags, *["--iterations=1"] * (command == "iterate"), command=command)
    assert np.mean(volume != 0) < 0.05
    assert messages.count("warning:") == 1 and "--mask cylinder" in messages
