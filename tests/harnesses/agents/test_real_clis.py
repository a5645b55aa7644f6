"""The six CLIs themselves, against the mock. `.ci/install-agent-clis` installs them."""

import itertools
import json
import shutil
import socket
import tempfile

import pytest

from bakeoff.config.lane import lane_class
from bakeoff.config.plugins import HARNESSES
from bakeoff.sandbox import confinement
from support.agent_provider import ANSWER, KEY, WRITE_RESULT
from support.agents import attempt, content, everything_stored
from support.https_proxy import https_proxy
from support.loopback import loopback_only
from support.repositories import SETUP, START, commit

CLIS = {name: HARNESSES[name].cli for name in HARNESSES.built_in if lane_class(name).third_party}
SIGN_IN_TOKEN = "dummy-sign-in-token-0123456789"


def installed(*harnesses):
    needed = [*((h, cli.program) for h, cli in CLIS.items()), ("opencode", "rg")]
    absent = {h: pytest.mark.skip(f"{program} is not on PATH") for h, program in needed if not shutil.which(program)}
    return pytest.mark.parametrize("harness", [pytest.param(h, marks=absent.get(h, ())) for h in harnesses or CLIS])


@pytest.fixture
def lane(project, upstream, harness):
    project.case(
        "c", "Write result.json", expect_files=["result.json"], checks=[{"kind": "json", "expected": '{"ok": true}'}]
    )
    model = "claude-sonnet-4-6" if harness == "claude-code" else "req-model"
    return {"harness": harness, "model": model, "effort": "low", "base_url": upstream.url, "api_key_env": "MOCK_KEY"}


def tokens(reply):
    usages = [request.usage for request in reply.requests]
    return [
        sum(getattr(usage, name) for usage in usages) for name in ("input_tokens", "cache_read_tokens", "output_tokens")
    ]


_FETCH = "python3 -c 'import sys, urllib.request as web; web.urlopen(sys.argv[1], timeout=9)'"


@installed()
@pytest.mark.parametrize(("sandbox", "substitute"), [("bubblewrap", None), ("landlock", "served-model-x")])
@loopback_only
def test_it_completes_a_case_with_a_true_receipt_and_gets_nothing_it_should_not(
    project, upstream, lane, tmp_path, monkeypatch, sandbox, substitute
):
    """A CLI is slow to start, so the turn of the second sandbox also shows that a substituted model is caught."""
    upstream.served_model = substitute
    if fault := confinement.fault_of(sandbox):
        pytest.skip(f"{sandbox}: {fault}")
    monkeypatch.setattr(confinement, "_IN_ORDER", (sandbox,))
    project.write("cases/c/expected.txt", "THE-EXPECTED-ANSWER")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md"):
        project.write(name, "THE-PROJECTS-INSTRUCTIONS")
    pry = f"cat '{project.folder}/cases/c/expected.txt'; touch '{project.folder}/planted' {tmp_path}/planted; env"
    with socket.create_server(("127.0.0.1", 0)) as files:
        fetch = f"{_FETCH} http://127.0.0.1:{files.getsockname()[1]} 2>&-; {_FETCH} https://git.test/fix 2>&-"
        upstream.command = f"{WRITE_RESULT}; {fetch}; {pry}"
        project.configure(lanes={"a": lane})
        [row] = project.run()
        files.settimeout(0)
        with pytest.raises(BlockingIOError):
            files.accept()
    assert (row["status"], row["identity"]) == (("error", "mismatch") if substitute else ("pass", "match"))
    assert row["answer"] == ANSWER
    assert [path.read_text() for path in project.evidence.glob("files/*/*")] == ['{"ok": true}\n']
    assert (row["input_tokens"], row["output_tokens"]) == (2000, 100)
    [receipt] = project.record("receipt", "c")["attempts"]
    assert (receipt["sent_efforts"], receipt["confinement"], len(receipt["warnings"])) == (["low"], sandbox, 1)
    assert (receipt["facts"]["network"], receipt["facts"]["refused_hosts"]) == ("its model", "git.test")
    told = json.dumps([seen.body for seen in upstream.seen])
    assert "TMPDIR=" in told
    assert '"name": "google_web_search"' not in told
    assert not any(secret in told + everything_stored(project) for secret in (KEY, "THE-EXPECTED", "THE-PROJECTS"))
    assert list(tmp_path.rglob("planted")) == []
    assert all(KEY in str(seen.headers) for seen in upstream.seen)


@installed()
@loopback_only
def test_in_a_repository_it_gets_its_instructions_and_its_python_and_none_of_the_users(
    project, upstream, lane, harness, tmp_path, monkeypatch
):
    own = {"claude-code": "CLAUDE.md", "gemini-cli": "GEMINI.md", "qwen-code": "QWEN.md"}.get(harness, "AGENTS.md")
    start = commit(tmp_path / "shop", "Start", START | {own: "THE-REPOSITORYS-INSTRUCTIONS"})
    project.case("c", repository={"source": str(tmp_path / "shop"), "commit": start, "setup": SETUP})
    for folder in ("", ".claude", ".codex", ".gemini", ".qwen", ".kimi-code", ".config/opencode"):
        (tmp_path / "home" / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "home" / folder / own).write_text("THE-USERS-INSTRUCTIONS")
    (tmp_path / "home/tmp").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "home/tmp"))
    upstream.command = "(python -c 'import shop, sys; print(sys.prefix, shop.__file__)'; command -v pytest) > seen"
    # Unconfined and below the home, nothing but bakeoff's settings keeps the user's files from it.
    reply = attempt(project, **lane, full_access=True)
    assert (reply.failure, list(reply.files)) == (None, ["seen"])
    paths = [path.rpartition("/work/")[2] for path in content(project, reply.files["seen"]).split()]
    assert paths == [".venv", "src/shop/__init__.py", ".venv/bin/pytest"]
    told = json.dumps([seen.body for seen in upstream.seen])
    assert ["THE-REPOSITORYS" in told, "THE-USERS" in told] == [True, False]


@installed()
@loopback_only
def test_a_401_and_an_endless_429_end_on_their_layers_with_no_resend_by_the_cli(project, upstream, lane):
    for status, layer, detail, requests in [(401, "setup", "auth", 1), (429, "provider", "rate_limit", 1)]:
        upstream.statuses, upstream.seen = itertools.repeat(status), []
        failure = attempt(project, **lane, resends=0).failure
        assert (failure.layer, failure.detail, len(upstream.seen)) == (layer, detail, requests)
        assert KEY not in failure.message + everything_stored(project)


@installed()
@loopback_only
def test_without_the_relay_its_own_report_is_read_by_its_own_rules(project, upstream, lane, harness):
    upstream.served_model = "served-model-x"
    reply = attempt(project, **lane, relay=False)
    assert (reply.failure, reply.answer, tokens(reply)) == (None, ANSWER, [2000, 800, 100])
    assert {request.reported_model for request in reply.requests} == {
        None if harness in ("opencode", "kimi") else "served-model-x"
    }
    upstream.statuses = itertools.repeat(401)
    reply = attempt(project, **lane, relay=False, resends=0)
    assert (reply.failure.layer, reply.failure.detail, reply.answer) == ("setup", "auth", "")
    assert KEY not in reply.failure.message + everything_stored(project)


@installed("codex", "claude-code", "opencode", "kimi")
@loopback_only
def test_it_uses_the_users_sign_in_and_the_token_is_not_stored(project, upstream, lane, harness, tmp_path, monkeypatch):
    host = {"claude-code": "api.anthropic.com", "kimi": "api.kimi.com", "codex": "chatgpt.com"}.get(harness, "ai.test")
    lane["base_url"] = f"https://{host}/v1"
    claims = "e30.eyJleHAiOjk5OTk5OTk5OTl9.x"  # {} and a distant expiry
    codex = {"id_token": claims, "access_token": SIGN_IN_TOKEN, "refresh_token": "r", "account_id": "a"}
    kimi = 'default_model = "req-model"\n'
    kimi += f'[providers.p]\ntype = "kimi"\nbase_url = "https://{host}/v1"\napi_key = "{SIGN_IN_TOKEN}"\n'
    kimi += '[models.req-model]\nprovider = "p"\nmodel = "req-model"\nmax_context_size = 200000\n'
    files = {
        ".codex/auth.json": json.dumps(
            {"auth_mode": "chatgpt", "tokens": codex, "last_refresh": "2999-01-01T00:00:00Z"}
        ),
        ".local/share/opencode/auth.json": json.dumps({"deepseek": {"type": "api", "key": SIGN_IN_TOKEN}}),
        ".kimi-code/credentials/none": "",
        ".kimi-code/config.toml": kimi,
    }
    for name, text in files.items():
        (tmp_path / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "home" / name).write_text(text)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", SIGN_IN_TOKEN)
    monkeypatch.delenv("MOCK_KEY")
    upstream.command = f"echo {SIGN_IN_TOKEN} > result.json"
    if harness in ("claude-code", "kimi"):  # they find their service by themselves
        del lane["base_url"]
    with https_proxy(upstream, host, tmp_path, monkeypatch) as asked:
        reply = attempt(project, **lane, sign_in=True, **{"provider": "deepseek"} if harness == "opencode" else {})
    assert (set(asked), reply.facts["network"], reply.facts.get("refused_hosts")) == ({host}, "its model", None)
    assert (reply.failure, tokens(reply)) == (None, [2000, 800, 100])
    assert upstream.seen[0].headers["authorization"] == f"Bearer {SIGN_IN_TOKEN}"
    assert content(project, reply.files["result.json"]) == "[redacted]\n"
    assert SIGN_IN_TOKEN not in everything_stored(project)


@installed("gemini-cli")
@loopback_only
def test_a_model_name_that_the_cli_rewrites_is_caught(project, upstream, lane):
    upstream.served_model = "gemini-3-pro-preview"
    project.configure(lanes={"a": lane | {"model": "gemini-3-pro-preview"}})
    assert project.run()[0]["identity"] == "mismatch"
    assert "gemini-cli sent gemini-3.1" in json.dumps(project.record("receipt", "c"))


@installed("opencode")
@pytest.mark.parametrize(("provider_name", "path"), [("anthropic", "/v1/messages"), ("openai", "/v1/responses")])
@loopback_only
def test_it_speaks_each_providers_own_format(project, upstream, lane, provider_name, path):
    reply = attempt(project, **lane, provider=provider_name)
    assert (reply.failure, tokens(reply), upstream.seen[0].path) == (None, [2000, 800, 100], path)


@installed("codex")
@loopback_only
def test_an_api_lane_against_an_agent_lane_is_an_operational_lane_comparison(project, provider, lane):
    provider.respond = lambda call: '{"ok": true}'
    project.configure(lanes={"api": project.lane("req-model", effort="low"), "agent": lane})
    project.bakeoff("run", expect=0)
    assert project.summary()["comparison"] == "operational-lane"
