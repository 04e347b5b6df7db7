"""What only a real NVIDIA GPU can show. The op cases and the random programs check its kernels."""

import os
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs an NVIDIA GPU")


@pytest.fixture
def run_on_gpu(run_python):
    paths = os.pathsep.join([str(Path(__file__).parents[1] / "pytorch"), *sys.path])
    return lambda source, *words: run_python(source, *words, LT_DEVICE="cuda", PYTHONPATH=paths)


def test_dlpack_orders_our_work_with_that_of_other_streams(run_on_gpu):
    run_on_gpu(
        """
        import lazytensor as lt, torch

        with torch.cuda.stream(torch.cuda.Stream()):
            for number in range(5):
                theirs = torch.zeros(1 << 24, device="cuda")
                torch.cuda._sleep(20_000_000)
                ours = lt.from_dlpack(theirs.add_(number))
                assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
                exported = torch.from_dlpack(ours * 2)
                torch.cuda._sleep(20_000_000)
                copied = exported.clone()
                del exported
                lt.eval(ours - 100)  # It may take the exported memory.
                assert (copied == 2 * number).all()
        """
    )


def test_a_graph_takes_new_arguments_while_it_is_in_flight(run_on_gpu):
    run_on_gpu(
        """
        import lazytensor as lt, numpy as np

        def rotate(x, order):
            for _ in range(6):
                x = order @ x + 1
            return x

        step, order = lt.compile(rotate), lt.asarray(np.roll(np.eye(1024, dtype="f4"), 1, 0))
        start = np.random.default_rng(0).integers(0, 9, (1024, 1024)).astype("f4")
        results = [lt.asarray(start)]
        for _ in range(40):
            results.append(step(results[-1], order))
        for count, result in enumerate(results):
            assert np.array_equal(result, np.roll(start, 6 * count, 0) + 6 * count)
        """
    )


def test_threads_share_the_gpu(run_on_gpu):
    run_on_gpu(
        """
        from concurrent.futures import ThreadPoolExecutor
        import lazytensor as lt, numpy as np

        shared = lt.asarray(np.ones((256, 256), np.float32))

        def total(number):
            return lt.sum(lt.asarray(np.full((8, 256), number, np.float32)) @ shared).item()

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(total, range(30))) == [n * 8 * 256 * 256 for n in range(30)]
        """
    )


def test_positions_past_32_bits(run_on_gpu):
    run_on_gpu(
        """
        import lazytensor as lt, numpy as np

        rows, columns = 70_001, 65_003
        x = lt.astype(lt.arange(rows)[:, None] + lt.arange(columns) * 3, lt.uint8)
        lt.eval(x)
        last = (rows - 1 + np.arange(columns) * 3).astype(np.uint8)
        assert np.array_equal(x[-1], last)
        assert lt.sum(x, axis=1, dtype=lt.int64)[-1].item() == last.sum()
        assert np.array_equal(x[:, 5] + 1, (np.arange(rows) + 16).astype(np.uint8))
        """
    )


def test_running_out_of_memory_is_survived(run_on_gpu):
    run_on_gpu(
        """
        import lazytensor as lt, pytest

        with pytest.raises(MemoryError, match="out of memory on cuda:0"):
            lt.eval(lt.arange(1 << 38) + 1)
        assert lt.sum(lt.arange(5)).item() == 10
        """
    )


@pytest.mark.parametrize("network", ["transformer", "convolutional"])
@pytest.mark.parametrize("way", ["compiled", "device"])
def test_pytorch_trains_as_it_does_on_the_cpu(run_on_gpu, way, network):
    run_on_gpu(
        """
        import copy, itertools, sys
        import lazytensor as lt, networks, torch
        from lazytensor._pytorch import backend

        def losses(*parts):
            return list(itertools.islice(networks.training(*parts), 8))

        torch.manual_seed(0)
        way, parts = sys.argv[1], getattr(networks, sys.argv[2])()
        expected = losses(*copy.deepcopy(parts))
        if way == "compiled":
            model, x, y = (part.cuda() for part in parts)
            model = torch.compile(model, backend=backend)
        else:
            import lazytensor.torch
            model, x, y = (part.to("lt") for part in parts)
        torch.testing.assert_close(losses(model, x, y), expected, rtol=1e-3, atol=0)
        assert lt.metrics.counter_value("KernelLaunches")
        assert not lt.metrics.counter_value("UncompiledGraphs")
        """,
        way,
        network,
    )
