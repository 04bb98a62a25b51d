"""Helpers for the tests that write a volume in several runs, in every format."""

import functools
import glob
import json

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
]


def read_voxels(name):
    name = str(name)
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
