"""Each answer of a race as a Markdown file, whose front matter gives its six axes."""

import yaml

from bakeoff.store.records import FORMAT
from bakeoff.store.results import CellResult


def answer_markdown(result: CellResult) -> str:
    """A cell with no answer gets a file too, so that a failed lane is not overlooked."""
    cell, run = result.cell, result.run
    last = run.attempts[-1] if run.attempts else None
    front = {
        "schema_version": FORMAT,
        "lane_id": cell.lane.id,
        "lane": cell.lane.name,
        "case": cell.case.name,
        "time": last and last.started_at,
        "prompt": cell.prompt_digest,
        "system": last and last.system.name,
        "model": cell.lane.model,
        "run": cell.repeat,
        "variant": cell.lane.variant,
        "evidence_kind": run.evidence,
        "ok": run.status != "error" and last is not None and last.reply.failure is None,
        "status": run.status,
        "failure": run.failure and f"{run.failure.layer}: {run.failure.detail}",
        "identity": result.receipt.identity,
        "harness": cell.lane.harness,
        "round": cell.round,
        "duration_s": run.duration_s,
        "concurrency": last.concurrency if last and last.evidence != "manual" else None,
        "provider_charge": run.charge.usd,
    }
    header = yaml.dump(front, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n{run.answer or ''}"
