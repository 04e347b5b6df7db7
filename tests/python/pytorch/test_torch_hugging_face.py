"""Trainer, accelerate and pretrained models. Importing them is slow, so one process runs it all."""

import os
import sys
from pathlib import Path

from lazytensor.torch import _hugging_face


def test_the_scripts_of_hugging_faces_users(run_python, monkeypatch):
    for name in "ACCELERATE_TORCH_DEVICE", "USE_HUB_KERNELS":
        monkeypatch.delenv(name, raising=False)
    source = Path(__file__).with_name("hugging_face_scripts.py").read_text()
    run_python(source, CUDA_VISIBLE_DEVICES="", HF_HUB_OFFLINE="1")


def test_a_default_waits_for_its_module_and_yields_to_the_user(monkeypatch):
    monkeypatch.setattr(os, "environ", {"USE_HUB_KERNELS": "1"})
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    monkeypatch.setattr("torch.accelerator.device_count", lambda: 0)
    for name in "accelerate.state", "transformers.training_args":
        monkeypatch.delitem(sys.modules, name, raising=False)
    _hugging_face.register()
    assert sys.meta_path[0].find_spec("transformers.modeling_utils", None) is None
    assert os.environ == {"USE_HUB_KERNELS": "1"}
    sys.meta_path[0].find_spec("transformers.training_args", None)
    assert os.environ["ACCELERATE_TORCH_DEVICE"] == "cpu"
