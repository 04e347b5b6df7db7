"""The engines of bench/models.py, and what their processes can be asked to do.

Each imports only its own library, so that its peak memory is its own.
"""

import atexit
import ctypes
import gc
import importlib
import os
import statistics
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from engines import require_vectorising_inductor
from model_rows import INPUT_SETS, ModelRow
from worker import Worker, check, reset_peak_memory, status_megabytes
from workloads import Array

# An engine may still pack weights or size its buffers in these.
WARM_UP_CALLS = 2


class ModelEngine(ABC):
    def preload(self) -> None:  # noqa: B027
        """Imports what every row needs. It must start no thread, since the process then forks."""

    @abstractmethod
    def load(self, row: ModelRow) -> str:
        """Does what does not count as the first call. Returns the engine's version."""

    @abstractmethod
    def prepare(self) -> Callable[..., Array]:
        """A function from inputs in host memory to the complete result, also there."""

    def wrap(self, array: Array) -> Array:
        return array


class OnnxRuntime(ModelEngine):
    def load(self, row: ModelRow) -> str:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.library, self.file = onnxruntime, row.onnx_file
        return str(onnxruntime.__version__)

    def prepare(self) -> Callable[..., Array]:
        first, *others = sorted(os.sched_getaffinity(0))
        options = self.library.SessionOptions()
        options.graph_optimization_level = self.library.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = 1 + len(others)
        if others:  # Given a number of threads, it pins them only if asked. It counts from 1.
            cpus = ";".join(str(cpu + 1) for cpu in others)
            options.add_session_config_entry("session.intra_op_thread_affinities", cpus)
        session = self.library.InferenceSession(self.file, options, ["CPUExecutionProvider"])
        os.sched_setaffinity(0, [first])
        names = [argument.name for argument in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


class OpenVino(ModelEngine):
    def load(self, row: ModelRow) -> str:
        import openvino

        self.library, self.file = openvino, row.onnx_file
        return str(openvino.__version__).split("-")[0]

    def prepare(self) -> Callable[..., Array]:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0)),
        }
        model = self.library.Core().compile_model(self.file, "CPU", settings)
        infer = partial(model.create_infer_request().infer, share_inputs=True, share_outputs=True)
        return lambda *inputs: infer(inputs)[0]


class Torch(ModelEngine):
    def preload(self) -> None:
        for name in ("model_loading", "timm", "transformers.modeling_utils"):
            importlib.import_module(name)

    def load(self, row: ModelRow) -> str:
        import torch
        from model_loading import load_model

        self.torch, self.model = torch, load_model(row)
        torch.set_grad_enabled(False)
        return str(torch.__version__)

    def wrap(self, array: Array) -> Array:
        return self.torch.tensor(array)


class Eager(Torch):
    def prepare(self) -> Callable[..., Array]:
        for module in self.model.modules():
            if isinstance(module, self.torch.nn.Conv2d):
                module.to(memory_format=self.torch.channels_last)
        return self.torch.inference_mode()(self.model)  # type: ignore[no-any-return]


class Inductor(Torch):
    def preload(self) -> None:
        super().preload()
        importlib.import_module("torch._inductor.compile_fx")
        require_vectorising_inductor()

    def prepare(self) -> Callable[..., Array]:
        require_vectorising_inductor()
        # Dynamo reads this too, so as an option of torch.compile it would come too late.
        self.torch._inductor.config.freezing = True
        return self.torch.compile(self.model, dynamic=False)  # type: ignore[no-any-return]


class Lazytensor(Torch):
    def load(self, row: ModelRow) -> str:
        import lazytensor.torch

        super().load(row)
        return lazytensor.__version__


class LazytensorCompiled(Lazytensor):
    def __init__(self, options: dict[str, bool] | None) -> None:
        self.options = options

    def prepare(self) -> Callable[..., Array]:
        settings = {"backend": "lazytensor", "dynamic": False, "options": self.options}
        return self.torch.compile(self.model, **settings)  # type: ignore[no-any-return]


class LazytensorDevice(Lazytensor):
    def prepare(self) -> Callable[..., Array]:
        model = self.model.to("lt")
        return lambda *inputs: model(*(x.to("lt") for x in inputs)).cpu()


TORCH_PEERS: dict[str, Callable[[], ModelEngine]] = {"eager": Eager, "inductor": Inductor}
ONNX_PEERS: dict[str, Callable[[], ModelEngine]] = {
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
}
OURS: dict[str, Callable[[], ModelEngine]] = {
    "lt-compile": partial(LazytensorCompiled, {"freezing": True}),
    "lt-unfrozen": partial(LazytensorCompiled, None),
    "lt-device": LazytensorDevice,
}
PEERS = TORCH_PEERS | ONNX_PEERS
ENGINES = PEERS | OURS


class ModelRunner:
    """What a worker can be asked to do."""

    def __init__(self, engine: str) -> None:
        self.name, self.engine = engine, ENGINES[engine]()

    def preload(self) -> None:
        self.engine.preload()
        gc.freeze()  # or each copy's collections would walk, and so copy, all that was imported
        atexit.register(gc.unfreeze)  # extension modules report frozen objects as leaks

    def export(self, row: ModelRow, with_onnx: bool) -> None:
        from model_export import export_row

        export_row(row, with_onnx)

    def read_inputs(self, input_set: int) -> list[Array]:
        with np.load(self.row.arrays_file(input_set)) as arrays:
            return [self.engine.wrap(arrays[name]) for name in arrays.files[:-1]]

    def load(self, row: ModelRow) -> str:
        """The peak memory counts from the end of this, without what reading the weights took."""
        version, self.row = self.engine.load(row), row
        self.inputs = self.read_inputs(0)
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        reset_peak_memory()
        return version

    def first_call(self) -> float:
        """The seconds from a model as it is loaded, or from an ONNX file, to its first result."""
        began = time.perf_counter()
        self.call = self.engine.prepare()
        result = self.call(*self.inputs)
        seconds = time.perf_counter() - began
        # Checking takes memory, so the result waits in a file until the peak has been read.
        self.first_result = tempfile.TemporaryFile()  # noqa: SIM115
        np.save(self.first_result, np.asarray(result))
        del result
        for _ in range(WARM_UP_CALLS):
            self.call(*self.inputs)
        return seconds

    def take_turn(self, seconds: float) -> float:
        """The median milliseconds of calls. The first wakes threads, and counts only if alone."""
        call, inputs, times = self.call, self.inputs, [time.perf_counter()]
        while len(times) == 1 or times[-1] - times[0] < seconds:
            call(*inputs)
            times.append(time.perf_counter())
        durations = np.diff(times).tolist()
        return float(statistics.median(durations[1:] or durations)) * 1e3

    def check(self, result: Array, input_set: int) -> float:
        with np.load(self.row.arrays_file(input_set)) as arrays:
            return check(np.asarray(result), arrays[arrays.files[-1]])

    def finish(self) -> dict[str, Any]:
        """Checks the first result and a new one for each set of inputs."""
        megabytes = status_megabytes("VmHWM")
        if self.name in ONNX_PEERS and "torch" in sys.modules:
            raise RuntimeError("PyTorch was loaded, so the peak memory is unfair")
        self.first_result.seek(0)
        errors = [self.check(np.load(self.first_result), 0)]
        errors += [self.check(self.call(*self.read_inputs(i)), i) for i in range(INPUT_SETS)]
        ours = sys.modules.get("lazytensor")
        fallbacks = ours.metrics.executed_fallback_ops() if ours else []
        return {"megabytes": megabytes, "error": max(errors), "fallbacks": fallbacks}


class ModelWorker(Worker):
    runner = ModelRunner
