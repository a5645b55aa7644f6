"""Reaching a model: at a cloud, behind a proxy, and under a company's own certificate."""

import shutil
import socketserver
import ssl
import subprocess
import threading

import pytest

from bakeoff.errors import UserError
from bakeoff.harnesses.base import harness_for
from support.provider import Provider

BEDROCK, FOUNDRY = "https://bedrock-runtime.us-east-1.amazonaws.com", "https://shop.services.ai.azure.com"
VERTEX = "https://europe-west1-aiplatform.googleapis.com/v1/projects/shop/locations/europe-west1"
PUBLISHED = f"{VERTEX}/publishers/anthropic/models"
BUCKET = "https://bedrock-runtime.s3.amazonaws.com"  # anyone could own it
AWS_KEY, GOOGLE_KEY, CLAUDE = "AWS_BEARER_TOKEN_BEDROCK", "VERTEX_ACCESS_TOKEN", "claude-haiku-4-5"


@pytest.mark.parametrize(
    ("model", "base_url", "url", "key"),
    [
        (f"us.anthropic.{CLAUDE}-v1:0", BEDROCK, f"{BEDROCK}/anthropic/v1/messages", AWS_KEY),
        (f"us.anthropic.{CLAUDE}-v1:0", f"{BEDROCK}/anthropic/", f"{BEDROCK}/anthropic/v1/messages", AWS_KEY),
        ("openai.gpt-oss-120b-1:0", BEDROCK, f"{BEDROCK}/openai/v1/chat/completions", AWS_KEY),
        (CLAUDE, FOUNDRY, f"{FOUNDRY}/anthropic/v1/messages", None),
        ("support", f"{FOUNDRY}/anthropic", f"{FOUNDRY}/anthropic/v1/messages", None),
        ("support", FOUNDRY, f"{FOUNDRY}/openai/v1/chat/completions", None),
        (f"{CLAUDE}@20251001", VERTEX, f"{PUBLISHED}/{CLAUDE}@20251001:streamRawPredict", GOOGLE_KEY),
        ("gemini-3-flash", VERTEX, f"{VERTEX}/endpoints/openapi/chat/completions", GOOGLE_KEY),
        ("a", BUCKET, f"{BUCKET}/chat/completions", None),
    ],
)  # fmt: skip
def test_a_clouds_address_leads_to_the_api_of_the_lanes_model(project, model, base_url, url, key):
    project.case("one")
    project.configure(lanes={"a": {"model": model, "base_url": base_url}})
    comparison = project.comparison()
    sent = harness_for(comparison.lanes[0], comparison).describe(comparison.cases[0])
    assert (sent.splitlines()[0], comparison.lanes[0].api_key_env) == (f"POST {url}", key)
    assert ('"model": "google/gemini' in sent) == ("gemini" in model)


def test_a_cloud_without_its_address_shows_one(project):
    project.case("one")
    project.configure(lanes={"a": {"model": CLAUDE, "provider": "Bedrock"}})
    with pytest.raises(UserError, match=r"base_url: https://bedrock-runtime\.REGION"):
        project.comparison()


def test_claude_at_vertex_has_its_name_in_the_address_and_a_bearer_token(project, provider, monkeypatch):
    def as_vertex(call):
        assert call.body.pop("anthropic_version") == "vertex-2023-10-16" and "model" not in call.body
        assert call.path == f"/v1/projects/p/locations/global/publishers/anthropic/models/{CLAUDE}:streamRawPredict"
        call.path, call.body["model"] = "/v1/messages", CLAUDE
        return Provider.reply_to(provider, call)

    monkeypatch.setenv("TOKEN", "made-up-token")
    provider.reply_to = as_vertex
    project.case("one")
    address = f"{provider.url}/projects/p/locations/global"
    project.configure(lanes={"a": project.lane(CLAUDE, base_url=address, wire="anthropic", api_key_env="TOKEN")})
    (row,) = project.run()
    assert (row["status"], row["identity"]) == ("pass", "match")
    assert provider.calls[0].headers["authorization"] == "Bearer made-up-token"


def test_a_deployment_is_sent_the_token_limit_as_its_case_spells_it(project, provider):
    project.case("one", settings={"max_completion_tokens": 9})
    project.configure(lanes={"a": project.lane("support", provider="azure"), "b": project.lane("b", provider="ollama")})
    project.run()
    limits = {call.model: [name for name in call.body if name.startswith("max_")] for call in provider.calls}
    assert limits == {"support": ["max_completion_tokens"], "b": ["max_tokens"]}


class Tunnel(socketserver.BaseRequestHandler):
    """A proxy for CONNECT and SOCKS 5. Whatever is asked for, it ends TLS itself and hands on to the mock."""

    def handle(self):
        client, server = self.request, self.server
        if client.recv(4096).startswith(b"\x05"):
            client.sendall(b"\x05\x00")
            client.recv(4096)
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        try:
            secure = server.tls.wrap_socket(client, server_side=True)
        except (ssl.SSLError, ConnectionError):
            return
        with secure:
            server.provider.finish_request(secure, self.client_address)


@pytest.fixture
def company(project, provider, tmp_path, monkeypatch):
    """A lane at a host that exists only behind the proxy. Gives the proxy's address and its certificate."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is needed to make a certificate")
    certificate, key, host = tmp_path / "company.pem", tmp_path / "key.pem", "models.company.test"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}"]
    subprocess.run([*make.split(), *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    for name in "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    project.case("one")
    project.configure(lanes={"a": {"model": "a", "base_url": f"https://{host}/v1", "price": {"input": 1, "output": 1}}})
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.provider = True, provider
        proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.tls.load_cert_chain(certificate, key)
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}", certificate
        proxy.shutdown()


@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_a_companys_proxy_and_certificate(project, company, monkeypatch, variable, scheme):
    proxy, certificate = company
    monkeypatch.setenv(variable, f"{scheme}://{proxy}")
    (row,) = project.run()
    assert (row["status"], row["failure_detail"]) == ("error", "certificate")
    assert row["failure_message"].startswith("The certificate of models.company.test is not trusted: self")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert project.run()[0]["status"] == "pass"


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("ALL_PROXY", "socks4://ann:hunter2@127.0.0.1:9", "socks5://host:port"),
        ("SSL_CERT_FILE", "gone.pem", "gone.pem"),
    ],
)
def test_a_proxy_or_a_certificate_that_cannot_be_used_is_named(project, company, monkeypatch, variable, value, said):
    monkeypatch.setenv("HTTPS_PROXY", f"http://{company[0]}")
    monkeypatch.setenv(variable, value)
    (row,) = project.run()
    assert row["status"] == "error" and said in row["failure_message"] and "hunter2" not in row["failure_message"]
