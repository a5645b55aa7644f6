"""Checks result.json in the working folder. It needs the standard library alone.

check.py citations   every claim once, in the right form, with quotes that are really in the sources
check.py statuses    the statuses agree with key.json, and each quote bears on its claim

What it prints goes to the model on a retry, so it never says which status is right.
"""

import json
import os
import sys
from pathlib import Path

# The sources come from the case, not from the working folder, where an agent could have edited them.
CASE = Path(os.environ.get("BAKEOFF_CASE") or Path(__file__).parent)
KEY = json.loads((CASE / "key.json").read_text(encoding="utf-8"))
SOURCES = {path.name: path.read_text(encoding="utf-8") for path in sorted((CASE / "inputs").glob("*.md"))}
FIELDS = ("id", "status", "source", "quote", "explanation")
STATUSES = ("supported", "unsupported", "unclear")


def words(text):
    """Line breaks and runs of spaces do not make a passage another one."""
    return " ".join((text or "").split())


def shown(value):
    return json.dumps(value)[:120]


def read_entries():
    try:
        result = json.loads(Path("result.json").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        sys.exit(f"result.json cannot be read as JSON: {error}")
    entries = result.get("claims") if isinstance(result, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        sys.exit('result.json must be an object whose "claims" is a list of objects')
    return entries


def citation_faults(entries):
    ids = [entry.get("id") for entry in entries]
    for claim in KEY:
        if claim not in ids:
            yield f"{claim}: omitted claim"
        elif ids.count(claim) > 1:
            yield f"{claim}: repeated claim; give it exactly once"
    for claim, entry in zip(ids, entries, strict=True):
        if isinstance(claim, str) and claim in KEY:
            yield from (f"{claim}: {fault}" for fault in entry_faults(entry))
        else:
            yield f"unknown claim {shown(claim)}"


def entry_faults(entry):
    yield from (f"missing field {name}" for name in FIELDS if name not in entry)
    if wrong := [name for name in FIELDS if not isinstance(entry.get(name), str | None)]:
        yield f"{', '.join(wrong)} must be text or null"
        return
    status, source, quote, explanation = (words(entry.get(name)) for name in FIELDS[1:])
    if status not in STATUSES:
        yield f"invalid status {shown(status)}; use one of {', '.join(STATUSES)}"
    elif status == "unsupported":
        if source or quote:
            yield "citation on an unsupported claim; source and quote must be null"
    elif status == "supported" or source or quote:
        text = SOURCES.get(source.removeprefix("inputs/"))
        if text is None:
            yield f"missing source: {shown(source or None)} is not one of {', '.join(SOURCES)}"
        elif not quote:
            yield "missing quote"
        elif quote not in words(text):
            yield f"invented quote: {shown(quote)} is not in {source}"
    if status == "unclear" and not explanation:
        yield "missing explanation of what is unclear"


def status_faults(entries):
    wrong = 0
    for claim, right in KEY.items():
        entry = next((entry for entry in entries if entry.get("id") == claim), {})
        quote = words(str(entry.get("quote")))
        bears_on_it = "quote_has" not in right or any(part in quote for part in right["quote_has"])
        wrong += entry.get("status") != right["status"] or not bears_on_it
    if wrong:
        yield f"{wrong} of {len(KEY)} claims have the wrong status, or a quote that does not back them"


if __name__ == "__main__":
    faults = list({"citations": citation_faults, "statuses": status_faults}[sys.argv[1]](read_entries()))
    print("\n".join(faults) or f"The {sys.argv[1]} of all {len(KEY)} claims are in order.")
    sys.exit(1 if faults else 0)
