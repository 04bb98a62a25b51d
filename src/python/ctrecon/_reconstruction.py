"""What the commands fdk, iterate, backproject, project and plan do, each into an array or into a file."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import borrow_input
from ._files import convert_scan, read_volume
from ._geometry import Geometry
from ._grid import Grid, check_dimensions, grid_options
from ._options import (
    AnyPlanOptions,
    BackprojectFileOptions,
    BackprojectOptions,
    FdkFileOptions,
    FdkOptions,
    Format,
    IterateFileOptions,
    IterateOptions,
    Outcome,
    Output,
    Path,
    ProjectFileOptions,
    ProjectOptions,
)
from ._projector import Projector
from ._scan import Scan, array_in_3d, core_of

# Any of these options makes a plan that of a solver.
_SOLVER_KEYWORDS = IterateOptions.__annotations__.keys() - FdkOptions.__annotations__.keys()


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

    The options are `filter`, `cutoff`, `filter_gains`, `mask`, `extend_rows`, `limited_angle`, `precision`,
    `devices`, `host_memory` and `on_progress`. With `hounsfield`, the attenuation of water in 1/mm, the volume is
    in Hounsfield units."""
    return _core.fdk(_core_for(scan, grid), grid, options).reshape(grid.shape)


def fdk_to_file(scan: Scan, grid: Grid, output: Path | None = None, **options: Unpack[FdkFileOptions]) -> Outcome:
    """Reconstructs into a file; neither the scan nor the volume has to fit in memory.

    It takes the options of `fdk` and of `write_volume`, and also `resume` and `shard`. A shard is (index, count).
    Returns "done", "already-done", or "shard-done" while other shards are unfinished. Without `output`, it computes
    only the three slices of `preview`."""
    return _core.fdk_to_file(_core_for(scan, grid), grid, "" if output is None else output, options)


def iterate(scan: Scan, grid: Grid, **options: Unpack[IterateOptions]) -> tuple[NDArray[np.float32], list[float]]:
    """Reconstructs a scan as `ctrecon iterate` does. Returns the volume, and the residual after each iteration.

    Unlike `solve`, it chooses the projector's `model`, the weights of pwls and the `start`, and it also solves for
    the object outside the grid unless `surroundings` is False. `method`, `iterations`, `mask`, `hounsfield` and the
    other options are the command's flags. `on_iteration(iteration, residual)` may return False to stop."""
    volume, residuals = _core.iterate(_core_for(scan, grid), grid, options)
    return volume.reshape(grid.shape), residuals


def iterate_to_file(
    scan: Scan, grid: Grid, output: Path | None = None, **options: Unpack[IterateFileOptions]
) -> list[float]:
    """Works as `iterate` does, but writes a file, and neither the scan nor the volume has to fit in memory.

    It also takes the options of `write_volume`, `resume` and `checkpoint_seconds`. Returns the residuals, or none
    if `resume` finds the output complete."""
    return _core.iterate_to_file(_core_for(scan, grid), grid, "" if output is None else output, options)


def _matched_in_2d(grid: Grid, options: Mapping[str, object]) -> Mapping[str, object]:
    """The unmatched backprojector scales by the height of a row, which a 2D scan lacks, so 2D uses the adjoint."""
    return {**options, "unmatched": None} if grid.ndim == 2 else options


def backproject(scan: Scan, grid: Grid, **options: Unpack[BackprojectOptions]) -> NDArray[np.float32]:
    """Applies a projector's adjoint to a scan's line integrals, with no filter and no mask.

    It takes the options of `Projector`, and `on_progress`. With `unmatched`, it backprojects voxel by voxel."""
    return _core.backproject(_core_for(scan, grid), grid, _matched_in_2d(grid, options)).reshape(grid.shape)


def backproject_to_file(
    scan: Scan, grid: Grid, output: Path | None = None, **options: Unpack[BackprojectFileOptions]
) -> None:
    """Works as `backproject` does, but writes a file. It also takes the options of `write_volume`."""
    _core.backproject_to_file(
        _core_for(scan, grid), grid, "" if output is None else output, _matched_in_2d(grid, options)
    )


def _geometry_of(like: Scan | Geometry) -> Geometry:
    geometry = like.geometry if isinstance(like, Scan) else like
    _core.check_geometry(geometry)
    return geometry


def project(volume: Path | tuple[Grid, Any], like: Scan | Geometry, **options: Unpack[ProjectOptions]) -> Any:
    """Returns the line integrals of a volume in the geometry of `like`.

    The volume is a file, or a grid with its values. It takes the options of `Projector`, and `on_progress`."""
    geometry = _geometry_of(like)
    if isinstance(volume, str | bytes | os.PathLike):
        volume = read_volume(volume, ndim=2 if geometry.ndim == 2 else None)
    if not (isinstance(volume, tuple) and len(volume) == 2 and isinstance(volume[0], Grid)):
        raise TypeError("volume must be the name of a file, or a pair of a Grid and its values")
    grid, values = volume
    check_dimensions(grid, geometry)
    on_progress = options.pop("on_progress", None)
    A = Projector(grid._in_3d(), geometry._in_3d(), **options)  # type: ignore[misc]
    values = array_in_3d(borrow_input(values, "volume").array, grid, "volume")
    return A.forward(values, on_progress=on_progress).reshape(geometry.shape)


def project_to_file(
    volume: Path | tuple[Grid, Any], like: Scan | Geometry, output: Path, **options: Unpack[ProjectFileOptions]
) -> None:
    """Works as `project` does, but writes an HDF5 scan file. It also takes `overwrite`, `sync` and `strict`.

    If the volume is a file, neither it nor the scan has to fit in memory."""
    geometry = _geometry_of(like)
    if isinstance(volume, str | bytes | os.PathLike) and geometry.ndim == 3:
        # Only the scan's geometry is used. Its frames are never touched, so the zeros take no memory.
        scan = like if isinstance(like, Scan) else Scan(geometry, np.zeros(geometry.shape, np.float32))
        _core.project_to_file(volume, core_of(scan), output, options)
        return
    of_projector: dict[str, Any] = dict(options)
    of_output = {name: of_projector.pop(name) for name in options.keys() & Output.__annotations__}
    convert_scan(Scan(geometry, project(volume, geometry, **of_projector)), output, **of_output)


def plan(scan: Scan, grid: Grid, **options: Unpack[AnyPlanOptions]) -> str:
    """Describes how `fdk_to_file` would split the job, without reading any frames.

    It takes the options of `fdk`, and also `format` and `machine`. `machine` is a file with the JSON of
    `describe_devices`. With any option that only `iterate` has, such as `method`, it plans `iterate_to_file`."""
    if any(value is not None for name, value in options.items() if name in _SOLVER_KEYWORDS):
        return _core.plan_iterate(_core_for(scan, grid), grid, options)
    return _core.plan(_core_for(scan, grid), grid, options)


def describe_devices(*, format: Format = "text") -> str:
    """Describes this machine's GPUs and CPU, with their memory, limits and measured speed."""
    return _core.describe_devices(format)
