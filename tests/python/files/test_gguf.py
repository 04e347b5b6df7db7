"""GGUF files, against the gguf package."""

import math
import re
import struct
from pathlib import Path

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from gguf import GGUFValueType as Value

import lazytensor as lt

PLAIN = {Type.F32: lt.float32, Type.F16: lt.float16, Type.BF16: lt.bfloat16}

# The bits of each, and where a block has its float16 numbers.
QUANTIZED = {
    Type.Q8_0: (8, [0]),
    Type.Q4_0: (4, [0]),
    Type.Q4_1: (4, [0, 2]),
    Type.Q5_0: (5, [0]),
    Type.Q5_1: (5, [0, 2]),
    Type.Q4_K: (4, [0, 2]),
    Type.Q5_K: (5, [0, 2]),
    Type.Q6_K: (6, [208]),
}


def random_blocks(kind, shape):
    """Any bytes are valid, as long as the scales are finite."""
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    rng = np.random.default_rng(kind.value)
    blocks = rng.integers(256, size=(math.prod(shape) // elements, size), dtype=np.uint8)
    for place in QUANTIZED[kind][1] if kind in QUANTIZED else []:
        scales = rng.normal(size=(len(blocks), 1)).astype(np.float16)
        blocks[:, place : place + 2] = scales.view(np.uint8)
    return blocks.reshape(*shape[:-1], shape[-1] // elements * size)


@pytest.fixture
def write(tmp_path):
    def write(tensors, prepare=lambda writer: None, **options):
        writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama", **options)
        prepare(writer)
        for name, (kind, data) in tensors.items():
            writer.add_tensor(name, data, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return tmp_path / "model.gguf"

    return write


@pytest.mark.parametrize("kind", QUANTIZED, ids=lambda kind: kind.name)
def test_a_quantised_type_decodes_as_in_the_package(write, kind):
    blocks = random_blocks(kind, (19, 512))
    weight = lt.load(write({"w": (kind, blocks)}))["w"]
    assert (weight.shape, weight.bits) == ((19, 512), QUANTIZED[kind][0])
    np.testing.assert_array_equal(lt.dequantize(weight), gguf.dequantize(blocks, kind))


@pytest.mark.parametrize("shape", [(64,), (3, 5, 64), (0, 64)])
def test_a_quantised_entry_may_have_any_rank(write, shape):
    blocks = random_blocks(Type.Q8_0, shape)
    decoded = np.asarray(lt.dequantize(lt.load(write({"w": (Type.Q8_0, blocks)}))["w"]))
    assert decoded.shape == shape
    assert not decoded.size or np.array_equal(decoded, gguf.dequantize(blocks, Type.Q8_0))


@pytest.mark.parametrize("alignment", [1, 32, 4096])
def test_the_plain_types_keep_their_dtype_and_shape(write, alignment):
    values = np.random.default_rng(0).normal(size=(2, 3, 5)).astype(np.float32)
    tensors = {f"重み.{kind.name}": (kind, gguf.quantize(values, kind)) for kind in PLAIN}
    loaded = lt.load(write(tensors, lambda writer: writer.add_custom_alignment(alignment)))
    assert list(loaded) == list(tensors)
    for name, (kind, data) in tensors.items():
        assert loaded[name].dtype is PLAIN[kind]
        np.testing.assert_array_equal(loaded[name], gguf.dequantize(data, kind))


@pytest.mark.parametrize("kind", sorted({*Type} - {*PLAIN, *QUANTIZED}), ids=lambda kind: kind.name)
def test_any_other_type_is_refused_by_name(write, kind):
    path = write({"w": (kind, random_blocks(kind, (1, 256)))})
    # A type that is newer than this library has only its number.
    name = kind.name if kind <= 43 else f"({kind.name}|number {kind.value})"
    with pytest.raises(NotImplementedError, match=f"'w' has the type {name}, which is not"):
        lt.load(path)
    assert lt.load_metadata(path) == {"general.architecture": "llama"}


VALUES = {
    Value.UINT8: [255, 0],
    Value.INT8: [-128, 127],
    Value.UINT16: [65535, 0],
    Value.INT16: [-32768, 32767],
    Value.UINT32: [2**32 - 1, 0],
    Value.INT32: [-(2**31), 2**31 - 1],
    Value.UINT64: [2**64 - 1, 0],
    Value.INT64: [-(2**63), 2**63 - 1],
    Value.FLOAT32: [float(np.float32(1e-5)), 10000.0, -0.0, math.inf, -math.inf, math.nan],
    Value.FLOAT64: [0.1, 1e300, 5e-324, 1e17, -(2.0**56)],
    Value.BOOL: [True, False],
    Value.STRING: ['{"a\\\n\0', "", "Ġ▁語🙂", "\\u0041"],
}


def test_every_type_of_value_is_read_alone_and_in_arrays(write):
    expected = {"general.architecture": "llama"}

    def prepare(writer):
        for kind, items in VALUES.items():
            writer.add_key_value(kind.name, items[0], kind)
            writer.add_key_value(f"{kind.name} array", items, Value.ARRAY, sub_type=kind)
            expected.update({kind.name: items[0], f"{kind.name} array": items})
        writer.add_array("nested", [[1, 2], ["a"], [[0.5]]])
        writer.add_key_value("not UTF-8", b"\xe2\x96", Value.STRING)
        writer.add_array("long", ["x" * 1000] * 5000)
        expected["nested"] = [[1, 2], ["a"], [[0.5]]]
        expected["not UTF-8"] = b"\xe2\x96".decode(errors="surrogateescape")
        expected["long"] = ["x" * 1000] * 5000

    path = write({}, prepare)
    assert lt.load(path) == {}
    loaded = lt.load_metadata(path)
    assert list(loaded) == list(expected)
    assert [key for key in loaded if repr(loaded[key]) != repr(expected[key])] == []


def test_the_pages_of_repacked_entries_leave_memory(write):
    tensors = {str(i): (Type.Q8_0, random_blocks(Type.Q8_0, (512, 2048))) for i in range(8)}
    path = write({**tensors, "shared": (Type.F32, np.ones(2**14, np.float32))})
    loaded = lt.load(path, device="cpu")
    maps = Path("/proc/self/smaps").read_text()
    resident = re.search(rf"{re.escape(str(path))}\n.*?Rss: *(\d+) kB", maps, re.DOTALL)
    assert int(resident[1]) <= 64
    assert np.asarray(loaded["shared"]).sum() == 2**14


def test_one_large_entry_is_never_in_memory_twice(write, run_python):
    path = write({"w": (Type.Q8_0, np.zeros((40_000, 34 * 32), np.uint8))})
    script = """
        import re, sys, lazytensor as lt
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        cpu = lt.Device("cpu")
        before = peak()
        lt.load(sys.argv[1], device=cpu)
        print(peak() - before)
    """
    assert int(run_python(script, path).stdout) < 1.3 * path.stat().st_size


def text(value):
    return struct.pack("<Q", len(value)) + value


def raw(pairs=(), entries=(), version=3, counts=None):
    header = b"GGUF" + struct.pack("<IQQ", version, *(counts or (len(entries), len(pairs))))
    header += b"".join([*pairs, *entries])
    return header + bytes(-len(header) % 32 + 128)


def pair(key, layout, *numbers):
    return text(key) + struct.pack(f"<{layout}", *numbers)


def entry(name=b"w", shape=(16,), kind=Type.F32, offset=0):
    return pair(name, f"I{len(shape)}QIQ", len(shape), *reversed(shape), kind, offset)


BAD_FILES = {
    "version 1 is not supported": raw(version=1),
    "big-endian": raw(version=3 << 24),
    "entries are past the limit": raw(counts=(2**63, 0)),
    "keys are past the limit": raw(counts=(0, 2**16 + 1)),
    "truncated: the header": raw([pair(b"k", "IIQ", Value.ARRAY, Value.UINT64, 2**61)]),
    "'k' has the unknown value type 13": raw([pair(b"k", "I", 13)]),
    "'k' nests past the limit": raw([pair(b"k", "I" + "IQ" * 9, 9, *[9, 1] * 9)]),
    "'k' appears twice": raw([pair(b"k", "IB", 0, 0)] * 2),
    "holds a NUL": raw([pair(b"k\0", "IB", 0, 0)]),
    "alignment is not a power of two": raw([pair(b"general.alignment", "II", 4, 0)]),
    "'w' appears twice": raw([], [entry(), entry(offset=64)]),
    "'v' overlaps that of 'w'": raw([], [entry(), entry(b"v", offset=32)]),
    "no multiple of 32": raw([], [entry(offset=4)]),
    "too large": raw([], [entry(offset=2**64 - 32)]),
    "truncated: 'w' ends at": raw([], [entry(shape=(33,))]),
    "rows of 16 elements, and Q4_0 has blocks of 32": raw([], [entry(b"w", (2, 16), Type.Q4_0)]),
    "negative extent": raw([], [entry(shape=(2**63,))]),
    r"limit of 2\^56": raw([], [entry(shape=(2**32, 2**32))]),
    "rank 17": raw([], [entry(shape=(1,) * 17)]),
    "the type number 999": raw([], [entry(kind=999)]),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_with_its_path_and_the_cause(tmp_path, message):
    (tmp_path / "bad").write_bytes(BAD_FILES[message])
    with pytest.raises((ValueError, NotImplementedError), match=f"bad': .*{message}"):
        lt.load(tmp_path / "bad")


def test_a_header_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.write(raw([pair(b"k", "IQ", Value.STRING, 2**27)]))
        file.truncate(2**28)
    with pytest.raises(ValueError, match="past the limit of 128 MiB"):
        lt.load_metadata(tmp_path / "sparse")
