"""Every op of the table has PyTorch's gradient in float64 and complex128, or is marked as having
none. The ops with rules of their own have its second derivatives too."""

import ctypes

import c_ops
import numpy as np
import pytest
import torch
from c_ops import OPS, counted, download
from case import Draw, is_inexact, kind_of
from gradient_references import REFERENCES, REFUSED, WITHOUT_GRADIENT
from test_op_cases import CASES, EXHAUSTIVE, describe

LARGEST_INPUT = 20_000
TWICE = """tanh lgamma pow divide abs atan2 hypot logaddexp clip elu gelu silu softplus sigmoid prod
std logsumexp cumulative_prod sort matmul take scatter_reduce softmax log_softmax layer_norm
rms_norm conv conv_transpose max_pool avg_pool scaled_dot_product_attention cross_entropy
linalg_solve linalg_inv linalg_det linalg_slogdet linalg_cholesky linalg_qr linalg_eigh
linalg_eigvalsh linalg_svd linalg_svdvals linalg_pinv linalg_vector_norm"""
# The loss must not depend on the phases of their vectors, nor on those past the singular values.
GAUGED = {"linalg_eigh": [1], "linalg_svd": [0, 2]}


class Ties(Draw):
    """Finite edges only: where a value is not finite, neither is its gradient."""

    def edgy(self, *shape):
        if self.kind != "float":
            return self(*shape)
        chosen = self.generator.choice([0.0, 1, -1, 0.5, 1.5, -2.5, 3, -3, 30], shape)
        return np.where(self.generator.random(shape) < 1 / 3, chosen, self(*shape))


class Smooth(Draw):
    """For second derivatives, which have no convention at the edges."""

    edgy = Draw.positive


class Fixed(np.ndarray):
    """An argument for which PyTorch has no gradient."""


def reference_of(name):
    return REFERENCES.get(name) or getattr(CASES[name].reference, "in_torch", None)


def is_float_array(value):
    return type(value) is np.ndarray and is_inexact(value.dtype)


def floats_in(arguments):
    nested = [each if isinstance(each, list) else [each] for each in arguments]
    return [x for each in nested for x in each if is_float_array(x)]


def substituted(arguments, leaves, convert):
    def replace(value):
        if isinstance(value, list):
            return [replace(each) for each in value]
        if is_float_array(value):
            return next(leaves)
        return convert(value) if isinstance(value, np.ndarray) else value

    return [replace(each) for each in arguments]


def like(array, seed):
    return Draw(array.dtype).cast(Ties(array.dtype)(*(2, *array.shape))[seed])


def pull_back(function, tensors, cotangents_for):
    """The gradients of a function from handles to a list of handles."""
    stand_ins, count = counted(ctypes.c_void_p, tensors)
    c_ops.perform("lt_grad_begin", *counted(ctypes.c_void_p, tensors), stand_ins)
    results = []
    try:
        results = function([ctypes.c_void_p(each) for each in stand_ins[: count.value]])
    finally:
        pullback = c_ops.make_tensor("lt_grad_end", *counted(ctypes.c_void_p, results))
    cotangents = counted(ctypes.c_void_p, [c_ops.upload(each) for each in cotangents_for])
    try:
        c_ops.perform("lt_pullback_run", pullback, *cotangents, stand_ins, count)
    finally:
        c_ops.library.lt_pullback_release(pullback)
    return [ctypes.c_void_p(each) for each in stand_ins[: count.value]]


def their_gradients(outputs, leaves, cotangents):
    pairs = [
        (y, torch.tensor(g)) for y, g in zip(outputs, cotangents, strict=True) if y.requires_grad
    ]
    if not pairs:
        return [torch.zeros_like(leaf) for leaf in leaves]
    outputs, cotangents = zip(*pairs, strict=True)
    return torch.autograd.grad(
        outputs, leaves, cotangents, create_graph=True, materialize_grads=True
    )


def assert_agree(ours, theirs, tolerance, output):
    """Where PyTorch's gradient is finite, and so is an elementwise `output`."""
    for handle, expected in zip(ours, theirs, strict=True):
        actual, expected = download(handle), expected.numpy(force=True)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        finite = np.isfinite(expected)
        finite &= np.isfinite(output) if output.shape == finite.shape else True
        assert finite.any() or EXHAUSTIVE or expected.size <= 1
        scale = max(np.median(np.abs(expected[finite])), 1) if finite.any() else 1
        np.testing.assert_allclose(actual[finite], expected[finite], tolerance, tolerance * scale)


def check(name, arguments, twice):
    if name == "cross_entropy" and arguments[2] is not None:
        arguments[2] = arguments[2].view(Fixed)
    arrays = floats_in(arguments)
    leaves = [torch.tensor(np.nan_to_num(x), requires_grad=True) for x in arrays]
    outputs = reference_of(name)(*substituted(arguments, iter(leaves), torch.tensor))
    if outputs is None:
        return
    outputs = [outputs] if torch.is_tensor(outputs) else list(outputs)
    for place in GAUGED.get(name, []):
        k = outputs[1 - place % 2 if name == "linalg_svd" else 0].shape[-1]
        outputs[place] = outputs[place].narrow(-2 if place == 2 else -1, 0, k).abs()
    if not any(y.is_floating_point() or y.is_complex() for y in outputs):
        return

    def forward(stand_ins):
        given = substituted(arguments, iter(stand_ins), lambda array: array)
        if OPS[name].results == ("none",):
            given[0] = c_ops.call("copy", given[:1])
        results = c_ops.call(name, given, list_length=len(outputs))
        results = results[: len(outputs)] if isinstance(results, list) else [results]
        for place in GAUGED.get(name, []):
            axis = -2 if place == 2 else -1
            kept = c_ops.call("slice", [results[place], axis, 0, outputs[place].shape[axis], 1])
            results[place] = c_ops.call("abs", [kept])
        return results

    is_narrow = any(y.dtype not in (torch.float64, torch.complex128) for y in outputs)
    outputs = [y.float() if y.dtype == torch.bfloat16 else y for y in outputs]
    cotangents = [like(y.detach().resolve_conj().numpy(), 0) for y in outputs]
    tensors = [c_ops.upload(x if name == "cached_attention" else np.nan_to_num(x)) for x in arrays]
    expected = their_gradients(outputs, leaves, cotangents)
    output, tolerance = outputs[0].numpy(force=True), 1e-2 if is_narrow else 1e-9
    assert_agree(pull_back(forward, tensors, cotangents), expected, tolerance, output)
    if twice:
        directions = [like(x, 1) for x in arrays]
        second = pull_back(lambda xs: pull_back(forward, xs, cotangents), tensors, directions)
        assert_agree(second, their_gradients(expected, leaves, directions), 1e-7, output)


def dtypes_of(name):
    return [d for d in map(np.dtype, ["float64", "complex128"]) if kind_of(d) in OPS[name].dtypes]


def test_every_op_has_a_reference_for_its_gradient_or_is_marked():
    with_reference = {name for name in OPS if reference_of(name)} | {"dropout"}
    assert with_reference.isdisjoint(WITHOUT_GRADIENT)
    assert with_reference | WITHOUT_GRADIENT == set(OPS)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in OPS if reference_of(name) for dtype in dtypes_of(name)],
    ids=str,
)
def test_gradient_agrees_with_pytorch(name, dtype):
    def calls_of(draw):
        calls = [call for call in CASES[name].calls(draw(dtype)) if floats_in(call)]
        return [call for call in calls if max(x.size for x in floats_in(call)) <= LARGEST_INPUT]

    calls = calls_of(Ties)
    has_kinds = any(isinstance(each, str) for each in calls[0]) or "norm" in name
    count = None if EXHAUSTIVE or has_kinds else 4 if dtype == dtypes_of(name)[0] else 2
    second = calls_of(Smooth)[: None if EXHAUSTIVE else 1] if name in TWICE.split() else []
    for call, twice in [(call, False) for call in calls[:count]] + [(c, True) for c in second]:
        try:
            with c_ops.scope(), torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
                check(name, call, twice)
        except (AssertionError, c_ops.LibraryError) as error:
            raise pytest.fail.Exception(f"{name}{describe(call)}: {error}", pytrace=False) from None


def test_dropout_drops_the_same_elements_of_its_gradient():
    x, cotangent = Draw(np.dtype(float)).positive(2, 5, 67)
    with c_ops.scope():
        kept = download(c_ops.call("dropout", [x, 0.75, np.array(7)])) != 0
        [gradient] = pull_back(
            lambda xs: [c_ops.call("dropout", [xs[0], 0.75, np.array(7)])],
            [c_ops.upload(x)],
            [cotangent],
        )
        np.testing.assert_allclose(download(gradient), cotangent * kept * 4)


@pytest.mark.parametrize("name", REFUSED.split())
def test_a_gradient_that_does_not_exist_is_an_error_that_names_the_op(name):
    def values(xs):
        results = c_ops.call(name, xs)
        return results[:1] if isinstance(results, list) else [results]

    with c_ops.scope(), pytest.raises(c_ops.LibraryError, match=f"{name} has no gradient"):
        pull_back(values, [c_ops.upload(np.eye(2))], [np.ones(2, complex)])
