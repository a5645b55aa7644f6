"""One pass over a log from after the switch: who answered, what failed, and what the decision never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from msgspec.structs import replace

from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.config.model_names import likeness, same_model
from bakeoff.config.rewrites import Rewrite, rewritten
from bakeoff.importers.logs.replies import job_of
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable
from bakeoff.words import counted, listed, percent

_MUCH_LONGER = 2  # times the longest case
_FEW_PROMPTS = 10  # with more than these, prompts are put together for each request, and only their openings count
_MOST_NAMES = 1000
_NO_USE = (Skip.EMPTY, Skip.BROKEN_CALL)


@dataclass
class Asked:
    """The requests that were sent to one lane's model."""

    answered: int = 0
    useless: int = 0  # empty replies, and calls with broken arguments
    failed: int = 0
    fell_back: int = 0  # of those that failed, as far as the log shows it
    others: Counter[str] = field(default_factory=Counter)  # by the model that answered in its place
    tools: Counter[str] = field(default_factory=Counter)  # here and below, only what the decision never saw
    prompts: Counter[str] = field(default_factory=Counter)
    longer: int = 0

    @property
    def requests(self) -> int:
        return self.answered + self.useless + self.failed + self.others.total()

    def unseen(self) -> Iterator[str]:
        for noun, names in ("tool", self.tools), ("system prompt", self.prompts):
            if names:
                each = (f'"{name}" ({counted(count, "request")})' for name, count in names.most_common())
                yield f"the {noun}{'s' * (len(names) > 1)} {listed(each, 3)}"
        if self.longer:
            yield f"{counted(self.longer, 'request')} over twice as long as its longest case"

    def share(self, count: int) -> str:
        return percent(count / self.requests)


class LiveLog:
    """Passes on the requests that a new lane's own model answered, without that lane's own prompt and settings."""

    def __init__(self, comparison: Comparison, lanes: Sequence[Lane]) -> None:
        """A model that several of `lanes` have is taken for the first."""
        self.asked: dict[str, Asked] = defaultdict(Asked)
        self.models: Counter[str] = Counter()  # of all usable requests, as the log names them
        self.to_old = 0  # those that the old lane answered
        self._old, self._lanes = comparison.lane(comparison.baseline), lanes
        self._lane_of = cache(self._find_lane)
        self._failed_traces: dict[str, str] = {}  # the lane of each
        self._old_traces: set[int] = set()
        cases = comparison.cases
        self._tools = {tool.name for case in cases for tool in case.request.tools}
        self._longest = max(_length(case.messages) for case in cases)
        jobs = {job_of(_as_request(case)) for case in cases}
        self._by_opening = len(jobs) > _FEW_PROMPTS
        self._prompts = set(map(self._prompt_name, jobs))
        self._settings = {name: value for case in cases for name, value in case.request.settings.items()}

    def of_new_lanes(self, readings: Iterable[LoggedRequest | Unusable]) -> Iterator[LoggedRequest | Unusable]:
        for reading in readings:
            if isinstance(reading, Unusable):
                self._note_failure(reading)
                yield reading
            elif own := self._own_answer(reading):
                yield own
        for trace, lane in self._failed_traces.items():
            self.asked[lane].fell_back += hash(trace) in self._old_traces

    def _find_lane(self, model: str) -> Lane | None:
        """Where the old and a new lane have the same model, as after a change of prompt, it is the new one."""
        lanes = [*self._lanes, self._old]
        exact = (lane for lane in lanes if model in (lane.model, *lane.accept_models))
        alike = (lane for lane in lanes if same_model(lane.model, model) or same_model(model, lane.model))
        return next(exact, None) or next(alike, None) if model else None

    def _note_failure(self, failure: Unusable) -> None:
        if (lane := self._lane_of(failure.model)) in (None, self._old):
            return
        assert lane
        asked = self.asked[lane.name]
        if failure.reason in _NO_USE:
            asked.useless += 1
        elif failure.reason is Skip.FAILED and failure.trace not in self._failed_traces:
            asked.failed += 1
            if failure.trace:
                self._failed_traces[failure.trace] = lane.name

    def _own_answer(self, request: LoggedRequest) -> LoggedRequest | None:
        """A gateway's own name for the job stands for no lane, or for the old one. Then the reply says who answered."""
        asked_for, served = self._lane_of(request.model), self._lane_of(request.served_model)
        lane = served if served and asked_for in (None, self._old) else asked_for
        self.models[lane.model if lane else request.model or request.served_model] += 1
        if lane is None:
            return None
        messages = _without_own_prompt(request.messages, lane)
        lacks_its_prompt = bool(lane.system or lane.wording) and messages == request.messages
        if lane is self._old or (lane.model == self._old.model and lacks_its_prompt):
            self.to_old += 1
            self._old_traces.update([hash(request.trace)] if request.trace else ())
            return None
        asked = self.asked[lane.name]
        if served is self._old and served.model != lane.model:
            self.to_old += 1
            asked.failed, asked.fell_back = asked.failed + 1, asked.fell_back + 1
            return None
        if request.served_model and served is not lane and likeness(lane.model, request.served_model) == "other":
            asked.others[request.served_model] += 1
            return None
        asked.answered += 1
        request = replace(request, messages=messages)
        self._note_unseen(request, asked)
        own = {"temperature": lane.temperature, "max_tokens": lane.max_tokens, "reasoning_effort": lane.effort}
        overridden = {*(name for name, value in own.items() if value is not None), *lane.extra_body}
        settings = {name: value for name, value in request.settings.items() if name not in overridden}
        settings |= {name: self._settings[name] for name in overridden & self._settings.keys()}
        return replace(request, model=lane.model, settings=settings)

    def _note_unseen(self, request: LoggedRequest, asked: Asked) -> None:
        tools = {tool.name for tool in request.tools} | {call.name for call in request.reply.tool_calls}
        prompts = {self._prompt_name(job_of(request))}
        for counts, new in (asked.tools, tools - self._tools), (asked.prompts, prompts - self._prompts):
            counts.update(name for name in sorted(new) if name in counts or len(counts) < _MOST_NAMES)
        asked.longer += _length(request.messages) > _MUCH_LONGER * self._longest

    def _prompt_name(self, job: str) -> str:
        return job.rpartition(" (")[0] or job if self._by_opening else job


def _as_request(case: Case) -> LoggedRequest:
    return LoggedRequest(messages=tuple(case.messages), reply=Message("assistant"))


def _length(messages: Iterable[Message]) -> int:
    return sum(len(message.text) for message in messages)


def _without_own_prompt(messages: Sequence[Message], lane: Lane) -> tuple[Message, ...]:
    """As the application wrote them. A log that was made before the gateway added the lane's prompt has none."""
    found = rewritten(messages, [Rewrite(one.role, one.after, one.before) for one in lane.adapted])
    if lane.system and found[0].role == "system" and found[0].content.startswith(lane.system):
        rest = found[0].content.removeprefix(lane.system).lstrip("\n")
        found[:1] = [replace(found[0], content=rest, parts=())] * bool(rest)
    last = max(n for n, message in enumerate(found) if message.role == "user")
    before, *_, after = (lane.wording or "{prompt}").split("{prompt}")
    text = found[last].content
    if (before or after) and text.startswith(before) and text.endswith(after) and len(text) > len(before + after):
        found[last] = replace(found[last], content=text[len(before) : len(text) - len(after)], parts=())
    return tuple(found)
