"""The mock on which promptfoo and bakeoff run the same configs, and the form in which their results are compared.

`python -m support.promptfoo PATH/TO/promptfoo`, in tests/, runs promptfoo on each config in importers/promptfoo/ and
rewrites the promptfoo-gave.json beside it. It does so in a network namespace with only loopback, and an empty home.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from support.judging import fair, shown
from support.provider import Answer, Provider, Use

CONFIGS = Path(__file__).resolve().parents[1] / "importers" / "promptfoo"
RECORD = "promptfoo-gave.json"
_TRANSPORT = ("stream", "stream_options", "store", "include")  # how a reply travels, and not what is asked


def environment(provider):
    root = provider.url.removesuffix("/v1")
    return {
        "OPENAI_BASE_URL": provider.url,
        "ANTHROPIC_BASE_URL": root,
        "OPENAI_API_KEY": "a-test-key",
        "ANTHROPIC_API_KEY": "a-test-key",
    }


def respond(call):
    """A model says what stands between « and », in capitals if it is `shout`. `umpire` looks for what is in ⟨⟩."""
    text = "\n".join(message["content"] for message in call.messages)
    if call.model != "umpire":
        said = re.findall("«(.*?)»", text, re.DOTALL)[-1]
        if said.endswith("refund()"):
            return Answer(said.removesuffix("refund()"), calls=[Use("refund", {"id": "A7"})])
        return said.upper() if call.model == "shout" else said
    wanted = "".join(re.findall("⟨(.*?)⟩", text)[-1:])
    if scale := re.search(r'"score": <\d+ to (\d+)>', text):
        holds = (wanted in shown(text)) != ("0 if this holds" in text)
        return fair(call, int(scale[1]) if holds else 0 if wanted else 1)
    holds = wanted in re.findall(r"<(Output|submitted_answer)>(.*?)</\1>", text, re.DOTALL)[-1][1]
    return json.dumps({"pass": holds, "score": int(holds), "reason": "Looked.", "category": "C" if holds else "D"})


def requests_to(provider):
    """Those of the models under test. The two tools ask a judge in their own words."""
    found = []
    for call in provider.calls:
        rest = {
            key: value
            for key, value in call.body.items()
            if key not in ("messages", "input", "system", "instructions", *_TRANSPORT)
        }
        if rest.get("text") == {"format": {"type": "text"}}:  # the default, spelt out
            del rest["text"]
        messages = [[message["role"], message["content"]] for message in call.messages]
        found += [{"wire": call.wire, "messages": messages, **rest}] * (call.model != "umpire")
    return in_order(found)


def in_order(records):
    return sorted(records, key=lambda one: json.dumps(json.loads(json.dumps(one), parse_int=float), sort_keys=True))


def _verdict(result):
    prompt = result["prompt"]["raw"]
    messages = [one["content"] for one in json.loads(prompt)] if prompt.startswith("[") else [prompt]
    return {"model": result["provider"]["id"].rpartition(":")[2], "messages": messages, "pass": result["success"]}


def _record(promptfoo, config):
    provider = Provider()
    provider.respond = respond
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(config, Path(scratch, "config"))
        switches = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING", "DEBUG_LOG")}
        env = environment(provider) | switches | {"PATH": os.environ["PATH"], "HOME": scratch}
        subprocess.run([promptfoo, "eval", "--no-cache", "--no-table", "-o", "out.json"], cwd=folder, env=env)
        output = json.loads((folder / "out.json").read_text())
    provider.close()
    assert not provider.refused and not output["results"]["stats"]["errors"], provider.refused
    parts = {"requests": requests_to(provider), "verdicts": in_order(map(_verdict, output["results"]["results"]))}
    lists = (
        f'"{name}": [\n' + ",\n".join(json.dumps(one, ensure_ascii=False) for one in part) + "\n]"
        for name, part in parts.items()
    )
    (config / RECORD).write_text(
        f'{{"promptfoo": "{output["metadata"]["promptfooVersion"]}",\n' + ",\n".join(lists) + "}\n"
    )


def main(promptfoo, *names):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        confined = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        sys.exit(subprocess.call([*confined, sys.executable, "-m", "support.promptfoo", promptfoo, *names]))
    for name in names or sorted(path.name for path in CONFIGS.iterdir()):
        _record(promptfoo, CONFIGS / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
