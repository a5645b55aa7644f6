"""Runs the parts of a `code` check in one module, and writes down how far they got.

Started as `python -I code_runner.py`, inside the sandbox, with the job in the file $BAKEOFF_ANSWER. It imports nothing
of bakeoff. The exit code says nothing, since the answer can choose it: only a report with the job's token counts.
"""

import dis
import json
import linecache
import os
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType


def run(
    parts: list[tuple[str, str]], is_script: bool, files: list[str], unasked: list[str]
) -> dict[str, str | bool | None]:
    """The part that stopped early, with its error. Empty if all ran to the end."""
    module = sys.modules["__main__"] = sys.modules["answer"] = ModuleType("answer")
    for name, source in parts:
        # An answer's own `if __name__ == "__main__":` holds examples, unless it is to be a whole program.
        module.__name__ = "__main__" if is_script or name == "after" else "answer"
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
        try:
            exec(compile(source, name, "exec"), vars(module))
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            if isinstance(error, SystemExit) and not error.code and may_exit(name, frames, is_script):
                continue
            own = traceback.format_list([frame for frame in frames if frame.filename in dict(parts)][-5:])
            return {
                "part": name,
                "error": type(error).__name__,
                "module": error.name if isinstance(error, ModuleNotFoundError) else None,
                "in_doubt": name == "after" and not blames_answer(error, files, unasked),
                "told": "".join([*own, *traceback.format_exception_only(error)]),
            }
    return {}


def blames_answer(error: BaseException, files: list[str], unasked: list[str]) -> bool:
    """Whether the tests stopped on purpose, inside the answer or its files, or for a name that it was to define."""
    own = ["answer", *files]
    last = error.__traceback__
    assert last
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    run = getattr(last.tb_frame.f_locals.get("self"), "result", None)
    if code.co_filename.endswith("unittest/main.py") and run:
        return bool(run.failures) or any(is_in_answer(told, own, unasked) for _, told in run.errors)
    is_raised_by_tests = code.co_filename == "after" and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    is_verdict = isinstance(error, AssertionError) or not isinstance(error, Exception) or is_raised_by_tests
    return is_verdict or is_in_answer("".join(traceback.format_exception(error)), own, unasked)


def is_in_answer(told: str, own: list[str], unasked: list[str]) -> bool:
    """Goes by a traceback's text, which is all that unittest keeps."""
    defined = vars(sys.modules["answer"]).items()
    classes = [name for name, value in defined if isinstance(value, type) and value.__module__ == "answer"]
    owners = "|".join(map(re.escape, ["__main__", *classes, *(Path(name).stem for name in own)]))
    undefined = f"NameError(?!: name '(?:{'|'.join(unasked)})')"  # a name that nobody asked for may be a typo
    lacks_name = rf"^(?:{undefined}|(?:AttributeError: [a-z ]*|ImportError: .* from )'(?:{owners})')"
    return any(f'File "{name}"' in told for name in own) or bool(re.search(lacks_name, told, re.MULTILINE))


def may_exit(part: str, frames: list[traceback.FrameSummary], is_script: bool) -> bool:
    """A program that is judged by what it prints may, and so may unittest once its tests have passed."""
    if part != "after":
        return is_script and part == "answer"
    return frames[-1].filename.endswith("unittest/main.py") and all(one.filename != "answer" for one in frames)


def main() -> None:
    given = Path(os.environ.pop("BAKEOFF_ANSWER"))
    job = json.loads(given.read_text())
    given.unlink()
    given.with_name("stdin.txt").write_text(job["stdin"])
    os.dup2(os.open(given.with_name("stdin.txt"), os.O_RDONLY), 0)
    sys.path.insert(0, str(Path.cwd()))
    me, token = os.getpid(), job.pop("token")
    stopped = run(job["parts"], job["is_script"], [str(Path.cwd() / name) for name in job["files"]], job["unasked"])
    if os.getpid() == me:
        given.with_name("report.json").write_text(json.dumps(stopped | {"token": token}))


if __name__ == "__main__":
    main()
