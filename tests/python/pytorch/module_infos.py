"""Runs PyTorch's own ModuleInfo and OptimizerInfo samples on the lt device, against the CPU.

A module's results, their strides, its gradients and its buffers are compared, in training and in
evaluation. An optimiser takes three steps in each of its configurations and implementations.
"""

import argparse
import collections
import copy
import functools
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
)
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.common_optimizers import (
    _get_optim_inputs_including_global_cliquey_kwargs,
    optim_db,
)

import lazytensor.torch
from lazytensor import metrics

INFOS = {info.name: info for info in (*module_db, *optim_db)}
STEPS = 3


def draws_numbers(module):
    """Such a module draws other numbers than on the CPU."""
    return module.training and any(
        ("Dropout" in type(part).__name__ and part.p > 0)
        or (isinstance(getattr(part, "dropout", 0), float) and part.dropout > 0)
        for part in module.modules()
    )


def run_module(module, arguments, device):
    module = copy.deepcopy(module).to(device)
    args, kwargs = moved(arguments, device)
    torch.manual_seed(0)
    results = module(*args, **kwargs)
    gradients = gradients_of(results, (args, kwargs, list(module.parameters())))
    lazytensor.torch.sync()
    return results, (gradients, list(module.buffers()))


def compare(run, values=True):
    expected, actual = (attempt(functools.partial(run, device)) for device in ("cpu", "lt"))
    if isinstance(expected, Exception):
        return
    if isinstance(actual, Exception):
        raise Refused(actual)
    check_same(actual[0], expected[0], values)
    check_same(actual[1], expected[1], values, strides=False)


def module_checks(info):
    for is_training in True, False:
        samples = info.module_inputs_func(
            info, device="cpu", dtype=torch.float32, requires_grad=True, training=is_training
        )
        for sample in filter(lambda sample: sample.forward_input, samples):
            made, given = sample.constructor_input, sample.forward_input
            module = info.module_cls(*made.args, **made.kwargs).train(is_training)
            if info.is_lazy:
                module(*given.args, **given.kwargs)
            arguments = given.args, given.kwargs
            for laid in arguments, relaid(arguments, reordered):
                run = functools.partial(run_module, module, laid)
                yield sample.desc, functools.partial(compare, run, not draws_numbers(module))


def run_optimizer(info, options, device):
    torch.manual_seed(0)
    shapes = [(4, 3), (2, 5)] if info.name == "Muon" else [(4, 3), (5,), ()]
    weights = [torch.randn(shape).to(device).requires_grad_() for shape in shapes]
    optimizer = info.optim_cls(weights, **copy.deepcopy(options))

    def closure():
        optimizer.zero_grad()
        loss = sum((weight - 1).square().sum() for weight in weights)
        loss = -loss if options.get("maximize") else loss
        loss.backward()
        for weight in weights if info.only_supports_sparse_grads else ():
            weight.grad = weight.grad.to_sparse()
        return loss

    for _ in range(STEPS):
        optimizer.step(closure)
        lazytensor.torch.sync()
    states = [
        [x for x in state.values() if torch.is_tensor(x)] for state in optimizer.state.values()
    ]
    return weights, states


def optimizer_checks(info):
    for sample in _get_optim_inputs_including_global_cliquey_kwargs(
        "cpu", torch.float32, info, skip=("differentiable",)
    ):
        yield (
            sample.desc,
            functools.partial(compare, functools.partial(run_optimizer, info, sample.kwargs)),
        )


def faults_in(info, count, seed=0):
    torch.manual_seed(seed)
    checks = list(optimizer_checks(info) if info in optim_db else module_checks(info))
    for description, check in random.Random(seed).sample(checks, min(count, len(checks))):
        try:
            check()
        except (Differs, Refused) as fault:
            yield fault, description


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(INFOS))
    parser.add_argument("--samples", type=int, default=12, help="at most, for each")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    totals = collections.Counter()
    for name in options.names:
        metrics.clear_counters()
        totals[report(name, list(faults_in(INFOS[name], options.samples, options.seed)))] += 1
    print(dict(totals))


if __name__ == "__main__":
    main()
