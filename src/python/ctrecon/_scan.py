"""Opens scans, from files and from arrays."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import borrow_input
from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid
from ._options import FrameOptions, Path, ScanOptions

# Giving one of these options says what integer frames are.
_NORMALIZING = {"flats", "open_beam", "find_open_beam", "open_beam_region", "values"}
# A 2D scan refuses the options that need more than one detector row.
_ONLY_IN_3D = {"pixel_height", "center_row", "roll", "feed", "axis_tilt", "detector_tilt", "transpose", "flip_rows"}
_ONLY_IN_3D |= {"bin_rows", "scatter", "paganin", "find_motion", "geometry", "stack_step", "find_stack_step"}


def array_in_3d(array: Any, space: Geometry | Grid, name: str) -> Any:
    """Gives the array of a 2D geometry or grid its axis of length 1, without a copy. Other arrays pass as they
    are."""
    if getattr(space, "ndim", 3) == 3:
        return array
    if tuple(array.shape) != space.shape:
        owner = type(space).__name__.lower()
        raise InputError(f"{name} has the shape {tuple(array.shape)}, but the 2D {owner} has {space.shape}")
    return array[:, None] if isinstance(space, Geometry) else array[None]


def _is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _is_array(value: object) -> bool:
    return value is not None and not _is_path(value)


def _on_the_host(array: Any, name: str) -> NDArray[Any]:
    """Returns a NumPy array of real numbers with the type of `array`."""
    if np.ma.isMaskedArray(array):
        raise InputError(f"{name} is a masked array, whose mask would be ignored; fill it first")
    if hasattr(array, "detach"):  # a tensor of PyTorch
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    elif hasattr(array, "__cuda_array_interface__") and hasattr(array, "get"):  # an array of CuPy
        array = array.get()
    is_foreign = hasattr(array, "__dlpack__") and not hasattr(array, "__array__")
    values = np.from_dlpack(array) if is_foreign else np.asarray(array)
    if values.dtype.kind not in "fiu":
        raise InputError(f"{name} must be an array of real numbers, not of {values.dtype}")
    return values


def _as_images(values: NDArray[Any], name: str, ndim: int) -> NDArray[Any]:
    """Returns one image or a stack as (image, row, column), in uint16 if that is lossless, or in float32."""
    if values.ndim not in (ndim - 1, ndim):
        axes = "column" if ndim == 2 else "row, column"
        raise InputError(f"{name} has the shape {values.shape}, but must be ({axes}) or (image, {axes})")
    stack = values if values.ndim == ndim else values[None]
    dtype = np.uint16 if np.can_cast(values.dtype, np.uint16) else np.float32
    return np.require(stack[:, None] if ndim == 2 else stack, dtype, ["C", "A"])


def _differ_only_by_rounding(one: Geometry, other: Geometry) -> bool:
    if (one.shape, one.beam) != (other.shape, other.beam):
        return False
    tolerance = 1e-6 * np.linalg.norm(one._in_3d().vectors[0, 6:9])
    largest = max(np.abs(one.vectors - other.vectors).max(), abs(one.detector_radius - other.detector_radius))
    return bool(largest < tolerance)


class Recipe:
    """The files or the arrays of a scan, with the options that open it. A scan keeps its recipe, so that it can be
    opened again with other options.

    Each member is a path, or a geometry with its frames. A stack has several members. `was_bare` says that the
    frames come from a Scan without options. They then are line integrals, unless an option says otherwise."""

    def __init__(self, members: Sequence[Any], options: Mapping[str, Any], *, was_bare: bool = False) -> None:
        self.members, self.options, self.was_bare = list(members), dict(options), was_bare
        self.geometry: Geometry | None = members[0][0] if isinstance(members[0], tuple) else None
        keywords = dict(options)
        if was_bare and all(keywords.get(name) is None for name in (*_NORMALIZING, "darks")):
            keywords["values"] = "line-integrals"
        self.sources = self.members if self.geometry is None else self._arrays(self.geometry, keywords)
        # The library reads angles and shifts from tables, so arrays are written to files that live as long as this.
        for name in ("angles", "shifts"):
            if _is_array(keywords.get(name)):
                keywords[name] = self._write_table(name, _on_the_host(keywords[name], name))
        self.keywords = keywords

    def _arrays(self, geometry: Geometry, keywords: dict[str, Any]) -> list[Any]:
        """Returns the members as the bindings take them, and removes the flats and darks from the keywords."""
        given = {name for name, value in keywords.items() if value is not None and value is not False}
        if geometry.ndim == 2:
            for name in sorted(given & _ONLY_IN_3D):
                if not np.array_equal(keywords[name], 1 if name == "bin_rows" else 0):
                    raise InputError(f"a 2D scan takes no {name}; leave it out, or describe the scan in 3D")
            for name in given & {"crop", "open_beam_region"}:
                if isinstance(keywords[name], slice):
                    keywords[name] = (slice(None), keywords[name])
            if _is_array(keywords.get("shifts")) and np.ndim(keywords["shifts"]) == 1:
                keywords["shifts"] = np.outer(keywords["shifts"], [1, 0])
        references = [
            _as_images(_on_the_host(keywords.pop(name), name), name, geometry.ndim)
            if _is_array(keywords.get(name))
            else None
            for name in ("flats", "darks")
        ]
        sources = []
        for own_geometry, array in self.members:
            frames = _on_the_host(array, "frames")
            if frames.dtype.kind != "f" and not given & _NORMALIZING:
                raise InputError(
                    "the frames are integers; for counts, give flats, open_beam or find_open_beam, or else say "
                    "what they are with values"
                )
            frames = _as_images(array_in_3d(frames, own_geometry, "frames"), "frames", 3)
            sources.append((own_geometry, frames, *references))
        return sources

    def _write_table(self, name: str, numbers: NDArray[Any]) -> str:
        if numbers.ndim == 0 or numbers.shape[1:] != ((2,) if name == "shifts" else ()):
            wanted = "(views, 2)" if name == "shifts" else "(views,)"
            raise InputError(f"{name} has the shape {numbers.shape}, but must have {wanted}, or name a file")
        if not hasattr(self, "_folder"):
            self._folder = tempfile.mkdtemp(prefix="ctrecon-")
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        path = os.path.join(self._folder, f"{name}.txt")
        np.savetxt(path, numbers, "%.17g")
        return path

    def with_array_names(self, message: str) -> str:
        """Names the caller's arrays in a message, in place of the files to which they were written."""
        for name in ("angles", "shifts"):
            if _is_array(self.options.get(name)):
                message = message.replace(self.keywords[name], f"the array {name}")
        return message

    @property
    def source(self) -> Any:
        """The only member, as the bindings take it."""
        if len(self.sources) > 1:
            raise InputError("this takes one scan and not a stack; give each of its scans in turn")
        return self.sources[0]

    @property
    def paths(self) -> list[Path]:
        if self.geometry is not None:
            raise InputError("this takes a scan in files; write the arrays with convert_scan first")
        return self.sources

    def open(self) -> "Scan":
        scan = object.__new__(Scan)
        scan._open(self)
        return scan


class Scan:
    """A scan's frames with their geometry. The constructor takes arrays, and `open_scan` opens files.

    Without options, the frames are line integrals, and are used as they are. A float32 array in C order is not
    copied, even on a GPU, so a job sees the values that the array holds when the job runs.

    With any option of `open_scan`, the arrays are opened exactly as a file is. The frames may then be counts, and
    `flats` and `darks` may be arrays of one image or of several. Arrays on a GPU are copied to the host. Keep the
    arrays unchanged while the scan is in use."""

    # The default serves scans that an earlier release has pickled.
    _recipe: Recipe | None = None

    def __init__(self, geometry: Geometry, line_integrals: Any, **options: Unpack[FrameOptions]) -> None:
        _core.check_geometry(geometry)
        self._geometry = geometry
        # The library's scan, if this one was opened from a recipe.
        self._file: _core.Scan | None = None
        if any(value is not None for value in options.values()):
            self._open(Recipe([(geometry, line_integrals)], options))
            return
        self._line_integrals = borrow_input(line_integrals, "line_integrals", is_scan=True).array
        core_of(self)  # fails early if the array does not fit the geometry

    def _members(self) -> list[Any]:
        return self._recipe.members if self._recipe else [(self._geometry, self._line_integrals)]

    def _open(self, recipe: Recipe) -> None:
        self._recipe = recipe
        try:
            if recipe.geometry is None:
                self._file = _core.open_scan(recipe.sources[0], recipe.sources[1:], recipe.keywords)
            else:
                self._file = _core.open_arrays(recipe.sources, recipe.keywords)
        except InputError as error:
            raise InputError(recipe.with_array_names(str(error))) from None
        geometry = self._file.geometry()
        if (given := recipe.geometry) is not None:
            geometry = geometry._in_2d() if given.ndim == 2 else geometry
            geometry = given if _differ_only_by_rounding(geometry, given) else geometry
        self._geometry = geometry

    @property
    def geometry(self) -> Geometry:
        """The geometry after all options, such as a crop or a calibration."""
        return self._geometry

    def __repr__(self) -> str:
        return f"<Scan of {self._geometry!r}>"


ScanLike: TypeAlias = Path | Scan


def core_of(scan: Scan) -> _core.Scan:
    if not isinstance(scan, Scan):
        raise TypeError(
            f"expected a ctrecon.Scan, but got a {type(scan).__name__}; make one with open_scan or Scan"
        )
    if scan._file is not None:
        return scan._file
    # The array is borrowed again for each job, so that the job waits for any GPU work that is still writing it.
    array = array_in_3d(scan._line_integrals, scan.geometry, "line_integrals")
    return _core.scan_of_array(scan.geometry, borrow_input(array, "line_integrals").export_when_ready())


def _listed(path: Any) -> list[Any]:
    """Returns the scans of a stack, or a list with the single scan."""
    paths = [path] if _is_path(path) or not isinstance(path, Sequence) else list(path)
    if not paths:
        raise InputError("the list of scans is empty; name at least one")
    return paths


def recipe_of(scans: ScanLike | Sequence[ScanLike], options: Mapping[str, Any]) -> Recipe:
    """Returns the recipe of paths or of scans. The options replace those with which the scans were opened."""
    given = _listed(scans)
    members = [member for scan in given for member in (scan._members() if isinstance(scan, Scan) else [scan])]
    kinds = {member[0].ndim if isinstance(member, tuple) else "file" for member in members}
    if len(kinds) > 1:
        raise InputError("the scans of a stack must all be files, or all be arrays in 3D")
    earlier = [scan._recipe.options if isinstance(scan, Scan) and scan._recipe else {} for scan in given]
    for name in {name for own in earlier for name in own} - options.keys():
        first, *others = (own.get(name) for own in earlier)
        if not all(other is first or np.array_equal(other, first) for other in others):  # type: ignore[arg-type]
            raise InputError(
                f"the scans of a stack share their options, but these differ in {name}; give one for all"
            )
    was_bare = all(isinstance(scan, Scan) and (scan._recipe is None or scan._recipe.was_bare) for scan in given)
    return Recipe(members, {**earlier[0], **options}, was_bare=was_bare)


def _single_row_in_2d(scan: Scan) -> Scan:
    geometry = scan.geometry
    if geometry.ndim == 2:
        return scan
    # The beam must keep within half a row of z = 0, all the way across the detector.
    source, middle, column_step, row_step = np.abs(geometry.vectors[:, 2::3].T)
    width = geometry.columns * np.linalg.norm(geometry.vectors[0, 6:9])
    if geometry.beam == "parallel":
        # Each row of a parallel beam is a 2D scan, whatever its height.
        source, middle = (
            source * width / np.linalg.norm(geometry.vectors[:, :3], axis=1),
            np.ptp(geometry.vectors[:, 5]),
        )
    if geometry.rows > 1 or np.any(source + middle > 0.501 * row_step):
        raise InputError(
            "a 2D scan is one detector row in the plane of the orbit; choose the central row with crop, or "
            "leave out ndim"
        )
    if np.any(source + middle + column_step * geometry.columns / 2 > 0.501 * row_step):
        raise InputError(
            "the detector's roll takes this row out of the plane of the orbit; give roll=0 to ignore that, or "
            "leave out ndim"
        )
    return Scan(geometry._in_2d(), read_line_integrals(scan)[:, 0])


def open_scan(
    path: ScanLike | Sequence[ScanLike], *, ndim: Literal[2] | None = None, **options: Unpack[ScanOptions]
) -> Scan:
    """Opens any scan that the command reads: HDF5, TIFF, a folder or pattern of images, or a scanner's own file.

    Frames are read only when a job needs them. Each option overrides the value in the file. In place of a path, it
    takes a Scan, and opens its files or arrays again with further options. A list with `stack_step` or
    `find_stack_step` opens circular scans at several heights as one stack.

    With `ndim=2`, the scan must have one row, which in a cone beam must lie in the plane z = 0. That row is read,
    and becomes a 2D scan."""
    if ndim not in (2, None):
        raise InputError(f"ndim must be 2 or None, not {ndim!r}")
    if ndim == 2 and isinstance(columns := options.get("crop"), slice):
        options["crop"] = (slice(None), columns)
    scan = recipe_of(path, options).open()
    return _single_row_in_2d(scan) if ndim == 2 else scan


def read_line_integrals(scan: Scan) -> NDArray[np.float32]:
    """Returns the line integrals of the whole scan, normalized, repaired and corrected as they are for FDK."""
    return _core.read_line_integrals(core_of(scan)).reshape(scan.geometry.shape)
