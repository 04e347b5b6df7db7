"""The gradients of random programs, with their views and writes, agree with NumPy's differences."""

import os
import re

import numpy as np
import pytest
from generator import generate
from program import Machine, NumpyMachine, Statement, random_array, reproduction

import lazytensor as lt

FORMS = int(os.environ.get("LT_TEST_FORMS", 300)) // 2
STEP = 1e-6


def loss_of(machine, program, floats):
    """Runs a program, whose float inputs `floats` gives, and weighs all that it reads."""
    xp, terms = machine.variables["xp"], []

    def data(seed, shape, dtype, *bounds):
        array = random_array(seed, shape, dtype, *bounds)
        return xp.asarray(floats(array) if dtype == "float64" else array, copy=True)

    def read(x, exact=True):
        if x.dtype == np.float64:
            terms.append(xp.sum(x * np.random.default_rng(len(terms)).normal(size=x.shape)))

    machine.variables.update(data=data, read=read)
    machine.run(program)
    return sum(terms, xp.asarray(0.0, dtype=xp.float64))


def agrees(program, wrapper, random):
    inputs = []

    def off_the_ties(array):
        inputs.append(array + random.uniform(0.1, 0.9, array.shape))
        return inputs[-1]

    def at(machine, arrays):
        arrays = iter(arrays)
        return loss_of(machine, program, lambda _: next(arrays))

    loss_of(NumpyMachine(), program, off_the_ties)
    gradients = lt.grad(wrapper(lambda xs: at(Machine(lt, lt), xs)))(inputs)
    directions = [random.normal(size=x.shape) for x in inputs]
    ahead, behind = (
        at(NumpyMachine(), [x + step * v for x, v in zip(inputs, directions, strict=True)])
        for step in (STEP, -STEP)
    )
    terms = [np.asarray(g) * v for g, v in zip(gradients, directions, strict=True)]
    size = sum(np.linalg.norm(term.ravel()) for term in terms)
    error = abs(sum(map(np.sum, terms)) - (ahead - behind) / (2 * STEP))
    return error <= 1e-4 * size + 1e-7 * (abs(ahead) + 1)


@pytest.mark.parametrize("form", range(FORMS))
def test_gradient_of_a_random_program_agrees_with_differences(form):
    program = [
        Statement(re.sub("float(16|32)", "float64", each.text), each.creates)
        for each in generate(form)[0]
    ]
    wrapper = lt.checkpoint if form % 3 == 0 else lambda function: function
    # A step may cross a kink by chance, but not twice.
    randoms = map(np.random.default_rng, range(2))
    assert any(agrees(program, wrapper, random) for random in randoms), reproduction(program)
