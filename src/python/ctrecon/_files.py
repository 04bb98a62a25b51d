from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import borrow_input
from ._errors import InputError
from ._geometry import Geometry, Grid
from ._options import ConvertScanOptions, ConvertVolumeOptions, Format, Outcome, Path, ScanOptions, VolumeOutput


def array_in_3d(array: Any, space: Geometry | Grid, name: str) -> Any:
    """Gives the array of a 2D geometry or grid its axis of length 1, without a copy. Other arrays pass as they
    are."""
    if getattr(space, "ndim", 3) == 3:
        return array
    if tuple(array.shape) != space.shape:
        owner = type(space).__name__.lower()
        raise InputError(f"{name} has the shape {tuple(array.shape)}, but the 2D {owner} has {space.shape}")
    return array[:, None] if isinstance(space, Geometry) else array[None]


class Scan:
    """A scan's frames with their geometry. The constructor takes line integrals in memory; `open_scan` opens a
    file.

    A float32 array in C order is not copied, so a job sees the values that the array holds when the job runs."""

    def __init__(self, geometry: Geometry, line_integrals: Any) -> None:
        self._geometry = geometry
        _core.check_geometry(geometry)
        given = borrow_input(line_integrals, "line_integrals", is_scan=True).array
        self._line_integrals = array_in_3d(given, geometry, "line_integrals")
        self._file: _core.Scan | None = None
        core_of(self)  # fails early if the array does not fit the geometry

    @property
    def geometry(self) -> Geometry:
        return self._geometry


def core_of(scan: Scan) -> _core.Scan:
    if not isinstance(scan, Scan):
        raise TypeError(
            f"expected a ctrecon.Scan, but got a {type(scan).__name__}; make one with open_scan or Scan"
        )
    if scan._file is not None:
        return scan._file
    # The array is borrowed again for each job, so that the job waits for any GPU work that is still writing it.
    line_integrals = borrow_input(scan._line_integrals, "line_integrals")
    return _core.scan_of_array(scan.geometry, line_integrals.export_when_ready())


def scan_paths(path: Path | Sequence[Path]) -> list[Path]:
    """Returns the paths of a stack's scans, or a list with the path of a single scan."""
    paths = [path] if isinstance(path, (str, bytes)) or not isinstance(path, Sequence) else list(path)
    if not paths:
        raise InputError("the list of scans is empty; name at least one")
    return paths


def open_scan(path: Path | Sequence[Path], **options: Unpack[ScanOptions]) -> Scan:
    """Opens any scan that the command reads: HDF5, TIFF, a folder or pattern of images, or a scanner's own file.

    Frames are read only when a job needs them. Each option overrides the value in the file. A list of paths
    with `stack_step` or `find_stack_step` opens circular scans at several heights as one stack."""
    paths = scan_paths(path)
    scan = object.__new__(Scan)
    scan._file = _core.open_scan(paths[0], paths[1:], options)
    scan._geometry = scan._file.geometry()
    return scan


def read_line_integrals(scan: Scan) -> NDArray[np.float32]:
    """Returns the line integrals of the whole scan, normalized, repaired and corrected as they are for FDK."""
    return _core.read_line_integrals(core_of(scan)).reshape(scan.geometry.shape)


def convert_scan(scan: Scan, output: Path, **options: Unpack[ConvertScanOptions]) -> None:
    """Writes any scan, also one in memory, as an HDF5 scan file that needs no options.

    A name that ends in .tif or in a slash gets the line integrals as TIFF, with a page or a file for each view."""
    _core.convert_scan(core_of(scan), output, options)


def describe_file(path: Path, *, format: Format = "text", **options: Unpack[ScanOptions]) -> str:
    """Describes what a scan file or a volume file holds and how it is interpreted, as `ctrecon info` does."""
    return _core.describe_file(path, {"format": format, **options})


def read_volume(path: Path) -> tuple[Grid, NDArray[np.float32]]:
    """Returns the grid and the values of a volume, in any format that ctrecon writes.

    A volume in Hounsfield units keeps them."""
    return _core.read_volume(path)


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
