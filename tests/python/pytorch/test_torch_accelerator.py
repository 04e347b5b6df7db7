"""What code that serves any accelerator asks of the device: events, streams, pinned memory, memory
figures and generators."""

import gc
import os
import struct
import time

import pytest
import torch
from torch.utils.data import DataLoader

import lazytensor as lt
import lazytensor.torch

MEGABYTE = 1 << 20


@pytest.fixture(autouse=True)
def no_earlier_work():
    """A sync would also start what other tests have left pending."""
    gc.collect()
    lazytensor.torch.sync()


def pending_work():
    return torch.ones(64, 64).to("lt").exp()


@pytest.mark.parametrize(
    "wait",
    [
        lambda event: event.synchronize(),
        lambda event: next(filter(None, iter(event.query, None))),
        lambda event: next(filter(None, iter(torch.lt.current_stream().query, None))),
        lambda event: torch.accelerator.current_stream().synchronize(),
        lambda event: torch.accelerator.synchronize(),
        lambda event: torch.lt.synchronize(),
    ],
)
def test_waiting_finishes_the_work_before_an_event(wait, counters):
    event = torch.Event("lt")
    assert event.query()
    result = pending_work()
    event.record()
    assert counters("KernelLaunches") == 0
    wait(event)
    later = result + 1
    assert event.query()
    event.synchronize()
    assert counters("KernelLaunches") == 1
    assert later[0, 0].item() == pytest.approx(torch.e + 1)


def test_events_time_the_work_between_them_and_no_other(counters):
    start, end = torch.Event("lt", enable_timing=True), torch.lt.Event(enable_timing=True)
    results = [pending_work()]
    began = time.perf_counter()
    start.record()
    assert counters("KernelLaunches") == 1
    results.append(pending_work())
    time.sleep(0.01)
    end.record()
    assert counters("KernelLaunches") == 2
    assert 10 <= start.elapsed_time(end) <= (time.perf_counter() - began) * 1000
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(torch.lt.current_stream().record_event())


def test_code_with_a_side_stream_stays_one_graph(counters):
    side, main = torch.lt.Stream(), torch.lt.current_stream()
    side.wait_stream(main)
    with side, torch.lt.stream(side):
        x = torch.arange(3.0).pin_memory().to("lt", non_blocking=True) * 2
        event = side.record_event(torch.lt.Event(blocking=True))
    main.wait_event(event)
    x.record_stream(main)
    assert (x + 1).to("cpu", non_blocking=True).tolist() == [1, 3, 5]
    assert counters("KernelLaunches") == 1


def test_any_rank_chooses_the_one_device():
    torch.accelerator.set_device_index(1)
    assert torch.accelerator.current_device_index() == 0


def test_the_device_lists_its_dtypes():
    dtypes = torch.accelerator.get_device_capability()["supported_dtypes"]
    assert {torch.bool, torch.uint64, torch.bfloat16, torch.complex128} < dtypes
    assert not {torch.float8_e5m2, torch.complex32, torch.qint8} & dtypes


def test_pinned_memory_says_so():
    plain = torch.arange(8.0)
    pinned = plain.pin_memory()
    assert pinned.is_pinned() and pinned[3:].is_pinned() and pinned.pin_memory() is pinned
    assert torch.from_numpy(pinned.numpy()[3:]).is_pinned()
    assert torch.empty(3, pin_memory=True).is_pinned()
    assert not (plain.is_pinned() or pinned.clone().is_pinned() or pinned.to("lt").is_pinned())
    assert pinned.tolist() == plain.tolist()
    assert torch.empty(0, pin_memory=True).resize_(4).is_pinned()
    torch.accelerator.empty_host_cache()


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_pins_its_batches(workers):
    batches = list(DataLoader(range(4), 2, pin_memory=True, num_workers=workers))
    assert all(batch.is_pinned() for batch in batches)
    assert torch.cat([batch.to("lt") for batch in batches]).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("module", [torch.accelerator, torch.lt], ids=["accelerator", "lt"])
def test_memory_figures_follow_a_tensor(module, counters):
    lazytensor.torch.sync(wait=True)
    module.empty_cache()
    module.reset_peak_memory_stats()
    before = module.memory_allocated()
    x = torch.ones(MEGABYTE).to("lt")
    assert module.memory_allocated() == before + 4 * MEGABYTE
    del x
    assert module.memory_allocated() == before
    assert module.max_memory_allocated() == before + 4 * MEGABYTE <= module.max_memory_reserved()
    assert module.memory_stats()["active_bytes.all.peak"] == before + 4 * MEGABYTE
    module.empty_cache()
    assert module.memory_reserved() == before
    module.reset_peak_memory_stats()
    assert module.max_memory_allocated() == before


def test_free_memory_is_the_hosts_or_what_the_limit_leaves():
    free, total = torch.accelerator.get_memory_info()
    assert 0 < free <= total == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for limit in "0.5G", " 512 mib", str(512 * MEGABYTE):
        with lt.debug.settings(LT_MEMORY_LIMIT=limit):
            left = 512 * MEGABYTE - torch.lt.memory_reserved()
            assert torch.lt.mem_get_info() == (max(left, 0), 512 * MEGABYTE)


def draws(generator=None):
    where = {"device": "lt", "generator": generator}
    halves = torch.full((16,), 0.5, device="lt")
    results = [
        torch.rand(4, **where),
        torch.rand(0, **where),
        torch.randn(4, **where),
        torch.randn(4, dtype=torch.float64, **where),
        torch.randint(100, (4,), **where),
        torch.randperm(9, **where),
        torch.bernoulli(halves, generator=generator),
        torch.multinomial(halves, 3, generator=generator),
        halves.clone().exponential_(generator=generator),
        halves.clone().cauchy_(generator=generator),
        torch.poisson(halves * 9, generator=generator),
        torch.multinomial(halves, 3, replacement=True, generator=generator),
    ]
    return [result.tolist() for result in results]


@pytest.mark.parametrize("seed", [0, 5, -1, 2**64 - 1])
def test_a_seed_means_the_same_to_every_generator(seed, monkeypatch):
    monkeypatch.delattr(torch._C, "_accelerator_getDefaultGenerator", False)  # as in 2.11
    own = torch.Generator("lt").manual_seed(seed)
    torch.manual_seed(seed)
    assert torch.lt.initial_seed() == own.initial_seed() == torch.initial_seed()
    assert draws(own) == draws()
    assert torch.equal(own.get_state(), torch.lt.get_rng_state())


def test_a_saved_state_is_a_seed_and_a_count_of_draws():
    torch.manual_seed(5)
    torch.rand(1, device="lt"), torch.rand(1, device="lt")
    expected = draws()
    state = torch.tensor(list(struct.pack("QQQ", 5, 2, 2)), dtype=torch.uint8)
    torch.lt.set_rng_state(state)
    assert draws() == draws(torch.Generator("lt").set_state(state)) == expected
    with pytest.raises(RuntimeError, match="not the state of an lt generator"):
        torch.lt.set_rng_state(torch.get_rng_state())


def test_a_state_of_version_1_goes_on_as_it_would_have():
    """The numbers are those of the release that saved it."""
    own = torch.Generator("lt").set_state(
        torch.tensor([*struct.pack("QQ", 5, 1)], dtype=torch.uint8)
    )
    again = torch.Generator("lt").set_state(own.get_state())
    for generator in own, again:
        numbers = torch.rand(3, device="lt", generator=generator).tolist()
        assert numbers == [0.09156632423400879, 0.6282215714454651, 0.2445770502090454]


def test_inductors_options_are_ignored(counters):
    options = {"max_autotune": True, "triton.cudagraphs": True, "epilogue-fusion": False}
    function = torch.compile(torch.neg, backend="lazytensor", options=options)
    assert function(torch.ones(1)).item() == -1
    assert counters("ProgramRuns") == 1
