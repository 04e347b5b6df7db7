"""Runs PyTorch's own OpInfo samples on the lt device in float32, against the CPU.

usage: op_infos.py [--samples N] [--gradients] [NAME...]
"""

import argparse
import collections
import itertools
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

import lazytensor.torch  # noqa: F401
from lazytensor import metrics

# The jiterator ops claim the CPU, but run only on a GPU.
OPS = {
    op.full_name: op
    for op in op_db
    if op.supports_dtype(torch.float32, "cpu") and "jiterator" not in op.name
}

# Their values are random or unspecified, so only their shapes and dtypes are compared.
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
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "resize_",
    "resize_as_",
    "uniform",
}


def moved(value, device):
    """A copy with the same strides and offset, in a copy of the whole storage."""
    if not isinstance(value, torch.Tensor):
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value
    if value.layout != torch.strided:
        return value.to(device)
    count = value.untyped_storage().nbytes() // value.itemsize
    storage = value.detach().as_strided((count,), (1,), 0).to(device, copy=True)
    copy = storage.as_strided(value.shape, value.stride(), value.storage_offset())
    return copy.requires_grad_(value.requires_grad)


def evaluate(op, sample, device):
    arguments, keywords = tree_map(
        lambda value: moved(value, device), ((sample.input, *sample.args), sample.kwargs)
    )
    results = sample.output_process_fn_grad(op(*arguments, **keywords))
    inputs = [x for x in tree_leaves((arguments, keywords)) if getattr(x, "requires_grad", False)]
    outputs = [y for y in tree_leaves(results) if getattr(y, "requires_grad", False)]
    gradients = ()
    if outputs:
        seeds = [torch.arange(y.numel()).cos().view(y.shape).to(y) for y in outputs]
        gradients = torch.autograd.grad(outputs, inputs, seeds, allow_unused=True)
    return tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), (results, gradients))


def check(op, samples=None, gradients=False):
    """Raises if a sample differs. Gives the ops that fell back."""
    torch.manual_seed(0)
    metrics.clear_counters()
    needs_grad = gradients and op.supports_autograd
    every = list(op.sample_inputs("cpu", torch.float32, requires_grad=needs_grad))
    spacing = max(len(every) // samples, 1) if samples else 1
    for sample in itertools.islice(every[::-spacing], samples):
        expected, actual = (evaluate(op, sample, device) for device in ("cpu", "lt"))
        if op.name in UNSPECIFIED or sample.kwargs.get("dropout_p") or is_dropping(op, sample):
            expected, actual = tree_map_only(torch.Tensor, torch.zeros_like, (expected, actual))
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)
    return metrics.executed_fallback_ops()


def is_dropping(op, sample):
    return op.name == "nn.functional.multi_head_attention_forward" and sample.args[9] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=OPS)
    parser.add_argument("--samples", type=int, help="at most this many for each op")
    parser.add_argument("--gradients", action="store_true", help="compare the gradients too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    totals = collections.Counter()
    for name in options.names:
        print(name, end=": ", flush=True)
        try:
            fallbacks = check(OPS[name], options.samples, options.gradients)
            verdict, detail = "falls back" if fallbacks else "lowered", " ".join(fallbacks)
        except Exception as error:
            verdict, detail = "differs", " ".join(str(error).split())[:200]
        totals[verdict] += 1
        print(verdict, detail, flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main()
