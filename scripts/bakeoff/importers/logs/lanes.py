"""The lanes of an imported log: the logged model, the candidates and the judge."""

import re
from collections.abc import Sequence

from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Spec
from bakeoff.config.model_names import same_model
from bakeoff.config.providers import PROVIDERS, preset_name
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions, Notes
from bakeoff.importers.logs.examples import Example
from bakeoff.importers.logs.route import BASELINE, hosted_preset, logged_route, logged_wire, most_frequent
from bakeoff.importers.names import Names
from bakeoff.importers.writing import TO_FILL_IN
from bakeoff.words import listed


def named_route(options: ImportOptions) -> Spec:
    """Where the command line sends the candidates and the judge. Empty if it does not say."""
    provider = options.provider if options.base_url else hosted_preset(options.provider or "")
    if options.provider and not provider:
        if preset_name(options.provider) in PROVIDERS:
            raise UserError(f"--provider: {options.provider} needs your own address there. Add --base-url.")
        raise UserError(
            f'--provider: there is no "{options.provider}"{suggestion(options.provider, PROVIDERS)}. '
            f"Name one of {', '.join(PROVIDERS)}, or give its address in --base-url."
        )
    if options.base_url and not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", options.base_url):
        raise UserError("--base-url must be an address with no password in it, such as http://localhost:8000/v1.")
    return {key: value for key, value in (("provider", provider), ("base_url", options.base_url)) if value}


def logged_lane(options: ImportOptions, model: str, examples: Sequence[Example], notes: Notes) -> tuple[Spec, Spec]:
    """The logged model's lane, and the route of the candidates and the judge."""
    requests, named = [example.request for example in examples], named_route(options)
    provider = most_frequent(request.provider for request in requests if request.provider)
    address = most_frequent(request.address for request in requests if request.address)
    logged = logged_route(model, provider, address, notes)
    route = logged or named or _maker_of(model)
    lane: Spec = {"model": model or TO_FILL_IN, "logged": True}
    if TO_FILL_IN not in str(route):  # its answers are in the log, so it can do without an address
        lane |= route | logged_wire(model, requests, route)
    if not logged and route.get("provider") == "openrouter" and "/" not in model and (lab := lab_of(model)):
        lane["model"] = f"{lab}/{model}"
    served = sorted({name for one in examples if (name := one.logged.model) and not same_model(lane["model"], name)})
    if served:
        lane["accept_models"] = served
        notes.add(BASELINE, f"the log shows {listed(served)} answering for {model}, so that is accepted.")
    return lane, named or route


def lane_settings(logged: Spec, candidates: Sequence[Spec], route: Spec, judge: str | None) -> Spec:
    """The config's keys for these lanes, each of which is named after its model."""
    names, others = Names("model"), [candidate | route for candidate in candidates or [{"model": TO_FILL_IN}]]
    lanes = {
        names.take(fallback if lane["model"] == TO_FILL_IN else lane["model"].rpartition("/")[2]): lane
        for fallback, lane in [("logged", logged), *(("candidate", lane) for lane in others)]
    }
    settings: Spec = {"lanes": lanes, "judge": judge and {"model": judge, **route}, "early_stopping": len(others) > 1}
    return {key: value for key, value in settings.items() if value}


def _maker_of(model: str) -> Spec:
    lab = hosted_preset(lab_of(model) or "")
    return {"provider": lab or TO_FILL_IN}
