"""Trains a small network to fit a wave, with a replayed step."""

from typing import cast

import lazytensor as lt
from lazytensor import Tensor

BATCH, HIDDEN, STEPS, RATE = 256, 32, 2000, 0.025


def loss_of(parameters: list[Tensor], x: Tensor) -> Tensor:
    w1, b1, w2 = parameters
    return lt.mean((lt.tanh(x @ w1 + b1) @ w2 - lt.sin(x)) ** 2)


@lt.compile
def step(parameters: list[Tensor], rate: float) -> Tensor:
    x = lt.random.uniform((BATCH, 1), low=-3, high=3)
    loss, gradients = lt.value_and_grad(loss_of)(parameters, x)
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter -= rate * gradient
    return cast(Tensor, loss)


def train() -> float:
    lt.random.seed(0)
    parameters = [lt.random.normal((1, HIDDEN)), lt.random.normal(HIDDEN), lt.zeros((HIDDEN, 1))]
    for index in range(STEPS):
        loss = step(parameters, RATE)
        if index % 400 == 0:
            print(f"step {index:4}  loss {loss:.4f}")
    return float(loss)


if __name__ == "__main__":
    print(f"final      loss {train():.4f}")
    print(lt.metrics.short_metrics_report())
