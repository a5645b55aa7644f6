"""What is known about each provider's API."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Provider:
    base_url: str
    api_key_env: str | None = None
    wire: Literal["openai", "anthropic"] = "openai"
    price_list: str | None = None  # its id in genai-prices; none for a server of one's own
    token_limit_field: str = "max_tokens"
    echoes_model: bool = False
    takes_pdf: bool = True
    takes_images: bool = True


PROVIDERS = {
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", price_list="openrouter"),
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", price_list="openai", token_limit_field="max_completion_tokens"
    ),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic", price_list="anthropic"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", price_list="google"
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", price_list="deepseek", takes_pdf=False, takes_images=False
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", echoes_model=True, takes_pdf=False),
    "vllm": Provider("http://127.0.0.1:8000/v1", takes_pdf=False),
    "llama.cpp": Provider("http://127.0.0.1:8080/v1", takes_pdf=False),
}
