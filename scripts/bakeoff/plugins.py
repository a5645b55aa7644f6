"""All that another package needs to add a kind of check or a harness. These names are public, and stay."""

from bakeoff.checks.base import BadCheck, Check, Context
from bakeoff.checks.output import Output
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.options import option
from bakeoff.harnesses.base import Harness, Job
from bakeoff.store.records import CheckResult, Failure, Reply, Request, Usage, now
from bakeoff.store.results import Fault

__all__ = [
    "BadCheck",
    "Case",
    "Check",
    "CheckResult",
    "Context",
    "Failure",
    "Fault",
    "Harness",
    "Job",
    "Lane",
    "Output",
    "Reply",
    "Request",
    "Usage",
    "now",
    "option",
]
