"""Who made a model, as far as its name tells. A lane's own `lab` always wins."""

import re

_FAMILIES = {
    r"gpt-|chatgpt|o\d|codex": "openai",
    r"claude": "anthropic",
    r"gemini|gemma": "google",
    r"deepseek": "deepseek",
    r"qwen|qwq": "qwen",
    r"kimi": "moonshotai",
    r"glm": "z-ai",
    r"llama": "meta-llama",
    r"mistral|mixtral|codestral|devstral|ministral": "mistralai",
    r"grok": "x-ai",
}


def lab_of(model: str) -> str | None:
    owner, _, name = model.lower().lstrip("~").rpartition("/")
    family = next((lab for pattern, lab in _FAMILIES.items() if re.match(pattern, name)), None)
    return family or (owner if owner and not name.endswith(".gguf") else None)
