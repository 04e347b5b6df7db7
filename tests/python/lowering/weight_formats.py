"""Formats of weights as users write them, for NumPy and lazytensor alike.

Each takes the shape of a matrix, and gives its decoding function and the arrays that this takes.
Scales are powers of two, so that products with small whole numbers are exact in any order.
"""

import numpy as np

GENERATOR = np.random.default_rng(0)


def codes(dtype, *shape):
    limits = np.iinfo(dtype)
    return GENERATOR.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def scales(*shape, dtype=np.float32):
    return (2.0 ** GENERATOR.integers(-2, 1, shape)).astype(dtype)


def by_row(n, k):
    def decode(xp, q, scale):
        return xp.astype(q, xp.float32) * scale

    return decode, codes(np.int8, n, k), scales(n, 1)


def by_column(n, k):
    def decode(xp, q, scale):
        return (xp.astype(q, xp.float32) - 128) / scale

    return decode, codes(np.uint8, n, k), scales(k)


def in_groups(n, k):
    def decode(xp, q, zero, scale):
        groups = xp.astype(xp.reshape(q, (n, -1, 32)), xp.float32)
        return xp.reshape((groups - zero) * scale, (n, k))

    shape = n, k // 32, 1
    return decode, codes(np.uint8, n, k), codes(np.uint8, *shape), scales(*shape, dtype=np.float16)


def in_half_precision(n, k):
    def decode(xp, q, scale):
        return xp.reshape(xp.astype(xp.reshape(q, (n, -1, 32)), xp.float16) * scale, (n, k))

    return decode, codes(np.int8, n, k), scales(n, k // 32, 1, dtype=np.float16)


def in_square_blocks(n, k):
    def decode(xp, q, scale):
        return xp.reshape(
            xp.astype(xp.reshape(q, (n // 16, 16, -1, 16)), xp.float32) * scale, (n, k)
        )

    return decode, codes(np.int8, n, k), scales(n // 16, 1, k // 16, 1)


def nibbles(n, k):
    def decode(xp, q, shifts, scale):
        fields = (q[..., None] >> shifts) & 15
        return (xp.astype(xp.reshape(fields, (n, k)), xp.float32) - 8) * scale

    return decode, codes(np.uint8, n, k // 2), np.array([0, 4], np.uint8), scales(n, 1)


def nibbles_by_arange(n, k):
    def decode(xp, q, scale):
        fields = ((q[..., None] >> xp.arange(0, 8, 4)) & 15) - 8
        return xp.reshape(xp.astype(xp.reshape(fields, (n, -1, 32)), xp.float32) * scale, (n, k))

    return decode, codes(np.uint8, n, k // 2), scales(n, k // 32, 1)


def signed_nibbles(n, k):
    def decode(xp, q, shifts, scale):
        return xp.astype(xp.reshape((q[..., None] << shifts) >> 4, (n, k)), xp.float32) * scale

    return decode, codes(np.int8, n, k // 2), np.array([4, 0], np.int8), scales(k)


def halves_of_a_block(n, k):
    """As GGUF's Q4_0."""

    def decode(xp, q, shifts, scale):
        fields = xp.astype((q[:, :, None, :] >> shifts[:, None]) & 15, xp.int8) - 8
        return xp.reshape(xp.astype(xp.reshape(fields, (n, -1, 32)), xp.float32) * scale, (n, k))

    shifts, scale = np.array([0, 4], np.uint8), scales(n, k // 32, 1, dtype=np.float16)
    return decode, codes(np.uint8, n, k // 32, 16), shifts, scale


def words_along_rows(n, k, bits=4):
    """As MLX's."""

    def decode(xp, q, scale, bias):
        shifts = xp.arange(0, 32, bits, dtype=xp.uint32, device=q.device)
        fields = (q[..., None] >> shifts) & (2**bits - 1)
        return xp.reshape(
            xp.astype(xp.reshape(fields, (n, -1, 64)), xp.float32) * scale + bias, (n, k)
        )

    shape = n, k // 64, 1
    return decode, codes(np.uint32, n, k * bits // 32), scales(*shape), -scales(*shape)


def two_bits(n, k):
    return words_along_rows(n, k, bits=2)


def words_along_columns(n, k):
    """As GPTQ's, whose zeros are packed the other way."""

    def decode(xp, q, zeros, shifts, scale):
        fields = xp.reshape((q[:, None, :] >> shifts[:, None]) & 15, (n // 32, 32, k))
        zero = xp.reshape((zeros[..., None] >> shifts) & 15, (-1, 1, k)) + 1
        return xp.reshape(xp.astype(fields - zero, xp.float32) * scale, (n, k))

    q, zeros = codes(np.int32, n // 8, k), codes(np.int32, n // 32, k // 8)
    scale = scales(n // 32, 1, k, dtype=np.float16)
    return decode, q, zeros, np.arange(0, 32, 4, dtype=np.int32), scale


def codebook(n, k):
    """As NF4."""

    def decode(xp, q, shifts, table, scale):
        indices = xp.reshape((q[..., None] >> shifts) & 15, (-1,))
        return xp.reshape(xp.reshape(xp.take(table, indices, axis=0), (-1, 64)) * scale, (n, k))

    table = GENERATOR.permutation(16).astype(np.float32) - 7
    q, shifts = codes(np.uint8, n * k // 2), np.array([4, 0], np.uint8)
    return decode, q, shifts, table, scales(n * k // 64, 1)


FORMATS = [
    by_row,
    by_column,
    in_groups,
    in_half_precision,
    in_square_blocks,
    nibbles,
    nibbles_by_arange,
    signed_nibbles,
    halves_of_a_block,
    words_along_rows,
    two_bits,
    words_along_columns,
    codebook,
]
