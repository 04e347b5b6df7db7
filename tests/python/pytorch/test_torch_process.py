"""The back end leaves the process as it was, and only `import lazytensor.torch` adds a device."""

BACK_END_AND_THEN_DEVICE = """
    import copy, os, sys, threading, warnings
    import torch
    from torch import nn
    from torch.testing import assert_close

    def surroundings():
        with warnings.catch_warnings(action="ignore"):
            batch, = torch.utils.data.DataLoader([1.0], pin_memory=True)
        try:
            torch.device("lt")
        except RuntimeError:
            pass
        else:
            return "lt is a device"
        return [
            torch.accelerator.current_accelerator(), torch.accelerator.is_available(),
            torch.accelerator.device_count(), torch.get_device_module(), batch.is_pinned(),
            torch._C._get_privateuse1_backend_name(), hasattr(torch, "privateuseone"),
            id(torch.lt), hasattr(torch.Tensor, "is_lt"), os.environ.get("ACCELERATE_TORCH_DEVICE"),
        ]

    def gradients(model, x):
        return [g.cpu() for g in torch.autograd.grad(model(x).sum(), list(model.parameters()))]

    def mixed(x):
        less = torch.lt(x + torch.arange(3), torch.tensor([1.0, 2.0, 2.0]))
        return torch.special.i0e(x) * less + torch.rand(3).floor()

    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(3, 3), nn.Tanh()), torch.randn(2, 3)
    before, generator_state = surroundings(), torch.get_rng_state()

    from lazytensor import metrics
    from lazytensor._pytorch import backend, load_kernels

    # Autograd counts the devices here: before Dynamo, which makes up eight GPUs in a CUDA build.
    load_kernels()
    expected = gradients(model, x)
    compiled = torch.compile(model, backend=backend)
    assert_close(gradients(compiled, x), expected)
    assert torch.equal(torch.get_rng_state(), generator_state)
    assert_close(torch.compile(mixed, backend=backend)(x), mixed(x))
    assert metrics.counter_value("ProgramRuns") and not metrics.counter_value("UncompiledGraphs")
    assert surroundings() == before
    assert "lazytensor.torch" not in sys.modules

    if not torch.accelerator.is_available():  # A GPU's autograd thread forbids this anyway.
        if (child := os.fork()) == 0:
            torch.ones(1, requires_grad=True).sum().backward()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0

    import lazytensor.torch

    assert torch.accelerator.current_accelerator().type == "lt"
    assert torch.get_device_module() is torch.lt
    on_device, results = copy.deepcopy(model).to("lt"), []
    thread = threading.Thread(target=lambda: results.append(gradients(on_device, x.to("lt"))))
    thread.start()
    thread.join()
    assert_close([gradients(on_device, x.to("lt")), *results], [expected] * 2)
    assert_close(gradients(compiled, x), expected)
    assert_close(torch.compile(mixed, backend=backend, fullgraph=True)(x[0]), mixed(x[0]))
"""

ANOTHER_DEVICE = """
    import pytest, torch
    from lazytensor import metrics
    from lazytensor._pytorch import backend, dispatch_key

    assert dispatch_key.other_owner() is None
    library = torch.library.Library("aten", "IMPL")
    library.impl("empty.memory_format", lambda *arguments, **keywords: None, "PrivateUse1")
    assert dispatch_key.other_owner() == "privateuseone"
    torch.utils.rename_privateuse1_backend("other")

    assert backend(torch.fx.symbolic_trace(lambda x: -x), [])(torch.ones(1)).item() == -1
    assert metrics.counter_value("UncompiledGraphs") == 1
    with pytest.raises(ImportError, match='one out-of-tree device, and has "other"'):
        import lazytensor.torch
    assert not torch._C._dispatch_has_kernel_for_dispatch_key("aten::add.Tensor", "PrivateUse1")
"""


def test_the_back_end_changes_nothing_and_the_device_can_come_after_it(run_python):
    run_python(BACK_END_AND_THEN_DEVICE)


def test_another_out_of_tree_device_keeps_its_key(run_python):
    run_python(ANOTHER_DEVICE)


def test_the_device_takes_the_lapack_that_pip_installed(run_python, tmp_path):
    package = tmp_path / "scipy_openblas32"
    package.mkdir()
    (package / "__init__.py").touch()
    script = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import lazytensor.torch
        print(lazytensor.debug.get_setting("LT_LAPACK"))
    """
    named = run_python(script, tmp_path, LT_LAPACK="").stdout
    assert named == f"{package}/lib/libscipy_openblas.so\n"
