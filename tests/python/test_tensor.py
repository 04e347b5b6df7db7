"""A Tensor behaves as a NumPy array does in Python: operators, indexing, protocols and errors."""

import copy
import operator
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lazytensor as lt

ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
A, B = np.array([[7, 2], [3, 4]]), np.array([[1, 2], [5, 3]])


@pytest.mark.parametrize("name", [*ARITHMETIC, *COMPARISONS])
def test_an_operator_takes_tensors_scalars_and_arrays_on_either_side(name):
    apply = getattr(operator, f"__{name}__")
    a, b = lt.asarray(A), lt.asarray(B)
    for left, right, expected in [
        (a, b, apply(A, B)),
        (a, 3, apply(A, 3)),
        (3, b, apply(3, B)),
        (A, b, apply(A, B)),
        (a, B, apply(A, B)),
        (np.int64(3), b, apply(3, B)),
    ]:
        result = apply(left, right)
        assert isinstance(result, lt.Tensor)
        assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize("name", [*ARITHMETIC, "matmul"])
def test_an_in_place_operator_is_seen_through_views(name):
    apply = getattr(operator, f"__i{name}__")
    a = lt.asarray(A)
    view = a.T
    assert apply(a, lt.asarray(B)) is a
    assert_array_equal(view, apply(A.copy(), B).T)


def test_division_and_the_unary_operators():
    a = lt.asarray([-2, 4])
    assert [(a / 4).tolist(), (1 / a).tolist()] == [[-0.5, 1], [-0.5, 0.25]]
    assert [x.tolist() for x in (-a, +a, abs(a), ~a)] == [[2, -4], [-2, 4], [2, 4], [1, -5]]


def test_equal_python_scalars_keep_their_own_type_and_sign():
    x = lt.asarray([True])
    assert [(x * one).dtype for one in (1, 1.0, True, 1 + 0j)] == [
        lt.int64,
        lt.float32,
        lt.bool,
        lt.complex64,
    ]
    assert [(1 / (lt.ones(()) * zero)).item() for zero in (0.0, -0.0, 0.0)] == [
        lt.inf,
        -lt.inf,
        lt.inf,
    ]


def test_a_foreign_operand_gets_its_turn():
    class Foreign:
        def __radd__(self, other):
            return "foreign"

    assert lt.ones(1) + Foreign() == "foreign"
    assert (lt.ones(1) == None) is False  # noqa: E711


KEYS = [
    1,
    -1,
    np.int8(1),
    (),
    ...,
    None,
    True,
    (0, 1, 2),
    np.s_[::-1, 1:, ::2],
    np.s_[5:2],
    np.s_[-(10**30) : 10**30, :: 10**30],
    np.s_[..., None, 1],
    [1, 0],
    [],
    np.s_[:, [0, 2], 1:3],
    np.s_[[0, 1], :, [3, 0]],
    np.array([[True, False, True], [False, False, True]]),
]


@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_reading_and_writing_by_index_agree_with_numpy(key):
    expected = np.arange(24).reshape(2, 3, 4)
    tensor = lt.asarray(expected)
    assert_array_equal(np.asarray(tensor[key]), expected[key], strict=True)
    tensor[key] = expected[key] = -expected[key]
    tensor[key] += 1
    expected[key] += 1
    assert_array_equal(tensor, expected)


def test_out_is_written_and_returned():
    x = lt.zeros(4)
    view = x[::2]
    assert lt.add(lt.asarray([1, 2]), lt.asarray([10, 20]), out=view) is view
    assert x.tolist() == [11, 0, 22, 0]
    assert lt.sum(lt.ones((2, 3)), axis=0, out=x).shape == x.shape == (3,)


def test_scalars_come_from_tensors_of_one_element():
    assert (int(lt.asarray(2.7)), float(lt.asarray(2)), complex(lt.asarray(1j))) == (2, 2.0, 1j)
    assert [5, 6, 7][lt.asarray(1)] == 6
    assert not lt.zeros((1, 1))
    assert f"{lt.asarray(0.125):.2f}" == "0.12"


def test_a_tensor_is_a_sequence_of_its_rows():
    tensor = lt.asarray(A)
    assert len(tensor) == 2
    assert [row.tolist() for row in tensor] == A.tolist()
    assert 7 in tensor
    assert 8 not in tensor


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_has_its_own_storage(clone):
    original = lt.asarray(A, dtype=lt.bfloat16).T
    cloned = clone(original)
    original += 1
    assert cloned.dtype is lt.bfloat16
    assert cloned.tolist() == A.T.tolist()


def test_repr_shows_short_digits_and_only_the_edges_of_a_large_tensor():
    assert repr(lt.asarray([[0.1, 20], [-3, 4]])) == (
        "Tensor([[ 0.1, 20.0],\n        [-3.0,  4.0]], dtype=float32)"
    )
    assert repr(lt.arange(5000)) == (
        "Tensor([   0,    1,    2, ..., 4997, 4998, 4999], shape=(5000,), dtype=int64)"
    )
    assert repr(lt.zeros((0, 2))) == "Tensor([], shape=(0, 2), dtype=float32)"


FAULTS = {
    "broadcast": lambda xp: xp.ones((2, 3)) + xp.ones(4),
    "matmul": lambda xp: xp.ones((2, 3)) @ xp.ones((2, 3)),
    "reshape": lambda xp: xp.reshape(xp.ones(6), (4,)),
    "negative_extent": lambda xp: xp.zeros(-1),
    "float_extent": lambda xp: xp.zeros(2.5),
    "huge_extent": lambda xp: xp.zeros(2**64 + 1),
    "huge_size": lambda xp: xp.zeros((2**40, 2**40)),
    "axis": lambda xp: xp.sum(xp.ones(3), axis=1),
    "huge_axis": lambda xp: xp.argmax(xp.ones(3), axis=2**64),
    "float_axis": lambda xp: xp.argmax(xp.ones(3), axis=0.0),
    "index": lambda xp: xp.ones(3)[3],
    "huge_index": lambda xp: xp.ones(3)[2**64],
    "too_many_indices": lambda xp: xp.ones(3)[0, 0],
    "float_index": lambda xp: xp.ones(3)[1.0],
    "index_tensor": lambda xp: xp.ones(3)[xp.asarray([3])].tolist(),
    "zero_step": lambda xp: xp.ones(3)[::0],
    "bitwise_float": lambda xp: xp.ones(3) & xp.ones(3),
    "float_into_integer": lambda xp: operator.iadd(xp.arange(3), 0.5),
    "growing_in_place": lambda xp: operator.iadd(xp.ones(3), xp.ones((2, 3))),
    "write_to_broadcast": lambda xp: operator.iadd(xp.broadcast_to(xp.ones(1), (3,)), 1),
    "scalar_overflow": lambda xp: xp.ones(3, dtype=xp.int8) + 300,
    "huge_scalar": lambda xp: xp.arange(3) + 2**64,
    "empty_max": lambda xp: xp.max(xp.ones(0)),
    "ambiguous_truth": lambda xp: bool(xp.ones(2)),
    "float_of_many": lambda xp: float(xp.ones(2)),
    "float_of_complex": lambda xp: float(xp.asarray(1j)),
    "float_as_index": lambda xp: operator.index(xp.ones(())),
    "length_of_scalar": lambda xp: len(xp.ones(())),
    "iterating_a_scalar": lambda xp: iter(xp.ones(())),
    "hash": lambda xp: hash(xp.ones(())),
    "text_operand": lambda xp: xp.ones(3) - "a",
    "bad_out": lambda xp: xp.exp(xp.ones(3), out=[0, 0, 0]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_errors_are_the_ones_that_numpy_raises(fault):
    with pytest.raises(Exception) as expected:
        FAULTS[fault](np)
    builtin = tuple(c for c in expected.type.__mro__ if c.__module__ == "builtins")[:1]
    with pytest.raises(builtin):
        FAULTS[fault](lt)


def test_an_error_names_the_op_and_the_shapes():
    with pytest.raises(ValueError, match=r"add: cannot broadcast \[2,3\] with \[4\]"):
        lt.ones((2, 3)) + lt.ones(4)


def test_a_tensor_is_not_made_by_calling_its_class():
    with pytest.raises(TypeError, match="asarray"):
        lt.Tensor()
