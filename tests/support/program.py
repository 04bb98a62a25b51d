"""Runs the program that CTRECON names, on the devices that CTRECON_TEST_DEVICES names."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np

PROGRAM = os.path.abspath(shutil.which(os.environ.get("CTRECON", "ctrecon")) or "ctrecon")
DEVICE = os.environ.get("CTRECON_TEST_DEVICES", "cpu")
ENVIRONMENT = os.environ | {"CTRECON_DEVICES": DEVICE}

# An ellipsoid of 0.02/mm with a bead of 0.05/mm. The bead is off center, so that mirrored or swapped axes show.
BEAD = (8, -4, 2)
PHANTOM = {
    "ellipsoids": [
        {"center": [0, 0, 0], "semi_axes": [18, 15, 11], "attenuation": 0.02},
        {"center": BEAD, "semi_axes": [3, 3, 3], "attenuation": 0.03},
    ]
}


def error_of(volume, part=np.s_[:]):
    """Returns the RMS error of a volume of the phantom in 1 mm voxels, relative to 0.02/mm and away from all
    edges."""
    z, y, x = np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in volume.shape), indexing="ij")
    egg = np.sqrt((x / 18) ** 2 + (y / 15) ** 2 + (z / 11) ** 2)
    bead = np.sqrt((x - BEAD[0]) ** 2 + (y - BEAD[1]) ** 2 + (z - BEAD[2]) ** 2)
    flat = (abs(egg - 1) > 0.15) & (abs(bead - 3) > 1.5)
    return np.sqrt(np.mean((volume - 0.02 * (egg < 1) - 0.03 * (bead < 3))[part][flat[part]] ** 2)) / 0.02


def start(*arguments, variables=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"} | options
    return subprocess.Popen([PROGRAM, *map(str, arguments)], env=ENVIRONMENT | (variables or {}), **options)


def run(*arguments, status=0, **options):
    """Returns standard output and standard error."""
    with start(*arguments, **options) as process:
        output, errors = process.communicate(timeout=120)
    assert process.returncode == status, errors
    assert "HDF5-DIAG" not in errors
    return output, errors


def peak_mib(*arguments):
    """Returns the most resident memory that a successful command was seen to have."""
    peak = 0
    with start(*arguments) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) / 1024 if found else peak
        assert process.returncode == 0, process.stderr.read()
    return peak


def refusal(*arguments, **options):
    """Returns the message of a command that must exit with status 2 and leave the folder unchanged."""
    before = sorted(os.listdir())
    output, errors = run(*arguments, status=2, **options)
    assert output == "" and errors.startswith("ctrecon: error: ")
    assert sorted(os.listdir()) == before
    return errors


def reconstruct(*flags, scan="scan.h5"):
    run("fdk", scan, "-o", "volume.h5", "--overwrite", "--no-sync", "--size=41,37,25", "--voxel-size=1", *flags)
    with h5py.File("volume.h5") as file:
        return file["volume/data"][()]


def simulate(*flags):
    with open("phantom.json", "w") as file:
        json.dump(PHANTOM, file)
    size = ("--detector=48,32", "--views=72", "--pixel-size=1" if "--beam=parallel" in flags else "--sod=150")
    run("simulate", "-o", "scan.h5", "--overwrite", "--no-sync", "--phantom=phantom.json", *size, *flags)


def store(name, value, units=None, path="scan.h5", **storage):
    """Replaces or adds a dataset, or removes it if the value is None."""
    with h5py.File(path, "r+") as file:
        if file.get(name, getlink=True) is not None:
            del file[name]
        if isinstance(value, h5py.ExternalLink):
            file[name] = value
        elif value is not None:
            dataset = file.create_dataset(name, data=value, **storage)
            if units is not None:
                dataset.attrs["units"] = units


def load(name, path="scan.h5"):
    with h5py.File(path) as file:
        return file[name][()]
