"""Receipts: whether the model that answered is the one that was asked for."""

import re
from collections.abc import Iterable

from bakeoff.config.lane import Lane
from bakeoff.config.model_names import Likeness, deployment_likeness, likeness
from bakeoff.config.providers import preset_of
from bakeoff.store.pricing import charge_of
from bakeoff.store.records import EARLIER_MODEL, UNKNOWN_ENDING, Attempt
from bakeoff.store.results import Identity, Receipt

_ALIAS = "may stand for"
# OpenRouter's names for the hosts whose slug does not begin the same way, or begins like another's.
_SLUGS = {"google": "googlevertex", "weightsbiases": "wandb", "coreweave": "wandb"}


def _likeness(lane: Lane, name: str) -> Likeness:
    preset, own = preset_of(lane), lane.model
    found = {likeness(accepted, name) for accepted in (own, *lane.accept_models)}
    if preset and preset.has_host_suffix:
        found.add(likeness(own.partition(":")[0], name))
    if preset and preset.has_deployments and not lane.accept_models:
        found.add(deployment_likeness(own, name))
    return "same" if "same" in found else "alias" if "alias" in found else "other"


def worst(identities: Iterable[Identity]) -> Identity:
    found = set(identities)
    return "mismatch" if "mismatch" in found else "match" if found == {"match"} else "unverified"


def _distinct(values: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))


def identity_of(attempt: Attempt, lane: Lane) -> tuple[Identity, str]:
    """Read with today's lane, so that `accept_models` mends a stored mismatch for nothing."""
    reply = attempt.reply
    served = [request for request in reply.requests if request.served]
    witnesses = [
        *[("the server reported", request.reported_model) for request in served],
        *[("the reply began under", request.details.get(EARLIER_MODEL)) for request in served],
        *[(f"{lane.harness} sent", request.sent_model) for request in served if request.on_the_wire],
        ("the session validator found", reply.inner_model),
    ]
    others = [(witness, name) for witness, name in witnesses if name and name != lane.model]
    said = {_likeness(lane, name): f"{witness} {name}" for witness, name in dict.fromkeys(others)}
    if "other" in said:
        return "mismatch", f"asked for {lane.model}, but {said['other']}"
    if "alias" in said:
        return "unverified", f"{said['alias']}, which {lane.model} {_ALIAS}"
    if attempt.evidence == "manual" and lane.logged:
        return "match", "this is the reply in production's log"
    if attempt.evidence == "manual":
        return "unverified", "the answer was made elsewhere"
    if reply.facts.get("inner_model") == "unverified":
        return "unverified", "the session validator found no model"
    if reply.inner_model:
        return "match", f"the session validator found {reply.inner_model}"
    # A reply that was cut off before it named its model, and then sent again, gave nothing to the answer.
    served = [request for request in served[:-1] if not request.lost] + served[-1:]
    if not served or not all(request.reported_model for request in served):
        return "unverified", "no model name was reported" if served or not attempt.is_error else "nothing was served"
    if lane.echoes_model:
        return "unverified", "this server only repeats the name that it was sent"
    return "match", f"the server reported {served[0].reported_model}"


def _is_pinned_host(pin: str, host: str) -> bool:
    """A pin is a slug such as deepinfra/fp8; the reply has a display name such as DeepInfra."""
    slug, name = (re.sub(r"[^a-z0-9]", "", text.lower()) for text in (pin.partition("/")[0], host))
    slug, name = _SLUGS.get(slug, slug), _SLUGS.get(name, name)
    return slug.startswith(name) or name.startswith(slug)


def receipt_of(attempt: Attempt, lane: Lane) -> Receipt:
    reply = attempt.reply
    served = [request for request in reply.requests if request.served]
    identity, reason = identity_of(attempt, lane)
    hosts = _distinct(request.host for request in served)
    warnings = list(reply.notes)
    if lane.effort and any(r.on_the_wire and (r.sent_effort or "").lower() != lane.effort.lower() for r in served):
        sent = ", ".join(_distinct(request.sent_effort or "none" for request in served))
        warnings.append(f"effort {lane.effort} was asked for, but what was sent is: {sent}")
    named = [host for host in hosts if host not in (lane.base_url or "")]
    if lane.host and (others := [host for host in named if not _is_pinned_host(lane.host, host)]):
        warnings.append(f"broken pin: the lane is pinned to {lane.host}, but {', '.join(others)} served it")
    for ending in _distinct(request.details.get(UNKNOWN_ENDING) for request in served):
        warnings.append(f'the finish reason "{ending}" is not known, so the answer was checked as if it were whole')
    if identity == "unverified" and reason.endswith(_ALIAS):
        warnings.append(f"{reason}. If it does, add that name to accept_models")
    return Receipt(
        attempt=attempt.id,
        identity=identity,
        reason=reason,
        requested_model=lane.model,
        sent_models=_distinct(request.sent_model for request in reply.requests),
        reported_models=_distinct(request.reported_model for request in served),
        model_source=next((request.model_source for request in served if request.reported_model), None),
        inner_model=reply.inner_model,
        hosts=hosts,
        provider=lane.provider,
        harness=lane.harness,
        harness_version=reply.harness_version,
        effort=lane.effort,
        sent_efforts=_distinct(request.sent_effort for request in reply.requests),
        confinement=reply.confinement,
        time=attempt.started_at,
        system=attempt.system,
        bakeoff_version=attempt.bakeoff_version,
        bakeoff_commit=attempt.bakeoff_commit,
        charge=charge_of(reply.requests, lane),
        facts={name: value for request in served for name, value in request.details.items()} | reply.facts,
        warnings=tuple(dict.fromkeys(warnings)),
    )
