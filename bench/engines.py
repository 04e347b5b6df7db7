"""lazytensor and its peers behind one interface. Each engine imports only its own library."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from workloads import Array, Namespace

FUNCTIONS = ["cumulative_sum", "exp", "max", "mean", "sort", "sqrt", "sum", "take", "tanh"]

DEVICE = os.environ.get("LT_DEVICE", "")
BUILD_FOLDER = Path(__file__).parents[1] / "build/release"


def namespace(module: Any, **replacements: Callable[..., Array]) -> Namespace:
    kept = {name: getattr(module, name) for name in FUNCTIONS if name not in replacements}
    return SimpleNamespace(**kept, **replacements)


def numpy_conv2d(x: Array, weight: Array, stride: int, padding: int) -> Array:
    x = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    view: Any = np.lib.stride_tricks.sliding_window_view
    windows = view(x, weight.shape[2:], axis=(2, 3))[:, :, ::stride, ::stride]
    batch, _, height, width = windows.shape[:4]
    columns = windows.transpose(0, 1, 4, 5, 2, 3).reshape(batch, -1, height * width)
    return (weight.reshape(len(weight), -1) @ columns).reshape(batch, -1, height, width)


def require_vectorising_inductor() -> None:
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    if not pick_vec_isa():
        raise RuntimeError("Inductor would not vectorise, so the comparison is unfair")


class Engine:
    """As it stands, this is NumPy."""

    def __init__(self) -> None:
        self.version = np.__version__
        self.xp = namespace(np, conv2d=numpy_conv2d)

    def to_device(self, array: Array) -> Array:
        return array

    def to_host(self, array: Array) -> Array:
        return np.asarray(array)

    def prepare(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        """A function of the inputs that returns when the results are complete."""
        return partial(workload, self.xp)

    def prepare_queued(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        """A function of the inputs that only starts the work."""
        return partial(workload, self.xp)

    def wait(self) -> None:
        pass

    def repeat(self, call: Callable[..., Array], inputs: list[Array], calls: int) -> None:
        for _ in range(calls):
            call(*inputs)


class Torch(Engine):
    """It follows LT_DEVICE to an NVIDIA GPU. The other peers stay on the CPU."""

    def __init__(self, compiled: bool) -> None:
        import torch

        self.torch, self.compiled, self.version = torch, compiled, str(torch.__version__)
        self.device = DEVICE if DEVICE.startswith("cuda") else "cpu"
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        self.xp = namespace(
            torch,
            max=torch.amax,
            sort=lambda x, axis: torch.sort(x, dim=axis).values,
            cumulative_sum=lambda x, axis: torch.cumsum(x, axis),
            take=lambda x, indices, axis: torch.index_select(x, axis, indices),
            conv2d=torch.nn.functional.conv2d,
        )
        if compiled and self.device == "cpu":
            require_vectorising_inductor()

    def to_device(self, array: Array) -> Array:
        return self.torch.tensor(array, device=self.device)

    def to_host(self, array: Array) -> Array:
        return array.cpu().numpy()

    def prepare(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        function = super().prepare(workload)
        if self.compiled:
            self.torch.compiler.reset()
            xp, compile_whole = self.xp, partial(self.torch.compile, dynamic=False, fullgraph=True)
            function = compile_whole(lambda *inputs: workload(xp, *inputs))

        def call_and_wait(*inputs: Array) -> Array:
            results = function(*inputs)
            self.torch.cuda.synchronize(self.device)
            return results

        return function if self.device == "cpu" else call_and_wait

    def wait(self) -> None:
        if self.device != "cpu":
            self.torch.cuda.synchronize(self.device)


class Xla(Engine):
    def __init__(self) -> None:
        import jax

        def conv2d(x: Array, weight: Array, stride: int, padding: int) -> Array:
            return jax.lax.conv_general_dilated(x, weight, [stride] * 2, [(padding, padding)] * 2)

        self.jax, self.version = jax, jax.__version__
        self.xp = namespace(jax.numpy, conv2d=conv2d)

    def to_device(self, array: Array) -> Array:
        return self.jax.numpy.array(array).block_until_ready()

    def prepare(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        jitted = self.jax.jit(super().prepare(workload))

        def call(*inputs: Array) -> Array:
            results = jitted(*inputs)
            (results[0] if type(results) is tuple else results).block_until_ready()
            return results

        return call


class Lazytensor(Engine):
    def __init__(self, replayed: bool) -> None:
        import lazytensor

        self.lt, self.replayed, self.version = lazytensor, replayed, lazytensor.__version__
        self.xp = namespace(lazytensor, conv2d=lazytensor.nn.conv)

    def to_device(self, array: Array) -> Array:
        tensor = self.lt.asarray(array, copy=True)
        self.lt.eval(tensor)
        self.lt.wait()
        return tensor

    def prepare(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        function = super().prepare(workload)
        program, start, wait = self.lt.compile(function), self.lt.eval, self.lt.wait

        def record(*inputs: Array) -> Array:
            results = function(*inputs)
            start(*as_tuple(results))
            wait()
            return results

        def replay(*inputs: Array) -> Array:
            results = program(*inputs)  # which starts the work
            wait()
            return results

        return replay if self.replayed else record

    def prepare_queued(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        return self.lt.compile(super().prepare_queued(workload))

    def wait(self) -> None:
        self.lt.wait()


class LazytensorFromC(Lazytensor):
    """Python captures the program and checks its results. The timed calls are made in C."""

    def __init__(self) -> None:
        super().__init__(replayed=True)
        self.replay = ctypes.CDLL(str(BUILD_FOLDER / "lib/libbench_replay.so")).bench_replay

    def prepare(self, workload: Callable[..., Array]) -> Callable[..., Array]:
        self.capture: Any = None

        def call(*inputs: Array) -> Array:
            function = partial(workload, self.xp)
            self.capture = self.capture or self.lt._compile._Capture(function, inputs, {}, [], ())
            return self.capture.run(inputs, None)

        return call

    def repeat(self, call: Callable[..., Array], inputs: list[Array], calls: int) -> None:
        capture, arguments = self.capture, b"".join(x._handle for x in inputs)
        argument_count, result_count = capture._counts
        results = capture._result_array()
        self.lt._library.check(
            self.replay(capture._program, arguments, argument_count, results, result_count, calls)
        )


def as_tuple(results: Array) -> tuple[Array, ...]:
    return results if type(results) is tuple else (results,)


OURS: dict[str, Callable[[], Engine]] = {
    "lt": partial(Lazytensor, replayed=False),
    "replay": partial(Lazytensor, replayed=True),
    "replay-1": partial(Lazytensor, replayed=True),  # on one thread
    "c": LazytensorFromC,
}
PEERS: dict[str, Callable[[], Engine]] = {
    "numpy": Engine,
    "eager": partial(Torch, compiled=False),
    "inductor": partial(Torch, compiled=True),
    "xla": Xla,
}
ENGINES = OURS | PEERS
