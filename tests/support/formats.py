"""Rewrites the simulated scan.h5 in the formats of other programs and scanners."""

import os

import h5py
import numpy as np
import tifffile
from program import load, reconstruct

FRAMES, FLATS, DARKS, ANGLES = "exchange/data", "exchange/data_white", "exchange/data_dark", "exchange/theta"
DISTANCES = ("--sod=150", "--sdd=300", "--pixel-size=2")
GEOMETRY = (*DISTANCES, "--arc=360")


def assert_same(scan, *flags, expected=None):
    expected = reconstruct() if expected is None else expected
    assert expected.max() > 0.04
    np.testing.assert_allclose(reconstruct(*flags, scan=scan), expected, atol=1e-4)


def write_images(pattern, images, first=0, write=tifffile.imwrite, **options):
    os.makedirs(os.path.dirname(pattern) or ".", exist_ok=True)
    for number, image in enumerate(images, first):
        write(pattern.format(number), image, **options)


def write_nxtomo(entry="entry0000", keys_type="i4"):
    """Writes scan.nxs, with darks and flats around the views, one invalid frame, and an unrelated dangling link."""
    frames, angles = load(FRAMES), load(ANGLES)
    stored = np.concatenate([load(DARKS), load(FLATS), frames[:9], frames[:1] // 2, frames[9:], load(FLATS)])
    keys = np.repeat([2, 1, 0, 3, 0, 1], [1, 1, 9, 1, len(frames) - 9, 1])
    with h5py.File("scan.nxs", "a") as file:
        group = file.create_group(entry)
        group["definition"] = np.array([b"NXtomo"])
        group["instrument/detector/data"] = stored
        group["instrument/detector/image_key"] = keys.astype(keys_type)
        group["gone"] = h5py.ExternalLink("gone.h5", "x")
        for name, value, units in (
            ("sample/rotation_angle", np.r_[np.nan, 0, angles[:9], 77, angles[9:], np.nan], "degree"),
            ("instrument/source/distance", -0.15, "metre"),
            ("instrument/detector/distance", np.where(keys == 0, 15.0, 40), "cm"),
            ("instrument/detector/x_pixel_size", 2000, "microns"),
            ("instrument/detector/y_pixel_size", [2.0], "MM"),
        ):
            group[name] = value
            group[name].attrs["units"] = units


def vectors():
    sin, cos = (function(np.radians(load(ANGLES))) for function in (np.sin, np.cos))
    inward, along, up = (
        np.stack(np.broadcast_arrays(*v), 1) for v in ((-sin, cos, 0), (cos, sin, 0), (0 * sin, 0, 1))
    )
    return np.hstack([-150 * inward, 150 * inward, 2 * along, 2 * up])
