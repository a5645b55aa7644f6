"""A model hub on loopback, and a llama model with random weights that is small enough to make for each test."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np

COMMIT = "c0" * 20
WIDTH, HEADS, VOCABULARY = 64, 2, 259
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>"


def tiny_tensors():
    """Sixteenths, which every float type holds exactly. It only ever says letters, and so never ends its turn."""
    random = np.random.default_rng(1)
    shapes = {"model.embed_tokens": (VOCABULARY, WIDTH), "lm_head": (VOCABULARY, WIDTH)}
    for name in ("self_attn.q_proj", "self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"):
        shapes[f"model.layers.0.{name}"] = (WIDTH, WIDTH)
    for name in ("k_proj", "v_proj"):
        shapes[f"model.layers.0.self_attn.{name}"] = (WIDTH // HEADS, WIDTH)
    tensors = {f"{name}.weight": random.integers(-1, 2, shape) / 16 for name, shape in shapes.items()}
    for name in ("model.norm", "model.layers.0.input_layernorm", "model.layers.0.post_attention_layernorm"):
        tensors[f"{name}.weight"] = np.ones(WIDTH)
    tensors["model.embed_tokens.weight"][:, 0] = 4
    tensors["lm_head.weight"][ord("a") : ord("z") + 1, 0] = 4
    return tensors


def safetensors(tensors, dtype="F32"):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        stored = values.astype("<f2" if dtype == "F16" else "<f4")
        content = (stored.view("<u2")[..., 1::2] if dtype == "BF16" else stored).tobytes()
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(data), len(data) + len(content)]}
        data += content
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tiny_repository(config=None, tokenizer=None, dtype="F32"):
    shown = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in shown]
    vocabulary = {chr(byte if byte in shown else 256 + hidden.index(byte)): byte for byte in range(256)} | {"ab": 256}
    split = [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
    ]
    settings = {
        "config.json": {
            "model_type": "llama",
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_attention_heads": HEADS,
            "num_key_value_heads": 1,
            "num_hidden_layers": 1,
            "max_position_embeddings": 4096,
            "rms_norm_eps": 1e-5,
            "vocab_size": VOCABULARY,
        }
        | (config or {}),
        "tokenizer.json": {
            "model": {"type": "BPE", "vocab": vocabulary, "merges": [["a", "b"]]},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": split},
            "added_tokens": [
                {"id": 257, "content": "<|im_start|>", "special": True},
                {"id": 258, "content": "<|im_end|>", "special": True},
            ],
        }
        | (tokenizer or {}),
        "tokenizer_config.json": {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "chat_template": TEMPLATE},
    }
    files = {name: json.dumps(content).encode() for name, content in settings.items()}
    return files | {"model.safetensors": safetensors(tiny_tensors(), dtype)}


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}  # the content of each file, by repository and name
        self.renamed = {}
        self.requests = []  # (method, path, user agent)
        self.stalls = None  # a file whose download stops halfway, until `resume` is set
        self.stalled, self.resume = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def downloads(self, name):
        return sum(method == "GET" and path.endswith(f"/{name}") for method, path, _ in self.requests)

    def close(self):
        self.resume.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Tests end clients in the middle of a download."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append((self.command, path, self.headers["User-Agent"]))
        asked = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(?:revision|resolve)/([^/]+))?(?:/(.+))?", path)
        repository, revision, name = asked.groups() if asked else (None, None, None)
        repository = hub.renamed.get(repository, repository)
        if (files := hub.repositories.get(repository)) is None:
            return self._send(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if revision not in (None, "main", COMMIT):
            return self._send(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        if name is None:
            info = {"id": repository, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            return self._send(200, json.dumps(info).encode(), {})
        if files[name] is None:
            return self._send(403, b"{}", {"X-Error-Code": "GatedRepo"})
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(files[name]).hexdigest()}"'}
        return self._send(200, files[name], headers, stall=name == hub.stalls)

    do_HEAD = do_GET

    def _send(self, status, content, headers, stall=False):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[: len(content) // 2])
            if stall:
                self.server.stalled.set()
                self.server.resume.wait(60)
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass
