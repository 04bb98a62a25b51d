"""A small scan for the tests. Its sizes all differ and its phantom has no symmetry, so mirrored or swapped axes
show."""

import json
import os
import subprocess
import sys

import ctrecon
import numpy as np

DEVICE = os.environ.get("CTRECON_TEST_DEVICES", "cpu")
ORBIT = {"source_to_axis": 150, "source_to_detector": 300, "rows": 32, "columns": 48, "pixel_width": 2}
GEOMETRY = ctrecon.Geometry.circular(**ORBIT, angles=ctrecon.even_angles(72))
GRID = ctrecon.Grid((25, 37, 41), 1)
ELLIPSOIDS = [
    {"center": [0, 0, 0], "semi_axes": [18, 15, 11], "attenuation": 0.02},
    {"center": [8, -4, 2], "semi_axes": [5, 5, 5], "attenuation": 0.03},
]


class OnlyDlpack:
    """An array of a library that ctrecon does not know."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def line_integrals(geometry=GEOMETRY):
    with open("phantom.json", "w") as file:
        json.dump({"ellipsoids": ELLIPSOIDS}, file)
    return ctrecon.simulate(geometry, phantom="phantom.json")


def coordinates(grid):
    """Returns the z, y and x of each voxel, in mm."""
    axes = zip(grid.shape, grid.voxel_size, grid.center, strict=True)
    return np.meshgrid(*((np.arange(n) - (n - 1) / 2) * step + center for n, step, center in axes), indexing="ij")


def error_of(volume, grid=GRID, ellipsoids=ELLIPSOIDS):
    """Returns the RMS difference from the phantom, relative to 0.02/mm, in voxels over 1.5 mm from every edge."""
    points = np.stack(coordinates(grid)[::-1], axis=-1)
    truth, is_flat = np.zeros(grid.shape), np.ones(grid.shape, bool)
    for ellipsoid in ellipsoids:
        radius = np.linalg.norm((points - ellipsoid["center"]) / ellipsoid["semi_axes"], axis=-1)
        truth += ellipsoid["attenuation"] * (radius < 1)
        is_flat &= abs(radius - 1) * min(ellipsoid["semi_axes"]) > 1.5
    return np.sqrt(np.mean((volume - truth)[is_flat] ** 2)) / 0.02


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def difference(values, expected):
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


def python(*arguments, status=0, **variables):
    """Runs another Python interpreter, and returns its standard output."""
    done = subprocess.run(
        [sys.executable, "-B", *arguments], capture_output=True, text=True, env=os.environ | variables, timeout=100
    )
    assert done.returncode == status, done.stderr
    return done.stdout
