from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Shape
from ._errors import InputError
from ._options import Beam, CircularOrbit, Path


def _set_fields(frozen: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(frozen, name, value)


def _zyx(value: ArrayLike, name: str, dtype: type[np.generic], *, one_for_all: bool = True) -> tuple[Any, ...]:
    numbers = np.asarray(value)
    has_three = numbers.shape == (3,) or (one_for_all and numbers.ndim == 0)
    if not has_three or not np.can_cast(numbers.dtype, dtype, "same_kind"):
        what = "three whole numbers" if dtype is np.int64 else "three numbers"
        other_form = ", or one for all" if one_for_all else ""
        raise InputError(f"{name} must be {what} (z, y, x){other_form}, not {value!r}")
    return tuple(np.broadcast_to(numbers, 3).astype(dtype).tolist())


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Geometry:
    """The source and the detector of each view of a scan. It is immutable, and can be compared, hashed and pickled.

    `vectors` has twelve numbers for each view, in mm. They are x, y and z of the source, of the detector's middle,
    of the step to the next column, and of the step to the next row. In a parallel beam, the first three are the
    direction of the rays.

    With a `detector_radius` above 0, the detector is a cylinder, and the vectors describe it unrolled into a plane.
    That plane is bent toward the source about the column line that lies nearest to the source."""

    rows: int
    columns: int
    vectors: NDArray[np.float64]
    beam: Beam
    detector_radius: float

    def __init__(
        self, rows: int, columns: int, vectors: ArrayLike, beam: Beam = "cone", detector_radius: float = 0
    ) -> None:
        table = np.array(vectors, np.float64, order="C")
        if table.ndim != 2 or table.shape[1] != 12:
            raise InputError(f"vectors has the shape {table.shape}, but must have (views, 12)")
        table.flags.writeable = False
        _set_fields(self, rows=rows, columns=columns, vectors=table, beam=beam, detector_radius=detector_radius)
        _core.check_geometry(self)
        _set_fields(self, rows=int(rows), columns=int(columns), detector_radius=float(detector_radius))

    @staticmethod
    def circular(**orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Returns a circle or an arc about z. At angle b the source is at source_to_axis * (sin b, -cos b, 0).

        It needs `rows`, `columns`, `pixel_width` and `angles` in degrees. A cone beam also needs `source_to_axis`
        and `source_to_detector`. The other options are `pixel_height`, `center_column`, `center_row`, `roll`,
        `beam`, `detector_yaw`, `detector_tilt` and `detector_shape`. `axis_tilt` makes a laminography, and `feed` a
        helix that passes z = 0 at `level_angle`."""
        return _core.circular(orbit)

    @staticmethod
    def helical(**orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Returns a helix: the orbit of `circular`, rising by `feed` mm per turn and centered on z = 0."""
        if orbit.get("feed") is None:
            raise TypeError("Geometry.helical() needs the keyword feed")
        return _core.circular(orbit)

    @staticmethod
    def tilted_axis(*, tilt: float, **orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Returns a laminography: the orbit of `circular`, with the central ray rising at `tilt` degrees."""
        if "axis_tilt" in orbit:
            raise TypeError("Geometry.tilted_axis() takes tilt in place of axis_tilt")
        return _core.circular({**orbit, "axis_tilt": tilt})

    @property
    def shape(self) -> Shape:
        """The shape of the projections: (views, rows, columns)."""
        return (len(self.vectors), self.rows, self.columns)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Geometry):
            return NotImplemented
        same_detector = (self.shape, self.detector_radius) == (other.shape, other.detector_radius)
        return same_detector and self.beam == other.beam and np.array_equal(self.vectors, other.vectors)

    def __hash__(self) -> int:
        return hash((self.shape, self.beam, *self.vectors[0].tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Geometry, (self.rows, self.columns, self.vectors, self.beam, self.detector_radius)

    def __repr__(self) -> str:
        sizes = f"{len(self.vectors)} views, {self.rows} rows, {self.columns} columns"
        cylinder = f" on a cylinder of radius {self.detector_radius:g} mm" if self.detector_radius else ""
        return f"<Geometry: {self.beam} beam, {sizes}{cylinder}>"


@dataclass(frozen=True, init=False)
class Grid:
    """The voxels of a volume. All fields are in array order, (z, y, x), and lengths are mm.

    `shape` and `voxel_size` may each be a single number, which then applies to all three axes. `rotation`
    has the degrees about z, y and x by which the grid is turned about its center. The turn about the fixed x comes
    first, then the one about y, and the one about z last."""

    shape: Shape
    voxel_size: tuple[float, float, float]
    center: tuple[float, float, float]
    # The default serves grids that an earlier release has pickled.
    rotation: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __init__(
        self,
        shape: ArrayLike,
        voxel_size: ArrayLike,
        center: ArrayLike = (0, 0, 0),
        rotation: ArrayLike = (0, 0, 0),
    ) -> None:
        _set_fields(
            self,
            shape=_zyx(shape, "shape", np.int64),
            voxel_size=_zyx(voxel_size, "voxel_size", np.float64),
            center=_zyx(center, "center", np.float64, one_for_all=False),
            rotation=_zyx(rotation, "rotation", np.float64, one_for_all=False),
        )
        _core.check_grid(self)

    @property
    def axes(self) -> NDArray[np.float64]:
        """Row i is the direction, as (z, y, x), in which index i of the array grows."""
        return np.array(_core.axes(self))

    def slices(self, start: int, stop: int | None) -> "Grid":
        """Returns the grid of the z slices from `start` up to but not including `stop`. They keep their
        positions."""
        return _core.slices(self, slice(start, stop))


def even_angles(views: int, arc: float = 360, start: float = 0) -> NDArray[np.float64]:
    """Returns the angles start + arc * i / views for i from 0 to views - 1, in degrees."""
    return np.array(_core.even_angles(views, arc, start))


def grid_options(
    shape: ArrayLike | None, voxel_size: ArrayLike | None, center: ArrayLike | None, rotation: ArrayLike | None
) -> dict[str, object]:
    """Returns the fields of a grid as the library takes them. None stands for the default."""
    return {
        "shape": None if shape is None else _zyx(shape, "shape", np.int64),
        "voxel_size": None if voxel_size is None else _zyx(voxel_size, "voxel_size", np.float64),
        "center": None if center is None else _zyx(center, "center", np.float64, one_for_all=False),
        "rotation": None if rotation is None else _zyx(rotation, "rotation", np.float64, one_for_all=False),
    }


def field_of_view(
    geometry: Geometry,
    *,
    shape: ArrayLike | None = None,
    voxel_size: ArrayLike | None = None,
    center: ArrayLike | None = None,
    rotation: ArrayLike | None = None,
) -> Grid:
    """Returns the grid that covers the field of view, with voxels of pixel size / magnification.

    Each keyword replaces the default for that field of the grid."""
    return _core.field_of_view(geometry, grid_options(shape, voxel_size, center, rotation))


def simulate(geometry: Geometry, *, phantom: Path | None = None) -> NDArray[np.float32]:
    """Returns the exact line integrals of a phantom.

    `phantom` is a JSON file of ellipsoids. The default is a head that fills the field of view."""
    return _core.simulate(geometry, phantom)
