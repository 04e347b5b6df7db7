"""Runs PyTorch's own OpInfo samples on the lt device, against the CPU.

Each sample runs as it is, with gaps between its elements, with its axes in another order, with out=
and in place. Values, dtypes, shapes and strides are compared, and in float32 the gradients. Inputs
that the CPU rejects must raise the same kind of error.
"""

import argparse
import collections
import random
import warnings

import torch
from against_cpu import (
    Differs,
    Refused,
    attempt,
    check_same,
    gradients_of,
    moved,
    relaid,
    reordered,
    report,
    with_gaps,
)
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import lazytensor.torch
from lazytensor import metrics

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool]

# The jiterator ops claim the CPU, but run only on a GPU.
OPS = {op.full_name: op for op in op_db if "jiterator" not in op.name}

# Their values are random or unspecified.
UNSPECIFIED = {
    "bernoulli",
    "cauchy",
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "exponential",
    "geometric",
    "log_normal",
    "multinomial",
    "new_empty",
    "new_empty_strided",
    "nn.functional.alpha_dropout",
    "nn.functional.dropout",
    "nn.functional.dropout2d",
    "nn.functional.dropout3d",
    "nn.functional.feature_alpha_dropout",
    "nn.functional.fractional_max_pool2d",
    "nn.functional.fractional_max_pool3d",
    "nn.functional.rrelu",
    "normal",
    "pca_lowrank",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "resize_",
    "resize_as_",
    "svd_lowrank",
    "uniform",
}


# What docs/pytorch.md lists as refused or different.
DOCUMENTED = {
    "addr",
    "chalf",
    "complex",
    "kthvalue",
    "linalg.lstsq",
    "linalg.lstsq.grad_oriented",
    "narrow_copy",
    "nn.functional.conv_transpose3d",
    "nn.functional.linear_cross_entropy.chunked_none",
    "polar",
    "sparse.mm.reduce",
    "sparse.sampled_addmm",
    "tensor_split",
    "to_sparse",
    "view_as_complex",
}


def has_fixed_values(op, sample):
    if op.name == "nn.functional.multi_head_attention_forward":
        return sample.args[9] == 0
    return op.name not in UNSPECIFIED and not sample.kwargs.get("dropout_p")


def plain(op, sample, args, kwargs):
    results = op(*args, **kwargs)
    return results, gradients_of(sample.output_process_fn_grad(results), (args, kwargs))


@torch.no_grad()
def with_out(op, sample, args, kwargs):
    """Into empty tensors, which are resized, and into tensors with gaps, which keep them."""
    results = op(*args, **kwargs)
    results = tuple(results) if isinstance(results, tuple) else results
    outs = [
        tree_map_only(torch.Tensor, make, results) for make in (lambda y: y.new_empty(0), with_gaps)
    ]
    for out in outs:
        op(*args, **kwargs, out=out)
    # A few of the CPU's kernels ignore the gaps, and so its plain results are the ones to expect.
    # Over one axis, two of the transforms write no `out` on any device.
    for gapped, result in zip(tree_leaves(outs[1]), tree_leaves(results), strict=True):
        if gapped.is_cpu and op.name not in ("fft.ihfft2", "fft.ihfftn"):
            gapped.copy_(result)
    return outs, ()


@torch.no_grad()
def in_place(op, sample, args, kwargs):
    op.inplace_variant(*args, **kwargs)
    return args[0], ()


def calls_of(op, sample):
    arguments = (sample.input, *sample.args), sample.kwargs
    yield "plain", plain, arguments
    if "as_strided" not in op.name and "flash_attention" not in op.name:
        yield "with gaps", plain, relaid(arguments, with_gaps)
        yield "reordered", plain, relaid(arguments, reordered)
    if op.supports_out:
        yield "out=", with_out, arguments
    if op.inplace_variant:
        yield "in place", in_place, arguments


def read(results):
    return tree_map_only(torch.Tensor, torch.Tensor.cpu, results)


def widened(x):
    return x.float() if x.is_floating_point() else x


def check_call(op, sample, call, arguments, reads):
    expected = attempt(lambda: call(op, sample, *moved(arguments, "cpu")))
    actual = attempt(lambda: call(op, sample, *moved(arguments, "lt")))
    if isinstance(expected, Exception):
        if call is in_place and not isinstance(actual, Exception):
            raise Differs(f"no error, where the CPU has: {expected}")
        return
    if isinstance(actual, Exception):
        raise Refused(actual)
    values = reads and has_fixed_values(op, sample)
    if values:
        lazytensor.torch.sync()
    if op.name == "topk":  # The order of ties is unspecified.
        actual, expected = ((tree_leaves(y)[::2], g) for y, g in (actual, expected))

    def find_exact():
        return call(op, sample, *tree_map_only(torch.Tensor, widened, moved(arguments, "cpu")))[0]

    check_same(actual[0], expected[0], values, find_exact=find_exact)
    check_same(actual[1], expected[1], values, strides=False)


def sample_of(op, dtype, count, seed):
    torch.manual_seed(seed)
    needs_grad = dtype == torch.float32 and op.supports_autograd
    every = list(op.sample_inputs("cpu", dtype, requires_grad=needs_grad))
    return random.Random(f"{seed} {op.full_name} {dtype}").sample(every, min(count, len(every)))


def faults_in_samples(op, dtype, count, seed=0, reads=True):
    for sample in sample_of(op, dtype, count, seed) if op.supports_dtype(dtype, "cpu") else ():
        for name, call, arguments in calls_of(op, sample):
            try:
                check_call(op, sample, call, arguments, reads)
            except (Differs, Refused) as fault:
                yield fault, f"{dtype}, {name}, {sample.summary()}"
                break


def faults_in_errors(op):
    for case in op.error_inputs("cpu") if op.error_inputs_func else ():
        sample = case.sample_input
        arguments = (sample.input, *sample.args), sample.kwargs

        def run(device, arguments=arguments):
            args, kwargs = moved(arguments, device)
            return read(op(*args, **kwargs))

        expected, actual = (attempt(lambda device=device: run(device)) for device in ("cpu", "lt"))
        if isinstance(expected, Exception) and not isinstance(actual, case.error_type):
            got = repr(actual) if isinstance(actual, Exception) else "no error"
            yield (
                Differs(f"{got}, where the CPU has: {expected!r}"),
                f"error input, {sample.summary()}",
            )


def faults_in(op, dtypes, count, seed=0, reads=True):
    for dtype in dtypes:
        yield from faults_in_samples(op, dtype, count, seed, reads)
    yield from faults_in_errors(op)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(OPS))
    parser.add_argument("--samples", type=int, default=4, help="at most, for each op and dtype")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dtype", action="append", help="such as float16; by default all six")
    parser.add_argument(
        "--part", default="1/1", help="such as 2/4, to share the ops among processes"
    )
    parser.add_argument("--no-values", action="store_true", help="compile next to nothing")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    dtypes = [getattr(torch, name) for name in options.dtype] if options.dtype else DTYPES
    part, parts = map(int, options.part.split("/"))
    totals = collections.Counter()
    for name in options.names[part - 1 :: parts]:
        metrics.clear_counters()
        faults = faults_in(OPS[name], dtypes, options.samples, options.seed, not options.no_values)
        totals[report(name, list(faults))] += 1
    print(dict(totals))


if __name__ == "__main__":
    main()
