"""Where production asked its model, as the keys of a lane."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from bakeoff.config.clouds import CLOUDS, cloud_at, is_claude
from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Spec
from bakeoff.config.providers import PROVIDERS, preset_name
from bakeoff.importers.base import Notes
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.writing import TO_FILL_IN

BASELINE = "the logged model"  # the place that notes name

# As OpenTelemetry, LiteLLM and LangChain write them.
_LOGGED_NAMES = {
    "gcp.gemini": "gemini", "gcp.gen_ai": "gemini", "google_genai": "gemini", "mistral_ai": "mistral", "x_ai": "x-ai",
    "together_ai": "together", "fireworks_ai": "fireworks", "ollama_chat": "ollama", "hosted_vllm": "vllm",
}  # fmt: skip
_LOGGED_CLOUDS = {"bedrock": r"bedrock|^aws$", "vertex": "vertex", "azure": r"azure|^az\.ai"}


def most_frequent(values: Iterable[str]) -> str:
    return next((value for value, _ in Counter(values).most_common(1)), "")


def hosted_preset(logged: str) -> str | None:
    """The preset of that name, if it has an address of its own."""
    name = preset_name(_LOGGED_NAMES.get(logged.lower(), logged))
    return name if name in PROVIDERS and PROVIDERS[name].base_url else None


def logged_route(model: str, named: str, address: str, notes: Notes) -> Spec:
    """A log's word on an address never decides where a key goes: that is to its provider's own hosts, or nowhere."""
    root = _root(address)
    if cloud := cloud_at(root) or (None if root else _cloud_named(named)):
        return _at_cloud(cloud, root, notes)
    if service := next((name for name, preset in PROVIDERS.items() if preset.is_at(root)), None):
        return {"provider": service}
    # Tracing names the client, and OpenAI's and Anthropic's are used for the servers of many others.
    provider = hosted_preset(named)
    only_the_client = provider in ("openai", "anthropic") and lab_of(model) != provider
    if provider and not (root and (only_the_client or not PROVIDERS[provider].api_key_env)):
        if root:
            notes.add(BASELINE, f"production reached {provider} through {root}. Add that as base_url to do the same.")
        return {"provider": provider}
    if root:
        notes.add(BASELINE, f"it may be asked again at {root}, as in the log. Name any key for that in api_key_env.")
    return {"base_url": root} if root else {}


def logged_wire(model: str, requests: Sequence[LoggedRequest], route: Spec) -> Spec:
    """The key `wire` of the logged model's lane on this route, where that would have another without it."""
    wire = most_frequent(request.wire for request in requests)
    if route.get("provider") in CLOUDS and is_claude(model):
        return {}
    is_logged = route.get("provider") in CLOUDS or any(request.address for request in requests)
    at_own_address = "base_url" in route and is_logged
    takes_responses = route.get("provider") in ("openai", "openrouter")
    return {"wire": wire} if (wire == "responses" and takes_responses) or (wire != "openai" and at_own_address) else {}


def _cloud_named(provider: str) -> str | None:
    return next((name for name, pattern in _LOGGED_CLOUDS.items() if re.search(pattern, provider.lower())), None)


def _at_cloud(name: str, root: str, notes: Notes) -> Spec:
    """The customer's address alone, below which each lane finds the API for its own model."""
    cloud, address = CLOUDS[name], urlsplit(root)
    if not cloud.api_key_env:
        notes.add(BASELINE, f"to let it be asked again, name the variable with your key for {name} in api_key_env.")
    if root and (found := re.match(cloud.root, address.path)):
        return {"provider": name, "base_url": f"https://{address.hostname}{found[0]}"}
    notes.add(BASELINE, f"production asks at {name}, and the log lacks your address there: {cloud.example}.")
    return {"provider": name, "base_url": re.sub(r"[A-Z]+", TO_FILL_IN, cloud.example)}


def _root(address: str) -> str:
    """An API's root, with no password and no query. Empty for what is no address."""
    found = re.match(r"(https?://)(?:[^/?#]*@)?([\w.:-]+|\[[\da-f:]+\][:\d]*)(/[^?#\s]*)?(?:[?#]|$)", address)
    if not found:
        return ""
    path = re.sub(r"(/chat/completions|/messages|/responses)?/*$", "", found[3] or "", count=1)
    return f"{found[1]}{found[2]}{path or '/v1'}"
