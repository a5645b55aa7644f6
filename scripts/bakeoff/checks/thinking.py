"""Removing what a model wrote while it was thinking."""

import re

# Words that a prompt may ask for as well, in any letter case.
_TAGS = {f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning")}
# The special tokens of model families, which a server that has no parser for them leaves in the text.
_TOKENS = {
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel>thought": "<channel|>",  # Gemma
    "<mm:think>": "</mm:think>",  # MiniMax
    "<seed:think>": "</seed:think>",  # Seed
    "◁think▷": "◁/think▷",  # Kimi
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|begin_of_thought|>": "<|end_of_thought|>",  # Sky-T1, OpenThinker
}
_OPENING = re.compile(rf"[ \t]*((?i:{'|'.join(_TAGS)})|{'|'.join(map(re.escape, _TOKENS))})")
_OPENING_A_LINE = re.compile(rf"^{_OPENING.pattern}", re.MULTILINE)
_ANY_MARK = re.compile(
    rf"(?i:<think>)|{'|'.join(map(re.escape, _TOKENS))}|((?i:</think>)|{'|'.join(map(re.escape, _TOKENS.values()))})"
)
_RESPONSE = re.compile(r"\s*<\|START_RESPONSE\|>(.*?)(?:<\|END_RESPONSE\|>\s*)?", re.DOTALL)

# gpt-oss writes channels. A server that drops special tokens leaves "analysis…assistantfinal…".
_CHANNELS = re.compile(r"\s*(?:<\|start\|>)?(?:assistant)?<\|channel\|>")
_TURN_TO_FINAL = "<|end|><|start|>assistant<|channel|>final"  # the first channel may have been opened by the template
_FINAL = re.compile(
    r"<\|channel\|>final[^<]{0,40}(?:<\|constrain\|>[^<]{0,40})?<\|message\|>(.*?)(?:<\|(?:return|end)\|>|\Z)",
    re.DOTALL,
)


def without_thinking(text: str) -> str:
    """The text without its thinking blocks. A tag in the middle of a line, as in a JSON string, opens none."""
    if _CHANNELS.match(text) or _TURN_TO_FINAL in text:
        finals: list[str] = _FINAL.findall(text)
        return finals[-1].lstrip() if finals else ""
    if text.lstrip().startswith("analysis") and "assistantfinal" in text:
        return text.rpartition("assistantfinal")[2].lstrip()
    rest = _without_blocks(text)
    return response[1] if (response := _RESPONSE.fullmatch(rest)) else rest


def without_special_thinking(text: str) -> str:
    """Leaves a text that has only plain tags as it is, since a prompt may have asked for them."""
    marks = (*_TOKENS, *_TOKENS.values(), "<|channel|>", "assistantfinal")
    return without_thinking(text) if any(mark in text for mark in marks) else text


def opens_with_special_token(text: str) -> bool:
    """Whether the text starts its thinking in a model family's own form, and not with a plain tag."""
    return text.lstrip().startswith(tuple(_TOKENS)) or _CHANNELS.match(text) is not None


def _without_blocks(text: str) -> str:
    position = _end_of_unopened_block(text)
    kept: list[str] = []
    said = False
    while opening := _OPENING.match(text, position) or _OPENING_A_LINE.search(text, position):
        before = text[position : opening.start()]
        said = said or bool(before.strip())
        mark = _TOKENS.get(opening[1]) or f"</{opening[1][1:]}"
        closing = re.compile(re.escape(mark), re.IGNORECASE).search(text, opening.end())
        if closing is None:
            if not said:
                return ""  # it never got past thinking
            break
        if said and mark.lower() == "</reasoning>":  # after other text, that is an element of the answer
            before += text[opening.start() : closing.end()]
        kept.append(before)
        position = closing.end()
    return ("".join(kept) + text[position:]).lstrip() if position else text


def _end_of_unopened_block(text: str) -> int:
    """Some chat templates write the opening tag themselves, so that the reply holds only the closing one."""
    first = _ANY_MARK.search(text)
    if not first or not first[1] or text[: first.start()].lstrip().startswith(("{", "[", "```")):
        return 0
    before, after = text[: first.start()].rpartition("\n")[2], text[first.end() :].partition("\n")[0]
    is_quoted = re.sub(r"\\.", "", before).count('"') % 2 and '"' in after
    return 0 if is_quoted else first.end()
