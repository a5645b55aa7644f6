"""The catalog as text. A line is never wrapped, so that an ID can be copied or found with grep."""

from collections.abc import Iterator, Sequence

from bakeoff.catalog.listing import Catalog, CatalogModel, Changes
from bakeoff.config.model_names import is_moving_alias
from bakeoff.terminal import columns
from bakeoff.words import counted, usd


def _remark(model: CatalogModel) -> str:
    alias = model.alias_of or is_moving_alias(model.id)
    remarks = [
        alias and "moving alias" + (f" of {model.alias_of}" if model.alias_of else ""),
        model.expires and f"expires {model.expires}",
    ]
    return "; ".join(str(remark) for remark in remarks if remark)


def model_lines(models: Sequence[CatalogModel]) -> list[str]:
    rows = [
        [m.id, m.lab or "", usd(m.input_price), usd(m.output_price), f"{m.context:,}" if m.context else "", _remark(m)]
        for m in models
    ]
    return columns([["ID", "Lab", "Input", "Output", "Context", ""], *rows], right={2, 3, 4})


def change_lines(changes: Changes) -> Iterator[str]:
    counts = f"{len(changes.added):,} added, {len(changes.removed):,} removed, {len(changes.repriced):,} repriced"
    yield f"Since {changes.since}: {counts}."
    rows = [["added", name, ""] for name in changes.added] + [["removed", name, ""] for name in changes.removed]
    for change in changes.repriced:
        before, after = (" / ".join(map(usd, prices)) for prices in (change.before, change.after))
        rows.append(["repriced", change.id, f"{before} -> {after}"])
    yield from columns(rows)


def origin_line(catalog: Catalog) -> str:
    line = f"{counted(len(catalog.models), 'model')} in {catalog.title}. Prices are USD per million tokens."
    if catalog.origin == "bundled":
        return f"{line} That list keeps retired models and lacks new ones: run `bakeoff catalog --refresh`."
    return line if catalog.is_recent else f"{line} It is over a week old: run `bakeoff catalog --refresh`."
