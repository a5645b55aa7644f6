import json

import gguf
import numpy as np
import pytest

from bakeoff.errors import UserError
from support.hub import safetensors, tiny_repository, tiny_tensors


def test_the_weights_keep_their_values_and_attention_rows_are_interleaved(tiny):
    source = tiny_tensors()
    written = {t.name: gguf.quants.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(tiny).tensors}
    assert len(written) == len(source)
    head = [row for pair in zip(range(16), range(16, 32), strict=True) for row in pair]
    for name, values in {
        "blk.0.attn_v": source["model.layers.0.self_attn.v_proj.weight"],
        "blk.0.attn_k": source["model.layers.0.self_attn.k_proj.weight"][head],
        "blk.0.attn_q": source["model.layers.0.self_attn.q_proj.weight"][head + [32 + row for row in head]],
    }.items():
        np.testing.assert_allclose(written[f"{name}.weight"], values, atol=1e-3)


@pytest.mark.parametrize("dtype", ["BF16", "F16"])
def test_every_float_type_gives_the_same_file(converted, tiny, dtype):
    assert converted(tiny_repository(dtype=dtype), "other.gguf").read_bytes() == tiny.read_bytes()


def test_shards_give_the_same_file_as_one_piece(converted, tiny):
    files, tensors = tiny_repository(), tiny_tensors()
    del files["model.safetensors"]
    shard_of = {name: f"model-0000{1 + n % 2}-of-00002.safetensors" for n, name in enumerate(tensors)}
    files["model.safetensors.index.json"] = json.dumps({"weight_map": shard_of}).encode()
    for shard in set(shard_of.values()):
        files[shard] = safetensors({name: tensors[name] for name in tensors if shard_of[name] == shard})
    assert converted(files, "other.gguf").read_bytes() == tiny.read_bytes()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (tiny_repository(config={"model_type": "qwen2"}), "architecture is qwen2, not llama"),
        (tiny_repository(config={"model_type": "granitemoehybrid", "layer_types": ["mamba"]}), "Mamba layers"),
        (tiny_repository(config={"rope_scaling": {"rope_type": "llama3"}}), "sets rope_scaling"),
        (tiny_repository(config={"rope_parameters": {"rope_type": "yarn"}}), "sets rope_type"),
        (tiny_repository(config={"head_dim": 16}), "sets head_dim"),
        (tiny_repository(tokenizer={"pre_tokenizer": {"type": "Metaspace"}}), "its tokenizer"),
        (tiny_repository(tokenizer={"post_processor": {"type": "TemplateProcessing"}}), "its tokenizer"),
        (tiny_repository() | {"tokenizer_config.json": b"{}"}, "no chat template"),
        (tiny_repository() | {"config.json": b'{"model_type": "llama"}'}, "'hidden_size' is missing"),
        ({"README.md": b""}, "it has no config.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_not_convert_faithfully_is_refused_before_the_weights_are_downloaded(converted, files, reason):
    with pytest.raises(UserError, match=f"lab/tiny .*{reason}.*-GGUF"):
        converted(files)
    assert "model.safetensors" not in converted.fetched


@pytest.mark.parametrize(
    "weights",
    [b"version https://git-lfs", safetensors(tiny_tensors())[:-100], safetensors(tiny_tensors(), "F8_E4M3")],
    ids=["pointer", "cut short", "eight bits"],
)
def test_unusable_weights_leave_no_half_written_file(converted, tmp_path, weights):
    with pytest.raises(UserError, match="cannot convert"):
        converted(tiny_repository() | {"model.safetensors": weights})
    assert not list(tmp_path.glob("tiny.*"))
