"""An installed package trains as PyTorch does: through torch.compile, and then on the device."""

import copy
import sys

import torch


def train(model, device):
    optimizer, losses = torch.optim.AdamW(model.parameters(), lr=0.01), []
    for _ in range(3):
        loss = torch.nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


torch.manual_seed(0)
images, labels = torch.randn(8, 3, 6, 6), torch.arange(8)
layers = [torch.nn.Conv2d(3, 4, 3), torch.nn.GELU(), torch.nn.Flatten(), torch.nn.LayerNorm(64)]
network = torch.nn.Sequential(*layers, torch.nn.Linear(64, 8))
expected = train(copy.deepcopy(network), "cpu")

assert "lazytensor" not in sys.modules  # PyTorch finds the back end by its entry point.
compiled = train(torch.compile(copy.deepcopy(network), backend="lazytensor"), "cpu")
torch.testing.assert_close(compiled, expected, rtol=1e-3, atol=0)

import lazytensor.torch  # noqa: E402

assert lazytensor.metrics.counter_value("ProgramRuns") == 6
lazytensor.metrics.clear_counters()
torch.testing.assert_close(train(network.to("lt"), "lt"), expected, rtol=1e-3, atol=0)
assert lazytensor.metrics.counter_value("KernelLaunches")
print(f"trained with PyTorch {torch.__version__} and {lazytensor.__file__}")
