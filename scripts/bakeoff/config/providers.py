"""What is known about each provider's API."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from bakeoff.config.clouds import CLOUDS
from bakeoff.config.labs import lab_of

if TYPE_CHECKING:
    from bakeoff.config.lane import Lane


@dataclass(frozen=True, eq=False)
class Provider:
    """A preset: a provider's address and key, its price list, and where it departs from its wire format."""

    base_url: str | None  # null where each customer has their own
    api_key_env: str | None = None
    price_list: str | None = None  # its id in genai-prices
    wire: Literal["openai", "anthropic"] = "openai"
    hosts: str = "(?!)"  # a pattern for its other host names
    sends_bill: bool = False
    token_limit_field: str = "max_tokens"
    own_fields: Mapping[str, str | None] = field(default_factory=dict)  # by OpenAI's name; null for one it refuses
    reads_thinking_effort: bool = False
    # What a lane's `model` is there: a name that the reply repeats, the user's own, or an id with a :host after it.
    echoes_model: bool = False
    has_deployments: bool = False
    has_host_suffix: bool = False
    takes_schemas: bool = True  # for a reply, on the chat wire
    takes_parts: bool = False  # several texts in any role's message, and a speaker's name
    takes_cache_marks: bool = False  # Anthropic's `cache_control`, for other makers' models too
    takes_pdf: bool = True
    text_only: str = "(?!)"  # a pattern for the models that take no images

    def is_at(self, base_url: str | None) -> bool:
        """Whether this address is the hosted service itself."""
        host = urlsplit(base_url or "").hostname or ""
        usual = urlsplit(self.base_url).hostname if self.base_url and self.api_key_env else None
        return host == usual or bool(re.fullmatch(self.hosts, host))


# These fill in a lane's key and wire beside a base_url of its own too.
FULL_PRESETS = {
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openrouter",
        sends_bill=True,
        takes_parts=True,
        takes_cache_marks=True,
    ),
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "openai",
        token_limit_field="max_completion_tokens",
        takes_parts=True,
    ),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic", wire="anthropic"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "google",
        own_fields=dict.fromkeys(["store", "seed", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs"]),
        takes_parts=True,
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "deepseek",
        takes_schemas=False,
        takes_pdf=False,
        text_only="deepseek-(v3|v4-pro)",
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", echoes_model=True, takes_pdf=False),
    "vllm": Provider("http://127.0.0.1:8000/v1", takes_parts=True, takes_pdf=False),
    "llama.cpp": Provider("http://127.0.0.1:8080/v1", takes_pdf=False),
}
# Beside a base_url, these names stay as they are written and bring no key: evidence is stored under such labels.
PROVIDERS = FULL_PRESETS | {
    "alibaba": Provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", takes_cache_marks=True
    ),
    "azure": Provider(None, None, "azure", hosts=CLOUDS["azure"].hosts, has_deployments=True, takes_parts=True),
    "bedrock": Provider(None, None, "aws", hosts=CLOUDS["bedrock"].hosts, takes_parts=True),
    "cerebras": Provider("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", "cerebras"),
    "crusoe": Provider("https://api.inference.crusoecloud.com/v1", "CRUSOE_API_KEY"),
    "fireworks": Provider("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY", "fireworks"),
    "groq": Provider(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "groq",
        own_fields=dict.fromkeys(["logprobs", "top_logprobs", "logit_bias"]),
    ),
    "huggingface": Provider("https://router.huggingface.co/v1", "HF_TOKEN", has_host_suffix=True),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        "mistral",
        own_fields={"seed": "random_seed", **dict.fromkeys(["stream_options", "user", "store", "logit_bias"])},
    ),
    "moonshot": Provider("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "moonshotai", reads_thinking_effort=True),
    "ollama-cloud": Provider("https://ollama.com/v1", "OLLAMA_API_KEY"),
    "perplexity": Provider("https://api.perplexity.ai", "PERPLEXITY_API_KEY", "perplexity", sends_bill=True),
    "together": Provider("https://api.together.xyz/v1", "TOGETHER_API_KEY", "together", hosts=r"api\.together\.ai"),
    "vertex": Provider(None, None, "google", hosts=CLOUDS["vertex"].hosts, takes_parts=True),
    "x-ai": Provider("https://api.x.ai/v1", "XAI_API_KEY", "x-ai", sends_bill=True),
    "zai": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "zai"),
}
_SPELLINGS = {
    **dict.fromkeys(["llamacpp", "llama-cpp", "llama_cpp"], "llama.cpp"),
    **dict.fromkeys(["xai", "x.ai", "grok"], "x-ai"),
    **dict.fromkeys(["z-ai", "z.ai"], "zai"),
    **{"foundry": "azure", "aws": "bedrock", "vertex-ai": "vertex", "vertex_ai": "vertex"},
    **{"google": "gemini", "moonshotai": "moonshot", "dashscope": "alibaba", "mistralai": "mistral"},
}


def preset_name(written: str) -> str:
    """The name of the preset that is meant, or else what was written."""
    name = _SPELLINGS.get(written.lower(), written.lower())
    return name if name in PROVIDERS else written


def preset_of(lane: "Lane") -> Provider | None:
    """That of the service at the lane's address, whatever the lane calls it, or else the one that it names."""
    return PROVIDERS.get(_service_at(lane.base_url) or preset_name(lane.provider or ""))


def is_hosted(lane: "Lane") -> bool:
    """Whether someone may charge for its calls: it is not a server of one's own, such as Ollama."""
    preset = preset_of(lane)
    return lane.billed and not (preset and preset.api_key_env is None and preset.price_list is None)


@lru_cache(maxsize=256)
def _service_at(base_url: str | None) -> str | None:
    return next((name for name, preset in PROVIDERS.items() if preset.is_at(base_url)), None)


def takes_schemas(lane: "Lane") -> bool:
    return lane.wire != "openai" or (preset := preset_of(lane)) is None or preset.takes_schemas


def token_limit_field(lane: "Lane") -> str:
    """On the chat wire. At Azure, OpenAI's reasoning models refuse `max_tokens`, and other makers' the newer name."""
    if (preset := preset_of(lane)) is None:
        return "max_tokens"
    reasons = lab_of(lane.model) == "openai" and not lane.model.lower().startswith(("gpt-3", "gpt-4", "gpt-oss"))
    return "max_completion_tokens" if preset.has_deployments and reasons else preset.token_limit_field
