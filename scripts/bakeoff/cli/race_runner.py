"""What `bakeoff race` and `bakeoff olympiad` share: from their options to a setup, the launch and the closing lines."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from bakeoff.cli.launch import launch
from bakeoff.cli.plan import plan
from bakeoff.cli.race_options import Mode, RaceOptions
from bakeoff.config.lane import Spec
from bakeoff.config.model import Comparison
from bakeoff.config.named_lanes import CustomHost
from bakeoff.config.text import shown
from bakeoff.errors import UserError
from bakeoff.pipeline.build import Build, open_comparison
from bakeoff.races.entrants import judge_settings, lanes_named, project_config
from bakeoff.races.saving import refuse_a_used_folder, save_project
from bakeoff.races.setup import Setup, config_file, former_judge, write_setup
from bakeoff.reports.races import agreement_lines, read_race, spreads
from bakeoff.terminal import columns, say, show
from bakeoff.words import one_line

_CHOSEN_BY_OPTIONS = ("name", "lanes", "judge", "head_to_head", "variants")


class RaceRunner:
    """A race or an olympiad: the lanes and settings that its options and the project's config give."""

    def __init__(self, options: RaceOptions) -> None:
        self._options, self._project = options, Path.cwd()
        self._overridden = [override.partition("=")[0] for override in options.overrides or ()]
        if fixed := next((key for key in ("cases", "mode") if key in self._overridden), None):
            raise UserError(
                f"--config {fixed}: a race or an olympiad sets this itself. Leave it out, or use `bakeoff run`."
            )
        self.config = project_config(self._project, options.files or (), options.overrides or ())
        self._server = CustomHost(options.base_url, options.api_key_env)
        request = {"max_tokens": options.max_tokens, "temperature": options.temperature}
        self.lanes = lanes_named(options.models or [], self.config, self._server, **request)

    def run(self, name: str, mode: Literal["race", "olympiad"], settings: Spec, **cases: Any) -> int:
        """Returns the exit code. `name` is the default one, and `cases` are the fields of a Setup that hold them."""
        options = self._options
        setup = Setup(
            name=options.name or ("name" in self._overridden and self.config.get("name")) or name,
            mode=mode,
            lanes=self.lanes,
            settings=settings | self._settings(),
            parallel=options.mode is Mode.PARALLEL,
            **cases,
        )
        if options.save:
            refuse_a_used_folder(options.save)
        document, file = self._write(setup), config_file(setup.name)
        if options.dry_run:
            plan(files=[file])
            return 0
        comparison = open_comparison(self._project, [file])
        code = launch(["--configfile", str(file)])
        if code < 2:
            _print_outcome(comparison)
        if options.save and code < 2:
            save_project(document, comparison, options.save)
            _print(f"Saved as a project in {options.save.resolve()}. There, `bakeoff run` goes on from this evidence.")
        elif options.save:
            _print("It was not saved as a project. Mend the error and give the same command again.")
        return code

    def _settings(self) -> Spec:
        """An option of its own wins over --config."""
        options, config = self._options, self.config
        overridden = {key: config.get(key) for key in self._overridden if key not in _CHOSEN_BY_OPTIONS}
        own = {"repeats": options.repeats, "timeout_s": options.timeout_s, "budget_usd": options.budget_usd}
        given = {key: value for key, value in (own | {"round": options.round}).items() if value is not None}
        asked = options.judge or ("judge" in self._overridden and "judge" in config)
        pairwise = options.head_to_head or ("head_to_head" in self._overridden and bool(config.get("head_to_head")))
        return overridden | given | judge_settings(asked, options.judge_model, pairwise, config, self._server)

    def _write(self, setup: Setup) -> Spec:
        """A judged race that is repeated with no judge keeps its verdicts, as long as that costs nothing."""
        is_unjudged = "judge" not in setup.settings and "judge" not in self._overridden
        if is_unjudged and (former := former_judge(setup.name, self._project)):
            document = write_setup(replace(setup, settings=setup.settings | former), self._project, self.config)
            staleness = Build(open_comparison(self._project, [config_file(setup.name)])).staleness
            if not (staleness.calls or staleness.unchecked or staleness.judge_pending):
                say("The verdicts of the earlier run are kept. The judge is not called.")
                return document
            say(
                "The earlier run was judged, and this one has answers with no verdict. Its verdicts stay in the "
                "evidence: add --judge or --judge-model to see them again, which buys only the missing ones."
            )
        return write_setup(setup, self._project, self.config)


def _print(line: str) -> None:
    show([line])


def _print_outcome(comparison: Comparison) -> None:
    report, folder = read_race(comparison), shown(comparison.folder, Path.cwd())
    assert report is not None
    if not report.medals:
        _print("")
        if comparison.repeats > 1:
            table = spreads(report.tallies[0])
            show(columns([[one_line(str(entry)) for entry in row] for row in (table.header, *table.rows)]))
            _print("A range is the least / the median / the most. Overlap is the words that the repeats share.")
        for line in agreement_lines(report.tallies[0]):
            _print(line)
    if any(set(lane.concurrency) - {comparison.concurrency} for tally in report.tallies for lane in tally.lanes):
        _print(
            "Some answers were reused with their times, taken at another concurrency. --round LABEL buys fresh ones."
        )
    verdicts = ", with the verdicts in JUDGE.md" if comparison.judge else ""
    _print(f"\nThe answers are in {folder}/answers/ and the tally in {folder}/RACE.md{verdicts}.")
    for lane in comparison.lanes:
        if not lane.makes_calls and any(
            runs.errors for tally in report.tallies for runs in tally.lanes if runs.lane == lane.name
        ):
            words = ["bakeoff", "record", "--race", comparison.name, "--lane", lane.name, "--answer-file", "FILE"]
            _print(f"To file an answer of {lane.name}: {shlex.join(words)}")
