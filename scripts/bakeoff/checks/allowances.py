"""The kinds `latency` and `cost`: what one answer may take."""

from abc import abstractmethod
from dataclasses import dataclass

from bakeoff.checks.base import BadCheck, Check, Context
from bakeoff.checks.output import Output
from bakeoff.config.lane import Lane
from bakeoff.config.options import option
from bakeoff.store.pricing import charge_of
from bakeoff.store.records import CheckResult, Reply


@dataclass(frozen=True, kw_only=True)
class Allowance(Check):
    """A check of what an answer took, and not of what it says."""

    @abstractmethod
    def measured(self, reply: Reply, lane: Lane) -> tuple[bool, str]:
        """Whether it keeps to the limit, and a sentence with both figures."""

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        if not (output.attempt and context.lane):  # a fixture took nothing
            return self.result(output != Output(), "No lane has answered.")
        return self.result(*self.measured(output.attempt.reply, context.lane), "Give a shorter answer.")

    @property
    def tells_right_from_wrong(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class Latency(Allowance):
    """Passes when the answer took at most `max_s` seconds."""

    max_s: float = option(minimum=0)

    def measured(self, reply: Reply, lane: Lane) -> tuple[bool, str]:
        if reply.duration_s is None:
            raise BadCheck("this lane's answers were not timed. Remove the check.")
        return reply.duration_s <= self.max_s, f"It took {reply.duration_s:.3g} s, and {self.max_s:g} s are allowed."


@dataclass(frozen=True, kw_only=True)
class Cost(Allowance):
    """Passes when the answer cost at most `max_usd`."""

    max_usd: float = option(minimum=0)

    reads_price = True

    def measured(self, reply: Reply, lane: Lane) -> tuple[bool, str]:
        charge = charge_of(reply.requests, lane)
        if (usd := charge.estimate_usd if lane.on_plan else charge.usd) is None:
            raise BadCheck(f"{lane.name} has no price. Give it `price: {{input: ..., output: ...}}`.")
        return usd <= self.max_usd, f"It cost ${usd:.3g}, and ${self.max_usd:g} is allowed."
