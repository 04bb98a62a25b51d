"""Computes a scan of the phantom without ctrecon, and lays it out in the streams of a Zeiss .txrm file."""

import functools

import numpy as np
from compound_files import CompoundFile
from program import PHANTOM

VIEWS, ROWS, COLUMNS = 120, 44, 68
SOD, SDD, PIXEL = 150, 400, 0.75  # mm; the pixel size is that on the axis
CENTER_SHIFT = -1.75
CENTER = (COLUMNS - 1) / 2 - CENTER_SHIFT
ANGLES = np.linspace(-180, 180, VIEWS, endpoint=False)
# The shifts have a mean, which calibration must not take for a part of the center.
X_SHIFTS, Y_SHIFTS = (np.random.default_rng(5).uniform((-2, -5), (4, 4), (VIEWS, 2)).astype("f4")).T
FLAT = np.random.default_rng(6).uniform(19000, 21000, (ROWS, COLUMNS)).round()


def integers(*values):
    return np.array(values, "<i4").tobytes()


def floats(values):
    return np.asarray(values, "<f4").tobytes()


@functools.cache
def transmission(cone=True):
    """Zeiss's angles have the other sign than ctrecon's, and a view's shifts are subtracted from the center."""
    angle = np.radians(-ANGLES)[:, None, None, None]
    across = np.cos(angle) * [1, 0, 0] + np.sin(angle) * [0, 1, 0]
    beam = np.cos(angle) * [0, 1, 0] - np.sin(angle) * [1, 0, 0]
    columns = np.arange(COLUMNS) - (CENTER - X_SHIFTS[:, None])
    rows = np.arange(ROWS) - ((ROWS - 1) / 2 - Y_SHIFTS[:, None])
    on_axis = PIXEL * (columns[:, None, :, None] * across + rows[:, :, None, None] * [0, 0, 1])
    ray = on_axis + SOD * beam if cone else beam
    ray = ray / np.linalg.norm(ray, axis=-1, keepdims=True)
    integrals = 0
    for ellipsoid in PHANTOM["ellipsoids"]:
        start, step = (on_axis - ellipsoid["center"]) / ellipsoid["semi_axes"], ray / ellipsoid["semi_axes"]
        a, b, c = (step * step).sum(-1), (start * step).sum(-1), (start * start).sum(-1) - 1
        integrals = integrals + ellipsoid["attenuation"] * 2 * np.sqrt(np.maximum(b * b - a * c, 0)) / a
    return np.exp(-integrals)


def counts(cone=True):
    return (FLAT * transmission(cone)).round().astype("<u2")


def image_streams(images, exposure=2):
    """Returns the streams that a .txrm and an .xrm file have in common."""
    count, rows, columns = images.shape
    return {
        "ImageInfo/NoOfImages": integers(count),
        "ImageInfo/ImagesTaken": integers(count),
        "ImageInfo/ImageHeight": integers(rows),
        "ImageInfo/ImageWidth": integers(columns),
        "ImageInfo/DataType": integers({"u": 5, "f": 10}[images.dtype.kind]),
        "ImageInfo/ExpTimes": floats(np.broadcast_to(exposure, count)),
    } | {f"ImageData{i // 100 + 1}/Image{i + 1}": image.tobytes() for i, image in enumerate(images)}


def scan_streams(cone=True):
    return image_streams(counts(cone)) | {
        "ImageInfo/AcquisitionMode": integers(0),
        "ImageInfo/Angles": floats(ANGLES),
        "ImageInfo/XrayGeometry": integers(1 if cone else 2),
        "ImageInfo/StoRADistance": floats([-SOD if cone else 1] * VIEWS),
        "ImageInfo/DtoRADistance": floats([SDD - SOD if cone else 1] * VIEWS),
        "ImageInfo/PixelSize": floats(1000 * PIXEL),
        "Alignment/X-Shifts": floats(X_SHIFTS),
        "Alignment/Y-Shifts": floats(Y_SHIFTS),
        "ReconSettings/CenterShift": floats(CENTER_SHIFT),
        "ReferenceData/Image": floats(FLAT),
        "ReferenceData/DataType": integers(10),
        "ReferenceData/ExpTime": floats(2),
    }


def write_txrm(changes=None, name="scan.txrm", cone=True, **layout):
    """`changes` replaces or adds streams. None removes a stream."""
    streams = scan_streams(cone) | (changes or {})
    return CompoundFile({path: data for path, data in streams.items() if data is not None}, **layout).save(name)
