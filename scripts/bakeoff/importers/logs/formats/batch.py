"""OpenAI's Batch API: requests in one file, results and errors in others, joined by `custom_id`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bakeoff.importers.logs.bodies import from_bodies, is_request_body, parsed
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Reading, Skip, Unusable, refusal, text_of
from bakeoff.importers.logs.spool import Spool

_ROLE_IN_NAME = re.compile(r"inputs?|outputs?|errors?|requests?|results?|responses?|\.jsonl?|\.gz|[\W_]", re.IGNORECASE)


def recognises(record: Chat) -> bool:
    return "custom_id" in record and any(key in record for key in ("body", "response", "error"))


def hold(record: Chat, path: Path, batches: Spool) -> None:
    batches.add(str(record["custom_id"]), {"batch": _ROLE_IN_NAME.sub("", str(path)), "record": record})


def joined(batches: Spool) -> Iterator[Reading]:
    """Each batch numbers its requests anew. Where an id occurs in several, the names of the files decide."""
    for pieces in batches.joined():
        requests: dict[str, list[Chat]] = {}
        for piece in (piece for piece in pieces if "body" in piece["record"]):
            if piece["record"] not in (known := requests.setdefault(piece["batch"], [])):
                known.append(piece["record"])
        results = [piece for piece in pieces if "body" not in piece["record"]]
        is_one_batch = len(requests) == len({result["batch"] for result in results}) == 1
        for result in results:
            fitting = next(iter(requests.values())) if is_one_batch else requests.get(result["batch"], [])
            yield partial(_read, fitting[0], result["record"]) if len(fitting) == 1 else refusal(Skip.UNPAIRED)
        yield from [refusal(Skip.EMPTY)] * (sum(map(len, requests.values())) - len(results))


def _read(request: Chat, result: Chat) -> LoggedRequest:
    body, response = parsed(request["body"]), parsed(result.get("response")) or {}
    if not is_request_body(body):
        raise Unusable(Skip.FOREIGN)
    failed = bool(result.get("error")) or response.get("status_code", 200) >= 400
    record_id = text_of(result.get("id"))
    return from_bodies(body, response.get("body"), failed=failed, record_id=record_id, batched=True)
