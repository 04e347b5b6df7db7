"""Kernels and memory are reused, as the counters show."""

import numpy as np

import lazytensor as lt

NO_DISK = {"LT_CACHE_DIR": "off"}


def test_softmax_on_100_shapes_compiles_at_most_4_times(run_python):
    script = """
        import numpy as np, lazytensor as lt
        generator, shapes = np.random.default_rng(0), set()
        while len(shapes) < 100:
            shapes.add((int(generator.integers(1, 200)), int(generator.integers(2, 2000))))
        for shape in sorted(shapes):
            x = generator.standard_normal(shape, np.float32)
            expected = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
            np.testing.assert_allclose(lt.nn.softmax(lt.asarray(x)), expected, rtol=1e-5)
        print(lt.metrics.counter_value("UncachedCompile"))
    """
    assert 1 <= int(run_python(script, **NO_DISK).stdout) <= 4


def adam(xp, steps, after_step):
    target = xp.asarray(np.linspace(-1, 1, 1000, dtype=np.float32))
    p, m, v = (xp.zeros(1000, dtype=xp.float32) for _ in range(3))
    for step in range(1, steps + 1):
        # Some rates equal the loop's other constants, which must not change its kernels.
        rate = (0.1, 0.9, 0.5, 1.0, 2.0, 0.0)[step % 6]
        gradient = 2.0 * (p - target)
        m = 0.9 * m + 0.1 * gradient
        v = 0.999 * v + 0.001 * gradient * gradient
        p -= rate * (m / (1 - 0.9**step)) / (xp.sqrt(v / (1 - 0.999**step)) + 1e-8)
        after_step(step)
    return p


def test_adam_with_a_changing_rate_compiles_nothing_after_its_second_step(counters):
    def after_step(step):
        lt.sync()
        if step == 2:
            counters.reset()

    result = adam(lt, 20, after_step)
    assert (counters("UncachedCompile"), counters("CachedCompile")) == (0, 18)
    np.testing.assert_allclose(result, adam(np, 20, lambda step: None), atol=1e-3)


def test_a_second_process_runs_from_the_disk_cache_with_no_llvm(run_python):
    script = """
        import lazytensor as lt
        x, w, v = lt.ones((256, 784)), lt.full((784, 512), 1e-3), lt.full((512, 10), 0.5)
        lt.sync()
        hidden = lt.tanh(x @ w)
        error = hidden @ v - 1
        w -= 0.1 * (x.T @ (error @ v.T * (1 - hidden * hidden)))
        v -= 0.1 * (hidden.T @ error)
        lt.sync()
        maps = open("/proc/self/maps").read()
        misses = lt.metrics.counter_value("PersistentCacheMiss")
        print(w[0, 0].item(), "llvm" in maps.lower(), misses)
    """
    cold, warm = (run_python(script).stdout.split() for _ in range(2))
    assert cold[1] == "True"
    assert warm == [cold[0], "False", "None"]


def test_writing_one_row_of_a_1_gb_tensor_costs_one_row():
    rows = columns = 1 << 14
    row_bytes, device = 4 * columns, lt.Device()
    x = lt.zeros((rows, columns))
    lt.eval(x)
    lt.wait()
    lt.metrics.clear_all()
    before = device.memory()["live"]
    x[7] = lt.asarray(np.arange(columns, dtype=np.float32))
    x[7] += 1
    lt.sync()
    lt.wait()
    assert before >= rows * row_bytes
    assert device.memory()["peak"] - before <= 4 * row_bytes
    assert x[6:9, 5].tolist() == [0, 6, 0]
    del x
    device.trim()


def test_a_transformer_layer_compiles_nothing_for_a_new_length(run_python):
    script = """
        import numpy as np, lazytensor as lt
        weight = lt.asarray(np.eye(256, dtype=np.float32))

        def run(length):
            x = lt.nn.linear(lt.nn.layer_norm(lt.asarray(np.ones((length, 256), "f"))), weight)
            heads = lt.swapaxes(lt.reshape(x, (length, 8, 32)), 0, 1)
            lt.eval(lt.nn.scaled_dot_product_attention(heads, heads, heads, causal=True))

        for length in (1, 2, 17, 128):
            run(length)
        lt.metrics.clear_all()
        for length in range(1, 301):
            run(length)
        print(*map(lt.metrics.counter_value, ("UncachedCompile", "KernelLaunches")))
    """
    compiles, launches = run_python(script, **NO_DISK).stdout.split()
    assert compiles == "None"
    assert int(launches) >= 600
