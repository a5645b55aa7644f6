import json

import jsonschema
import pytest

from bakeoff.installation import SCHEMAS
from bakeoff.reports.schemas import RECORDS, schema_of
from support.provider import Raw


@pytest.mark.parametrize("name", RECORDS)
def test_the_shipped_schema_is_the_records_own(name):
    assert (SCHEMAS / f"{name}.schema.json").read_bytes() == schema_of(name), "run: python -m bakeoff.reports.schemas"


def test_every_record_of_a_run_has_a_version_and_fits_its_schema(project, provider):
    provider.respond = lambda call: {"1": "ok", "2": "no", "3": Raw(401)}[call.prompt[-1]]
    project.cases(3)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    records = [("cells", row) for row in project.run()]
    for path in (project.folder / "results").glob("[!.]*/**/[!.]*.json"):
        series = path.name.split(".")[0].split("-")[0]
        in_evidence = (
            {"retry": "attempt", "check": "verdict", "outcomes": "history"} if project.evidence in path.parents else {}
        )
        records.append((in_evidence.get(series, series), json.loads(path.read_text())))
    assert {name for name, _ in records} >= {"run", "check", "receipt", "judge", "summary", "attempt", "verdict"}
    for name, record in records:
        assert record["schema_version"] == 1
        jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{name}.schema.json").read_text())).validate(record)
