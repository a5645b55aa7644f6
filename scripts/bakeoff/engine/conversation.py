"""An attempt of several turns: the tool loop, scripted turns and a simulated user.

Each model call is bought and stored as a record of its own, keyed by all that came before it. So a run that was killed
walks through the stored calls again, makes their tool calls on a fresh server, and buys only the rest.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from msgspec.structs import replace as amend

from bakeoff.config.conversation import Message
from bakeoff.config.digests import digest
from bakeoff.config.inputs import InputFile
from bakeoff.config.model import Case, Cell, Loop
from bakeoff.engine.caller import ModelCaller, edited
from bakeoff.engine.simulated_user import user_case, words_of
from bakeoff.engine.spending import failure_of
from bakeoff.engine.state import Call
from bakeoff.engine.toolbox import Toolbox, open_toolbox
from bakeoff.sandbox.processes import ServiceError
from bakeoff.store.attempts import OWN_TURN, USER_TURN, current_attempt, new_attempt, read_attempts
from bakeoff.store.log import LastRequest
from bakeoff.store.records import Attempt, Failure, Reply, now
from bakeoff.store.store import RecordDir


class _Blocked(Exception):
    """No call may be made now, as when the budget is used up."""

    def __init__(self, reason: Failure) -> None:
        self.reason = reason


class _Broken(Exception):
    """The conversation ended in an error that is not the model's. `call` is the stored one that shows it."""

    def __init__(self, failure: Failure, call: Attempt | None = None, *, of_user: bool = False) -> None:
        self.failure, self.call, self.of_user = failure, call, of_user


def buy_attempt(cell: Cell, record_dir: RecordDir, call: Call, caller: ModelCaller) -> Attempt | Failure:
    """The new attempt, which may be an error, or why there is none. The cell's records are locked."""
    if (loop := cell.case.request.loop) is None or not cell.lane.makes_calls:
        return caller.buy(cell, record_dir, call.prefix, call.retry)
    conversation = _Conversation(cell, loop, record_dir, call, caller)
    try:
        attempt = conversation.run()
    except _Blocked as blocked:
        return blocked.reason
    except _Broken as broken:
        attempt = conversation.error(broken)
    if all(stored.id != attempt.id for stored in record_dir.read(call.prefix, Attempt)):
        record_dir.append(call.prefix, attempt)
    return attempt


class _Conversation:
    """One attempt, from its first model call to its last."""

    def __init__(self, cell: Cell, loop: Loop, record_dir: RecordDir, call: Call, caller: ModelCaller) -> None:
        self._cell, self._loop, self._record_dir, self._call, self._caller = cell, loop, record_dir, call, caller
        self._added: list[Message] = []
        self._so_far = digest(call.prefix)
        self._own: list[Attempt] = []
        self._users: list[Attempt] = []
        self._last = {OWN_TURN: LastRequest(), USER_TURN: LastRequest()}
        self._turns = list(loop.turns)
        self._user_has_left = False

    def run(self) -> Attempt:
        case = self._cell.case
        try:
            with open_toolbox(case, self._loop, self._caller.comparison) as toolbox:
                self._refuse_edited_server()
                failure = self._converse(toolbox)
                changes = toolbox.files_left()
        except ServiceError as error:
            message, next_step = f"The MCP server {error}", "Mend the server, or run again."
            raise _Broken(
                Failure(layer="harness", detail="tool_server", message=message, next_step=next_step)
            ) from None
        self._caller.halt_if_abandoned()
        self._refuse_edited_server()
        replies = [one.reply for one in self._own]
        reply = amend(
            replies[-1],
            failure=failure or (changes and changes.failure),
            requests=tuple(chain.from_iterable(one.requests for one in replies)),
            duration_s=round(sum(one.duration_s or 0 for one in replies), 4),
            first_token_s=replies[0].first_token_s,
            files=changes.files if changes else None,
            deleted=changes.deleted if changes else (),
            notes=tuple(dict.fromkeys(chain(*(one.notes for one in replies), changes.notes if changes else ()))),
            messages=tuple(self._added),
            user_requests=tuple(chain.from_iterable(one.reply.requests for one in self._users)),
        )
        return amend(self._stamped(reply, self._own[0].started_at), log=self._own[-1].log)

    def error(self, broken: _Broken) -> Attempt:
        """Holds the requests of the failed call alone: those before it belong to the attempt that will use them."""
        if (call := broken.call) is None:
            return self._stamped(Reply(failure=broken.failure), now())
        reply = Reply(user_requests=call.reply.requests) if broken.of_user else call.reply
        return amend(self._stamped(amend(reply, failure=broken.failure), call.started_at), id=call.id, log=call.log)

    def _stamped(self, reply: Reply, started_at: str) -> Attempt:
        feedback, concurrency = self._call.retry and self._call.retry.feedback, self._caller.comparison.concurrency
        return new_attempt(self._cell, reply, started_at, concurrency=concurrency, feedback=feedback or None)

    def _converse(self, toolbox: Toolbox) -> Failure | None:
        """Returns the model's own failure, if there is one."""
        case = toolbox.case
        if retry := self._call.retry:
            self._take_up(retry.earlier, toolbox)
            self._add(Message("user", retry.feedback))
        elif not case.messages or case.messages[-1].role in ("system", "assistant"):
            self._user_speaks()
        for _ in range(self._loop.max_turns):
            reply = self._model_replies(case)
            if reply.failure:
                self._add(Message("assistant", reply.answer))
                return reply.failure
            self._add(message := reply.messages[-1] if reply.messages else Message("assistant", reply.answer))
            for call in message.tool_calls:
                self._add(toolbox.answer(call))
            if not message.tool_calls and not self._user_speaks():
                return None
        unfinished = f"The work was not finished within {self._loop.max_turns} turns."
        return Failure(layer="model", detail="max_turns", message=unfinished)

    def _take_up(self, earlier: Reply, toolbox: Toolbox) -> None:
        """A retry goes on where the first try ended, with the server in the state that its calls led to."""
        for message in earlier.messages:
            self._add(message if message.text or message.role != "assistant" else Message("assistant", "(no answer)"))
            for call in message.tool_calls:
                toolbox.answer(call)
        said = sum(message.role == "user" for message in earlier.messages)
        self._turns = self._turns[said:]
        self._user_has_left = earlier.failure is None

    def _add(self, message: Message) -> None:
        self._added.append(message)
        self._so_far = digest([self._so_far, message.for_key()])

    def _model_replies(self, case: Case) -> Reply:
        history = tuple(self._added)
        if not any(message.role == "user" for message in case.messages):  # the lane's wording goes around the opening
            case, history = replace(case, messages=(*case.messages, *history[:1])), history[1:]
        call = self._stored_or_bought(replace(self._cell, case=case), OWN_TURN, history)
        if (failure := failure_of(call, self._cell.lane)) and failure.layer != "model":
            raise _Broken(failure, call)
        self._own.append(call)
        return call.reply

    def _user_speaks(self) -> bool:
        """Adds the user's next message, and returns whether there was one."""
        text = ""
        if self._turns:
            text = self._turns.pop(0)
        elif self._loop.user and not self._user_has_left:
            text = self._ask_user(self._loop.user)
        if text:
            self._add(Message("user", text))
        return bool(text)

    def _ask_user(self, instructions: str) -> str:
        lane, case = self._caller.comparison.user, self._cell.case
        assert lane, "the loader refuses a case with a user where the config has none"
        asked = user_case(case, instructions, (*case.messages, *self._added))
        as_lane = replace(asked, name=self._cell.path)  # so that no two conversations share a raw log
        call = self._stored_or_bought(
            Cell(as_lane, lane, self._cell.repeat, self._cell.round), USER_TURN, (), self._is_usable
        )
        text, self._user_has_left = words_of(call.reply.answer)
        cause = failure_of(call, lane)
        if cause or not self._is_usable(call):
            said = cause.message if cause else "It said nothing."
            next_step = (cause and cause.next_step) or "Mend the config's `user`, or the case's instructions for it."
            failure = Failure(
                layer="harness", detail="user_lane", message=f"The simulated user failed. {said}", next_step=next_step
            )
            raise _Broken(failure, call, of_user=True)
        self._users.append(call)
        return text

    def _is_usable(self, users_call: Attempt) -> bool:
        """One that is not, such as a reply that was cut off, is an error, and the next run asks again."""
        text, has_left = words_of(users_call.reply.answer)
        return not users_call.reply.failure and bool(text or (has_left and self._own))

    def _stored_or_bought(
        self, cell: Cell, who: str, history: tuple[Message, ...], usable: Callable[[Attempt], bool] | None = None
    ) -> Attempt:
        prefix = f"{who}-{self._so_far[:16]}"
        calls = list(filter(usable, read_attempts(self._record_dir, prefix, fails=lambda turn: True, cell=cell)))
        stored = current_attempt(calls, cell.lane.timeout_s, cell.case.form_digest)
        call = stored or self._caller.buy(cell, self._record_dir, prefix, history=history, last=self._last[who])
        if isinstance(call, Failure):
            raise _Blocked(call)
        return call

    def _refuse_edited_server(self) -> None:
        folder = self._cell.case.folder
        if failure := edited(InputFile(name, folder / name, then) for name, then in self._loop.server_files.items()):
            raise _Blocked(failure)
