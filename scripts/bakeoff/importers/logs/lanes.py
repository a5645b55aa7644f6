"""The lanes of an imported log: `current`, which is the logged model asked again, the candidates and the judge."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urljoin

from bakeoff.config.labs import lab_of
from bakeoff.config.model_names import same_model
from bakeoff.config.providers import PROVIDERS, preset_name
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions, Notes
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.names import Names
from bakeoff.importers.writing import TO_FILL_IN

Spec = dict[str, Any]

BASELINE = "current"

# As OpenTelemetry and LiteLLM write them.
_LOGGED_NAMES = {
    "gcp.gemini": "gemini", "gcp.gen_ai": "gemini", "mistral_ai": "mistral", "x_ai": "x-ai", "together_ai": "together",
    "fireworks_ai": "fireworks", "ollama_chat": "ollama", "hosted_vllm": "vllm",
}  # fmt: skip


def named_route(options: ImportOptions) -> Spec:
    """Where the command line sends the candidates and the judge. Empty if it does not say."""
    if options.provider and not options.base_url and not _preset(options.provider):
        if preset_name(options.provider) in PROVIDERS:
            raise UserError(f"--provider: {options.provider} needs your own address there. Add --base-url.")
        raise UserError(
            f'--provider: there is no "{options.provider}"{suggestion(options.provider, PROVIDERS)}. '
            f"Name one of {', '.join(PROVIDERS)}, or give its address in --base-url."
        )
    if options.base_url and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", options.base_url):
        raise UserError("--base-url must be an address with no password in it, such as http://localhost:8000/v1.")
    return {key: value for key, value in (("provider", options.provider), ("base_url", options.base_url)) if value}


def lane_settings(options: ImportOptions, model: str, requests: Sequence[LoggedRequest], notes: Notes) -> Spec:
    """The keys `lanes` and `judge` of the config."""
    named = named_route(options)
    logged = _logged_route(model, requests, notes)
    route = logged or named or _maker_of(model)
    current = {"model": model or TO_FILL_IN, **route}
    if not logged:
        if route.get("provider") == "openrouter" and "/" not in model and (lab := lab_of(model)):
            current["model"] = f"{lab}/{model}"
        where = route.get("base_url") or route["provider"]
        asked = f"It is asked at {where}; change that if production asks elsewhere."
        notes.add(BASELINE, f"the log names no provider that has a preset. {asked * (where != TO_FILL_IN)}")
    wire = _most_frequent(request.wire for request in requests)
    if (wire == "responses" and route.get("provider") == "openai") or (wire != "openai" and "base_url" in logged):
        current["wire"] = wire
    served = _most_frequent(request.served_model for request in requests if request.served_model)
    if served and not same_model(model, served):
        current["accept_models"] = [served]
        notes.add(BASELINE, f"the log shows {served} answering for {model}, so that name is accepted.")
    own = json.loads(_most_frequent(json.dumps(request.own_settings, sort_keys=True) for request in requests))
    if own:
        current["extra_body"] = own
        notes.add(", ".join(own), f"only {BASELINE} is sent this, as most requests had it. Other models lack it.")
    names = Names("candidate")
    names.take(BASELINE)
    others = named or route
    lanes = {
        names.take(name.rpartition("/")[2]): {"model": name, **others} for name in dict.fromkeys(options.candidate)
    }
    judge = {"judge": {"model": options.judge, **others}} if options.judge else {}
    return {"lanes": {BASELINE: current} | (lanes or {"candidate": {"model": TO_FILL_IN, **others}})} | judge


def _most_frequent(values: Iterable[str]) -> str:
    return next((value for value, _ in Counter(values).most_common(1)), "")


def _maker_of(model: str) -> Spec:
    lab = _preset(lab_of(model) or "")
    return {"provider": lab or TO_FILL_IN}


def _preset(logged: str) -> str | None:
    """The preset of that name, if it has an address of its own."""
    name = preset_name(_LOGGED_NAMES.get(logged.lower(), logged))
    return name if name in PROVIDERS and PROVIDERS[name].base_url else None


def _logged_route(model: str, requests: Sequence[LoggedRequest], notes: Notes) -> Spec:
    """A log's word on an address never decides where a key goes: that is to a preset's own address, or nowhere."""
    provider = _preset(_most_frequent(request.provider for request in requests if request.provider))
    root = _root(_most_frequent(request.address for request in requests if request.address))
    service = next((name for name, preset in PROVIDERS.items() if preset.is_at(root)), None)
    if service and PROVIDERS[service].base_url:
        return {"provider": service}
    if service:  # each customer has an address of their own there
        provider, root = None, urljoin(root, "/openai/v1")
    # Tracing names the client, and OpenAI's and Anthropic's are used for the servers of many others.
    only_the_client = provider in ("openai", "anthropic") and lab_of(model) != provider
    if provider and not (root and (only_the_client or not PROVIDERS[provider].api_key_env)):
        if root:
            notes.add(BASELINE, f"production reached {provider} through {root}. Add that as base_url to do the same.")
        return {"provider": provider}
    if root:
        notes.add(BASELINE, f"it is asked at {root}, as in the log. If that needs a key, name it in api_key_env.")
    return {key: value for key, value in (("provider", service), ("base_url", root)) if value}


def _root(address: str) -> str:
    """An API's root, with no password and no query. Empty for what is no address."""
    found = re.match(r"(https?://)(?:[^/?#]*@)?([\w.:-]+|\[[\da-f:]+\][:\d]*)(/[^?#\s]*)?(?:[?#]|$)", address)
    if not found:
        return ""
    path = re.sub(r"(/chat/completions|/messages|/responses)?/*$", "", found[3] or "", count=1)
    return f"{found[1]}{found[2]}{path or '/v1'}"
