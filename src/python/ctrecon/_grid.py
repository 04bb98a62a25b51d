"""The voxels of a volume, in 3D and in 2D.

The C++ library knows only 3D, and takes a 2D grid as one slice at z = 0. `_in_3d` returns that form, and the
bindings call it."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError
from ._geometry import ROW_HEIGHT, Geometry, set_fields


def _in_array_order(
    value: ArrayLike, name: str, ndim: int, dtype: type[np.generic], *, one_for_all: bool = True
) -> tuple[Any, ...]:
    numbers = np.asarray(value)
    has_all = numbers.shape == (ndim,) or (one_for_all and numbers.ndim == 0)
    if not has_all or not np.can_cast(numbers.dtype, dtype, "same_kind"):
        count, axes = ("two", "(y, x) in 2D") if ndim == 2 else ("three", "(z, y, x)")
        what = "whole numbers" if dtype is np.int64 else "numbers"
        other_form = ", or one for all" if one_for_all else ""
        raise InputError(f"{name} must be {count} {what} {axes}{other_form}, not {value!r}")
    return tuple(np.broadcast_to(numbers, ndim).astype(dtype).tolist())


def _grid_fields(
    ndim: int,
    shape: ArrayLike | None,
    voxel_size: ArrayLike | None,
    center: ArrayLike | None,
    rotation: ArrayLike | None,
) -> dict[str, Any]:
    """Checks the fields of a grid that are not None, and returns them in the form that Grid holds."""
    fields: dict[str, Any] = {}
    if shape is not None:
        fields["shape"] = _in_array_order(shape, "shape", ndim, np.int64)
    if voxel_size is not None:
        fields["voxel_size"] = _in_array_order(voxel_size, "voxel_size", ndim, np.float64)
    if center is not None:
        fields["center"] = _in_array_order(center, "center", ndim, np.float64, one_for_all=False)
    if rotation is not None and ndim == 3:
        fields["rotation"] = _in_array_order(rotation, "rotation", ndim, np.float64, one_for_all=False)
    elif rotation is not None:
        angle = np.asarray(rotation)
        if angle.ndim != 0 or angle.dtype.kind not in "fiu":
            raise InputError(f"rotation must be one angle in 2D, not {rotation!r}")
        fields["rotation"] = float(angle)
    return fields


def _fields_in_3d(fields: dict[str, Any]) -> dict[str, Any]:
    """Takes some fields of a 2D grid, and returns them for one slice at z = 0. The slice is as thick as the longer
    side of a voxel."""
    along_z = {"shape": 1, "voxel_size": max(fields.get("voxel_size", [0])), "center": 0}
    return {
        name: (value, 0, 0) if name == "rotation" else (along_z[name], *value) for name, value in fields.items()
    }


@dataclass(frozen=True, init=False)
class Grid:
    """The voxels of a volume or of a 2D image. All fields are in array order, (z, y, x) or (y, x), and lengths are
    mm. The default `center` is the origin.

    `shape` and `voxel_size` may each be a single number, which then applies to all axes. If both are, the grid is
    3D. `rotation` has the degrees about z, y and x by which the grid is turned about its center. The turn about the
    fixed x comes first, then the one about y, and the one about z last. In 2D, `rotation` is one angle, which turns
    x toward y."""

    shape: tuple[int, ...]
    voxel_size: tuple[float, ...]
    center: tuple[float, ...]
    # The default serves grids that an earlier release has pickled.
    rotation: tuple[float, float, float] | float = (0.0, 0.0, 0.0)

    def __init__(
        self,
        shape: ArrayLike,
        voxel_size: ArrayLike,
        center: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
    ) -> None:
        ndim = 2 if (np.shape(shape) or np.shape(voxel_size)) == (2,) else 3
        center = np.zeros(ndim) if center is None else center
        rotation = np.zeros(3 if ndim == 3 else ()) if rotation is None else rotation
        if shape is None or voxel_size is None:
            raise InputError("a Grid needs its shape and its voxel_size; field_of_view has defaults for both")
        set_fields(self, **_grid_fields(ndim, shape, voxel_size, center, rotation))
        _core.check_grid(self)

    @property
    def ndim(self) -> int:
        """The number of dimensions: 2 or 3."""
        return len(self.shape)

    @property
    def axes(self) -> NDArray[np.float64]:
        """Row i is the direction, as (z, y, x) or (y, x), in which index i of the array grows."""
        return np.array(_core.axes(self))[-self.ndim :, -self.ndim :]

    def slices(self, start: int, stop: int | None) -> "Grid":
        """Returns the grid of the z slices from `start` up to but not including `stop`. They keep their
        positions."""
        if self.ndim == 2:
            raise InputError("a 2D grid has no slices")
        return _core.slices(self, slice(start, stop))

    def _in_2d(self) -> "Grid":
        return Grid(self.shape[1:], self.voxel_size[1:], self.center[1:], np.asarray(self.rotation)[0])

    def _in_3d(self) -> "Grid":
        return self if self.ndim == 3 else Grid(**_fields_in_3d(vars(self)))


def check_dimensions(grid: Grid, geometry: Geometry) -> None:
    """Raises InputError unless the grid and the geometry are both 2D or both 3D. Other types pass, because the
    bindings refuse them."""
    if not (isinstance(grid, Grid) and isinstance(geometry, Geometry)):
        return
    if grid.ndim != geometry.ndim:
        raise InputError(
            f"the geometry is {geometry.ndim}D, but the grid is {grid.ndim}D; a grid (y, x) goes with Geometry.fan "
            "and Geometry.parallel_2d, and a grid (z, y, x) with any other geometry"
        )
    if grid.ndim == 3:
        return
    source, middle, step = np.split(geometry.vectors, 3, axis=1)
    ray_spacing = np.linalg.norm(step, axis=1)
    if geometry.beam == "cone":
        radius = np.linalg.norm(np.multiply(grid.shape, grid.voxel_size)) / 2
        farthest = np.linalg.norm(source - grid.center[::-1], axis=1) + radius
        ray_spacing *= farthest / np.linalg.norm(middle - source, axis=1)
    if ROW_HEIGHT * ray_spacing.max() > max(grid.voxel_size):
        logging.getLogger("ctrecon").warning(
            "warning: the voxels are over %d times finer than the spacing of the rays, so the footprint projector "
            "gives values that are too low; check that voxel_size and pixel_width are both in mm",
            1 / ROW_HEIGHT,
        )


def grid_options(
    ndim: int,
    shape: ArrayLike | None,
    voxel_size: ArrayLike | None,
    center: ArrayLike | None,
    rotation: ArrayLike | None,
) -> dict[str, object]:
    """Returns the fields of a grid as the library takes them. None stands for the default."""
    fields = _grid_fields(ndim, shape, voxel_size, center, rotation)
    return _fields_in_3d(fields) if ndim == 2 else fields


def field_of_view(
    geometry: Geometry,
    *,
    shape: ArrayLike | None = None,
    voxel_size: ArrayLike | None = None,
    center: ArrayLike | None = None,
    rotation: ArrayLike | None = None,
) -> Grid:
    """Returns the grid that covers the field of view, with voxels of pixel size / magnification. It is 2D for a 2D
    geometry.

    Each keyword replaces the default for that field of the grid."""
    ndim = geometry.ndim if isinstance(geometry, Geometry) else 3  # The bindings refuse other types.
    grid = _core.field_of_view(geometry, grid_options(ndim, shape, voxel_size, center, rotation))
    return grid._in_2d() if ndim == 2 else grid
