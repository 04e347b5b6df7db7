"""The debugging tools speak of PyTorch's tensors and ops, and of the user's lines."""

import pytest
import torch
from torch.nn import functional as F

import lazytensor.torch
from lazytensor import debug


def test_explanations_name_the_users_line_and_the_fallback():
    x = torch.randn(7, 13, 3).to("lt").exp()
    with debug.explain() as lines:
        lazytensor.torch.sync()
        torch.special.i0e(x * 2)
    assert all(f"; at {__file__}:" in line for line in lines)
    assert any(
        line.startswith("forced sync") and "; in aten::special_i0e" in line for line in lines
    )
    assert lines[-1].startswith("fallback of aten::special_i0e")


def test_a_tensor_on_the_device_has_a_graph():
    x = torch.randn(4).to("lt").requires_grad_()
    text = debug.graph({"y": x * 2, "z": [x.exp()]})
    assert "multiply" in text and "exp" in text
    with pytest.raises(TypeError, match="on cpu has no graph"):
        debug.graph(torch.ones(1))


def test_only_a_nan_in_the_result_of_an_op_is_reported():
    zero, below = torch.zeros(1).to("lt"), -torch.ones(1).to("lt")
    with debug.settings(LT_CHECK_NAN=True):
        assert F.kl_div(below, zero, reduction="sum").item() == 0
        assert torch.sinc(zero).item() == 1
        with pytest.raises(RuntimeError, match=r"^aten::log: produced a NaN"):
            below.log()
        with pytest.raises(RuntimeError, match=r"^aten::sinc > aten::sin: produced a NaN"):
            torch.sinc(1 / zero)
        assert debug.get_setting("LT_CHECK_NAN") == "1"
