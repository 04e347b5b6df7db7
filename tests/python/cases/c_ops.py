"""Calls any op of the table through the C ABI, with NumPy arrays in a choice of layouts."""

import ctypes
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

import ml_dtypes  # noqa: F401 (it teaches NumPy the name bfloat16)
import numpy as np
from op_table import read_table

from lazytensor._library import library_path

TABLE = read_table()
OPS = {op.name: op for op in TABLE.ops}
AXIS_NONE = INT64_MIN = -(2**63)
INT64_MAX = 2**63 - 1

library = ctypes.CDLL(str(library_path()))
library.lt_dtype_name.restype = library.lt_last_error.restype = c_char_p
library.lt_tensor_shape.restype = ctypes.POINTER(c_int64)
DTYPES = {np.dtype(library.lt_dtype_name(code).decode()): code for code in range(1, 16)}


class LibraryError(Exception):
    pass


class Subscript(ctypes.Structure):
    SLICE, INTEGER, TENSOR, NEW_AXIS, ELLIPSIS = range(5)
    _fields_ = (
        ("kind", c_int),
        *((name, c_int64) for name in ("start", "stop", "step")),
        ("tensor", c_void_p),
    )


def make_tensor(name, *arguments):
    function = library[name]
    function.restype = c_void_p
    if not (handle := function(*arguments)):
        raise LibraryError(library.lt_last_error().decode())
    return c_void_p(handle)


def perform(name, *arguments):
    if library[name](*arguments):
        raise LibraryError(library.lt_last_error().decode())


@contextmanager
def scope():
    perform("lt_scope_begin")
    try:
        yield
    finally:
        perform("lt_scope_end")


def counted(element_type, values):
    if values is None:
        return [None, c_size_t(0)]
    # One spare element, so that an empty list is not NULL.
    return [(element_type * (len(values) + 1))(*values), c_size_t(len(values))]


def upload(array):
    array = np.array(array, order="C")
    data, shape = c_void_p(array.ctypes.data), counted(c_int64, array.shape)
    return make_tensor("lt_from_host", data, DTYPES[array.dtype], *shape, None)


def download(tensor):
    shape = library.lt_tensor_shape(tensor)[: library.lt_tensor_rank(tensor)]
    array = np.empty(shape, list(DTYPES)[library.lt_tensor_dtype(tensor) - 1])
    perform("lt_to_host", tensor, c_void_p(array.ctypes.data), c_size_t(array.nbytes))
    return array


def contiguous(array):
    return upload(array)


def transposed(array):
    return call("permute_dims", [upload(array.T), range(array.ndim)[::-1]])


def spread(array):
    """The array backwards along its last axis, with a guard value on both sides of each element."""
    guarded = np.full((*array.shape[:-1], 2 * array.shape[-1] + 1), 77).astype(array.dtype)
    guarded[..., -2::-2] = array
    return guarded


def gathered(tensor):
    """The view that undoes `spread`."""
    return call("slice", [tensor, -1, -2, INT64_MIN, -2])


def stepped(array):
    return gathered(upload(spread(array))) if array.ndim else upload(array)


def to_tensor(value, layout):
    match value:
        case None | c_void_p():
            return value
        case bool():
            return make_tensor("lt_scalar_bool", c_bool(value))
        case int():
            return make_tensor("lt_scalar_i64", c_int64(value))
        case float():
            return make_tensor("lt_scalar_f64", c_double(value))
    return layout(value)


def to_subscript(value, layout):
    match value:
        case None:
            return Subscript(Subscript.NEW_AXIS)
        case int():
            return Subscript(Subscript.INTEGER, value)
        case np.ndarray():
            return Subscript(Subscript.TENSOR, tensor=layout(value))
        case slice(start=start, stop=stop, step=step):
            first, last = (INT64_MAX, INT64_MIN) if (step or 1) < 0 else (0, INT64_MAX)
            start, stop = first if start is None else start, last if stop is None else stop
            return Subscript(Subscript.SLICE, start, stop, step or 1)
    return Subscript(Subscript.ELLIPSIS)


CONVERTERS = {
    "tensor": lambda value, layout: [to_tensor(value, layout)],
    "tensors": lambda values, layout: counted(c_void_p, [to_tensor(v, layout) for v in values]),
    "subscripts": lambda values, layout: counted(
        Subscript, [to_subscript(value, layout) for value in values]
    ),
    "shape": lambda values, _: counted(c_int64, values),
    "ints": lambda values, _: counted(c_int64, values),
    "floats": lambda values, _: counted(c_double, values),
    "int": lambda value, _: [c_int64(AXIS_NONE if value is None else value)],
    "float": lambda value, _: [c_double(value)],
    "bool": lambda value, _: [c_bool(value)],
    "dtype": lambda value, _: [0 if value is None else DTYPES[np.dtype(value)]],
    "device": lambda value, _: [value],
    "string": lambda value, _: [value.encode()],
} | {
    enum: lambda value, _, names=names: [names.index(value)] for enum, names in TABLE.enums.items()
}


def to_c(name, arguments, layout):
    """Parameters past the last argument get None."""
    parameters = OPS[name].parameters
    arguments = [*arguments, *[None] * (len(parameters) - len(arguments))]
    return [
        part
        for parameter, value in zip(parameters, arguments, strict=True)
        for part in CONVERTERS[parameter.type.removesuffix("?")](value, layout)
    ]


def call(name, arguments, layout=contiguous, list_length=0):
    """The op's tensor, or a list of them. An op with no result gives the tensor that it wrote."""
    results, c_arguments = OPS[name].results, to_c(name, arguments, layout)
    if results == ("tensor",):
        return make_tensor(f"lt_{name}", *c_arguments)
    if results == ("none",):
        perform(f"lt_{name}", *c_arguments)
        return c_arguments[0]
    if results == ("list",):
        handles = (c_void_p * list_length)()
        perform(f"lt_{name}", *c_arguments, handles, c_size_t(list_length))
        return [c_void_p(handle) for handle in handles]
    tensors = [c_void_p() for _ in results]
    perform(f"lt_{name}", *c_arguments, *map(ctypes.byref, tensors))
    return tensors


def call_variant(name, variant, arguments, layout, *out):
    perform(f"lt_{name}_{variant}", *to_c(name, arguments, layout), *out)


def through_a_saved_program(record, path):
    """The tensors that `record` makes, from a program that is saved and then loaded as a file that
    is not trusted."""
    path, name = bytes(path), b"case"
    perform("lt_capture_begin", None, c_size_t(0), None)
    try:
        results, count = counted(c_void_p, record())
        program = make_tensor("lt_capture_end", results, count)
    finally:
        library.lt_capture_cancel()
    names = (c_char_p * 1)(name)
    perform("lt_program_save", path, names, ctypes.byref(program), c_size_t(1), None, None)
    library.lt_program_release(program)
    file = make_tensor("lt_file_open", path)
    program = make_tensor("lt_file_program", file, name, None, 0)
    library.lt_file_close(file)
    perform("lt_program_run", program, None, c_size_t(0), results, count)
    library.lt_program_release(program)
    return [c_void_p(result) for result in results[: count.value]]
