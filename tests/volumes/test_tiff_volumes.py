"""Tests reading back the TIFF volumes that ctrecon writes."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from program import load, refusal, run, simulate

JOB = ("fdk", "scan.h5", "--size=21,17,9", "--volume-center=1.5,-2.25,0.3", "--no-sync")
RELEASED = Path(__file__).parents[1] / "released_files/format_1/finished/outputs"


@pytest.fixture(autouse=True)
def scan():
    simulate()


def axes(name):
    return np.concatenate([load(f"volume/{axis}", name) for axis in "xyz"])


@pytest.mark.parametrize("name", ["v.tif", "v/"])
@pytest.mark.parametrize(
    "flags", [("--voxel-size=1.23456789012",), ("--voxel-size=1.1,0.7,1.3456789012", "--type=uint8")]
)
def test_a_tiff_volume_reads_back_as_its_hdf5_twin(name, flags):
    for output in (name, "twin.h5"):
        run(*JOB, *flags, "-o", output)
    run("convert", name, "-o", "back.h5", "--no-sync")
    assert np.array_equal(load("volume/data", "back.h5"), load("volume/data", "twin.h5"))
    assert axes("back.h5") == pytest.approx(axes("twin.h5"), abs=1e-12)
    found, twin = (json.loads(run("info", path, "--json")[0]) for path in (name, "twin.h5"))
    assert found.get("window") == pytest.approx(twin.get("window")) and found["settings"]["method"] == "fdk"


@pytest.mark.parametrize("name", ["v.tif", "v/"])
def test_a_backprojection_keeps_its_units(name):
    run("backproject", *JOB[1:], "-o", name)
    assert json.loads(run("info", name, "--json")[0])["units"] == "mm"


@pytest.mark.parametrize("name", ["float32", "given-window", "automatic-window"])
@pytest.mark.parametrize("ending", [".tif", "/"])
def test_the_tiff_volumes_of_the_first_release_read_as_their_hdf5_twins(name, ending):
    run("convert", f"{RELEASED}/{name}{ending}", "-o", "tiff.h5", "--type=float32", "--no-sync")
    # The folders hold only the middle two slices, so their automatic window differs from that of the twin.
    region, step = ("0:6,0:5,1:3", 1.1e-6) if ending == "/" else ("0:6,0:5,0:4", 1e-8)
    run("convert", f"{RELEASED}/{name}.h5", "-o", "twin.h5", "--type=float32", f"--region={region}", "--no-sync")
    assert load("volume/data", "tiff.h5") == pytest.approx(load("volume/data", "twin.h5"), abs=step)
    assert axes("tiff.h5") == pytest.approx(axes("twin.h5"), abs=1e-6)


def test_damaged_tiff_volumes_are_refused():
    run(*JOB, "-o", "v.tif")
    os.truncate("v.tif", os.path.getsize("v.tif") - 100)
    assert "v.tif" in refusal("convert", "v.tif", "-o", "back.h5")
    run(*JOB, "-o", "v/")
    tifffile.imwrite("v/slice_0004.tif", np.zeros((17, 20), "f"))
    assert "slice_0004.tif" in refusal("convert", "v/", "-o", "back.h5")
    os.remove("v/slice_0004.tif")
    assert "slice_0004.tif" in refusal("convert", "v/", "-o", "back.h5")
    tifffile.imwrite("other.tif", np.ones((5, 6, 7), "f"))
    assert "not a volume that ctrecon wrote" in refusal("project", "other.tif", "--like=scan.h5", "-o", "p.h5")
