"""Indices of safetensors shards, and folders."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import lazytensor as lt

INDEX = "model.safetensors.index.json"
SHARDS = {"one.safetensors": {"a": [1], "в": [2, 3]}, "два/two.safetensors": {"c": [4]}}
WEIGHT_MAP = {name: shard for shard, tensors in SHARDS.items() for name in tensors}
VALUES = {"a": [1], "в": [2, 3], "c": [4]}


def values(path):
    return {name: tensor.tolist() for name, tensor in lt.load(path).items()}


def write_index(folder, weight_map):
    index = {"metadata": {"total_size": 32}, "weight_map": weight_map}
    (folder / INDEX).write_text(json.dumps(index, indent=2))


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "model"
    (folder / "два").mkdir(parents=True)
    for shard, tensors in SHARDS.items():
        arrays = {name: np.array(items) for name, items in tensors.items()}
        save_file(arrays, folder / shard, {"format": "pt"})
    write_index(folder, WEIGHT_MAP)
    return folder


def test_an_index_or_its_folder_gives_all_the_shards(folder, monkeypatch):
    (folder / "pytorch_model.bin.index.json").write_text("{}")
    monkeypatch.chdir(folder)
    for path in folder, folder / INDEX, f"{folder}/", ".", INDEX:
        assert values(path) == VALUES
    assert lt.load_metadata(folder) == {"total_size": 32, "format": "pt"}


def test_an_index_from_a_windows_editor_is_read(folder):
    text = (folder / INDEX).read_text()
    (folder / INDEX).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert values(folder) == VALUES


def test_links_are_followed_as_in_the_hugging_face_cache(folder, tmp_path):
    for number, name in enumerate([INDEX, *SHARDS]):
        (folder / name).symlink_to((folder / name).rename(tmp_path / f"blob{number}"))
    assert values(folder) == VALUES


def test_the_index_decides_which_entries_there_are(folder):
    write_index(folder, {"в": "one.safetensors"})
    assert values(folder) == {"в": [2, 3]}


@pytest.mark.parametrize(
    "shard", ["../out.safetensors", "два/../../out.safetensors", "{}/out.safetensors", "", "a\0", 1]
)
def test_a_shard_must_be_named_inside_the_folder(folder, tmp_path, shard):
    save_file({"a": np.array([1])}, tmp_path / "out.safetensors")
    write_index(folder, {"a": shard if shard == 1 else shard.format(tmp_path)})
    with pytest.raises(ValueError, match=r"the shard of 'a' is not .* inside the index's folder"):
        lt.load(folder)


def test_an_error_names_the_shard(folder):
    write_index(folder, {"c": "one.safetensors"})
    with pytest.raises(ValueError, match=r"one\.safetensors': the index puts 'c' here"):
        lt.load(folder)
    write_index(folder, {"c": "three"})
    with pytest.raises(FileNotFoundError, match="three': cannot open it"):
        lt.load(folder)


def test_other_json_and_too_many_shards_are_refused(folder):
    write_index(folder, {str(i): str(i) for i in range(4097)})
    with pytest.raises(ValueError, match="4097 shards are past the limit of 4096"):
        lt.load(folder)
    (folder / "config.json").write_text('{"vocab_size": 1}')
    with pytest.raises(ValueError, match='no "weight_map"'):
        lt.load(folder / "config.json")


def test_a_folder_with_no_index_needs_exactly_one_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="cannot find an index"):
        lt.load(tmp_path)
    lt.save(tmp_path / "a.safetensors", VALUES)
    (tmp_path / "._a.safetensors").write_text("from macOS")
    assert values(tmp_path) == VALUES
    lt.save(tmp_path / "b.safetensors", VALUES)
    with pytest.raises(ValueError, match="2 files of weights and no index"):
        lt.load(tmp_path)


def test_saved_shards_open_in_the_package(tmp_path):
    sizes = {"a": 9, "b": 3, "c": 5, "d": 1, "e": 0}
    arrays = {name: np.arange(size, dtype=np.int8) for name, size in sizes.items()}
    lt.save(tmp_path / INDEX, arrays, {"format": "pt"}, shard_bytes=8)
    index = json.loads((tmp_path / INDEX).read_text())
    assert index["metadata"] == {"total_size": 18, "format": "pt"}
    shards = [f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 2, 3, 3)]
    assert index["weight_map"] == dict(zip(arrays, shards, strict=True))
    found = {name: load_file(tmp_path / shard)[name] for name, shard in index["weight_map"].items()}
    np.testing.assert_equal(found, arrays)


def test_saving_again_removes_only_its_own_old_shards(folder):
    others = listing(folder)
    lt.save(folder / INDEX, lt.load(folder), shard_bytes=1)
    lt.save(folder / INDEX, lt.load(folder), shard_bytes=1000)
    assert listing(folder) == sorted([*others, "model-00001-of-00001.safetensors"])
    lt.save(folder / INDEX, lt.load(folder), shard_bytes=1000)
    assert listing(folder) == sorted([*others, "model-2-00001-of-00001.safetensors"])
    assert values(folder) == VALUES


@pytest.mark.parametrize(
    ("name", "shard_bytes", "message"),
    [
        ("model.safetensors", 8, "must end in .safetensors.index.json"),
        (INDEX, None, "needs shard_bytes"),
        (INDEX, 0, "must be positive"),
        ("model.gguf", None, "GGUF cannot be written"),
    ],
)
def test_the_path_must_suit_what_is_written(tmp_path, name, shard_bytes, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        lt.save(tmp_path / name, VALUES, shard_bytes=shard_bytes)
    assert listing(tmp_path) == []


def test_saving_no_tensors_leaves_no_shard_that_the_index_does_not_name(tmp_path):
    for tensors in ({"a": lt.asarray([1])}, {}, {}):
        lt.save(tmp_path / INDEX, tensors, {"step": "1"}, shard_bytes=8)
    assert listing(tmp_path) == [INDEX]
    assert values(tmp_path) == {}
    assert lt.load_metadata(tmp_path)["step"] == "1"
