"""Compares a program's run with eager PyTorch's on the CPU, and says who is at fault."""

import warnings
from dataclasses import dataclass

import torch

from .observation import agree, observe
from .program import CALLS
from .traced import traced_strides

ON_DEVICE_EVERY = 5
ALL_CALLS_EVERY = 10


@dataclass(frozen=True)
class Target:
    device: str
    backend: str | None = None
    calls: tuple[int, ...] = tuple(range(CALLS))


def target_of(seed, mode, device="lt", backend="lazytensor"):
    """Uncompiled, a call knows nothing of those before it, so most programs make only one."""
    if mode == "compiled":
        return Target("cpu" if seed % ON_DEVICE_EVERY else device, backend)
    return Target(device, calls=(seed % CALLS,)) if seed % ALL_CALLS_EVERY else Target(device)


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None
    aspect: str | None = None
    pytorch_differs: bool = False


def _run(inputs, f, device, backend, calls):
    if backend:
        torch.compiler.reset()
        f = torch.compile(f, backend=backend)
    with warnings.catch_warnings(action="ignore"):
        return observe(inputs, f, device, calls)


def _differing(keys, seen, other):
    return [key for key in keys if not agree(seen.facts.get(key), other.facts.get(key))]


def _shown(fact):
    text = f"{fact.dtype} {fact.tolist()}" if isinstance(fact, torch.Tensor) else str(fact)
    return text if len(text) < 200 else text[:200] + "..."


def judge(inputs, f, target):
    """Raises a ValueError if eager PyTorch does not run the program."""
    expected = _run(inputs, f, "cpu", None, target.calls)
    if expected.error:
        raise ValueError(expected.error)
    seen = _run(inputs, f, target.device, target.backend, target.calls)
    wrong = _differing(expected.facts, seen, expected)

    pytorch_differs = False
    if wrong and target.backend:
        reference = _run(inputs, f, "cpu", "aot_eager", target.calls)
        excused = _differing(expected.facts, reference, expected)
        pytorch_differs = bool(excused)
        # Where PyTorch gets an aspect wrong in one call, it is right in another only by chance.
        unreliable = {key[1:] for key in excused if key in reference.facts}
        wrong = [key for key in wrong if key not in excused and key[1:] not in unreliable]
    if wrong and target.backend and wrong[0] in seen.facts:
        wrong = _differing(
            wrong, seen, _run(inputs, f, target.device, traced_strides, target.calls)
        )
    if not wrong:
        return Verdict(pytorch_differs=pytorch_differs)

    key = min(wrong, key=lambda key: key[2] != "values")
    if seen.error and key not in seen.facts:
        return Verdict(seen.error, "error", pytorch_differs)
    call, subject, aspect = key
    got, want = _shown(seen.facts.get(key)), _shown(expected.facts[key])
    fault = f"call {call}, {subject}, {aspect}: got {got}, expected {want}"
    return Verdict(fault, aspect.partition(" result")[0], pytorch_differs)


def shrink(program, target, verdict):
    """Drops parts for as long as the program goes wrong in the same aspect."""
    while True:
        for candidate in program.smaller():
            try:
                new_verdict = judge(*candidate.functions(), target)
            except ValueError:
                continue
            if new_verdict.aspect == verdict.aspect:
                program, verdict = candidate, new_verdict
                break
        else:
            return program, verdict
