"""Which models of a catalog are worth trying on a job: able to take it, cheaper, and spread over labs and prices."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from bakeoff.catalog.listing import Catalog, CatalogModel
from bakeoff.config.conversation import Message, Tool
from bakeoff.config.labs import FAMILIES
from bakeoff.config.model_names import is_moving_alias, parse_name
from bakeoff.config.options import Json
from bakeoff.store.production import Bounds
from bakeoff.words import listed

_ROOM = 1.2  # another model's tokenizer may count the same text as longer
_FEWEST_BILLIONS, _FEWEST_BILLIONS_FOR_TOOLS = 7, 20
_LABS = {family.lab for family in FAMILIES}
# No catalog has a field for either, so the words of a name have to tell.
_PREVIEW = {"preview", "exp", "experimental", "alpha", "beta"}
_SPECIAL = re.compile(
    r"image|audio|tts|speech|whisper|voxtral|transcribe|realtime|live|omni|vision|ocr|embed.*|rerank.*|.*guard|safety"
    r"|moderation|search|research|sonar|deci[sd].*|code.*|devstral|build|computer|robotics|cyber|agent|banana|lyria|rp"
)


@dataclass(frozen=True)
class Needs:
    """What a job asks of a model."""

    tools: bool = False
    schemas: bool = False
    pictures: bool = False
    files: bool = False
    context: int = 0  # tokens of its longest request, with the reply

    @classmethod
    def of(cls, messages: Iterable[Message], tools: Sequence[Tool], response_format: Json, tokens: int) -> Self:
        kinds = {file.media_type.startswith("image/") for message in messages for file in message.attachments}
        return cls(bool(tools), "json_schema" in (response_format or ()), True in kinds, False in kinds, tokens)

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(**{name: max(value, vars(other)[name]) for name, value in vars(self).items()})

    def met_by(self, model: CatalogModel) -> dict[str, bool | None]:
        """Each need in words, with whether the model meets it. Null where its catalog does not say."""
        asked = {
            "tools": (self.tools, model.tools),
            "a schema": (self.schemas, model.schemas),
            "pictures": (self.pictures, model.pictures),
            "files": (self.files, model.files),
            f"{self.context:,} tokens": (self.context, model.context and model.context >= self.context * _ROOM),
        }
        return {words: None if has is None else bool(has) for words, (wanted, has) in asked.items() if wanted}


class Choice(NamedTuple):
    """A model, and what one request of the job would cost with it."""

    model: CatalogModel
    cost: Bounds


def plain_id(model: str) -> str:
    """One name for a model on any route. A gateway puts the lab in front, and writes 4.5 for 4-5."""
    return model.rpartition("/")[2].lower().replace(".", "-")


def choose(
    catalog: Catalog,
    needs: Needs,
    cost: Callable[[CatalogModel], Bounds | None],
    count: int,
    *,
    below: Bounds | None = None,
    standing: Mapping[str, bool] | None = None,
) -> list[Choice]:
    """The cheapest first. `standing` says of a `plain_id` whether it has done well here, where it has been tried."""
    known = standing or {}
    general = [model for model in catalog.models if _is_for_general_use(model, catalog)]
    behind = _generations_behind(catalog.models)
    able = (
        model
        for model in general
        if False not in needs.met_by(model).values() and known.get(plain_id(model.id)) is not False
        if known.get(plain_id(model.id)) or (_is_large_enough(model, needs) and behind[model.id] < 2)
    )
    priced = [Choice(model, usd) for model in able if (usd := cost(model)) and usd.least > 0]
    cheaper = [one for one in priced if below is None or one.cost.least < below.most]
    # One that is cheaper only if its provider's cache helps could not end in a switch as it stands.
    surely = [one for one in cheaper if below is None or one.cost.most < below.least]
    proven = [one for one in cheaper if known.get(plain_id(one.model.id))]
    chosen = sorted(proven, key=lambda one: one.cost)[: math.ceil(count / 2)]
    for pool in _newest_of_each_line(surely), _newest_of_each_line(cheaper), surely:
        chosen += _spread([one for one in pool if one not in chosen], count - len(chosen), chosen, behind)
    return sorted(chosen, key=lambda one: one.cost)


def _is_for_general_use(model: CatalogModel, catalog: Catalog) -> bool:
    """An ID under openrouter/ or stealth/ is a router or a model with no name. One with a colon is a variant."""
    words = {*re.findall(r"[a-z]+", model.id.rpartition("/")[2].lower())}
    is_passing = model.alias_of or is_moving_alias(model.id) or model.expires or model.deprecated
    is_preview = _PREVIEW & (words | set(re.findall(r"[a-z]+", (model.name or "").lower())))
    is_route = ":" in model.id or model.id.startswith(("openrouter/", "stealth/"))
    # A bundled list keeps retired models unmarked, and describes those least.
    is_described = model.output_price and (model.context or catalog.origin == "refreshed")
    is_special = not model.text or any(map(_SPECIAL.fullmatch, words))
    return bool(is_described) and not (is_passing or is_preview or is_route or is_special)


def _is_large_enough(model: CatalogModel, needs: Needs) -> bool:
    sizes = (re.fullmatch(r"e?([\d.]+)([bm])", size) for size in parse_name(model.id).sizes)
    billions = max((float(size[1]) / (1 if size[2] == "b" else 1000) for size in sizes if size), default=math.inf)
    return billions >= (_FEWEST_BILLIONS_FOR_TOOLS if needs.tools else _FEWEST_BILLIONS)


def _generations_behind(models: Sequence[CatalogModel]) -> dict[str, float]:
    """How far each is from its lab's newest, by the version in its name: claude-3 is 2 from claude-5.

    A model with a date is judged by that, and counts as current here.
    """
    names = {model.id: parse_name(model.id) for model in models}
    versions = {key: float(".".join(map(str, name.version[:2])) or 0) for key, name in names.items()}
    newest: dict[str | None, float] = defaultdict(float)
    for model in models:
        newest[model.lab] = max(newest[model.lab], versions[model.id] * (versions[model.id] < 10))
    return {model.id: 0 if model.added else max(0, newest[model.lab] - versions[model.id]) for model in models}


def _newest_of_each_line(choices: Sequence[Choice]) -> list[Choice]:
    """Of gpt-5-mini and gpt-5.4-mini, the second."""
    lines = {}
    for one in sorted(choices, key=lambda one: _age(one.model)):
        name = parse_name(one.model.id)
        lines[one.model.lab, name.words, name.sizes] = one
    return list(lines.values())


def _age(model: CatalogModel) -> tuple[str, tuple[int, ...], str]:
    name = parse_name(model.id)
    return model.added or "", name.version, name.date or name.release


def _spread(
    pool: Sequence[Choice], count: int, taken: Sequence[Choice], behind: Mapping[str, float]
) -> Iterator[Choice]:
    """One from each of `count` bands of price. It prefers a lab that is not yet in, a large lab and a new model."""
    by_price = sorted(pool, key=lambda one: (one.cost, one.model.id))
    labs, bands = Counter(one.model.lab for one in taken), min(count, len(pool))
    for n in range(bands):
        band = by_price[n * len(pool) // bands : (n + 1) * len(pool) // bands]
        band.sort(key=lambda one: one.model.added or "", reverse=True)
        best = min(band, key=lambda one: labs[lab := one.model.lab] + 1.5 * (lab not in _LABS) + behind[one.model.id])
        labs[best.model.lab] += 1
        yield best


def doubts(chosen: Sequence[Choice], needs: Needs, catalog: Catalog) -> Iterator[str]:
    """What the catalog could not say of these models."""
    unknown = dict.fromkeys(need for one in chosen for need, has in needs.met_by(one.model).items() if has is None)
    lacks = ["are still served"] * (catalog.origin == "bundled") + [f"take {listed(unknown)}"] * bool(unknown)
    if lacks:
        yield f"That list does not say whether they {', or '.join(lacks)}."
    if catalog.host == "openrouter" and (lacks or not catalog.is_recent):
        yield "For a choice from today's list, run `bakeoff catalog --refresh` first."
