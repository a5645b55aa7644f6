"""A rollout as the fields of a request to OpenRouter."""

from bakeoff.config.lane import Lane
from bakeoff.config.options import Json
from bakeoff.errors import UserError
from bakeoff.rollout.plan import Rollout, own_fields


def is_there(lane: Lane) -> bool:
    return lane.provider == "openrouter"


def fields_by_lane(plan: Rollout) -> dict[str, dict[str, Json]]:
    for lane in plan.new:
        if not is_there(lane):
            raise UserError(
                f"{lane.name} was tested at {lane.provider or lane.base_url}, and OpenRouter may serve it differently. "
                "Use --to litellm, or compare a lane with `provider: openrouter` first."
            )
    return {lane.name: {"model": lane.model, **own_fields(lane, "openai")} for lane in plan.lanes}


def plain_fields(plan: Rollout) -> dict[str, Json] | None:
    """If one request can say it all. OpenRouter has no share and no route, and gives a fallback the same fields."""
    fields = fields_by_lane(plan)
    if not plan.share:
        return None if plan.has_prompts else fields[plan.old.name]
    if plan.policy or plan.share < 100 or plan.has_prompts or not is_there(plan.old):
        return None
    new, old = ({name: value for name, value in own.items() if name != "model"} for own in fields.values())
    is_pinned = "provider" in new  # to a host that need not serve the old model
    if is_pinned or not old.items() <= new.items():
        return None
    return {"model": plan.new[0].model, "models": [lane.model for lane in plan.lanes], **new}
