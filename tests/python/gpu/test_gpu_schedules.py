"""The GPU schedules, at sizes that cross their tiles, teams and stages."""

import numpy as np
import pytest
import torch
from on_gpu import kernels_of, upload

import lazytensor as lt


def draw(shape, dtype=np.float32, seed=0):
    """Small whole numbers, whose sums and products are exact."""
    return np.random.default_rng(seed).integers(0, 7, shape).astype(dtype)


def check(tensor, expected, schedule):
    assert schedule in kernels_of(tensor)
    np.testing.assert_array_equal(np.asarray(tensor), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_batched_product_with_an_epilogue_is_tiled(dtype, transposed):
    a, b, bias = draw((3, 67, 35), dtype), draw((3, 35, 70), dtype, 1), draw(70, dtype, 2)
    x, y = (upload(v.mT.copy()).mT if transposed else upload(v) for v in (a, b))
    check(lt.maximum(x @ y - upload(bias), 300), np.maximum(a @ b - bias, 300), "matmul")


def test_a_product_with_many_tiles():
    a, b = draw((3, 130, 19)), draw((19, 129), seed=1)
    check(upload(a) @ upload(b), a @ b, "matmul")


@pytest.mark.parametrize("shapes", [((1, 3001), (3001, 70)), ((70, 3001), (3001, 1))], ids=str)
def test_a_product_with_a_vector_is_a_reduction(shapes):
    a, b = draw(shapes[0]), draw(shapes[1], seed=1)
    check(upload(a) @ upload(b), a @ b, "reduce")


@pytest.mark.parametrize("options", [{}, {"stride": 2, "padding": 1}, {"dilation": 2, "groups": 2}])
def test_a_convolution_is_tiled(options):
    x, weight = draw((2, 6, 15, 13)), draw((20, 6 // options.get("groups", 1), 3, 3), seed=1)
    expected = torch.conv2d(torch.from_numpy(x), torch.from_numpy(weight), **options)
    check(lt.nn.conv(upload(x), upload(weight), **options), expected.numpy(), "matmul")


@pytest.mark.parametrize(
    ("shape", "axis", "schedule"),
    [((70, 5), 1, "rows"), ((3, 4000), 1, "rows"), ((2, 9001), 1, "reduce"), ((50, 41), 0, "rows")],
    ids=str,
)
def test_a_row_kernel_may_overwrite_its_input(shape, axis, schedule):
    x = draw(shape)
    tensor = upload(x)
    tensor -= lt.max(tensor, axis=axis, keepdims=True)
    tensor *= lt.sum(tensor, axis=axis, keepdims=True)
    shifted = x - x.max(axis, keepdims=True)
    check(tensor, shifted * shifted.sum(axis, keepdims=True), schedule)


@pytest.mark.parametrize(
    ("shape", "axis"), [((300_001,), 0), ((30_001, 3), 0), ((9, 13, 25, 25), (0, 2, 3))], ids=str
)
def test_long_reductions(shape, axis):
    x = draw(shape)
    check(lt.sum(upload(x), axis=axis), x.sum(axis), "reduce")


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.int64, np.float64])
@pytest.mark.parametrize("shape", [(3, 2), (300, 3), (21, 50), (2, 700)], ids=str)
def test_teams_of_every_size_pass_all_the_bits_of_a_value(shape, dtype):
    x = np.random.default_rng(0).integers(-(2**62), 2**62, shape)
    x = x > 2**62 - 2**56 if dtype == np.bool_ else x.astype(dtype)
    for axis in (0, 1):
        check(lt.max(upload(x), axis=axis), x.max(axis), "reduce")


@pytest.mark.parametrize(("shape", "axis"), [((70_001,), 0), ((1001, 37), 0), ((300, 3), 1)])
def test_scans(shape, axis):
    x = draw(shape, np.int32)
    check(lt.cumulative_sum(upload(x), axis=axis), x.cumsum(axis), "scan")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_transforms_of_several_stages(dtype):
    x = draw((6, 840), dtype)
    spectrum = lt.fft.rfftn(upload(x))
    assert "fourier" in kernels_of(spectrum)
    tolerance = 50 * np.finfo(dtype).eps
    np.testing.assert_allclose(spectrum, np.fft.rfftn(x.astype(float)), atol=tolerance * x.size)
    np.testing.assert_allclose(lt.fft.irfftn(spectrum), x, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_long_sort_is_stable_with_nan_last(dtype):
    x = draw((2100, 2), dtype)
    x.flat[1::7], x.flat[2::11], x.flat[3::13] = -np.nan, -0.0, np.inf
    check(lt.argsort(upload(x), axis=0), np.argsort(x, axis=0, kind="stable"), "sort_step")
    check(lt.sort(upload(x), axis=0), np.sort(x, axis=0), "sort_step")


@pytest.mark.parametrize("shares_indices", [False, True])
def test_a_long_scatter_adds_floats_in_order(shares_indices):
    generator = np.random.default_rng(0)
    values = generator.standard_normal((1500, 5), np.float32)
    indices = generator.integers(-9, 9, (1500, 1 if shares_indices else 5))
    expected = np.ones((9, 5), np.float32)
    spread = lt.broadcast_to(upload(indices), values.shape)
    result = lt.scatter_add(upload(expected), spread, upload(values), axis=0)
    np.add.at(expected, (indices, np.arange(5)), values)
    check(result, expected, "scatter_runs")


@pytest.mark.parametrize("dtype", [np.bool_, np.float16, np.float64])
def test_transposes(dtype):
    a, b = draw((37, 3, 41), dtype), draw((41, 3, 37), dtype, 1)
    check(upload(a) == lt.permute_dims(upload(b), (2, 1, 0)), a == b.T, "transpose")


def test_a_write_through_a_transposed_view_is_tiled():
    a, b = draw((45, 70)), draw((70, 45), seed=1)
    base = upload(a)
    view = base.T
    view += upload(b)
    check(base, a + b.T, "transpose")
