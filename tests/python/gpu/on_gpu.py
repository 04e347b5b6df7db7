"""Where the GPU schedules are tested: the default device if that is a GPU, else a strict one."""

import re

import numpy as np

import lazytensor as lt


def upload(array):
    default = lt.zeros(()).device.name
    if default != "cpu" and not default.startswith("strict"):
        return lt.asarray(array)
    return lt.asarray(array, device="strict-fp64" if array.dtype == np.float64 else "strict")


def kernels_of(*tensors):
    """The names of the schedules that would compute them, in order."""
    return re.findall(r": (\w+) \(", lt.debug.graph(*tensors))
