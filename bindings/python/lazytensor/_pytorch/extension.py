"""Finds and loads the compiled extension, which works only with the PyTorch it was built for."""

import atexit
import ctypes
from pathlib import Path

import torch

from .._library import library_path
from .._location import write_location


def load() -> None:
    version = torch.__version__.partition("+")[0]
    path = Path(library_path()).with_name(f"liblazytensor_torch-{version}.so")
    if not path.exists():
        from .extension_build import build_once

        path = build_once()
    torch.ops.load_library(path)
    set_callback = torch.ops.lazytensor.set_location_callback
    set_callback(ctypes.cast(write_location, ctypes.c_void_p).value)
    atexit.register(set_callback, 0)
