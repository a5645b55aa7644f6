"""Run by LiteLLM's own Python: puts requests to its real router under an exported config, and keeps its log.

Each line of its input names the config, the requests and the log to write. It prints the text of each reply.
"""

import asyncio
import importlib
import json
import random
import sys
from pathlib import Path

import litellm
import yaml
from litellm.integrations.custom_logger import CustomLogger


class Log(CustomLogger):
    def __init__(self):
        super().__init__()
        self.records = []

    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        self.records.append(kwargs["standard_logging_object"])

    async_log_failure_event = async_log_success_event


async def serve(config_file, requests, log_file):
    config, log = yaml.safe_load(Path(config_file).read_text()), Log()
    sys.path.insert(0, str(Path(config_file).parent))
    hooks = [name.partition(".") for name in config.get("litellm_settings", {}).get("callbacks", [])]
    litellm.callbacks = [log, *(getattr(importlib.reload(importlib.import_module(a)), b) for a, _, b in hooks)]
    router = litellm.Router(model_list=config["model_list"], **config.get("router_settings", {}))
    answers = []
    for request in requests:
        try:
            answers.append((await router.acompletion(**request)).choices[0].message.content)
        except Exception as error:
            print(error, file=sys.stderr)
            answers.append(None)
    while len(log.records) < len(requests):
        await asyncio.sleep(0.05)
    await asyncio.sleep(0.3)
    Path(log_file).write_text("".join(json.dumps(record, default=str) + "\n" for record in log.records))
    router.reset()
    return answers


async def main():
    litellm.suppress_debug_info = True
    random.seed(1)
    while line := await asyncio.to_thread(sys.stdin.readline):
        print("answers:", json.dumps(await serve(*json.loads(line))), flush=True)


asyncio.run(main())
