"""Lets a PyTorch function serve as a reference."""

import numpy as np
import torch

torch.set_num_threads(1)


def from_torch(function):
    """Integers go in as int64, since PyTorch has few ops for the other widths."""

    def to_torch(value):
        if not isinstance(value, np.ndarray):
            return value
        return torch.tensor(value.astype(np.int64) if value.dtype.kind in "iu" else value)

    def reference(*arguments):
        result = function(*map(to_torch, arguments)).numpy()
        return result.astype(arguments[0].dtype) if result.dtype.kind == "i" else result

    reference.in_torch = function
    return reference
