"""The table of importers, and the choice of one for a source."""

from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name

from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.importers.base import Imported, Importer, ImportOptions

# By the name that --format takes. The first one that recognises a source gets it.
FORMATS = {
    "git": "bakeoff.importers.git.project:IMPORTER",
    "ringer": "bakeoff.importers.ringer.project:IMPORTER",
    "log": "bakeoff.importers.logs.project:IMPORTER",
    "promptfoo": "bakeoff.importers.promptfoo.project:IMPORTER",
    "table": "bakeoff.importers.table.project:IMPORTER",
}


def run_import(options: ImportOptions, format_name: str | None = None) -> Imported:
    for source in options.sources:
        try:
            source.stat()
        except OSError as error:
            raise UserError(f"{source}: cannot read it: {error.strerror}") from error
    format_name = format_name or ("table" if options.input or options.expected else None)
    importer = _named(format_name) if format_name else _recognised(options.sources)
    if len(options.sources) > 1 and not importer.takes_several:
        raise UserError(f"{options.sources[0]} is {importer.what}, which is imported alone. Name one source.")
    for field in fields(options):
        if field.name not in ("sources", "into", *importer.options) and getattr(options, field.name) != field.default:
            taken = ", ".join(map(_flag, importer.options))
            raise UserError(f"{_flag(field.name)} does not apply to {importer.what}, which takes {taken}.")
    return importer.run(options)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _named(name: str) -> Importer:
    if name not in FORMATS:
        raise UserError(f'--format: there is no "{name}"{suggestion(name, FORMATS)}. Use one of {", ".join(FORMATS)}.')
    importer: Importer = resolve_name(FORMATS[name])
    return importer


def _recognised(sources: tuple[Path, ...]) -> Importer:
    if not sources[0].is_file() and not sources[0].is_dir():
        return _named("ringer")  # a pipe can be read only once, which is enough for a manifest alone
    for importer in map(_named, FORMATS):
        if any(map(importer.recognises, sources)):
            return importer
    if sources[0].is_file() and not sources[0].stat().st_size:
        raise UserError(f"{sources[0]}: the file is empty.")
    known = "; ".join(f"{name} for {_named(name).what}" for name in FORMATS)
    raise UserError(f"{sources[0]}: cannot tell what kind of source this is. Say it with --format: {known}.")
