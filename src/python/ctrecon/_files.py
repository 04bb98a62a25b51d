from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import borrow_input
from ._errors import InputError
from ._grid import Grid
from ._options import ConvertScanOptions, ConvertVolumeOptions, Format, Outcome, Path, ScanOptions, VolumeOutput
from ._scan import Recipe, Scan, array_in_3d, core_of


def convert_scan(scan: Scan, output: Path, **options: Unpack[ConvertScanOptions]) -> None:
    """Writes any scan, also one in memory, as an HDF5 scan file that needs no options.

    A name that ends in .tif or in a slash gets the line integrals as TIFF, with a page or a file for each view."""
    _core.convert_scan(core_of(scan), output, options)


def describe_file(path: Path, *, format: Format = "text", **options: Unpack[ScanOptions]) -> str:
    """Describes what a scan file or a volume file holds and how it is interpreted, as `ctrecon info` does."""
    recipe = Recipe([path], options)
    return _core.describe_file(path, {"format": format, **recipe.keywords})


def read_volume(path: Path, *, ndim: Literal[2] | None = None) -> tuple[Grid, NDArray[np.float32]]:
    """Returns the grid and the values of a volume, in any format that ctrecon writes.

    A volume in Hounsfield units keeps them. Files are 3D, but `ndim=2` reads a single slice as a 2D image."""
    if ndim not in (2, None):
        raise InputError(f"ndim must be 2 or None, not {ndim!r}")
    if ndim is None:
        return _core.read_volume(path)
    grid = _core.open_volume(path).grid()
    if grid.shape[0] > 1 or np.any(np.asarray(grid.rotation)[1:]):
        raise InputError(f"{path} is not one level slice, so it is no 2D image; leave out ndim")
    return grid._in_2d(), _core.read_volume(path)[1][0]


def write_volume(grid: Grid, values: Any, output: Path, **options: Unpack[VolumeOutput]) -> None:
    """Writes a volume in 1/mm to a file.

    The name chooses the format: .tif, .nrrd, .mha, .mhd, .vgi, .ome.zarr, .dcm/, any other trailing slash for a
    folder of TIFF slices, and otherwise HDF5. The options are `overwrite`, `sync`, `type`, `window`, `compress`,
    `zarr_version` and `preview`, which names a PNG file."""
    values = array_in_3d(borrow_input(values, "values").array, grid, "values")
    _core.write_volume(grid, borrow_input(values, "values").export_when_ready(), output, options)


def convert_volume(volume: Path, output: Path | None = None, **options: Unpack[ConvertVolumeOptions]) -> Outcome:
    """Streams a volume of any size into another format, type or window. Without `output`, it draws only `preview`.

    It takes the options of `write_volume`, and `resume`, `shard`, `host_memory` and `on_progress`. `region` is
    three slices along z, y and x, and `bin` then takes the mean of each cube with that many voxels a side. Without
    `type`, the volume keeps its own. The result is as for `fdk_to_file`."""
    return _core.convert_volume(volume, "" if output is None else output, options)
