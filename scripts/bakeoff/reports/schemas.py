"""The JSON Schemas of all records, made from their types. `python -m bakeoff.reports.schemas` writes them again."""

from pkgutil import resolve_name

import msgspec

from bakeoff.evidence.files import encode
from bakeoff.installation import SCHEMAS

RECORDS = {
    "run": "bakeoff.evidence.results:RunRecord",
    "check": "bakeoff.evidence.results:CheckRecord",
    "receipt": "bakeoff.evidence.results:ReceiptRecord",
    "judge": "bakeoff.evidence.results:JudgeRecord",
    "preflight": "bakeoff.evidence.results:Preflight",
    "summary": "bakeoff.scoring.summary:Summary",
    "cells": "bakeoff.reports.cell_rows:CellRow",
    "plan": "bakeoff.preflight.plan:Plan",
    "race": "bakeoff.reports.race_page:RaceReport",
    "attempt": "bakeoff.evidence.records:Attempt",
    "verdict": "bakeoff.evidence.records:Verdict",
    "marks": "bakeoff.evidence.records:Marks",
    "history": "bakeoff.evidence.history:Outcomes",
    "catalog": "bakeoff.catalog.listing:Catalog",
    "scoreboard-row": "bakeoff.scoreboard.rows:ScoreboardRow",
    "contrast": "bakeoff.scoreboard.contrast:Contrast",
    "trial": "bakeoff.scoreboard.explore:Trial",
    "version": "bakeoff.evidence.records:FrozenVersion",
    "live": "bakeoff.pipeline.live:LiveRun",
    "submission": "bakeoff.pipeline.shares:Submission",
    "model-cache": "bakeoff.workers.local.cache:Manifest",
}


def schema_of(name: str) -> bytes:
    schema = msgspec.json.schema(resolve_name(RECORDS[name]))
    return encode({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema})


if __name__ == "__main__":
    for record in RECORDS:
        (SCHEMAS / f"{record}.schema.json").write_bytes(schema_of(record))
