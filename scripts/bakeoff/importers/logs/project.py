"""From log files to a config and case folders."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from bakeoff import limits
from bakeoff.config.lane import Spec
from bakeoff.config.model_names import same_model
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.importers.base import Imported, Importer, ImportOptions, Notes
from bakeoff.importers.logs.candidates import DEFAULT_COUNT, pick
from bakeoff.importers.logs.cases import case_files, slices_of
from bakeoff.importers.logs.examples import Example, sampled
from bakeoff.importers.logs.keys import scrubbed
from bakeoff.importers.logs.lanes import lane_settings, logged_lane, named_route
from bakeoff.importers.logs.proposal import propose, rebuilt_tools
from bakeoff.importers.logs.reading import is_log, log_files, requests_in
from bakeoff.importers.logs.request import LoggedRequest, Unusable
from bakeoff.importers.logs.spool import scratch_database
from bakeoff.importers.logs.summary import (
    bill_lines,
    caveats,
    left_out_lines,
    listed_models,
    monthly_requests,
    note_losses,
    note_the_bill,
    sample_lines,
    where_text_goes,
)
from bakeoff.importers.logs.traffic import Traffic
from bakeoff.importers.names import Names
from bakeoff.importers.writing import TO_FILL_IN, Destination, notes_comment
from bakeoff.words import counted, listed

_SAMPLE = 300
_CONCURRENCY = 4


def import_log(options: ImportOptions) -> Imported:
    named_route(options)
    if (size := options.sample or _SAMPLE) > limits.TABLE_ROWS:
        raise UserError(f"--sample: a table holds at most {limits.TABLE_ROWS:,} rows.")
    stem = re.sub(r"(\.jsonl?|\.ndjson|\.log)?(\.gz)?$", "", options.sources[0].name, count=1)
    to = Destination.free(options.into, options.name_or(stem))
    notes, names = Notes(), Names("requests")
    files: dict[Path, bytes] = {}
    with closing(scratch_database()) as database:
        traffic = Traffic(_named(requests_in(log_files(options.sources), database), options.model), size, database)
        model = _chosen_model(traffic, options)
        examples = sampled(traffic, model)
        rebuilt = rebuilt_tools(examples)
        folders = {names.take(one.kind): one for one in propose(examples, rebuilt, bool(options.judge))}
        with_keys = 0
        for name, folder in folders.items():
            whole = (drawn.request for drawn in traffic.drawn(example.number for example in folder.examples))
            written = case_files(folder, whole, rebuilt, to.name)
            files |= {Path(name, file): content for file, content in written.files.items()}
            with_keys += written.rows_with_keys
        summary = [*sample_lines(to, model, traffic, folders), "", *bill_lines(traffic)]
    totals, drawn = traffic.models[model], sum(not example.top_up for example in examples)
    note_losses(examples, folders, bool(rebuilt), notes)
    if drawn < min(size, totals.requests):
        notes.add("--sample", f"the sample stops at {limits.LOG_SAMPLE_BYTES // limits.MIB} MiB of requests.")
    if with_keys:
        notes.add(counted(with_keys, "row"), "what looked like a key now reads [redacted].")
    logged, route = logged_lane(options, model, examples, notes)
    candidates: list[Spec] = [{"model": name} for name in dict.fromkeys(options.candidate)]
    if count := options.candidates or DEFAULT_COUNT * (not candidates):
        picks = pick(route, totals, count, to.project, [model, *options.candidate])
        candidates += (picks.lane(one.model) for one in picks.chosen)
        summary += ["", *picks.lines()]
    settings = to.settings | lane_settings(logged, candidates, route, options.judge)
    # Production did not ask again with a check's feedback.
    settings |= {"attempts": 1, "concurrency": _CONCURRENCY, **_slices(examples)}
    if totals.per_month:
        settings["volume_per_month"] = round(monthly_requests(totals, traffic)) or 1
    note_the_bill(totals, notes)
    settings["note"] = " ".join(caveats(drawn, totals, traffic, bool(rebuilt)))
    config = yaml_text(scrubbed(settings))
    to.write(notes_comment(scrubbed(notes.lines())) + config, files)
    return Imported(
        destination=to,
        summary=scrubbed([*summary, "", where_text_goes(settings)]),
        notes=scrubbed(notes.lines()),
        first=f"fill in each {TO_FILL_IN} in {to.config}" if TO_FILL_IN in yaml_text(settings) else "",
        next_commands=("plan", "run"),
    )


def _named(readings: Iterable[LoggedRequest | Unusable], model: str | None) -> Iterator[LoggedRequest | Unusable]:
    """A fine-tuning file names no model, so the user does."""
    for one in readings:
        is_named = isinstance(one, Unusable) or one.model or one.served_model
        yield replace(one, model=model) if model and isinstance(one, LoggedRequest) and not is_named else one


def _chosen_model(traffic: Traffic, options: ImportOptions) -> str:
    """As the log names it."""
    by_size = sorted(traffic.models, key=lambda name: (-traffic.models[name].requests, name))
    if not by_size:
        found = "\n".join(left_out_lines(traffic))
        raise UserError(
            f"{listed(map(str, options.sources))}: there is no request to import, so nothing was written. "
            + (f"Left out:\n{found}" if found else "It is empty.")
        )
    if options.model is None:
        return by_size[0]
    alike = (name for name in by_size if same_model(options.model, name) or same_model(name, options.model))
    for name in (options.model, *alike):
        if name in traffic.models:
            return name
    raise UserError(
        scrubbed(f'--model: the log has no usable request to "{options.model}". It has {listed_models(traffic)}.')
    )


def _slices(examples: Sequence[Example]) -> dict[str, list[str]]:
    rows = list(map(slices_of, examples))
    columns = dict.fromkeys(column for row in rows for column in row)
    varying = [column for column in columns if len({row[column] for row in rows if column in row}) > 1]
    return {"slices": varying} if varying else {}


IMPORTER = Importer(
    what="a log of requests and replies",
    recognises=is_log,
    run=import_log,
    options=("name", "candidate", "candidates", "provider", "base_url", "judge", "sample", "model"),
    takes_several=True,
)
