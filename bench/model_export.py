"""Writes the files of a row of bench/models.py: inputs, eager PyTorch's results, and ONNX."""

import logging
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from model_loading import Model, load_model
from model_rows import INPUT_SETS, ModelRow
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


def count_flops(model: Model, inputs: tuple[Any, ...]) -> int:
    """Of products and direct convolutions. The counter does not know the CPU's fused attention."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(*inputs)
    return int(counter.get_total_flops())


def save_arrays(row: ModelRow, model: Model) -> None:
    torch.manual_seed(1)
    for input_set in range(INPUT_SETS):
        inputs = tuple(model.draw().values())
        np.savez(row.arrays_file(input_set), *(x.numpy() for x in (*inputs, model(*inputs))))
    is_random = row.random_weights_file.exists()
    row.save_facts(size=model.size, flops=count_flops(model, inputs), random_weights=is_random)


def save_onnx(row: ModelRow, model: Model) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(dir=row.folder) as name, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (draft := Path(name) / "onnx").mkdir()
        inputs = tuple(model.draw().values())
        torch.onnx.export(model, inputs, draft / row.onnx_file.name, verbose=False)
        draft.rename(row.onnx_file.parent)


def export_row(row: ModelRow, with_onnx: bool) -> None:
    print(f"writing {row.folder}", file=sys.stderr)
    if is_new := not row.facts():
        shutil.rmtree(row.folder, ignore_errors=True)
        row.folder.mkdir(parents=True)
    model = load_model(row)
    with torch.no_grad():
        if is_new:
            save_arrays(row, model)
        if with_onnx:
            save_onnx(row, model)
