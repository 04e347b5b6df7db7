"""Random PyTorch programs give what eager gives. `python torch_programs` runs many more."""

import pytest
from torch_programs.generator import generate
from torch_programs.program import Program
from torch_programs.traced import traced_strides
from torch_programs.verdict import Target, judge, shrink, target_of


def check(seed, mode):
    program, target = generate(seed), target_of(seed, mode)
    if fault := judge(*program.functions(), target).fault:
        pytest.fail(f"{fault}\n{program.script(target)}", pytrace=False)


@pytest.mark.parametrize("seed", range(120))
def test_random_program_on_the_device_agrees_with_eager(seed):
    check(seed, "device")


@pytest.mark.parametrize("seed", [*range(8), 30, 73, 88, 129, 163])
def test_compiled_random_program_agrees_with_eager(seed):
    check(seed, "compiled")


def test_the_reference_for_traced_strides_runs():
    assert not judge(*generate(2).functions(), Target("cpu", traced_strides)).fault


def copying_backend(graph, _):
    return lambda *arguments: [x.clone() for x in graph(*arguments)]


def test_a_lost_alias_is_found_and_the_program_shrinks_to_its_cause():
    setup = ("x0 = data(1, [(4,)], torch.float32)",)
    program = Program(setup, ("x0",), ("v0 = x0 + 1", "v1 = x0[:2]"), ("v0", "v1"))
    target = Target("cpu", copying_backend, calls=(0,))
    program, verdict = shrink(program, target, judge(*program.functions(), target))
    assert (verdict.aspect, program.body) == ("aliases", ("v1 = x0[:2]",))
