"""Each function hands its arguments to C in the right places. The cases table checks the ops."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import lazytensor as lt
from lazytensor import nn

GENERATOR = np.random.default_rng(0)
X = GENERATOR.integers(-4, 5, (2, 3, 4)).astype(np.float32)
INDICES = GENERATOR.integers(0, 3, (2, 2, 4))

# NumPy takes the same calls.
STANDARD = [
    "arange(2, 11, 3)",
    "arange(0.5, 2, 0.25)",
    "arange(2**63, 2**63 + 6, 2, dtype=xp.uint64)",
    "linspace(1, 2, 4, endpoint=False)",
    "eye(2, 3, k=1)",
    "full((2, 1), 10**20, dtype=xp.float64)",
    "full_like(x, 3, dtype=xp.int8)",
    "tril(x, k=-1)",
    "meshgrid(x[0, 0], x[0, :, 0], indexing='ij')",
    "astype(x, xp.int16)",
    "clip(x, max=1)",
    "where(x > 0, x, -1)",
    "atan2(x, 2)",
    "sum(x, axis=(0, -1), keepdims=True, dtype=xp.float64)",
    "sum(x, axis=())",
    "var(x, axis=1, correction=1)",
    "argmin(x, axis=1, keepdims=True)",
    "cumulative_sum(x, axis=1, include_initial=True)",
    "diff(x, axis=1, n=2, prepend=x[:, :1])",
    "reshape(x, (4, -1), copy=True)",
    "moveaxis(x, (0, 1), (2, 0))",
    "expand_dims(x, axis=(0, -1))",
    "flip(x, axis=1)",
    "unstack(x, axis=-2)",
    "broadcast_arrays(x[:, :1], x[0])",
    "broadcast_shapes((2, 1), (3,), (4, 1, 1))",
    "diagonal(x, offset=1, axis1=0, axis2=2)",
    "concat([x, x[0]], axis=None)",
    "stack([x, -x], axis=2)",
    "roll(x, (1, -1), axis=(1, 2))",
    "tile(x, (2, 1))",
    "repeat(x, xp.asarray([2, 0, 1]), axis=1)",
    "take(x, xp.asarray([2, 0]), axis=1)",
    "take_along_axis(x, indices, axis=1)",
    "argsort(x, axis=1, stable=True)",
    "searchsorted(xp.arange(3.0), x, side='right')",
    "isin(x, x[0, 0], invert=True)",
    "nonzero(x)",
    "unique_counts(x)",
    "vecdot(x, x + 1, axis=-2)",
    "tensordot(x, x, axes=([0, 2], [0, 2]))",
    "tensordot(x, x[0].T, axes=1)",
    "einsum('ijk,ilk->jl', x, x)",
]


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_finds_every_place_on_both_sides_of_a_power_of_two(side):
    for length in 7, 8, 15, 16, 17, 63, 64, 1000:
        ordered = np.append(np.arange(length - 2) // 3, [np.nan] * 2)
        values = np.append(np.arange(-2, length) / 2, [np.inf, np.nan])
        found = lt.searchsorted(lt.asarray(ordered), lt.asarray(values), side=side)
        np.testing.assert_array_equal(found, np.searchsorted(ordered, values, side))


@pytest.mark.parametrize("call", STANDARD)
def test_a_function_agrees_with_numpy(call):
    def run(xp):
        result = eval(f"xp.{call}", {"xp": xp, "x": xp.asarray(X), "indices": xp.asarray(INDICES)})
        return np.asarray(result)

    result, expected = run(lt), run(np)
    assert (result.shape, result.dtype.kind) == (expected.shape, expected.dtype.kind)
    np.testing.assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize("k", [2**63, -(2**70)])
def test_a_diagonal_may_lie_any_distance_away(k):
    ones = lt.ones((2, 3))
    assert lt.eye(2, 3, k=k).tolist() == [[0] * 3] * 2
    assert [lt.sum(part(ones, k=k)).item() for part in (lt.tril, lt.triu)] == [
        6 * (k > 0),
        6 * (k < 0),
    ]
    assert lt.diagonal(ones, offset=k).shape == (0,)


SHAPES = {"x": (2, 4, 5, 6), "w": (4, 2, 3, 2), "c": (4,), "r": (6,), "mask": (5, 5)}
WITH_PYTORCH = {
    "nn.leaky_relu(x, 0.2)": "F.leaky_relu(x, 0.2)",
    "nn.gelu(x, 'tanh')": "F.gelu(x, approximate='tanh')",
    "nn.softplus(x, 2, 1)": "F.softplus(x, 2, 1)",
    "nn.log_softmax(x, 1)": "F.log_softmax(x, 1)",
    "nn.layer_norm(x, r, -r, eps=0.1)": "F.layer_norm(x, (6,), r, -r, 0.1)",
    "nn.rms_norm(x, axis=2, eps=0.1)": "F.rms_norm(x, (5, 6), eps=0.1)",
    "nn.group_norm(x, 2, c, -c)": "F.group_norm(x, 2, c, -c)",
    "nn.batch_norm(x, c, c * c, -c, c + 1)": "F.batch_norm(x, c, c * c, -c, c + 1)",
    "nn.linear(x, x[0, :, 0], c)": "F.linear(x, x[0, :, 0], c)",
    "nn.embedding(mask, i)": "F.embedding(i, mask)",
    "nn.scaled_dot_product_attention(x, -x, x + 1, mask, scale=0.3)": (
        "F.scaled_dot_product_attention(x, -x, x + 1, mask, scale=0.3)"
    ),
    "nn.cross_entropy(x, i, c * c, ignore_index=1, label_smoothing=0.1, reduction='sum')": (
        "F.cross_entropy(x, i, c * c, ignore_index=1, label_smoothing=0.1, reduction='sum')"
    ),
    "nn.conv(x, w, c, stride=(2, 1), padding=1, dilation=(1, 2), groups=2)": (
        "F.conv2d(x, w, c, (2, 1), 1, (1, 2), 2)"
    ),
    "nn.conv_transpose(x, w, stride=3, padding=(1, 0), output_padding=2)": (
        "F.conv_transpose2d(x, w, None, 3, (1, 0), 2)"
    ),
    "nn.max_pool(x, (2, 3), padding=1, ceil_mode=True)": (
        "F.max_pool2d(x, (2, 3), padding=1, ceil_mode=True)"
    ),
    "nn.avg_pool(x, (3, 3), stride=2, padding=1, count_padding=False)": (
        "F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)"
    ),
    "nn.adaptive_avg_pool(x, (2, 4))": "F.adaptive_avg_pool2d(x, (2, 4))",
    "nn.interpolate(x, (7, 4), mode='linear')": "F.interpolate(x, (7, 4), mode='bilinear')",
    "nn.pad(x, [(1, 0), (2, 3)], value=7)": "F.pad(x, (2, 3, 1, 0), value=7)",
    "lt.topk(x, 2, axis=1, largest=False).indices": "x.topk(2, 1, False).indices",
    "lt.unfold(x, 2, 3, 2)": "x.unfold(2, 3, 2)",
    "lt.as_strided(x, (2, 3), (7, 2), 5)": "x.as_strided((2, 3), (7, 2), 5)",
    "lt.gather(x[0], i, axis=1)": "x[0].gather(1, i)",
    "lt.scatter_add(x[0], i, x[1, :2], axis=0)": "x[0].scatter_add(0, i, x[1, :2])",
    "lt.scatter_reduce(x[0], i, x[1, 2:], 'minimum')": (
        "x[0].scatter_reduce(2, i, x[1, 2:], 'amin')"
    ),
    "lt.index_put(r, i[0, 0], r, accumulate=True)": "r.index_put((i[0, 0],), r, accumulate=True)",
}


@pytest.mark.parametrize("call", WITH_PYTORCH)
def test_a_function_agrees_with_pytorch(call):
    generator = np.random.default_rng(1)
    arrays = {name: generator.standard_normal(shape, np.float32) for name, shape in SHAPES.items()}
    arrays["i"] = generator.integers(0, 4, (2, 5, 6))
    result = eval(call, {"lt": lt, "nn": nn}, {k: lt.asarray(v) for k, v in arrays.items()})
    expected = eval(WITH_PYTORCH[call], {"F": F}, {k: torch.tensor(v) for k, v in arrays.items()})
    np.testing.assert_allclose(np.asarray(result), expected.numpy(), 1e-4, 1e-5, strict=True)


def test_random_functions_take_their_parameters():
    lt.random.seed(3)
    uniform = np.asarray(lt.random.uniform(4000, low=2, high=3))
    normal = np.asarray(lt.random.normal(4000, mean=5, std=0.1))
    assert 2 <= uniform.min() < 2.01 < 2.99 < uniform.max() < 3
    assert (normal.mean(), normal.std()) == pytest.approx((5, 0.1), abs=0.01)
    assert set(lt.random.integers(99, low=-1, high=2).tolist()) == {-1, 0, 1}
    assert sorted(lt.random.permutation(9).tolist()) == list(range(9))
    assert lt.random.bernoulli([0.0, 1.0]).tolist() == [False, True]
    assert set(nn.dropout(lt.ones(99), 0.75).tolist()) == {0, 4}


def test_the_random_state_can_be_restored_and_a_key_leaves_it_alone():
    state = lt.random.get_state()
    first = lt.random.normal(3).tolist()
    lt.random.set_state(state)
    assert lt.random.normal(3, key=5).tolist() == lt.random.normal(3, key=5).tolist()
    assert lt.random.normal(3).tolist() == first


@pytest.mark.parametrize("name", ["float16", "float32", "complex128", "int8", "uint64"])
def test_the_limits_of_a_dtype_are_those_of_numpy(name):
    function = "iinfo" if "int" in name else "finfo"
    ours, expected = getattr(lt, function)(getattr(lt, name)), getattr(np, function)(name)
    assert ours[:-1] == tuple(getattr(expected, field) for field in ours._fields[:-1])
    assert ours.dtype.name == expected.dtype.name


def test_promotion_can_be_asked_about():
    assert lt.result_type(lt.ones(1, dtype=lt.int8), lt.uint8, 3) == lt.int16
    assert lt.result_type(lt.float16, 1.0) == lt.float16
    assert (lt.can_cast(lt.int8, lt.int16), lt.can_cast(lt.int16, lt.int8)) == (True, False)
    assert lt.isdtype(lt.bfloat16, ("bool", "real floating"))
    assert not lt.isdtype(lt.bool, "numeric")


def test_the_inspection_api_lists_devices_and_dtypes():
    info = lt.ones(1).__array_namespace__().__array_namespace_info__()
    assert lt.ones(1).device == info.default_device()
    assert lt.Device("cpu") in info.devices()
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]
    with pytest.raises(ValueError, match="abacus"):
        lt.ones(1, device="abacus")


@pytest.mark.parametrize(
    "op", ["max_pool", "argmax_pool", "avg_pool", "adaptive_avg_pool", "interpolate"]
)
def test_one_integer_for_a_window_or_a_size_is_refused_by_name(op):
    with pytest.raises(TypeError, match=f"^{op}: needs an extent for each spatial axis"):
        getattr(lt.nn, op)(lt.ones((1, 2, 6, 6)), 3)
