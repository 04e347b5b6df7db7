"""Random convolutional networks give what PyTorch gives in float64.

LT_TEST_NETWORKS=first:end runs other seeds.
"""

import os

import numpy as np
import pytest

import lazytensor as lt

torch = pytest.importorskip("torch")
from convnets import TORCH, generate_network  # noqa: E402

SEEDS = range(*map(int, os.environ.get("LT_TEST_NETWORKS", "0:24").split(":")))
TOLERANCE = 1e-4  # of the largest value

# The second run with the same weights keeps what it derives from them, and the third uses that.
RUNS, RUNS_AFTER_A_WRITE = 6, (3, 5)


def check(network, label, actual, expected, tolerance):
    expected = expected.detach().numpy()
    bound = tolerance * max(np.abs(expected).max(), 1)
    np.testing.assert_allclose(actual, expected, 0, bound, err_msg=f"{label} of\n{network}")


def in_float64(array):
    return torch.from_numpy(array).double()


@pytest.fixture
def network(seed):
    network = generate_network(seed)
    with lt.debug.settings(LT_WINOGRAD=not network.is_exact):
        yield network


@pytest.mark.parametrize("seed", SEEDS)
def test_a_network_follows_its_weights_over_several_runs(network, seed):
    weights = {name: lt.asarray(w, copy=True) for name, w in network.weights.items()}
    references = {name: in_float64(w) for name, w in network.weights.items()}
    chance = np.random.default_rng(seed)
    for run in range(RUNS):
        if run in RUNS_AFTER_A_WRITE:
            for name in [name for name in weights if chance.random() < 0.5]:
                index = chance.choice([0, -1, ...])
                weights[name][index] *= -1
                references[name][index] *= -1
            lt.eval(weights)
        x = network.data(run, network.input_shape)
        results = network(lt, lt.asarray(x), weights)
        lt.eval(results)
        expected = network(TORCH, in_float64(x), references)
        for name, result, reference in zip(network.outputs, results, expected, strict=True):
            tolerance = 0 if network.is_exact else TOLERANCE
            check(network, f"{name} in run {run}", np.asarray(result), reference, tolerance)


def gradients(network, convert):
    arrays = {"x": network.data(0, network.input_shape), **network.weights}
    leaves = {name: convert(array).requires_grad_() for name, array in arrays.items()}
    results = network(TORCH, leaves["x"], leaves)
    torch.autograd.backward(results, [convert(network.data(1, y.shape)) for y in results])
    return {name: leaf.grad for name, leaf in leaves.items() if leaf.grad is not None}


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_a_network_has_the_right_gradients_on_the_pytorch_device(network):
    import lazytensor.torch  # noqa: F401

    actual = gradients(network, lambda array: torch.from_numpy(array).to("lt"))
    lt.sync()
    for name, expected in gradients(network, in_float64).items():
        check(network, f"the gradient of {name}", actual[name].cpu().numpy(), expected, TOLERANCE)
