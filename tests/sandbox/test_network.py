"""What an agent reaches. Every server is the test's own, on loopback, and no name is looked up."""

import base64
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bakeoff.errors import UserError
from bakeoff.sandbox.proxy import Host
from bakeoff.store import corrections
from support.agents import attempt, needs_sandbox
from support.repositories import START, commit

CLIENT = """
import os, sys, urllib.request as web
for url in sys.argv[1:]:
    try:
        print(web.urlopen(url, timeout=30).read().decode())
    except OSError as error:
        print(getattr(error, "code", "closed"))
if base := os.environ.get("OPENAI_BASE_URL"):
    key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    print(web.urlopen(web.Request(base + "/chat/completions", b'{"model": "m", "messages": []}', key)).status)
"""


@pytest.fixture
def files():
    """A file server with the answers. It also plays the user's own proxy."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.requestline, self.headers.get("proxy-authorization")))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ANSWERS")

        do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(project, upstream):
    project.cases(1)

    def fetch(*urls, relayed=True, **lane):
        route = {"base_url": upstream.url, "api_key_env": "MOCK_KEY"} if relayed else {}
        return attempt(project, command=["python", "-c", CLIENT, *urls], **route, **lane)

    return fetch


def test_an_agent_reaches_its_model_and_only_what_its_lane_opens(fetch, files, sandbox):
    url = f"http://{files.address}/"
    closed, listed, opened = fetch(url), fetch(url, network=[files.address]), fetch(url, network=True)
    assert [reply.answer.split() for reply in (closed, listed, opened)] == [
        ["closed", "200"],
        *[["ANSWERS", "200"]] * 2,
    ]
    assert [reply.facts["network"] for reply in (closed, listed, opened)] == [
        "its model",
        f"its model, {files.address}",
        "all",
    ]
    assert len(files.seen) == 2


def test_a_command_with_no_relay_keeps_the_network_except_on_a_repository(fetch, files, project, tmp_path, sandbox):
    url = f"http://{files.address}/"
    assert fetch(url, relayed=False).answer == "ANSWERS\n"
    assert fetch(url, relayed=False, network=False).answer == "closed\n"
    project.case("c01", repository={"source": str(tmp_path / "shop"), "commit": commit(tmp_path / "shop", "S", START)})
    assert fetch(url, relayed=False).answer == "closed\n"


@needs_sandbox
def test_an_answer_made_with_the_network_open_stays_and_is_not_compared_with_new_ones(project, upstream, monkeypatch):
    project.cases(2, checks=[{"kind": "equals", "expected": "200"}])
    lane = {
        "harness": "command",
        "command": ["python", "-c", CLIENT],
        "base_url": upstream.url,
        "api_key_env": "MOCK_KEY",
    }
    project.configure(lanes={"a": lane | {"model": "m"}})
    with monkeypatch.context() as before:
        before.setattr(corrections, "CORRECTIONS", ())
        project.run()
    project.configure(lanes={"a": lane | {"model": "m"}, "b": lane | {"model": "m", "effort": "low"}})
    project.run()
    assert len(upstream.seen) == 4
    assert "kept from all of the network" in str(project.summary()["versus_baseline"]["b"])


def test_listed_hosts_go_through_the_users_proxy_and_others_are_refused_by_name(fetch, files, monkeypatch, sandbox):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@{files.address}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    urls = ["http://files.index.test/a?b", "https://files.index.test/", "http://git.test/", "http://a.index.test:22/"]
    reply = fetch(*urls, network=["*.index.test"])
    assert reply.answer.split() == ["ANSWERS", "closed", "403", "403", "200"]  # the server speaks no TLS
    login = "Basic " + base64.b64encode(b"me:p@ss").decode()
    asked = ["GET http://files.index.test:80/a?b HTTP/1.1", "CONNECT files.index.test:443 HTTP/1.1"]
    assert files.seen == [(line, login) for line in asked]
    assert reply.facts["refused_hosts"] == "a.index.test:22, git.test"
    assert "git.test" in reply.notes[0]


@needs_sandbox
def test_an_agent_is_not_told_the_password_in_a_bad_address_of_the_users_proxy(project, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://me:private/x@localhost")
    code = (
        "import http.client, os; via = http.client.HTTPConnection(os.environ['HTTPS_PROXY'][7:])\n"
        "via.request('GET', 'http://index.test/'); print(via.getresponse().read().decode())"
    )
    project.cases(1)
    answer = attempt(project, command=["python", "-c", code], network="index.test").answer
    assert "cannot be reached" in answer and "private" not in answer


@needs_sandbox
def test_a_tunnel_carries_bytes_both_ways(project, files):
    code = (
        "import http.client, os, sys; via = http.client.HTTPConnection(os.environ['HTTPS_PROXY'][7:])\n"
        "via.set_tunnel(sys.argv[1]); via.request('GET', '/'); print(via.getresponse().read().decode())"
    )
    project.cases(1)
    assert attempt(project, command=["python", "-c", code, files.address], network=files.address).answer == "ANSWERS\n"


@needs_sandbox
def test_a_program_that_fails_for_want_of_the_network_is_an_error_that_says_what_to_write(project):
    project.cases(1)
    with socket.create_server(("127.0.0.1", 0)) as database:
        for url, told in {"https://db.test/": "db.test", f"http://127.0.0.1:{database.getsockname()[1]}": ""}.items():
            code = f"import urllib.request; urllib.request.urlopen('{url}')"
            failure = attempt(project, command=["python", "-c", code], network=False).failure
            assert failure.layer == "harness"
            assert told in failure.next_step and "`network`" in failure.next_step


@pytest.mark.parametrize(
    ("lane", "told"),
    [
        ({"network": ["https://pypi.org/simple"]}, "like pypi.org"),
        ({"network": ["*"]}, "like pypi.org"),
        ({"network": ["localhost"]}, "needs a port"),
        ({"network": ["pypi.org"], "full_access": True}, "Remove one"),
    ],
)
def test_a_network_that_is_miswritten_is_refused(project, lane, told):
    project.cases(1)
    with pytest.raises(UserError, match=told):
        attempt(project, command=["true"], **lane)


@pytest.mark.parametrize("url", ["https://evilpypi.org", "https://pypi.org.test", "https://pypi.org@other.test"])
def test_a_name_that_only_looks_like_a_listed_one_is_not_covered(url):
    listed = [Host.parse("pypi.org"), Host.parse("*.pypi.org")]
    assert not any(host.covers(Host.of_url(url)) for host in listed)
    assert listed[0].covers(Host.of_url("https://PyPI.org./simple"))
