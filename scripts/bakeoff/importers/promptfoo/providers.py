"""From promptfoo's providers to lanes that send the same requests."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from bakeoff.config.lane import SECRET_NAME, Spec
from bakeoff.config.options import Json
from bakeoff.config.providers import PROVIDERS, preset_name
from bakeoff.config.templates import texts_in
from bakeoff.importers.names import Names
from bakeoff.importers.promptfoo.source import ENV_VARIABLE, NoCounterpart, Source, as_list, is_code, is_file

DEFAULT_GRADER = "openai:gpt-5.5-2026-04-23"  # promptfoo's, where there is an OpenAI key

_PRESETS = {"togetherai": "together", "alicloud": "alibaba", "aliyun": "alibaba", "azureopenai": "azure"}
_OWN_API = ("gemini", "ollama")  # promptfoo speaks their native formats, and sets no defaults
_NOT_CHAT = re.compile(
    "completion|embeddings?|assistant|image|video|moderation|realtime|transcription|tts|speech|agents|chatkit|live"
    "|codex.*|claude-code|claude-agent-sdk|text-generation|text-classification|feature-extraction"
)
_REASONING = re.compile(r"(?:^|/)(?:ft:)?(?:o[134]|gpt-5)")
_THINKS = re.compile(r"\br1\b|reasoner|think|qwq|qwen3|gpt-oss|magistral|glm|grok-3-mini", re.IGNORECASE)
_NO_SAMPLING = re.compile(r"claude-(?:opus-4-[7-9]|[a-z]+-[5-9])(?!\d)")
_LANE_KEYS = {
    "temperature": "temperature",
    "response_format": "response_format",
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "max_tokens"),
    **dict.fromkeys(("maxOutputTokens", "num_predict"), "max_tokens"),
    **dict.fromkeys(("reasoning_effort", "effort"), "effort"),
}
_BODY_KEYS = {"topP": "top_p", "stopSequences": "stop"} | {
    key: key
    for key in (
        *("top_p", "top_k", "seed", "stop", "stop_sequences", "presence_penalty", "frequency_penalty", "thinking"),
        *("reasoning", "verbosity", "service_tier", "user", "metadata", "store", "prompt_cache_key", "instructions"),
        *("prompt_cache_retention", "parallel_tool_calls", "tools", "tool_choice", "provider", "transforms"),
    )
}
_ROUTE_KEYS = ("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "headers", "organization", "model")
_OTHER_KEYS = ("passthrough", "extra_body", "omitDefaults", "showThinking", "stream", "cost", "inputCost", "outputCost")
_HOST_VARIABLES = {"openai": ["OPENAI_API_HOST"], "mistral": ["MISTRAL_API_HOST"]}
_URL_VARIABLES = {
    "openai": ["OPENAI_API_BASE_URL", "OPENAI_BASE_URL"],
    "mistral": ["MISTRAL_API_BASE_URL"],
    "x-ai": ["XAI_API_BASE_URL"],
    "fireworks": ["FIREWORKS_API_BASE_URL"],
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Provider:
    """A provider as it was written."""

    id: str
    label: str | None
    entry: dict[str, Json]

    @property
    def place(self) -> str:
        return f"provider {self.label or self.id}"


def read_providers(written: Json, source: Source) -> Iterator[Provider]:
    for entry in as_list(written):
        if is_file(entry) and not is_code(entry):
            for path in source.files(entry):
                yield from (_provider(one, source) for one in as_list(source.data(path)))
        else:
            yield _provider(entry, source)


def _provider(entry: Json, source: Source) -> Provider:
    if isinstance(entry, str):
        return Provider(entry, None, {})
    entry = source.mapping(entry, "a provider")
    if "id" not in entry and len(entry) == 1:  # {id: its options}
        ((name, options),) = entry.items()
        entry = source.mapping(options, f"the provider {name}")
        return Provider(name, entry.get("label", entry.get("id")), entry)
    if not isinstance(entry.get("id"), str):
        raise source.error("a provider needs an id, such as openai:gpt-4.1")
    return Provider(entry["id"], entry.get("label") and str(entry["label"]), entry)


def import_lanes(source: Source, overrides: Mapping[str, Json]) -> dict[str, Spec]:
    """`overrides` are settings that every request has."""
    names, lanes = Names("lane"), dict[str, Spec]()
    for provider in read_providers(source.config.get("providers", source.config.get("targets")), source):
        try:
            lane = lane_of(provider, source, overrides)
        except NoCounterpart as why:
            source.notes.add(provider.place, f"left out, since {why}.")
            continue
        if lane in lanes.values():
            source.notes.add(provider.place, "it repeats another, and is left out.")
        else:
            lanes[names.take(provider.label or lane["model"])] = lane
            if _shows_thinking(provider, lane):
                source.notes.add(provider.place, "promptfoo checks its reasoning with its answer. bakeoff does not.")
    return lanes


def _shows_thinking(provider: Provider, lane: Spec) -> bool:
    asks = bool(lane.get("extra_body", {}).keys() & {"thinking", "reasoning"})
    is_shown = (provider.entry.get("config") or {}).get("showThinking", True)
    return bool(is_shown and (asks or _THINKS.search(lane["model"])))


def lane_of(provider: Provider, source: Source, overrides: Mapping[str, Json]) -> Spec:
    """Raises NoCounterpart."""
    config = source.mapping(provider.entry.get("config"), f"{provider.place}: config") | dict(overrides)
    preset, kind, model = _parts(source.with_env(provider.id), config)
    if "transform" in provider.entry:
        raise NoCounterpart("its `transform` would change its answers before they are checked")
    for key in config.keys() & {"functionToolCallbacks", "mcp"}:
        raise NoCounterpart(f"its `{key}` runs tools, which a case's `tool_results` or `mcp` does here")
    if "prompts" in provider.entry:
        source.notes.add(provider.place, "`prompts` is left out: every lane gets every prompt.")
    for key in sorted(provider.entry.keys() - {"id", "label", "config", "env", "prompts"}):
        source.notes.add(provider.place, f"`{key}` is left out.")
    lane: Spec = {"model": model} | _route(provider, preset, config, source)
    if kind == "responses":
        lane["wire"] = "responses"
    for key in sorted(config.keys() & _never_sent(preset, kind, model)):
        source.notes.add(provider.place, f"`{key}` is left out, since promptfoo does not send it to this model.")
        del config[key]
    settings = settings_of(config, provider.place, source)
    return lane | _as_promptfoo_sends(settings, config, preset, lane) | _price(config)


def _parts(provider_id: str, config: Mapping[str, Json]) -> tuple[str, str, str]:
    """The preset, the kind of API and the model."""
    prefix, _, rest = provider_id.partition(":")
    preset = preset_name(_PRESETS.get(prefix, prefix))
    kind, _, model = rest.partition(":")
    if preset not in PROVIDERS:
        raise NoCounterpart("bakeoff has no preset for it. A `command` lane can run any program")
    if preset in ("bedrock", "vertex"):
        raise NoCounterpart("its lane needs your own address. `bakeoff docs lanes` shows how to add it")
    if _NOT_CHAT.fullmatch(kind) and (preset, kind) != ("ollama", "completion"):
        raise NoCounterpart(f"`{kind}` is no chat API")
    if kind not in ("chat", "messages", "responses", "completion"):
        kind, model = "chat", rest
    if not (model := model or str(config.get("model", ""))):
        raise NoCounterpart("it names no model")
    return preset, kind, model


def _never_sent(preset: str, kind: str, model: str) -> set[str]:
    if preset == "anthropic":
        return {"seed", "stop", "presence_penalty", "frequency_penalty", "response_format", "reasoning_effort"}
    if preset != "openai" or kind != "chat":
        return set()
    unsent = {"top_k", "thinking", "stop_sequences", "provider", "effort", "max_output_tokens", "instructions"}
    if _REASONING.search(model):
        return unsent | {"temperature", "max_tokens"}
    return unsent | {"max_completion_tokens", *["reasoning_effort"] * ("gpt-oss" not in model)}


def _route(provider: Provider, preset: str, config: Mapping[str, Json], source: Source) -> Spec:
    own_env = source.mapping(provider.entry.get("env"), f"{provider.place}: env")
    url = _base_url(preset, config, own_env, source)
    route: Spec = {"provider": preset}
    if url and url.rstrip("/") != PROVIDERS[preset].base_url:
        # Any server may speak these two formats, and then the preset's prices and habits do not hold.
        route = {"wire": "anthropic"} if preset == "anthropic" else {} if preset == "openai" else route
        route["base_url"] = url
    if preset in _OWN_API:
        source.notes.add(provider.place, "its requests go through the provider's OpenAI-compatible API.")
    key = _key_variable(provider, preset, config, route.get("base_url"), source)
    if key and ("base_url" in route or key != PROVIDERS[preset].api_key_env):
        route["api_key_env"] = key
    headers = source.mapping(config.get("headers"), f"{provider.place}: headers")
    headers |= {"OpenAI-Organization": config["organization"]} if "organization" in config else {}
    if headers:
        route["headers"] = {name: _header(name, str(value), provider, source) for name, value in headers.items()}
    return route


def _base_url(preset: str, config: Mapping[str, Json], own_env: Mapping[str, Json], source: Source) -> str | None:
    def setting(key: str, *variables: str) -> str | None:
        found = (source.variable(name, own_env) for name in variables)
        return source.with_env(str(config[key])) if key in config else next(filter(None, found), None)

    if preset in ("anthropic", "ollama"):
        root = setting("apiBaseUrl", f"{preset.upper()}_BASE_URL")
        return root and f"{root.rstrip('/')}/v1"
    if preset == "azure":
        host = setting("apiHost", "AZURE_API_HOST", "AZURE_OPENAI_API_HOST")
        root = setting("apiBaseUrl", "AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL") or host
        if not root:
            raise NoCounterpart("it has no apiHost")
        return f"{'https://' * ('://' not in root)}{root.rstrip('/')}/openai/v1"
    if preset == "gemini":
        host = setting("apiHost", "GOOGLE_API_HOST", "PALM_API_HOST")
        root = f"https://{host}" if host else setting("apiBaseUrl", "GOOGLE_API_BASE_URL")
        return root and f"{root.rstrip('/')}/v1beta/openai"
    if host := setting("apiHost", *_HOST_VARIABLES.get(preset, []) * ("apiBaseUrl" not in config)):
        return f"https://{host}/v1"
    return setting("apiBaseUrl", *_URL_VARIABLES.get(preset, []))


def _key_variable(
    provider: Provider, preset: str, config: Mapping[str, Json], url: str | None, source: Source
) -> str | None:
    usual = "AZURE_API_KEY" if preset == "azure" else PROVIDERS[preset].api_key_env
    if "apiKey" not in config:
        return str(config.get("apiKeyEnvar", "")) or (usual if config.get("apiKeyRequired", True) else None)
    if named := ENV_VARIABLE.fullmatch(str(config["apiKey"]).strip()):
        return named[1] or named[2]
    with suppress(ValueError):
        if url and urlsplit(url).hostname in _LOOPBACK:
            source.notes.add(provider.place, "its apiKey is not copied. If the server needs one, add `api_key_env`.")
            return None
    # The usual variable holds the key of the usual provider, which another server must not be sent.
    name = usual if usual and not url else _variable_for(provider, "API_KEY")
    source.notes.add(provider.place, f"its apiKey is not copied. Put it in the variable {name}.")
    return name


def _variable_for(provider: Provider, purpose: str) -> str:
    words = re.findall(r"[A-Za-z][A-Za-z0-9]{0,11}", f"{provider.label or provider.id} {purpose}")
    return "_".join(words[-5:]).upper()


def _header(name: str, value: str, provider: Provider, source: Source) -> str:
    def placeholder(match: re.Match[str]) -> str:
        """A lane's ${NAME} has no default, so one with a default is filled in now."""
        variable = match[1] or match[2]
        is_kept = match[3] is None or SECRET_NAME.search(f"{name} {variable}")
        return f"${{{variable}}}" if is_kept else source.with_env(match[0])

    if ENV_VARIABLE.search(value) or not SECRET_NAME.search(name):
        return ENV_VARIABLE.sub(placeholder, value)
    variable = _variable_for(provider, name)
    source.notes.add(provider.place, f"its header {name} is not copied. Put it in the variable {variable}.")
    return f"${{{variable}}}"


def is_setting(key: str) -> bool:
    """Among a test's options, where `provider` is the grader."""
    return key in (*_LANE_KEYS, *_BODY_KEYS, "passthrough") and key != "provider"


def settings_of(config: Mapping[str, Json], place: str, source: Source) -> Spec:
    """Those of a lane or a variant. Raises NoCounterpart."""
    for key in sorted(config.keys() - {*_LANE_KEYS, *_BODY_KEYS, *_ROUTE_KEYS, *_OTHER_KEYS}):
        source.notes.add(place, f"the setting `{key}` is left out. `extra_body` sends any field.")

    def value(key: str) -> Json:
        found = source.loaded(config[key])
        found = source.with_env(found) if isinstance(found, str) else found
        if any(re.search(r"\{\{ *\w", text) for text in texts_in(found)):
            raise NoCounterpart(f"its `{key}` differs from test to test")
        return found

    settings = {name: value(key) for key, name in _LANE_KEYS.items() if key in config}
    body = {name: value(key) for key, name in _BODY_KEYS.items() if key in config}
    for key in config.keys() & {"passthrough", "extra_body"}:
        body |= source.mapping(value(key), f"{place}: {key}")
    return settings | ({"extra_body": body} if body else {})


def _as_promptfoo_sends(settings: Spec, config: Mapping[str, Json], preset: str, lane: Spec) -> Spec:
    """With its defaults, and without what it holds back from a model that would refuse it."""
    if preset in _OWN_API:
        return settings
    defaults = {} if config.get("omitDefaults") else {"temperature": 0, "max_tokens": 1024}
    settings, body = defaults | settings, settings.get("extra_body", {})
    if preset == "anthropic":
        thinks = isinstance(body.get("thinking"), dict) and body["thinking"].get("type") != "disabled"
        if thinks and "max_tokens" not in config:
            settings["max_tokens"] = 2048
        if thinks or "top_p" in body or _NO_SAMPLING.search(lane["model"]):
            settings.pop("temperature", None)
    elif _REASONING.search(lane["model"]):
        settings.pop("temperature", None)
        if not config.keys() & {"max_completion_tokens", "max_output_tokens"}:
            settings.pop("max_tokens", None)
        elif "provider" not in lane and lane.get("wire") != "responses":
            settings["extra_body"] = body | {"max_completion_tokens": settings.pop("max_tokens")}
    return settings


def _price(config: Mapping[str, Json]) -> Spec:
    """promptfoo's is for one token."""
    per_token = {side: config.get(f"{side}Cost", config.get("cost")) for side in ("input", "output")}
    if not all(isinstance(price, int | float) for price in per_token.values()):
        return {}
    return {"price": {side: round(price * 1_000_000, 9) for side, price in per_token.items()}}
