"""Runs promptfoo's Python and JSON assertions as `python` checks. `bakeoff import` copies this file into a case.

`call: promptfoo_checks.py:check_2` runs the assertion in the row's column check_2. The column `test` holds the `vars`
and the metadata that its code is given.
"""

import importlib.util
import json
import math
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from jsonschema import FormatChecker
from jsonschema.validators import validator_for
from referencing import Registry

Assertion = dict[str, Any]

# An exception fails the answer, as in promptfoo. But one of these that comes whatever the answer is the check's fault.
OF_THE_MACHINE = (ImportError, NameError, OSError)


def __getattr__(column: str) -> Callable[[Any], tuple[bool, str]]:
    if column.startswith("__"):
        raise AttributeError(column)
    return partial(check, column)


def check(column: str, output: Any) -> tuple[bool, str]:
    assertion = json.loads(output.row[column])
    kind = assertion["type"].removeprefix("not-")
    if kind == "python":
        function, context = load(assertion), context_of(output, assertion)
        try:
            holds, reason = verdict(function(answer_of(output, assertion), context), assertion)
        except Exception as error:
            if isinstance(error, OF_THE_MACHINE) and repr(error) == raised_by(partial(function, "", context)):
                raise
            return False, f"The assertion raised {error!r}."
    else:
        text = answer if isinstance(answer := answer_of(output, {}), str) else json.dumps(answer)
        found = objects_in(text) if kind == "contains-json" else whole(text)
        holds, reason = any(fits(value, assertion) for value in found), ""
    passed = holds == (kind == assertion["type"])
    return passed, reason or f"The assertion {assertion['type']} {'holds' if passed else 'does not hold'}."


def raised_by(call: Callable[[], Any]) -> str | None:
    try:
        call()
    except Exception as error:
        return repr(error)
    return None


def load(assertion: Assertion) -> Any:
    if "code" in assertion:
        code = assertion["code"] if "\n" in assertion["code"] else f"return {assertion['code']}"
        names: dict[str, Any] = {"json": json, "math": math}
        exec(f"def get_assert(output, context):\n{textwrap.indent(code, '    ')}", names)
        return names["get_assert"]
    path = Path(__file__).parent / assertion["file"]
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    found: Any = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, found)
    spec.loader.exec_module(found)
    for name in assertion.get("function", "get_assert").split("."):
        found = getattr(found, name)
    return found


def answer_of(output: Any, assertion: Assertion) -> Any:
    """The reply as it came. `output.answer` is without its thinking."""
    reply = output.messages[-1]
    if calls := reply.get("tool_calls"):
        return reply if reply["content"] else calls
    return next(whole(reply["content"]), reply["content"]) if assertion.get("parsed") else reply["content"]


def context_of(output: Any, assertion: Assertion) -> dict[str, Any]:
    test, asked = json.loads(output.row["test"]), output.messages[:-1]
    prompt = asked[0]["content"] if len(asked) == 1 else json.dumps(asked, ensure_ascii=False, indent=2)
    return {"vars": test["vars"], "test": test, "prompt": prompt, "config": assertion.get("config", {})}


def verdict(result: Any, assertion: Assertion) -> tuple[bool, str]:
    """Of a truth value, a score, or {pass, score, reason}, each of which may also come as text."""
    if isinstance(result, str):
        result = json.loads(result if result.startswith("{") else result.lower())
    result = vars(result) if hasattr(result, "__dataclass_fields__") else result
    threshold = assertion.get("threshold")
    if isinstance(result, dict):
        passed = bool(result["pass"] if "pass" in result else result["pass_"])
        return passed and (threshold is None or result["score"] >= threshold), str(result.get("reason") or "")
    if type(result).__name__ in ("bool", "bool_"):  # also NumPy's
        return bool(result), ""
    return bool(result > 0 if threshold is None else result >= threshold), f"The score is {result}."


def whole(text: str) -> Iterator[Any]:
    """The text's value, if it is JSON."""
    try:
        yield json.loads(text, parse_constant=int)  # int refuses NaN and Infinity
    except (ValueError, RecursionError):
        return


def objects_in(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_constant=int), 0
    for start in re.finditer(r'\{\s*["}]', text):
        if start.start() >= end:
            try:
                value, end = decoder.raw_decode(text, start.start())
            except json.JSONDecodeError as error:
                end = error.pos  # a sound part of a broken object is not the object
            except (ValueError, RecursionError):
                return
            else:
                yield value


def fits(value: Any, assertion: Assertion) -> bool:
    schema = {"const": assertion["value"]} if "value" in assertion else assertion.get("schema", {})
    return bool(validator_for(schema)(schema, format_checker=FormatChecker(), registry=Registry()).is_valid(value))
