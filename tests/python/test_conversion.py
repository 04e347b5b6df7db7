"""Values move between Python, NumPy and tensors unchanged."""

import array

import numpy as np
import pytest

import lazytensor as lt

DTYPES = ["bool", "float16", "float32", "float64", "complex64", "complex128"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


def unaligned(a):
    raw = np.zeros(a.nbytes + 1, np.uint8)
    moved = raw[1:].view(a.dtype).reshape(a.shape)
    moved[...] = a
    return moved


def read_only(a):
    a.flags.writeable = False
    return a


def record_field(a):
    records = np.zeros(a.shape, [("pad", "u1"), ("value", a.dtype)])
    records["value"] = a
    return records["value"]


LAYOUTS = {
    "dense": lambda a: a,
    "strided": lambda a: a[:, ::2, 1:],
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-1],
    "broadcast": lambda a: np.broadcast_to(a[:1], (5, 3, 4)),
    "unaligned": unaligned,
    "read_only": read_only,
    "record_field": record_field,
    "byte_swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "swapped_and_strided": lambda a: a.astype(a.dtype.newbyteorder()).T[::-2],
    "zero_dimensional": lambda a: a[1, 2, 3, ...],
    "scalar": lambda a: a[1, 2, 3],
    "empty": lambda a: a[:, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_numpy_array_makes_the_round_trip(dtype, layout):
    values = np.arange(24).reshape(2, 3, 4) * (1 + 2j if "complex" in dtype else 1)
    source = LAYOUTS[layout](values.astype(dtype))
    tensor = lt.asarray(source)
    assert tensor.dtype == getattr(lt, dtype)
    np.testing.assert_array_equal(np.asarray(tensor), np.asarray(source, dtype), strict=True)
    assert tensor.tolist() == source.tolist()


def test_a_tensor_keeps_its_value_when_the_source_or_a_read_changes():
    source = np.ones(3, np.float32)
    tensor = lt.asarray(source)
    source[0] = 5
    np.asarray(tensor)[1] = 7
    assert tensor.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("value", "dtype", "shape"),
    [
        (True, lt.bool, ()),
        (3, lt.int64, ()),
        (2**63, lt.uint64, ()),
        (0.5, lt.float32, ()),
        (1j, lt.complex64, ()),
        ([], lt.float32, (0,)),
        ([[], []], lt.float32, (2, 0)),
        ([True, 2], lt.int64, (2,)),
        ([[1], [2.5]], lt.float32, (2, 1)),
        (range(3), lt.int64, (3,)),
        (array.array("h", [1, 2]), lt.int16, (2,)),
        ([np.float64(1), np.float64(2)], lt.float64, (2,)),
        ([np.zeros(2, np.int8), np.ones(2, np.int8)], lt.int8, (2, 2)),
    ],
)
def test_python_values_take_the_default_dtypes(value, dtype, shape):
    tensor = lt.asarray(value)
    assert (tensor.dtype, tensor.shape) == (dtype, shape)
    assert tensor.tolist() == np.asarray(value).tolist()


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_list_converts_to_the_dtype_asked_for(dtype):
    values = [[0, 1.75], [True, 100]]
    assert lt.asarray(values, dtype=getattr(lt, dtype)).tolist() == np.array(values, dtype).tolist()


def test_a_list_may_hold_tensors():
    row = lt.asarray([1.0, 2.0])
    assert lt.asarray([row, [3, row[0]]]).tolist() == [[1, 2], [3, 1]]


def test_floats_too_large_for_the_dtype_become_infinite():
    for dtype in (lt.float16, lt.bfloat16, lt.float32):
        assert lt.asarray([1e300, -1e300], dtype=dtype).tolist() == [lt.inf, -lt.inf]


def test_bfloat16_rounds_and_converts_as_ml_dtypes_does():
    import ml_dtypes

    values = [1.00390625, 1.01171875, -3.14159, 1e-40]
    expected = np.array(values, np.float32).astype(ml_dtypes.bfloat16)
    assert lt.asarray(values, dtype=lt.bfloat16).tolist() == expected.astype(float).tolist()
    tensor = lt.asarray(expected[::-1])
    assert tensor.dtype == lt.bfloat16
    np.testing.assert_array_equal(
        np.asarray(tensor), expected[::-1].astype(np.float32), strict=True
    )


def holds_itself():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("value", "options", "error"),
    [
        ([[1, 2], [3]], {}, ValueError),
        ([1, [2]], {}, ValueError),
        ([[1], 2], {}, ValueError),
        (holds_itself(), {}, ValueError),
        ("text", {}, TypeError),
        (None, {}, TypeError),
        ([1, None], {}, TypeError),
        (np.array(["a"]), {}, TypeError),
        (np.array([object()]), {}, TypeError),
        (np.zeros(1, "datetime64[s]"), {}, TypeError),
        ([300], {"dtype": lt.uint8}, OverflowError),
        ([-1], {"dtype": lt.uint64}, OverflowError),
        (2**70, {}, OverflowError),
        ([1j], {"dtype": lt.float32}, TypeError),
        ([1], {"dtype": "float32"}, TypeError),
        ([1], {"copy": False}, ValueError),
        (np.zeros((1,) * 17), {}, ValueError),
    ],
)
def test_what_cannot_be_a_tensor_is_refused(value, options, error):
    with pytest.raises(error):
        lt.asarray(value, **options)


def test_copy_decides_whether_a_tensor_is_shared():
    original = lt.zeros(2)
    assert lt.asarray(original) is original
    copied = lt.asarray(original, copy=True)
    copied += 1
    assert original.tolist() == [0, 0]
    with pytest.raises(ValueError, match="copy"):
        lt.asarray(original, dtype=lt.int8, copy=False)


def test_copy_false_shares_memory_with_numpy():
    source = np.zeros(4, np.float32)
    tensor = lt.asarray(source, copy=False)
    source[2] = 3
    assert tensor.tolist() == [0, 0, 3, 0]


def test_the_package_works_without_numpy(run_python):
    run_python("""
        import sys
        sys.modules["numpy"] = None
        import lazytensor as lt
        x = lt.asarray([[1, 2], [3, 4]], dtype=lt.float16)
        assert (x + 1).tolist() == [[2, 3], [4, 5]] and "4" in repr(x)
    """)
