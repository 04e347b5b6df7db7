"""Finds and loads the compiled extension, which works only with the PyTorch it was built for."""

import atexit
import ctypes
import sys
from pathlib import Path

import torch

from .._library import library_path
from .._location import write_location

_PREFIX = "liblazytensor_torch-"


def load() -> None:
    folder = Path(library_path()).parent
    version = torch.__version__.partition("+")[0]
    path = folder / f"{_PREFIX}{version}.so"
    if path.exists():
        torch.ops.load_library(path)
        set_callback = torch.ops.lazytensor.set_location_callback
        set_callback(ctypes.cast(write_location, ctypes.c_void_p).value)
        atexit.register(set_callback, 0)
        return
    others = sorted(other.stem.removeprefix(_PREFIX) for other in folder.glob(f"{_PREFIX}*.so"))
    raise ImportError(
        f"{folder} has no extension for PyTorch {version}"
        + (f", only for {', '.join(others)}" if others else "")
        + ". To build one, run in lazytensor's source folder either\n"
        "  pip install scikit-build-core && "
        "pip install --no-build-isolation --force-reinstall -C cmake.define.LT_BUILD_TORCH=ON .\n"
        "or, to work from the checkout,\n"
        f"  cmake --preset release -DLT_BUILD_TORCH=ON -DPython_EXECUTABLE={sys.executable}"
        " && cmake --build build/release"
    )
