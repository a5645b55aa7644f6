"""Removing what a model wrote while it was thinking."""

import re

_TAGS = "think|thinking|thought|reasoning"
_OPENING = re.compile(rf"[ \t]*<({_TAGS})>", re.IGNORECASE)
_OPENING_A_LINE = re.compile(rf"^{_OPENING.pattern}", re.IGNORECASE | re.MULTILINE)
_ANY_TAG = re.compile(r"<(/?)think>", re.IGNORECASE)


def without_thinking(text: str) -> str:
    """The text without its thinking blocks. A tag in the middle of a line, as in a JSON string, opens none."""
    if "<" not in text:
        return text
    position = _end_of_unopened_block(text)
    kept: list[str] = []
    said = False
    while opening := _OPENING.match(text, position) or _OPENING_A_LINE.search(text, position):
        before = text[position : opening.start()]
        said = said or bool(before.strip())
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, opening.end())
        if closing is None:
            if not said:
                return ""  # it never got past thinking
            break
        if said and opening[1].lower() == "reasoning":  # after other text, that is an element of the answer
            before += text[opening.start() : closing.end()]
        kept.append(before)
        position = closing.end()
    return ("".join(kept) + text[position:]).lstrip() if position else text


def _end_of_unopened_block(text: str) -> int:
    """Some chat templates write the opening tag themselves, so that the reply holds only the closing one."""
    first = _ANY_TAG.search(text)
    if not first or not first[1] or text.lstrip().startswith(("{", "[", "```")):
        return 0
    before, after = text[: first.start()].rpartition("\n")[2], text[first.end() :].partition("\n")[0]
    is_quoted = re.sub(r"\\.", "", before).count('"') % 2 and '"' in after
    return 0 if is_quoted else first.end()
