"""Tests --hounsfield on every path that voxels take into a file."""

import json
import os

import numpy as np
import pydicom
import pytest
from PIL import Image
from program import DEVICE, load, refusal, run, simulate
from volumes import in_slabs, read_voxels

WATER = "--hounsfield=0.016"
# The grid is taller than the field of view, so some of its slabs are masked whole.
JOB = ("fdk", "scan.h5", "--size=64,64,96", "--voxel-size=0.8", "--precision=exact")


@pytest.fixture(autouse=True)
def scan():
    simulate()


def write(name, *flags, job=JOB):
    run(*job, "-o", name, "--no-sync", *flags)
    return read_voxels(name)


def in_hounsfield_units(attenuation):
    return 1000 * (attenuation.astype(float) / 0.016 - 1)


def units_of(name):
    return json.loads(run("info", name, "--json")[0])["units"]


def test_every_split_converts_each_voxel_once():
    attenuation = write("mu.h5")
    assert not attenuation[:16].any() and attenuation.max() > 0.04
    run(*JOB, WATER, "-o", "shards.h5", "--shard=1/2")
    for volume in (
        write("whole.h5", WATER),
        write("slabs.h5", WATER, in_slabs(JOB)),
        write("two.h5", WATER, f"--devices={DEVICE},cpu"),
        write("shards.h5", WATER, "--shard=0/2"),
    ):
        np.testing.assert_allclose(volume, in_hounsfield_units(attenuation), atol=0.2)
        assert (volume[attenuation == 0] == -1000).all()
    assert "done already" in run(*JOB, WATER, "-o", "whole.h5", "--resume")[1]
    assert "other settings" in refusal(*JOB, "--hounsfield=0.02", "-o", "whole.h5", "--resume")


def test_metal_is_converted_with_the_rest():
    attenuation = write("mu.h5", "--metal=0.035")
    assert attenuation.max() > 0.04 and not np.array_equal(attenuation, write("plain.h5"))
    np.testing.assert_allclose(write("hu.h5", "--metal=0.035", WATER), in_hounsfield_units(attenuation), atol=0.2)


def test_a_solver_converts_after_its_mask():
    job = ("iterate", "scan.h5", "--size=20", "--voxel-size=2", "--iterations=2", "--start=fdk", "--mask=fov")
    attenuation = write("mu.h5", job=job)
    assert attenuation[0, 0, 0] == 0
    np.testing.assert_allclose(write("hu.h5", WATER, job=job), in_hounsfield_units(attenuation), atol=0.01)
    assert units_of("hu.h5") == "HU"


@pytest.mark.parametrize("name", ["v.h5", "v.tif", "v.nrrd", "v/", "v.mha", "v.vgi", "v.dcm/", "v.ome.zarr"])
def test_each_format_keeps_the_units_and_is_not_projected(name):
    run(*JOB, WATER, "--slices=46:50", "-o", name, "--no-sync", "--type=uint16", "--window=-1500,3000")
    run("convert", name, "-o", "back.h5", "--type=float32", "--no-sync")
    assert units_of(name) == units_of("back.h5") == "HU"
    expected = in_hounsfield_units(write("mu.h5", "--slices=46:50"))
    np.testing.assert_allclose(load("volume/data", "back.h5"), expected, atol=0.05)
    assert "without --hounsfield" in refusal("project", name, "--like=scan.h5", "-o", "projections.h5")


def test_dicom_rescales_to_hounsfield_units():
    run(*JOB, WATER, "--slices=48:49", "-o", "v.dcm/", "--no-sync", "--window=-1024,3071")
    image = pydicom.dcmread("v.dcm/slice_0000.dcm")
    values = image.pixel_array * float(image.RescaleSlope) + float(image.RescaleIntercept)
    assert (image.RescaleType, image.RescaleIntercept) == ("HU", -1024)
    assert values[0, 0] == pytest.approx(-1000, abs=0.04) and values[32, 28] == pytest.approx(250, abs=20)


def test_the_preview_has_the_same_greys_and_names_the_units():
    simulate("--photons=5000")  # without noise, some air would round to exactly -1000 and pass for masked
    write("mu.h5", "--preview=mu.png")
    write("hu.h5", WATER, "--preview=hu.png")
    # The legend, with its numbers and units, is at the bottom.
    plain, converted = (np.asarray(Image.open(name), int)[:-70] for name in ("mu.png", "hu.png"))
    assert abs(converted - plain).max() <= 1
    assert (np.asarray(Image.open("hu.png"))[-70:, -42:-20] == 0).sum() > 100


@pytest.mark.parametrize("value", ["0", "-0.02", "nan", "inf", "1e-60"])
@pytest.mark.parametrize("command", ["fdk", "iterate"])
def test_a_wrong_value_is_refused_before_the_scan_is_opened(command, value):
    os.remove("scan.h5")
    assert "--hounsfield" in refusal(command, "scan.h5", "-o", "v.h5", f"--hounsfield={value}")
