"""The rows of bench/sweep.py: each op of the table, as lazytensor, NumPy and PyTorch write it.

A row is Python source. Its arguments are a, b, c, ..., and `xp` is the engine's module.
"""

import tomllib
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    name: str  # of the op, and then what sets this row apart
    inputs: str  # letters of bench/sweep_inputs.py
    lt: str
    numpy: str | None
    torch: str | None


SAME = "as on lazytensor"


def row(name: str, inputs: str, lt: str, numpy: str | None = SAME, torch: str | None = SAME) -> Row:
    return Row(name, inputs, lt, lt if numpy is SAME else numpy, lt if torch is SAME else torch)


def calls(names: str, inputs: str, has_numpy: bool = True, **torch_names: str) -> list[Row]:
    """Functions of their inputs alone. PyTorch has other names for some."""
    arguments = ", ".join("abc"[: len(inputs)])
    return [
        row(
            name,
            inputs,
            f"xp.{name}({arguments})",
            SAME if has_numpy else None,
            f"xp.{torch_names.get(name, name)}({arguments})",
        )
        for name in [*names.split(), *torch_names]
    ]


def reductions(names: str, inputs: str, **torch_calls: str) -> list[Row]:
    return [
        row(
            f"{name} {label}",
            inputs,
            f"xp.{name}(a, axis={axis})",
            None if name == "logsumexp" else SAME,
            torch_calls.get(name, f"xp.{name}(a, {{}})").format(axis),
        )
        for name in [*names.split(), *torch_calls]
        for label, axis in [("of rows", 1), ("of columns", 0)]
    ]


def layer(name: str, inputs: str, lt: str, torch: str = SAME) -> Row:
    return row(name, inputs, f"nn.{lt}", None, f"nn.{lt if torch is SAME else torch}")


def draw(name: str, lt: str, numpy: str | None, torch: str) -> Row:
    return row(f"random_{name}", "u", f"xp.random.{lt}", numpy, torch)


# These move no data, or make none.
FREE_OPS = """empty empty_like real imag reshape view permute_dims swapaxes matrix_transpose
moveaxis broadcast_to broadcast_arrays expand_dims squeeze slice select unstack diagonal unfold
as_strided stop_gradient"""

ELEMENTWISE = [
    *calls("add subtract multiply divide maximum minimum atan2 hypot logaddexp copysign", "xx"),
    *calls("nextafter not_equal less less_equal greater greater_equal", "xx", equal="eq"),
    *calls("floor_divide remainder fmod pow", "gu"),
    *calls("negative abs sign square reciprocal floor ceil trunc round exp expm1 sin cos tan", "x"),
    *calls("atan sinh cosh tanh asinh isnan isinf isfinite signbit", "x", positive="clone"),
    *calls("sqrt log log1p log2 log10 asin acos atanh", "u"),
    *calls("acosh", "g"),
    *calls("rsqrt erf erfc lgamma", "u", has_numpy=False),
    *calls("complex", "xx", has_numpy=False),
    *calls("", "z", conj="conj_physical"),
    *calls("logical_and logical_or logical_xor", "bb"),
    *calls("logical_not", "b"),
    *calls("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", "ii"),
    *calls("", "i", bitwise_invert="bitwise_not"),
    *calls("where", "bxx"),
    row("add of a vector", "xv", "a + b"),
    row("multiply of complex numbers", "zz", "a * b"),
    row("abs of complex numbers", "z", "xp.abs(a)"),
    row("floor_divide of integers", "ii", "a // b"),
    row("floor_divide of int32 by a scalar", "i", "a // 7"),
    row("floor_divide of int64 by a scalar", "w", "a // 7"),
    row("remainder of int32 by a scalar", "i", "a % 7"),
    row("trunc_divide", "ii", "xp.trunc_divide(a, b)", None, "xp.div(a, b, rounding_mode='trunc')"),
    row("clip", "x", "xp.clip(a, -1, 1)"),
    row("astype", "x", "xp.astype(a, xp.float16)", torch="a.half()"),
    row(
        "bitcast", "x", "xp.bitcast(a, xp.int32)", "a.view('i4').copy()", "a.view(xp.int32).clone()"
    ),
    *(layer(name, "x", f"{name}(a)") for name in ["relu", "leaky_relu", "elu", "gelu", "sigmoid"]),
    *(
        layer(name, "x", f"{name}(a)")
        for name in ["silu", "mish", "softplus", "hardswish", "hardsigmoid"]
    ),
    layer("log_sigmoid", "x", "log_sigmoid(a)", "logsigmoid(a)"),
]

# NumPy's zeros come from the system, unwritten.
CREATION = [
    row("zeros", "x", "xp.zeros(a.shape)", None),
    row("zeros_like", "x", "xp.zeros_like(a)"),
    row("ones", "x", "xp.ones(a.shape, dtype=a.dtype)"),
    row("ones_like", "x", "xp.ones_like(a)"),
    row("full", "x", "xp.full(a.shape, 3, dtype=a.dtype)"),
    row("full_like", "x", "xp.full_like(a, 3)"),
    row("arange", "x", "xp.arange(a.shape[0] * a.shape[1])"),
    row("arange_f64", "x", "xp.arange(0.5, a.shape[0] * a.shape[1], dtype=a.dtype)"),
    row("linspace", "x", "xp.linspace(0, 1, a.shape[0] * a.shape[1], dtype=a.dtype)"),
    row("eye", "x", "xp.eye(*a.shape)", None),
    *calls("tril triu", "x"),
    row("meshgrid", "sv", "xp.add(*xp.meshgrid(a, b, indexing='ij'))"),
    draw("uniform", "uniform(a.shape)", "rng.random(a.shape, 'f')", "xp.rand_like(a)"),
    draw("normal", "normal(a.shape)", "rng.standard_normal(a.shape, 'f')", "xp.randn_like(a)"),
    draw(
        "integers",
        "integers(a.shape, high=99)",
        "rng.integers(99, size=a.shape)",
        "xp.randint(99, a.shape)",
    ),
    draw("bernoulli", "bernoulli(a)", "rng.random(a.shape, 'f') < a", "xp.bernoulli(a)"),
    draw("permutation", "permutation(a.size)", "rng.permutation(a.size)", "xp.randperm(a.numel())"),
    layer("dropout", "x", "dropout(a, 0.1)"),
]

REDUCTIONS = [
    *reductions("sum mean argmax argmin logsumexp", "x"),
    *reductions("", "x", max="a.amax({})", min="a.amin({})"),
    *reductions("", "x", var="a.var({}, False)", std="a.std({}, False)"),
    *reductions("prod", "o", cumulative_sum="a.cumsum({})", cumulative_prod="a.cumprod({})"),
    *reductions("all any count_nonzero", "b"),
    *reductions("", "x", diff="a.diff(dim={})"),
    *calls("sum max argmax", "u"),
    *calls("count_nonzero", "b"),
    row(
        "cumulative_sum",
        "i",
        "xp.cumulative_sum(xp.reshape(a, (-1,)))",
        torch="a.ravel().cumsum(0)",
    ),
    *(
        row(
            f"cumulative_{end}",
            "x",
            f"xp.cumulative_{end}(a, axis=1)",
            f"xp.{end}imum.accumulate(a, 1)",
            f"a.cum{end}(1)[0]",
        )
        for end in ["max", "min"]
    ),
    layer("softmax of rows", "x", "softmax(a, 1)"),
    layer("softmax of columns", "x", "softmax(a, 0)"),
    layer("log_softmax", "x", "log_softmax(a, 1)"),
    layer("layer_norm", "xvv", "layer_norm(a, b, c)", "layer_norm(a, b.shape, b, c)"),
    layer("rms_norm", "xv", "rms_norm(a, b, eps=1e-5)", "rms_norm(a, b.shape, b, 1e-5)"),
    layer("group_norm", "mpp", "group_norm(a, 2, b, c)"),
    layer("batch_norm", "mpp", "batch_norm(a, b, c)"),
    layer("cross_entropy", "xt", "cross_entropy(a, b)"),
]

MOVEMENT = [
    row("copy", "x", "xp.asarray(a, copy=True) + 0", "a.copy()", "a.clone()"),
    row("copy of a transpose", "x", "+a.T", "a.T.copy()", "a.T.contiguous()"),
    row("flip", "x", "+xp.flip(a, axis=1)", "xp.flip(a, 1).copy()", "a.flip(1)"),
    row("assign", "xx", "put(a, (slice(None), slice(1, None)), b[:, 1:])"),
    row("concat", "xx", "xp.concat([a, b], axis=1)"),
    row("stack", "xx", "xp.stack([a, b], axis=-1)"),
    row("roll", "x", "xp.roll(a, 3, axis=1)", torch="a.roll(3, 1)"),
    row("tile", "x", "xp.tile(a, (2, 2))"),
    row("repeat", "x", "xp.repeat(a, 3, axis=1)", torch="a.repeat_interleave(3, 1)"),
    row("repeat by counts", "xn", "xp.repeat(a, b, axis=0)", torch="a.repeat_interleave(b, 0)"),
    *(
        layer(
            f"pad {mode}", "m", f"pad(a, [(2, 2)] * 2, mode='{mode}')", f"pad(a, [2] * 4, '{mode}')"
        )
        for mode in ["constant", "reflect", "replicate", "circular"]
    ),
    row("index", "xr", "a[b]"),
    row("index by a mask", "xb", "a[b]"),
    row("index_assign", "xrx", "put(a, b, c)"),
    row("index_assign by a mask", "xb", "put(a, b, 0.5)"),
    row(
        "index_put",
        "xnx",
        "xp.index_put(a, b, c, accumulate=True)",
        None,
        "a.index_put((b,), c, True)",
    ),
    row("take", "xt", "xp.take(a, b[:64], axis=1)", torch="a.index_select(1, b[:64])"),
    row(
        "take_along_axis", "xc", "xp.take_along_axis(a, b, axis=1)", torch="a.take_along_dim(b, 1)"
    ),
    row("gather", "xc", "xp.gather(a, b, axis=1)", None, "a.gather(1, b)"),
    row("scatter", "xcx", "xp.scatter(a, b, c, axis=1)", None, "a.scatter(1, b, c)"),
    row("scatter_add", "xcx", "xp.scatter_add(a, b, c, axis=1)", None, "a.scatter_add(1, b, c)"),
    row(
        "scatter_reduce",
        "xcx",
        "xp.scatter_reduce(a, b, c, 'maximum', axis=1)",
        None,
        "a.scatter_reduce(1, b, c, 'amax')",
    ),
    row("dynamic_slice", "x", "xp.dynamic_slice(a, 3, 32)", "a[3:35].copy()", "a[3:35].clone()"),
    row(
        "dynamic_update",
        "xx",
        "xp.dynamic_update(a, b[:32], 3)",
        "xp.concat([a[:3], b[:32], a[35:]])",
        "a.slice_scatter(b[:32], 0, 3, 35)",
    ),
    layer("embedding", "fe", "embedding(a, b)", "embedding(b, a)"),
    row(
        "embedding summed",
        "fe",
        "xp.sum(nn.embedding(a, b), axis=1)",
        "a[b].sum(1)",
        "nn.embedding_bag(b, a, mode='sum')",
    ),
]

SORTING = [
    row("sort of rows", "x", "xp.sort(a)", torch="a.sort()[0]"),
    row("sort of columns", "x", "xp.sort(a, axis=0)", torch="a.sort(0)[0]"),
    row("sort", "x", "xp.sort(xp.reshape(a, (-1,)))", torch="a.ravel().sort()[0]"),
    row("argsort of rows", "x", "xp.argsort(a, stable=True)"),
    row("argsort", "x", "xp.argsort(xp.reshape(a, (-1,)), stable=True)"),
    row("topk of rows", "x", "xp.topk(a, 5)", None),
    row("topk", "x", "xp.topk(xp.reshape(a, (-1,)), 50)", None),
    row("searchsorted", "sx", "xp.searchsorted(a, b)"),
    row("isin", "wr", "xp.isin(a, b[:999] * 3)"),
    row("nonzero", "b", "xp.nonzero(a)", torch="a.nonzero(as_tuple=True)"),
    row("unique_values", "w", "xp.unique_values(a)", "xp.unique(a)", "a.unique()"),
    row("unique_counts", "w", "xp.unique_counts(a)", torch="a.unique(return_counts=True)"),
    row("unique_inverse", "w", "xp.unique_inverse(a)", torch="a.unique(return_inverse=True)"),
    row("unique_all", "w", "xp.unique_all(a)", torch=None),
]

PRODUCTS = [
    row("matmul", "lf", "a @ b"),
    row("matmul of int8", "LF", "a @ b"),
    row("matmul by a vector", "xv", "a @ b"),
    row("vecdot", "xx", "xp.vecdot(a, b)", torch="xp.linalg.vecdot(a, b)"),
    row("tensordot", "ll", "xp.tensordot(a, b, axes=([0], [0]))", torch="a.T @ b"),
    row(
        "einsum in a bad order",
        "lff",
        "xp.einsum('ij,jk,k->i', a, b, c[0])",
        "xp.einsum('ij,jk,k->i', a, b, c[0], optimize=True)",
    ),
    layer("linear", "ll", "linear(a, b[:99])"),
    layer("conv", "mk", "conv(a, b, padding=1)", "conv2d(a, b, padding=1)"),
    layer("conv strided", "mk", "conv(a, b, stride=2)", "conv2d(a, b, stride=2)"),
    layer(
        "conv depthwise",
        "md",
        "conv(a, b, padding=1, groups=b.shape[0])",
        "conv2d(a, b, padding=1, groups=b.shape[0])",
    ),
    layer(
        "conv_transpose strided",
        "mk",
        "conv_transpose(a, b, stride=2, padding=1)",
        "conv_transpose2d(a, b, stride=2, padding=1)",
    ),
    layer("max_pool", "m", "max_pool(a, (3, 3), stride=2, padding=1)", "max_pool2d(a, 3, 2, 1)"),
    layer("argmax_pool", "m", "argmax_pool(a, (2, 2))", "max_pool2d_with_indices(a, 2)[1]"),
    layer("avg_pool", "m", "avg_pool(a, (3, 3), stride=2, padding=1)", "avg_pool2d(a, 3, 2, 1)"),
    layer("adaptive_avg_pool", "m", "adaptive_avg_pool(a, (5, 5))", "adaptive_avg_pool2d(a, 5)"),
    *(
        layer(
            f"interpolate {ours}",
            "m",
            f"interpolate(a, [3 * n // 2 for n in a.shape[2:]], mode='{ours}')",
            f"interpolate(a, [3 * n // 2 for n in a.shape[2:]], mode='{theirs}')",
        )
        for ours, theirs in [("nearest", "nearest"), ("linear", "bilinear")]
    ),
    layer("scaled_dot_product_attention", "hhh", "scaled_dot_product_attention(a, b, c)"),
    layer(
        "scaled_dot_product_attention causal",
        "hhh",
        "scaled_dot_product_attention(a, b, c, causal=True)",
        "scaled_dot_product_attention(a, b, c, is_causal=True)",
    ),
    layer(
        "cached_attention",
        "hhh",
        "cached_attention(a, b, c)",
        "scaled_dot_product_attention(a, b, c, is_causal=True)",
    ),
    row(
        "rotary_embedding",
        "h",
        "nn.rotary_embedding(a, xp.arange(a.shape[2]), xp.full(a.shape[3] // 2, 0.5),"
        " interleaved=True)",
        None,
        "xp.view_as_real(xp.view_as_complex(a.unflatten(3, (-1, 2)))"
        " * xp.exp(0.5j * xp.arange(a.shape[2]))[:, None]).flatten(3)",
    ),
]


def linalg(names: str, inputs: str = "q", around: str = "{}") -> list[Row]:
    """`around` leaves out what is arbitrary: the signs of vectors, or the order of eigenvalues."""
    arguments = ", ".join("ab"[: len(inputs)])
    return [
        row(f"linalg_{name}", inputs, around.format(f"xp.linalg.{name}({arguments})"))
        for name in names.split()
    ]


LINEAR_ALGEBRA = [
    *linalg("cholesky det slogdet inv pinv eigvalsh svdvals matrix_rank matrix_norm"),
    *linalg("eigh qr svd", around="abs({}[1])"),
    *linalg("eig", around="abs({}[0]).sum(-1)"),
    *linalg("eigvals", around="abs({}).sum(-1)"),
    *linalg("solve", "qq"),
    *linalg("cross", "33"),
    row("linalg_vector_norm", "x", "xp.linalg.vector_norm(a, axis=1)"),
    row("linalg_matrix_power", "q", "xp.linalg.matrix_power(a, 5)"),
    row("linalg_trace", "q", "xp.linalg.trace(a)", torch="a.diagonal(0, 1, 2).sum(1)"),
    *(row(name, "z", f"xp.fft.{name}(a)") for name in ["fftn", "ifftn", "irfftn"]),
    row("rfftn", "x", "xp.fft.rfftn(a)"),
]

ROWS = [*ELEMENTWISE, *CREATION, *REDUCTIONS, *MOVEMENT, *SORTING, *PRODUCTS, *LINEAR_ALGEBRA]


def ops_without_a_row() -> set[str]:
    table = tomllib.loads((Path(__file__).parents[1] / "src/ops/ops.toml").read_text())
    ops = {name for family in table.values() for name in family.get("ops", ())}
    return ops - {row.name.split()[0] for row in ROWS} - {*FREE_OPS.split()}
