"""Registers the package's linear maps with PyTorch's autograd, with torch.func and with torch.compile.

The compiler can pass only tensors and plain values to an operation. A call therefore names its operator by a key,
and gives the shape of one item of its result. The key is a tensor, so that modules of the same shapes share a
compiled graph."""

import secrets
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ._errors import InputError
from ._fdk import Fdk
from ._geometry import Geometry
from ._grid import Grid


class OperatorsByDevice:
    """Builds an operator for each device on which a module is called, and keeps it."""

    def __init__(
        self, build: Callable[..., Any], grid: Grid, geometry: Geometry, options: Mapping[str, Any]
    ) -> None:
        self._build, self._arguments = build, {"grid": grid, "geometry": geometry, **options}
        self._operators: dict[str, Any] = {}

    def new_key(self) -> torch.Tensor:
        """Returns a key that keeps these operators alive, also for a backward pass that outlives its module."""
        number = secrets.randbits(62)
        _by_key[number] = self
        with torch.inference_mode(False):
            key = torch.tensor(number, device="cpu")
        vars(key)["operators"] = self
        return key

    def on(self, devices: str) -> Any:
        if devices not in self._operators:
            self._operators[devices] = self._build(**self._arguments | {"devices": devices})
        return self._operators[devices]

    def for_tensor(self, tensor: torch.Tensor) -> Any:
        return self.on(self._arguments.get("devices") or (str(tensor.device.index) if tensor.is_cuda else "cpu"))


_by_key: weakref.WeakValueDictionary[int, OperatorsByDevice] = weakref.WeakValueDictionary()


def _operators_of(key: torch.Tensor) -> OperatorsByDevice:
    if (operators := _by_key.get(int(key))) is None:
        raise InputError(
            "this graph was exported with a ctrecon.torch module that no longer exists; save models that have such "
            "modules with torch.save"
        )
    return operators


def _compute(
    given: torch.Tensor, views: torch.Tensor | None, key: torch.Tensor, is_adjoint: bool, shape: Sequence[int]
) -> torch.Tensor:
    operator = _operators_of(key).for_tensor(given)
    options = {} if views is None else {"views": views}
    result: torch.Tensor = (operator.adjoint if is_adjoint else operator.forward)(given.detach(), **options)
    if isinstance(operator, Fdk) and not is_adjoint:
        # FDK repairs samples that are not finite, which would hide a network that has diverged. Zero times such a
        # sample is NaN, so this spoils its item's result.
        result += (0 * given.detach()).sum(tuple(range(-len(shape), 0)), keepdim=True)
    return result


def _empty_result(
    given: torch.Tensor, views: torch.Tensor | None, key: torch.Tensor, is_adjoint: bool, shape: Sequence[int]
) -> torch.Tensor:
    return given.new_empty((*given.shape[: -len(shape)], *shape))


# The work runs on streams of the library's own, which a CUDA graph must not capture. Older versions of PyTorch have
# no tag that says so.
_TAGS = tuple(getattr(torch.Tag, name) for name in ("cudagraph_unsafe",) if hasattr(torch.Tag, name))
_SCHEMA = "(Tensor given, Tensor? views, Tensor key, bool is_adjoint, SymInt[] shape) -> Tensor"
torch.library.define("ctrecon::linear_map", _SCHEMA, tags=_TAGS)
torch.library.impl("ctrecon::linear_map", "default", _compute)
torch.library.register_fake("ctrecon::linear_map", _empty_result)


class _LinearMap(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """A linear map is its own derivative, and its adjoint is the backward pass, so neither saves the input."""

    @staticmethod
    def forward(*inputs: Any) -> Any:
        return torch.ops.ctrecon.linear_map(*inputs)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        given, views, context.key, context.is_adjoint, context.made = inputs
        context.taken = tuple(given.shape[-len(context.made) :])
        context.views = views

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[Any, ...]:
        gradient = apply_linear_map(gradients[0], context.views, context.key, not context.is_adjoint, context.taken)
        return gradient, None, None, None, None

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Any:
        return apply_linear_map(tangents[0], context.views, context.key, context.is_adjoint, context.made)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *inputs: Any) -> tuple[torch.Tensor, int]:
        given, views, *others = inputs
        if in_dims[1] is None:
            return apply_linear_map(given.movedim(in_dims[0], 0), views, *others), 0
        # Items with different views cannot share a call.
        items = [given] * info.batch_size if in_dims[0] is None else given.unbind(in_dims[0])
        pairs = zip(items, views.unbind(in_dims[1]), strict=True)
        return torch.stack([apply_linear_map(item, own, *others) for item, own in pairs]), 0


def apply_linear_map(
    given: torch.Tensor, views: torch.Tensor | None, key: torch.Tensor, is_adjoint: bool, shape: tuple[int, ...]
) -> Any:
    """Applies the operator with this key, or its adjoint, to a float32 tensor with any batch dimensions."""
    return _LinearMap.apply(given, views, key, is_adjoint, shape)  # type: ignore[no-untyped-call, unused-ignore]


# The compiler's front end refuses a function with a jvp of its own, but its back end can trace one.
torch.compiler.allow_in_graph(apply_linear_map)  # type: ignore[no-untyped-call, unused-ignore]
