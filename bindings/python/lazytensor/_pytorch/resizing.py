"""Keeps resizing whole in a compiled graph, where PyTorch would make 8 or 16 gathers of it."""

from typing import Any

import torch
from torch import Tensor
from torch._dispatch.python import no_python_dispatcher
from torch.nn.functional import interpolate

# The other modes run as fast when they are taken apart.
_OPS = {
    "bicubic": torch.ops.aten.upsample_bicubic2d.default,
    "trilinear": torch.ops.aten.upsample_trilinear3d.default,
}


def resize(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Stands in for `interpolate`, which still checks the arguments and finds the shape."""
    options = align_corners, recompute_scale_factor, antialias
    result = interpolate(input, size, scale_factor, mode, *options)
    if mode not in _OPS or antialias:
        return result
    given = None if recompute_scale_factor else scale_factor
    scales = given if isinstance(given, tuple | list) else [given] * (input.ndim - 2)
    is_plain = (
        input.is_floating_point()
        and result.dtype == input.dtype
        and all(isinstance(scale, int | float | None) for scale in scales)
    )
    # PyTorch can trace the backward ops only for fixed sizes.
    is_fixed = all(isinstance(extent, int) for extent in (*input.shape, *result.shape))
    if not is_plain or (result.requires_grad and not is_fixed):
        return result
    with no_python_dispatcher():  # which has the decompositions
        return _OPS[mode](input, result.shape[2:], bool(align_corners), *scales)
