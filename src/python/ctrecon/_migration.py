"""Converts the geometries of TIGRE, ASTRA and RTK, without importing any of those packages."""

import logging
import os
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError
from ._geometry import Geometry, geometry_of_orbit
from ._grid import Grid, check_dimensions, field_of_view
from ._options import Beam, Path

Numbers = NDArray[np.float64]
_X, _Y, _Z = range(3)
_ASTRA_BEAMS: dict[str, Beam] = {
    "cone": "cone",
    "cone_vec": "cone",
    "parallel3d": "parallel",
    "parallel3d_vec": "parallel",
    "fanflat": "cone",
    "fanflat_vec": "cone",
    "parallel": "parallel",
    "parallel_vec": "parallel",
}


def _rotation(axes: tuple[int, int, int], radians: Numbers) -> Numbers:
    """Returns a matrix for each row of angles: three right-handed rotations about `axes`, the last applied
    first."""
    product = np.tile(np.eye(3), (len(radians), 1, 1))
    for axis, angle in zip(axes, radians.T, strict=True):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        turn = np.zeros_like(product)
        turn[:, axis, axis] = 1
        turn[:, first, first] = turn[:, second, second] = np.cos(angle)
        turn[:, second, first], turn[:, first, second] = np.sin(angle), -np.sin(angle)
        product = product @ turn
    return product


def _tigre_field(geo: Any, name: str, shape: tuple[int, ...], default: float | None = None) -> Numbers:
    value = getattr(geo, name, None)
    if value is None and default is None:
        raise InputError(f"the TIGRE geometry has no {name}; set it")
    numbers = np.asarray(default if value is None else value, np.float64)
    try:
        return np.broadcast_to(numbers, shape)
    except ValueError:
        raise InputError(f"geo.{name} has the shape {numbers.shape}, which does not fit {shape}") from None


def _tigre_lattice(geo: Any, name: str, dimensions: int) -> tuple[list[int], Numbers]:
    """Returns the numbers and sizes of TIGRE's voxels or pixels, and checks them against its total extent."""
    counts, steps = (_tigre_field(geo, prefix + name, (dimensions,)) for prefix in "nd")
    if np.any(counts != np.round(counts)):
        raise InputError(f"geo.n{name} must hold whole numbers, not {counts}")
    if hasattr(geo, "s" + name) and not np.allclose(_tigre_field(geo, "s" + name, (dimensions,)), counts * steps):
        raise InputError(f"geo.s{name} is not geo.n{name} * geo.d{name}; correct the one that is out of date")
    return [int(count) for count in counts], steps


def from_tigre(geo: Any, angles: ArrayLike) -> tuple[Grid, Geometry]:
    """Converts a geometry of TIGRE's Python package. `angles` are radians, or ZYZ Euler triples in radians.

    TIGRE's volumes and projections can then be used unchanged."""
    euler = np.atleast_1d(np.asarray(angles, np.float64))
    if euler.ndim == 1:
        euler = np.pad(euler[:, None], ((0, 0), (0, 2)))
    if euler.shape[1:] != (3,) or len(euler) == 0:
        raise InputError(f"angles has the shape {np.shape(angles)}, but must have (views,) or (views, 3)")
    views = len(euler)
    beam: Beam = getattr(geo, "mode", None) or "cone"
    shape, voxel_size = _tigre_lattice(geo, "Voxel", 3)
    (rows, columns), (pixel_height, pixel_width) = _tigre_lattice(geo, "Detector", 2)
    to_axis, to_detector = (_tigre_field(geo, name, (views,)) for name in ("DSO", "DSD"))
    offset_v, offset_u = _tigre_field(geo, "offDetector", (views, 2), 0).T
    tilts = _rotation((_Z, _Y, _X), _tigre_field(geo, "rotDetector", (views, 3), 0)[:, ::-1])

    if beam == "parallel" and (np.any(offset_u) or np.any(offset_v) or np.any(euler[:, 1:])):
        logging.getLogger("ctrecon").warning(
            "warning: in parallel mode, TIGRE's own projectors differ in what offDetector and Euler triples do; "
            "they are converted as in cone mode, so compare a projection with TIGRE's"
        )

    # At angle 0 the source is on +x, columns grow along +y and rows along +z.
    zeros = np.zeros(views)
    source = np.column_stack([to_axis if beam == "cone" else zeros - 1, zeros, zeros])
    middle = np.column_stack([to_axis - to_detector, offset_u, offset_v])
    at_rest = np.stack([source, middle, tilts[:, :, _Y] * pixel_width, tilts[:, :, _Z] * pixel_height], axis=1)
    vectors = np.einsum("vij,vkj->vki", _rotation((_Z, _Y, _Z), euler), at_rest)

    # TIGRE moves the volume from view to view, as in a helix. Here the volume stands still, and the source and the
    # detector move the opposite way.
    origins = _tigre_field(geo, "offOrigin", (views, 3), 0)
    center = (origins.min(axis=0) + origins.max(axis=0)) / 2
    sideways = np.column_stack([-np.sin(euler[:, 0]), np.cos(euler[:, 0]), zeros])
    shift = _tigre_field(geo, "COR", (views,), 0)[:, None] * sideways - (origins - center)[:, ::-1]
    vectors[:, 1] += shift
    if beam == "cone":
        vectors[:, 0] += shift
    return Grid(shape, voxel_size, center), Geometry(rows, columns, vectors.reshape(views, 12), beam)


def _astra_grid(vol_geom: Mapping[str, Any]) -> Grid:
    if "GridRowCount" not in vol_geom:
        raise InputError("vol_geom is no volume geometry; make one with astra.create_vol_geom")
    axes = {"Z": "Slice", "Y": "Row", "X": "Col"} if "GridSliceCount" in vol_geom else {"Y": "Row", "X": "Col"}
    shape = np.array([vol_geom[f"Grid{name}Count"] for name in axes.values()])
    window = vol_geom.get("option", {})
    low, high = (
        np.array([window.get(f"Window{end}{axis}", sign * n / 2) for axis, n in zip(axes, shape, strict=True)])
        for end, sign in (("Min", -1), ("Max", 1))
    )
    center = (high + low) / 2
    if len(axes) == 2:
        center[0] = 0 - center[0]
    return Grid(shape, (high - low) / shape, center)


def _astra_geometry(proj_geom: Mapping[str, Any]) -> Geometry:
    """Returns the geometry in ASTRA's own coordinates."""
    kind = proj_geom.get("type")
    if kind not in _ASTRA_BEAMS:
        raise InputError(f"proj_geom has the type {kind!r}, but must have one of {', '.join(_ASTRA_BEAMS)}")
    beam, is_2d = _ASTRA_BEAMS[kind], kind.removesuffix("_vec") in ("fanflat", "parallel")
    rows, columns = (
        1 if is_2d else proj_geom["DetectorRowCount"],
        proj_geom[f"Detector{'' if is_2d else 'Col'}Count"],
    )
    if kind.endswith("_vec"):
        return Geometry(rows, columns, proj_geom["Vectors"], beam)
    to_axis = proj_geom["DistanceOriginSource"] if beam == "cone" else 0
    orbit = {
        "rows": rows,
        "columns": columns,
        "pixel_width": proj_geom["DetectorWidth" if is_2d else "DetectorSpacingX"],
        "pixel_height": None if is_2d else proj_geom["DetectorSpacingY"],
        "source_to_axis": to_axis,
        "source_to_detector": to_axis + proj_geom["DistanceOriginDetector"] if beam == "cone" else 0,
        "angles": np.degrees(np.asarray(proj_geom["ProjectionAngles"], np.float64)),
        "beam": beam,
    }
    geometry = geometry_of_orbit(orbit)
    if not is_2d:
        return geometry
    # ASTRA's parallel rays run the other way along the same lines.
    return geometry._with_vectors(geometry._in_2d().vectors * ([1] * 6 if beam == "cone" else [-1, -1, 1, 1, 1, 1]))


def from_astra(vol_geom: Mapping[str, Any], proj_geom: Mapping[str, Any]) -> tuple[Grid, Geometry]:
    """Converts ASTRA's geometries, in 2D or in 3D. Their lengths are taken to be mm.

    ASTRA's volumes, images and 2D sinograms can then be used unchanged. Its 3D projections are (row, view, column),
    so swap their first two axes. The rows of its 2D images run against y, so in 2D ctrecon's y is ASTRA's -y."""
    try:
        grid, geometry = _astra_grid(vol_geom), _astra_geometry(proj_geom)
    except KeyError as missing:
        raise InputError(f"the ASTRA geometries lack the key {missing}; make them with ASTRA's functions") from None
    if geometry.ndim == 2:
        geometry = geometry._with_vectors(geometry.vectors * np.tile([1, -1], 3))
    check_dimensions(grid, geometry)
    return grid, geometry


# The elements of RTK's XML file, each with the method of RTK's object that returns its values for all views.
_RTK_PARAMETERS = {
    "GantryAngle": "GetGantryAngles",
    "OutOfPlaneAngle": "GetOutOfPlaneAngles",
    "InPlaneAngle": "GetInPlaneAngles",
    "SourceToIsocenterDistance": "GetSourceToIsocenterDistances",
    "SourceToDetectorDistance": "GetSourceToDetectorDistances",
    "SourceOffsetX": "GetSourceOffsetsX",
    "SourceOffsetY": "GetSourceOffsetsY",
    "ProjectionOffsetX": "GetProjectionOffsetsX",
    "ProjectionOffsetY": "GetProjectionOffsetsY",
}
# This rotation takes RTK's point (x, y, z) to ctrecon's (x, -z, y).
_FROM_RTK = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def _rtk_views(geometry: Any) -> Geometry:
    """Reads RTK's file or object. The result has one pixel of 1 mm, at the origin of the detector's coordinates."""
    if isinstance(geometry, str | bytes | os.PathLike):
        return _core.read_rtk_geometry(geometry)  # type: ignore[arg-type]
    if not hasattr(geometry, "GetGantryAngles"):
        raise TypeError(f"geometry must be RTK's XML file or its geometry object, not a {type(geometry).__name__}")
    # The object goes through the reader of files, so that RTK's conventions are written down only once.
    table = np.array([list(getattr(geometry, method)()) for method in _RTK_PARAMETERS.values()], np.float64).T
    table[:, :3] = np.degrees(table[:, :3])
    radius = float(geometry.GetRadiusCylindricalDetector())
    lines = [
        '<RTKThreeDCircularGeometry version="3">',
        f"<RadiusCylindricalDetector>{radius}</RadiusCylindricalDetector>",
    ]
    for view in table.tolist():
        elements = (f"<{name}>{value}</{name}>" for name, value in zip(_RTK_PARAMETERS, view, strict=True))
        lines.append(f"<Projection>{''.join(elements)}</Projection>")
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        print(*lines, "</RTKThreeDCircularGeometry>", sep="\n", file=file, flush=True)
        return _core.read_rtk_geometry(file.name)


def _itk_lattice(image: Any, name: str) -> tuple[list[int], Numbers, Numbers, Numbers]:
    """Returns the size and the spacing of an ITK image, the position of its middle, and its direction matrix."""
    if hasattr(image, "GetLargestPossibleRegion"):
        region, matrix = image.GetLargestPossibleRegion(), image.GetDirection()
        fields = {
            "size": list(region.GetSize()),
            "index": list(region.GetIndex()),
            "spacing": list(image.GetSpacing()),
        }
        axes = range(len(fields["size"]))
        image = fields | {
            "origin": list(image.GetOrigin()),
            "direction": [[matrix(i, j) for j in axes] for i in axes],
        }
    if not isinstance(image, Mapping) or not {"size", "spacing"} <= image.keys():
        raise TypeError(f"{name} must be an ITK image, or a dict with its size and spacing in the order x, y, z")
    if unknown := image.keys() - {"size", "spacing", "origin", "direction", "index"}:
        raise InputError(f"{name} has the key {unknown.pop()!r}; the keys are size, spacing, origin and direction")
    try:
        size, spacing = np.reshape(image["size"], 3), np.reshape(image["spacing"], 3).astype(np.float64)
        direction = np.reshape(image.get("direction", np.eye(3)), (3, 3)).astype(np.float64)
        to_middle = direction @ (spacing * (np.asarray(image.get("index", 0)) + (size - 1) / 2))
        middle = np.reshape(image["origin"], 3) + to_middle if "origin" in image else np.zeros(3)
    except ValueError:
        raise InputError(f"{name} must have three dimensions, as RTK's projections and volumes do") from None
    if not np.allclose(direction.T @ direction, np.eye(3), atol=1e-4):
        raise InputError(f"the directions of {name} are not at right angles; resample it")
    return size.tolist(), spacing, middle, direction


def _rtk_grid(volume: Any) -> Grid:
    size, spacing, middle, direction = _itk_lattice(volume, "volume")
    axes = _FROM_RTK @ direction
    if np.linalg.det(axes) < 0:
        raise InputError("the directions of volume are mirrored, which a Grid cannot be; flip one of its axes")
    about_y = np.arctan2(-axes[2, 0], np.hypot(axes[0, 0], axes[1, 0]))
    # If the grid's x runs along z, the turns about z and x have one effect, and the one about z is taken to be 0.
    about_z = np.arctan2(axes[1, 0], axes[0, 0]) if np.cos(about_y) > 1e-6 else 0
    rest = _rotation((_Z, _Y, _X), np.array([[about_z, about_y, 0]]))[0].T @ axes
    rotation = np.degrees([about_z, about_y, np.arctan2(rest[2, 1], rest[1, 1])]) + 0.0
    return Grid(size[::-1], spacing[::-1], (_FROM_RTK @ middle)[::-1] + 0.0, rotation)


def from_rtk(geometry: Path | Any, projections: Any, volume: Any = None) -> tuple[Grid, Geometry]:
    """Converts RTK's XML file or its ThreeDCircularProjectionGeometry.

    `projections` and `volume` are ITK images, of which only the size, spacing, origin and direction are read. Each
    may also be a dict with those keys, in ITK's order x, y, z. Without an origin, the image is centered on 0.

    RTK's arrays can then be used unchanged. RTK turns about y, so the grid is rotated to match. Without `volume`,
    the grid is the upright one of `field_of_view`."""
    views = _rtk_views(geometry)
    (columns, rows, count), spacing, middle, direction = _itk_lattice(projections, "projections")
    if count != len(views):
        raise InputError(f"the geometry has {len(views)} views, but projections has {count} along its last axis")
    if not np.allclose(direction[2], [0, 0, 1], atol=1e-4):
        raise InputError("the directions of projections leave the detector's plane; resample them")
    source, origin, u, v = np.split(views.vectors, 4, axis=1)
    column_step, row_step = (spacing[i] * (direction[0, i] * u + direction[1, i] * v) for i in (0, 1))
    vectors = np.hstack([source, origin + middle[0] * u + middle[1] * v, column_step, row_step])
    converted = Geometry(rows, columns, vectors, views.beam, views.detector_radius)
    return field_of_view(converted) if volume is None else _rtk_grid(volume), converted
