"""Cone-beam CT reconstruction. Lengths are mm, angles degrees and attenuation 1/mm.

Volumes are (z, y, x) and projections (view, row, column). `ctrecon.torch` has a differentiable projector.
"""

from . import _core
from ._calibration import BeadCalibration, calibrate_beads
from ._errors import Cancelled, DeviceError, DevicesBusy, Error, InputError
from ._fdk import Fdk
from ._files import (
    Scan,
    convert_scan,
    convert_volume,
    describe_file,
    open_scan,
    read_line_integrals,
    read_volume,
    write_volume,
)
from ._geometry import Geometry, Grid, even_angles, field_of_view, simulate
from ._migration import from_astra, from_tigre
from ._projector import Projector
from ._reconstruction import describe_devices, fdk, fdk_to_file, grid_around_object, plan
from ._regions import ResidentScan, VolumeFile
from ._solve import solve

__version__ = _core.version()

__all__ = [
    "BeadCalibration",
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
    "from_tigre",
    "grid_around_object",
    "open_scan",
    "plan",
    "read_line_integrals",
    "read_volume",
    "simulate",
    "solve",
    "write_volume",
]

# This makes pickles and tracebacks refer to the public package, and not to its private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
