"""A job of sorting tickets, commands run in this process, and LiteLLM's real router."""

import json
import os
import re
import subprocess
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bakeoff.cli.main import app
from bakeoff.errors import UserError
from support.logs import as_lines, logged, system, used, user

PROMPT = "Sort the ticket into a queue."
QUEUES = ("billing", "shipping")
DEAR, CHEAP = ({"input": price, "output": 0} for price in (1000, 100))  # $0.01 and $0.001 for 10 tokens
LITELLM = os.environ.get("BAKEOFF_LITELLM_PYTHON")
needs_litellm = pytest.mark.skipif(not LITELLM, reason="BAKEOFF_LITELLM_PYTHON is not set: see .ci/install-litellm")


def number(text):
    return int(re.search(r"Ticket (\d+)", text)[1])


def queue(n):
    return QUEUES[n % 2]


def ticket(n, prompt=PROMPT):
    return [system(prompt), user(f"Ticket {n}")]


def line(n, model, reply=None, *, served=None, prompt=PROMPT, tokens=10, **request):
    """Of a plain log, a minute after the one before."""
    around = {"timestamp": 1_790_000_000 + 60 * n}
    record = logged(ticket(n, prompt), queue(n) if reply is None else reply, model=model, around=around, **request)
    record["response"]["model"] = served or model
    return used(record, tokens, 20)


def write_log(project, name, lines):
    return project.write(name, as_lines(lines)).name


def command(project, *arguments, expect=0):
    """The result's `said` is all that it printed, on one line."""
    with chdir(project.folder):
        done = CliRunner().invoke(app, list(arguments), env={"COLUMNS": "200"})
    if done.exception and not isinstance(done.exception, SystemExit | UserError):
        raise done.exception
    refusal = str(done.exception) if isinstance(done.exception, UserError) else ""
    done.said = " ".join(f"{done.output} {refusal}".split())
    assert (2 if refusal else done.exit_code) == expect, done.said
    return done


@contextmanager
def litellm_router(project):
    """Gives a function from a config's text and requests to the replies. The router's log goes to live.jsonl."""
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    script, pipes = Path(__file__).with_name("litellm_router.py"), subprocess.PIPE
    with subprocess.Popen(
        [LITELLM, "-P", script], env=environment | {"MOCK_KEY": "dummy"}, stdin=pipes, stdout=pipes, text=True
    ) as router:

        def serve(config, requests):
            path = project.write(f"results/{project.config['name']}/litellm.yaml", config)
            print(json.dumps([str(path), requests, str(project.folder / "live.jsonl")]), file=router.stdin, flush=True)
            return json.loads(next(said for said in router.stdout if said.startswith("answers: "))[9:])

        try:
            yield serve
        finally:
            router.kill()
