"""The clouds at which each customer has an address, below which Claude and the other models have their own APIs."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from bakeoff.config.labs import lab_of
from bakeoff.config.model_names import parse_name

_AWS_REGION = r"[a-z]{2}(?:-[a-z]+)+-\d+"
VERTEX_PROJECT = re.compile(r".*/projects/[^/]+/locations/[^/]+")  # the path under which Vertex has all its models


@dataclass(frozen=True)
class Cloud:
    """`api_key_env` is null where anyone can rent one of its host names, and so be sent the key."""

    hosts: str
    example: str  # of an address, with capitals for what the customer fills in
    api_key_env: str | None
    root: str = ""  # a pattern for the path that its APIs lie below
    claude: str = "/anthropic/v1"
    others: str = "/openai/v1"


CLOUDS = {
    "azure": Cloud(
        r".*\.(openai|cognitiveservices|services\.ai)\.azure\.com", "https://RESOURCE.services.ai.azure.com", None
    ),
    "bedrock": Cloud(
        rf"bedrock-runtime(-fips)?\.{_AWS_REGION}\.amazonaws\.com|bedrock-mantle\.{_AWS_REGION}\.api\.aws",
        "https://bedrock-runtime.REGION.amazonaws.com",
        "AWS_BEARER_TOKEN_BEDROCK",
    ),
    "vertex": Cloud(
        r"([a-z\d-]+-)?aiplatform(\.(us|eu)\.rep)?\.googleapis\.com",
        "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global",
        "VERTEX_ACCESS_TOKEN",
        root=VERTEX_PROJECT.pattern,
        claude="",
        others="/endpoints/openapi",
    ),
}


def cloud_at(address: str) -> str | None:
    host = urlsplit(address).hostname or ""
    return next((name for name, cloud in CLOUDS.items() if re.fullmatch(cloud.hosts, host)), None)


def is_claude(model: str) -> bool:
    return lab_of(parse_name(model).text) == "anthropic"


def cloud_route(base_url: str, model: str, wire: str | None) -> dict[str, str]:
    """The address of the model's API, its wire and its key's variable, from a cloud's address. Empty for any other."""
    if not (name := cloud_at(base_url)):
        return {}
    cloud, address = CLOUDS[name], urlsplit(base_url)
    route = {"api_key_env": cloud.api_key_env} if cloud.api_key_env and address.scheme == "https" else {}
    if re.fullmatch(cloud.root, address.path):
        wire = wire or ("anthropic" if is_claude(model) else "openai")
        path = address.path + (cloud.claude if wire == "anthropic" else cloud.others)
        return route | {"base_url": address._replace(path=path).geturl(), "wire": wire}
    return route | ({"wire": wire or "anthropic"} if re.fullmatch("/anthropic(/v1)?", address.path) else {})
