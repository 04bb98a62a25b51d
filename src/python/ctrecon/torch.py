"""A differentiable projector for PyTorch. Only this module needs PyTorch."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _projector
from ._errors import InputError
from ._geometry import Geometry, Grid
from ._options import ProjectorOptions

try:
    import torch
except ModuleNotFoundError as error:
    error.add_note("ctrecon.torch needs PyTorch; install it with: pip install torch")
    raise

__all__ = ["Projector"]


class _LinearMap(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Applies A or its adjoint over any leading dimensions.

    The backward pass of either is the other, so no tensor is saved for it."""

    @staticmethod
    def forward(
        context: Any, given: torch.Tensor, A: _projector.Projector, views: list[int], is_adjoint: bool
    ) -> torch.Tensor:
        context.derivative = (A, views, not is_adjoint)
        shapes = (A.grid.shape, _projector.projections_shape(A.geometry, views))
        input_shape, output_shape = shapes[::-1] if is_adjoint else shapes
        if given.shape[-3:] != input_shape:
            raise InputError(f"the tensor has the shape {tuple(given.shape)}, but it must end in {input_shape}")
        result = given.new_empty(given.shape[:-3] + output_shape)
        apply = A.adjoint if is_adjoint else A.forward
        for source, target in zip(given.reshape(-1, *input_shape), result.view(-1, *output_shape), strict=True):
            apply(source, target, views=views or None)
        return result

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        return _apply(gradients[0], *context.derivative), None, None, None


def _apply(given: torch.Tensor, A: _projector.Projector, views: list[int], is_adjoint: bool) -> torch.Tensor:
    result: torch.Tensor = _LinearMap.apply(given, A, views, is_adjoint)  # type: ignore[no-untyped-call, unused-ignore]
    return result


class Projector(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """`ctrecon.Projector` as a module without parameters, whose derivatives are its matched adjoint.

    Tensors may have leading batch dimensions, and results are float32. Unless `devices` is given, each call runs on
    the device of its tensor, and on that device's current stream.
    """

    def __init__(self, grid: Grid, geometry: Geometry, **options: Unpack[ProjectorOptions]) -> None:
        super().__init__()
        on_cpu = options.copy()
        on_cpu["devices"] = "cpu"
        _projector.Projector(grid, geometry, **on_cpu)  # checks the arguments, and allocates no buffers
        self.grid, self.geometry = grid, geometry
        self._options = options
        self._by_devices: dict[str, _projector.Projector] = {}

    def forward(self, volume: torch.Tensor, *, views: ArrayLike | None = None) -> torch.Tensor:
        """Projects (..., z, y, x) to (..., view, row, column)."""
        return self._call(volume, views, is_adjoint=False)

    def adjoint(self, projections: torch.Tensor, *, views: ArrayLike | None = None) -> torch.Tensor:
        """Backprojects (..., view, row, column) to (..., z, y, x)."""
        return self._call(projections, views, is_adjoint=True)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the projectors and their buffers, so that a saved model loads on a machine with other
        devices."""
        return self.__dict__ | {"_by_devices": {}}

    def _call(self, given: torch.Tensor, views: ArrayLike | None, is_adjoint: bool) -> torch.Tensor:
        if not isinstance(given, torch.Tensor) or given.is_complex():
            raise InputError("ctrecon.torch takes tensors of real numbers; ctrecon.Projector takes other arrays")
        devices = self._options.get("devices") or (str(given.device.index) if given.is_cuda else "cpu")
        if devices not in self._by_devices:
            options = self._options.copy()
            options["devices"] = devices
            self._by_devices[devices] = _projector.Projector(self.grid, self.geometry, **options)
        return _apply(given.float(), self._by_devices[devices], _projector.list_of_views(views), is_adjoint)
