"""Random programs give what NumPy gives. sweep.py runs many more."""

import os

import pytest
from generator import generate
from program import NumpyMachine, Statement, disagreement, reproduction, shrink

FORMS = int(os.environ.get("LT_TEST_FORMS", 300))
VARIANTS = 2


@pytest.mark.parametrize("form", range(FORMS))
def test_random_program_agrees_with_numpy(form):
    for variant in range(VARIANTS):
        program, expected_reads = generate(form, variant)
        if message := disagreement(program, expected_reads):
            pytest.fail(f"{message}\n{reproduction(shrink(program))}", pytrace=False)


def test_a_wrong_value_is_found_and_the_program_shrinks_to_its_cause():
    cause = [
        Statement("x = data(1, (9,), 'int32')", "x"),
        Statement("x[3] = len(xp.__name__)"),
        Statement("read(x)"),
    ]
    program = [*generate(0)[0], *cause]
    assert "1 of 9 elements differ" in disagreement(program, NumpyMachine().run(program))
    assert shrink(program) == cause
