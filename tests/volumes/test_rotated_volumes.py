"""Tests that every format keeps a volume's rotation, and that other programs place its voxels as ctrecon does."""

import glob
import json
from pathlib import Path

import h5py
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as itk
from numpy.testing import assert_allclose, assert_array_equal
from program import load, refusal, run, simulate

VOXELS = np.random.default_rng(0).random((6, 8, 11), "f4")
SPACING, CENTER, ROTATION = np.array([1.5, 1.25, 2]), np.array([3, -2, 1.5]), (25, -40, 110)
SIZE = np.array(VOXELS.shape[::-1])


def axes_of(rotation):
    """Returns the matrix whose columns are the directions of x, y and z."""
    (a, b, c), (d, e, f) = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
    about_x, about_y = [[1, 0, 0], [0, a, -d], [0, d, a]], [[b, 0, e], [0, 1, 0], [-e, 0, b]]
    return np.array([[c, -f, 0], [f, c, 0], [0, 0, 1]]) @ about_y @ about_x


def position(index, rotation=ROTATION):
    return CENTER + axes_of(rotation) @ ((index - (SIZE - 1) / 2) * SPACING)


def write_source(rotation=ROTATION):
    with h5py.File("source.h5", "w") as file:
        file["volume/data"], file["volume/rotation"] = VOXELS, np.array(rotation, float)
        for axis, count, step, center in zip("xyz", SIZE, SPACING, CENTER, strict=True):
            file["volume/" + axis] = center + step * (np.arange(count) - (count - 1) / 2)


def convert(source, name, *flags):
    return run("convert", source, "-o", name, "--no-sync", *flags)[1]


@pytest.mark.parametrize("name", "v.h5 v.nrrd v.mha v.mhd v.dcm/ v.vgi v.tif v/ v.ome.zarr".split())
@pytest.mark.parametrize("rotation", [ROTATION, (0, 180, 0)])
def test_the_rotation_comes_back(name, rotation):
    write_source(rotation)
    notices = convert("source.h5", name)
    assert ("no standard place for a rotation" in notices) == (name in ("v.vgi", "v.tif", "v/", "v.ome.zarr"))
    grid = json.loads(run("info", name, "--json")[0])["volume"]
    assert grid["rotation"] == list(rotation)
    assert_allclose(grid["center"], CENTER, atol=1e-9)
    convert(name, "back.h5", "--type=float32")
    assert_allclose(load("volume/data", "back.h5"), VOXELS, atol=1e-4)
    assert_allclose(load("volume/directions", "back.h5"), axes_of(rotation).T, atol=1e-14)
    assert_allclose(load("volume/y", "back.h5"), load("volume/y", "source.h5"), atol=1e-9)


@pytest.mark.parametrize("name", ["v.nrrd", "v.mha", "v.mhd", "v.dcm/"])
def test_itk_finds_each_voxel_in_its_place(name):
    write_source()
    convert("source.h5", name)
    image = itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames(name) if name.endswith("/") else name)
    for index in [(0, 0, 0), (10, 0, 0), (0, 7, 0), (3, 2, 5)]:
        assert_allclose(image.TransformIndexToPhysicalPoint(index), position(index), atol=1e-6)
        assert image[index] == pytest.approx(VOXELS[index[::-1]], abs=1e-4)


def test_pynrrd_and_pydicom_agree():
    write_source()
    convert("source.h5", "v.nrrd")
    header = nrrd.read_header("v.nrrd")
    assert_allclose(header["space origin"] + np.array([4, 1, 3]) @ header["space directions"], position((4, 1, 3)))
    convert("source.h5", "v.dcm/")
    for z, path in enumerate(sorted(glob.glob("v.dcm/*.dcm"))):
        file = pydicom.dcmread(path)
        assert_allclose(file.ImagePositionPatient, position((0, 0, z)), atol=1e-9)
        assert_allclose(file.ImageOrientationPatient, axes_of(ROTATION).T[:2].ravel(), atol=1e-9)
        assert file.SliceLocation == pytest.approx(position((0, 0, z)) @ axes_of(ROTATION)[:, 2])


def test_a_region_and_bins_keep_their_places():
    write_source()
    convert("source.h5", "v.nrrd", "--region=3:9,:4,2:", "--bin=2")
    image = itk.ReadImage("v.nrrd")
    assert_allclose(image.TransformIndexToPhysicalPoint((1, 1, 1)), position((5.5, 2.5, 4.5)))
    assert image[1, 1, 1] == pytest.approx(VOXELS[4:6, 2:4, 5:7].mean())


@pytest.mark.parametrize("rotation", [ROTATION, (30, 90, 0)])
def test_another_programs_rotated_volume_is_projected(rotation):
    def projection(name):
        run("project", name, "--like=scan.h5", "--views=::6", "-o", "p.h5", "--overwrite", "--no-sync")
        return load("exchange/data", "p.h5")

    simulate()
    write_source(rotation)
    expected = projection("source.h5")
    assert expected.max() > 5
    for name, sign in (("right-handed.mha", 1), ("left-handed.nrrd", -1)):
        image = itk.GetImageFromArray(VOXELS[:, ::sign])
        image.SetSpacing(SPACING)
        image.SetOrigin(position((0, 0 if sign > 0 else 7, 0), rotation))
        image.SetDirection((axes_of(rotation) * [1, sign, 1]).ravel().tolist())
        itk.WriteImage(image, name)
        assert_allclose(projection(name), expected, atol=0.01 * expected.max())


def test_edited_directions_count_for_more_than_the_noted_angles():
    write_source()
    convert("source.h5", "v.mhd")
    lines = Path("v.mhd").read_text().splitlines(keepends=True)
    upright = "TransformMatrix = 1 0 0 0 1 0 0 0 1\n"
    Path("v.mhd").write_text("".join(upright if line.startswith("Transform") else line for line in lines))
    assert "rotation" not in json.loads(run("info", "v.mhd", "--json")[0])["volume"]


def test_the_rotation_is_part_of_a_job_unless_it_is_zero():
    def record(*flags):
        run("backproject", "scan.h5", "-o", "v.h5", "--size=6", "--overwrite", "--no-sync", *flags)
        return json.loads(load("settings", "v.h5"))

    simulate()
    plain, turned = record(), record("--volume-rotation=0,5,0")
    assert "0, 5, 0 degrees" in run("info", "v.h5")[0]
    assert turned["volume"]["rotation"] == [0, 5, 0] and "rotation" not in plain["volume"]
    assert record("--volume-rotation=0,0,0")["job_id"] == plain["job_id"] != turned["job_id"]
    assert_array_equal(sorted(h5py.File("v.h5")["volume"]), ["data", "x", "y", "z"])
    assert "--volume-rotation" in refusal("backproject", "scan.h5", "-o", "w.h5", "--volume-rotation=5")
