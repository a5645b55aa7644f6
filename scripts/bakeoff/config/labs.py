"""Who made a model, as far as its name tells, and what models and their makers are called in an answer."""

import re
from functools import lru_cache
from typing import NamedTuple


class Family(NamedTuple):
    """A family of models, and the lab that makes it."""

    models: str  # names, joined by |
    makers: str
    lab: str | None = None
    id_start: str = "(?!)"  # a pattern for how its model ids begin


FAMILIES = (
    Family("ChatGPT|GPT|Codex", "OpenAI", "openai", r"gpt-|chatgpt|o\d|codex"),
    Family("Claude|Sonnet|Opus|Haiku", "Anthropic", "anthropic", "claude"),
    Family("Gemini|Gemma|Bard", "Google|DeepMind", "google", "gemini|gemma"),
    Family("DeepSeek", "DeepSeek|深度求索", "deepseek", "deepseek"),
    Family("Qwen|QwQ|Tongyi|Qianwen|通义千问", "Alibaba|阿里云|阿里巴巴", "qwen", "qwen|qwq"),
    Family("Kimi", "Moonshot|MoonshotAI|月之暗面", "moonshotai", "kimi"),
    Family("GLM|ChatGLM", "Zhipu|ZhipuAI|Z.ai|智谱", "z-ai", "glm"),
    Family("Llama", "Meta", "meta-llama", "llama"),
    Family(
        "Mistral|Mixtral|Codestral|Devstral|Ministral",
        "Mistral|MistralAI",
        "mistralai",
        "mistral|mixtral|codestral|devstral|ministral",
    ),
    Family("Grok", "xAI", "x-ai", "grok"),
    Family("SmolLM", "HuggingFace|Hugging Face|HuggingFaceTB"),
    Family("Phi|Copilot", "Microsoft"),
    Family("MiniMax", "MiniMax"),
    Family("Cohere", "Cohere"),
    Family("Nemotron", "NVIDIA"),
    Family("OpenCode", "OpenCode"),
)
MODEL_NAMES = tuple(name for family in FAMILIES for name in family.models.split("|"))
MAKER_NAMES = tuple(name for family in FAMILIES for name in family.makers.split("|"))
_ALSO_WORDS = frozenset(
    {"bard", "cohere", "copilot", "google", "grok", "haiku", "llama", "meta", "minimax", "mistral", "moonshot"}
    | {"opus", "phi", "sonnet"}
)


def name_pattern(name: str) -> str:
    """In any letter case, except that an ordinary word is a name only with its capital."""
    return f"(?-i:{name[0]})(?i:{name[1:]})" if name.casefold() in _ALSO_WORDS else f"(?i:{re.escape(name)})"


@lru_cache(maxsize=1024)
def lab_of(model: str) -> str | None:
    """A lane's own `lab` always wins over this."""
    owner, _, name = model.lower().lstrip("~").rpartition("/")
    lab = next((family.lab for family in FAMILIES if re.match(family.id_start, name)), None)
    return lab or (owner if owner and not name.endswith(".gguf") else None)
