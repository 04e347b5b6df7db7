"""Each op of the table in PyTorch, with the op's C arguments, or the reason that it has none."""

import linalg_cases
import torch
from torch.nn import functional

# Their results are not floats, or do not depend on the value of a float.
CONSTANT = """empty zeros ones empty_like zeros_like ones_like arange arange_f64 eye equal not_equal
less less_equal greater greater_equal logical_and logical_or logical_xor logical_not isnan isinf
isfinite signbit bitwise_and bitwise_or bitwise_xor bitwise_invert bitwise_left_shift
bitwise_right_shift argmax argmin all any count_nonzero argsort searchsorted isin nonzero
argmax_pool random_uniform random_normal random_integers random_bernoulli random_permutation bitcast
linalg_matrix_rank"""
# A gradient through them is an error.
REFUSED = "linalg_eig linalg_eigvals"
WITHOUT_GRADIENT = {*CONSTANT.split(), *REFUSED.split()}

SAME_NAME = """sqrt rsqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh
asinh acosh atanh reciprocal floor ceil trunc positive negative abs square erf erfc logaddexp real
imag complex relu tril triu reshape swapaxes moveaxis broadcast_to select diagonal tile matmul"""
PAIRED = "add subtract multiply divide remainder fmod pow maximum minimum atan2 hypot copysign"


def as_tensor(value):
    return value if torch.is_tensor(value) else torch.tensor(value, dtype=torch.float64)


def paired(function):
    return lambda a, b: function(as_tensor(a), as_tensor(b))


def nextafter(a, b):
    """PyTorch 2.11 has no derivative for it."""
    return torch.nextafter(a.detach(), b.detach()) + (a - a.detach()) * (a != b)


def clip(x, low, high):
    """At a bound it is as the `clamp` of PyTorch 2.16, whose gradient there 2.11 does not have."""
    if not (torch.is_tensor(low) or torch.is_tensor(high)):
        return x if low is high is None else torch.where(x <= low, low, x.where(x < high, high))
    shared = x if low is None else torch.maximum(x, low)
    shared = shared if high is None else torch.minimum(shared, high)
    if low is None or high is None:
        return shared
    return torch.where(low == high, torch.where(x < low, low, x.where(x <= high, high)), shared)


def flat(function):
    """A step function, for which PyTorch has no derivative."""
    return lambda *xs: function(*(as_tensor(x).detach() for x in xs))


def reducing(function, *names):
    def reference(x, axes, keepdims, *rest):
        if axes == ():
            x, axes, keepdims = x[None], (0,), False
        axes = tuple(range(x.ndim)) if axes is None else axes
        return function(x, dim=axes, keepdim=keepdims, **dict(zip(names, rest, strict=True)))

    return reference


def prod(x, dim, keepdim):
    for axis in dim:
        x = x.prod(axis, keepdim=True)
    return x if keepdim else x.squeeze(dim)


def running(function, initial):
    def reference(x, axis, includes_initial):
        edge = torch.full_like(x.sum(axis, keepdim=True), initial)
        return function(torch.cat([edge, x], axis) if includes_initial else x, axis)

    return reference


def flattening(function):
    return lambda x, other, axis: function(x.flatten() if axis is None else x, other, axis or 0)


def take(x, indices, axis):
    return x[(slice(None),) * (axis % x.ndim) + (indices,)]


def places(x, index):
    """NumPy decides what is picked, as PyTorch has no negative steps."""
    return torch.tensor(torch.arange(x.numel()).reshape(x.shape).numpy()[index].copy())


def replaced(x, where, values):
    """Only the last write to an element has a gradient. PyTorch gives it to all of them."""
    last = {place: number for number, place in enumerate(where.flatten().tolist())}
    chosen = values.broadcast_to(where.shape).flatten()[list(last.values())].to(x.dtype)
    return x.flatten().index_put((torch.tensor(list(last), dtype=int),), chosen).view(x.shape)


def put(x, index, values, accumulate=False):
    where = places(x, index)
    if not accumulate:
        return replaced(x, where, as_tensor(values))
    return x.flatten().index_add(0, where.flatten(), values.flatten()).view(x.shape)


def scatter(x, indices, values, axis):
    return replaced(x, places(x, ...).gather(axis, indices), values)


def scatter_reduce(x, indices, values, axis, combine):
    names = {"add": "sum", "multiply": "prod", "maximum": "amax", "minimum": "amin"}
    return x.scatter_reduce(axis, indices, values, names[combine])


def pad(x, widths, mode, value):
    pairs = [width for i in range(len(widths) - 2, -1, -2) for width in widths[i : i + 2]]
    if value is None:
        return functional.pad(x, pairs, mode)
    return functional.pad(x - value, pairs) + value


def sliced(x, axis, start, stop, step):
    return take(x, torch.tensor(range(x.shape[axis])[start:stop:step], dtype=int), axis)


def expand_dims(x, axes):
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def linspace(start, stop, count, endpoint, _):
    steps = torch.arange(count, dtype=torch.float64) / max(count - endpoint, 1)
    return start + (stop - start) * steps


def unique(x):
    """A distinct element is the first of those that are equal to it."""
    values = x.detach().flatten().tolist()
    first = [values.index(value) for value in set(values)]
    return x.flatten()[sorted(first, key=lambda i: (values[i].real, values[i].imag))]


def topk(x, k, axis, largest):
    return x.sort(dim=axis, descending=largest, stable=True).values.narrow(axis, 0, k)


def rotary_embedding(x, positions, frequencies, interleaved):
    n, angles = len(frequencies), positions[..., None] * frequencies
    halves = (
        [slice(0, 2 * n, 2), slice(1, 2 * n, 2)] if interleaved else [slice(n), slice(n, 2 * n)]
    )
    a, b, result = x[..., halves[0]], x[..., halves[1]], x.clone()
    result[..., halves[0]] = a * angles.cos() - b * angles.sin()
    result[..., halves[1]] = a * angles.sin() + b * angles.cos()
    return result


def transform(name):
    def reference(x, sizes, axes, norm):
        return getattr(torch.fft, name)(x, sizes, axes, norm) if x.numel() else None

    return reference


def batch_norm(x, mean, variance, weight, bias, eps):
    """PyTorch's own has no gradient for the statistics."""
    if mean is None:
        return functional.batch_norm(x, None, None, weight, bias, True, eps=eps)
    return ((x.movedim(1, -1) - mean) / (variance + eps).sqrt() * weight + bias).movedim(-1, 1)


REFERENCES = {
    **{name: getattr(torch, name) for name in SAME_NAME.split()},
    **{name: paired(getattr(torch, name)) for name in PAIRED.split()},
    "nextafter": paired(nextafter),
    **{name: transform(name) for name in ("fftn", "ifftn", "rfftn", "irfftn")},
    **{f"unique_{name}": unique for name in ("values", "counts", "inverse", "all")},
    "round": flat(lambda x: x),
    "floor_divide": flat(torch.floor_divide),
    "trunc_divide": paired(lambda a, b: torch.div(a, b, rounding_mode="trunc")),
    "sign": torch.sgn,
    "conj": lambda x: x.conj().resolve_conj(),
    "clip": clip,
    "where": lambda condition, a, b: torch.where(condition != 0, a, b),
    "full": lambda shape, value, _: as_tensor(value).expand(shape),
    "full_like": lambda x, value, _: as_tensor(value).expand(x.shape),
    "linspace": linspace,
    "meshgrid": lambda vectors, xy: torch.meshgrid(*vectors, indexing="xy" if xy else "ij"),
    "copy": torch.clone,
    "stop_gradient": torch.detach,
    "astype": lambda x, dtype: (x if dtype.kind == "c" else x.real).to(getattr(torch, dtype.name)),
    "assign": lambda x, values: x.clone().copy_(as_tensor(values)),
    "view": torch.reshape,
    "permute_dims": torch.permute,
    "matrix_transpose": lambda x: x.mT,
    "broadcast_arrays": lambda xs: torch.broadcast_tensors(*xs),
    "expand_dims": expand_dims,
    "squeeze": lambda x, axes: x.squeeze() if axes is None else x.squeeze(axes),
    "flip": lambda x, axes: x.flip(axes or tuple(range(x.ndim))),
    "slice": sliced,
    "unstack": torch.unbind,
    "unfold": torch.Tensor.unfold,
    "as_strided": torch.as_strided,
    "concat": lambda xs, axis: torch.cat(
        [x.flatten() if axis is None else x for x in xs], axis or 0
    ),
    "stack": torch.stack,
    "roll": lambda x, shifts, axes: x.roll(shifts * (len(axes or [0]) // len(shifts)), axes or ()),
    "repeat": torch.repeat_interleave,
    "pad": pad,
    "index": lambda x, index: x.flatten()[places(x, index)],
    "index_assign": put,
    "index_put": put,
    "take": flattening(take),
    "take_along_axis": lambda x, indices, axis: x.take_along_dim(indices % x.shape[axis], axis),
    "gather": lambda x, indices, axis: x.gather(axis, indices % x.shape[axis]),
    "scatter": scatter,
    "scatter_add": lambda x, indices, values, axis: x.scatter_add(axis, indices, values),
    "scatter_reduce": scatter_reduce,
    "dynamic_slice": lambda x, start, length, axis: x.narrow(axis, int(start), length),
    "dynamic_update": lambda x, values, start, axis: x.index_copy(
        axis, start + torch.arange(values.shape[axis]), values
    ),
    "embedding": lambda weight, indices: weight[indices],
    "sum": reducing(torch.sum),
    "prod": reducing(prod),
    "mean": reducing(torch.mean),
    "var": reducing(torch.var, "correction"),
    "std": reducing(torch.std, "correction"),
    "max": reducing(torch.amax),
    "min": reducing(torch.amin),
    "logsumexp": reducing(torch.logsumexp),
    "cumulative_sum": running(torch.cumsum, 0),
    "cumulative_prod": running(torch.cumprod, 1),
    "cumulative_max": lambda x, axis: x.cummax(axis).values,
    "cumulative_min": lambda x, axis: x.cummin(axis).values,
    "diff": lambda x, axis, order, *ends: torch.diff(x, order, axis, *ends),
    "sort": lambda x, axis, descending: topk(x, x.shape[axis], axis, descending),
    "topk": topk,
    "vecdot": lambda a, b, axis: torch.linalg.vecdot(a, b, dim=axis),
    "tensordot": lambda a, b, *axes: torch.tensordot(a, b, [list(each) for each in axes]),
    "einsum": torch.einsum,
    "linear": functional.linear,
    "batch_norm": batch_norm,
    "hardsigmoid": lambda x: functional.hardtanh(x + 3, 0, 6) / 6,  # Its own has a float32 sixth.
    "rotary_embedding": rotary_embedding,
    "linalg_cross": lambda a, b, axis: torch.linalg.cross(*torch.broadcast_tensors(a, b), dim=axis),
    "linalg_trace": lambda x, offset: x.diagonal(offset, -2, -1).sum(-1),
    "linalg_vector_norm": lambda x, order, axes, keepdims: reducing(
        torch.linalg.vector_norm, "ord"
    )(x, axes, keepdims, order),
    "linalg_matrix_norm": lambda x, kind, keepdims: torch.linalg.matrix_norm(
        x, linalg_cases.ORDERS[kind], keepdim=keepdims
    ),
    "linalg_solve": lambda a, b: torch.linalg.solve(
        a,
        b
        if b.ndim == 1
        else b.expand(*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]),
    ),
    "linalg_cholesky": lambda x, upper: torch.linalg.cholesky(x, upper=upper),
    "linalg_qr": lambda x, complete: (
        None if complete and x.shape[-2] > x.shape[-1] else torch.linalg.qr(x)
    ),
    "linalg_pinv": lambda x, rtol: torch.linalg.pinv(x, rtol=rtol),
    **{
        f"linalg_{name}": getattr(torch.linalg, name)
        for name in ("matrix_power", "inv", "det", "slogdet", "eigh", "eigvalsh", "svd", "svdvals")
    },
}
