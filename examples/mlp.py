"""Trains a small network to fit a wave, with handwritten gradients and a replayed step."""

import lazytensor as lt
from lazytensor import Tensor

BATCH, HIDDEN, STEPS, RATE = 256, 32, 2000, 0.05


@lt.compile
def step(parameters: list[Tensor], rate: float) -> Tensor:
    """Draws a batch, updates the parameters in place, and returns the loss."""
    w1, b1, w2 = parameters
    x = lt.random.uniform((BATCH, 1), low=-3, high=3)
    hidden = lt.tanh(x @ w1 + b1)
    error = hidden @ w2 - lt.sin(x)

    inner = error @ w2.T * (1 - hidden * hidden)
    gradients = [x.T @ inner, lt.sum(inner, axis=0), hidden.T @ error]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter -= rate / BATCH * gradient
    return lt.mean(error * error)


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
