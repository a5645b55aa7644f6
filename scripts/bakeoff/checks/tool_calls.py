"""The kind `tool_calls`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace as amend

from bakeoff.checks.base import BadCheck, Check, Context, shortened, shown
from bakeoff.checks.json_fields import MISSING, Difference, Leniency, compare_fields, pair
from bakeoff.checks.output import Output
from bakeoff.checks.thinking import without_thinking
from bakeoff.checks.tool_arguments import (
    Call,
    argument_faults,
    calls_from,
    calls_made,
    right_calls,
    why_unusable,
    without_defaults,
)
from bakeoff.config.case_texts import way_out
from bakeoff.config.conversation import Tool
from bakeoff.config.json_text import parse_json
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.config.text import suggestion
from bakeoff.store.records import CallResult, CheckResult
from bakeoff.store.results import Fault

_LISTED = 20
_NOT_OFFERED = "(a tool that was not offered)"


@dataclass(frozen=True)
class _Finding:
    """What became of one call, and each fault in it as the user and as the model are told it."""

    result: CallResult
    faults: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, kw_only=True)
class ToolCalls(Check):
    """Passes when the model called the expected tools with the expected arguments, and made no other call."""

    expected: Json = option(None, template=True)  # a list of calls, or its JSON text. With none, any valid call passes
    ignore: tuple[str, ...] = ()  # arguments: `reason` of every tool, or `refund.reason` of one
    ignore_tools: tuple[str, ...] = ()
    ignore_case: bool = False
    unordered: bool = False  # the lists inside arguments, as in a `json` check
    in_order: bool = False  # the calls

    revision = 3

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        case, wanted = context.case, self._wanted()
        every_call = calls_made(output, case)
        made = [call for call in every_call if call.name not in self.ignore_tools]
        if wanted is None:
            findings = [self._compared(call, None, case) for call in made]
            faults = [] if made else [("No tool was called.", "No tool was called.")]
        else:
            pairs = self._pairs(wanted, made, case)
            findings, faults = list(self._findings(wanted, made, pairs, case)), []
            if self.in_order and not any(f.faults for f in findings) and not self._same_order(wanted, made, case):
                told = f"The calls are in another order: expected {_listed(wanted)}, found {_listed(made)}."
                faults.append((told, "The calls are not in the right order."))
            if not (wanted or every_call or _says_something(output)):
                faults.append(("There is neither a call nor an answer.", "The answer is empty."))
        faults += [fault for finding in findings for fault in finding.faults]
        more = [f"And {len(faults) - _LISTED} more."] if len(faults) > _LISTED else []
        told = "\n".join([fault[0] for fault in faults[:_LISTED]] + more)
        feedback = "\n".join(dict.fromkeys(fault[1] for fault in faults[:_LISTED]))
        passed = f"As expected: {_listed(made)}." if made else "As expected, no tool was called."
        result = self.result(not faults, told or passed, feedback)
        return amend(result, calls=tuple(finding.result for finding in findings))

    def lint(self, case: Case) -> Iterator[Fault]:
        wanted, tools = self._wanted() or (), {tool.name: tool for tool in case.request.tools}
        if self.agreement:  # another model's call is what it is, and so are production's tools
            return
        for name in dict.fromkeys(call.name for call in wanted):
            if tools and name not in tools:
                yield "error", f'"{name}" is expected, but the case has no such tool{suggestion(name, tools)}.'
        for tool in (tool for tool in tools.values() if not case.templates.is_verbatim(tool.name)):
            if fault := why_unusable(tool):
                yield "error", f"no call of {tool.name} can be validated: {fault} {way_out(tool.name, 'Mend it')}"
            for call in (call for call in wanted if call.name == tool.name):
                if fault := self._slip_in(call, tool):
                    told = f"the expected call of {call.name} breaks the tool's schema, so a valid call would fail."
                    yield "error", f"{told} {fault} {way_out(tool.name, 'Mend one of them')}"

    @property
    def has_answer_key(self) -> bool:
        return self.expected is not None

    @property
    def tells_right_from_wrong(self) -> bool:
        """Where no call is expected, the answer is the text, which this does not read."""
        return bool(self.expected_tools)

    @property
    def expected_answer(self) -> str | None:
        with suppress(BadCheck):
            if (wanted := self._wanted()) is not None:
                return "\n".join(map(str, wanted)) or "No tool call"
        return None

    @property
    def expected_tools(self) -> tuple[str, ...] | None:
        with suppress(BadCheck):
            if (wanted := self._wanted()) is not None:
                return tuple(call.name for call in wanted)
        return None

    def _wanted(self) -> list[Call] | None:
        if self.expected is None:
            return None
        try:
            calls = calls_from(parse_json(self.expected) if isinstance(self.expected, str) else self.expected)
        except ValueError:
            calls = None
        if calls is None or any(call.broken for call in calls):
            raise BadCheck(
                f"`expected` is {shown(self.expected)}, which is no list of calls. "
                'Write [{"name": "...", "arguments": {...}}], or [] for no call.'
            )
        return [call for call in calls if call.name not in self.ignore_tools]

    def _slip_in(self, wanted: Call, tool: Tool) -> str | None:
        """A fault, if each call that it allows has one."""
        ignored = [f"'{name.rpartition('.')[2]}'" for name in self.ignore]
        faults = [
            [fault for fault, _ in argument_faults(call, tool) if not any(name in fault for name in ignored)]
            for call in right_calls(wanted)
        ]
        return faults[0][0] if faults and all(faults) else None

    def _differences(self, wanted: Call, made: Call, case: Case) -> list[Difference]:
        schema = next((tool.parameters for tool in case.request.tools if tool.name == wanted.name), None)
        ignored = (*self.ignore, *(name.removeprefix(f"{wanted.name}.") for name in self.ignore))
        leniency = Leniency(ignore_case=self.ignore_case, unordered=self.unordered, ignore=ignored)
        expected, found = (without_defaults(call.arguments, schema) for call in (wanted, made))
        differences = compare_fields(expected, found, leniency)[1]
        if differences and differences[0].expected == {}:  # that compares as one value, and names no argument
            return [Difference(one.field, MISSING, one.expected) for one in compare_fields(found, {}, leniency)[1]]
        return differences

    def _same_order(self, wanted: Sequence[Call], made: Sequence[Call], case: Case) -> bool:
        return all(a.name == b.name and not self._differences(a, b, case) for a, b in zip(wanted, made, strict=True))

    def _pairs(self, wanted: Sequence[Call], made: Sequence[Call], case: Case) -> dict[int, int]:
        """For each expected call, the call of the same tool that is most like it. Equal ones are paired first."""
        distances = sorted(
            (bool(call.broken), len(self._differences(one, call, case)), n, m)
            for n, one in enumerate(wanted)
            for m, call in enumerate(made)
            if call.name == one.name
        )
        equal = {(n, m) for is_broken, distance, n, m in distances if not (is_broken or distance)}
        partner: dict[int, int] = {}
        for n in range(len(wanted)):
            pair(n, len(made), lambda *both: both in equal, partner)
        pairs = {n: m for m, n in partner.items()}
        for *_, n, m in distances:
            if n not in pairs and m not in partner:
                pairs[n], partner[m] = m, n
        return pairs

    def _findings(
        self, wanted: Sequence[Call], made: Sequence[Call], pairs: dict[int, int], case: Case
    ) -> Iterator[_Finding]:
        taken = set(pairs.values())
        others = [call for m, call in enumerate(made) if m not in taken]
        for n, one in enumerate(wanted):
            if n in pairs:
                yield self._compared(made[pairs[n]], one, case)
                continue
            what = "Another tool was called" if others else "A call is missing" if made else "No tool was called"
            fault = f"{what}: expected {shortened(str(one))}.", f"{what}, where the task needs a certain call."
            yield _Finding(CallResult(tool=one.name, outcome="missing"), [fault])
        for call in others:
            told = f"The call {shortened(str(call))} was not expected."
            fault = told, f"The call of {shortened(call.name)} is not right here."
            yield _Finding(CallResult(tool=_counted_as(call, case), outcome="unexpected"), [fault])

    def _compared(self, made: Call, wanted: Call | None, case: Case) -> _Finding:
        name, tools = shortened(made.name), {tool.name: tool for tool in case.request.tools}
        if wanted is None and tools and made.name not in tools:
            return _Finding(CallResult(tool=_NOT_OFFERED, outcome="unexpected"), [(f"There is no tool {name}.",) * 2])
        if made.broken:
            fault = f"The arguments of {name} are not a JSON object: {shown(made.broken)}."
            return _Finding(CallResult(tool=made.name, outcome="invalid"), [(fault, fault)])
        # No lane is blamed for a fault that the expected call has too.
        allowed = right_calls(wanted) if wanted else []
        shared = [fault for call in allowed for fault in argument_faults(call, tools.get(made.name))]
        invalid = [fault for fault in argument_faults(made, tools.get(made.name)) if fault not in shared]
        differences = self._differences(wanted, made, case) if wanted else []
        start = f"The call of {name} breaks the tool's schema."
        faults = [(f"{start} {told}", f"{start} {feedback}") for told, feedback in invalid] + [
            (f"In the call of {name}, argument {one.output}", f"{name}: {one.feedback.replace('field', 'argument', 1)}")
            for one in differences
        ]
        result = CallResult(
            tool=made.name,
            outcome="invalid" if invalid else "wrong_arguments" if differences else "right",
            arguments=tuple(shortened(one.field) for one in differences[:_LISTED]),
        )
        return _Finding(result, faults)


def _counted_as(call: Call, case: Case) -> str:
    """Names that a model made up share one line of the results."""
    offered = [tool.name for tool in case.request.tools]
    return shortened(call.name) if call.name in offered or not offered else _NOT_OFFERED


def _listed(calls: Sequence[Call]) -> str:
    return shortened(", ".join(map(str, calls)))


def _says_something(output: Output) -> bool:
    texts = [output.answer, *(message.content for message in output.messages if message.role == "assistant")]
    return any(without_thinking(text).strip() for text in texts)
