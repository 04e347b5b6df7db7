"""Each loop schedule, on sizes that cross its vectors, blocks, tasks and stages."""

import numpy as np
import pytest
from gpu.on_gpu import kernels_of

import lazytensor as lt


def draw(shape, dtype=np.float32):
    generator = np.random.default_rng(len(shape))
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return generator.standard_normal(shape).astype(dtype)


def assert_close(tensor, expected):
    scale = max(np.abs(expected).max(), 1)
    np.testing.assert_allclose(np.asarray(tensor), expected, rtol=1e-4, atol=1e-5 * scale)


REDUCTIONS = [
    ((1_000_003,), 0),
    ((3, 300_001), 1),
    ((300_001, 3), 0),
    ((300_001, 3), 1),
    ((1003, 10), 1),
    ((3, 517, 29), 2),
    ((1501, 2100), 0),
    ((2100, 1501), 1),
    ((7, 900, 67), 1),
    ((9, 13, 45, 45), (0, 2, 3)),
    ((70, 13, 45, 5), (0, 2)),
    ((400, 5, 500), (0, 2)),
]


@pytest.mark.parametrize(("shape", "axis"), REDUCTIONS, ids=str)
def test_reductions_beside_an_elementwise_result(shape, axis):
    x = draw(shape)
    doubled = lt.asarray(x) * 2
    total, largest = lt.sum(doubled, axis=axis) + 1, lt.max(doubled, axis=axis)
    lt.eval(doubled, total, largest)
    np.testing.assert_array_equal(np.asarray(doubled), x * 2)
    np.testing.assert_array_equal(np.asarray(largest), (x * 2).max(axis))
    assert_close(total, (x * 2).sum(axis, np.float64) + 1)


@pytest.mark.parametrize(("shape", "axis"), REDUCTIONS, ids=str)
def test_rows_that_are_passed_over_again(shape, axis):
    x = draw(shape)
    tensor = lt.asarray(x)
    e = lt.exp(tensor - lt.max(tensor, axis=axis, keepdims=True))
    expected = np.exp(np.float64(x) - x.max(axis, keepdims=True))
    np.testing.assert_allclose(
        np.asarray(e / lt.sum(e, axis=axis, keepdims=True)),
        expected / expected.sum(axis, keepdims=True),
        rtol=1e-4,
    )


@pytest.mark.parametrize(
    ("shape", "last_kernel"), [((2, 67, 101), "transpose"), ((2, 67, 9), "rows")], ids=str
)
def test_a_norm_of_a_transposed_tensor_turns_tiles_unless_it_is_narrow(shape, last_kernel):
    x = draw(shape)
    result = lt.nn.layer_norm(lt.asarray(x).mT, eps=0)
    assert kernels_of(result)[-1] == last_kernel
    centred = np.float64(x.mT) - x.mT.mean(2, keepdims=True)
    assert_close(result, centred / centred.std(2, keepdims=True))


def test_a_transposed_residual_is_added_before_its_norm():
    x, y = draw((2, 67, 101)), draw((2, 101, 67))
    result = lt.nn.layer_norm(lt.asarray(x).mT + lt.asarray(y), eps=0)
    assert kernels_of(result) == ["transpose", "rows"]
    total = np.float64(x.mT) + y
    centred = total - total.mean(2, keepdims=True)
    assert_close(result, centred / centred.std(2, keepdims=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [48, 127, 128, 700, 2047, 2048])
def test_each_row_of_a_flight_has_its_own_totals_and_kept_values(length, dtype):
    x = draw((3, 37, length), dtype) + np.arange(37, dtype=dtype)[:, None]
    shift = np.arange(1, 4, dtype=dtype)[:, None, None] / 4
    tensor = lt.asarray(x, copy=True)
    peaks = lt.max(tensor, axis=2, keepdims=True) + lt.asarray(shift)
    powers, slopes = lt.exp(tensor - peaks), lt.tanh(tensor - peaks)
    totals = lt.sum(powers * slopes, axis=2, keepdims=True)
    tensor[...] = powers / totals + slopes
    del powers, slopes
    lt.eval(tensor, peaks, totals)

    below = np.float64(x) - x.max(2, keepdims=True) - shift
    expected = (np.exp(below) * np.tanh(below)).sum(2, keepdims=True)
    assert_close(peaks, x.max(2, keepdims=True) + shift)
    assert_close(totals, expected)
    assert_close((tensor - lt.asarray(np.tanh(below).astype(dtype))) * totals, np.exp(below))


@pytest.mark.parametrize(("shape", "axis"), [row for row in REDUCTIONS if type(row[1]) is int])
def test_scans(shape, axis):
    x = draw(shape, np.int16)
    result = lt.cumulative_sum(lt.asarray(x), axis=axis)
    np.testing.assert_array_equal(np.asarray(result), x.cumsum(axis, np.int64))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(5, 17), (16, 16), (131, 300), (3, 47, 4, 150)], ids=str)
def test_transposes(shape, dtype):
    a, b = draw(shape, dtype), draw(shape[::-1], dtype)
    result = lt.asarray(a) + lt.permute_dims(lt.asarray(b), tuple(reversed(range(len(shape)))))
    np.testing.assert_array_equal(np.asarray(result), a + b.T)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
@pytest.mark.parametrize("width", [2, 3, 4, 5, 11])
def test_broadcasts_over_a_short_last_axis(width, dtype):
    x, rows, columns = draw((2, 1003, width), dtype), draw((1003, 1), dtype), draw((width,), dtype)
    result = lt.maximum(lt.asarray(x), lt.asarray(rows)) - lt.asarray(columns)
    np.testing.assert_array_equal(np.asarray(result), np.maximum(x, rows) - columns)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(37, 131), (5, 70, 3), (19, 33, 4)], ids=str)
def test_images_that_are_rotated_and_mirrored(shape, dtype):
    x = draw(shape, dtype)
    for view in x.T[::-1], x.T[:, ::-1], x[::-1, ::-1].T, x[:, ::-1]:
        ramp = np.arange(len(view)).reshape(-1, *[1] * (x.ndim - 1))
        tensor = lt.from_dlpack(view, copy=False)
        result = lt.maximum(tensor, lt.astype(lt.reshape(lt.arange(len(view)), ramp.shape), dtype))
        np.testing.assert_array_equal(np.asarray(result), np.maximum(view, ramp.astype(dtype)))


@pytest.mark.parametrize("step", [-5, -4, -3, -2, -1, 2, 3, 4, 5])
@pytest.mark.parametrize("length", [1, 15, 16, 17, 33, 100_001])
def test_steps_along_the_vector_axis(length, step):
    x = draw((length * abs(step) - abs(step) + 1,))
    np.testing.assert_array_equal(np.asarray(lt.asarray(x)[::step] + 1), x[::step] + 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(300, 3), (5, 129), (2, 8193), (1, 150_001)], ids=str)
def test_sorts_are_stable_with_nan_last(shape, dtype):
    x = draw(shape, dtype)
    x[:, ::3] = x[:, :1]
    if np.issubdtype(dtype, np.floating):
        x.flat[1::7], x.flat[2::11], x.flat[4::13], x.flat[5::17] = -np.nan, 0.0, -0.0, np.inf
    np.testing.assert_array_equal(np.asarray(lt.sort(lt.asarray(x))), np.sort(x))
    order = lt.argsort(lt.asarray(x.T.copy()), axis=0)
    np.testing.assert_array_equal(np.asarray(order), np.argsort(x.T, axis=0, kind="stable"))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("length", [4096 + 63, 16384, 3 * 8192 + 1, 40_007])
def test_merges_take_runs_that_end_early_and_the_greatest_key(length, dtype):
    ramp, limits = np.arange(length), np.iinfo(dtype)
    extremes = np.where(draw(ramp.shape, np.int32) > 0, limits.max, limits.min)
    rows = (
        ramp,
        ramp[::-1],
        ramp % 4099,
        extremes,
        np.full(length, limits.max),
        draw([length], dtype),
    )
    x = np.stack(rows).astype(dtype)
    np.testing.assert_array_equal(np.asarray(lt.sort(lt.asarray(x))), np.sort(x))
    np.testing.assert_array_equal(np.asarray(lt.argsort(lt.asarray(x))), np.argsort(x, stable=True))


def test_results_do_not_depend_on_the_number_of_threads(run_python):
    script = """
        import hashlib, numpy as np, lazytensor as lt
        x = lt.asarray(np.random.default_rng(0).standard_normal((1500, 1100), np.float32))
        scanned = lt.cumulative_sum(x, axis=0)
        for y in lt.sum(x), lt.sum(x, axis=0), lt.nn.softmax(x), x @ x.T, scanned:
            print(hashlib.sha256(np.asarray(y).tobytes()).hexdigest())
    """
    outputs = {run_python(script, LT_NUM_THREADS=threads).stdout for threads in "125"}
    assert len(outputs) == 1


def test_the_order_of_a_sum_does_not_depend_on_the_rest_of_the_graph():
    """The other input is larger than any cache. Its pages are never touched, so it takes none."""
    weight, x = lt.asarray(draw((4100, 1024))), lt.asarray(draw((1, 4100)))
    other = lt.from_dlpack(np.zeros(1 << 29, np.float32), copy=False)
    for function in lambda: x @ weight, lambda: lt.sum(weight, axis=0):
        alone, beside = np.asarray(function()), function()
        lt.eval(beside, other[:8] + 1)
        np.testing.assert_array_equal(np.asarray(beside), alone)


@pytest.mark.parametrize(("columns", "is_chained"), [(32, False), (256, True)])
def test_rows_in_small_windows_are_chained_only_to_save_much_memory(columns, is_chained):
    draw = np.random.default_rng(0).integers
    x, weight = draw(-3, 4, (64, 8, 8, 32)).astype("f"), draw(-3, 4, (32, columns)).astype("f")

    def function(xp, x, weight):
        y = xp.permute_dims(x, (0, 2, 1, 3)) @ weight
        return xp.max(y, axis=-1)

    result = function(lt, lt.asarray(x), lt.asarray(weight))
    if lt.Device().name == "cpu":
        assert ("chain" in lt.debug.graph(result)) == is_chained
    np.testing.assert_array_equal(result, function(np, x, weight))


def layer(x, inputs, outputs):
    return lt.nn.relu(x) @ lt.random.normal((inputs, outputs))


def separable_convolution():
    spread = lt.nn.conv(
        lt.random.normal((32, 32, 112, 112)), lt.random.normal((32, 1, 3, 3)), padding=1, groups=32
    )
    return lt.nn.conv(lt.nn.relu(spread), lt.random.normal((16, 32, 1, 1)))


def two_layers(rows, width, hidden):
    return layer(layer(lt.random.normal((rows, width)), width, hidden), hidden, width)


def layers_around(reduction):
    return reduction(layer(lt.random.normal((4096, 80)), 80, 48)) @ lt.random.normal((48, 160))


def layer_and_softmax(depth, columns):
    return lt.nn.softmax(layer(lt.random.normal((4096, depth)), depth, columns))


@pytest.mark.parametrize(
    ("function", "sizes", "is_chained"),
    [
        (separable_convolution, (), False),
        (two_layers, (1 << 15, 128, 512), False),
        (two_layers, (1 << 20, 128, 512), True),
        (two_layers, (1 << 15, 16, 512), True),
        (layers_around, (lt.nn.rms_norm,), False),
        (layers_around, (lt.nn.softmax,), True),
        (layer_and_softmax, (160, 40), False),
        (layer_and_softmax, (32, 1000), True),
    ],
)
def test_layers_are_chained_only_if_their_link_dwarfs_them(function, sizes, is_chained):
    if lt.Device().name != "cpu":
        pytest.skip("the choice is that of the CPU's schedules")
    assert ("chain" in lt.debug.graph(function(*sizes))) == is_chained


def mixed_heads(xp, q, k, weight):
    return xp.permute_dims(q @ k.mT, (0, 2, 3, 1)) @ weight


def two_products(xp, q, k, v):
    return xp.maximum(q @ k.mT, 0) @ v


@pytest.mark.parametrize(
    ("function", "shapes", "is_chained"),
    [
        (mixed_heads, [(2, 4, 60, 8), (2, 4, 60, 8), (4, 4)], False),
        (two_products, [(16, 100, 32), (16, 40, 32), (16, 40, 32)], False),
        (two_products, [(16, 100, 8), (16, 200, 8), (16, 200, 8)], True),
    ],
)
def test_products_alone_are_chained_only_over_a_long_link(function, shapes, is_chained):
    arrays = [np.random.default_rng(0).integers(-3, 4, shape).astype("f") for shape in shapes]
    result = function(lt, *map(lt.asarray, arrays))
    if lt.Device().name == "cpu":
        assert ("chain" in lt.debug.graph(result)) == is_chained
    np.testing.assert_array_equal(result, function(np, *arrays))
