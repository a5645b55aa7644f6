"""What answers a model's tool calls in one attempt: canned results, and the case's MCP server."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from msgspec.structs import replace as amend

from bakeoff.checks.base import BadCheck
from bakeoff.config.conversation import Message, Tool, ToolCall
from bakeoff.config.json_text import parse_json
from bakeoff.config.loop import mcp_address
from bakeoff.config.model import Case, Comparison, Loop
from bakeoff.config.options import Json
from bakeoff.engine.mcp.client import McpClient
from bakeoff.engine.mcp.transports import Http, Stdio
from bakeoff.errors import UserError
from bakeoff.harnesses.agents.changes import Changes, Keeper, keep_changes, listing
from bakeoff.sandbox.case_commands import start_case_service
from bakeoff.sandbox.processes import Service, ServiceError
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.sandbox.workspace import Workspace
from bakeoff.store.redaction import Redactor
from bakeoff.store.store import Store

_LAST_WRITES_S = 10  # for a server that saves its state when its stdin closes
_LISTED_FAULTS = 5
_WHERE_IT_RUNS = (
    'It starts in an empty folder and sees only the case folder, so name its files as "{case}/server.py". '
    "For code that lies elsewhere, put a symbolic link to its folder there."
)


class Toolbox:
    """The tools of one attempt. Use `open_toolbox`. A server that fails raises ServiceError."""

    def __init__(self, case: Case, loop: Loop, comparison: Comparison, resources: ExitStack) -> None:
        self._case, self._canned = case, loop.tool_results
        self._keeper = Keeper(Store(comparison.evidence_folder), Redactor.for_variables(loop.mcp_pass_env))
        self._client: McpClient | None = None
        self._service: Service | None = None
        if url := mcp_address(loop.mcp):
            server = resources.enter_context(closing(Http(url, next(iter(loop.mcp_pass_env), None))))
            self._client = McpClient(server)
        elif loop.mcp:
            scratch = resources.enter_context(scratch_folder())
            self._running = resources.enter_context(ExitStack())
            self._workspace = Workspace(scratch, case, comparison)
            self._start = listing(self._workspace.folder)
            self._service = start_case_service(
                loop.mcp, case, comparison, scratch=scratch, network=loop.mcp_network, pass_env=loop.mcp_pass_env
            )
            self._running.callback(self._service.close)
            self._client = McpClient(Stdio(self._service))
        self._served = {tool.name: tool for tool in self._client.tools} if self._client else {}
        self._tools = self._served | {tool.name: tool for tool in case.request.tools}

    @property
    def case(self) -> Case:
        """The case, with the server's tools on offer beside its own."""
        return replace(self._case, request=amend(self._case.request, tools=tuple(self._tools.values())))

    def answer(self, call: ToolCall) -> Message:
        """The result of a call. A call that is not valid gets an error, from which the model may recover."""
        result = self._result(call)
        return amend(result, content=self._keeper.redactor.text(result.content), tool_call_id=call.id)

    def _result(self, call: ToolCall) -> Message:
        if (tool := self._tools.get(call.name)) is None:
            return _error(f'there is no tool "{call.name}". The tools are: {", ".join(self._tools) or "none"}.')
        try:
            arguments = parse_json(call.arguments.strip() or "{}")
        except ValueError as error:
            return _error(f"the arguments are not valid JSON ({error}).")
        if not isinstance(arguments, dict):
            return _error("the arguments must be a JSON object.")
        # Also for a server: if such a call made it die, the model's mistake would count as an error.
        if faults := _schema_faults(tool, arguments):
            return _error(faults)
        if call.name in self._canned:
            return Message("tool", self._canned[call.name])
        if self._client and call.name in self._served:
            return self._client.call(call.name, arguments)
        return _error("this tool is not available now.")

    def files_left(self) -> Changes | None:
        """Ends the server, and stores the state that it leaves."""
        if self._service is None:
            return None
        self._running.pop_all()
        self._service.close(_LAST_WRITES_S)
        return keep_changes(self._workspace, self._start, self._case, self._keeper)


def _error(why: str) -> Message:
    return Message("tool", f"Error: {why}", is_error=True)


def _schema_faults(tool: Tool, arguments: Json) -> str:
    from bakeoff.checks.json_schema import schema_faults

    with suppress(BadCheck, TimeoutError):  # a schema that cannot be used is not the model's fault
        return " ".join(told for told, _ in schema_faults(tool.parameters or {}, arguments)[:_LISTED_FAULTS])
    return ""


@contextmanager
def open_toolbox(case: Case, loop: Loop, comparison: Comparison) -> Iterator[Toolbox]:
    """Starts the server afresh, if there is one. A ServiceError that leaves this holds no key."""
    with ExitStack() as resources:
        try:
            yield Toolbox(case, loop, comparison, resources)
        except ServiceError as error:
            raise ServiceError(Redactor.for_variables(loop.mcp_pass_env).text(str(error))) from None


def as_first_sent(case: Case, comparison: Comparison) -> Case:
    """The case as the model's first call has it, for which its server is started once. Raises a UserError."""
    if not (loop := case.request.loop):
        return case
    if not any(message.role == "user" for message in case.messages):
        case = replace(case, messages=(*case.messages, Message("user", "(the simulated user's first message)")))
    try:
        with open_toolbox(case, loop, comparison) as toolbox:
            return toolbox.case
    except ServiceError as error:
        where = "" if mcp_address(loop.mcp) else f"\n{_WHERE_IT_RUNS}"
        raise UserError(f"the MCP server {error}{where}") from None
