"""With freezing, weights are borrowed once, and changes to them are still seen."""

import copy
import gc
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor

import networks
import pytest
import torch
from torch import nn
from torch.testing import assert_close

WEIGHT_COUNT = 8  # of `network`, less the count of batches, which inference does not read
CALLS_TO_SETTLE = 3  # The library keeps packed weights from the second.


def frozen(model, **options):
    return torch.compile(
        model, backend="lazytensor", fullgraph=True, options={"freezing": True}, **options
    )


def network():
    return nn.Sequential(
        nn.Conv2d(16, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 36, 64)
    ).eval()


def images(count=16):
    return torch.randn(count, 16, 8, 8)


@torch.no_grad()
def check(function, model, x):
    for _ in range(CALLS_TO_SETTLE):
        assert_close(function(x), model(x), rtol=1e-3, atol=1e-3)


def test_weights_are_frozen_once_for_all_calls_shapes_and_graphs(counters):
    model = network()
    function = frozen(model)
    for count in 16, 5, 7, 16:
        check(function, model, images(count))
    check(frozen(lambda x: -model(x)), lambda x: -model(x), images())
    assert counters("FrozenInputs") == WEIGHT_COUNT


def test_nothing_is_frozen_unless_asked(counters):
    model, x = network(), images()
    function = torch.compile(model, backend="lazytensor", options={"freezing": False})
    check(function, model, x)
    model[4].weight.data.mul_(2)
    check(function, model, x)
    assert not counters("FrozenInputs")


def write_in_place(model):
    with torch.no_grad():
        model[4].weight.mul_(2)


def write_through_a_view(model):
    model[0].weight.detach()[3].fill_(1)


def write_in_inference_mode(model):
    with torch.inference_mode():
        model[4].weight.mul_(2)


def write_to_data_and_say_so(model):
    model[4].weight.data.mul_(2)
    torch.autograd.graph.increment_version(model[4].weight)


def set_data(model):
    model[4].weight.data = model[4].weight.data * 2


def move_storage_and_write(model):
    model[4].weight.share_memory_().data.mul_(2)


def replace_parameter(model):
    model[4].weight = nn.Parameter(model[4].weight.data.mul_(2))


def swap_parameter(model):
    torch.utils.swap_tensors(model[4].weight, network()[4].weight)


def load_state(model):
    model.load_state_dict(network().state_dict())


def assign_state(model):
    model.load_state_dict(network().state_dict(), assign=True)


def update_running_statistics(model):
    model.train()(images() * 5)
    model.eval()


def step(model, wrap=lambda step: step, **options):
    model(images()).square().mean().backward()
    wrap(torch.optim.Adam(model[4].parameters(), 0.1, **options).step)()


def step_foreach(model):
    step(model, foreach=True)


def step_fused(model):
    step(model, fused=True)


def step_compiled(model):
    step(model, lambda step: torch.compile(step, backend="aot_eager"), fused=True)


@pytest.mark.parametrize(
    "change",
    [
        write_in_place,
        write_through_a_view,
        write_in_inference_mode,
        write_to_data_and_say_so,
        set_data,
        move_storage_and_write,
        replace_parameter,
        swap_parameter,
        load_state,
        assign_state,
        update_running_statistics,
        step,
        step_foreach,
        step_fused,
        step_compiled,
    ],
)
def test_a_changed_weight_is_frozen_anew(change, counters):
    model, x = network(), images()
    function, before = frozen(model), model(x).detach()
    check(function, model, x)
    change(model)
    assert (model(x) - before).abs().max() > 0.05
    with torch.compiler.set_stance("fail_on_recompile"):
        check(function, model, x)
    assert WEIGHT_COUNT < counters("FrozenInputs") <= 2 * WEIGHT_COUNT


def test_instances_that_share_compiled_code_each_keep_their_weights(counters):
    function, x = frozen(lambda model, x: model(x)), images()
    models = [network(), network()]
    with torch.no_grad():
        function(models[0], x)
        with torch.compiler.set_stance("fail_on_recompile"):
            for model in models * CALLS_TO_SETTLE:
                assert_close(function(model, x), model(x), rtol=1e-3, atol=1e-3)
    assert counters("FrozenInputs") == 2 * WEIGHT_COUNT


def test_a_deleted_model_leaves_no_weights_behind(counters):
    function, model = frozen(lambda model, x: model(x)), network()
    with torch.no_grad():
        function(network(), images())  # Dynamo holds on to what it traces.
        function(model, images())
    assert counters("FrozenInputs") == 2 * WEIGHT_COUNT
    storage = weakref.ref(model[4].weight.untyped_storage())
    del model
    gc.collect()
    assert storage() is None


def test_inputs_and_written_buffers_are_not_frozen(counters):
    class Accumulator(nn.Linear):
        def __init__(self):
            super().__init__(4, 4)
            self.total = nn.Buffer(torch.zeros(4))

        def forward(self, x):
            return self.total.add_(super().forward(x)) * 2

    model, x = Accumulator(), torch.ones(4)
    function, eager = frozen(model, dynamic=True), copy.deepcopy(model)
    for _ in range(2):
        check(function, eager, x)
        x.data.add_(1)
    assert counters("FrozenInputs") == 2


def test_weights_without_a_version_counter_are_not_frozen(counters):
    with torch.inference_mode():
        model, x = network(), images()
        function = frozen(model)
        check(function, model, x)
        model[4].weight.mul_(2)
        check(function, model, x)
    assert not counters("FrozenInputs")


def test_weights_of_any_layout(counters):
    model = network().to(memory_format=torch.channels_last)
    model[4].weight = nn.Parameter(torch.randn(32 * 36, 128).T[::2] / 32)
    unaligned = torch.frombuffer(bytearray(129), dtype=torch.float32, offset=1)
    model[1].running_var = unaligned.fill_(2)
    check(frozen(model), model, images())
    assert counters("FrozenInputs") == WEIGHT_COUNT


def test_threads_share_frozen_weights(counters):
    model, x = network(), images()
    function = frozen(model)
    check(function, model, x)
    write_in_place(model)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: check(function, model, x), range(8)))
    assert counters("FrozenInputs") == WEIGHT_COUNT + 1


def test_training_between_evaluations_follows_eager():
    model, x, y = networks.convolutional()
    eager, function = copy.deepcopy(model), frozen(model)
    steps = zip(networks.training(function, x, y), networks.training(eager, x, y), strict=True)
    for loss, expected in itertools.islice(steps, 3):
        assert loss == pytest.approx(expected, rel=1e-3)
        check(function.eval(), model, x)
        model.train()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"freeze": True}, "has no option 'freeze', only 'freezing'"),
        ({"freezing": "no"}, "must be True or False, not 'no'"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match=message):
        torch.compile(torch.neg, backend="lazytensor", options=options)(torch.ones(1))


def test_a_mode_is_accepted():
    function = torch.compile(torch.neg, backend="lazytensor", mode="reduce-overhead")
    assert function(torch.ones(1)).item() == -1
