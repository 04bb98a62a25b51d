"""Differentiable operators for PyTorch. Only this module needs PyTorch."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _fdk, _projector
from ._errors import InputError
from ._geometry import Geometry
from ._grid import Grid
from ._linear_map import LinearMap, Transposed
from ._options import FdkOptions, ProjectorOptions

try:
    import torch
except ModuleNotFoundError as error:
    error.add_note("ctrecon.torch needs PyTorch; install it with: pip install torch")
    raise

from ._autograd import OperatorsByDevice, apply_linear_map

__all__ = ["Fdk", "Projector"]


class _Transposed(torch.nn.Module, Transposed):  # type: ignore[misc, unused-ignore]
    """The transpose of a module, which is a module too."""

    forward = Transposed.forward

    def __init__(self, original: LinearMap) -> None:
        super().__init__()  # type: ignore[call-arg, unused-ignore]
        self._original = original


class _Module(torch.nn.Module, LinearMap):  # type: ignore[misc, unused-ignore]
    """An operator of the package as a module without parameters."""

    _operator_class: type[_fdk.Fdk] | type[_projector.Projector]

    def __init__(self, grid: Grid, geometry: Geometry, options: dict[str, Any], keep_dtype: bool) -> None:
        super().__init__()
        self.grid, self.geometry, self.keep_dtype = grid, geometry, keep_dtype
        self._options = options
        self._open()
        self._operators.on("cpu")  # checks the arguments, and allocates no buffers

    def _open(self) -> None:
        self._operators = OperatorsByDevice(self._operator_class, self.grid, self.geometry, self._options)
        # torch.compile reads these plain values, and so need not look into the geometry or the operators.
        self._key = self._operators.new_key()
        self._volume_shape, self._scan_shape = self.grid.shape, self.geometry.shape

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the operators and their buffers, so that a saved model loads on a machine with other
        devices."""
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call, unused-ignore]
        return state | {"_operators": None, "_key": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A model that version 0.1.0 saved has no keep_dtype.
        super().__setstate__({"keep_dtype": False} | state)  # type: ignore[no-untyped-call, unused-ignore]
        self._open()

    @property
    def T(self) -> LinearMap:
        """The transpose, as a module."""
        return _Transposed(self)

    def _array_from(self, values: NDArray[np.float32]) -> torch.Tensor:
        return torch.from_numpy(values).to("cuda" if torch.cuda.is_available() else "cpu")

    def _call(
        self, given: torch.Tensor, views: ArrayLike | None, *, takes_scan: bool, is_adjoint: bool
    ) -> torch.Tensor:
        if not isinstance(given, torch.Tensor) or given.is_complex():
            raise InputError(
                "ctrecon.torch takes tensors of real numbers; ctrecon.Projector and ctrecon.Fdk take other arrays"
            )
        indices = None if views is None else _tensor_of_views(views)
        scan_shape = self._scan_shape if indices is None else (len(indices), *self._scan_shape[1:])
        taken, made = (scan_shape, self._volume_shape) if takes_scan else (self._volume_shape, scan_shape)
        if given.shape[-len(taken) :] != taken:
            raise InputError(f"the tensor has the shape {tuple(given.shape)}, but it must end in {taken}")
        result: torch.Tensor = apply_linear_map(given.float(), indices, self._key, is_adjoint, made)
        return result.to(given.dtype) if self.keep_dtype and given.is_floating_point() else result


def _tensor_of_views(views: Any) -> torch.Tensor:
    # The copy keeps the backward pass right if the caller changes the indices before it.
    indices = views.clone() if isinstance(views, torch.Tensor) else torch.tensor(_listed(views), device="cpu")
    if indices.ndim != 1 or len(indices) == 0:
        raise InputError(_projector.WRONG_VIEWS)
    return indices


def _listed(views: Any) -> Any:
    """Returns the indices in a form that torch.tensor takes, also under torch.compile."""
    if isinstance(views, np.ndarray):
        return views.copy()  # PyTorch takes no negative strides
    return list(views) if isinstance(views, (range, tuple, list)) else _projector.list_of_views(views)


class Projector(_Module):
    """`ctrecon.Projector` as a module without parameters, whose derivatives are its matched adjoint.

    Tensors may have batch dimensions before their own. All sums are float32, and so are the results, unless
    `keep_dtype` converts them to the type of the input. Unless `devices` is given, each call runs on the device of
    its tensor, and on that device's current stream."""

    _operator_class = _projector.Projector

    def __init__(
        self, grid: Grid, geometry: Geometry, *, keep_dtype: bool = False, **options: Unpack[ProjectorOptions]
    ) -> None:
        super().__init__(grid, geometry, dict(options), keep_dtype)

    @property
    def domain_shape(self) -> tuple[int, ...]:
        return self._volume_shape

    @property
    def range_shape(self) -> tuple[int, ...]:
        return self._scan_shape

    def forward(self, volume: torch.Tensor, *, views: ArrayLike | None = None) -> torch.Tensor:
        """Projects (..., z, y, x) to (..., view, row, column), or (..., y, x) to (..., view, column)."""
        return self._call(volume, views, takes_scan=False, is_adjoint=False)

    def adjoint(self, projections: torch.Tensor, *, views: ArrayLike | None = None) -> torch.Tensor:
        """Backprojects with exactly the weights of `forward`."""
        return self._call(projections, views, takes_scan=True, is_adjoint=True)


class Fdk(_Module):
    """`ctrecon.Fdk` in its linear form, as a module without parameters whose derivatives are its true adjoint.

    It takes the options of `ctrecon.fdk`, but it neither extends rows nor gives Hounsfield units, and `precision`
    is "exact" by default. Tensors, devices and `keep_dtype` are as in `Projector`. A call waits for its result."""

    _operator_class = _fdk.Fdk

    def __init__(
        self, geometry: Geometry, grid: Grid, *, keep_dtype: bool = False, **options: Unpack[FdkOptions]
    ) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("extend_rows") or "hounsfield" in given:
            raise InputError(
                "ctrecon.torch.Fdk is linear, so it takes neither extend_rows=True nor hounsfield; ctrecon.Fdk "
                "takes both, but has no gradients"
            )
        if isinstance(gains := given.get("filter_gains"), torch.Tensor):
            if gains.requires_grad:
                raise InputError(
                    "filter_gains is fixed, and would get no gradient; detach it, or filter the rows with "
                    "torch.fft before Fdk"
                )
            given["filter_gains"] = gains.tolist()
        super().__init__(grid, geometry, {"precision": "exact", "extend_rows": False} | given, keep_dtype)

    @property
    def domain_shape(self) -> tuple[int, ...]:
        return self._scan_shape

    @property
    def range_shape(self) -> tuple[int, ...]:
        return self._volume_shape

    def forward(self, line_integrals: torch.Tensor) -> torch.Tensor:
        """Reconstructs (..., z, y, x) from (..., view, row, column), or (..., y, x) from (..., view, column)."""
        if isinstance(line_integrals, torch.Tensor) and not line_integrals.is_floating_point():
            raise InputError("line_integrals must hold real line integrals; for counts, give -log(counts / flat)")
        return self._call(line_integrals, None, takes_scan=True, is_adjoint=False)

    def adjoint(self, volume: torch.Tensor) -> torch.Tensor:
        """Applies the transpose of `forward`."""
        return self._call(volume, None, takes_scan=False, is_adjoint=True)
