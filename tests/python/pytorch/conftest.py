"""Fixtures for the tests of the PyTorch binding."""

import pytest
import torch

import lazytensor.torch  # noqa: F401


@pytest.fixture(autouse=True)
def fresh_state():
    torch.manual_seed(0)
    torch.compiler.reset()
