"""safetensors files, against the safetensors package."""

import json
import os
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file, save_file

import lazytensor as lt

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
    complex64""".split()  # noqa: SIM905
SHAPES = [(), (0,), (2, 0, 3), (1,), (3, 5)]
NAMES = ["", " ", "重み.0", "вес/слой", "وزن", "भार", "🙂", 'a"b\\c', "\n\t\x7f", "é", "e\u0301"]


def sample(dtype, shape):
    dtype = np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    data = np.random.default_rng(size).integers(2 if dtype.kind == "b" else 256, size=size)
    return data.astype(np.uint8).view(dtype).reshape(shape)


def every_array():
    return {f"{dtype}{shape}": sample(dtype, shape) for dtype in DTYPES for shape in SHAPES}


def contents(path):
    """As the package sees them: it checks the whole file."""
    return dict(safetensors.deserialize(path.read_bytes()))


def raw(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(start=0, end=8, dtype="F32", shape=(2,)):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "модель 1.safetensors"


def test_every_dtype_and_shape_goes_from_the_package_and_back(path, tmp_path):
    arrays = every_array()
    save_file(arrays, path)
    loaded = lt.load(path)
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        assert (loaded[name].dtype.name, loaded[name].shape) == (array.dtype.name, array.shape)
        expected = array.astype(np.float32) if array.dtype.name == "bfloat16" else array
        assert np.asarray(loaded[name]).tobytes() == expected.tobytes(), name
    lt.save(tmp_path / "again", loaded)
    assert contents(tmp_path / "again") == contents(path)


def test_names_and_metadata_in_any_script_go_both_ways(path):
    arrays = {name: np.float32([i]) for i, name in enumerate(NAMES)}
    metadata = dict(zip(NAMES, reversed(NAMES), strict=True))
    lt.save(path, arrays, metadata)
    assert load_file(path) == arrays
    assert safetensors.safe_open(path, "numpy").metadata() == metadata
    assert list(lt.load(path)) == NAMES

    save_file(arrays, path, {**metadata, "nul": "a\0b"})
    assert {name: np.asarray(x) for name, x in lt.load(str(path)).items()} == arrays
    assert lt.load_metadata(path) == {**metadata, "nul": "a\0b"}


def test_views_and_pending_tensors_are_saved_in_c_order(path):
    array = np.arange(12, dtype=np.float32).reshape(3, 4)

    def views(x, xp):
        stretched = xp.broadcast_to(x[0], (2, 4))
        return {"T": x.T, "back": x[::-1, ::2], "row": x[1], "wide": stretched, "sum": x + x}

    lt.save(path, views(lt.asarray(array), lt))
    np.testing.assert_equal(load_file(path), views(array, np))


def test_a_tensor_larger_than_a_piece_is_saved_whole(path):
    array = np.arange(5_000_001, dtype=np.int32)
    lt.save(path, {"a": lt.asarray(array)[3:]})
    assert np.array_equal(load_file(path)["a"], array[3:])


def test_no_tensors_make_a_valid_file(path):
    lt.save(path, {})
    assert load_file(path) == lt.load(path) == lt.load_metadata(path) == {}


def test_what_we_write_is_aligned_so_loading_copies_nothing(path):
    lt.save(path, {dtype: sample(dtype, (2**16 + 3,)) for dtype in DTYPES if dtype != "bfloat16"})
    cpu = lt.Device("cpu")
    before = cpu.memory()["live"]
    loaded = lt.load(path, device=cpu)
    assert cpu.memory()["live"] <= before and len(loaded) == len(DTYPES) - 1


def test_a_loaded_tensor_is_frozen_and_writing_to_it_leaves_the_file(path, counters):
    save_file({"w": np.tile(np.float32([1, 2]), 2**13)}, path)
    w = lt.load(path, device="cpu")["w"]
    x = lt.broadcast_to(lt.asarray(1.0, device="cpu"), (32, 2**14))
    for _ in range(3):
        assert np.asarray(x * (w * w * w))[0, :2].tolist() == [1, 8]
    assert counters("KeptHits")
    w += w
    assert w[:2].tolist() == [2, 4]
    assert load_file(path)["w"][:2].tolist() == [1, 2]


def test_offsets_past_4_gb_are_read(path):
    size = 2**32 + 8
    header = {"big": entry(0, size, "U8", [size]), "last": entry(size, size + 8)}
    path.write_bytes(raw(json.dumps(header).encode().ljust(248)))
    with path.open("r+b") as file:  # It is sparse.
        file.seek(size, os.SEEK_END)
        file.write(np.float32([1, 2]).tobytes())
    loaded = lt.load(path, device="cpu")
    assert (loaded["big"].shape, loaded["last"].tolist()) == ((size,), [1, 2])


EIGHT = bytes(8)
TWICE = b'{"a":%s,"a":%s}' % ((json.dumps(entry()).encode(),) * 2)
BAD_FILES = {
    "only 0 bytes": b"",
    "neither safetensors nor GGUF": b"PK\3\4" + bytes(range(1, 60)),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "past the limit of 64 MiB": struct.pack("<Q", 2**63) + b"{}",
    "truncated: the header has 100 bytes": struct.pack("<Q", 100) + b"{}",
    "truncated: 'a' ends at": raw({"a": entry()}, bytes(7)),
    "not a JSON object": raw([]),
    "not valid JSON.*duplicate": raw(TWICE, EIGHT),
    "not valid JSON.*0xff": raw(b'{"\xff":1}'),
    "not valid JSON.*NUL": raw({"a\0b": entry()}, EIGHT),
    "not valid JSON.*too big": raw({"a": entry(0, 2**64)}),
    "'a' needs a \"dtype\"": raw({"a": entry(dtype="F32\0")}, EIGHT),
    "'a' needs \"shape\"": raw({"a": entry(shape=[2.0])}, EIGHT),
    "'a' needs \"data_offsets\"": raw({"a": entry(-8, 0)}, EIGHT),
    "no start and end": raw({"a": entry(8, 0)}, EIGHT),
    r"8 bytes, which do not make F32 \[3\]": raw({"a": entry(shape=[3])}, EIGHT),
    r"limit of 2\^56": raw({"a": entry(0, 0, shape=[2**32, 2**32])}),
    "rank 17": raw({"a": entry(0, 4, shape=[1] * 17)}, bytes(4)),
    "'b' overlaps that of 'a'": raw({"a": entry(), "b": entry(4, 12)}, bytes(12)),
    "4 bytes before 'a'": raw({"a": entry(4, 12)}, bytes(12)),
    "the last 1 bytes": raw({"a": entry()}, bytes(9)),
    "__metadata__ is not an object": raw({"__metadata__": []}),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_with_its_path_and_the_cause(path, message):
    path.write_bytes(BAD_FILES[message])
    with pytest.raises(ValueError, match=f"^lt_file_open: '.*{path.name}': .*{message}"):
        lt.load(path)


def test_a_dtype_that_we_lack_is_refused_by_name(path):
    path.write_bytes(raw({"__metadata__": {"k": "v"}, "a": entry(0, 2, "F8_E4M3")}, bytes(2)))
    with pytest.raises(NotImplementedError, match="'a' has the type F8_E4M3"):
        lt.load(path)
    assert lt.load_metadata(path) == {"k": "v"}


def test_errors_of_the_system_are_os_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing': cannot open it"):
        lt.load(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match="cannot open its folder"):
        lt.save(tmp_path / "missing" / "a", {})
    with pytest.raises(IsADirectoryError):
        lt.save(tmp_path, {})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (lambda: [{"a": np.complex128([1])}], TypeError, "'a' is complex128"),
        (lambda: [{"a": lt.quantize(lt.ones((1, 32)))}], TypeError, "'a' is quantised"),
        (lambda: [{"a": {"b": 1}}], TypeError, "'a': cannot make a tensor from 'dict'"),
        (lambda: [[1.0]], TypeError, "a dict of tensors"),
        (lambda: [{1: 1.0}], TypeError, "names must be strings"),
        (lambda: [{"a\0": 1.0}], ValueError, "null character"),
        (lambda: [{"__metadata__": 1.0}], ValueError, "belongs to the format"),
        (lambda: [{}, {"step": 1}], TypeError, "must be strings, not 'int'"),
        (lambda: [{"a": lt.take(lt.ones(2), lt.asarray([2]))}], IndexError, "out of range"),
    ],
)
def test_a_save_that_fails_leaves_the_old_file(path, arguments, error, message):
    path.write_bytes(b"old")
    with pytest.raises(error, match=message):
        lt.save(path, *arguments())
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]
