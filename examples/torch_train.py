"""Trains a small PyTorch transformer on the lt device, to reverse sequences of digits.

python examples/torch_train.py
torchrun --nproc-per-node 2 examples/torch_train.py
"""

import argparse
import os
from typing import Any

import torch
from torch import distributed, nn

import lazytensor.torch
from lazytensor import metrics

DIGITS, LENGTH, WIDTH, BATCH = 10, 8, 64, 64


def make_model() -> Any:
    """Each token is a digit and its place, so one table embeds both."""
    layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0.0, batch_first=True)
    return nn.Sequential(
        nn.Embedding(DIGITS * LENGTH, WIDTH),
        nn.TransformerEncoder(layer, 2),
        nn.Linear(WIDTH, DIGITS),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    steps = parser.parse_args().steps

    torch.manual_seed(int(os.environ.get("RANK", 0)))
    model = make_model().to("lt")
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)

    for step in range(1, steps + 1):
        digits = torch.randint(DIGITS, (BATCH, LENGTH), device="lt")
        logits = model(digits + DIGITS * torch.arange(LENGTH, device="lt"))
        loss = nn.functional.cross_entropy(logits.transpose(1, 2), digits.flip(1))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        lazytensor.torch.sync()  # Forward, backward and the update run as one graph.
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.4f}")

    print("graphs compiled:", metrics.counter_value("UncachedCompile") or 0)
    print("fallbacks:", metrics.executed_fallback_ops())
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
