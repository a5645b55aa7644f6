"""The lanes of an imported log: `current`, which is the logged model asked again, the candidates and the judge."""

import re
from collections.abc import Sequence

from bakeoff.config.labs import lab_of
from bakeoff.config.model_names import same_model
from bakeoff.config.providers import PROVIDERS, preset_name
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions, Notes
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.route import BASELINE, Spec, hosted_preset, logged_route, logged_wire, most_frequent
from bakeoff.importers.names import Names
from bakeoff.importers.writing import TO_FILL_IN


def named_route(options: ImportOptions) -> Spec:
    """Where the command line sends the candidates and the judge. Empty if it does not say."""
    if options.provider and not options.base_url and not hosted_preset(options.provider):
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
    logged = logged_route(model, requests, notes)
    route = logged or named or _maker_of(model)
    current = {"model": model or TO_FILL_IN, **route}
    if not logged:
        if route.get("provider") == "openrouter" and "/" not in model and (lab := lab_of(model)):
            current["model"] = f"{lab}/{model}"
        where = route.get("base_url") or route["provider"]
        asked = f"It is asked at {where}; change that if production asks elsewhere."
        notes.add(BASELINE, f"the log names no provider that has a preset. {asked * (where != TO_FILL_IN)}")
    current |= logged_wire(model, requests, route)
    served = most_frequent(request.served_model for request in requests if request.served_model)
    if served and not same_model(model, served):
        current["accept_models"] = [served]
        notes.add(BASELINE, f"the log shows {served} answering for {model}, so that name is accepted.")
    names = Names("candidate")
    names.take(BASELINE)
    others = named or route
    lanes = {
        names.take(name.rpartition("/")[2]): {"model": name, **others} for name in dict.fromkeys(options.candidate)
    }
    judge = {"judge": {"model": options.judge, **others}} if options.judge else {}
    return {"lanes": {BASELINE: current} | (lanes or {"candidate": {"model": TO_FILL_IN, **others}})} | judge


def _maker_of(model: str) -> Spec:
    lab = hosted_preset(lab_of(model) or "")
    return {"provider": lab or TO_FILL_IN}
