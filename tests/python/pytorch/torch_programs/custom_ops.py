"""Ops that no back end knows, so that they always fall back."""

import torch


@torch.library.custom_op("torch_programs::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    return (x + x).clone(memory_format=torch.contiguous_format)


doubled.register_fake(lambda x: x.new_empty(x.shape))
doubled.register_autograd(lambda _, gradient: gradient * 2)


@torch.library.custom_op("torch_programs::bump", mutates_args=("x",))
def bump(x: torch.Tensor) -> None:
    x.add_(1)
