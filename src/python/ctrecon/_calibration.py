import logging
from dataclasses import dataclass
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError
from ._grid import Grid, check_dimensions
from ._options import Path, ScanOptions, SweepOptions
from ._scan import Scan, ScanLike, core_of, recipe_of

# A calibration is often run on fewer samples to save time, and its options must still serve the whole scan.
_SAMPLING = {"crop", "bin_rows", "bin_columns", "views"}


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` found. Pixels are unbinned and uncropped, and the roll is in degrees.

    The errors are standard errors, and `roll_error` is None if the roll was not measured. `mismatch` is the share
    of the detail in opposite rays that still differs. `shifts` is None unless `find_motion` was set, and otherwise
    holds what each view adds to its center column and center row. `remarks` holds the sentences that were logged.

    `options` applies all of this, as in `open_scan(scan, **found.options)`. It also holds the estimated
    corrections, and the options that `calibrate` was given, apart from any crop, binning or choice of views."""

    center_column: float
    roll: float
    center_column_error: float
    roll_error: float | None
    mismatch: float
    confidence: Literal["low", "medium", "high"]
    reversed_fits_better: bool
    shifts: NDArray[np.float64] | None
    options: ScanOptions
    remarks: list[str]


def calibrate(scan: ScanLike, **options: Unpack[ScanOptions]) -> Calibration:
    """Finds the center column and the roll of a Scan or of a scan's file, as `ctrecon calibrate` does.

    It takes the options of `open_scan`. A given `roll` is kept. `find_motion` also finds each view's shift, and
    `auto` and the other options that start with find_ also estimate their corrections."""
    recipe = recipe_of(scan, options)
    fields = _core.calibrate(recipe.source, recipe.keywords)
    for remark in fields["remarks"]:
        logging.getLogger("ctrecon").warning("%s", remark)
    found = {name: value for name, value in options.items() if name not in _SAMPLING} | fields["options"]
    found["center_column"] = fields["center_column"]
    shifts = np.reshape(fields["shifts"], (-1, 2)) if fields["shifts"] else None
    if shifts is not None:
        found |= {"shifts": shifts, "find_motion": False}
    fields.update(shifts=shifts, options=found)
    return Calibration(**fields)


def sweep(
    scan: Scan,
    grid: Grid,
    option: str,
    values: ArrayLike,
    *,
    sheet: Path | None = None,
    **options: Unpack[SweepOptions],
) -> NDArray[np.float32]:
    """Reconstructs the grid's middle slice by FDK once for each value of an option. Returns (value, y, x).

    `option` is a numeric keyword of `open_scan` or of `fdk`, such as "center_column". If it takes a list, as
    "beam_hardening" does, each value is a list, and the lists may differ in one place. The other options are those
    of `fdk`. `sheet` names a PNG file for the labelled slices, and takes `preview_window`, `overwrite`, `sync` and
    `strict`."""
    core_of(scan)  # refuses other types
    check_dimensions(grid, scan.geometry)
    table = np.asarray(values, np.float64)
    if table.ndim not in (1, 2) or table.size == 0:
        raise InputError("values must be a sequence of one or more numbers, or of lists of one length")
    table = table.reshape(len(table), -1)
    varying = np.flatnonzero(np.ptp(table, axis=0))
    if len(varying) > 1:
        raise InputError("a sweep changes one number, so the lists in values may differ in only one place")
    place = varying[0] if len(varying) else 0
    swept = _core.Sweep(option, table[:, place].tolist(), table[0, :place].tolist(), table[0, place + 1 :].tolist())
    recipe = recipe_of(scan, {})
    return _core.sweep(recipe.source, grid, swept, "" if sheet is None else sheet, recipe.keywords, options)


@dataclass(frozen=True)
class BeadCalibration:
    """A scanner's geometry, as `calibrate_beads` found it.

    `options` holds the keywords that give this geometry to `open_scan`: `source_to_axis`, `source_to_detector`,
    `center_column`, `center_row`, `roll`, `detector_yaw` and `reverse_angles`. `errors` holds the standard error of
    each of the numbers. `residual` is the RMS distance in pixels between the found and the predicted centers."""

    options: ScanOptions
    errors: dict[str, float]
    residual: float
    beads: int
    views: int
    confidence: Literal["low", "medium", "high"]


def calibrate_beads(path: ScanLike, spacing: float, **options: Unpack[ScanOptions]) -> BeadCalibration:
    """Fits a scanner's geometry to a circular scan of one line of beads, which lie `spacing` mm apart.

    The line must run about parallel to the axis, and off it. The scan is opened as by `open_scan`, but it needs
    only its pixel size and its angles. In place of a path, it takes a Scan, whose distances are ignored. Whatever
    limits the confidence is logged."""
    recipe = recipe_of(path, options)
    return BeadCalibration(**_core.calibrate_beads(recipe.source, spacing, recipe.keywords))
