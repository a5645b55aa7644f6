"""Turning a safetensors model of the llama architecture, or of Granite 4's dense one, into a GGUF file.

A model that is converted wrongly still answers, only worse, and would be blamed for it. So whatever is not known to
convert faithfully is refused, before its weights are downloaded.
"""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import gguf
import numpy as np

from bakeoff.config.options import Json
from bakeoff.errors import UserError
from bakeoff.harnesses.local.cache import Say
from bakeoff.harnesses.local.safetensors import Tensor, tensors_in

_TYPES = gguf.GGMLQuantizationType
_INDEX = "model.safetensors.index.json"
_UNSUPPORTED = ("quantization_config", "rope_scaling", "rope_interleaved", "attention_bias", "mlp_bias")
_ARCHITECTURES = {"llama": "llama", "granitemoehybrid": "granite"}  # llama.cpp's name, by config.json's
_GRANITE_FFN = {"input_linear": ("gate_proj", "up_proj"), "output_linear": ("down_proj",)}
_GPT4_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# How a tokenizer splits text before it merges bytes, by llama.cpp's name for that way.
_SPLITS: dict[str, list[dict[str, Json]]] = {
    "smollm": [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
    ],
    "dbrx": [
        {"type": "Split", "pattern": {"Regex": _GPT4_WORDS}, "behavior": "Removed", "invert": True},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
    ],
}


def convert(repository: str, files: Sequence[str], download: Callable[[str], Path], target: Path, say: Say) -> None:
    def fetch(name: str) -> Path:
        if name not in files:
            raise ValueError(f"it has no {name}")
        return download(name)

    def read(name: str) -> Json:
        return json.loads(fetch(name).read_bytes())

    draft = target.with_suffix(".draft")
    opened = ExitStack()
    try:
        config = read("config.json")
        if config.get("model_type") not in _ARCHITECTURES:
            raise ValueError(f"its architecture is {config.get('model_type')}, not llama or Granite 4")
        writer = opened.enter_context(closing(gguf.GGUFWriter(draft, _ARCHITECTURES[config["model_type"]])))
        writer.add_name(repository)
        _add_architecture(writer, config)
        tokenizer, settings = read("tokenizer.json"), read("tokenizer_config.json")
        _add_tokenizer(writer, config, tokenizer, settings)
        template = fetch("chat_template.jinja").read_text("utf-8") if "chat_template.jinja" in files else None
        if not (template := template or settings.get("chat_template")):
            raise ValueError("it has no chat template, so it is not a chat model")
        writer.add_chat_template(template)
        shards = sorted(set(read(_INDEX)["weight_map"].values())) if _INDEX in files else ["model.safetensors"]
        tensors = {name: tensor for shard in shards for name, tensor in tensors_in(fetch(shard)).items()}
        say("converting to GGUF (Q8_0)")
        _write(writer, config, tensors)
        writer.close()
        draft.replace(target)
    except (ValueError, KeyError) as error:
        reason = f"{error} is missing from its settings" if isinstance(error, KeyError) else error
        raise UserError(
            f"{repository} has no GGUF file, and bakeoff cannot convert it: {reason}. Set `model:` to a repository "
            "that has GGUF files (its name often ends in -GGUF) or to a GGUF file on this machine."
        ) from error
    finally:
        opened.close()
        draft.unlink(missing_ok=True)


def _add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    if writer.arch == "granite":
        _add_granite(writer, config)
    rope = config.get("rope_parameters") or config
    width, heads = config["hidden_size"], config["num_attention_heads"]
    usual = {"hidden_act": "silu", "head_dim": width // heads, "rope_type": "default"}
    unusual = [name for name, value in usual.items() if (rope.get(name) or config.get(name) or value) != value]
    if unusual := unusual + [name for name in _UNSUPPORTED if config.get(name)]:
        raise ValueError(f"its config.json sets {' and '.join(unusual)}")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(width)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(rope.get("rope_theta", 10_000))
    writer.add_rope_dimension_count(width // heads)
    writer.add_vocab_size(config["vocab_size"])


def _add_granite(writer: gguf.GGUFWriter, config: Json) -> None:
    """With attention in every layer and no experts, it is a llama with four scaling factors."""
    is_dense = set(config["layer_types"]) == {"attention"} and not config["num_local_experts"]
    if not is_dense or config["position_embedding_type"] != "rope":
        raise ValueError("it has Mamba layers or experts, or no rotary positions")
    if config["shared_intermediate_size"] != config["intermediate_size"]:
        raise ValueError("its config.json sets shared_intermediate_size")
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _split_name(tokenizer: Json) -> str | None:
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    for name, known in _SPLITS.items():
        if len(steps) == len(known) and all(a.items() <= b.items() for a, b in zip(known, steps, strict=True)):
            return name
    return None


def _add_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json, settings: Json) -> None:
    model, split = tokenizer["model"], _split_name(tokenizer)
    adds_tokens = (tokenizer.get("post_processor") or {}).get("type") not in (None, "ByteLevel")
    if model.get("type") != "BPE" or not split or adds_tokens or tokenizer.get("normalizer"):
        raise ValueError("its tokenizer is not of SmolLM's or Granite's kind of byte-level BPE")
    known = {number: (text, gguf.TokenType.NORMAL) for text, number in model["vocab"].items()}
    for added in tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        known[added["id"]] = (added["content"], kind)
    tokens = [known.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(split)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([int(kind) for _, kind in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]])
    writer.add_add_bos_token(False)
    numbers = {text: number for number, (text, _) in known.items()}
    for role, add in (("bos", writer.add_bos_token_id), ("eos", writer.add_eos_token_id)):
        # A chat model's tokenizer names the token that ends a turn; its config often still has the base model's.
        token = settings.get(f"{role}_token")
        number = numbers.get(token["content"] if isinstance(token, dict) else token, config.get(f"{role}_token_id"))
        if isinstance(number, int):
            add(number)


def _as_in_llama(source: str) -> list[str]:
    """The names of the tensors that one holds. Granite stacks two matrices of its feed-forward block."""
    layer, _, rest = source.partition(".shared_mlp.")
    return [f"{layer}.mlp.{part}.weight" for part in _GRANITE_FFN.get(rest.removesuffix(".weight"), ())] or [source]


def _write(writer: gguf.GGUFWriter, config: Json, tensors: dict[str, Tensor]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    plan = []
    for source, tensor in sorted(tensors.items()):
        if source.endswith("rotary_emb.inv_freq"):  # llama.cpp works these out itself
            continue
        kind = _TYPES.F32 if len(tensor.shape) == 1 else _TYPES.Q8_0
        block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        if tensor.shape[-1] % block:
            raise ValueError(f"the rows of {source} do not divide into blocks of {block}")
        parts = _as_in_llama(source)
        shape = (tensor.shape[0] // len(parts), *tensor.shape[1:])
        for n, part in enumerate(parts):
            if (name := names.get_name(part, try_suffixes=(".weight",))) is None:
                raise ValueError(f"its tensor {source} is no part of the llama architecture")
            size = math.prod(shape) // block * block_bytes
            writer.add_tensor_info(name, shape, np.dtype(np.float32), size, raw_dtype=kind)
            plan.append((name, tensor, slice(n * shape[0], (n + 1) * shape[0]), kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    heads = config["num_attention_heads"]
    rotated = {"attn_q": heads, "attn_k": config.get("num_key_value_heads") or heads}
    for name, tensor, rows, kind in plan:
        values = tensor.values()[rows]
        if count := rotated.get(name.split(".")[-2]):
            # The source pairs each row with the one half a head further on; llama.cpp pairs neighbours.
            values = values.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.write_tensor_data(gguf.quants.quantize(values, kind))
