"""From a lane to its adapted lane: the plan, the search, the files, and the run that judges it."""

import difflib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from bakeoff.adapting.optimiser import EXAMPLES, MOST_ADDED, PROPOSALS, Optimiser, why_unscored
from bakeoff.adapting.prompts import prompts_of
from bakeoff.adapting.trials import Stopped, Trials, writer_for
from bakeoff.config.digests import slug
from bakeoff.config.lane import Lane
from bakeoff.config.loading import DEFAULT_CONFIG, read_config
from bakeoff.config.model import Case, Comparison
from bakeoff.config.rewrites import Rewrite
from bakeoff.config.text import suggestion
from bakeoff.config.yaml_text import as_json, yaml_text
from bakeoff.decision.policy_search import is_held_out
from bakeoff.errors import UserError
from bakeoff.pipeline.build import Build, open_comparison
from bakeoff.pipeline.in_process import building, choice_of, run_with_progress
from bakeoff.pipeline.lock import run_lock
from bakeoff.preflight import gate
from bakeoff.preflight.lint import lint_machine
from bakeoff.scoring.bills import usd_per_cell
from bakeoff.scoring.outcomes import Contender
from bakeoff.store.config_edits import add_key, as_yaml
from bakeoff.store.files import write_atomic
from bakeoff.store.pricing import CHARACTERS_PER_TOKEN, estimate
from bakeoff.store.records import Usage
from bakeoff.terminal import say, show
from bakeoff.words import counted, usd

MOST_CASES = 60  # to learn from; each promising proposal is tried on all of them
FEWEST_CASES = 3
_ROOM_FOR_THE_RUN = 1.5  # times what the lane's cells cost now, since its prompt will be longer
_MOST_HELD_BACK = 0.75  # of the budget


@dataclass(frozen=True)
class Project:
    """Where the config comes from."""

    folder: Path
    files: Sequence[Path] = ()

    def open(self, budget_usd: float | None) -> Comparison:
        comparison = open_comparison(self.folder, self.files)
        return comparison if budget_usd is None else replace(comparison, budget_usd=budget_usd, budget_is_set=True)


def adapt(project: Project, name: str, budget_usd: float | None = None) -> Comparison | None:
    """The comparison with the adapted lane, once it has run. None if no prompt did better."""
    comparison = project.open(budget_usd)
    lane, new_name, spent = _lane_to_adapt(comparison, name), f"{name}-adapted", 0.0
    if not (earlier := next((one for one in comparison.lanes if one.name == new_name), None)):
        rewrites, writer, spent = _search(comparison, replace(lane, name=new_name, logged=False), name)
        if not rewrites:
            return None
        _add_lane(project, name, new_name, rewrites, writer)
        comparison = project.open(budget_usd)
    elif earlier.adapted:
        say(f"{new_name} is in the config already. To search again, remove it.")
    else:
        raise UserError(f"{comparison.source} has a lane {new_name} of its own. Rename it.")
    _run(comparison, spent)
    show(["", _gain(comparison, name, new_name), ""])
    return comparison


def _lane_to_adapt(comparison: Comparison, name: str) -> Lane:
    if any(lane.variant for lane in comparison.lanes):
        raise UserError(
            f"{comparison.source} has variants. Write the one that you want into the lane, and remove them."
        )
    if name not in (names := [lane.name for lane in comparison.lanes]):
        raise UserError(f'There is no lane "{name}"{suggestion(name, names)}. The lanes are: {", ".join(names)}.')
    lane = comparison.lane(name)
    if not lane.makes_calls or (lane.logged and not lane.base_url):
        raise UserError(f"The answers of {name} were made elsewhere, so no other prompt can be tried on it.")
    if lane.adapted:
        raise UserError(f"{name} is adapted already. To search again, remove it and adapt the lane that it came from.")
    return lane


def _search(comparison: Comparison, lane: Lane, name: str) -> tuple[list[Rewrite], str, float]:
    """The best rewrites, who wrote them, and what the search cost."""
    cases = [case for case in comparison.work_order if not is_held_out(case)][:MOST_CASES]
    if len(cases) < FEWEST_CASES or not any(map(is_held_out, comparison.cases)):
        raise UserError(
            f"{counted(len(comparison.cases), 'case')} cannot be split into a third to learn from and the rest to "
            "judge by. Add cases: 60 or more can show a gain."
        )
    writer, title = writer_for(comparison, lane)
    with run_lock(comparison), closing(Build(comparison)) as build:
        callers = [comparison.lane(name), *([comparison.judge.lane] if comparison.judge else [])]
        gate.refuse_on(gate.obstacles(build.preflight(gating=False), lint_machine(comparison, callers)))
        trials = Trials(comparison, lane, writer)
        try:
            optimiser = _prepared(comparison, trials, cases, name, title)
            if optimiser:
                optimiser.search()
        finally:
            trials.close()
    spent = trials.caller.budget.spent_usd
    if optimiser:
        _say_result(optimiser, name, spent)
    return optimiser.best if optimiser else [], title, spent


def _prepared(comparison: Comparison, trials: Trials, cases: list[Case], name: str, writer: str) -> Optimiser | None:
    """Says the plan, and holds back what the held-out cases will cost. None if there is nothing to learn."""
    if (plan := trials.plan(cases)).calls:
        say(
            f"First {name} answers {counted(plan.calls, 'case')} with today's prompt, for {_about(plan.estimated_usd)}."
        )
    scores = trials.scores(cases)
    errors = list(filter(None, map(why_unscored, scores.outcomes)))
    cases = [one.case for one in scores.outcomes if one.accepted is not None]
    if errors and (len(cases) < FEWEST_CASES or any(one.detail == "budget" for one in errors)):
        raise UserError(f"The search could not start. {Stopped(name, errors[0])} Run it again to go on from here.")
    if len(cases) < FEWEST_CASES:
        raise UserError(
            "Nothing says which answers are right, so there is nothing to learn from. Add checks or a judge."
        )
    prompts = prompts_of(comparison.cases, trials.lane)
    optimiser = Optimiser(trials, cases, prompts)
    say(f"{name} gets {optimiser.before} of the {len(cases)} cases right that a prompt may be fitted to.")
    if optimiser.before == len(cases):
        say("So there is no failure to learn from. The config is as it was.")
        return None
    each, budget = usd_per_cell(scores.baseline), trials.caller.budget
    tries, rest = PROPOSALS * len(cases), len(comparison.cases) * comparison.repeats - len(cases)
    writing = _writing_usd(trials.writer, prompts)
    cost = None if each is None or writing is None else each * (tries + rest) + PROPOSALS * writing
    limit = "There is no budget." if budget.limit_usd is None else f"The budget is {usd(budget.limit_usd)}."
    say(
        f"Plan: {writer} writes up to {PROPOSALS} prompts. They take up to {counted(tries, 'answer')}, and the best "
        f"{rest:,} more, for {_about(cost)}. {limit}"
    )
    if budget.limit_usd is not None:
        budget.limit_usd -= min(_ROOM_FOR_THE_RUN * (each or 0) * rest, _MOST_HELD_BACK * budget.limit_usd)
    return optimiser


def _writing_usd(writer: Lane, prompts: Sequence[Rewrite]) -> float | None:
    size = round((max(len(one.before) for one in prompts) + MOST_ADDED / 2) / CHARACTERS_PER_TOKEN)
    return estimate(writer, Usage(input_tokens=size + 400 * EXAMPLES, output_tokens=size)) if writer.billed else 0


def _about(amount: float | None) -> str:
    return "a cost that is not known" if amount is None else f"about {usd(amount)}" if amount else "no charge"


def _say_result(optimiser: Optimiser, name: str, spent: float) -> None:
    cost, stopped = f" It cost {usd(spent)}." * bool(spent), optimiser.stopped
    if stopped and not optimiser.best:
        more = " with a larger --budget" * stopped.for_money
        raise UserError(f"The search stopped before it found a gain. {stopped}{cost} Run it again{more} to go on.")
    if stopped:
        say(f"The search stopped early, and the best prompt so far is kept. {stopped}{cost}")
    elif optimiser.best:
        say(f"The search ended after {counted(optimiser.proposals, 'prompt')}.{cost}")
    elif len(optimiser.refusals) == optimiser.proposals:
        say(f"The writer gave no prompt that could be used, so none was tried. Name a stronger model as `judge`.{cost}")
    else:
        tried = counted(optimiser.proposals - len(optimiser.refusals), "prompt")
        say(f"No gain: of {tried} tried, none did better for {name}. The config is as it was.{cost}")


def _add_lane(project: Project, name: str, new_name: str, rewrites: Sequence[Rewrite], writer: str) -> None:
    names = (f"config/prompts/{slug(new_name)}{f'-{n}' * (n > 1)}.yaml" for n in range(1, 10**6))
    title = f"# {' '.join(writer.split())} wrote this. A message that reads as `before` is sent as `after`.\n"
    text = title + yaml_text(msgspec.to_builtins(list(rewrites)))
    # Another config may name an earlier file, and its owner may have edited it.
    file = next(
        one for one in names if not (path := project.folder / one).exists() or path.read_bytes() == text.encode()
    )
    write_atomic(project.folder / file, text.encode(), durable=True)
    for one in rewrites:
        texts = one.before.splitlines(), one.after.splitlines()
        show(difflib.unified_diff(*texts, f"{name}: {one.role} message", new_name, lineterm=""))
    spec = as_json(read_config(project.folder, project.files)[0]["lanes"][name])
    spec = {key: value for key, value in spec.items() if key != "logged"} | {"adapted": file}
    spec.get("costs", {}).pop("invoice_usd", None)  # that was the bill for other answers
    configs = [*reversed(project.files), DEFAULT_CONFIG]
    config = next((one for one in configs if add_key(project.folder / one, ["lanes"], new_name, spec)), None)
    if config is None:
        entry = as_yaml({new_name: spec})
        raise UserError(f"The prompt is in {file}, but the config cannot be edited. Add this to its lanes:\n{entry}")
    say(f"The prompt is in {file}, and {config} has the lane {new_name}.")


def _run(comparison: Comparison, spent: float) -> None:
    with building(comparison, calls=True) as build:
        assert build.session.caller
        build.session.caller.budget.add(spent)
        run_with_progress(build)
        build.write_outputs()


def _gain(comparison: Comparison, name: str, new_name: str) -> str:
    """On the held-out cases that both lanes have answered."""
    lanes = choice_of(comparison).scores.lanes

    def verdicts(side: Contender) -> dict[tuple[str, int], bool]:
        held_out = (one for one in side.where(is_held_out).outcomes if one.accepted is not None)
        return {(one.case.name, one.result.cell.repeat): bool(one.accepted) for one in held_out}

    old, new = verdicts(lanes[name]), verdicts(lanes[new_name])
    if not (both := old.keys() & new.keys()):
        return "No held-out case has been answered with both prompts yet."
    before, after = (sum(side[key] for key in both) for side in (old, new))
    figures = f"On the held-out cases, {name} had {before} of {len(both)} accepted, and {new_name} has {after}."
    return figures + " So the gain did not carry over." * (after <= before)
