"""Memory is shared with other libraries through DLPack, and freed when its last user goes."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lazytensor as lt

CPU = lt.Device("cpu")
VIEWS = {
    "dense": np.s_[...],
    "strided": np.s_[::2, 1:],
    "reversed": np.s_[::-1, ::-2],
    "zero_dimensional": np.s_[1, 2, ...],
    "empty": np.s_[:0],
}


class LegacyProducer:
    """An array from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def live_bytes():
    lt.wait()
    gc.collect()
    return CPU.memory()["live"]


@pytest.mark.parametrize("producer", [lambda x: x, LegacyProducer], ids=["versioned", "legacy"])
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "complex128"])
def test_any_view_goes_both_ways(dtype, view, producer):
    whole = np.arange(12).reshape(3, 4).astype(dtype)
    expected = whole[VIEWS[view]]
    assert_array_equal(np.asarray(lt.from_dlpack(producer(expected))), expected, strict=True)
    exported = np.from_dlpack(producer(lt.asarray(whole, device=CPU)[VIEWS[view]]))
    assert_array_equal(exported, expected, strict=True)


def test_an_import_shares_memory_until_the_tensor_is_written():
    source = np.zeros(3, np.float32)
    tensor = lt.from_dlpack(source)
    source[0] = 1
    assert (tensor + 1).tolist() == [2, 1, 1]
    assert np.shares_memory(np.from_dlpack(tensor), source)
    tensor += 5
    assert (tensor.tolist(), source.tolist()) == ([6, 5, 5], [1, 0, 0])


def test_an_export_shares_memory_unless_a_copy_is_asked_for():
    tensor = lt.arange(3.0, device=CPU) * 2
    shared, copied = np.from_dlpack(tensor), np.from_dlpack(tensor, copy=True)
    shared[0] = 9
    assert (tensor.tolist(), copied.tolist()) == ([9, 2, 4], [0, 2, 4])


def test_copy_true_detaches_an_import():
    source = np.zeros(1)
    tensor = lt.from_dlpack(source, copy=True)
    source[0] = 1
    assert tensor.tolist() == [0]


def test_a_read_only_array_is_imported_and_never_written():
    source = np.ones(2)
    source.flags.writeable = False
    tensor = lt.from_dlpack(source)
    tensor *= 2
    assert (tensor.tolist(), source.tolist()) == ([2, 2], [1, 1])


def test_unaligned_memory_is_copied_or_refused():
    source = np.zeros(17, np.uint8)[1:].view(np.float64)
    source[:] = [1, 2]
    assert lt.from_dlpack(source).tolist() == [1, 2]
    with pytest.raises(BufferError):
        lt.from_dlpack(source, copy=False)


def test_the_source_of_an_import_lives_as_long_as_its_last_reader():
    source = np.ones(4)
    watch = weakref.ref(source)
    pending = lt.from_dlpack(source) + 1
    del source
    assert watch() is not None
    assert pending.tolist() == [2] * 4
    lt.wait()
    assert watch() is None


def test_an_export_outlives_its_tensor_and_is_then_freed():
    before = live_bytes()
    exported = np.from_dlpack(lt.ones(1 << 16, device=CPU))
    assert live_bytes() >= before + exported.nbytes
    assert exported.sum() == 1 << 16
    del exported
    assert live_bytes() == before


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_that_nobody_takes_is_freed_even_during_an_exception(max_version):
    before = live_bytes()
    with pytest.raises(ZeroDivisionError):
        print(lt.ones(1 << 16, device=CPU).__dlpack__(max_version=max_version), 1 / 0)
    assert live_bytes() == before


def test_pytorch_exchanges_bfloat16_and_transposes():
    import torch

    source = torch.arange(6.0).reshape(2, 3).bfloat16().T
    tensor = lt.from_dlpack(source)
    assert (tensor.dtype, tensor.tolist()) == (lt.bfloat16, source.tolist())
    assert torch.equal(torch.from_dlpack(tensor * 2), source * 2)
    assert lt.asarray(source).tolist() == source.tolist()


def test_a_process_exits_cleanly_with_memory_still_shared(run_python):
    run_python("""
        import numpy as np, lazytensor as lt
        imported = lt.from_dlpack(np.ones(1 << 20))
        exported, capsule = np.from_dlpack(imported + 1), imported.__dlpack__()
        running = lt.exp(lt.from_dlpack(np.ones(1 << 22)))
        lt.sync()
    """)


def test_another_device_or_a_stream_is_refused():
    with pytest.raises(BufferError):
        lt.ones(1).__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        lt.ones(1).__dlpack__(stream=1)
