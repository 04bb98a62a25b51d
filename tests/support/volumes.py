"""Helpers for the tests that write a volume in several runs, in every format."""

import configparser
import functools
import glob
import json
import os
import shutil
from pathlib import Path

import h5py
import nrrd
import numpy as np
import tifffile
from program import DEVICE, run

# Each entry is an output's name and flags. Together they cover every path that voxels take into a file.
ENCODINGS = [
    "v.h5",
    "v.tif",
    "v.nrrd",
    "v/",
    "v.h5 --compress",
    "v.nrrd --type=uint16",
    "v.tif --type=uint16 --window=-0.02,0.08",
    "v.mha",
    "v.vgi",
    "v.dcm/ --window=-0.02,0.08",
    "v.ome.zarr",
]


def read_vgi(name):
    """Returns the voxels, and the sections of the header."""
    sections = configparser.ConfigParser(allow_no_value=True, interpolation=None)
    text = Path(name).read_text()
    assert text.startswith("{volume1}\n") and text.endswith("\n")
    sections.read_string(text.partition("\n")[2])
    file = sections["file1"]
    dtype = {"float": "<f", "unsigned integer": "<u"}[file["datatype"]] + str(int(file["bitsperelement"]) // 8)
    shape = [int(side) for side in file["size"].split()][::-1]
    return np.fromfile(Path(name).parent / file["name"], dtype).reshape(shape), sections


def remove_volume(name):
    shutil.rmtree(name) if os.path.isdir(name) else os.remove(name)
    if name.endswith((".vgi", ".mhd")):
        Path(name).with_suffix(".raw").unlink()


def read_voxels(name):
    name = str(name)
    # These readers take long to import, and few tests need them.
    if name.endswith(".dcm/"):
        import pydicom

        return np.stack([pydicom.dcmread(path).pixel_array for path in sorted(glob.glob(name + "*.dcm"))])
    if name.endswith((".mha", ".mhd")):
        import SimpleITK

        return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(name))
    if name.endswith(".zarr"):
        import zarr

        return zarr.open_group(name, mode="r")["0"][:]
    if name.endswith(".vgi"):
        return read_vgi(name)[0]
    if name.endswith("/"):
        return np.stack([tifffile.imread(path) for path in sorted(glob.glob(name + "*.tif"))])
    if name.endswith(".tif"):
        return tifffile.imread(name)
    if name.endswith(".nrrd"):
        return nrrd.read(name, index_order="C")[0]
    with h5py.File(name) as file:
        return file["volume/data"][()]


def assert_same(volume, expected):
    """Allows only for the rounding that a different split into parts causes in `exact` precision."""
    assert volume.shape == expected.shape and volume.dtype == expected.dtype and expected.max() > 0
    assert abs(volume.astype(np.float32) - expected).max() < 5e-5 * expected.max() + (expected.dtype == np.uint16)


@functools.cache
def in_slabs(job):
    """Returns the flag for a device with so little memory that the job's parts have at most 16 slices."""
    for step in range(20):
        flag = f"--devices={DEVICE}:memory={int(4096 * 0.8**step)}KiB"
        parts = json.loads(run("plan", *job[1:], flag, "--json")[0])["parts"]
        if all(part["z"][1] - part["z"][0] <= 16 for part in parts):
            return flag
    raise AssertionError("no limit cuts it into slabs")
