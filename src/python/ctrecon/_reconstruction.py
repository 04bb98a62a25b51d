"""Reconstructs a Scan into an array or a file."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._files import Scan, core_of
from ._geometry import Grid, check_dimensions, grid_options
from ._options import FdkFileOptions, FdkOptions, Format, Outcome, Path, PlanOptions


def _core_for(scan: Scan, grid: Grid) -> _core.Scan:
    core = core_of(scan)
    check_dimensions(grid, scan.geometry)
    return core


def grid_around_object(
    scan: Scan,
    *,
    voxel_size: ArrayLike | None = None,
    center: ArrayLike | None = None,
    rotation: ArrayLike | None = None,
) -> Grid:
    """Returns the smallest grid that holds the scanned object with a small margin, as `--size auto` does.

    It reads a sample of the frames, and runs on the CPU. The keywords are those of `field_of_view`. If the scan
    shows no object, the grid holds the field of view."""
    core, ndim = core_of(scan), scan.geometry.ndim
    grid = _core.grid_around_object(core, grid_options(ndim, None, voxel_size, center, rotation))
    return grid._in_2d() if ndim == 2 else grid


def fdk(scan: Scan, grid: Grid, **options: Unpack[FdkOptions]) -> NDArray[np.float32]:
    """Reconstructs a scan by filtered backprojection, and returns the volume in 1/mm as a NumPy array.

    The options are `filter`, `cutoff`, `mask`, `extend_rows`, `limited_angle`, `precision`, `devices`,
    `host_memory` and `on_progress`. With `hounsfield`, the attenuation of water in 1/mm, the volume is in
    Hounsfield units."""
    return _core.fdk(_core_for(scan, grid), grid, options).reshape(grid.shape)


def fdk_to_file(scan: Scan, grid: Grid, output: Path, **options: Unpack[FdkFileOptions]) -> Outcome:
    """Reconstructs into a file; neither the scan nor the volume has to fit in memory.

    It takes the options of `fdk` and of `write_volume`, and also `resume` and `shard`. A shard is (index, count).
    Returns "done", "already-done", or "shard-done" while other shards are unfinished."""
    return _core.fdk_to_file(_core_for(scan, grid), grid, output, options)


def plan(scan: Scan, grid: Grid, **options: Unpack[PlanOptions]) -> str:
    """Describes how `fdk_to_file` would split the job, without reading any frames.

    It takes the options of `fdk`, and also `format` and `machine`. `machine` is a file with the JSON of
    `describe_devices`."""
    return _core.plan(_core_for(scan, grid), grid, options)


def describe_devices(*, format: Format = "text") -> str:
    """Describes this machine's GPUs and CPU, with their memory, limits and measured speed."""
    return _core.describe_devices(format)
