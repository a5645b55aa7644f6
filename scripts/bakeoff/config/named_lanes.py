"""From a model's name on a command line to its lane, as a config would hold it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bakeoff.config.lane import Spec, lane_class
from bakeoff.config.plugins import HARNESSES
from bakeoff.config.providers import PROVIDERS
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError

_HARNESSES = {name: name for name in HARNESSES.names()} | {"manual": "recorded"}
FORMS = "a lane of the config, provider/model (openrouter/openai/gpt-5.2) or harness:model (local:weights.gguf)"


@dataclass(frozen=True)
class CustomHost:
    """Where the models that are not lanes of the config are asked, in place of a provider."""

    base_url: str | None = None
    api_key_env: str | None = None


def names_in(written: list[str], option: str) -> list[str]:
    names = [name.strip() for words in written for name in words.split(",") if name.strip()]
    if twice := next((name for n, name in enumerate(names) if name in names[:n]), None):
        raise UserError(f'{option}: "{twice}" is named twice. To see a lane vary, use --repeats.')
    return names


def lane_spec(name: str, config: Mapping[str, Any], server: CustomHost, option: str) -> Spec:
    lanes = config.get("lanes", {})
    if name in lanes:
        return dict(lanes[name])
    prefix, colon, rest = name.partition(":")
    if colon and prefix.lower() == "command":
        raise UserError(f'{option}: "{name}": a command needs its words. Write the lane in a config, and name it here.')
    harness, model = (_HARNESSES[prefix.lower()], rest) if colon and prefix.lower() in _HARNESSES else ("api", name)
    provider, slash, rest = model.partition("/")
    spec: Spec = {"model": model} | ({} if harness == "api" else {"harness": harness})
    if lane_class(harness).billed:
        if server.base_url:
            spec["base_url"] = server.base_url
        elif slash and provider.lower() in PROVIDERS:
            spec |= {"model": rest, "provider": provider.lower()}
        elif harness == "api":
            close = suggestion(provider, PROVIDERS) if slash else suggestion(name, lanes)
            raise UserError(
                f'{option}: "{name}"{close} is not {FORMS}. The providers are {", ".join(PROVIDERS)}; '
                "for another server, give --base-url."
            )
        if server.api_key_env:
            spec["api_key_env"] = server.api_key_env
    if not spec["model"].strip():
        raise UserError(f'{option}: "{name}" names no model')
    return spec
