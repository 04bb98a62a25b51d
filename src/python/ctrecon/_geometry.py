"""The geometry of a scan, in 3D and in 2D.

The C++ library knows only 3D, and takes a 2D geometry as one detector row in the plane z = 0. `_in_3d` returns
that form, and the bindings call it."""

import logging
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError
from ._options import Beam, CircularOrbit

if TYPE_CHECKING:
    from ._grid import Grid

# The six numbers of a 2D view lie at these indices among the twelve of a 3D view.
_IN_PLANE = [0, 1, 3, 4, 6, 7]
# The height of a 2D geometry's row, as a share of its pixel width. The footprint projector gives the true 2D values
# as long as the row's shadow lies inside the slice. A thinner row would cost precision in float32.
ROW_HEIGHT = 1 / 128

_logger = logging.getLogger("ctrecon")
# A geometry warns of radians when it is made. The library would repeat that warning in each job on the geometry,
# so the warning is filtered out for as long as the geometry exists.
_given_warnings: weakref.WeakValueDictionary[str, "Geometry"] = weakref.WeakValueDictionary()
_logger.addFilter(lambda record: hasattr(record, "is_first") or record.getMessage() not in _given_warnings)


def set_fields(frozen: object, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(frozen, name, value)


class _Orbit(NamedTuple):
    angles: NDArray[np.float64]
    source_to_axis: float
    source_to_detector: float


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Geometry:
    """The source and the detector of each view of a scan. It is immutable, and can be compared, hashed and pickled.

    `vectors` has twelve numbers for each view, in mm. They are x, y and z of the source, of the detector's middle,
    of the step to the next column, and of the step to the next row. In a parallel beam, the first three are the
    direction of the rays.

    Six numbers for each view make a 2D geometry, for which `rows` must be 1. They are x and y of the source, of the
    detector's middle, and of the step to the next column.

    With a `detector_radius` above 0, the detector is a cylinder, and the vectors describe it unrolled into a plane.
    That plane is bent toward the source about the column line that lies nearest to the source."""

    rows: int
    columns: int
    vectors: NDArray[np.float64]
    beam: Beam
    detector_radius: float
    if TYPE_CHECKING:
        # The orbit from which the geometry was made, if any. Vectors do not show the whole turns of an angle.
        _stated: _Orbit | None

    def __init__(
        self, rows: int, columns: int, vectors: ArrayLike, beam: Beam = "cone", detector_radius: float = 0
    ) -> None:
        table = np.array(vectors, np.float64, order="C")
        if table.ndim != 2 or table.shape[1] not in (6, 12):
            raise InputError(f"vectors has the shape {table.shape}, but must have (views, 12), or (views, 6) in 2D")
        if table.shape[1] == 6 and rows != 1:
            raise InputError(f"six numbers for each view make a 2D geometry, which has 1 row and not {rows}")
        table.flags.writeable = False
        set_fields(self, _stated=None)
        set_fields(self, rows=rows, columns=columns, vectors=table, beam=beam, detector_radius=detector_radius)
        _core.check_geometry(self)
        set_fields(self, rows=int(rows), columns=int(columns), detector_radius=float(detector_radius))

    @staticmethod
    def circular(**orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Returns a circle or an arc about z. At angle b the source is at source_to_axis * (sin b, -cos b, 0).

        It needs `rows`, `columns`, `pixel_width` and `angles` in degrees. A cone beam also needs `source_to_axis`
        and `source_to_detector`. The other options are `pixel_height`, `center_column`, `center_row`, `roll`,
        `beam`, `detector_yaw`, `detector_tilt` and `detector_shape`. `axis_tilt` makes a laminography, and `feed` a
        helix that passes z = 0 at `level_angle`. Angles that look like radians draw a warning."""
        geometry = geometry_of_orbit(orbit)
        if doubt := _core.doubt_about_angles(geometry):
            _given_warnings[f"warning: {doubt}"] = geometry
            _logger.warning("warning: %s", doubt, extra={"is_first": True})
        return geometry

    @staticmethod
    def helical(**orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Returns a helix: the orbit of `circular`, rising by `feed` mm per turn and centered on z = 0."""
        if orbit.get("feed") is None:
            raise TypeError("Geometry.helical() needs the keyword feed")
        return Geometry.circular(**orbit)

    @staticmethod
    def tilted_axis(*, tilt: float, **orbit: Unpack[CircularOrbit]) -> "Geometry":
        """Returns a laminography: the orbit of `circular`, with the central ray rising at `tilt` degrees."""
        if "axis_tilt" in orbit:
            raise TypeError("Geometry.tilted_axis() takes tilt in place of axis_tilt")
        orbit["axis_tilt"] = tilt
        return Geometry.circular(**orbit)

    @staticmethod
    def fan(
        *,
        columns: int,
        pixel_width: float,
        angles: ArrayLike,
        source_to_axis: float,
        source_to_detector: float,
        center_column: float | None = None,
        detector_shape: Literal["flat", "cylinder"] = "flat",
    ) -> "Geometry":
        """Returns a 2D fan beam, which is the plane z = 0 of `circular`. The angles are degrees.

        With `detector_shape="cylinder"`, the detector is an arc about the source, and `pixel_width` is measured
        along that arc."""
        return Geometry.circular(
            rows=1,
            columns=columns,
            pixel_width=pixel_width,
            angles=angles,
            source_to_axis=source_to_axis,
            source_to_detector=source_to_detector,
            center_column=center_column,
            detector_shape=detector_shape,
        )._in_2d()

    @staticmethod
    def parallel_2d(
        *, columns: int, pixel_width: float, angles: ArrayLike, center_column: float | None = None
    ) -> "Geometry":
        """Returns a 2D parallel beam. At angle b, in degrees, the rays run along (-sin b, cos b) in (x, y), and the
        columns grow along (cos b, sin b)."""
        return Geometry.circular(
            rows=1,
            columns=columns,
            pixel_width=pixel_width,
            angles=angles,
            center_column=center_column,
            beam="parallel",
        )._in_2d()

    @property
    def ndim(self) -> int:
        """The number of dimensions of the projections and of the volume: 2 or 3."""
        return 2 if self.vectors.shape[1] == 6 else 3

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the projections: (views, rows, columns), or (views, columns) in 2D."""
        views = len(self.vectors)
        return (views, self.columns) if self.ndim == 2 else (views, self.rows, self.columns)

    @property
    def angles(self) -> NDArray[np.float64]:
        """The angle of each view in degrees, as it was given.

        For vectors and for a scan's file, the angles are measured about the scan's own axis. The first then lies in
        (-180, 180], and each step goes the short way round."""
        return self._orbit.angles.copy()

    @property
    def source_to_axis(self) -> float | None:
        """The distance in mm along the central ray, as a mean over the views. It is None in a parallel beam."""
        return self._orbit.source_to_axis if self.beam == "cone" else None

    @property
    def source_to_detector(self) -> float | None:
        """The distance in mm along the central ray, as a mean over the views. It is None in a parallel beam."""
        return self._orbit.source_to_detector if self.beam == "cone" else None

    @cached_property
    def _orbit(self) -> _Orbit:
        if self._stated is not None:
            return self._stated
        angles, source_to_axis, source_to_detector = _core.angles_and_distances(self)
        return _Orbit(np.array(angles), source_to_axis, source_to_detector)

    def __len__(self) -> int:
        """Returns the number of views."""
        return len(self.vectors)

    def __getitem__(self, views: int | slice | ArrayLike) -> "Geometry":
        """Returns the geometry of some views, which an index, a slice, indices or a mask choose as in NumPy."""
        if isinstance(views, tuple):
            raise IndexError(
                "a geometry is indexed by its views alone; to crop the detector, open a Scan with crop"
            )
        key: Any = views.tolist() if hasattr(views, "tolist") else views
        indices = np.atleast_1d(np.arange(len(self))[key])
        if indices.ndim != 1 or indices.size == 0:
            raise IndexError("the index must choose one or more views, along one dimension")
        stated = self._stated and self._stated._replace(angles=self._stated.angles[indices])
        return self._with_vectors(self.vectors[indices], stated)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.object_]:
        """Makes NumPy treat a geometry as one object, and not as a sequence of geometries without end."""
        holder = np.empty((), object)
        holder.fill(self)
        return holder

    def plot(self, grid: "Grid | None" = None, *, view: int = 0, ax: Any = None) -> Any:
        """Draws the paths of the source and of the detector, the beam of one view, and the outline of a grid.

        It needs matplotlib, and returns the axes that it drew on. A given `ax` must be 3D for a 3D geometry."""
        from ._plot import plot_geometry

        return plot_geometry(self, grid, view, ax)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Geometry):
            return NotImplemented
        same_detector = (self.shape, self.detector_radius) == (other.shape, other.detector_radius)
        return same_detector and self.beam == other.beam and np.array_equal(self.vectors, other.vectors)

    def __hash__(self) -> int:
        return hash((self.shape, self.beam, *self.vectors[0].tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        fields = (self.rows, self.columns, self.vectors, self.beam, self.detector_radius)
        return Geometry, fields, self._stated and tuple(self._stated)

    def __setstate__(self, stated: tuple[Any, ...]) -> None:
        set_fields(self, _stated=_Orbit(*stated))

    def __repr__(self) -> str:
        is_cone = self.beam == "cone"
        beam = f"{self.beam} beam" if self.ndim == 3 else "2D fan beam" if is_cone else "2D parallel beam"
        rows = f"{self.rows} rows, " if self.ndim == 3 else ""
        cylinder = f" on a cylinder of radius {self.detector_radius:g} mm" if self.detector_radius else ""
        text = f"{beam}, {len(self)} views, {rows}{self.columns} columns{cylinder}"
        with suppress(InputError):  # A scan without an axis has no angles.
            text += f"; angles {self.angles.min():g} to {self.angles.max():g} degrees"
            if is_cone:
                text += f", source to axis {self.source_to_axis:g} mm, to detector {self.source_to_detector:g} mm"
        return f"<Geometry: {text}>"

    def _with_vectors(self, vectors: ArrayLike, stated: _Orbit | None = None) -> "Geometry":
        geometry = Geometry(self.rows, self.columns, vectors, self.beam, self.detector_radius)
        set_fields(geometry, _stated=stated)
        return geometry

    def _in_2d(self) -> "Geometry":
        return self._with_vectors(self.vectors[:, _IN_PLANE], self._stated)

    def _in_3d(self) -> "Geometry":
        if self.ndim == 3:
            return self
        vectors = np.zeros((len(self.vectors), 12))
        vectors[:, _IN_PLANE] = self.vectors
        vectors[:, 11] = ROW_HEIGHT * np.hypot(vectors[:, 6], vectors[:, 7])
        return self._with_vectors(vectors)


def geometry_of_orbit(orbit: Mapping[str, Any]) -> Geometry:
    """Works as Geometry.circular does, but gives no warning."""
    geometry = _core.circular(orbit)
    distances = (float(orbit.get(name) or 0) for name in ("source_to_axis", "source_to_detector"))
    angles = orbit["angles"].tolist() if hasattr(orbit["angles"], "tolist") else orbit["angles"]
    set_fields(geometry, _stated=_Orbit(np.array(angles, np.float64), *distances))
    return geometry


def even_angles(views: int, arc: float = 360, start: float = 0) -> NDArray[np.float64]:
    """Returns the angles start + arc * i / views for i from 0 to views - 1, in degrees."""
    return np.array(_core.even_angles(views, arc, start))
