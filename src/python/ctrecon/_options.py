"""The keyword arguments, for type checkers and editors. The C++ library reads them and holds their defaults."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Literal, Required, TypeAlias, TypedDict

from numpy.typing import ArrayLike

Path: TypeAlias = str | PathLike[str]
Beam: TypeAlias = Literal["cone", "parallel"]
Format: TypeAlias = Literal["text", "json"]
Outcome: TypeAlias = Literal["done", "already-done", "shard-done"]
Region: TypeAlias = tuple[slice, slice]  # rows, columns
ArrayRegion: TypeAlias = tuple[int | slice, int | slice, int | slice]
ProgressCallback: TypeAlias = Callable[[float], object]


class Placement(TypedDict, total=False):
    source_to_axis: float
    source_to_detector: float
    pixel_height: float
    center_column: float | None
    center_row: float
    roll: float
    beam: Beam
    feed: float
    axis_tilt: float
    detector_yaw: float
    detector_tilt: float
    detector_shape: Literal["flat", "cylinder"]


class CircularOrbit(Placement, total=False):
    level_angle: float
    rows: Required[int]
    columns: Required[int]
    pixel_width: Required[float]
    angles: Required[ArrayLike]


class FrameOptions(Placement, total=False):
    pixel_width: float
    start_angle: float
    angle_step: float
    arc: float
    reverse_angles: bool
    angles: Path | ArrayLike
    angle_lines: slice
    angle_column: int
    angle_units: Literal["deg", "rad"]
    find_axis: bool
    shifts: Path | ArrayLike
    find_motion: bool
    stack_step: float
    find_stack_step: bool

    transpose: bool
    flip_rows: bool
    flip_columns: bool
    crop: Region | slice
    bin_columns: int
    bin_rows: int
    views: slice
    dropped_views: Sequence[int]
    keep_bad_views: bool
    host_memory: int | str

    values: Literal["counts", "transmission", "line-integrals"]
    flats: Path | ArrayLike
    darks: Path | ArrayLike
    open_beam: float
    find_open_beam: bool
    open_beam_region: Region | slice
    interpolate_flats: bool
    drift: bool
    auto: bool
    outliers: float
    find_outliers: bool
    scatter: tuple[float, float]
    rings: int
    find_rings: bool
    paganin: float
    energy: float
    propagation: float
    beam_hardening: Sequence[float]
    find_beam_hardening: bool
    metal: float
    find_metal: bool


class ScanOptions(FrameOptions, total=False):
    geometry: Path
    image_keys: Path
    sinograms: bool
    raw: str
    sub_scan: int


class Output(TypedDict, total=False):
    overwrite: bool
    sync: bool
    strict: bool


class VolumeOutput(Output, total=False):
    type: Literal["float32", "uint16", "uint8"]
    window: tuple[float | str, float | str]
    zarr_version: Literal["0.4", "0.5"]
    compress: bool
    preview: Path
    preview_window: tuple[float | str, float | str]


class ConvertScanOptions(Output, total=False):
    host_memory: int | str


class ResumableOutput(VolumeOutput, total=False):
    resume: bool
    shard: tuple[int, int] | str  # index and count, or "auto"


class ConvertVolumeOptions(ResumableOutput, total=False):
    region: tuple[slice, slice, slice]  # z, y, x
    bin: int
    host_memory: int | str
    on_progress: ProgressCallback


class DeviceOptions(TypedDict, total=False):
    precision: Literal["fast", "exact"]
    devices: str
    host_memory: int | str


class FdkOptions(DeviceOptions, total=False):
    filter: Literal["ram-lak", "shepp-logan", "cosine", "hamming", "hann"]
    cutoff: float
    mask: Literal["fov", "none", "cylinder"]
    extend_rows: bool
    hounsfield: float
    limited_angle: bool
    filter_gains: Sequence[float]
    on_progress: ProgressCallback


class FdkFileOptions(FdkOptions, ResumableOutput, total=False):
    pass


class ResidentOptions(ScanOptions, FdkOptions, total=False):
    pass


class PlanOptions(FdkOptions, total=False):
    machine: Path
    format: Format


class ProjectorOptions(DeviceOptions, total=False):
    model: Literal["interpolated", "siddon", "footprint"]


class ProjectOptions(ProjectorOptions, total=False):
    on_progress: ProgressCallback


class ProjectFileOptions(ProjectOptions, Output, total=False):
    pass


class BackprojectOptions(ProjectOptions, total=False):
    unmatched: bool


class BackprojectFileOptions(BackprojectOptions, VolumeOutput, total=False):
    pass


class SweepOptions(FdkOptions, Output, total=False):
    preview_window: tuple[float | str, float | str]


class SimulateOptions(TypedDict, total=False):
    photons: float
    noise: bool
    seed: int
    on_progress: ProgressCallback


class SimulateFileOptions(SimulateOptions, Output, total=False):
    pass


class CallOptions(TypedDict, total=False):
    views: ArrayLike | None
    accumulate: bool
    on_progress: ProgressCallback | None


class MethodOptions(TypedDict, total=False):
    method: Literal["sirt", "os-sart", "cgls", "fista-tv", "pwls"]
    iterations: int
    non_negative: bool
    subsets: int
    tv_weight: float
    smoothness: float
    lower_bound: float
    upper_bound: float
    on_iteration: Callable[[int, float], object]


class IterateOptions(MethodOptions, ProjectOptions, total=False):
    start: Literal["zero", "fdk", "auto"]
    mask: Literal["fov", "none", "cylinder"]
    hounsfield: float
    surroundings: bool


class IterateFileOptions(IterateOptions, VolumeOutput, total=False):
    resume: bool
    checkpoint_seconds: float


class AnyPlanOptions(PlanOptions, MethodOptions, total=False):
    model: Literal["interpolated", "siddon", "footprint"]
    start: Literal["zero", "fdk", "auto"]
    surroundings: bool


class SolverOptions(MethodOptions, total=False):
    weights: Any
    support: Any
    proximal_step: Callable[[Any, float], Any]
    on_volume: Callable[[int, Any], object]
    on_progress: ProgressCallback
