"""Products that decode a factor as they read it: their values, launches and memory."""

import numpy as np
import pytest
import weight_formats as formats
from test_contractions import normal, whole_numbers
from test_guard_pages import beside_guard_page

import lazytensor as lt
from lazytensor import nn

FEW, MANY = 3, 19

# The format, the weight's shape, the rows that multiply it, and whether it is transposed.
CASES = [
    (formats.by_row, (67, 1101), 1, True),
    (formats.by_row, (1101, 67), MANY, False),
    (formats.by_column, (603, 131), FEW, False),
    (formats.in_groups, (131, 608), MANY, True),
    (formats.in_groups, (603, 160), 1, False),
    (formats.in_half_precision, (17, 4256), 7, True),
    (formats.in_square_blocks, (144, 528), 1, True),
    (formats.nibbles, (131, 602), MANY, True),
    (formats.nibbles, (603, 134), 1, False),
    (formats.nibbles_by_arange, (131, 608), 1, True),
    (formats.signed_nibbles, (131, 602), 1, True),
    (formats.halves_of_a_block, (131, 608), 1, True),
    (formats.words_along_rows, (131, 576), FEW, True),
    (formats.two_bits, (131, 576), 1, True),
    (formats.words_along_columns, (544, 136), 1, False),
    (formats.codebook, (131, 576), 1, True),
]


def name_of(value):
    return getattr(value, "__name__", str(value))


def check_layer(make, shape, rows, is_transposed, place, counters, peak_of):
    decode, *arrays = make(*shape)
    columns, depth = shape if is_transposed else shape[::-1]
    arrays = [whole_numbers(rows, depth), whole_numbers(columns), *arrays]

    def layer(xp, x, bias, *parts):
        weight = decode(xp, *parts)
        return xp.maximum(x @ (weight.T if is_transposed else weight) + bias, 0)

    tensors = [place(array) for array in arrays]
    results = []
    assert peak_of(lambda: results.append(np.asarray(layer(lt, *tensors)))) < 2 * columns * depth
    # Zeros that are packed the other way are unpacked first.
    assert counters("KernelLaunches") == 1 + (make is formats.words_along_columns)
    np.testing.assert_array_equal(results[0], layer(np, *arrays))


@pytest.mark.parametrize(("make", "shape", "rows", "is_transposed"), CASES, ids=name_of)
def test_a_format_is_decoded_in_its_product(make, shape, rows, is_transposed, counters, peak_of):
    for at_end in True, False:

        def place(array, at_end=at_end):
            return lt.from_dlpack(beside_guard_page(array, at_end), copy=False)

        check_layer(make, shape, rows, is_transposed, place, counters, peak_of)


@pytest.mark.parametrize(
    ("make", "rows"), [(formats.words_along_rows, MANY), (formats.codebook, 1)], ids=name_of
)
def test_the_gpu_schedules_decode_too(make, rows, counters, peak_of):
    def place(array):
        return lt.asarray(array, device="strict")

    check_layer(make, (131, 192), rows, True, place, counters, peak_of)


def test_no_decoded_copy_is_kept(counters):
    decode, *arrays = formats.in_groups(131, 608)
    x, bias, *parts = [
        lt.asarray(array, copy=True)
        for array in (whole_numbers(MANY, 608), whole_numbers(131), *arrays)
    ]
    for _ in range(3):
        lt.eval(lt.maximum(x @ decode(lt, *parts).T + bias, 0))
    assert (counters("KernelLaunches"), counters("KeptFills")) == (3, 0)


def test_one_kernel_takes_any_mask_and_any_shift():
    def product(xp, x, q, shifts, mask):
        fields = xp.reshape((q[..., None] >> shifts) & mask, (67, -1))
        return x @ xp.astype(fields, xp.float32).T

    shifts = np.array([0, 7, 31, 32], np.uint32)
    arrays = whole_numbers(1, 300), formats.codes(np.uint32, 67, 75), shifts
    tensors = [lt.asarray(array) for array in arrays]
    for mask in 15, 0xF0000000:
        np.testing.assert_array_equal(product(lt, *tensors, mask), product(np, *arrays, mask))


def test_a_code_outside_its_codebook_is_an_error():
    def product(xp, x, q, table):
        return x @ xp.reshape(xp.take(table, xp.reshape(q, (-1,)), axis=0), q.shape).T

    arrays = [whole_numbers(1, 131), whole_numbers(67, 131, dtype=np.int8), normal(5)]
    result = product(lt, *map(lt.asarray, arrays))
    np.testing.assert_allclose(result, product(np, *arrays), atol=1e-4)
    for bad in 5, -6:
        arrays[1][66, 130] = bad
        with pytest.raises(IndexError, match=f"out of range: {bad},"):
            np.asarray(product(lt, *map(lt.asarray, arrays)))


def test_a_format_that_suits_no_vectors_is_stored_on_the_cpu(counters):
    def product(xp, x, q):
        fields = xp.reshape((q[..., None] >> xp.arange(0, 30, 3)) & 7, (67, -1))
        return x @ xp.astype(fields, xp.float32).T

    arrays = whole_numbers(MANY, 300), formats.codes(np.uint32, 67, 30)
    result = product(lt, *(lt.asarray(array, device="cpu") for array in arrays))
    np.testing.assert_array_equal(result, product(np, *arrays))
    assert counters("KernelLaunches") == 2


def test_other_computed_factors_are_stored(counters):
    x, weight = lt.asarray(normal(1, 128)), lt.asarray(normal(128, 128))
    mask = lt.asarray(formats.codes(np.uint8, 128, 128) & 1)
    lt.eval(x @ (weight * mask))
    assert counters("KernelLaunches") == 2


def test_attention_over_decoded_keys_stays_one_chain(counters):
    decode, *arrays = formats.by_row(512, 160)
    arrays = normal(128, 160), normal(512, 160), *arrays
    query, values, *parts = [lt.asarray(array, device="cpu") for array in arrays]
    lt.eval(nn.scaled_dot_product_attention(query, decode(lt, *parts), values))
    assert counters("KernelLaunches") == 2
