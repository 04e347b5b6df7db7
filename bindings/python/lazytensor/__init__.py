"""Lazy tensors and a tensor compiler, as an Array API namespace.

Ops record what to compute. The work is fused, compiled and run when a value is read, or at `eval`
or `sync`.

    >>> import lazytensor as lt
    >>> x = lt.arange(4.0)
    >>> lt.sum(x * x).item()
    14.0
"""

from math import e, inf, nan, pi

from . import _location, debug, fft, linalg, metrics, nn, random
from ._compile import compile
from ._creation import (
    arange,
    asarray,
    empty,
    empty_like,
    eye,
    from_dlpack,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._custom_gradients import custom_vjp
from ._data_types import astype, bitcast, can_cast, finfo, iinfo, isdtype, result_type
from ._device import Device, devices
from ._dtype import (
    DType,
    bfloat16,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._dtype import bool_ as bool
from ._elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    ceil,
    clip,
    complex,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    erf,
    erfc,
    exp,
    expm1,
    floor,
    floor_divide,
    fmod,
    greater,
    greater_equal,
    hypot,
    imag,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    lgamma,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    pow,
    real,
    reciprocal,
    remainder,
    round,
    rsqrt,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
    trunc_divide,
    where,
)
from ._execution import eval, freeze, recover, sync, wait
from ._export import export
from ._files import load, load_metadata, save
from ._gradients import checkpoint, grad, stop_gradient, value_and_grad, vjp
from ._inspection import __array_namespace_info__
from ._library import AxisError
from ._library import c as _c
from ._manipulation import (
    concat,
    dynamic_slice,
    dynamic_update,
    gather,
    index_put,
    repeat,
    roll,
    scatter,
    scatter_add,
    scatter_reduce,
    stack,
    take,
    take_along_axis,
    tile,
)
from ._products import einsum, matmul, tensordot, vecdot
from ._quantized import Quantized, dequantize, quantize, quantized_embedding, quantized_matmul
from ._reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    cumulative_max,
    cumulative_min,
    cumulative_prod,
    cumulative_sum,
    diff,
    logsumexp,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from ._saved_program import SavedProgram, load_program
from ._searching import (
    argsort,
    isin,
    nonzero,
    searchsorted,
    sort,
    topk,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from ._tensor import API_VERSIONS as _API_VERSIONS
from ._tensor import Tensor
from ._views import (
    as_strided,
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    diagonal,
    expand_dims,
    flip,
    matrix_transpose,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
    swapaxes,
    unfold,
    unstack,
)

__version__: str = _c.lt_version().decode()
__array_api_version__ = _API_VERSIONS[-1]
newaxis = None

_location.install()

__all__ = [  # noqa: RUF022 (grouped by subject)
    # Classes and modules
    "Tensor", "DType", "Device", "AxisError", "debug", "fft", "linalg", "metrics", "nn", "random",
    # Running
    "eval", "sync", "wait", "recover", "freeze", "compile", "devices",
    # Gradients
    "grad", "value_and_grad", "vjp", "stop_gradient", "custom_vjp", "checkpoint",
    # Constants and dtypes
    "e", "inf", "nan", "newaxis", "pi", "__version__", "__array_api_version__", "bool", "int8",
    "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "bfloat16",
    "float32", "float64", "complex64", "complex128",
    # Files
    "load", "load_metadata", "save", "export", "load_program", "SavedProgram",
    # Inspection
    "__array_namespace_info__",
    # Data types
    "astype", "bitcast", "can_cast", "finfo", "iinfo", "isdtype", "result_type",
    # Creation
    "asarray", "from_dlpack", "empty", "zeros", "ones", "full", "empty_like", "zeros_like",
    "ones_like", "full_like", "arange", "linspace", "eye", "tril", "triu", "meshgrid",
    # Elementwise
    "add", "subtract", "multiply", "divide", "floor_divide", "trunc_divide", "remainder", "fmod",
    "pow", "maximum", "minimum", "positive", "negative", "abs", "sign", "square", "reciprocal",
    "floor", "ceil", "trunc", "round", "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "log2",
    "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh",
    "atanh", "erf", "erfc", "lgamma", "atan2", "hypot", "logaddexp", "copysign", "nextafter",
    "conj", "equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "logical_and",
    "logical_or", "logical_xor", "logical_not", "isnan", "isinf", "isfinite", "signbit",
    "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert", "bitwise_left_shift",
    "bitwise_right_shift", "clip", "where", "real", "imag", "complex",
    # Reductions
    "sum", "prod", "mean", "var", "std", "max", "min", "argmax", "argmin", "all", "any",
    "count_nonzero", "logsumexp", "cumulative_sum", "cumulative_prod", "cumulative_max",
    "cumulative_min", "diff",
    # Views
    "reshape", "permute_dims", "swapaxes", "matrix_transpose", "moveaxis", "broadcast_to",
    "broadcast_arrays", "broadcast_shapes", "expand_dims", "squeeze", "flip", "unstack", "diagonal",
    "unfold", "as_strided",
    # Manipulation
    "dynamic_slice", "dynamic_update",
    "concat", "stack", "roll", "tile", "repeat", "take", "take_along_axis", "gather", "scatter",
    "scatter_add", "scatter_reduce", "index_put",
    # Searching
    "sort", "argsort", "topk", "searchsorted", "isin", "nonzero", "unique_values", "unique_counts",
    "unique_inverse", "unique_all",
    # Products
    "matmul", "vecdot", "tensordot", "einsum",
    # Quantised weights
    "Quantized", "quantize", "dequantize", "quantized_matmul", "quantized_embedding",
]  # fmt: skip
