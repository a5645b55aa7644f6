"""Lint and proofs as the gate before any call."""

from collections.abc import Iterable
from operator import attrgetter

import msgspec

from bakeoff.config.digests import digest
from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.installation import code_digest
from bakeoff.preflight.lint import lint
from bakeoff.preflight.lint_catalog import catalog_digest
from bakeoff.preflight.proofs import proofs_digest, prove
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.results import Finding, Preflight

FILE = "preflight.json"

_CASE_PARTS = attrgetter(
    "name", "prompt_digest", "inputs_digest", "checks_digest", "task_type", "kind", "critical", "verified", "feedback",
    "unchecked", "rubric",
)  # fmt: skip


def preflight_digest(comparison: Comparison) -> str:
    """Changes with anything that the user wrote, and with bakeoff itself."""
    settings = {name: value for name, value in vars(comparison).items() if name in Comparison.__dataclass_fields__}
    del settings["cases"], settings["recorded"], settings["batch_above"], settings["batch_size"]
    cases = [_CASE_PARTS(case) for case in comparison.cases]
    return digest(
        [code_digest(), repr(settings), cases, proofs_digest(comparison), catalog_digest(comparison.all_lanes)]
    )


def stored_preflight(comparison: Comparison) -> Preflight | None:
    try:
        return msgspec.json.decode((comparison.folder / FILE).read_bytes(), type=Preflight)
    except (OSError, ValueError):
        return None


def run_preflight(comparison: Comparison, inputs_digest: str) -> Preflight:
    findings = tuple(lint(comparison))
    proofs = () if any(finding.level == "error" for finding in findings) else prove(comparison)
    return Preflight(digest=inputs_digest, findings=findings, proofs=proofs)


def write_preflight(comparison: Comparison, preflight: Preflight) -> None:
    write_atomic(comparison.folder / FILE, encode(preflight))


def obstacles(preflight: Preflight, more: Iterable[Finding] = ()) -> list[str]:
    findings = [finding for finding in (*preflight.findings, *more) if finding.level == "error"]
    broken = [proof for proof in preflight.proofs if proof.status == "broken"]
    return [f"{finding.where}: {finding.message}" for finding in findings] + [
        "\n".join([f"{proof.case}: its checks are broken:", *proof.lines]).replace("\n", "\n  ") for proof in broken
    ]


def refuse_on(found: list[str]) -> None:
    if found:
        raise UserError("\n".join([*found, "Stopped before any call."]))
