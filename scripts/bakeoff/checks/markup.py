"""Markdown and LaTeX that only change how an answer looks."""

import re

_STYLE = re.compile(r"\\(?:boxed|fbox|mbox|text(?:bf|it|rm|tt|normal)?|math(?:bf|it|rm|sf|tt)|boldsymbol|bm)\s*\{|[{}]")
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{|[{}]")
_LATEX = (
    (re.compile(r"\\!\s*|\\(?:left|right|displaystyle|[bB]igg?[lr]?)(?![a-zA-Z])"), ""),
    (re.compile(r"\{([,.])\}|\\([%&#_])"), r"\1\2"),
    (re.compile(r"(?<=\d)(?:\\[,;: ]|~)(?=\d{3}(?!\d))"), "\u202f"),
    (re.compile(r"\\[,;: ]|\\q?quad(?![a-zA-Z])"), " "),
    (re.compile(r"\^\s*(?:\\circ|\{\\circ\})|\\degree"), "°"),
    (re.compile(r"\\[dtc]frac"), r"\\frac"),
    (re.compile(r"\\frac\s*(\d)\s*(\d)"), r"\\frac{\1}{\2}"),
    (re.compile(r"\\frac\s*(\d)\s*\{"), r"\\frac{\1}{"),
    (re.compile(r"(\\frac\{[^{}]*+\})\s*(\d)"), r"\1{\2}"),
)
# The marks hug their text and stand apart from words, so 2*3*4 and snake_case_name hold none.
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*_\\])(\*{1,3}+|_{1,3}+)(?=\S)([^\n]{1,300}?)(?<=\S)\1(?![A-Za-z0-9])")
_CODE = re.compile(r"(`{1,3}+)([^`\n]{1,300}+)\1")
# What some model families put round their answer unasked, from the outside in.
_OWN_MARKS = (
    ("<|begin_of_solution|>", "<|end_of_solution|>"),  # Sky-T1, OpenThinker
    ("<answer>", "</answer>"),  # Hunyuan, GLM-4.1V
    ("<|begin_of_box|>", "<|end_of_box|>"),  # GLM
)


def marked_answer(text: str) -> str:
    """What stands between a model's own marks round its answer. The whole text, if it has none."""
    for opening, closing in _OWN_MARKS:
        before, is_closed, _ = text.rpartition(closing)
        _, is_opened, inside = before.rpartition(opening)
        if is_closed and is_opened and inside.strip():
            text = inside.strip("\n")
    return text


def without_markup(text: str) -> str:
    """The text without emphasis, boxes, fonts and LaTeX's spacing. The marks that open and close maths stay."""
    if "\\" in text or "{" in text:
        kept, position = [], 0
        for start, end in sorted(mark for pair in _commands(text, _STYLE) for mark in pair):
            kept.append(text[position:start])
            position = end
        text = "".join(kept) + text[position:]
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    return _CODE.sub(r"\2", _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text)))


def last_box(text: str) -> str | None:
    """The content of the last \\boxed{}. An empty one only repeats the instruction."""
    boxes = _commands(text, _BOX) if "box" in text else []
    return next((inside for (_, start), (end, _) in reversed(boxes) if (inside := text[start:end].strip())), None)


def _commands(text: str, marks: re.Pattern[str]) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Where each command and its closing brace stand, in the order of closing."""
    found, opened = [], []
    for mark in marks.finditer(text):
        if mark[0] != "}":
            opened.append(mark)
        elif opened and (opening := opened.pop())[0] != "{":
            found.append((opening.span(), mark.span()))
    return found
