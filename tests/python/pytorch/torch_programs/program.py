"""A program is the source of two functions: `inputs` makes the arguments, and `f` takes them."""

import functools
from dataclasses import dataclass, replace

import torch

from .custom_ops import bump, doubled

CALLS = 3
VOCABULARY = {"torch": torch, "F": torch.nn.functional, "bump": bump, "doubled": doubled}
PREAMBLE = """\
import torch, torch.nn.functional as F, lazytensor.torch
from torch_programs.custom_ops import bump, doubled
from torch_programs.verdict import Target, judge
"""


@functools.cache
def _integers():
    return torch.randint(-3, 4, (1 << 14,), generator=torch.Generator().manual_seed(0))


def small_integers(seed, shape, dtype):
    count = torch.Size(shape).numel()
    values = _integers()[seed : seed + count].view(shape)
    if dtype.is_complex:
        return torch.complex(values.float(), small_integers(seed + 1, shape, torch.float32))
    if dtype == torch.bool:
        return values > 0
    return (values if dtype.is_signed else values.abs()).to(dtype, copy=True)


class Data:
    """The `data` of one call of a program. It keeps the storages that it made."""

    def __init__(self, call, device="cpu"):
        self.call = call
        self.device = device
        self.bases = []
        self.leaves = []

    def __call__(self, seed, shapes, dtype, grad=None):
        """`grad` is "leaf", or "result" for a tensor that autograd allows to be written."""
        base = small_integers(seed, shapes[self.call], dtype).to(self.device)
        if grad:
            self.leaves.append(base.requires_grad_())
        self.bases.append(base.clone() if grad == "result" else base)
        return self.bases[-1]


def _function(header, lines, results):
    returned = ", ".join(results) + "," * (len(results) == 1)
    return "\n    ".join([f"def {header}:", *lines, f"return ({returned})\n"])


@dataclass(frozen=True)
class Program:
    setup: tuple[str, ...]
    arguments: tuple[str, ...]
    body: tuple[str, ...]
    results: tuple[str, ...]

    def source(self):
        inputs = _function("inputs(data)", self.setup, self.arguments)
        return inputs + _function(f"f({', '.join(self.arguments)})", self.body, self.results)

    def functions(self):
        namespace = {**VOCABULARY, "__name__": __name__}
        exec(compile(self.source(), "<program>", "exec"), namespace)
        return namespace["inputs"], namespace["f"]

    def script(self, target):
        """To be run with the folder above this package on the path."""
        return f"{PREAMBLE}{self.source()}print(judge(inputs, f, {target}))"

    def smaller(self):
        """Programs with one part less. Many of them do not run."""
        for field in ("results", "body", "arguments", "setup"):
            parts = getattr(self, field)
            for place in reversed(range(len(parts))):
                yield replace(self, **{field: parts[:place] + parts[place + 1 :]})
        for place, result in enumerate(self.results):
            for line in self.body:
                name = line.partition(" = ")[0]
                if name.isidentifier() and name < result and name not in self.results:
                    results = (*self.results[:place], name, *self.results[place + 1 :])
                    yield replace(self, results=results)
