"""Moves test inputs to the device as they lie, and compares what comes back with the CPU's."""

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_map_only

from lazytensor import metrics

# 16-bit floats are rounded at other points than on the CPU, so by a few units of their last place.
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2}


class Differs(AssertionError):
    """The device gave something else than the CPU, and said nothing."""


class Refused(Exception):
    """The device raised where the CPU did not."""


def moved(values, device):
    """Copies with the same strides, offsets and aliasing, in copies of the whole storages."""
    storages = {}

    def move(value):
        if not isinstance(value, torch.Tensor):
            is_cpu = isinstance(value, str | torch.device) and str(value) == "cpu"
            return device if is_cpu else value
        if value.layout != torch.strided:
            return value.to(device, copy=True)
        key = value.untyped_storage()._cdata, value.dtype
        if key not in storages:
            count = value.untyped_storage().nbytes() // value.itemsize
            storages[key] = value.detach().as_strided((count,), (1,), 0).to(device, copy=True)
        copy = storages[key].as_strided(value.shape, value.stride(), value.storage_offset())
        return copy.detach().requires_grad_(value.requires_grad)

    return tree_map(move, values)


def relaid(arguments, lay):
    def change(x):
        if x.layout != torch.strided or x.ndim == 0:
            return x
        return lay(x).copy_(x.detach()).requires_grad_(x.requires_grad)

    return tree_map_only(torch.Tensor, change, arguments)


def with_gaps(x):
    return x.new_zeros(*x.shape, 2)[..., 1]


def reordered(x):
    """Channels last, or for fewer axes the reverse order."""
    order = [0, *range(2, x.ndim), 1] if x.ndim > 3 else range(x.ndim)[::-1]
    return torch.empty_permuted(x.shape, list(order), dtype=x.dtype)


def gradients_of(results, arguments):
    inputs = [x for x in tree_leaves(arguments) if getattr(x, "requires_grad", False)]
    outputs = [y for y in tree_leaves(results) if getattr(y, "requires_grad", False)]
    seeds = [torch.arange(y.numel()).cos().view(y.shape).to(y) for y in outputs]
    return torch.autograd.grad(outputs, inputs, seeds, allow_unused=True) if outputs else ()


def attempt(function):
    try:
        return function()
    except Exception as error:
        return error


def significant_strides(x):
    """The stride of an axis with one element, or of an empty tensor, places no element."""
    return [x.stride(axis) for axis in range(x.ndim) if x.size(axis) > 1 and x.numel()]


def is_close(actual, expected):
    is_exact = not (expected.is_floating_point() or expected.is_complex())
    tolerance = 0 if is_exact else TOLERANCES.get(expected.dtype, 1e-4)
    scale = 1
    if expected.dtype in TOLERANCES and expected.numel():
        scale = max(scale, expected.nan_to_num(0, 0, 0).abs().max().item())
    return torch.allclose(actual, expected, tolerance, tolerance * scale, equal_nan=True)


def check_values(actual, expected, find_exact):
    """A 16-bit result may differ from the CPU's if it is about as near to the exact one."""
    actual, expected = attempt(actual.detach().cpu), expected.detach()
    if isinstance(actual, Exception):
        raise Refused(actual)
    if is_close(actual, expected):
        return
    if expected.dtype in TOLERANCES and find_exact:
        exact = find_exact()
        if (actual - exact).abs().max() <= 2 * (expected - exact).abs().max():
            return
    raise Differs(f"values: {actual.flatten()[:8]}, not {expected.flatten()[:8]}")


def check_same(actual, expected, values=True, strides=True, find_exact=None):
    """`find_exact` gives the results as computed in float32."""
    (ours, structure), (theirs, expected_structure) = tree_flatten(actual), tree_flatten(expected)
    if structure != expected_structure:
        raise Differs(f"structure: {structure}, not {expected_structure}")
    for i, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        if not isinstance(a, torch.Tensor) or not isinstance(b, torch.Tensor):
            if type(a) is not type(b) or (values and a != b and a == a):
                raise Differs(f"result {i}: {a}, not {b}")
            continue
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            raise Differs(f"result {i}: {a.dtype} {a.shape}, not {b.dtype} {b.shape}")
        if strides and significant_strides(a) != significant_strides(b):
            raise Differs(
                f"strides of result {i}, {tuple(a.shape)}: {a.stride()}, not {b.stride()}"
            )
        if values:
            check_values(a, b, find_exact and (lambda i=i: tree_leaves(find_exact())[i]))


def report(name, faults):
    """Prints and returns what became of an op or a module since the counters were cleared."""
    kinds, fallbacks = {type(fault) for fault, _ in faults}, metrics.executed_fallback_ops()
    verdict = "falls back" if fallbacks else "lowered"
    verdict = "differs" if Differs in kinds else "refused" if kinds else verdict
    print(f"{name}: {verdict}", *fallbacks, flush=True)
    for fault, sample in faults:
        print(" ", " ".join(str(fault).split())[:200], "|", sample[:300])
    return verdict
