"""A large graph takes about the memory that its ops would need one at a time."""

import numpy as np
import pytest

import lazytensor as lt

SHAPE = (8192, 64)
BYTES = 8192 * 64 * 4
# Each rounds as NumPy does, whatever is fused.
STEPS = [
    lambda xp, a, b, shuffle: a @ shuffle,
    lambda xp, a, b, shuffle: -a,
    lambda xp, a, b, shuffle: a + b,
    lambda xp, a, b, shuffle: xp.maximum(a, b),
    lambda xp, a, b, shuffle: a - xp.max(b, axis=0),
    lambda xp, a, b, shuffle: a - xp.min(b, axis=1, keepdims=True),
    lambda xp, a, b, shuffle: xp.concat([a @ shuffle[:, :16], b[:, 16:] + 1], axis=1),
]


def draw(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


def run_program(xp, seed, x):
    """Returns what is left, and the most arrays that were alive at once."""
    rng = np.random.default_rng(seed)
    shuffle = xp.asarray(np.eye(SHAPE[1], dtype=np.float32)[rng.permutation(SHAPE[1])])
    alive, most = [x + 1], 1
    for _ in range(60):
        a, b = (alive[i] for i in rng.integers(len(alive), size=2))
        if rng.random() < 0.15:
            a[rng.integers(9)] = b[rng.integers(9)]
            continue
        alive.append(STEPS[rng.integers(len(STEPS))](xp, a, b, shuffle))
        most = max(most, len(alive))
        while len(alive) > 1 and rng.random() < len(alive) / (6 + seed):
            alive.pop(rng.integers(len(alive) - 1))
    return alive, most


@pytest.mark.parametrize("seed", range(12))
def test_drawn_programs(seed, peak_of):
    x = draw(*SHAPE)
    expected, most = run_program(np, seed, x)
    tensor, results = lt.asarray(x), []

    def run():
        results.extend(run_program(lt, seed, tensor)[0])
        lt.eval(*results)

    assert peak_of(run) <= 1.1 * most * BYTES
    for result, array in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, array)


def test_two_totals_of_many_products_hold_one_product_at_a_time(peak_of):
    left, right = draw(1024, 4), draw(4, 512)
    a, b = lt.asarray(left), lt.asarray(right)
    total, squares = lt.zeros((1024, 512)), lt.zeros((1024, 512))

    def run():
        nonlocal total, squares
        for i in range(100):
            product = (a + i % 3) @ b
            total += product
            squares += product * product
        del product
        lt.eval(total, squares)

    assert peak_of(run) <= 5 * BYTES
    products = [(left + i % 3) @ right for i in range(100)]
    np.testing.assert_array_equal(total, sum(products))
    np.testing.assert_array_equal(squares, sum(product * product for product in products))


@pytest.mark.parametrize("seed", range(8))
def test_pieces_that_are_made_in_another_order_than_they_are_joined(seed):
    def branches(xp, x):
        rng = np.random.default_rng(seed)
        pieces = []
        for width, hidden in rng.choice([8, 16, 200], (5, 2)):
            inner = x @ xp.asarray(draw(SHAPE[1], hidden))
            pieces.append(inner @ xp.asarray(draw(hidden, min(width, 24))) + len(pieces))
        joined = xp.concat([pieces[i] for i in rng.permutation(5)], axis=1)
        return joined, xp.max(joined, axis=0)

    x = draw(4 * SHAPE[0], SHAPE[1])
    results = branches(lt, lt.asarray(x))
    lt.eval(*results)
    for result, expected in zip(results, branches(np, x), strict=True):
        np.testing.assert_array_equal(result, expected)


def test_swapping_rows_of_a_large_matrix_copies_only_rows(peak_of):
    expected = draw(2048, 4096)
    x = lt.asarray(expected, copy=True)

    def swap(xp, matrix):
        for i in range(5):
            row = xp.asarray(matrix[i], copy=True)
            matrix[i] = matrix[2 * i + 1]
            matrix[2 * i + 1] = row

    assert peak_of(lambda: (swap(lt, x), lt.eval(x))) <= 16 * expected[0].nbytes
    swap(np, expected)
    np.testing.assert_array_equal(x, expected)


def test_inputs_that_were_made_in_another_order_need_no_other_plan(counters):
    for order in (0, 1), (1, 0):
        inputs = {i: lt.asarray(draw(2048, 1024)) for i in order}
        counters.reset()
        lt.eval(lt.exp(inputs[0]) * inputs[1] + inputs[0])
    assert counters("KernelLaunches") == 1
    assert counters("NewPlans") == 0


@pytest.mark.parametrize("into_matrix", [False, True])
def test_a_pending_reader_goes_before_a_write_and_forces_no_copy(into_matrix, peak_of):
    rows, expected = 200, draw(1000, 512)
    matrix = lt.asarray(expected, copy=True)
    doubled = lt.asarray(np.zeros_like(expected), copy=True) if into_matrix else [None] * rows

    def run():
        for i in range(rows):
            doubled[i] = 2 * matrix[i]
            matrix[i] = i
            lt.eval(matrix)

    assert peak_of(run) <= 1.1 * rows * expected[0].nbytes
    np.testing.assert_array_equal([doubled[i] for i in range(rows)], 2 * expected[:rows])
    expected[:rows] = np.arange(rows)[:, None]
    np.testing.assert_array_equal(matrix, expected)


HELD_BYTES = 16 << 20


def test_unread_results_keep_few_of_their_inputs(peak_of):
    x, places = np.zeros(1 << 20, np.float32), []

    def run():
        for i in range(300):
            x[7 * i] = i + 1
            places.append(lt.argmax(lt.asarray(x, copy=True)))

    assert peak_of(run) <= 2 * HELD_BYTES + 2 * x.nbytes
    assert [int(place) for place in places] == list(range(0, 2100, 7))


def test_unread_results_keep_few_old_values_of_a_tensor(peak_of):
    x, totals = lt.asarray(np.zeros(SHAPE, np.float32), copy=True), []

    def run():
        for _ in range(100):
            totals.append(lt.sum(x[0]))
            x[...] = x + 1
            lt.eval(x)

    assert peak_of(run) <= 2 * HELD_BYTES + 2 * BYTES
    assert [float(total) for total in totals] == [i * SHAPE[1] for i in range(100)]
