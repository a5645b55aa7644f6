"""What a model's name says, and whether two names are one model."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from bakeoff.config.labs import lab_of

Likeness = Literal["same", "alias", "other"]  # an alias may be the same model, and the names cannot prove it

# How a gateway routes a request. Its catalog lists an ID with one of the second kind, and none with one of the first.
_ON_ANY_ID, _LISTED = "nitro|floor|exacto|online", "free|batch|thinking|extended"
_MOVING = re.compile(r"^~|[-:@]latest(?::\w+)?$|^(?:deepseek-(?:chat|reasoner|flash)|opus|opusplan|sonnet|haiku)$")
# A provider's own aliases, and the models that each can stand for.
_ALIASES = {
    r"deepseek-(chat|reasoner)": r"deepseek-(chat-)?(flash|[vr]\d[\d.]*(-(flash|exp|terminus|\d+))*)",
    r"opus|opusplan": r"claude-.*opus.*",
    r"sonnet|opusplan": r"claude-.*sonnet.*",
    r"haiku": r"claude-.*haiku.*",
    r"gpt-5\.6": r"gpt-5\.6-sol.*",
    r"gpt-4-turbo-preview": r"gpt-4-(0125|1106)-preview",
    r"mistral-tiny": r"open-mistral-(7b|nemo)",
    r"grok-code-fast": r"grok-code-fast-1.*",
    r"moonshot-v1-auto|kimi": r"(moonshot-v1|kimi-latest)-\d+k",
}
# What a cloud, a file system or a client puts around a name.
_WRAPPING = re.compile(r"-v\d:0$|-v\d(?=@20)|(-\d{5}-of-\d{5})?[-.]gguf\b|[-:@]latest$|[-:]cloud$|\[1m\]$")
_AT_BEDROCK = re.compile(
    r"^(?:(?:us|eu|apac|jp|au|global)\.)?(?:anthropic|meta|mistral|openai|amazon|cohere|deepseek|qwen)\.([a-z].*?)"
    r"(?:-v1|-v?\d:\d)?$"
)
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = re.compile(rf"[-@](20\d\d-?{_MONTH}-?{_DAY}|{_MONTH}-20\d\d|(?:0[1-9]|1[0-2](?=-\d\d$))-{_DAY})(?![^-:])")
_RELEASE = re.compile(rf"[-@]({_MONTH}{_DAY}|2\d{_MONTH}|00\d)(?![^-:])")
_QUANTIZATION = re.compile(r"[-.:_]((?:ud-)?i?q\d(?:_[a-z0-9]+)*|(?:bf|mxfp|nvfp|fp|f|int)(?:4|8|16|32)|awq|gptq)\b")
_SIZE = re.compile(r"(?<![a-z\d.])(?:\d+x|[ae])?\d+(?:\.\d+)?[bme](?![a-z\d])")
# Hosts add and drop these at will.
_INCIDENTAL = frozenset({"instruct", "it", "hf", "meta", "versatile", "instant", "preview", "exp", "beta"})
_TIERS = frozenset({"nano", "mini", "lite", "flash", "small", "medium", "large", "pro", "haiku", "sonnet", "opus"})
_NUMBERED_SNAPSHOTS = ("gpt", "grok", "gemini")  # elsewhere, an ending such as -0528 names newer weights


def without_routing(name: str, *, keep_listed: bool = False) -> str:
    """Without suffixes such as :nitro."""
    return re.sub(rf"(:({_ON_ANY_ID}{'' if keep_listed else f'|{_LISTED}'}))+$", "", name)


def is_moving_alias(name: str) -> bool:
    return bool(_MOVING.search(name.lower()))


@dataclass(frozen=True)
class ModelName:
    """The parts of a name, whatever their punctuation and wherever the version stands."""

    owner: str
    text: str  # without the owner and any wrapping
    words: tuple[str, ...]
    version: tuple[int, ...]
    sizes: frozenset[str]
    date: str
    release: str  # such as 0528, 2507 or 001
    quantization: str
    moving: bool


@lru_cache(maxsize=1024)
def parse_name(name: str) -> ModelName:
    whole = without_routing(name.strip().lower()).replace("\\", "/")
    folder, _, text = whole.rpartition("/")
    is_path = text.endswith(".gguf") or whole.startswith(("/", ".")) or folder.endswith("models")
    text = _WRAPPING.sub("", _AT_BEDROCK.sub(r"\1", text))
    rest = text = re.sub(r"(?<=\d)p(?=\d)|(?<=^gpt-3)(?=5)", ".", text)  # Fireworks' 3p1, and Azure's gpt-35

    def cut(pattern: re.Pattern[str]) -> list[str]:
        nonlocal rest
        found, rest = pattern.findall(rest), pattern.sub("-", rest)
        return found

    date, release, quantization = ("".join(cut(pattern)) for pattern in (_DATE, _RELEASE, _QUANTIZATION))
    sizes = frozenset(cut(_SIZE))
    parts = re.findall(r"\d+[a-z]*|[^\W\d_]+|\+", re.sub(r"\bv(?=\d)", "", rest))
    version = [int(part) for part in parts if part.isdecimal()]
    while len(version) > 1 and version[-1] == 0:
        version.pop()
    return ModelName(
        owner="" if is_path else re.sub(r"\W", "", folder.rpartition("/")[2]),
        text=text,
        words=tuple(part for part in parts if not part.isdecimal()),
        version=tuple(version),
        sizes=sizes,
        date=date.replace("-", ""),
        release=release,
        quantization=quantization,
        moving=is_moving_alias(whole),
    )


def same_model(requested: str, reported: str) -> bool:
    return likeness(requested, reported) == "same"


@lru_cache(maxsize=1024)
def likeness(requested: str, reported: str) -> Likeness:
    """The same name or a snapshot of it, a name that only leaves something open, or one that contradicts it."""
    asked, told = parse_name(requested), parse_name(reported)
    found = {compare(asked, told) for compare in (_owners, _words, _versions, _sizes, _snapshots, _quantizations)}
    if "other" not in found:
        return "alias" if "alias" in found else "same"
    is_alias = any(re.fullmatch(a, asked.text) and re.fullmatch(b, told.text) for a, b in _ALIASES.items())
    return "alias" if is_alias or requested.startswith("@preset/") else "other"


def deployment_likeness(deployment: str, reported: str) -> Likeness:
    """The user chose the deployment's name. It contradicts the reply only as far as it names a model."""
    if (found := likeness(deployment, reported)) != "other":
        return found
    asked, told = parse_name(deployment), parse_name(reported)
    if not (lab := lab_of(deployment)):
        return "alias"
    tiers = [_TIERS.intersection(name.words) for name in (asked, told)]
    digits = ["".join(re.findall(r"\d+", _DATE.sub("", name.text))) for name in (asked, told)]  # gpt-41 for gpt-4.1
    agrees = lab == lab_of(reported) and tiers[0] == tiers[1] and digits[0] in ("", digits[1])
    return "alias" if agrees and _snapshots(asked, told) != "other" else "other"


def _owners(asked: ModelName, told: ModelName) -> Likeness:
    """Hosts spell an owner their own way, as deepseek and deepseek-ai, or put themselves in its place."""
    short, long = sorted((asked.owner, told.owner), key=len)
    if not short or long in (short, f"{short}ai", f"{short}org", f"{short}llama"):
        return "same"
    return "alias" if lab_of(asked.text) else "other"


def _words(asked: ModelName, told: ModelName) -> Likeness:
    if asked.words == told.words:
        return "same"
    incidental = _INCIDENTAL | ({"turbo"} if asked.sizes else set())  # Together's word for its own quantization
    if asked.text.startswith("grok"):  # which reasons unless its name says non-reasoning
        incidental |= {"reasoning"}
    ours, theirs = ([word for word in name.words if word not in incidental] for name in (asked, told))
    return "alias" if ours and ours == theirs else "other"


def _versions(asked: ModelName, told: ModelName) -> Likeness:
    if asked.version == told.version:
        return "same"
    return "alias" if any(name.moving and not name.version for name in (asked, told)) else "other"


def _sizes(asked: ModelName, told: ModelName) -> Likeness:
    if asked.sizes == told.sizes:
        return "same"
    return "alias" if asked.sizes < told.sizes or asked.sizes > told.sizes else "other"


def _snapshots(asked: ModelName, told: ModelName) -> Likeness:
    ours, theirs = (name.date or name.release for name in (asked, told))
    if (asked.date, asked.release) == (told.date, told.release):
        return "same"
    if ours and theirs:  # one day can be written as 2507, 07-25 and 20250725
        ours, theirs = sorted((ours, theirs), key=len)
        return "alias" if ours in theirs or ours == theirs[2:] + theirs[:2] else "other"
    if asked.date or told.date or asked.text.startswith(_NUMBERED_SNAPSHOTS):
        return "alias" if ours else "same"
    is_release_month = lab_of(asked.text) == "mistralai" and len(asked.version) > 1  # 3.2 came out once, in 2506
    return "alias" if asked.moving or told.moving or not asked.version or is_release_month else "other"


def _quantizations(asked: ModelName, told: ModelName) -> Likeness:
    if asked.quantization in ("", told.quantization):
        return "same"
    return "other" if told.quantization else "alias"
