"""lt.export and lt.load_program."""

import json
import re
import shutil
import subprocess
import threading
from collections import namedtuple
from pathlib import Path

import every_primitive
import ml_dtypes  # noqa: F401 (it teaches NumPy the name bfloat16)
import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch
import xxhash
from numpy.testing import assert_allclose, assert_array_equal

import lazytensor as lt
from lazytensor._library import library_path

ROOT = Path(__file__).parents[3]
RANDOM = np.random.default_rng(0)
W, X = RANDOM.standard_normal((2, 160, 160), np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a program.lt"


def export_layer(path, **options):
    weight = lt.asarray(W)
    lt.export(path, lambda x: lt.tanh(x @ weight / 16), X, **options)


def assert_is_layer(result):
    assert_allclose(np.asarray(result), np.tanh(X @ W / 16), atol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "strict"])
def test_a_file_of_version_1_gives_what_numpy_does(device):
    x, n = every_primitive.X, every_primitive.N
    program = lt.load_program(every_primitive.PATH, device=device)
    results = program(x, n)
    for name, expected in every_primitive.like_numpy(np, x, n).items():
        assert_allclose(np.asarray(results[name]), expected, rtol=2e-6, err_msg=name, strict=True)
    assert [program["step"](np.float32([2, 3])).tolist() for _ in range(2)] == [[3, 7], [5, 19]]

    others, again = (program["others"](x, np.ones(32, np.float32)) for _ in range(2))
    for result, special in zip(
        others["special"], (torch.erf, torch.erfc, torch.lgamma), strict=True
    ):
        assert_allclose(np.asarray(result), special(torch.tensor(x)), rtol=2e-6)
    assert_array_equal(np.asarray(others["bitcast"]), x.view(np.int32))
    assert others["added"].tolist() == [1, 0.5, 0.75]
    assert_allclose(np.asarray(others["quantized"]), every_primitive.WEIGHT.sum(1), rtol=0.1)
    assert 0.3 < float(lt.mean(others["random"])) < 0.7
    assert others["random"].tolist() != again["random"].tolist()


def graphs_in(path):
    entries = safetensors.numpy.load_file(path)
    return {name: json.loads(data.tobytes()) for name, data in entries.items() if name[0] != "#"}


def test_that_file_has_every_primitive_that_the_format_documents():
    nodes = [node for graph in graphs_in(every_primitive.PATH).values() for node in graph["nodes"]]
    table = (ROOT / "docs/program-format.md").read_text().split("## Primitives")[1].split("##")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE)))
    implemented = re.findall(r'\[PRIM_\w+\] = \{"(\w+)"', (ROOT / "src/ir/prim.c").read_text())
    assert {node["primitive"] for node in nodes} == set(documented) == set(implemented)


def test_nested_arguments_results_views_and_constants_come_back(path):
    pair = namedtuple("pair", "first second")

    def function(inputs, scale, mode):
        total = inputs["a"] + inputs["b"][0] * scale
        return pair(total, [total.T, inputs["a"][0], None, mode]), {
            3: lt.zeros((0, 2)),
            "z": 1j * total,
        }

    a, b = np.float32([[1, 2], [3, 4]]), np.float32([[1, 0], [0, 1]])
    lt.export(path, function, {"a": a.T, "b": [lt.asarray(b)]}, 2.0, "fast", metadata={"k": "v"})
    program, given = lt.load_program(path), lt.asarray(a)
    (total, (turned, row, nothing, mode)), rest = program({"b": (b,), "a": given}, 2.0, "fast")
    assert (nothing, mode, rest[3].shape) == (None, "fast", (0, 2))
    assert rest["z"].tolist() == (1j * (a + 2 * b)).tolist()
    total[0, 1] = row[0] = -1
    assert (turned.tolist(), given.tolist()) == ([[3, 3], [-1, 6]], [[-1, 2], [3, 4]])
    assert lt.load_metadata(path)["k"] == "v"
    with pytest.raises(ValueError, match=r"takes .*float32 \[2,2\].*2\.0, fast\), not .*3\.0"):
        program({"a": a, "b": [b]}, 3.0, "fast")


def test_a_call_finds_its_shape_and_the_shapes_share_their_weights(path, counters):
    export_layer(path, more_examples=[(X[:1],), (X[:7],)])
    assert path.stat().st_size < 2 * W.nbytes
    counters.reset()
    program = lt.load_program(path)
    for rows in 7, 160, 1:
        assert_allclose(np.asarray(program(X[:rows])), np.tanh(X[:rows] @ W / 16), atol=1e-5)
    assert (counters("KernelCompiles"), counters("NewPlans"), list(program)) == (0, 0, ["main"])
    with pytest.raises(ValueError, match=r"or \(float32 \[7,160\]\), not \(float64 \[7,160\]\)"):
        program(X[:7].astype(float))


def test_writes_reach_tensors_and_arrays_and_exporting_makes_none(path):
    def store(cache, position, value):
        cache[position] = value

    cache, tensor = np.zeros(3, np.float32), lt.zeros(3)
    lt.export(path, store, tensor, lt.asarray(0), lt.asarray(5.0))
    program = lt.load_program(path)
    for position in 1, 2:
        assert program(cache, np.asarray(position), lt.asarray(7.0)) is None
    program(tensor, lt.asarray(2), lt.asarray(8.0))
    assert (cache.tolist(), tensor.tolist()) == ([0, 7, 7], [0, 0, 8])


def test_weights_are_mapped_and_packed_once_for_all_threads(path, counters):
    export_layer(path)
    program, x, results = lt.load_program(path), lt.asarray(X), []
    assert str(path) in Path("/proc/self/maps").read_text()
    path.unlink()
    threads = [threading.Thread(target=lambda: results.append(program(x))) for _ in range(8)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert_is_layer(program(x))
    assert all(result.tolist() == program(x).tolist() for result in results)
    assert (len(results), counters("KeptFills")) == (8, 1)


def rewrite(path, change):
    """Edits a file as another writer might, by the specification alone."""
    entries, graphs = safetensors.numpy.load_file(path), graphs_in(path)
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata()
    manifest = json.loads(metadata["lazytensor.manifest"])
    change(graphs["main"], manifest, metadata)
    entries["main"] = np.frombuffer(json.dumps(graphs["main"]).encode(), np.uint8)
    manifest["hashes"]["main"] = xxhash.xxh3_64_hexdigest(entries["main"])
    metadata["lazytensor.manifest"] = json.dumps(manifest)
    del metadata["lazytensor.checksum"]
    pairs = "".join(f"{key}\0{value}\0" for key, value in sorted(metadata.items()))
    metadata["lazytensor.checksum"] = xxhash.xxh3_64_hexdigest(pairs.encode())
    safetensors.numpy.save_file(entries, path, metadata)


def test_a_newer_version_says_so(path):
    export_layer(path)
    rewrite(path, lambda _, __, metadata: metadata.update({"lazytensor.format": "2"}))
    with pytest.raises(RuntimeError, match=r"format version 2, and lazytensor .* up to version 1"):
        lt.load_program(path)


def test_kernels_run_only_if_they_are_allowed_and_of_this_version(path, counters):
    export_layer(path)
    assert_is_layer(lt.load_program(path, native_code=False)(X))
    rewrite(path, lambda _, manifest, __: manifest["kernels"][0].update(compiler="another"))
    assert_is_layer(lt.load_program(path)(X))
    assert counters("SavedKernelLoads") == 0


def node_of(graph, primitive):
    return next(node for node in graph["nodes"] if node["primitive"] == primitive)


@pytest.mark.parametrize(
    ("primitive", "change", "complaint"),
    [
        ("view", {"offset": 1}, "reaches outside"),
        ("view", {"operands": [99]}, "not before it"),
        ("math", {"function": "atan2"}, "its attribute"),
        ("math", {"dtype": "int32"}, "another dtype"),
        ("contract", {"axes": 64}, "lacks one of its axes"),
        ("contract", {"primitive": "system"}, "primitive is unknown"),
        ("input", {"shape": [160, 161]}, "unlike its argument"),
    ],
)
def test_a_malformed_graph_is_refused(path, primitive, change, complaint):
    export_layer(path, kernels="none")
    rewrite(path, lambda graph, *_: node_of(graph, primitive).update(change))
    with pytest.raises(ValueError, match=f"'main': its graph is malformed: node .*{complaint}"):
        lt.load_program(path)


@pytest.mark.parametrize("device", ["cpu", "strict"])
def test_a_graph_that_is_not_trusted_cannot_reach_outside_its_tensors(path, device):
    def swap(x, i):
        x[i] = x[i] + 10

    def remove_checks(graph, *_):
        for node in graph["nodes"]:
            if node["primitive"] == "check_index":
                node.update(primitive="minimum", operands=node["operands"][:1] * 2, bits="0")

    lt.export(path, swap, lt.zeros(3), lt.asarray([0, 0]), kernels="none")
    rewrite(path, remove_checks)
    x = np.float32([1, 2, 3])
    lt.load_program(path, native_code=False, device=device)(x, np.array([2**40, -(2**40)]))
    assert x.tolist() == [1, 2, 13]


def test_a_damaged_weight_is_found_unless_that_is_skipped(path):
    export_layer(path)
    data = bytearray(path.read_bytes())
    data[data.index(W.tobytes()) + 1000] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"weight '#weight\.0' is damaged"):
        lt.load_program(path)
    assert_is_layer(lt.load_program(path, check_weights=False)(X))


@pytest.mark.parametrize("damaged", range(3))
def test_damage_is_found_in_any_of_the_weights_that_threads_share_out(path, damaged):
    arrays = RANDOM.standard_normal((3, 1 << 20), np.float32)
    a, b, c = map(lt.asarray, arrays)
    lt.export(path, lambda x: (x * a + b) * c, np.float32([2]))
    expected = (2 * arrays[0] + arrays[1]) * arrays[2]
    assert_allclose(np.asarray(lt.load_program(path)(np.float32([2]))), expected, atol=1e-5)
    data = bytearray(path.read_bytes())
    data[data.index(arrays[damaged].tobytes()) + 1000] ^= 1
    path.unlink()
    path.write_bytes(data)
    with pytest.raises(ValueError, match="is damaged"):
        lt.load_program(path)


def test_mistakes_are_named(path):
    x = lt.ones(2)
    with pytest.raises(RuntimeError, match="while a program is being captured"):
        lt.export(path, lambda x: x * float(x[0]), x)
    with pytest.raises(TypeError, match="not 'object'"):
        lt.export(path, lambda x, _: x, x, object())
    with pytest.raises(TypeError, match="needs a tuple"):
        lt.export(path, {"f": lt.exp})
    with pytest.raises(FileNotFoundError):
        lt.export(path / "f", lt.exp, x)
    assert not path.exists()
    lt.export(path, {"f": (lt.exp, x), "g": [(lt.log, x)]}, kernels="none")
    with pytest.raises(TypeError, match=r"\['f', 'g'\]"):
        lt.load_program(path)(x)
    with pytest.raises(ValueError, match="load_program"):
        lt.load(path)
    lt.save(path, {"x": x})
    with pytest.raises(ValueError, match="holds no program"):
        lt.load_program(path)


@pytest.fixture(scope="module")
def serving(tmp_path_factory):
    """The component with no LLVM."""
    prefix, build = tmp_path_factory.mktemp("serving"), Path(library_path()).parents[1]
    command = [shutil.which("cmake"), "--install", build, "--component", "serving"]
    subprocess.run([*command, "--prefix", prefix], check=True, capture_output=True)
    assert sum(file.lstat().st_size for file in prefix.rglob("*")) < 10e6
    return prefix


def run_without_llvm(serving, path, level):
    lt.save(arguments := path.with_name("arguments"), {"0": X})
    results = path.with_name("results")
    command = [serving / "bin/lazytensor", "run", path, "--arguments", arguments]
    environment = {"LT_CPU_FEATURES": level, "LT_DEVICE": "cpu"}
    done = subprocess.run([*command, "--results", results], env=environment, capture_output=True)
    return done.stderr.decode() or lt.load(results)["0"]


@pytest.mark.parametrize("kernels", ["all", "sse"])
def test_saved_kernels_need_no_compiler_at_any_width_that_has_their_instructions(
    serving, path, kernels
):
    export_layer(path, kernels=kernels)
    for level in "sse", "avx2", "avx512", "":
        assert_is_layer(run_without_llvm(serving, path, level))


def test_kernels_for_another_machine_are_an_error_or_a_recompile(serving, path, run_python):
    export_layer(path, kernels="avx512")
    message = run_without_llvm(serving, path, "sse")
    assert "kernels are for another processor" in message and "needs the LLVM plug-in" in message
    script = """
        import sys, lazytensor as lt
        print(float(lt.load_program(sys.argv[1])(lt.eye(160))[0, 0]))
    """
    done = run_python(script, path, LT_CPU_FEATURES="sse")
    assert float(done.stdout) == pytest.approx(np.tanh(W[0, 0] / 16), abs=1e-6)


def test_kernels_serve_any_number_of_threads(path, run_python):
    export_layer(path)
    script = """
        import sys, lazytensor as lt
        result = lt.load_program(sys.argv[1])(lt.asarray([[0.0] * 160] * 160))
        assert result.tolist() == [[0] * 160] * 160
        assert "LLVM" not in open("/proc/self/maps").read()
    """
    run_python(script, path, LT_NUM_THREADS="61")
