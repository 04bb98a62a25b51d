"""Tests the warnings about distances, a closing view and coarse voxels, and that sound scans get none."""

import numpy as np
import pytest
from program import load, run, simulate, store


def messages(*flags):
    return run("fdk", "scan.h5", "-o", "volume.h5", "--overwrite", "--no-sync", "--size=6", *flags)[1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sod=300 --sdd=150", "swapped"),
        ("--sod=0.15 --sdd=0.3 --voxel-size=0.001", "fan of 179 degrees"),
        ("--pixel-size=2000 --voxel-size=1", "micrometres"),
        ("--sod=0.15 --sdd=0.3 --pixel-size=0.002", "looks like metres"),
        ("--pixel-size=0.0002", "looks like metres"),
        ("--sod=150 --sdd=150 --pixel-size=1", None),
        ("--sod=0.4 --sdd=0.4 --pixel-size=0.0001", None),
        ("--sod=0.4 --sdd=600 --pixel-size=0.075", None),
        ("--sod=12 --sdd=25 --pixel-size=0.00034", None),
        ("--sod=145000 --sdd=145200 --pixel-size=0.0003", None),
        ("--sod=40 --sdd=60 --pixel-size=1", None),
    ],
)
def test_distances_that_no_scanner_has(flags, words):
    simulate("--views=12")
    said = messages(*flags.split())
    assert ("warning:" in said and words in said) if words else "warning" not in said


@pytest.mark.parametrize(("views", "flags"), [(73, []), (121, ["--photons=50000"]), (300, ["--photons=50000"])])
def test_the_pixels_tell_whether_the_last_view_closes_the_circle(views, flags):
    simulate(f"--views={views}", f"--angle-step={360 / (views - 1)}", *flags)
    said = messages("--arc=360")
    assert "warning: the last of the" in said and f"--angle-step {360 / (views - 1):.10g}" in said
    assert "warning" not in messages(f"--angle-step={360 / (views - 1)}") + messages()
    simulate(f"--views={views}", *flags)
    assert "warning" not in messages("--arc=360")


def test_the_number_of_views_tells_where_the_pixels_cannot():
    simulate("--beam=parallel", "--views=181", "--angle-step=1")
    assert "warning: 181 views suggest" in messages("--arc=180")
    simulate("--beam=parallel", "--views=180", "--angle-step=1")
    assert "warning" not in messages("--arc=180")


def test_coarse_voxels_get_a_warning_only_if_the_scan_is_noisy():
    simulate()
    said = messages("--voxel-size=4")
    assert "--bin 4 " in said and "warning" not in said
    data = load("exchange/data")
    store("exchange/data", data + np.random.default_rng(0).normal(0, 0.03, data.shape).astype("f"))
    assert "warning: a voxel spans 4 x 4" in messages("--voxel-size=4")
    assert "--bin 4,2 " in messages("--voxel-size=4,4,2", "--bin=2")
    assert "--bin" not in messages("--voxel-size=4", "--bin=4") + messages("--voxel-size=1.5")
