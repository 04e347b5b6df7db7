"""Runs a program, and notes all that a user could see of it."""

import traceback
from dataclasses import dataclass, field

import torch

from .builder import overlaps_itself, storage_of
from .program import CALLS, Data, small_integers

# Exact values differ by a quarter or more, and rounding errors stay far below this.
TOLERANCE = 0.01
RELATIVE_TOLERANCE = 1e-4


@dataclass
class Observation:
    """`facts` are keyed by call, subject and aspect. An error ends them."""

    facts: dict = field(default_factory=dict)
    error: str | None = None


def agree(a, b):
    if not (isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor)):
        return type(a) is type(b) and a == b
    if (a.shape, a.dtype) != (b.shape, b.dtype):
        return False
    if torch.equal(a, b):
        return True
    a, b = a.to(torch.complex128), b.to(torch.complex128)
    return bool((a - b).abs().max() <= TOLERANCE + RELATIVE_TOLERANCE * b.abs().max())


def _layout(tensor, tensors):
    """Leaves out what has no meaning: the strides of axes of one, and where nothing lies."""
    layout = {"type": (tensor.dtype, tuple(tensor.shape), tensor.requires_grad)}
    if tensor.numel():
        axes = zip(tensor.shape, tensor.stride(), strict=True)
        layout["strides"] = tuple(stride if extent > 1 else None for extent, stride in axes)
        layout["offset"] = tensor.storage_offset()
        layout["aliases"] = [
            name for name, x in tensors.items() if x.numel() and storage_of(x) == storage_of(tensor)
        ]
    return layout


def _gradients(results, leaves):
    """A leaf that does not matter has no gradient in eager, and may have zeros when compiled."""
    results = [result for result in results if result.requires_grad]
    if not results or not leaves:
        return []
    seeds = [small_integers(i, x.shape, x.dtype).to(x.device) for i, x in enumerate(results)]
    return torch.autograd.grad(results, leaves, seeds, materialize_grads=True)


def _named(kind, tensors):
    return {f"{kind} {number}": tensor for number, tensor in enumerate(tensors)}


def _read(tensors, device):
    if device == "lt":
        import lazytensor.torch

        lazytensor.torch.sync()
    return {name: x.detach().to("cpu", copy=True).resolve_conj() for name, x in tensors.items()}


def _facts_of_call(inputs, f, call, device):
    data = Data(call, device)
    arguments = inputs(data)
    results = f(*arguments)
    tensors = _named("result", results) | _named("storage", data.bases)
    # An argument is read through its storage, unless it has one of its own.
    storages = set(map(storage_of, data.bases))
    named_arguments = _named("argument", arguments)
    own = {name: x for name, x in named_arguments.items() if storage_of(x) not in storages}
    everything = tensors | named_arguments
    layouts = {name: _layout(tensor, everything) for name, tensor in everything.items()}

    gradients = _named("gradient", _gradients(results, data.leaves))
    for name, values in _read(tensors | own | gradients, device).items():
        yield name, "values", values
    for name, layout in layouts.items():
        for aspect, fact in layout.items():
            yield name, aspect, fact
    if results and not overlaps_itself(results[call % len(results)]):
        results[call % len(results)].detach().fill_(5)
        for name, values in _read(tensors | own, device).items():
            yield name, f"values after filling result {call % len(results)}", values


def observe(inputs, f, device="cpu", calls=range(CALLS)):
    seen = Observation()
    try:
        for call in calls:
            for subject, aspect, fact in _facts_of_call(inputs, f, call, device):
                seen.facts[call, subject, aspect] = fact
    except Exception as error:
        lines = "".join(traceback.format_exception_only(error)).strip().splitlines()
        seen.error = f"call {call} raises {' '.join(lines[:3])[:400]}"
    return seen
