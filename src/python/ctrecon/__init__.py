"""Cone-beam CT reconstruction. Lengths are mm, angles degrees and attenuation 1/mm.

Volumes are (z, y, x) and projections (view, row, column). In 2D they are (y, x) and (view, column).
`ctrecon.torch` has differentiable operators.
"""

from . import _core
from ._calibration import BeadCalibration, Calibration, calibrate, calibrate_beads, sweep
from ._errors import Cancelled, DeviceError, DevicesBusy, Error, InputError
from ._fdk import Fdk
from ._files import convert_scan, convert_volume, describe_file, read_volume, write_volume
from ._geometry import Geometry, even_angles
from ._grid import Grid, field_of_view
from ._migration import from_astra, from_rtk, from_tigre
from ._projector import Projector
from ._reconstruction import (
    backproject,
    backproject_to_file,
    describe_devices,
    fdk,
    fdk_to_file,
    grid_around_object,
    iterate,
    iterate_to_file,
    plan,
    project,
    project_to_file,
)
from ._regions import ResidentScan, VolumeFile
from ._scan import Scan, open_scan, read_line_integrals
from ._simulation import head_phantom, simulate, simulate_counts, simulate_to_file, voxelize
from ._solve import solve

__version__ = _core.version()

__all__ = [
    "BeadCalibration",
    "Calibration",
    "Cancelled",
    "DeviceError",
    "DevicesBusy",
    "Error",
    "Fdk",
    "Geometry",
    "Grid",
    "InputError",
    "Projector",
    "ResidentScan",
    "Scan",
    "VolumeFile",
    "backproject",
    "backproject_to_file",
    "calibrate",
    "calibrate_beads",
    "convert_scan",
    "convert_volume",
    "describe_devices",
    "describe_file",
    "even_angles",
    "fdk",
    "fdk_to_file",
    "field_of_view",
    "from_astra",
    "from_rtk",
    "from_tigre",
    "grid_around_object",
    "head_phantom",
    "iterate",
    "iterate_to_file",
    "open_scan",
    "plan",
    "project",
    "project_to_file",
    "read_line_integrals",
    "read_volume",
    "simulate",
    "simulate_counts",
    "simulate_to_file",
    "solve",
    "sweep",
    "voxelize",
    "write_volume",
]

# This makes pickles and tracebacks refer to the public package, and not to its private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
