"""Noticing that Ollama cut a prompt to fit its context, which it does without a word."""

import re
from typing import Any

from bakeoff.store.records import Failure, Usage

_LEAST_CONTEXT = 1024
# What no tokenizer makes fewer than one token of: a word, three digits, or a few characters of an unspaced script.
_UNSPACED = "\u3040-\u9fff"
_PIECE = re.compile(rf"[{_UNSPACED}]{{1,4}}|[0-9]{{1,3}}|[^\s!-@\[-`{{-~{_UNSPACED}]+(?:'[a-z]+)?")


def cut_prompt(body: dict[str, Any], usage: Usage | None, details: dict[str, str]) -> Failure | None:
    """The error, if the server counted fewer tokens than the request can have had."""
    if usage is None or not is_from_ollama(details):
        return None
    # A chat template may leave out what the model itself said earlier.
    contents = [message.get("content") for message in body.get("messages", []) if message["role"] != "assistant"]
    parts = (part for content in contents for part in (content if isinstance(content, list) else [{"text": content}]))
    least = sum(len(_PIECE.findall(part.get("text") or "")) for part in parts) * 9 // 10
    if least <= max(usage.input_tokens, _LEAST_CONTEXT):
        return None
    return Failure(
        layer="setup",
        detail="prompt_cut",
        message=f"Ollama cut the prompt: it read {usage.input_tokens:,} tokens of at least {least:,}.",
        next_step="Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, and run again.",
    )


def is_from_ollama(details: dict[str, str]) -> bool:
    return details.get("system_fingerprint") == "fp_ollama"
