"""torch.compile with the lazytensor back end gives what eager PyTorch does."""

import copy
import itertools
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import networks
import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from lazytensor import debug, metrics


def compiled(function, **options):
    return torch.compile(function, backend="lazytensor", fullgraph=True, **options)


def test_the_entry_point_names_the_back_end():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    target = project["entry-points"]["torch_dynamo_backends"]["lazytensor"]
    backend = EntryPoint("lazytensor", target, "torch_dynamo_backends").load()
    assert torch.compile(torch.neg, backend=backend)(torch.ones(1)).item() == -1


@pytest.mark.parametrize("network", [networks.transformer, networks.convolutional])
def test_training_follows_eager_on_replayed_programs(network, counters):
    model, x, y = network()
    eager = copy.deepcopy(model)
    expected = list(itertools.islice(networks.training(eager, x, y), 20))
    losses = list(itertools.islice(networks.training(compiled(model), x, y), 20))
    assert losses == pytest.approx(expected, rel=1e-3)
    assert_close(dict(model.named_buffers()), dict(eager.named_buffers()), rtol=1e-3, atol=1e-3)
    assert counters("ProgramRuns") == 40
    assert not metrics.executed_fallback_ops()


def test_a_weight_changed_in_place_is_seen_and_nothing_is_copied():
    layer, x = torch.nn.Linear(64, 64).requires_grad_(False), torch.randn(64, 64)
    function = compiled(layer)
    first = function(x)
    kept = first.clone()
    layer.weight.mul_(2)
    metrics.clear_all()
    assert_close(function(x), layer(x))
    assert_close(first, kept)
    assert not {"InboundData", "OutboundData"} & {*metrics.metric_names()}


def test_unaligned_inputs_are_copied_and_unaligned_weights_are_moved():
    def unaligned():
        return torch.frombuffer(bytearray(13), dtype=torch.float32, offset=1).fill_(2)

    weight, x = torch.nn.Parameter(unaligned()), unaligned()
    assert compiled(lambda x: x * weight)(x).tolist() == [4, 4, 4]
    assert (weight.data_ptr() % 4, x.data_ptr() % 4) == (0, 1)


def test_dynamic_shapes_trace_once_and_reuse_kernels(counters):
    def function(x, scale):
        return (x.softmax(-1) * x.shape[0] * scale).flatten(), x.shape[1] + 1

    dynamic = compiled(function, dynamic=True)
    dynamic(torch.randn(70, 100), 3)
    compiles = counters("UncachedCompile")
    with torch.compiler.set_stance("fail_on_recompile"):
        for rows, scale in [(71, 4), (90, 5), (71, 6)]:
            x = torch.randn(rows, rows + 40)
            assert_close(dynamic(x, scale), function(x, scale))
    assert counters("UncachedCompile") == compiles


def test_a_changing_float_is_never_stale():
    function, x = compiled(lambda x, scale: x * scale + 1), torch.ones(3)
    for scale in 0.5, 1.5, 2.5, 0.5:
        assert_close(function(x, scale), x * scale + 1)


def test_inputs_of_any_layout_and_their_mutation():
    def function(x, y):
        y.add_(1)
        return x.T * 2, x[1:], (x + y).as_strided((2,), (1,))

    base = torch.randn(6, 8)
    for x in base[1:4, ::2], base[:4, :3].T, base[0, :4].expand(3, 4):
        y, expected_y = torch.zeros(4), torch.zeros(4)
        results, expected = compiled(function)(x, y), function(x, expected_y)
        assert_close((results, y), (expected, expected_y), check_stride=True)
        assert results[1].data_ptr() == x[1:].data_ptr()


def test_each_call_draws_new_numbers_from_the_seed():
    function, x = compiled(lambda x: torch.nn.functional.dropout(x, 0.5)), torch.ones(100)
    function(x)
    torch.manual_seed(1)
    first, second = function(x), function(x)
    torch.manual_seed(1)
    assert torch.equal(function(x), first)
    assert not torch.equal(first, second)


def drop(x):
    return torch.nn.functional.dropout(x, 0.5) + 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: checkpoint(compiled(drop), x, use_reentrant=False),
        lambda x: compiled(lambda x: checkpoint(drop, x, use_reentrant=False))(x),
    ],
    ids=["around", "inside"],
)
def test_checkpoint_draws_the_same_dropout_again(function):
    x = torch.ones(64, requires_grad=True)
    y = function(x)
    y.sum().backward()
    assert y.tolist() == x.grad.tolist()
    assert set(y.tolist()) == {0, 2}


def test_attention_leaves_the_generator_alone():
    x, state = torch.ones(1, 2, 4, 8), torch.get_rng_state()
    compiled(lambda x: torch.nn.functional.scaled_dot_product_attention(x, x, x))(x)
    assert torch.equal(torch.get_rng_state(), state)


def test_custom_ops_branches_and_effects_get_cpu_tensors():
    @torch.library.custom_op("tests::double", mutates_args=())
    def double(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() * 2)

    def function(x):
        y = double(x + 1)
        return torch.linalg.inv(torch.cond(y.sum() > 0, torch.sin, torch.cos, (y,)) + torch.eye(2))

    double.register_fake(torch.empty_like)
    for x in torch.eye(2), -torch.eye(2) - 2:
        assert_close(compiled(function)(x), function(x))


def test_a_compiled_graph_follows_a_change_of_the_settings():
    x, weight = torch.randint(-9, 9, (2, 32, 24, 24)), torch.randint(-9, 9, (32, 32, 3, 3))
    convolve = compiled(lambda a, b: torch.conv2d(a, b))
    rounded = convolve(x.float(), weight.float())
    with debug.settings(LT_WINOGRAD=False):
        assert torch.equal(convolve(x.float(), weight.float()), torch.conv2d(x, weight))
    assert torch.equal(convolve(x.float(), weight.float()), rounded)


def test_a_graph_with_a_fallback_stays_one_program(counters):
    def function(x):
        return torch.special.i0e(x * 2) + torch.linalg.det(x.T + 1) * torch.fft.rfft(x).abs()

    for x in torch.randn(3, 2, 2):
        assert_close(compiled(function)(x), function(x))
    assert counters("UncapturedGraphRuns") == 0
    assert counters("ProgramRuns") == counters("fallback::aten::special_i0e") == 3


def test_a_host_step_that_fails_raises_what_eager_does_and_the_program_goes_on(counters):
    function = compiled(lambda x: torch.linalg.inv_ex(x * 2, check_errors=True)[0] + x.diagonal())
    assert_close(function(torch.eye(2)), torch.eye(2) / 2 + 1)
    with pytest.raises(torch.linalg.LinAlgError, match="singular"):
        function(torch.ones(2, 2))
    assert_close(function(torch.eye(2) * 2), torch.eye(2) / 4 + 2)


def test_transforms_and_their_gradients_do_not_fall_back(counters):
    def results(x):
        x, fft = x.clone().requires_grad_(), torch.fft
        spectra = fft.rfft2(x, norm="ortho"), fft.fft(x, 9, 0), fft.ifftn(x * 1j)
        back = fft.irfft(spectra[0], 7), fft.hfft(spectra[1], norm="forward")
        sum(y.abs().square().sum() for y in (*spectra, *back)).backward()
        return [y.detach().cpu() for y in (*spectra, *back, x.grad)]

    x = torch.randn(4, 6)
    assert_close(results(x.to("lt")), results(x), rtol=1e-4, atol=1e-4)
    assert not [op for op in metrics.executed_fallback_ops() if "fft" in op]


def test_cpu_tensors_stay_on_the_cpu_when_the_default_device_is_another(run_python):
    source = """
        import torch, lazytensor.torch

        def function(x):
            return x * torch.arange(3) + torch.tensor([1.0, 2, 3]) + torch.full((3,), 2.0)

        print(torch.compile(function, backend="lazytensor")(torch.ones(3)).tolist())
        print((torch.arange(3, device="lt") * 2).tolist())
    """
    assert run_python(source, LT_DEVICE="strict").stdout == "[3.0, 5.0, 7.0]\n[0, 2, 4]\n"


def test_a_bad_index_is_an_exception_and_the_next_call_works():
    function, x = compiled(lambda x, i: x[i]), torch.arange(4.0)
    with pytest.raises(IndexError):
        function(x, torch.tensor([9]))
    assert function(x, torch.tensor([2])).item() == 2
