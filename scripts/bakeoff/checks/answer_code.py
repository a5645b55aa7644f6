"""Finding the Python program in an answer, among its examples, tests and sample output."""

import ast
import builtins
import symtable
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from bakeoff.checks.fences import Fence, fences
from bakeoff.checks.markup import marked_answer

_PYTHON = ("", "python", "python3", "py")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_BUILT_IN = frozenset(dir(builtins))
_MODULES = {name: name for name in (*sys.stdlib_module_names, "numpy", "pandas")} | {"np": "numpy", "pd": "pandas"}


@dataclass(frozen=True)
class _Block:
    """A piece of code, and its names at the top level. One that is no Python has none."""

    source: str
    is_labelled: bool = False
    runs: bool = False
    only_imports: bool = False
    defines: frozenset[str] = frozenset()  # functions and classes
    imports: frozenset[str] = frozenset()
    binds: frozenset[str] = frozenset()  # in any way
    needs: frozenset[str] = frozenset()  # from elsewhere

    @classmethod
    def of(cls, source: str, is_labelled: bool = False) -> "_Block":
        with _unless_invalid():
            tree, table = ast.parse(source), symtable.symtable(source, "answer", "exec")
            imports = frozenset(one.get_name() for one in table.get_symbols() if one.is_imported())
            binds = imports | {one.get_name() for one in table.get_symbols() if one.is_assigned()}
            return cls(
                source,
                is_labelled,
                runs=does_something(tree),
                only_imports=all(isinstance(node, _IMPORTS) for node in tree.body),
                defines=frozenset(node.name for node in tree.body if isinstance(node, _DEFINITIONS)),
                imports=imports,
                binds=binds,
                needs=frozenset(_globals_read(table)) - binds - _BUILT_IN,
            )
        return cls(source, is_labelled)


def code_in(answer: str, before: str, after: str, *, is_script: bool) -> str:
    """The fences that make up the solution, which is to run between `before` and `after`. Or else the whole answer."""
    if parsed(textwrap.dedent(answer)):
        return answer
    marked = marked_answer(answer)
    blocks = _blocks(answer) or _blocks(marked) or _blocks(f"{marked}\n```")  # the last fence may be left open
    if not blocks:
        return marked
    if any(block.is_labelled and (is_script or block.defines) for block in blocks):
        blocks = [block for block in blocks if block.is_labelled]
    main = [_script(blocks)] if is_script else list(_definitions(blocks))
    if not (kept := _with_needs(main, blocks, _Block.of(before).binds, _Block.of(after).needs)):
        return max(blocks, key=lambda block: (block.is_labelled, not block.only_imports)).source
    first = min(kept)
    return "\n".join(block.source for n, block in enumerate(blocks) if n in kept or (n < first and block.only_imports))


def names_needed(source: str) -> frozenset[str]:
    """Those that it reads and does not bind."""
    return _Block.of(source).needs


def forgotten_imports(source: str) -> str:
    """Import statements for the modules that it uses without one."""
    nodes = ast.walk(tree) if (tree := parsed(source)) else ()
    owners = {one.value.id for one in nodes if isinstance(one, ast.Attribute) and isinstance(one.value, ast.Name)}
    forgotten = sorted(names_needed(source) & owners & _MODULES.keys())
    return "".join(f"import {_MODULES[name]} as {name}\n" for name in forgotten)


def parsed(source: str) -> ast.Module | None:
    with _unless_invalid():
        return ast.parse(source)
    return None


def compiles(source: str) -> bool:
    """Only the compiler refuses a `return` outside a function."""
    with _unless_invalid():
        return bool(compile(source, "answer", "exec", dont_inherit=True))
    return False


def does_something(tree: ast.Module) -> bool:
    """Whether it does more than define functions and constants."""
    steps = (node for one in tree.body if not isinstance(one, _DEFINITIONS) for node in ast.walk(one))
    return any(isinstance(node, ast.Call | ast.Assert | ast.Raise) for node in steps)


@contextmanager
def _unless_invalid() -> Iterator[None]:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        yield


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (one.get_name() for one in table.get_symbols() if one.is_global())
    for child in table.get_children():
        yield from _globals_read(child)


def _blocks(text: str) -> list[_Block]:
    found = (one for one in fences(text, in_lists=True) if one.language in _PYTHON and one.content.strip())
    return [_Block.of(_unindented(one), bool(one.language)) for one in found]


def _unindented(fence: Fence) -> str:
    """Only by the fence's own margin, since a function's body must keep the rest."""
    margin, lines = " " * fence.indent, fence.content.split("\n")
    has_margin = all(line.startswith(margin) for line in lines if line.strip())
    return "\n".join(line.removeprefix(margin) for line in lines) if has_margin else fence.content


def _script(blocks: Sequence[_Block]) -> int:
    """The longest of those that run something."""
    return max(range(len(blocks)), key=lambda n: (blocks[n].runs, len(blocks[n].source)))


def _definitions(blocks: Sequence[_Block]) -> Iterator[int]:
    """Those that define more than tests. A later one that imports the solution, or runs something, is an example."""
    defined: set[str] = set()
    for n, block in enumerate(blocks):
        is_example = defined and (block.runs or not defined.isdisjoint(block.imports))
        if not is_example and not all(name.startswith(("test_", "Test")) for name in block.defines):
            defined |= block.defines
            yield n


def _with_needs(main: Sequence[int], blocks: Sequence[_Block], given: frozenset[str], asked: Iterable[str]) -> set[int]:
    """Adds the block that supplies each name: its last definition, or else the first that binds it."""
    supplier = {name: n for n in reversed(range(len(blocks))) for name in blocks[n].binds - given}
    supplier |= {name: n for n in main for name in blocks[n].binds}
    supplier |= {name: n for n, block in enumerate(blocks) for name in block.defines}
    kept, names = set(main), [*asked, *(name for n in main for name in blocks[n].needs)]
    for name in names:
        if name in supplier and supplier[name] not in kept:
            kept.add(supplier[name])
            names += blocks[supplier[name]].needs
    return kept
