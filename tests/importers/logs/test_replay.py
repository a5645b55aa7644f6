"""A logged request, replayed on its own wire, is the same request. Other models get what they can take of it."""

import json
import random
import re

import pytest

from bakeoff.config.lanes import parse_lane
from bakeoff.harnesses.api.wires import request_body
from support.logs import import_records, logged, system, user
from support.wire_replies import reasoning_item, thinking_block
from support.wire_rules import refusal

PNG, PDF = "aGVsbG8=", "JVBERi0="
SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"], "additionalProperties": False}
WORDS = ["Größe?", "two\nlines", " spaced ", "{{ name }}", "null", "42", "日本語", '{"a": 1}', "ends\n"]
CLAUDE_REPLY = {"role": "assistant", "content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}


class Maker(random.Random):
    """Requests that each API would take. The first message from the user tells them apart."""

    def maybe(self, **fields):
        return {name: value for name, value in fields.items() if self.random() < 0.3}

    def some(self, make, most=3):
        return [make() for _ in range(self.randint(1, most))]

    def text(self):
        return self.choice(WORDS)

    def content(self, part):
        return self.text() if self.random() < 0.4 else self.some(part)

    def ids(self):
        return self.some(lambda: f"call_{self.getrandbits(48):x}", 2)

    def chat(self, opening, model):
        mark = {"cache_control": {"type": "ephemeral"}} if "claude" in model else {}
        url = self.choice([f"data:image/png;base64,{PNG}", "https://example.com/a.png"])
        file = {"type": "file", "file": {"filename": "bill.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}}

        def text():
            return {"type": "text", "text": self.text(), **self.maybe(**mark)}

        def part():
            image = {"type": "image_url", "image_url": {"url": url, **self.maybe(detail="low")}}
            return self.choice([text(), text(), image | self.maybe(**mark), file])

        def instruction():
            return {"role": self.choice(["system", "system" if mark else "developer"]), "content": self.content(text)}

        messages = [*(instruction() for _ in range(self.randrange(3))), user(opening)]
        for _ in range(self.randrange(3)):
            if self.random() < 0.5:
                ids, function = self.ids(), {"name": "find", "arguments": '{"q":"a"}'}
                calls = [{"id": one, "type": "function", "function": function} for one in ids]
                said = {"content": self.choice([None, self.text()]), **self.maybe(reasoning_content="Hm.")}
                messages.append({"role": "assistant", "tool_calls": calls, **said})
                messages += [{"role": "tool", "tool_call_id": one, "content": self.content(text)} for one in ids]
            else:
                messages.append({"role": "assistant", "content": self.content(text)})
            messages.append({"role": "user", "content": self.content(part), **self.maybe(name="ann")})
            messages += [instruction()] * (self.random() < 0.3)
        tool = {"name": "find", "parameters": SCHEMA, **self.maybe(description="Finds.", strict=True)}
        choice = self.choice(["auto", "none", "required", {"type": "function", "function": {"name": "find"}}])
        tools = {"tools": [{"type": "function", "function": tool, **self.maybe(**mark)}]}
        tools |= self.maybe(tool_choice=choice, parallel_tool_calls=False)
        form = {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA, **self.maybe(strict=True)}}
        return {"messages": messages, **self.choice([tools, {}])} | self.maybe(
            temperature=0.2, top_p=0.9, seed=7, stop=["END"], frequency_penalty=0.5, logit_bias={"7": 5},
            response_format=self.choice([form, {"type": "json_object"}]), reasoning_effort="low", verbosity="low",
            service_tier="flex", **{self.choice(["max_tokens", "max_completion_tokens"]): 99}, **mark,
        )  # fmt: skip

    def anthropic(self, opening, model):
        def marked(block):
            return block | self.maybe(cache_control={"type": "ephemeral", **self.maybe(ttl="1h")})

        def text():
            return marked({"type": "text", "text": self.text()})

        def part():
            image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
            plain = {"type": "text", "media_type": "text/plain", "data": self.text()}
            source = self.choice([plain, {"type": "base64", "media_type": "application/pdf", "data": PDF}])
            document = {"type": "document", "source": source, **self.maybe(title="Terms")}
            return self.choice([text(), marked(image), marked(document)])

        messages = [user(opening)]
        for _ in range(self.randrange(3)):
            if self.random() < 0.5:
                ids = self.ids()
                uses = [{"type": "tool_use", "id": one, "name": "find", "input": {"q": "a"}} for one in ids]
                said = [*[thinking_block("Hm.")] * self.randrange(2), *[text()] * self.randrange(2)]
                messages.append({"role": "assistant", "content": [*said, *uses[:-1], marked(uses[-1])]})
                results = [
                    marked({"type": "tool_result", "tool_use_id": one, "content": self.content(part)})
                    | self.maybe(is_error=True)
                    for one in ids
                ]
                messages.append(user([*results, *[part()] * self.randrange(2)]))
            else:
                messages += [{"role": "assistant", "content": self.content(text)}, user(self.content(part))]
            messages += [system(self.content(text))] * (self.random() < 0.3 and model == "claude-opus-4-8")
        tool = marked({"name": "find", "input_schema": SCHEMA, **self.maybe(description="Finds.", strict=True)})
        choice = self.choice([{"type": "auto"}, {"type": "any"}, {"type": "tool", "name": "find"}])
        tools = {"tools": [tool], **self.maybe(tool_choice=choice | self.maybe(disable_parallel_tool_use=True))}
        output = self.maybe(format={"type": "json_schema", "schema": SCHEMA}) | self.choice([{"effort": "low"}, {}])
        return {
            "messages": messages,
            "max_tokens": 4000,
            **self.choice([tools, {}]),
            **self.choice([{"system": self.content(text)}, {}]),
            **({"output_config": output} if output else {}),
            **self.maybe(thinking={"type": self.choice(["adaptive", "disabled"])}, stop_sequences=["END"]),
            **self.maybe(cache_control={"type": "ephemeral"}, service_tier="auto"),
        }

    def responses(self, opening, model):
        def text():
            mark = self.maybe(prompt_cache_breakpoint={"mode": "explicit"})
            return {"type": "input_text", "text": self.text(), **mark}

        def part():
            detail = self.choice(["auto", "low", "high"])
            image = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}", "detail": detail}
            file = {"type": "input_file", "filename": "bill.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}
            return self.choice([text(), image, file])

        def instruction():
            return {"role": self.choice(["system", "developer"]), "content": self.content(text)}

        items = [*[instruction()] * self.randrange(2), user(opening)]
        for _ in range(self.randrange(3)):
            if self.random() < 0.5:
                ids, thought = self.ids(), [reasoning_item("Hm.")] * self.randrange(2)
                call = {"type": "function_call", "name": "find", "arguments": '{"q":"a"}'}
                items += [
                    *thought,
                    *(call | {"call_id": one} | ({"id": f"fc_{one}"} if thought else {}) for one in ids),
                ]
                items += [{"type": "function_call_output", "call_id": one, "output": self.content(part)} for one in ids]
            else:
                said = self.content(lambda: {"type": "output_text", "text": self.text()})
                items.append({"role": "assistant", "content": said, **self.maybe(phase="final_answer")})
            items += [user(self.content(part)), *[instruction()] * (self.random() < 0.3)]
        strict = self.choice([{}, {"strict": True}, {"strict": False}])
        tools = {"tools": [{"type": "function", "name": "find", "parameters": SCHEMA, **strict}]}
        tools |= self.maybe(tool_choice=self.choice(["required", {"type": "function", "name": "find"}]))
        form = {"format": {"type": "json_schema", "name": "a", "schema": SCHEMA, **strict}}
        return {"input": items, **self.choice([tools, {}])} | self.maybe(
            instructions=self.text(), max_output_tokens=99, text=form | self.maybe(verbosity="low"),
            reasoning={"effort": "low", **self.maybe(summary="auto")}, truncation="auto", service_tier="flex",
        )  # fmt: skip


def plainly(body):
    """Without what cannot change the reply: how it travels, the calls' ids, and the list around a lone text."""

    def plain(value):
        match value:
            case [{"type": "text" | "input_text" | "output_text", "text": text, **others}] if not others:
                return text
            case list():
                return [plain(item) for item in value]
            case dict():
                return {name: plain(item) for name, item in value.items()}
            case str() if re.fullmatch(r"call_?[\da-f]+", value):
                return ids.setdefault(value, len(ids))
        return value

    ids = {}
    return plain({name: body[name] for name in body.keys() - {"stream", "stream_options", "store", "include"}})


def lane(folder, model, **keys):
    return parse_lane("a", {"model": model, "base_url": "http://127.0.0.1:9/v1", **keys}, {}, folder, "a")


def imported(folder, wire, model):
    """Each request, with the case that an import makes of it."""
    make = getattr(Maker(f"{wire} {model}"), wire.replace("openai", "chat"))
    bodies = {f"Request {n}.": {"model": model} | make(f"Request {n}.", model) for n in range(120)}
    reply = CLAUDE_REPLY if wire == "anthropic" else {"choices": [{"message": {"content": "Done."}}]}
    cases = import_records(folder, [{"request": body, "response": reply} for body in bodies.values()]).cases
    by_opening = {next(one.content for one in case.messages if one.role == "user"): case for case in cases}
    return [(body, by_opening[opening]) for opening, body in bodies.items()]


@pytest.mark.parametrize(
    ("wire", "model"),
    [
        ("openai", "gpt-5.6"),
        ("openai", "anthropic/claude-sonnet-4.6"),
        ("anthropic", "claude-sonnet-4-6"),
        ("anthropic", "claude-opus-4-8"),
        ("responses", "gpt-5.6"),
    ],
)
def test_a_logged_request_is_replayed_as_it_was_and_other_providers_take_it(wire, model, tmp_path):
    others = [
        lane(tmp_path, "mistral-small", provider="mistral"),
        lane(tmp_path, "deepseek-flash", provider="deepseek"),
        lane(tmp_path, "gemini-3-flash", provider="gemini"),
        lane(tmp_path, "gpt-4.1", provider="openai"),
        lane(tmp_path, "gpt-5.2", wire="responses"),
        lane(tmp_path, "claude-opus-4-6", wire="anthropic"),
    ]
    for body, case in imported(tmp_path, wire, model):
        assert plainly(request_body(case, lane(tmp_path, model, wire=wire))) == plainly(body)
        for other in others:
            sent = request_body(case, other)
            assert refusal(other.wire, sent, {}) is None, (other.model, sent)
            assert "Hm." not in json.dumps(sent), "another model's reasoning"
            assert "claude" in other.model or "cache_control" not in json.dumps(sent)
            assert "prompt_cache_breakpoint" not in json.dumps(sent) and "service_tier" not in sent


def test_an_effort_turns_on_no_thinking_that_production_did_without(tmp_path):
    asked = {"model": "claude-sonnet-4-6", "max_tokens": 99, "output_config": {"effort": "high"}}
    lines = [
        {"request": asked | {"messages": [user(name)], **more}, "response": CLAUDE_REPLY}
        for name, more in {"off": {}, "on": {"thinking": {"type": "adaptive"}}}.items()
    ]
    cases = {case.prompt: case for case in import_records(tmp_path, lines).cases}
    for model in "claude-sonnet-4-6", "claude-opus-4-7":
        sent = {name: request_body(case, lane(tmp_path, model, wire="anthropic")) for name, case in cases.items()}
        assert {name: "thinking" in body for name, body in sent.items()} == {"off": False, "on": True}
    assert "thinking" in request_body(cases["off"], lane(tmp_path, "claude-sonnet-4-6", wire="anthropic", effort="low"))


def test_a_later_system_message_keeps_its_place_with_a_claude_that_has_no_such_role(tmp_path):
    (case,) = import_records(tmp_path, [logged([system("Help."), user("Hi"), system("Be brief.")], "Hello")]).cases
    sent = request_body(case, lane(tmp_path, "claude-haiku-4-5", wire="anthropic"))
    assert (sent["system"], sent["messages"]) == ("Help.", [user("Hi"), user("<system>\nBe brief.\n</system>")])


def test_a_lanes_wording_goes_around_a_message_in_parts_and_loses_none(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "low"}}
    parts = [image, {"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]
    (case,) = import_records(tmp_path, [logged([user(parts)], "Hello")]).cases
    (sent,) = request_body(case, lane(tmp_path, "gpt-4.1", wording="Say: {prompt}!"))["messages"]
    assert sent["content"] == [image, {"type": "text", "text": "Say: One\nTwo!"}]


def test_a_cloud_credential_among_a_loggers_parameters_reaches_no_row(tmp_path):
    done = import_records(tmp_path, [logged("Hello", "Hi", vertex_credentials="hunter2")])
    assert "vertex_credentials" in done.said
    assert not any("hunter2" in path.read_text() for path in done.folder.rglob("*") if path.is_file())
