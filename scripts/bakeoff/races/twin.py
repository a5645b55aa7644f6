"""A twin's variants: the config's own, or base, cot and fewshot."""

from collections.abc import Mapping
from typing import Any

from bakeoff.config.lane import Spec
from bakeoff.config.named_lanes import names_in
from bakeoff.config.text import suggestion
from bakeoff.errors import UserError

BUILT_IN = ("base", "cot", "fewshot")
STEP_BY_STEP = "Work through it step by step, and then give your final answer."
# They show the form of an answer, and cannot know the task.
GENERIC_EXAMPLES = """\
Task: A train leaves at 9:40 and travels for 95 minutes. When does it arrive?
Answer: At 11:15.

Task: Put "The results was good" into correct English.
Answer: The results were good.

Task: In one sentence, why does ice float?
Answer: Water expands as it freezes, so ice is less dense than the water around it."""


def twin_variants(
    written: list[str], examples: str | None, lanes: Mapping[str, Spec], config: Mapping[str, Any]
) -> dict[str, Spec]:
    if len(lanes) != 1:
        raise UserError(f"A twin is one model in several variants, but there are {len(lanes)}. Name one with --models.")
    ((lane_name, lane),) = lanes.items()
    if lane.get("harness") == "recorded":
        raise UserError(f'--models: "{lane_name}" holds answers that were made elsewhere, which no variant can change.')
    own = config.get("variants", {})
    known = _built_in(lane.get("wording", "{prompt}"), examples) | own
    names = names_in(written, "--variants") or list(own or BUILT_IN)
    for name in names:
        if name not in known:
            raise UserError(
                f'--variants: there is no variant "{name}"{suggestion(name, known)}. '
                f"Choose from {', '.join(known)}, or add it under `variants:` in the config."
            )
    if len(names) < 2:
        raise UserError("--variants: a twin needs two or more, such as base,cot")
    if examples is not None and ("fewshot" not in names or "fewshot" in own):
        raise UserError("--examples is for the built-in variant fewshot, which this twin does not use")
    return {name: known[name] for name in names}


def _built_in(wording: str, examples: str | None) -> dict[str, Spec]:
    if examples is not None and (not examples.strip() or "{prompt}" in examples):
        raise UserError("--examples: the file must hold worked examples, and not {prompt}: the prompt follows them")
    shown = (examples or GENERIC_EXAMPLES).strip()
    return {
        "base": {},
        "cot": {"wording": f"{wording}\n\n{STEP_BY_STEP}"},
        "fewshot": {"wording": f"Some worked examples:\n\n{shown}\n\nNow the task:\n\n{wording}"},
    }
