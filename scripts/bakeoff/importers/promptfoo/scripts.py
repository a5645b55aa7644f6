"""The files that a case needs to run promptfoo's Python and JavaScript assertions."""

import re
import shutil
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from bakeoff.importers.promptfoo.source import NoCounterpart, Source

PYTHON_RUNNER, JAVASCRIPT_RUNNER = "promptfoo_checks.py", "promptfoo_checks.cjs"

_FOLDER = Path("scripts")
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w., ]+)", re.MULTILINE)
_JAVASCRIPT_IMPORT = re.compile(r"""(?:require\(|import\(|from|import)\s*["'](\.\.?/[^"']+)["']""")
_ES_MODULE = re.compile(r"^(?:export|import) ", re.MULTILINE)
_NOT_GIVEN = re.compile(
    r"""(?:\.|\[["']|get\(["'])(providerResponse|logProbs)\b|context\W{1,3}(provider|trace|metadata)\b"""
)


def runner(name: str) -> dict[Path, bytes]:
    """Raises NoCounterpart where it could not be started."""
    if name == JAVASCRIPT_RUNNER and not shutil.which("node"):
        raise NoCounterpart("it needs Node, which is not on PATH")
    return {Path(name): files(__package__).joinpath("runners", name).read_bytes()}


def refuse_missing_context(code: str) -> None:
    if found := _NOT_GIVEN.search(code):
        raise NoCounterpart(f"it reads {found[1] or found[2]}, which a check is not given")


def copied(reference: str, source: Source) -> tuple[dict[str, str], dict[Path, bytes]]:
    """Where a file://script:function is in the case folder, and the files: itself and the local ones it imports."""
    name, _, function = reference.removeprefix("file://").partition(":")
    script = source.file(name).resolve()
    if script.suffix not in (".py", ".js", ".cjs", ".mjs"):
        raise NoCounterpart(f"{name} is neither Python nor plain JavaScript")
    texts, pending = dict[Path, str](), [script]
    while pending:
        if (path := pending.pop()) not in texts:
            texts[path] = source.text(path)
            pending += (found.resolve() for found in _imports(path, texts[path], script.parent) if found.is_file())
    refuse_missing_context(texts[script])
    root = source.folder.resolve()
    while not all(path.is_relative_to(root) for path in texts):
        root = root.parent
    copies = {_FOLDER / path.relative_to(root): text.encode() for path, text in texts.items()}
    inside = _FOLDER / script.relative_to(root)
    if script.suffix == ".js":  # or else a package.json above the project would decide
        kind = "module" if _ES_MODULE.search(texts[script]) else "commonjs"
        copies[inside.with_name("package.json")] = f'{{"type": "{kind}"}}\n'.encode()
    return {"file": inside.as_posix()} | ({"function": function} if function else {}), copies


def _imports(path: Path, text: str, top: Path) -> Iterator[Path]:
    """The files that it may mean."""
    if path.suffix != ".py":
        for name in _JAVASCRIPT_IMPORT.findall(text):
            yield from (path.parent / f"{name}{end}" for end in ("", ".js", ".json", "/index.js"))
        return
    for package, names in _PYTHON_IMPORT.findall(text):
        for name in re.findall(r"[\w.]+", names):
            module = path.parent if package.startswith(".") else top
            for part in filter(None, f"{package}.{name}".split(".")):
                module /= part
                yield from (module.with_suffix(".py"), module / "__init__.py")
