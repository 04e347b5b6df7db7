"""How many kernels a program needs, and how much memory, with its values checked against NumPy."""

from functools import partial

import numpy as np
import pytest
import workloads
from workloads import gelu, layernorm, nbody, small_step, stencil

import lazytensor as lt


def chain(xp, x):
    for step in range(5):
        x = xp.tanh(x * (1 + step) + 0.5) - 0.25
    return x


def softmax(xp, x, axis=-1):
    e = xp.exp(x - xp.max(x, axis=axis, keepdims=True))
    return e / xp.sum(e, axis=axis, keepdims=True)


def residual_and_norm(xp, x, update, weight, bias):
    x = x + update
    return x, layernorm(xp, x, weight, bias)


def group_norm(xp, x, weight):
    groups = xp.reshape(x, (2, 3, -1))
    centered = groups - xp.mean(groups, axis=-1, keepdims=True)
    return xp.reshape(centered, x.shape) * weight[:, None]


def nbody_of_vectors(xp, position):
    apart = position[None, :, :] - position[:, None, :]
    squared = xp.sum(apart * apart, axis=-1, keepdims=True) + 0.01
    return xp.sum(apart / squared, axis=1)


def dense(xp, x, weight, bias):
    return gelu(xp, x @ weight + bias)


def siblings(xp, x):
    return xp.sum(x, axis=0), xp.max(x, axis=0), xp.sum(x * x, axis=0)


def rotate_pairs(xp, x, cosines, sines):
    even, odd = x[..., ::2], x[..., 1::2]
    return xp.stack([even * cosines - odd * sines, even * sines + odd * cosines], axis=-1)


def reorder_columns(xp, x):
    return xp.concat([x[:, 2:], -x[:, :1], x[:, 1:2]], axis=1)


ONE_KERNEL = {
    "twenty_elementwise_ops": (chain, [(1000,)]),
    "small_step": (small_step, [(16,)] * 2),
    "gelu": (gelu, [(1000,)]),
    "adam": (lambda xp, p, g, m, v: workloads.adam(xp, p, g, m, v * v), [(1000,)] * 4),
    "softmax": (softmax, [(33, 70)]),
    "softmax_of_columns": (lambda xp, x: softmax(xp, x, 0), [(33, 70)]),
    "layernorm": (layernorm, [(3, 11, 70), (70,), (70,)]),
    "residual_and_norm": (residual_and_norm, [(33, 70), (33, 70), (70,), (70,)]),
    "group_norm": (group_norm, [(2, 6, 35), (6,)]),
    "nbody": (nbody, [(100,)] * 4),
    "nbody_of_vectors": (nbody_of_vectors, [(100, 3)]),
    "stencil": (stencil, [(40, 50)]),
    "transpose_add": (lambda xp, a, b: a + b.T, [(40, 50), (50, 40)]),
    "sum_of_flattened_broadcast": (
        lambda xp, a, b: xp.sum(xp.reshape(a * b, (-1,))),
        [(9, 1), (7,)],
    ),
    "sum_columns": (partial(workloads.sum_over, axis=0), [(33, 70)]),
    "sum_channels": (partial(workloads.sum_over, axis=(0, 2, 3)), [(4, 6, 9, 9)]),
    "affine_short": (workloads.scale_and_shift, [(100, 3), (3,), (3,)]),
    "cumsum_rows": (partial(workloads.cumsum, axis=1), [(33, 70)]),
    "rotate_pairs": (rotate_pairs, [(3, 33, 70), (33, 35), (33, 35)]),
    "reorder_columns": (reorder_columns, [(100, 3)]),
    "sibling_reductions": (siblings, [(33, 70)]),
    "matmul_with_epilogue": (dense, [(2, 5, 24), (24, 40), (40,)]),
}


def run(function, shapes, counters):
    """Checks the results, and leaves the counters at what computing them took."""
    generator = np.random.default_rng(0)
    arrays = [generator.standard_normal(shape, np.float32) for shape in shapes]
    tensors = [lt.asarray(array) for array in arrays]
    counters.reset()
    results, expected = function(lt, *tensors), function(np, *map(np.float64, arrays))
    if not isinstance(results, tuple):
        results, expected = (results,), (expected,)
    assert counters("KernelLaunches") == 0
    lt.eval(*results)
    for result, reference in zip(results, expected, strict=True):
        scale = np.abs(reference).max()
        np.testing.assert_allclose(np.asarray(result), reference, rtol=1e-4, atol=2e-5 * scale)


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_is_one_kernel(name, counters):
    run(*ONE_KERNEL[name], counters)
    assert counters("KernelLaunches") == 1


def test_a_training_step_is_its_five_products_and_two_sums(counters):
    run(workloads.mlp_step, [(32, 40), (32, 10), (40, 48), (48,), (48, 10), (10,)], counters)
    assert counters("KernelLaunches") == 7


def test_sorting_short_rows_makes_keys_sorts_them_and_reads_them_back(counters):
    run(workloads.sort, [(33, 70)], counters)
    assert counters("KernelLaunches") == 3


def test_heads_that_are_joined_with_the_batch_are_multiplied_where_they_lie(counters):
    q, k = np.random.default_rng(0).integers(-3, 4, (2, 3, 20, 4, 16)).astype(np.float32)

    def scores(xp, q, k):
        q, k = (xp.reshape(xp.permute_dims(x, (0, 2, 1, 3)), (12, 20, 16)) for x in (q, k))
        return q @ k.mT

    np.testing.assert_array_equal(scores(lt, lt.asarray(q), lt.asarray(k)), scores(np, q, k))
    assert counters("KernelLaunches") == 1


def test_a_long_sum_is_two_stages(counters):
    run(lambda xp, x: xp.sum(x * x), [(1 << 22,)], counters)
    assert counters("KernelLaunches") == 2


def test_an_iterated_stencil_stores_each_step_once(counters):
    run(lambda xp, u: stencil(xp, stencil(xp, stencil(xp, u))), [(40, 50)], counters)
    assert counters("KernelLaunches") == 3


def test_pairwise_sums_never_store_the_pairs(counters):
    run(nbody, [(2000,)] * 4, counters)
    assert counters("AllocatedBytes") == counters("WrittenBytes") == 3 * 2000 * 4


def test_a_value_too_large_for_one_kernel_is_cut_and_stays_right(counters):
    def squares(xp, x):
        for _ in range(400):
            x = xp.sin(x * x + x) * 0.25
        return x + 1

    run(squares, [(100,)], counters)
    assert 1 < counters("KernelLaunches") < 40


@pytest.mark.parametrize("axis", [0, 1])
def test_chained_softmaxes_go_two_to_a_kernel_and_more_of_them_compile_nothing(axis, counters):
    def chained(count, xp, x):
        for _ in range(count):
            x = softmax(xp, x * 3, axis)
        return x

    run(partial(chained, 8), [(64, 100)], counters)
    run(partial(chained, 80), [(64, 100)], counters)
    assert counters("KernelLaunches") == 40
    assert counters("KernelCompiles") == 0


@pytest.mark.parametrize("source", [slice(5, 6), slice(3, 4)], ids=["another_row", "the_same_row"])
def test_writing_a_row_from_the_same_tensor_costs_a_few_rows(source, counters):
    expected = np.arange(256 * 1024, dtype=np.float32).reshape(256, 1024)
    x = lt.asarray(expected, copy=True)
    counters.reset()
    old = x[3] * 2
    x[3:4] = x[source] + 1
    total = old + x[3]
    lt.eval(x, total)
    assert 0 < counters("AllocatedBytes") <= 4 * 4096
    assert 0 < counters("WrittenBytes") <= 5 * 4096

    expected_total = expected[3] * 2 + (expected[source][0] + 1)
    expected[3:4] = expected[source] + 1
    np.testing.assert_array_equal(np.asarray(x), expected)
    np.testing.assert_array_equal(np.asarray(total), expected_total)


def test_a_result_may_take_over_an_input_that_comes_after_it_in_the_graph():
    kept = lt.asarray([1.0, 2.0])
    first = kept + 1
    second = first * 3 - lt.asarray([10.0, 20.0])
    lt.eval(first, second)
    assert np.asarray(first).tolist() == [2, 3]
    assert np.asarray(second).tolist() == [-4, -11]


def test_many_operands_of_a_high_rank_stay_within_the_limit_on_arguments():
    generator = np.random.default_rng(0)
    x = generator.integers(0, 100, 2**14)
    tensor, shape = lt.asarray(x), (2,) * 14
    total, expected = 0, 0
    for _ in range(60):
        axes = tuple(generator.permutation(14).tolist())
        total = total + lt.permute_dims(lt.reshape(tensor, shape), axes)
        expected = expected + x.reshape(shape).transpose(axes)
    np.testing.assert_array_equal(np.asarray(total), expected)


def test_a_shared_product_is_rounded_alike_for_all_its_users():
    x = lt.full((2, 200_000), float(np.finfo(np.float32).min)) + lt.asarray(np.float32([0]))
    lt.eval(x)
    result = softmax(lt, x * 0.3)
    np.testing.assert_allclose(np.asarray(result), 1 / 200_000, rtol=1e-5)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [(lambda xp, a, b: a * b, np.complex64), (lambda xp, a, b: xp.linalg.cross(a, b), np.float32)],
    ids=["complex product", "cross product"],
)
def test_the_parts_of_an_element_are_made_in_one_pass(function, dtype, counters):
    parts = np.random.default_rng(0).integers(-9, 9, (2, 1000, 3 * np.dtype(dtype).itemsize // 4))
    a, b = parts.astype(np.float32).view(dtype)
    np.testing.assert_array_equal(function(lt, lt.asarray(a), lt.asarray(b)), function(np, a, b))
    assert counters("KernelLaunches") == 1


def test_a_logistic_function_has_the_bits_of_its_steps():
    x = np.arange(0, 2**32, 4099, dtype=np.uint64).astype(np.uint32).view(np.float32)
    x = np.concatenate([x, np.linspace(-90, -87, 999, dtype=np.float32)])
    power = np.array(lt.exp(-lt.asarray(x)))
    np.testing.assert_array_equal(1 / (1 + power), lt.nn.sigmoid(lt.asarray(x)))


def fusions_of(function, shapes, counters, folder):
    with lt.debug.settings(LT_DUMP_DIR=str(folder), LT_DUMP_STAGES="fusions"):
        run(function, shapes, counters)
    return "".join(path.read_text() for path in folder.glob("*.fusions"))


def test_the_windows_of_a_small_mask_do_not_cut_up_long_rows(counters, tmp_path):
    def masked(xp, scores, regions):
        windows = xp.permute_dims(xp.reshape(regions, (2, 7, 2, 7)), (0, 2, 1, 3))
        windows = xp.reshape(windows, (4, 49))
        return softmax(xp, scores + (windows[:, None] - windows[:, :, None]))

    assert "inner i2 < 49\n" in fusions_of(masked, [(4, 49, 49), (14, 14)], counters, tmp_path)


def test_a_sum_of_stored_values_is_transposed_once(counters, tmp_path):
    def turned(xp, x, a, b):
        return (x @ a + xp.tanh(x @ b)).T * 2

    fusions = fusions_of(turned, [(64, 24), (24, 300), (24, 300)], counters, tmp_path)
    assert fusions.count("[i0 + 300*i1]") == 1


def test_a_costly_vector_of_no_data_is_computed_once_for_all_rows(counters, tmp_path):
    def damped(xp, x):
        return x * xp.exp(xp.arange(70, dtype=xp.float32) * -0.1)

    table, product = fusions_of(damped, [(33, 70)], counters, tmp_path).split("\nmap")[1:]
    assert "exp" in table
    assert "exp" not in product


def test_the_weights_of_a_sum_down_columns_are_computed_once(counters, tmp_path):
    def weighted(xp, x, logits):
        return xp.sum(x * xp.exp(logits)[:, None], axis=0)

    table, total = fusions_of(weighted, [(33, 70), (33,)], counters, tmp_path).split("\nreduce")
    assert "exp" in table
    assert "exp" not in total
