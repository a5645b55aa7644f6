"""An Answer as each wire sends it: the whole reply, and the events of its stream."""

import json


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def signature(thinking):
    return f"signed:{thinking[::-1]}"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _arguments(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _renamed(usage):
    names = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
    return {names.get(name, name): count for name, count in (usage or {}).items()}


def _named(events):
    return [f"event: {data['type']}\n{event(data)}" for data in events]


def chat_reasoning(thinking, model):
    """The fields of the message and of its first call that hold the reasoning, as the model's maker sends them."""
    if thinking is None:
        return {}, {}
    if model.startswith("gemini"):
        return {}, {"extra_content": {"google": {"thought_signature": signature(thinking)}}}
    if "/" in model:  # at OpenRouter
        detail = {"type": "reasoning.text", "index": 0, "text": thinking, "signature": signature(thinking)}
        return {"reasoning_details": [detail]}, {}
    return {"reasoning_content": thinking}, {}


def chat(answer, head, model):
    finish = "tool_calls" if answer.calls and answer.finish == "stop" else answer.finish
    reasoning, first_call = chat_reasoning(answer.thinking, model)
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _arguments(call)}}
        | (first_call if n == 0 else {})
        for n, call in enumerate(answer.calls)
    ]
    message = {"role": "assistant", "content": answer.text or (None if calls else ""), **reasoning}
    deltas = (
        [{"reasoning_content": half} for half in _halves(answer.thinking)] if "reasoning_content" in message else []
    )
    for detail in reasoning.get("reasoning_details", []):
        one, two = _halves(detail["text"])
        deltas += [{"reasoning_details": [detail | d]} for d in ({"text": one, "signature": None}, {"text": two})]
    deltas += [{"content": half} for half in _halves(answer.text)]
    for n, call in enumerate(calls):
        deltas += [{"tool_calls": [call | {"index": n, "function": call["function"] | {"arguments": ""}}]}]
        halves = _halves(call["function"]["arguments"])
        deltas += [{"tool_calls": [{"index": n, "function": {"arguments": half}}]} for half in halves]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]
    chunks += [{"choices": [], "usage": answer.usage}]
    choice = {"index": 0, "message": message | ({"tool_calls": calls} if calls else {}), "finish_reason": finish}
    events = [event(head | chunk) for chunk in chunks] + ["data: [DONE]\n\n"]
    return head | {"choices": [choice], "usage": answer.usage}, events


def thinking_block(thinking):
    return {"type": "thinking", "thinking": thinking, "signature": signature(thinking)}


def anthropic(answer, head, model):
    usage = _renamed(answer.usage)
    reasons = {"stop": "tool_use" if answer.calls else "end_turn", "length": "max_tokens"}
    stop = reasons.get(answer.finish, answer.finish)
    blocks = []  # each whole, as it starts, and its deltas
    if answer.thinking is not None:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(answer.thinking)]
        deltas += [{"type": "signature_delta", "signature": signature(answer.thinking)}]
        blocks.append((thinking_block(answer.thinking), {"thinking": "", "signature": ""}, deltas))
    if answer.text or not answer.calls:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(answer.text)]
        blocks.append(({"type": "text", "text": answer.text}, {"text": ""}, deltas))
    for call in answer.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(_arguments(call))]
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        blocks.append((use, {"input": {}}, deltas if call.arguments else []))
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for n, (block, empty, deltas) in enumerate(blocks):
        events += [{"type": "content_block_start", "index": n, "content_block": block | empty}]
        events += [{"type": "content_block_delta", "index": n, "delta": delta} for delta in deltas]
        events += [{"type": "content_block_stop", "index": n}]
    ending = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": usage.get("output_tokens")}}
    events += [{"type": "message_delta", **ending}, {"type": "message_stop"}]
    return head | {"content": [block for block, _, _ in blocks], "stop_reason": stop, "usage": usage}, _named(events)


def reasoning_item(thinking):
    return {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature(thinking)}


def responses(answer, head, model):
    items = [] if answer.thinking is None else [reasoning_item(answer.thinking)]
    if answer.text or not answer.calls:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        items += [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}]
    for call in answer.calls:
        function = {"call_id": call.id, "name": call.name, "arguments": _arguments(call)}
        items += [{"type": "function_call", "id": f"fc_{call.id}", "status": "completed", **function}]
    status = "completed" if answer.finish == "stop" else "incomplete"
    reason = {"stop": None, "length": {"reason": "max_output_tokens"}}.get(answer.finish, {"reason": answer.finish})
    whole = head | {"status": status, "incomplete_details": reason, "error": None, "output": items}
    whole |= {"usage": _renamed(answer.usage) or None}
    events = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    for n, item in enumerate(items):
        begun = item | {name: "" for name in ("arguments", "encrypted_content") if name in item}
        events += [{"type": "response.output_item.added", "output_index": n, "item": begun}]
        if item["type"] == "message":
            events += [{"type": "response.output_text.delta", "delta": half} for half in _halves(answer.text)]
        events += [{"type": "response.output_item.done", "output_index": n, "item": item}]
    return whole, _named([*events, {"type": f"response.{status}", "response": whole}])


REPLIES = {"openai": chat, "anthropic": anthropic, "responses": responses}
