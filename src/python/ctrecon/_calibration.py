from dataclasses import dataclass
from typing import Literal, Unpack

from . import _core
from ._options import Path, ScanOptions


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


def calibrate_beads(path: Path, spacing: float, **options: Unpack[ScanOptions]) -> BeadCalibration:
    """Fits a scanner's geometry to a circular scan of one line of beads, which lie `spacing` mm apart.

    The line must run about parallel to the axis, and off it. The scan is opened as by `open_scan`, but it needs
    only its pixel size and its angles. Whatever limits the confidence is logged."""
    return BeadCalibration(**_core.calibrate_beads(path, spacing, options))
