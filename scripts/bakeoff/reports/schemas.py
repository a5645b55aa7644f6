"""The JSON Schemas of all records, made from their types. `python -m bakeoff.reports.schemas` writes them again."""

from pkgutil import resolve_name

import msgspec

from bakeoff.installation import SCHEMAS
from bakeoff.store.files import encode

RECORDS = {
    "run": "bakeoff.store.results:RunRecord",
    "check": "bakeoff.store.results:CheckRecord",
    "receipt": "bakeoff.store.results:ReceiptRecord",
    "judge": "bakeoff.store.results:JudgeRecord",
    "preflight": "bakeoff.store.results:Preflight",
    "summary": "bakeoff.decision.summary:Summary",
    "cells": "bakeoff.reports.cell_rows:CellRow",
    "plan": "bakeoff.preflight.plan:Plan",
    "race": "bakeoff.reports.races:RaceReport",
    "attempt": "bakeoff.store.records:Attempt",
    "verdict": "bakeoff.store.records:Verdict",
    "marks": "bakeoff.store.records:Marks",
    "history": "bakeoff.store.history:Outcomes",
    "catalog": "bakeoff.catalog.listing:Catalog",
    "scoreboard-row": "bakeoff.history.rows:ScoreboardRow",
    "contrast": "bakeoff.history.contrast:Contrast",
    "trial": "bakeoff.history.explore:Trial",
    "version": "bakeoff.store.records:FrozenVersion",
    "live": "bakeoff.pipeline.live:LiveRun",
    "submission": "bakeoff.pipeline.cluster.shares:Submission",
    "model-cache": "bakeoff.harnesses.local.cache:Manifest",
}


def schema_of(name: str) -> bytes:
    schema = msgspec.json.schema(resolve_name(RECORDS[name]))
    return encode({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema})


if __name__ == "__main__":
    for record in RECORDS:
        (SCHEMAS / f"{record}.schema.json").write_bytes(schema_of(record))
